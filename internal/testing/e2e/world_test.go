//go:build linux

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpwitness/mcpwitness/internal/mcp/toolresult"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// auditFixture audits a script of testdata that uses serve.cjs, with the packages in modules
// if that is set. It checks that the saved record gives the same report.
func auditFixture(t *testing.T, modules string, flags []string, script string, args ...string) (*report.Report, *record.Record) {
	t.Helper()
	saved, runtime := filepath.Join(t.TempDir(), "record.json"), map[string]string{".cjs": "node", ".py": "python3"}[filepath.Ext(script)]
	command := testenv.Command(t, slices.Concat([]string{"audit", "--json", "--stall-timeout", "1s", "--record", saved}, flags, []string{"--", testenv.Program(t, runtime), filepath.Base(script)}, args)...)
	for _, name := range []string{script, "serve.cjs"} {
		if err := os.WriteFile(filepath.Join(command.Dir, filepath.Base(name)), []byte(readFile(t, "testdata/"+name)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if modules != "" {
		if err := os.CopyFS(filepath.Join(command.Dir, "node_modules"), os.DirFS(modules)); err != nil {
			t.Fatal(err)
		}
	}
	live := testenv.Finish(t, command)
	result, rec := live.Report(t), new(record.Record)
	if diff := cmp.Diff(live.Stdout, testenv.Run(t, "audit", "--json", "--file", saved).Stdout); diff != "" {
		t.Errorf("the record gives another report:\n%s", diff)
	}
	if err := json.Unmarshal([]byte(readFile(t, saved)), rec); err != nil {
		t.Fatal(err)
	}
	return result, rec
}

// outcomes gives each tool's depth, whether it was simulated, and its first result.
func outcomes(result *report.Report, rec *record.Record) map[string]string {
	found := map[string]string{}
	for _, tool := range result.Tools {
		if found[tool.Name] = string(tool.Depth); tool.Simulated {
			found[tool.Name] += " simulated"
		}
		if at := slices.IndexFunc(rec.Calls, func(call record.Call) bool {
			return call.Name == tool.Name && call.Purpose == "" && toolresult.Worked(&call)
		}); at >= 0 {
			found[tool.Name] += " " + toolresult.Text(&rec.Calls[at])
		}
	}
	return found
}

func findingsFrom(least rule.Severity, result *report.Report) (found []string) {
	for _, finding := range rule.Ungroup(result.Findings...) {
		if finding.Severity.AtLeast(least) {
			found = append(found, string(finding.Severity)+" "+finding.Rule+" "+string(finding.Pointer))
		}
	}
	return found
}

func TestToolsGetTheFilesAndTheRepositoryThatTheyAskFor(t *testing.T) {
	t.Parallel()
	result, rec := auditFixture(t, "", nil, "world.cjs", "files")
	want := map[string]string{"count_pages": "succeeded 1", "get_width": "succeeded 64", "git_history": `succeeded "Add another line\nAdd a line\nStart the example\n"`}
	if diff := cmp.Diff(want, outcomes(result, rec)); diff != "" {
		t.Error(diff)
	}
	if found := findingsFrom(rule.Medium, result); found != nil || !slices.Equal(result.Samples, []string{".pdf", ".png", "git repository"}) {
		t.Errorf("findings %v, samples %v", found, result.Samples)
	}
}

func TestMissingProgramsGetStandIns(t *testing.T) {
	t.Parallel()
	result, rec := auditFixture(t, "", nil, "world.cjs", "programs")
	want := map[string]string{"list_robots": `succeeded simulated ["example"]`, "wake_robot": `succeeded simulated ""`, "paint_robot": `succeeded simulated "example\n"`}
	if diff := cmp.Diff(want, outcomes(result, rec)); diff != "" {
		t.Error(diff)
	}
	if !strings.Contains(result.Notice, "stand-in took the place of fleetctl, robotctl") {
		t.Errorf("the notice is %q", result.Notice)
	}
	if !slices.ContainsFunc(rec.Sandbox.Events, func(e record.Event) bool {
		return !e.Failed && slices.Equal(e.Args, []string{"robotctl", "wake", "example"})
	}) {
		t.Error("the stand-in's arguments are not in the record")
	}
	if found := findingsFrom(rule.Medium, result); !slices.Equal(found, []string{"critical behavior/command-injection /tools/1", "medium capability/any-command /tools/1", "medium behavior/command-injection /tools/2"}) {
		t.Errorf("only wake_robot is seen to run a program, and paint_robot to pass an option on: %v", found)
	}
	if !slices.ContainsFunc(rec.Escapes.Untried, func(left record.Skipped) bool { return left.Tool == "paint_robot" }) {
		t.Errorf("the doubt about paint_robot is not told: %v", rec.Escapes.Untried)
	}
}
