package judge_test

import (
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

func TestOnlySelectsRulesAndSaysSo(t *testing.T) {
	rec := &record.Record{Target: record.Target{Command: []string{"npx", "notes"}, Env: []string{"NOTES_TOKEN"}}}
	result := judge.Run(rec, judge.Options{Only: []string{"launch/unpinned", "secret"}})
	if len(result.Findings) != 1 || result.Findings[0].Rule != "launch/unpinned" {
		t.Errorf("findings: %+v", result.Findings)
	}
	for _, coverage := range result.Coverage {
		chosen := coverage.Family == "launch" || coverage.Family == "secret"
		if chosen != (coverage.Status == report.Ran) || coverage.Family == "launch" && !strings.HasPrefix(coverage.Reason, "only 1 of") {
			t.Errorf("coverage: %+v", coverage)
		}
	}
	rec.Gaps = []record.Gap{{Family: "launch", Reason: "a gap"}}
	for _, coverage := range judge.Run(rec, judge.Options{Only: []string{"launch/unpinned"}}).Coverage {
		if coverage.Family == "launch" && !strings.HasPrefix(coverage.Reason, "a gap; only 1 of") {
			t.Errorf("beside a gap: %+v", coverage)
		}
	}
	if judge.CheckOnly(judge.Options{Only: []string{"launch/unpined"}}) == nil {
		t.Error("a mistyped rule was accepted")
	}
}
