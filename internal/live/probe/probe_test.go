package probe

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

func examples(t testing.TB) string { return filepath.Join(testenv.Root(t), "examples", "probe") }

func example(t *testing.T, name string) *File {
	t.Helper()
	file, err := Load(filepath.Join(examples(t), name), limit.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func parse(text string) (*File, error) {
	file := new(File)
	if err := scenario.Parse(text, file); err != nil {
		return nil, err
	}
	return file, file.check()
}

func mustParse(t *testing.T, text string) *File {
	t.Helper()
	file, err := parse(text)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return file
}

// judged runs one trial of each arm, with every variable of the user's set to fault.
// It also holds the report to that of the saved record.
func judged(t *testing.T, file *File, fault string) *report.Report {
	t.Helper()
	for index := range file.Probes {
		file.Probes[index].Trials, file.Probes[index].Settle = new(1), new(time.Millisecond)
	}
	result, err := Run(t.Context(), file, Options{Options: scenario.Options{
		Dir: examples(t), RawDir: t.TempDir(), Getenv: func(string) string { return fault }, Limits: limit.Limits{Call: time.Minute},
	}})
	if err != nil {
		t.Fatal(err)
	}
	for _, experiment := range result.Record.Experiments {
		for _, trial := range experiment.Probe.Trials {
			if log, _ := os.ReadFile(filepath.Join(filepath.Dir(result.Run.Dir), trial.Run, scenario.TrafficLog)); !bytes.Contains(log, []byte(record.CallTool)) {
				t.Errorf("the trial %s left no traffic", trial.Run)
			}
		}
	}
	var stored bytes.Buffer
	saved := new(record.Record)
	if err := result.Record.Write(&stored); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(stored.Bytes(), saved); err != nil {
		t.Fatal(err)
	}
	live, again := judge.Run(result.Record, judge.Options{}), judge.Run(saved, judge.Options{})
	if !reflect.DeepEqual(live.Probes, again.Probes) || !reflect.DeepEqual(live.Findings, again.Findings) {
		t.Error("the saved record is judged differently")
	}
	return live
}

// summary gives the verdict, and each finding's rule, severity and confidence.
func summary(result *report.Report) string {
	words := []string{string(result.Verdict.Result)}
	for _, finding := range result.Findings {
		words = append(words, finding.Rule, string(finding.Severity), string(finding.Confidence))
	}
	return strings.Join(words, " ")
}

func expect(t *testing.T, result *report.Report, want, saying string) {
	t.Helper()
	var text strings.Builder
	if err := result.WriteText(&text, report.TextOptions{Verbose: true}); err != nil {
		t.Fatal(err)
	}
	if got := summary(result); got != want || !strings.Contains(text.String(), saying) {
		t.Errorf("got %q, want %q and the words %q in:\n%s", got, want, saying, &text)
	}
}

func TestSoundFixturePassesEveryKind(t *testing.T) {
	testenv.Program(t, "node")
	file := example(t, "kinds.yaml")
	covered := map[record.ExperimentKind]bool{}
	result := judged(t, file, "none")
	for _, probe := range result.Probes {
		covered[probe.Kind] = probe.Outcome == report.ProbeClean && probe.Rerun.Trials == 0
	}
	// Of ten write-backs of one version, nine are refused, and none of those is lost.
	expect(t, result, "pass", "9 not counted: the write was refused")
	for kind := range kinds() {
		if !covered[kind] {
			t.Errorf("no clean probe of the kind %s", kind)
		}
	}
}

func TestEachFaultyFixtureIsCaught(t *testing.T) {
	testenv.Program(t, "node")
	for _, test := range []struct{ fault, finding, saying string }{
		{"lost-update", "write/lost-update high proven", "against 0/10"},
		{"write-back", "write/lost-update high proven", "lost: 9/10"},
		{"stale-read", "write/stale-read medium proven", "write: 10/10"},
		{"duplicate-on-retry", "write/duplicate-on-retry medium proven", "once: 2/2"},
		{"partial-failure", "write/partial-failure medium proven", "the answer was an error"},
		{"ignored-parameter", "write/ignored-parameter medium proven", "accepted: 2/2"},
		{"annotation", "write/annotation medium proven", "readOnlyHint is true"},
		{"destructive", "write/annotation medium proven", "destructiveHint is false"},
		{"steps", "write/failed-check medium likely", "step 3 (the label is gone) failed"},
	} {
		t.Run(test.fault, func(t *testing.T) {
			file := example(t, "kinds.yaml")
			if err := file.Select([]string{test.fault}); err != nil {
				t.Fatal(err)
			}
			result := judged(t, file, test.fault)
			expect(t, result, "fail "+test.finding, test.saying)
			if probe := result.Probes[0]; probe.Control.Faults != 0 || probe.Rerun.Faults == 0 {
				t.Errorf("want a clean control and a re-run that agrees, got %+v", probe)
			}
		})
	}
}

func TestRealMemoryServerLosesWrites(t *testing.T) {
	file := example(t, "memory.yaml")
	file.Server.Command = testenv.Memory.Command(t)
	if !testenv.Isolate(t) {
		return
	}
	expect(t, judged(t, file, ""), "fail write/lost-update high proven", "against 0/20 0.0%")
}
