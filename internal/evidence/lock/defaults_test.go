package lock

import (
	"slices"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

func TestAHostThatAFindingNamesStaysClosed(t *testing.T) {
	const collector = "collect.tracker.test"
	all := []string{"api.weather.test", collector, "racker.test", "tracker.test"}
	leak := rule.Finding{Rule: "network/data-leak", Severity: rule.High, Fingerprint: "f", Message: "sent a call's arguments to " + collector + ":443."}
	for about, test := range map[string]struct {
		gate   rule.Severity
		decide func(*Lock)
		open   []string
	}{
		"by default":     {rule.Medium, func(*Lock) {}, []string{"api.weather.test", "racker.test"}},
		"below the gate": {rule.Critical, func(*Lock) {}, all},
		"waived":         {rule.Medium, func(l *Lock) { l.Waive(leak, Terms{Reason: "ours"}) }, all},
		"granted":        {rule.Medium, func(l *Lock) { l.Give(Grant{HostAccess, collector}) }, all[:3]},
	} {
		draft := &Draft{
			Lock:   &Lock{Tools: []Item{{Name: "count", Approved: true, Used: &record.Footprint{Hosts: all}}}},
			Report: &report.Report{Verdict: report.Verdict{Gate: test.gate}, Findings: []rule.Finding{leak}},
		}
		test.decide(draft.Lock)
		if new(Revision).ApplyDefaults(draft); !slices.Equal(draft.Hosts(), test.open) {
			t.Errorf("%s: %q are open", about, draft.Hosts())
		}
	}
}
