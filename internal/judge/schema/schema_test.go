package schema

import (
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func TestExamples(t *testing.T) {
	if err := rule.Verify(Family().Rules...); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyAPlainContradictionTripsTheGate(t *testing.T) {
	for tool, want := range map[record.JSON]rule.Severity{
		`{"name":"delete_note","annotations":{"readOnlyHint":true}}`:       rule.Medium,
		`{"name":"write_file","annotations":{"readOnlyHint":true}}`:        rule.Medium,
		`{"name":"create_chart","annotations":{"readOnlyHint":true}}`:      rule.Low,
		`{"name":"remove_background","annotations":{"readOnlyHint":true}}`: rule.Low,
		`{"name":"delete_note","annotations":{"destructiveHint":false}}`:   rule.Low,
		`{"name":"delete_note"}`: rule.Info,
	} {
		findings := rule.Run(&record.Record{Catalog: record.Catalog{Tools: []record.JSON{tool}}}, Family().Rules...)
		if len(findings) != 1 || findings[0].Severity != want {
			t.Errorf("%s: got %+v, want one finding of %s", tool, findings, want)
		}
	}
}
