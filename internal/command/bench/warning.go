package bench

import (
	"fmt"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

// zeroWarnings names each unit in which there was something to find, and nothing was found.
func zeroWarnings(result *Result, advice func(Unit) string) []string {
	found := []string{}
	for _, score := range []*Score{result.Cases, result.Tools, result.Rules} {
		if score != nil && score.TruePositives == 0 && score.FalseNegatives > 0 {
			found = append(found, fmt.Sprintf("zero true positives, counted in %s: %s", score.Unit, advice(score.Unit)))
		}
	}
	return found
}

func builtinWarnings(result *Result, vocabulary Vocabulary) []string {
	found := zeroWarnings(result, func(unit Unit) string {
		if unit == InRules && !vocabulary.Own {
			return "check the rule map against the corpus's names"
		}
		return "--case ID shows what the audit found, and which of it counts"
	})
	if vocabulary.Foreign {
		found = append(found, "not scored with rule names, since the corpus has names of its own; give --rule-map FILE")
	}
	return found
}

// warnings looks for the marks that a broken adapter leaves on a score.
func warnings(result *Result, verdicts []verdict) []string {
	found := zeroWarnings(result, func(Unit) string { return "suspect the adapter before the detector" })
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
