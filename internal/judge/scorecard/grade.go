package scorecard

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

func grade(score int) string {
	switch {
	case score >= 90:
		return "A"
	case score >= 75:
		return "B"
	case score >= 60:
		return "C"
	case score >= 40:
		return "D"
	}
	return "F"
}

// Cap lowers a report's grade for the security findings that trip a gate: to F for
// a high or critical one, and otherwise to D. The checklist has no item on poisoning
// or exfiltration, so a malicious server can score 100.
func Cap(judged *report.Report, gate rule.Severity) {
	card := &judged.Scorecard
	for _, finding := range judged.Findings {
		if card.Grade == "" || !(report.Verdict{Gate: gate}).Blocks(finding) || !isSecurity(judged.Rules[finding.Rule]) {
			continue
		}
		best := "D"
		if finding.Severity.AtLeast(rule.High) {
			best = "F"
		}
		if card.Grade < best {
			card.Grade, card.Capped, card.CappedBy = best, true, finding.Rule
		}
	}
}

// isSecurity tells a weakness from a fault of craft. A breach of the protocol is one
// only if its rule cites a CWE. Custom rules are left out, so that grades can be
// compared between projects.
func isSecurity(of *rule.Rule) bool {
	switch rule.Family(of.ID) {
	case "quality", "compat", "custom":
		return false
	case "protocol":
		return slices.ContainsFunc(of.Sources, func(source rule.Source) bool { return strings.HasPrefix(source.Name, "CWE-") })
	}
	return true
}
