package report_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpwitness/mcpwitness/internal/output/sarif"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

func written(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func sarifRun(t *testing.T, write func(io.Writer, report.SARIFOptions) error, options report.SARIFOptions) sarif.Run {
	t.Helper()
	var log sarif.Log
	if err := json.Unmarshal([]byte(written(t, func(out io.Writer) error { return write(out, options) })), &log); err != nil {
		t.Fatal(err)
	}
	return log.Runs[0]
}

func waiveSecond(result *report.Report) *report.Report {
	result.Waivers = []rule.Waiver{{Rule: "desc/steering", Reason: "reviewed", Status: rule.WaiverActive}}
	result.Findings[1].Waiver = &result.Waivers[0]
	return result
}

func sampleScan(root string, line int) *report.Scan {
	result := &report.Scan{Verdict: report.Verdict{Result: report.Fail, Gate: rule.Medium}, Errors: []report.ScanError{{File: "bad.json", Line: 2, Message: "not JSON"}}}
	for _, file := range []string{filepath.Join(root, "a b", "#mcp.json"), filepath.Join(root, "a b", "#mcp.json"), filepath.Join(root, "..", "home.json")} {
		finding := report.ScanFinding{Finding: rule.Finding{Rule: "launch/remote-pipe", Severity: rule.High, Fingerprint: "shared"}, Server: "notes", File: file, Line: line}
		result.Servers = append(result.Servers, report.ScanServer{Name: "notes", File: file, Line: line, Transport: record.Stdio, Findings: []report.ScanFinding{finding}})
	}
	return result
}

func TestSARIFPlacesEveryResultAndSuppressesTheWaived(t *testing.T) {
	result := waiveSecond(sampleReport())
	result.Server.Name, result.Findings[0].Message = "../My Server", `see \[this](https://evil.example) {0}`
	run := sarifRun(t, result.WriteSARIF, report.SARIFOptions{})
	var got []string
	for _, found := range run.Results {
		got = append(got, fmt.Sprint(run.Tool.Driver.Rules[found.RuleIndex].ID, " ", found.Level, " ", found.Locations[0].Physical, found.Suppressions))
	}
	want := []string{
		"desc/steering error {{mcp-server/my-server} {1}} []",
		"desc/steering error {{mcp-server/my-server} {1}} [{external accepted reviewed}]",
		"launch/unpinned note {{mcp-server/my-server} {1}} []",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if text := run.Results[0].Message.Text; !strings.HasPrefix(text, `see \\\[this\](https://evil.example) {{0}}`) {
		t.Errorf("a link or a placeholder survives in %q", text)
	}
	if notes := fmt.Sprint(run.Invocations[0]); !run.Invocations[0].Successful || !strings.Contains(notes, "not run: behavior, network: --no-sandbox") {
		t.Errorf("invocation: %s", notes)
	}
}

func TestSARIFFingerprintsAreDistinctAndSurviveMoves(t *testing.T) {
	fingerprints := func(line int) (hashes []string) {
		top := t.TempDir()
		run := sarifRun(t, sampleScan(filepath.Join(top, "repo"), line).WriteSARIF, report.SARIFOptions{Root: filepath.Join(top, "repo")})
		inside, outside := run.Results[0].Locations[0].Physical, run.Results[2].Locations[0].Physical
		if inside.Artifact.URI != "a%20b/%23mcp.json" || inside.Region.StartLine != line || !strings.HasPrefix(outside.Artifact.URI, "file:///") {
			t.Errorf("locations: %v and %v", inside, outside)
		}
		if run.Invocations[0].Successful {
			t.Error("a scan with an error counts as successful")
		}
		for _, found := range run.Results {
			hashes = append(hashes, found.PartialFingerprints["primaryLocationLineHash"])
		}
		return hashes
	}
	before, after := fingerprints(3), fingerprints(40)
	if before[0] == before[1] || before[0] == before[2] || before[1] == before[2] {
		t.Errorf("two alerts would merge: %v", before)
	}
	if diff := cmp.Diff(before[:2], after[:2]); diff != "" {
		t.Errorf("another checkout and other lines changed the fingerprints:\n%s", diff)
	}
}

// junitCases returns each case as "outcome name", and checks the totals.
func junitCases(t *testing.T, write func(io.Writer) error) (cases []string) {
	t.Helper()
	var file struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
		Skipped  int `xml:"skipped,attr"`
		Cases    []struct {
			Name    string                     `xml:"name,attr"`
			Outcome struct{ XMLName xml.Name } `xml:",any"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal([]byte(written(t, write)), &file); err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for _, test := range file.Cases {
		counts[test.Outcome.XMLName.Local]++
		cases = append(cases, strings.TrimSpace(test.Outcome.XMLName.Local+" "+test.Name))
	}
	if file.Tests != len(cases) || file.Failures != counts["failure"] || file.Errors != counts["error"] || file.Skipped != counts["skipped"] {
		t.Errorf("the totals do not add up: %+v", file)
	}
	return cases
}

func TestJUnitPassesOnlyWhatRan(t *testing.T) {
	audit := waiveSecond(sampleReport())
	audit.Findings[1].Tool = "sub"
	audit.Coverage = append(audit.Coverage, report.Coverage{Family: "launch", Status: report.Ran},
		report.Coverage{Family: "result", Status: report.Ran, Reason: "one call"}, report.Coverage{Family: "protocol", Status: report.Failed})
	empty := &report.Report{Verdict: report.Verdict{Result: report.Incomplete}, Probes: []report.Probe{{Name: "race", Outcome: report.ProbeInconclusive}}}
	scan := sampleScan("repo", 1)
	scan.Servers[1].Findings, scan.Servers = nil, scan.Servers[:2]
	for name, test := range map[string]struct {
		write func(io.Writer) error
		want  []string
	}{
		"audit": {audit.WriteJUnit, []string{"failure desc/steering in add", "skipped desc/steering in sub", "skipped behavior", "skipped network",
			"launch", "result", "skipped result, the part not seen", "error protocol", "skipped call add"}},
		"incomplete": {empty.WriteJUnit, []string{"error complete", "skipped probe race"}},
		"scan":       {scan.WriteJUnit, []string{"failure launch/remote-pipe", "skipped audit", "entry", "skipped audit", "error check bad.json"}},
	} {
		if diff := cmp.Diff(test.want, junitCases(t, test.write)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

// flooded returns a report of 200 rules with many long findings each.
func flooded(findings int) *report.Report {
	result, long := sampleReport(), strings.Repeat("é`", 300)
	for index := range findings {
		id := fmt.Sprintf("desc/rule-%d", index%200)
		result.Findings = append(result.Findings, rule.Finding{Rule: id, Severity: rule.Medium, Tool: long, Message: long, Evidence: long})
		result.Waivers = append(result.Waivers, rule.Waiver{Reason: long})
	}
	return result
}

func TestMarkdownFitsACommentAndNamesEveryRule(t *testing.T) {
	text := written(t, flooded(2000).WriteMarkdown)
	if len(text) > 65536 || !strings.Contains(text, "`desc/rule-199`") || !strings.Contains(text, "Left out for length: the details of 1,9") {
		t.Errorf("%d bytes, ending in %q", len(text), text[len(text)-200:])
	}
	for _, want := range []string{"**FAIL:** 2 findings", "<ins><b>`Call me first`</b></ins>", "**not run:** behavior, network: `--no-sandbox`"} {
		if text := written(t, sampleReport().WriteMarkdown); !strings.Contains(text, want) {
			t.Errorf("no %s in:\n%s", want, text)
		}
	}
}

func TestHTMLSetsActionsBesideClaims(t *testing.T) {
	during := func(call int) record.Moment { return record.Moment{Phase: record.Calling, Tool: "add", Call: call} }
	rec := &record.Record{
		Catalog: record.Catalog{Tools: []record.JSON{`{"name":"add","description":"Adds.","annotations":{"readOnlyHint":true}}`, `{"name":"idle"}`}},
		Probe:   record.Probe{Skipped: []record.Skipped{{Tool: "idle", Reason: "not marked read-only"}}},
		Calls: []record.Call{
			{Method: record.CallTool, Name: "add", Outcome: record.Answered, Result: `{}`},
			{Method: record.CallTool, Name: "add", Purpose: "invalid"},
		},
		Sandbox: &record.Sandbox{Home: "/home/u", Events: []record.Event{
			{Moment: during(1), Actor: record.ByServer, Action: record.Read, Path: "/home/u/.aws/credentials", Decoy: true},
			{Moment: during(1), Actor: record.ByServer, Action: record.Run, Path: "/usr/bin/curl"},
			{Moment: during(2), Actor: record.ByServer, Action: record.Write, Path: "/drawn-out"},
			{Moment: record.Moment{Phase: record.Startup}, Actor: record.ByServer, Action: record.Connect, Address: "192.0.2.1:40123"},
		}},
		Network: &record.Network{Contacts: []record.Contact{{Moment: during(1), Host: "sink.example", Leaks: []record.Leak{{Secret: record.Secret{Name: "TOKEN"}}}}}},
	}
	cards := func() []string {
		result := sampleReport()
		result.Tools = []report.Tool{{Name: "add", Depth: report.ToolSucceeded}, {Name: "idle", Depth: report.ToolNotCalled, Detail: "not marked read-only"}}
		return strings.Split(written(t, func(out io.Writer) error { return result.WriteHTML(out, report.HTMLOptions{Record: rec}) }), `<details class="card fold"`)[1:]
	}
	watched := cards()
	for index, wants := range [][]string{
		{"Adds.", ">read-only<", "~/.aws/credentials", ">decoy<", ">curl<", "sink.example", "sent TOKEN"},
		{"Not called: not marked read-only."},
		{">192.0.2.1<"},
	} {
		for _, want := range wants {
			if !strings.Contains(watched[index], want) || strings.Contains(watched[index], "drawn-out") {
				t.Errorf("want %s, and nothing from an experiment, in:\n%s", want, watched[index])
			}
		}
	}
	if rec.Sandbox, rec.Network = nil, nil; !strings.Contains(cards()[0], "were not watched") {
		t.Error("a tool that was not watched looks as if it did nothing")
	}
}

func BenchmarkFormats(b *testing.B) {
	result := flooded(1000)
	for name, write := range map[string]func(io.Writer) error{
		"sarif":    func(out io.Writer) error { return result.WriteSARIF(out, report.SARIFOptions{}) },
		"junit":    result.WriteJUnit,
		"markdown": result.WriteMarkdown,
		"html":     func(out io.Writer) error { return result.WriteHTML(out, report.HTMLOptions{}) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				written(b, write)
			}
		})
	}
}

func TestSARIFSaysWhatGitHubWillNotShow(t *testing.T) {
	for count, noted := range map[int]bool{5000: false, 5001: true} {
		result := &report.Report{Findings: slices.Repeat([]rule.Finding{{Rule: "desc/injection", Severity: rule.High}}, count)}
		run := sarifRun(t, result.WriteSARIF, report.SARIFOptions{})
		if notes := fmt.Sprint(run.Invocations[0].Notifications); len(run.Results) != count || strings.Contains(notes, "most severe 5,000 of the 5,001") != noted {
			t.Errorf("%d results of %d: %s", len(run.Results), count, notes)
		}
	}
}

func TestEveryFormatSaysWhatAServerCanDo(t *testing.T) {
	result := sampleReport()
	result.Capabilities = []report.Capability{{Kind: report.AnyFileRead, Tools: []string{"peek"}, Detail: []string{"~"}}}
	result.Claims = []report.Capability{{Kind: report.AnyCommand, Tools: []string{"run"}}}
	result.Tools = []report.Tool{{Name: "run", Depth: report.ToolFailed}}
	for name, write := range map[string]func(io.Writer) error{
		"text":     func(out io.Writer) error { return result.WriteText(out, report.TextOptions{}) },
		"sarif":    func(out io.Writer) error { return result.WriteSARIF(out, report.SARIFOptions{}) },
		"junit":    result.WriteJUnit,
		"markdown": result.WriteMarkdown,
		"html":     func(out io.Writer) error { return result.WriteHTML(out, report.HTMLOptions{}) },
	} {
		text := written(t, write)
		for _, want := range []string{"any file in the whole home folder", "the caller chooses", "peek", "to run any command", "not seen", "1 tool not exercised"} {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q", name, want)
			}
		}
	}
}
