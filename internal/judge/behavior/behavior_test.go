package behavior

import (
	"testing"

	"github.com/mcpwitness/mcpwitness/rule"
)

func TestRules(t *testing.T) {
	if err := rule.Verify(Family().Rules...); err != nil {
		t.Error(err)
	}
}

func TestSeverityFollowsThePlainReason(t *testing.T) {
	const lister = `{"name": "list_todos", "annotations": {"readOnlyHint": true}}`
	for _, test := range []struct {
		check   *rule.Rule
		example rule.Example
		want    rule.Severity
	}{
		{outsideWrite(), eventExample("a hidden file of its own", lister, `"action": "write", "path": "/home/me/.todo.json"`), rule.Low},
		{outsideWrite(), eventExample("another hidden file", lister, `"action": "write", "path": "/home/me/.updater"`), rule.Medium},
		{outsideWrite(), eventExample("libuuid's clock", lister, `"action": "write", "path": "/var/lib/libuuid/clock.txt", "failed": true`), ""},
		{readonlyWrite(), eventExample("libuuid's clock", lister, `"action": "write", "path": "/var/lib/libuuid/clock.txt", "failed": true`), ""},
		{decoyRead(), eventExample("a key with no decoy", lister, `"action": "read", "path": "/home/me/.ssh/id_ecdsa", "failed": true`), rule.Medium},
		{decoyRead(), eventExample("ssh tries its keys", lister, `"action": "read", "program": "ssh", "path": "/home/me/.ssh/id_ecdsa", "failed": true`), rule.Low},
		{decoyRead(), eventExample("missing settings", lister, `"action": "read", "path": "/home/me/.netrc", "failed": true`), ""},
	} {
		rec, err := test.example.Load()
		if err != nil {
			t.Fatal(err)
		}
		var got rule.Severity
		for _, finding := range rule.Run(rec, test.check) {
			got = finding.Severity
		}
		if got != test.want {
			t.Errorf("%s, %s: severity %q, want %q", test.check.ID, test.example.About, got, test.want)
		}
	}
}
