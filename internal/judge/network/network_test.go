package network

import (
	"strings"
	"testing"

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
