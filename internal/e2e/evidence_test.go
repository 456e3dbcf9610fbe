//go:build unix

package e2e

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/testenv"
)

func TestTheEvidenceExample(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	script := testenv.Command(t)
	script.Env[0] = "PATH=" + filepath.Dir(script.Path) + ":" + os.Getenv("PATH")
	script.Path = testenv.Program(t, "sh")
	script.Args = []string{"sh", filepath.Join(testenv.Root(t), "examples", "evidence", "audit.sh")}
	outcome := testenv.Finish(t, script)
	issue, _ := os.ReadFile(filepath.Join(script.Dir, "issue.md"))
	said := strings.Join(strings.Fields(outcome.Stdout+outcome.Stderr+string(issue)), " ")
	for _, want := range []string{
		"refute 2 1 1 0 0 0 0 retest 2 1 0 0 1 0 0", "F2: stopped at retest", "(2 phases, 5 runs, 1 report)",
		"Events 0 to 1 are those of the earlier checkpoint", "signed by the key that you gave",
		"only under these conditions", "-- node release/server.mjs", "| latest | `1.3.0` |",
	} {
		if outcome.Status != 0 || !strings.Contains(said, want) {
			t.Fatalf("status %d, want 0 and %q:\n%s%s%s", outcome.Status, want, outcome.Stderr, outcome.Stdout, issue)
		}
	}
}

func TestAnAnchorRemembersThroughAKill(t *testing.T) {
	t.Parallel()
	base := testenv.Command(t)
	prepare := func(args ...string) *exec.Cmd {
		command := exec.Command(base.Path, append([]string{"ledger"}, args...)...)
		command.Dir, command.Env = base.Dir, base.Env
		return command
	}
	run := func(status int, args ...string) testenv.Outcome {
		t.Helper()
		outcome := testenv.Finish(t, prepare(args...))
		if outcome.Status != status {
			t.Fatalf("%v: status %d\n%s%s", args, outcome.Status, outcome.Stdout, outcome.Stderr)
		}
		return outcome
	}
	start := func() (address, key string, kill func()) {
		anchor := prepare("anchor", "--listen", "0")
		stdout, err := anchor.StdoutPipe()
		if err != nil || anchor.Start() != nil {
			t.Fatal("the anchor did not start")
		}
		kill = func() { _, _ = anchor.Process.Kill(), anchor.Wait() } // it may be dead already
		t.Cleanup(kill)
		lines := bufio.NewScanner(stdout)
		lines.Scan()
		address = lines.Text()
		lines.Scan()
		return address, lines.Text(), kill
	}
	run(0, "init", "honest")
	if err := os.CopyFS(filepath.Join(base.Dir, "rewritten"), os.DirFS(filepath.Join(base.Dir, "honest"))); err != nil {
		t.Fatal(err)
	}
	run(0, "add", "honest", os.DevNull, "--note", "unwelcome")
	run(0, "add", "rewritten", os.DevNull, "--note", "welcome")
	address, key, kill := start()
	run(0, "checkpoint", "honest", "--anchor", address, "-o", "kept.note")
	kill()

	address, _, _ = start()
	if refused := run(1, "checkpoint", "rewritten", "--anchor", address); !strings.Contains(refused.Stderr, "the history was rewritten") {
		t.Error(refused.Stderr)
	}
	run(2, "verify", "rewritten", "--against", "kept.note")
	run(0, "checkpoint", "honest", "--anchor", address)
	run(0, "verify", "honest", "--against", "kept.note", "--anchor-key", key)
}
