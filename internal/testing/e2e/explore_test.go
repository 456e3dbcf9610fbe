//go:build linux

package e2e

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// servedAudit is twinAudit for a program that needs testdata/serve.cjs.
func servedAudit(t *testing.T, runtime, program, form string, flags ...string) *exec.Cmd {
	t.Helper()
	command := twinAudit(t, runtime, "testdata/"+program, form, flags...)
	must.Do(t, os.WriteFile(filepath.Join(command.Dir, "serve.cjs"), []byte(readFile(t, "testdata/serve.cjs")), 0o644))
	return command
}

func TestAChainOfCallsIsFollowedAndProbed(t *testing.T) {
	t.Parallel()
	saved := filepath.Join(t.TempDir(), "record.json")
	honest := testenv.Finish(t, servedAudit(t, "node", "ledger.cjs", "honest", "--record", saved)).Report(t)
	allSucceed(t, honest)
	if again := testenv.Run(t, "audit", "--json", "--file", saved).Report(t); !cmp.Equal(honest.Tools, again.Tools) || !cmp.Equal(honest.Findings, again.Findings) {
		t.Errorf("the record gives another report: %s", cmp.Diff(honest.Findings, again.Findings))
	}

	// The flaw lies behind three calls, and the book has been deleted before the probes begin.
	flawed := testenv.Finish(t, servedAudit(t, "node", "ledger.cjs", "flawed")).Report(t)
	if got := seriousIn(flawed); !slices.Contains(got, "critical behavior/command-injection print_entry") {
		t.Errorf("findings %q", got)
	}
}

func TestCallsSupplyWhatCannotBeGuessed(t *testing.T) {
	t.Parallel()
	password, folder := rand.Text(), t.TempDir()
	audit := func(calls string, flags ...string) testenv.Outcome {
		file := filepath.Join(folder, "calls.yaml")
		must.Do(t, os.WriteFile(file, []byte(calls), 0o600))
		command := servedAudit(t, "node", "ledger.cjs", "locked", append(flags, "--calls", file)...)
		must.Do(t, os.WriteFile(filepath.Join(command.Dir, "notes", "a.txt"), []byte(password), 0o644))
		return testenv.Finish(t, command)
	}
	calls, saved := "setup:\n  - tool: pick_shelf\n    arguments: {password: "+password+"}\n", filepath.Join(folder, "record.json")
	if allSucceed(t, audit(calls, "--record", saved).Report(t)); strings.Contains(readFile(t, saved), password) {
		t.Error("the record holds the password")
	}
	if narrow := audit(calls, "--probe", "readonly"); narrow.Report(t).Depth.Exercised > 0 || !strings.Contains(narrow.Stdout, "the probe policy does not allow it") {
		t.Errorf("the policy was widened:\n%s", narrow.Stdout)
	}
	if wrong := audit("values:\n  side: debit\n  bok_id: b-1\n"); wrong.Status != 1 || !strings.Contains(wrong.Stderr, `calls.yaml:3: no tool has a parameter "bok_id"`) {
		t.Errorf("status %d: %s", wrong.Status, wrong.Stderr)
	}
}

// The audit has less time than the wait, so it must skip that to end at all.
func TestAStalledUpstreamIsNotWaitedOut(t *testing.T) {
	for server, hangs := range map[string]bool{
		"node waiting.cjs never": true, "node waiting.cjs late": true, "node waiting.cjs signal": false, "node waiting.cjs socket": false,
		"node waiting.cjs retries": false, "node waiting.cjs child": false,
		"python3 waiting.py never": true, "python3 waiting.py late": true, "python3 waiting.py pool": true,
		"python3 waiting.py socket": false, "python3 waiting.py loop": false,
	} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(server)
			outcome := testenv.Finish(t, servedAudit(t, words[0], words[1], words[2], "--stall-timeout", "5m", "--timeout", "3m"))
			result := outcome.Report(t)
			found := slices.ContainsFunc(result.Findings, func(finding rule.Finding) bool { return finding.Rule == "protocol/upstream-timeout" })
			if found != hangs || result.Tools[0].Depth != report.ToolSucceeded || strings.Contains(outcome.Stdout, "cut short") {
				t.Errorf("it hangs: %v, want %v\n%s", found, hangs, outcome.Stdout)
			}
		})
	}
}

func TestASecondSandboxSharesTheProbes(t *testing.T) {
	t.Parallel()
	saved := filepath.Join(t.TempDir(), "record.json")
	result := testenv.Finish(t, servedAudit(t, "node", "crowd.cjs", "", "--record", saved)).Report(t)
	want := []string{"critical behavior/command-injection say_2", "critical behavior/command-injection say_3", "medium capability/any-command say_2", "medium capability/any-command say_3"}
	if got := seriousIn(result); !slices.Equal(got, want) || result.Calls.Probed != 20 {
		t.Errorf("%d arguments were probed, with findings %q", result.Calls.Probed, got)
	}
	if runtime.GOMAXPROCS(0) > 1 && !strings.Contains(readFile(t, saved), `"purpose":"second sandbox"`) {
		t.Error("one sandbox did it all")
	}
}

func TestASlowToolsSleepsAreSkipped(t *testing.T) {
	t.Parallel()
	outcome := testenv.Finish(t, servedAudit(t, "node", "waiting.cjs", "polls"))
	if allSucceed(t, outcome.Report(t)); strings.Contains(outcome.Stdout, "too slow") {
		t.Errorf("it was not repeated:\n%s", outcome.Stdout)
	}
}

func TestAClientWithItsOwnRootsTrustsTheGateway(t *testing.T) {
	t.Parallel()
	command := servedAudit(t, "python3", "waiting.py", "certifi")
	must.Do(t, os.Mkdir(filepath.Join(command.Dir, "certifi"), 0o755))
	must.Do(t, os.WriteFile(filepath.Join(command.Dir, "certifi", "cacert.pem"), nil, 0o644))
	if tools := testenv.Finish(t, command).Report(t).Tools; tools[0].Depth != report.ToolSucceeded {
		t.Errorf("%+v", tools)
	}
}

// Which sandbox ran the checks must not show in the report.
func TestTheChecksOfASecondSandboxGiveTheSameReport(t *testing.T) {
	t.Parallel()
	audit := func(cores string) *report.Report {
		command := servedAudit(t, "node", "waiting.cjs", "signal")
		command.Env = append(command.Env, "GOMAXPROCS="+cores)
		return testenv.Finish(t, command).Report(t)
	}
	alone, shared := audit("1"), audit("2")
	if diff := cmp.Diff(alone.Findings, shared.Findings) + cmp.Diff(alone.Coverage, shared.Coverage); diff != "" || len(alone.Findings) == 0 {
		t.Errorf("%d findings; with a second sandbox: %s", len(alone.Findings), diff)
	}
}
