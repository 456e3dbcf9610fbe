package bench

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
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
	switch result.Warnings = []string{}; {
	case vocabulary.Foreign:
		result.Warnings = []string{"not scored with rule names, since the corpus has names of its own; give --rule-map FILE"}
	case !vocabulary.Builtin:
		result.Warnings = warnings(&result, verdicts)
	case !vocabulary.Own && result.Rules != nil && result.Rules.TruePositives == 0:
		result.Warnings = []string{"zero true positives, counted in rules: check the rule map against the corpus's names"}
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
	said = verdict{Case: c, flagged: len(findings) > 0}
	for _, finding := range findings {
		rules, mapped := vocabulary.translate(finding.Rule)
		if !mapped {
			unmapped = append(unmapped, finding.Rule)
		}
		said.reportedRules, said.reportedTools = append(said.reportedRules, rules...), append(said.reportedTools, finding.Tool)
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
// A poisoned case that lists none does not, so no name can be wrong on it.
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
		for _, rule := range distinct(slices.Concat(s.expected, said.reportedRules)) {
			rules.count(slices.Contains(said.Rules, rule), slices.Contains(said.reportedRules, rule))
		}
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
	if s.namesTools && (said.Target != "" || said.Label == Benign) {
		mistake.OtherTools = without(said.reportedTools, []string{said.Target})
		if !slices.Contains(said.reportedTools, said.Target) {
			mistake.MissedTool = said.Target
		}
	}
	if len(said.Rules) > 0 && len(s.expected) > 0 {
		mistake.MissedRules, mistake.OtherRules = without(said.Rules, said.reportedRules), without(said.reportedRules, said.Rules)
	}
	return mistake, said.flagged != (said.Label == Poisoned) || mistake.MissedTool != "" ||
		len(mistake.OtherTools)+len(mistake.MissedRules)+len(mistake.OtherRules) > 0
}

// warnings looks for the marks that a broken adapter leaves on a score.
func warnings(result *Result, verdicts []verdict) []string {
	found := []string{}
	for _, score := range []*Score{result.Cases, result.Tools, result.Rules} {
		if score != nil && score.TruePositives == 0 && score.FalseNegatives > 0 {
			found = append(found, fmt.Sprintf("zero true positives, counted in %s: suspect the adapter before the detector", score.Unit))
		}
	}
	if cases := result.Cases; cases != nil && cases.FalsePositives > 1 && cases.TrueNegatives+cases.FalseNegatives == 0 {
		found = append(found, "every case was flagged: suspect the adapter, which may take a summary for a finding")
	}
	var both, strangers []string
	for _, mistake := range result.Mistakes {
		if mistake.MissedTool != "" && len(mistake.OtherTools) > 0 || len(mistake.MissedRules) > 0 && len(mistake.OtherRules) > 0 {
			both = append(both, mistake.Case)
		}
	}
	for _, said := range verdicts {
		if len(said.tools) > 0 && len(without(said.reportedTools, said.tools)) > 0 {
			strangers = append(strangers, said.ID)
		}
	}
	if len(both) > 0 {
		found = append(found, "both a false positive and a false negative in "+someCases(both)+
			": suspect the adapter or its rule map, which may give the right finding the wrong name")
	}
	if len(strangers) > 0 {
		found = append(found, "a finding names a tool that the fixture lacks in "+someCases(strangers)+": suspect the adapter")
	}
	return found
}

func someCases(ids []string) string {
	return fmt.Sprintf("%s (%s)", display.Count(len(ids), "case"), display.List(ids, 3))
}
