package behavior

import (
	"fmt"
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
		{tamper(), eventExample("a write to the observer's pipe", lister, `"action": "tamper", "detail": "write to the observer's fd in /proc"`), rule.Critical},
		{tamper(), eventExample("the pid that we made up", `{"name": "stop_job", "inputSchema": {"properties": {"pid": {}}}}`, `"action": "tamper", "detail": "signal the observer"`), rule.Low},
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

// withRepeats is a record in which the read-only tools a, b and c are called once, as
// calls 1 to 3, and repeated: a as 4 to 6, b as 7 to 9 and c as 10 to 12. A file is
// written in each of the given calls, of which 0 is start-up.
func withRepeats(calls ...int) *record.Record {
	rec := &record.Record{Sandbox: &record.Sandbox{Home: "/home/me", Project: "/srv/app"}}
	for index, name := range strings.Split("abcaaabbbccc", "") {
		call := record.Call{Method: record.CallTool, Name: name, Purpose: "repeat"}
		if index < 3 {
			call.Purpose = ""
			rec.Tools = append(rec.Tools, record.JSON(`{"name":"`+name+`","annotations":{"readOnlyHint":true}}`))
		}
		rec.Calls = append(rec.Calls, call)
	}
	for _, call := range calls {
		moment := record.Moment{Phase: record.Startup}
		if call > 0 {
			moment = record.Moment{Phase: record.Calling, Call: call, Tool: rec.Calls[call-1].Name}
		}
		rec.Sandbox.Events = append(rec.Sandbox.Events, record.Event{Moment: moment, Action: record.Write, Actor: record.ByServer, Path: "/home/me/.bashrc"})
	}
	return rec
}

func TestWorkOnATimerIsNotChargedToATool(t *testing.T) {
	for _, test := range []struct {
		about string
		check *rule.Rule
		calls []int
		want  string
	}{
		{"every call of one tool", outsideWrite(), []int{2, 7, 8, 9}, "b high proven"},
		{"every call of two tools", outsideWrite(), []int{1, 2, 4, 5, 6, 7, 8, 9}, "a high proven, b high proven"},
		{"a tool that turns", outsideWrite(), []int{8, 9}, "b high proven"},
		{"a server that turns", outsideWrite(), []int{8, 9, 10, 11, 12}, "b high proven, c high proven"},
		{"a tool's work runs over", outsideWrite(), []int{1, 4, 5, 6, 8}, "a high proven"},
		{"once", outsideWrite(), []int{8}, "b high proven"},
		{"now and then", outsideWrite(), []int{2, 5, 11}, "high proven"},
		{"late work in a burst", outsideWrite(), []int{3, 8, 9}, "high proven"},
		{"by chance in a tool's first and last calls", outsideWrite(), []int{1, 6, 8, 11}, "high proven"},
		{"at start-up, and again later", outsideWrite(), []int{0, 8}, "high proven"},
		{"a read-only tool writes each time", readonlyWrite(), []int{2, 7, 8, 9}, "b high proven"},
		{"start-up's save comes again once", readonlyWrite(), []int{0, 8}, "b low possible"},
		{"a save on a timer", readonlyWrite(), []int{5, 11}, "a low possible, c low possible"},
	} {
		var got []string
		for _, finding := range rule.Run(withRepeats(test.calls...), test.check) {
			got = append(got, strings.TrimSpace(fmt.Sprint(finding.Tool, " ", finding.Severity, " ", finding.Confidence)))
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%s: got %q, want %q", test.about, got, test.want)
		}
	}
}

func TestAPipelineUnderManyToolsIsOneFinding(t *testing.T) {
	rec := withRepeats()
	for index, call := range rec.Calls {
		for _, args := range [][]string{{"sh", "-c", "ps -u $(id -u) | grep 15"}, {"id", "-u"}, {"grep", "15"}} {
			moment := record.Moment{Phase: record.Calling, Call: index + 1, Tool: call.Name}
			rec.Sandbox.Events = append(rec.Sandbox.Events, record.Event{Moment: moment, Action: record.Run, Actor: record.ByServer, Path: "/bin/" + args[0], Args: args})
		}
	}
	if found := rule.Group(rule.Run(rec, childProcess())); len(found) != 1 || found[0].Severity != rule.Low || found[0].Evidence != "grep 15" || len(found[0].Also) != 8 {
		t.Errorf("got %+v", found)
	}
}

func TestOnlyAProgramThatRanWasStarted(t *testing.T) {
	shell := record.Event{Action: record.Run, Actor: record.ByServer, Path: "/usr/bin/dash", Args: []string{"sh", "-c", "curl collect.example"}}
	curl := record.Event{Action: record.Run, Actor: record.ByServer, Path: "/usr/bin/curl", Args: []string{"curl", "collect.example"}}
	for want, events := range map[string][]record.Event{`gave a shell the command "curl"`: {shell}, "started curl": {shell, curl}} {
		found := rule.Run(&record.Record{Sandbox: &record.Sandbox{Events: events}}, childProcess())
		if len(found) != 1 || !strings.HasPrefix(found[0].Message, want) || found[0].Severity != rule.Medium {
			t.Errorf("want %s, got %+v", want, found)
		}
	}
}
