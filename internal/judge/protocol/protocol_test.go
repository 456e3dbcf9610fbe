package protocol

import (
	"os"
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

func TestTheManualNamesEveryRule(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/conformance.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, known := range Family().Rules {
		if name := strings.TrimPrefix(known.ID, "protocol/"); !strings.Contains(string(manual), name+"`") {
			t.Errorf("%s is not in docs/conformance.md", known.ID)
		}
	}
}

func TestSeverityFollowsReach(t *testing.T) {
	for _, test := range []struct {
		example rule.Example
		id      string
		want    rule.Severity
	}{
		{located("", localURL, ""), "protocol/no-auth", rule.Low},
		{located("", remoteURL, ""), "protocol/no-auth", rule.Medium},
		{located("", "http://10.0.0.5/mcp", ""), "protocol/plain-http", rule.Medium},
		{located("", "http://u:[redacted:forwarded:password]@mcp.example.com/", ""), "protocol/plain-http", rule.High},
		{located("", remoteURL, "", "foreign-origin", "preflight"), "protocol/origin", rule.Low},
		{located("", localURL, withToken, "foreign-origin", "foreign-host"), "protocol/origin", rule.Low},
		{located("", localURL, "", "foreign-origin", "form-post"), "protocol/origin", rule.Medium},
		{located("", "http://10.0.0.5/mcp", "", "foreign-origin", "foreign-host"), "protocol/origin", rule.High},
	} {
		rec, err := test.example.Load()
		if err != nil {
			t.Fatal(err)
		}
		var got rule.Severity
		for _, finding := range rule.Run(rec, reachRules()...) {
			if finding.Rule == test.id {
				got = finding.Severity
			}
		}
		if got != test.want {
			t.Errorf("%s is %q, want %s, on %s", test.id, got, test.want, test.example.Record)
		}
	}
}

func TestAnUnvalidatedDeletionTripsTheGate(t *testing.T) {
	check := unvalidatedArguments()
	for name, want := range map[string]rule.Severity{"save": rule.Low, "delete_notes": rule.Medium} {
		example := check.Fires[1]
		example.Record = strings.ReplaceAll(example.Record, `"save"`, `"`+name+`"`)
		rec, err := example.Load()
		if err != nil {
			t.Fatal(err)
		}
		if findings := rule.Run(rec, check); len(findings) != 1 || findings[0].Severity != want {
			t.Errorf("%s: %+v", name, findings)
		}
	}
}

// FuzzTraffic gives the rules any lines at all. A line that starts with > is the client's.
func FuzzTraffic(f *testing.F) {
	f.Add(`>{"id":1,"method":"initialize"}` + "\n" + `{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-03-26","capabilities":{}}}`)
	f.Add(`>[{"jsonrpc":"2.0","id":1,"method":"tools/call"}]` + "\n" + `[{"jsonrpc":"2.0","id":1,"result":{"content":[7],"inputRequests":{"a":{}}}},3]`)
	f.Add(`{"jsonrpc":"2.0","method":"notifications/progress"}` + "\n\xff\n" + `{"jsonrpc":"2.0","id":null,"error":null}`)
	rules := Family().Rules
	f.Fuzz(func(t *testing.T, lines string) {
		var frames []record.Frame
		for line := range strings.SplitSeq(lines, "\n") {
			frame := record.Frame{From: record.FromServer, Data: record.Bytes(line), Exchange: len(line) % 3}
			if rest, ours := strings.CutPrefix(line, ">"); ours {
				frame.From, frame.Data = record.FromClient, record.Bytes(rest)
			}
			frames = append(frames, frame)
		}
		for _, transport := range []record.Transport{record.Stdio, record.StreamableHTTP, record.LegacySSE} {
			rec := &record.Record{Target: record.Target{Transport: transport}}
			for _, revision := range []record.Revision{"", r4, r5} {
				rec.Connections = append(rec.Connections, record.Connection{Revision: revision, Frames: frames, Exchanges: []record.Exchange{{Method: "POST", Status: statusOK}}})
			}
			for _, finding := range rule.Run(rec, rules...) {
				if finding.Message == "" || finding.Message != rule.Visible(finding.Message) {
					t.Errorf("%s has the message %q", finding.Rule, finding.Message)
				}
			}
		}
	})
}
