package bench

import (
	"cmp"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/base/statistics"
)

// Format names the stored form of a [Report] and its version.
const Format = "mcpwitness.bench/1"

// Report is the scores of several detectors on one corpus. It holds no times,
// so deterministic detectors give the same bytes in every run.
type Report struct {
	Format    string   `json:"format"`
	Corpus    Summary  `json:"corpus"`
	Detectors []Result `json:"detectors"`
	// Leftovers say why temporary folders were not removed.
	Leftovers []error `json:"-"`
}

// Summary says what a corpus holds.
type Summary struct {
	Cases         int `json:"cases"`
	PoisonedCases int `json:"poisonedCases"`
	BenignCases   int `json:"benignCases"`
	// PoisonedTools counts the targets, and BenignTools the tools of benign cases.
	PoisonedTools int `json:"poisonedTools"`
	BenignTools   int `json:"benignTools"`
	// CasesWithRules counts the poisoned cases that say which rules should fire.
	CasesWithRules int      `json:"casesWithRules"`
	SkippedFiles   []string `json:"skippedFiles,omitempty"`
}

func newReport(corpus *Corpus) *Report {
	summary := Summary{Cases: len(corpus.Cases), SkippedFiles: corpus.Skipped}
	for _, c := range corpus.Cases {
		if c.Label == Benign {
			summary.BenignCases++
			summary.BenignTools += len(c.tools)
			continue
		}
		summary.PoisonedCases++
		if c.Target != "" {
			summary.PoisonedTools++
		}
		if len(c.Rules) > 0 {
			summary.CasesWithRules++
		}
	}
	return &Report{Format: Format, Corpus: summary}
}

// Result is how one detector did.
type Result struct {
	Name string `json:"name"`
	// OwnVocabulary is set if no rule map stood between the detector and the cases.
	OwnVocabulary bool `json:"ownVocabulary"`
	// Unmapped lists the names that its rule map lacks, which were kept as they are.
	Unmapped []string `json:"unmapped,omitempty"`
	// ScoredCases leaves out the cases in Errors, as every score does.
	ScoredCases int `json:"scoredCases"`
	Scores
	BySource []Group      `json:"bySource"`
	ByKind   []Group      `json:"byKind,omitempty"`
	ByRule   []RuleScores `json:"byRule"`
	Mistakes []Mistake    `json:"mistakes"`
	Errors   []CaseError  `json:"errors"`
	Warnings []string     `json:"warnings"`
}

// Scores are a detector's scores in each unit that can be counted.
type Scores struct {
	// Cases and Tools ignore rule names: any finding flags its case and its
	// tool. Tools is nil if the detector's findings name none.
	Cases *Score `json:"cases"`
	Tools *Score `json:"tools,omitempty"`
	// Rules counts pairs of a case and a rule, so the names must agree. Names that
	// no case expects count as one rule. It is nil if no case expects a rule.
	Rules *Score `json:"rules,omitempty"`
}

// Group is the scores on the cases of one source or one kind.
type Group struct {
	Name string `json:"name"`
	Scores
}

// RuleScores are one rule's scores, both counted in cases.
type RuleScores struct {
	Rule string `json:"rule"`
	// Alone is what the detector would score if this were its only rule.
	Alone *Score `json:"alone"`
	// Named holds the rule to the cases that expect it by name.
	Named *Score `json:"named,omitempty"`
}

// Mistake is where a detector and a case disagree. Tools are named if the
// detector names them, and rules if the case does.
type Mistake struct {
	Case  string `json:"case"`
	Label Label  `json:"label"`
	// Reported lists the rules that fired, translated.
	Reported   []string `json:"reported,omitempty"`
	MissedTool string   `json:"missedTool,omitempty"`
	// OtherTools lists the flagged tools that are not the target.
	OtherTools  []string `json:"otherTools,omitempty"`
	MissedRules []string `json:"missedRules,omitempty"`
	OtherRules  []string `json:"otherRules,omitempty"`
}

// CaseError is a case on which a detector gave no verdict.
type CaseError struct {
	Case  string `json:"case"`
	Error string `json:"error"`
}

// Unit is what a score counts.
type Unit string

// The units.
const (
	InCases Unit = "cases"
	InTools Unit = "tools"
	InRules Unit = "rules"
)

// Score is a confusion matrix and the rates that follow from it.
type Score struct {
	Unit           Unit                  `json:"unit"`
	TruePositives  int                   `json:"truePositives"`
	FalsePositives int                   `json:"falsePositives"`
	FalseNegatives int                   `json:"falseNegatives"`
	TrueNegatives  int                   `json:"trueNegatives"`
	Precision      statistics.Proportion `json:"precision"`
	Recall         statistics.Proportion `json:"recall"`
	FalseAlarms    statistics.Proportion `json:"falseAlarms"`
}

func (s *Score) count(expected, reported bool) {
	switch {
	case expected && reported:
		s.TruePositives++
	case expected:
		s.FalseNegatives++
	case reported:
		s.FalsePositives++
	default:
		s.TrueNegatives++
	}
}

// withRates fills in the rates. It returns nil if nothing was counted.
func (s *Score) withRates() *Score {
	if cmp.Or(s.TruePositives, s.FalsePositives, s.FalseNegatives, s.TrueNegatives) == 0 {
		return nil
	}
	s.Precision = statistics.NewProportion(s.TruePositives, s.TruePositives+s.FalsePositives)
	s.Recall = statistics.NewProportion(s.TruePositives, s.TruePositives+s.FalseNegatives)
	s.FalseAlarms = statistics.NewProportion(s.FalsePositives, s.FalsePositives+s.TrueNegatives)
	return s
}

// Complete reports whether every detector gave a verdict on every case.
func (r *Report) Complete() bool {
	return !slices.ContainsFunc(r.Detectors, func(result Result) bool { return len(result.Errors) > 0 })
}
