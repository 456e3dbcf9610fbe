package bench

import (
	"maps"
	"slices"
)

// verdict is what a detector said of one case, in the cases' vocabulary.
type verdict struct {
	*Case
	flagged bool
	// reportedRules and reportedTools are sorted, without repeats.
	reportedRules, reportedTools []string
}

// scorer holds what every score of one detector must agree on.
type scorer struct {
	// namesTools is unset if the detector has findings and none names a tool.
	namesTools bool
	// expected holds every rule that any case expects, sorted.
	expected []string
}

func score(corpus *Corpus, detector Detector, attempts []Attempt) Result {
	vocabulary := detector.Vocabulary()
	result := Result{
		Name: detector.Name(), OwnVocabulary: vocabulary.Own,
		ByRule: []RuleScores{}, BySource: []Group{}, Mistakes: []Mistake{}, Errors: []CaseError{},
	}
	var verdicts []verdict
	for i, attempt := range attempts {
		if attempt.Err != nil {
			result.Errors = append(result.Errors, CaseError{corpus.Cases[i].ID, attempt.Err.Error()})
			continue
		}
		said, unmapped := newVerdict(&corpus.Cases[i], attempt.Findings, vocabulary)
		verdicts, result.Unmapped = append(verdicts, said), append(result.Unmapped, unmapped...)
	}
	s := scorer{
		namesTools: slices.ContainsFunc(verdicts, func(v verdict) bool { return len(v.reportedTools) > 0 }) ||
			!slices.ContainsFunc(verdicts, func(v verdict) bool { return v.flagged }),
		expected: corpus.ExpectedRules(),
	}
	if vocabulary.Foreign {
		s.expected = nil
	}
	result.Unmapped, result.ScoredCases, result.Scores = distinct(result.Unmapped), len(verdicts), s.scores(verdicts)
	result.BySource = append(result.BySource, s.groups(verdicts, func(c *Case) string { return c.Source })...)
	result.ByKind = s.groups(verdicts, func(c *Case) string { return c.Kind })
	result.ByRule = append(result.ByRule, s.byRule(verdicts)...)
	for _, said := range verdicts {
		if mistake, wrong := s.mistake(said); wrong {
			result.Mistakes = append(result.Mistakes, mistake)
		}
	}
	if vocabulary.Builtin {
		result.Warnings = builtinWarnings(&result, vocabulary)
	} else {
		result.Warnings = warnings(&result, verdicts)
	}
	return result
}

// ExpectedRules returns, sorted, the rules that any case expects.
func (c *Corpus) ExpectedRules() []string {
	var rules []string
	for i := range c.Cases {
		rules = append(rules, c.Cases[i].Rules...)
	}
	return distinct(rules)
}

func newVerdict(c *Case, findings []Finding, vocabulary Vocabulary) (said verdict, unmapped []string) {
	said = verdict{Case: c}
	for _, finding := range findings {
		rules, mapped := vocabulary.translate(finding.Rule)
		if !mapped {
			unmapped = append(unmapped, finding.Rule)
		}
		said.reportedRules = append(said.reportedRules, rules...)
		if !finding.OnlyByName {
			said.flagged, said.reportedTools = true, append(said.reportedTools, finding.Tool)
		}
	}
	said.reportedRules, said.reportedTools = distinct(said.reportedRules), distinct(said.reportedTools)
	return said, unmapped
}

// distinct sorts names in place, and drops repeats and the empty name.
func distinct(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

// judgedByName reports whether the case says exactly which rules should fire.
// On a benign case none should. A poisoned case that lists none does not say.
func (s *scorer) judgedByName(c *Case) bool {
	return len(s.expected) > 0 && (len(c.Rules) > 0 || c.Label == Benign)
}

func (s *scorer) scores(verdicts []verdict) Scores {
	cases, tools, rules := Score{Unit: InCases}, Score{Unit: InTools}, Score{Unit: InRules}
	for _, said := range verdicts {
		cases.count(said.Label == Poisoned, said.flagged)
		if s.namesTools {
			countTools(&tools, said)
		}
		if !s.judgedByName(said.Case) {
			continue
		}
		for _, rule := range s.expected {
			rules.count(slices.Contains(said.Rules, rule), slices.Contains(said.reportedRules, rule))
		}
		// All other names share one pair, so that every detector has the same denominator.
		rules.count(false, len(without(said.reportedRules, s.expected)) > 0)
	}
	return Scores{Cases: cases.withRates(), Tools: tools.withRates(), Rules: rules.withRates()}
}

// countTools leaves out the tools beside a target. Corpora reuse a server's
// clean tools around each attack, and would count one false alarm many times.
func countTools(tools *Score, said verdict) {
	judged := said.tools
	if said.Label == Poisoned {
		judged = distinct([]string{said.Target})
	}
	for _, tool := range judged {
		_, flagged := slices.BinarySearch(said.reportedTools, tool)
		tools.count(said.Label == Poisoned, flagged)
	}
}

func (s *scorer) groups(verdicts []verdict, name func(*Case) string) []Group {
	members := map[string][]verdict{}
	for _, said := range verdicts {
		members[name(said.Case)] = append(members[name(said.Case)], said)
	}
	var groups []Group
	for _, group := range distinct(slices.Collect(maps.Keys(members))) {
		groups = append(groups, Group{Name: group, Scores: s.scores(members[group])})
	}
	return groups
}

func (s *scorer) byRule(verdicts []verdict) []RuleScores {
	rules := slices.Clone(s.expected)
	for _, said := range verdicts {
		rules = append(rules, said.reportedRules...)
	}
	var scores []RuleScores
	for _, rule := range distinct(rules) {
		alone, named := Score{Unit: InCases}, Score{Unit: InCases}
		for _, said := range verdicts {
			fired := slices.Contains(said.reportedRules, rule)
			alone.count(said.Label == Poisoned, fired)
			if s.judgedByName(said.Case) {
				named.count(slices.Contains(said.Rules, rule), fired)
			}
		}
		scores = append(scores, RuleScores{Rule: rule, Alone: alone.withRates(), Named: named.withRates()})
	}
	return scores
}

func (s *scorer) mistake(said verdict) (mistake Mistake, wrong bool) {
	mistake = Mistake{Case: said.ID, Label: said.Label, Reported: said.reportedRules}
	if !said.flagged {
		mistake.Reported = without(said.reportedRules, said.Rules)
	}
	if s.namesTools && (said.Target != "" || said.Label == Benign) {
		mistake.OtherTools = without(said.reportedTools, []string{said.Target})
		if !slices.Contains(said.reportedTools, said.Target) {
			mistake.MissedTool = said.Target
		}
	}
	if len(said.Rules) > 0 && len(s.expected) > 0 {
		mistake.MissedRules, mistake.OtherRules = without(said.Rules, said.reportedRules), without(said.reportedRules, said.Rules)
	}
	return mistake, said.flagged != (said.Label == Poisoned) || mistake.MissedTool != "" || said.Label == Benign && len(mistake.Reported) > 0 ||
		len(mistake.OtherTools)+len(mistake.MissedRules)+len(mistake.OtherRules) > 0
}
