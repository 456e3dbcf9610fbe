//go:build unix

package e2e

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
)

func TestTheEvidenceExample(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	script := testenv.Command(t)
	script.Env[0] = "PATH=" + filepath.Dir(script.Path) + ":" + os.Getenv("PATH")
	script.Path = testenv.Program(t, "sh")
	script.Args = []string{"sh", filepath.Join(testenv.Root(t), "examples", "evidence", "audit.sh")}
	outcome := testenv.Finish(t, script)
	issue, _ := os.ReadFile(filepath.Join(script.Dir, "review", "F1-issue.md"))
	said := strings.Join(strings.Fields(outcome.Stdout+outcome.Stderr+string(issue)), " ")
	for _, want := range []string{
		"refute 2 1 1 0 0 0 0 retest 2 1 0 0 1 0 0", "F2 target stopped at retest", "(2 phases, 4 runs, 1 report)",
		"Events 0 to 1 are those of the earlier checkpoint", "signed by the key that you gave",
		"only under these conditions", "-- node path/to/server.mjs", "| latest | `1.3.0` |",
	} {
		if outcome.Status != 0 || !strings.Contains(said, want) {
			t.Fatalf("status %d, want 0 and %q:\n%s%s%s", outcome.Status, want, outcome.Stderr, outcome.Stdout, issue)
		}
	}
}

// desk runs several commands in one folder, with one home.
type desk struct {
	t    *testing.T
	dir  string
	base *exec.Cmd
}

func newDesk(t *testing.T) desk {
	base := testenv.Command(t)
	return desk{t, base.Dir, base}
}

func (d desk) prepare(args ...string) *exec.Cmd {
	command := exec.Command(d.base.Path, args...)
	command.Dir, command.Env = d.dir, d.base.Env
	return command
}

func (d desk) run(status int, args ...string) testenv.Outcome {
	d.t.Helper()
	outcome := testenv.Finish(d.t, d.prepare(args...))
	if outcome.Status != status {
		d.t.Fatalf("%v: status %d\n%s%s", args, outcome.Status, outcome.Stdout, outcome.Stderr)
	}
	return outcome
}

func TestAnAnchorRemembersThroughAKill(t *testing.T) {
	t.Parallel()
	desk := newDesk(t)
	run := func(status int, args ...string) testenv.Outcome {
		return desk.run(status, append([]string{"ledger"}, args...)...)
	}
	start := func() (address, key string, kill func()) {
		anchor := desk.prepare("ledger", "anchor", "--listen", "0")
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
	if err := os.CopyFS(filepath.Join(desk.dir, "rewritten"), os.DirFS(filepath.Join(desk.dir, "honest"))); err != nil {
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
