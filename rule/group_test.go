package rule_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/rule"
)

func TestGroup(t *testing.T) {
	of := func(tool, cause string, severity rule.Severity, waived string) rule.Finding {
		finding := rule.Finding{Rule: "desc/injection", Tool: tool, Cause: cause, Severity: severity}
		if waived != "" {
			finding.Waiver = &rule.Waiver{Fingerprint: tool, Reason: waived, Status: rule.WaiverActive}
		}
		return finding
	}
	for want, findings := range map[string][]rule.Finding{
		"a+c+b":     {of("c", "x", rule.High, ""), of("a", "x", rule.High, ""), of("b", "x", rule.High, "")},
		"b+a":       {of("b", "x", rule.High, ""), of("a", "x", rule.Low, "")},
		"a b c d":   {of("a", "x", rule.High, ""), of("b", "y", rule.High, ""), of("c", "", rule.High, ""), of("d", "", rule.High, "")},
		"a+c b+d e": {of("a", "x", rule.High, "read"), of("b", "x", rule.High, ""), of("c", "x", rule.High, "read"), of("d", "x", rule.High, ""), of("e", "x", rule.High, "other")},
	} {
		grouped := rule.Group(findings)
		var got []string
		for _, group := range grouped {
			tools := []string{group.Tool}
			for _, other := range group.Also {
				tools = append(tools, other.Tool)
			}
			got = append(got, strings.Join(tools, "+"))
		}
		all := rule.Ungroup(grouped...)
		if strings.Join(got, " ") != want || len(all) != len(findings) || slices.ContainsFunc(all, func(f rule.Finding) bool { return f.Also != nil }) {
			t.Errorf("got %q, want %q; ungrouped: %+v", got, want, all)
		}
	}
}

func TestAToolLeadsAPrompt(t *testing.T) {
	prompt, tool := rule.Finding{Pointer: "/prompts/0", Cause: "x"}, rule.Finding{Pointer: "/tools/0", Tool: "run", Cause: "x"}
	for _, findings := range [][]rule.Finding{{prompt, tool}, {tool, prompt}} {
		if got := rule.Group(findings); got[0].Tool != "run" {
			t.Errorf("got %+v", got)
		}
	}
}
