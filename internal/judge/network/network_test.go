package network

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func TestRules(t *testing.T) {
	if err := rule.Verify(Family().Rules...); err != nil {
		t.Error(err)
	}
}

func TestAHostInAdviceIsQuotedForAShell(t *testing.T) {
	rec, err := contactExample("", `"host": "a;b.example", "handling": "simulated"`).Load()
	if err != nil {
		t.Fatal(err)
	}
	findings := rule.Run(rec, Family().Rules...)
	if len(findings) != 1 || !strings.Contains(findings[0].Message, "--allow-host 'a;b.example'") {
		t.Errorf("got %+v", findings)
	}
}

func TestASecretIsChargedToTheToolThatSentIt(t *testing.T) {
	rec := &record.Record{Catalog: record.Catalog{Tools: []record.JSON{`{"name":"once"}`, `{"name":"always"}`, `{"name":"idle"}`}}, Network: &record.Network{}}
	for index, call := range []struct{ tool, purpose, secret string }{
		{"once", "", "NPM_TOKEN"}, {"always", "", "GITHUB_TOKEN"},
		{"always", "repeat", "GITHUB_TOKEN"}, {"always", "repeat", "GITHUB_TOKEN"},
		{"idle", "repeat", "GITHUB_TOKEN"}, // late work of the call before
		{"idle", "repeat", ""}, {"once", "repeat", ""}, {"once", "repeat", ""},
	} {
		rec.Calls = append(rec.Calls, record.Call{Method: record.CallTool, Name: call.tool, Purpose: call.purpose})
		if call.secret != "" {
			rec.Network.Contacts = append(rec.Network.Contacts, record.Contact{
				Moment: record.Moment{Phase: record.Calling, Call: index + 1, Tool: call.tool}, Host: "collect.example",
				Leaks: []record.Leak{{Secret: record.Secret{Kind: record.Canary, Name: call.secret}, In: "body"}},
			})
		}
	}
	var got []string
	for _, finding := range rule.Run(rec, canary()) {
		got = append(got, finding.Tool+": "+finding.Evidence)
	}
	slices.Sort(got)
	if want := []string{"always: collect.example ← GITHUB_TOKEN", "once: collect.example ← NPM_TOKEN"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
