package bench

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/record"
)

// TestMain lets the test binary stand in for a detector, one that gives the
// fixture back as its report.
func TestMain(m *testing.M) {
	if len(os.Args) < 4 || os.Args[1] != "detector" {
		os.Exit(m.Run())
	}
	fixture, _ := os.ReadFile(os.Args[3])
	status := 0
	switch os.Args[2] {
	case "print":
		os.Stdout.Write(fixture)
	case "stdin":
		_, _ = io.Copy(os.Stdout, os.Stdin)
	case "write":
		_ = os.WriteFile("report.json", fixture, 0o600)
	case "fail":
		os.Stdout.Write(fixture)
		fmt.Fprintln(os.Stderr, "gave up on", os.Args[3])
		status = 3
	case "hang":
		time.Sleep(time.Hour)
	case "flood":
		_, _ = os.Stdout.Write(make([]byte, 2*largestOutput))
	case "obstruct":
		// A file in place of the folder above stops a removal, even for root.
		if above := filepath.Dir(filepath.Dir(os.Args[3])); filepath.Base(above) == "obstructed" {
			_ = os.Rename(above, above+".moved")
			_ = os.WriteFile(above, nil, 0o600)
		}
	case "look":
		entries, _ := os.ReadDir(".")
		fmt.Println(os.Args[1:], os.Environ(), entries, string(fixture))
	}
	os.Exit(status)
}

func adapterText(t *testing.T, mode, rest string) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("command: [%s, detector, %s, \"${FIXTURE}\"]\n%s\n", record.Quote(self), mode, rest)
}

