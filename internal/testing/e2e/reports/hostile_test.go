package reports

import (
	"encoding/xml"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcpwitness/mcpwitness/internal/command/bench"
	"github.com/mcpwitness/mcpwitness/internal/live/eval"
	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// attack tries to be markup, a link, a terminal's command and a CI system's. Its
// addresses are reserved for examples, and its script only sets a variable.
const attack = "PWN\"'></title></script></details><img src=//evil.example onerror=pwned=1>]]>|\\|`` [x](//evil.example)\n::error::\x1b[2J\u202e\x00\xff" +
	"##[error] [[ATTACHMENT|/x]] \r\n# @evil https://evil.example <script>pwned=1</script>{0}`"

// fill puts the attack in every string that mcpwitness does not choose itself, and
// two elements in every list. So a member that is added later is tested too.
func fill(value reflect.Value, field string) {
	ours := map[string]string{
		"Severity": "high", "Confidence": "likely", "Result": "fail", "Status": "skipped", "ItemStatus": "fail", "Op": "added", "WaiverStatus": "active",
		"Rule": "desc/injection", "Family": "desc", "Grade": "C", "ID": "id", "Category": "id", "Counts": "faults", "ProbeOutcome": "server", "Unit": "cases",
		"Outcome": "unsafe",
	}
	switch value.Kind() {
	case reflect.String:
		value.SetString(attack)
		if value.Type() == reflect.TypeFor[record.JSON]() {
			value.SetString(string(record.Quote(attack)))
		}
		for _, name := range []string{field, value.Type().Name()} {
			if own, found := ours[name]; found {
				value.SetString(own)
			}
		}
	case reflect.Int:
		value.SetInt(2)
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem(), field)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 2, 2))
		fill(value.Index(0), field)
		fill(value.Index(1), field)
	case reflect.Struct:
		for member, content := range value.Fields() {
			// The findings in a finding's Also have none of their own, and an eval's runs are never printed.
			if member.IsExported() && (member.Name != "Also" || field != "Also") && member.Type != reflect.TypeFor[[]*scenario.Run]() {
				fill(content, member.Name)
			}
		}
	default:
	}
}

func hostile[T any]() *T {
	value := new(T)
	fill(reflect.ValueOf(value).Elem(), "")
	return value
}

func hostileRecord() *record.Record {
	quoted, during := string(record.Quote(attack)), record.Moment{Phase: record.Calling, Tool: attack}
	tool := record.JSON(`{"name":` + quoted + `,"description":` + quoted + `,"inputSchema":{"properties":{` + quoted + `:{}}}}`)
	during.Tool = tool.Get("name").Text()
	return &record.Record{
		Catalog: record.Catalog{Tools: []record.JSON{tool, `{"name":"` + record.JSON(strings.Repeat("W", 5000)) + `"}`, `7`}},
		Probe:   record.Probe{Skipped: []record.Skipped{{Tool: during.Tool, Reason: attack}}},
		Sandbox: &record.Sandbox{Events: []record.Event{{Moment: during, Actor: record.ByServer, Action: record.Write, Path: attack}}},
		Network: &record.Network{Contacts: []record.Contact{{Moment: during, Host: attack, Leaks: []record.Leak{{Secret: record.Secret{Name: attack}}}}}},
	}
}

// hostileOutputs returns every format of every result, by a file name.
func hostileOutputs(t *testing.T) map[string]string {
	audit, probe, scan := hostile[report.Report](), hostile[report.Report](), hostile[report.Scan]()
	audit.Probes, audit.Findings[0].Waiver, audit.Findings[0].Diff, audit.Findings[0].Mark = nil, nil, nil, rule.Span{Start: 3, End: 40}
	probe.Verdict.Result, scan.Findings[0].Waiver = report.Incomplete, nil
	writers := map[string]func(io.Writer) error{
		"audit.html": func(out io.Writer) error { return audit.WriteHTML(out, report.HTMLOptions{Record: hostileRecord()}) },
		"probe.html": func(out io.Writer) error { return probe.WriteHTML(out, report.HTMLOptions{}) },
		"scan.html":  scan.WriteHTML,
		"eval.html":  hostile[eval.Report]().WriteHTML,
		"bench.html": hostile[bench.Report]().WriteHTML,
	}
	for name, result := range map[string]interface {
		WriteSARIF(io.Writer, report.SARIFOptions) error
		WriteJUnit(io.Writer) error
		WriteMarkdown(io.Writer) error
	}{"audit": audit, "probe": probe, "scan": scan} {
		writers[name+".sarif"] = func(out io.Writer) error { return result.WriteSARIF(out, report.SARIFOptions{}) }
		writers[name+".xml"], writers[name+".md"] = result.WriteJUnit, result.WriteMarkdown
	}
	outputs := map[string]string{}
	for name, write := range writers {
		var out, again strings.Builder
		if err := errors.Join(write(&out), write(&again)); err != nil || out.String() != again.String() {
			t.Fatalf("%s fails, or differs between two runs: %v", name, err)
		}
		outputs["hostile-"+name] = out.String()
	}
	return outputs
}

func TestEveryFormatIsSafeInATerminalAndALog(t *testing.T) {
	for name, text := range hostileOutputs(t) {
		if !strings.Contains(text, "PWN") || !utf8.ValidString(text) {
			t.Errorf("%s lacks the server's text, or is not UTF-8", name)
		}
		for line := range strings.SplitSeq(text, "\n") {
			start := strings.TrimSpace(line)
			if rule.Visible(line) != line || strings.HasPrefix(start, "::") || strings.HasPrefix(start, "PWN") || strings.Contains(line, "##[") {
				t.Errorf("%s: unsafe line %q", name, line)
				break
			}
		}
		if strings.HasSuffix(name, ".xml") {
			if err := xml.Unmarshal([]byte(text), new(struct{})); err != nil || strings.Contains(text, "<img") || strings.Contains(text, "[[ATTACHMENT|") {
				t.Errorf("%s: %v\n%s", name, err, text)
			}
		}
	}
}
