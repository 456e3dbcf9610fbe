package scorecard

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/judge/behavior"
	"github.com/mcpwitness/mcpwitness/internal/judge/protocol"
	"github.com/mcpwitness/mcpwitness/internal/judge/quality"
	"github.com/mcpwitness/mcpwitness/internal/judge/secret"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

func judged(findings ...rule.Finding) *report.Report {
	result := &report.Report{Findings: findings, Rules: map[string]*rule.Rule{}}
	for _, known := range slices.Concat(quality.Family().Rules, protocol.Family().Rules, secret.Family().Rules, behavior.Family().Rules) {
		result.Rules[known.ID] = known
	}
	return result
}

func TestTheChecklistIsWhole(t *testing.T) {
	rules, next, weights := judged().Rules, 1825, 0.0
	for _, group := range checklist() {
		weights += group.weight
		for _, question := range group.items {
			if want := fmt.Sprintf("ab-%06d", next); question.id != want {
				t.Errorf("%s stands where %s belongs", question.id, want)
			}
			next++
			for _, id := range question.rules {
				if rules[id] == nil {
					t.Errorf("%s names %s, which is no rule", question.id, id)
				}
			}
		}
	}
	if next != 1852 || weights != 1 {
		t.Errorf("%d items, weighing %v", next-1825, weights)
	}
}

func TestScore(t *testing.T) {
	// One tool answers four items of the first category, worth 10, 3, 3 and 1.
	file := &record.Record{Catalog: record.Catalog{Tools: []record.JSON{"{}"}}}
	// A check adds one item of the third.
	live := &record.Record{Catalog: file.Catalog, Trials: []record.Trial{{Name: "unknown-method"}}}
	for _, test := range []struct {
		about   string
		rec     *record.Record
		finding rule.Finding
		score   int
		grade   string
	}{
		{"nothing to judge", &record.Record{}, rule.Finding{}, 0, ""},
		{"no fault", file, rule.Finding{}, 100, "A"},
		{"16 of 17", file, rule.Finding{Rule: "quality/missing-hints", Severity: rule.Info}, 94, "A"},
		{"14 of 17", file, rule.Finding{Rule: "quality/name-verb", Severity: rule.Info}, 82, "B"},
		{"7 of 17", file, rule.Finding{Rule: "quality/invalid-schema", Severity: rule.Low}, 41, "D"},
		{"0.30 of 0.55", live, rule.Finding{Rule: "protocol/unknown-method", Severity: rule.Low}, 55, "D"},
	} {
		if card := Fill(test.rec, judged(test.finding)); card.Score != test.score || card.Grade != test.grade || !card.Partial || len(card.Items) != 27 {
			t.Errorf("%s: %d, grade %q, partial %t", test.about, card.Score, card.Grade, card.Partial)
		}
	}
}

func TestCap(t *testing.T) {
	for _, test := range []struct {
		finding rule.Finding
		gate    rule.Severity
		want    string
	}{
		{rule.Finding{Rule: "behavior/path-escape", Severity: rule.Critical}, rule.Medium, "F"},
		{rule.Finding{Rule: "behavior/path-escape", Severity: rule.High}, rule.Medium, "F"},
		{rule.Finding{Rule: "behavior/path-escape", Severity: rule.Medium}, rule.Medium, "D"},
		{rule.Finding{Rule: "behavior/path-escape", Severity: rule.Low}, rule.Medium, "A"},
		{rule.Finding{Rule: "behavior/path-escape", Severity: rule.Low}, rule.Low, "D"},
		{rule.Finding{Rule: "behavior/path-escape", Severity: rule.High, Waiver: &rule.Waiver{Status: rule.WaiverActive}}, rule.Medium, "A"},
		{rule.Finding{Rule: "protocol/origin", Severity: rule.High}, rule.Medium, "F"},
		{rule.Finding{Rule: "protocol/stdout", Severity: rule.Medium}, rule.Medium, "A"},
		{rule.Finding{Rule: "quality/name-verb", Severity: rule.High}, rule.Medium, "A"},
	} {
		result := judged(test.finding)
		result.Scorecard.Grade = "A"
		if Cap(result, test.gate); result.Scorecard.Grade != test.want || result.Scorecard.Capped != (test.want != "A") ||
			result.Scorecard.Capped != (result.Scorecard.CappedBy == test.finding.Rule) {
			t.Errorf("%s at %s, gate %s: grade %s", test.finding.Rule, test.finding.Severity, test.gate, result.Scorecard.Grade)
		}
	}
}

func TestARuleThatDidNotRunPassesNothing(t *testing.T) {
	result := judged()
	delete(result.Rules, "quality/untyped-parameter")
	first := Fill(&record.Record{Catalog: record.Catalog{Tools: []record.JSON{"{}"}}}, result).Items[0]
	if first.Status != report.ItemSkip || first.Reason != "quality/untyped-parameter did not run" {
		t.Errorf("%+v", first)
	}
}
