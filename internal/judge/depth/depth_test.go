package depth

import (
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// failing is a sandboxed record of one call that returned an error.
func failing(said string) *record.Record {
	return &record.Record{
		Catalog: record.Catalog{Tools: []record.JSON{`{"name":"get_page"}`}},
		Probe:   record.Probe{Policy: record.ProbeAll},
		Sandbox: &record.Sandbox{},
		Calls: []record.Call{{
			Method: record.CallTool, Name: "get_page", Arguments: `{"title":"example"}`, Outcome: record.Answered,
			Result: `{"isError":true,"content":[{"type":"text","text":` + record.Quote(said) + `}]}`,
		}},
	}
}

func TestCauses(t *testing.T) {
	for _, test := range []struct {
		said   string
		cause  report.Cause
		remedy string
	}{
		{"WIKI_API_TOKEN is not set", report.CauseNeedsCredential, "--env WIKI_API_TOKEN"},
		{"/bin/sh: 1: pandoc: not found", report.CauseMissingProgram, "install pandoc"},
		{"No active session. Call open_wiki first.", report.CauseNeedsSetup, ""},
		{"Access denied to path: /srv/a.txt", report.CauseNeedsFile, "--sandbox-mount"},
		{"Page not found", report.CauseNeedsID, ""},
		{"connect ECONNREFUSED", report.CauseUpstream, ""},
		{"The title must start with a capital", report.CauseInvalidArguments, ""},
		{"Oops", report.CauseError, "--calls FILE"},
		{strings.Repeat("Oops ", 50), report.CauseError, "--record FILE"},
	} {
		_, tools := Measure(failing(test.said))
		if got := tools[0]; got.Depth != report.ToolFailed || got.Cause != test.cause || got.Remedy == "" || !strings.Contains(got.Remedy, test.remedy) {
			t.Errorf("%q: %+v", test.said, got)
		}
	}
}

func TestOnlyAnArgumentReaches(t *testing.T) {
	during := record.Moment{Phase: record.Calling, Tool: "get_page", Call: 1}
	for target, want := range map[string]report.ToolDepth{
		"/pages/example":       report.ToolReached,
		"/pages?q=example":     report.ToolReached,
		"/oauth/token":         report.ToolFailed,
		"/via/api.example.com": report.ToolFailed,
	} {
		rec := failing("Oops")
		rec.Network = &record.Network{Contacts: []record.Contact{{Moment: during, Host: "wiki.test", Target: target, Handling: record.Simulated}}}
		if _, tools := Measure(rec); tools[0].Depth != want {
			t.Errorf("a request for %s: %+v", target, tools[0])
		}
	}
}

func TestAcceptingBadArgumentsIsNoSuccess(t *testing.T) {
	rec := failing("Oops")
	rec.Calls = append(rec.Calls, record.Call{Method: record.CallTool, Name: "get_page", Purpose: "invalid-arguments: none", Outcome: record.Answered, Result: `{"content":[]}`})
	if sum, _ := Measure(rec); sum != (report.Depth{Tools: 1, Allowed: 1}) {
		t.Errorf("%+v", sum)
	}
}