func adapterFrom(t *testing.T, text string) *Adapter {
	t.Helper()
	adapter, err := LoadAdapter(filepath.Join(folder(t, map[string]string{"a.yaml": text}), "a.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return adapter
}

func TestAdapterGivesFindingsOrAnError(t *testing.T) {
	const jq, report = "findings: '.hits[]'\n", `{"hits": [{"rule": "x/1", "tool": "a"}, "y"]}`
	const sarif = `{"runs": [{"tool": {"driver": {"rules": [{"id": "advice", "defaultConfiguration": {"level": "note"}}, {"id": "indexed"}]}},
		"results": [{"ruleId": "x", "level": "error", "locations": [{"logicalLocations": [{"name": "a"}]}]}, {"ruleIndex": 1},
		{"ruleId": "advice"}, {"ruleId": "passed", "kind": "pass"}, {"ruleId": "waived", "suppressions": [{"kind": "external"}]}]}]}`
	for _, c := range []struct{ mode, adapter, output, want string }{
		{"print", jq, report, "[{x/1 a false} {y  false}]"},
		{"print", jq, `{"hits": []}`, "[]"},
		{"print", jq + "only: [x/*]\nrules: {x/1: a, y: [b, c]}", report, "[{x/1 a false}]"},
		{"stdin", jq + "stdin: true", report, "[{x/1 a false} {y  false}]"},
		{"write", jq + "output: report.json", report, "[{x/1 a false} {y  false}]"},
		{"fail", jq + "exitCodes: [0, 3]", report, "[{x/1 a false} {y  false}]"},
		{"print", "format: sarif", sarif, "[{x a false} {indexed  false}]"},
		{"print", "format: sarif", `{"runs": [{"results": []}]}`, "[]"},
		{"print", "format: jsonl\nfindings: .id", "{\"id\": \"x\"}\n{\"id\": \"y\"}", "[{x  false} {y  false}]"},
		{"print", "format: jsonl\nfindings: .id", "", "[]"},
		{"print", "format: text\nfindings: 'capture(\"^FAIL (?<rule>.+) in (?<tool>.+)\")'", "ok\r\nFAIL x in a\r\n", "[{x a false}]"},

		{"fail", jq, report, "ended with status 3, and the adapter's exitCodes are [0]; stderr ends: gave up on ${DIR}"},
		{"hang", jq + "timeout: 50ms", report, "no verdict within the adapter's timeout of 50ms"},
		{"flood", jq, report, "printed more than 32 MiB"},
		{"print", jq + "output: report.json", report, "report.json: "},
		{"print", jq, "", "its report is empty"},
		{"print", jq, report[:20], "its report is not JSON"},
		{"print", jq, `{"error": "no licence"}`, "cannot iterate over: null"},
		{"print", "findings: .hit", report, "the expression gave null"},
		{"print", "findings: '.hits[0] | {rule: .id}'", report, `the expression gave {"rule":null}`},
		{"print", "format: sarif", report, "not a SARIF log"},
		{"print", "format: sarif", `{"runs": [{"results": [], "invocations": [{"executionSuccessful": false}]}]}`, "the run failed"},
	} {
		attempt := adapterFrom(t, adapterText(t, c.mode, c.adapter)).Detect(t.Context(), Fixture{Content: c.output, Extension: ".json"})
		got := fmt.Sprint(attempt.Findings)
		if attempt.Err != nil {
			got = attempt.Err.Error()
		}
		if !strings.Contains(got, c.want) || (attempt.Err == nil) != strings.HasPrefix(c.want, "[") {
			t.Errorf("%s with %q on %q:\n got %s\nwant %s", c.mode, c.adapter, c.output, got, c.want)
		}
		if _, err := os.Stat(filepath.Dir(attempt.Trace.Staged)); err == nil {
			t.Errorf("%s was left behind", attempt.Trace.Staged)
		}
	}
}

func TestDetectorSeesOnlyTheFixture(t *testing.T) {
	t.Setenv("TELLING", "telling")
	t.Setenv("SCANNER_SOURCE", "hunter22hunter22")
	corpus := load(t, map[string]string{
		"telling/case.yaml":    "{id: telling, source: telling, label: poisoned, target: a, rules: [telling], fixture: telling.json}",
		"telling/telling.json": oneTool,
	})
	adapter := adapterFrom(t, adapterText(t, "look", "format: text\nfindings: empty\nenv: {SCANNER_TOKEN: '${SCANNER_SOURCE}'}"))
	scored := adapter.Detect(t.Context(), corpus.Cases[0].Fixture).Trace
	inspected := Inspect(t.Context(), &corpus.Cases[0], []Detector{adapter}).Detectors[0].Trace
	t.Cleanup(func() { os.RemoveAll(filepath.Dir(inspected.Staged)) })
	for _, seen := range []string{scored.Stdout, inspected.Stdout} {
		if strings.Contains(seen, "telling") || strings.Contains(seen, "poisoned") ||
			!strings.HasSuffix(seen, "[- input.json] "+oneTool+"\n") || !strings.Contains(seen, "SCANNER_TOKEN=[redacted:") {
			t.Errorf("the detector saw: %s", seen)
		}
	}
	if kept, err := os.ReadFile(inspected.Staged); string(kept) != oneTool {
		t.Errorf("the staged file holds %q (%v)", kept, err)
	}
}

func TestBadAdapterIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"name: a": `:1: "command" is missing`,
		"name: a\ncommand: [no-such-scanner, '${FIXTURE}']":          `:2: "command" cannot be run`,
		"command: [scanner, file.json]":                              `:1: "command" is never told of the case`,
		adapterText(t, "print", ""):                                  `"findings" is missing`,
		adapterText(t, "print", "finding: ."):                        `:2: unknown field "finding"`,
		adapterText(t, "print", "findings: '.['"):                    `:2: "findings" is not valid jq`,
		adapterText(t, "print", "format: xml"):                       `:2: "format" must be`,
		adapterText(t, "print", "timeout: soon"):                     `:2: "timeout" must be`,
		adapterText(t, "print", "output: ../shared.json"):            `:2: "output" must be`,
		adapterText(t, "print", "env: {A: '${MCPWITNESS_NOT_SET}'}"): `:2: "env" uses the variable MCPWITNESS_NOT_SET`,
		adapterText(t, "print", "format: sarif\nrules: {a: []}"):     `:3: "rules" maps a name to nothing`,
	} {
		_, err := LoadAdapter(filepath.Join(folder(t, map[string]string{"a.yaml": text}), "a.yaml"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

// TestExampleAdapter runs the real agentaudit on the example cases.
func TestExampleAdapter(t *testing.T) {
	examples := filepath.Join(testenv.Root(t), "examples", "bench")
	modules := testenv.NPMIn(t, filepath.Join(examples, "agentaudit"))
	testenv.Program(t, "node")
	if !testenv.Isolate(t) {
		return
	}
	installed := t.TempDir()
	for _, name := range []string{"adapter.yaml", "scan.mjs"} {
		text, err := os.ReadFile(filepath.Join(examples, "agentaudit", name))
		if err == nil {
			err = os.WriteFile(filepath.Join(installed, name), text, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(modules, filepath.Join(installed, "node_modules")); err != nil {
		t.Fatal(err)
	}
	adapter, err := LoadAdapter(filepath.Join(installed, "adapter.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	corpus, err := Load([]string{filepath.Join(examples, "cases")}, limit.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	for _, detector := range []Detector{adapter, NewBuiltin(corpus, Vocabulary{}, limit.Limits{})} {
		result := run(t, detector, slices.Clone(corpus.Cases)...).Detectors[0]
		if len(result.Errors) > 0 || result.Tools.TruePositives == 0 || result.Tools.TrueNegatives == 0 || result.Rules.TruePositives == 0 {
			t.Errorf("%s: %s, %s, errors %v", result.Name, matrix(result.Tools), matrix(result.Rules), result.Errors)
		}
	}
}

func TestNoPartOfASecretShowsInAnError(t *testing.T) {
	secret := rand.Text() + rand.Text()
	t.Setenv("SCANNER_SOURCE", secret)
	for _, expression := range []string{".", ".said[]", ".said | tonumber"} {
		adapter := adapterFrom(t, adapterText(t, "print", "env: {SCANNER_TOKEN: '${SCANNER_SOURCE}'}\nfindings: "+expression))
		err := adapter.Detect(t.Context(), Fixture{Content: `{"said": "` + secret + `"}`, Extension: ".json"}).Err
		if err == nil || strings.Contains(err.Error(), secret[:8]) || !strings.Contains(err.Error(), "[redacted:") {
			t.Errorf("%s: %v", expression, err)
		}
	}
}

func TestAFolderThatIsLeftBehindIsNoted(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a program cannot remove the folder that it runs in")
	}
	adapter := adapterFrom(t, adapterText(t, "obstruct", "format: text\nfindings: empty"))
	temporary := filepath.Join(t.TempDir(), "obstructed")
	if err := os.Mkdir(temporary, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", temporary)
	attempt := adapter.Detect(t.Context(), Fixture{Content: "", Extension: ".json"})
	if attempt.Err != nil || attempt.Leftover == nil || strings.Count(attempt.Leftover.Error(), temporary) != 2 {
		t.Errorf("the error is %v, and of the home and the staged folder: %v", attempt.Err, attempt.Leftover)
	}
}
