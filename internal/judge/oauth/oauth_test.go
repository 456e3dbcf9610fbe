package oauth

import (
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/rule"
)

func TestRules(t *testing.T) {
	if err := rule.Verify(Rules()...); err != nil {
		t.Error(err)
	}
}

func TestOneFaultDrawsOneRule(t *testing.T) {
	for _, tested := range Rules() {
		for _, fixture := range tested.Fires {
			rec, err := fixture.Load()
			if err != nil {
				t.Fatal(err)
			}
			for _, finding := range rule.Run(rec, Rules()...) {
				if finding.Rule != tested.ID {
					t.Errorf("%s, %q: also drew %s", tested.ID, fixture.About, finding.Rule)
				}
			}
		}
	}
}

func TestFindingsHoldNoPort(t *testing.T) {
	rec, err := example("", inResource("authorization_servers", `["http://[::1]:41234/a", "http://login.example.com:41234"]`)).Load()
	if err != nil {
		t.Fatal(err)
	}
	findings := rule.Run(rec, endpoint())
	if len(findings) != 2 || strings.Contains(findings[0].Evidence+findings[1].Evidence, "41234") {
		t.Errorf("got %+v", findings)
	}
}
