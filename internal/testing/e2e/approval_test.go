//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
)

// runIn runs the binary in a folder, and requires that it did its job.
func runIn(t *testing.T, dir string, args ...string) testenv.Outcome {
	t.Helper()
	command := testenv.Command(t, args...)
	command.Dir = dir
	outcome := testenv.Finish(t, command)
	if outcome.Status == 1 && strings.Contains(outcome.Stderr, "mcpwitness doctor") {
		testenv.Missing(t, "%s", outcome.Stderr)
	} else if outcome.Status == 1 {
		t.Fatalf("%s: %s", args, outcome.Stderr)
	}
	return outcome
}

func TestApprovalFollowsWhatAToolUses(t *testing.T) {
	t.Parallel()
	node, dir := testenv.Program(t, "node"), t.TempDir()
	script, err := os.ReadFile("testdata/drifting.cjs")
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "server.cjs"), script, 0o644); err != nil {
		t.Fatal(err)
	}
	runIn(t, dir, "lock", "--approve", "sync", "--fail-on", "critical", "--offline", "--", node, "server.cjs")
	locked, err := lock.Read(filepath.Join(dir, "mcpwitness.lock"), limit.Limits{})
	if err != nil || !slices.Equal(locked.Hosts(), []string{"api.example.com"}) {
		t.Fatalf("%+v, %v", locked, err)
	}
	var changes []string
	for _, finding := range runIn(t, dir, "audit", "--json", "--baseline", "mcpwitness.lock", "--offline", "--", node, "server.cjs", "more").Report(t).Findings {
		if strings.HasPrefix(finding.Rule, "surface/") {
			changes = append(changes, string(finding.Severity)+" "+finding.Tool+" "+finding.Evidence)
		}
	}
	if want := []string{"high sync {+stats.example.org+}", "high sync {+uname+}"}; !slices.Equal(changes, want) {
		t.Errorf("got %q, want %q", changes, want)
	}
	if said := runIn(t, dir, "lock", "--offline", "--", node, "server.cjs", "more").Stderr; !strings.Contains(said, "the approval of sync: it uses stats.example.org, uname") {
		t.Error(said)
	}
}

func TestLockOfARealServerHoldsForItAndItsMock(t *testing.T) {
	t.Parallel()
	server, binary := testenv.Everything.Command(t, "stdio"), testenv.Binary(t)
	if !testenv.Isolate(t) {
		return
	}
	dir, audit := t.TempDir(), []string{"--no-sandbox", "--probe", "none", "--"}
	runIn(t, dir, slices.Concat([]string{"lock"}, audit, server)...)
	locked, err := lock.Read(filepath.Join(dir, "mcpwitness.lock"), limit.Limits{})
	if err != nil || !strings.HasPrefix(locked.Server.Package.Digest, "sha512-") {
		t.Fatalf("%+v, %v", locked, err)
	}
	for _, target := range [][]string{server, {binary, "mock", "mcpwitness.lock"}} {
		outcome := runIn(t, dir, slices.Concat([]string{"audit", "--json", "--baseline", "mcpwitness.lock"}, audit, target)...)
		if outcome.Status != 0 || strings.Contains(outcome.Stdout, `"rule": "surface/`) || outcome.Report(t).Catalog.Fingerprint != locked.Fingerprint {
			t.Errorf("%s: %s", target, outcome.Stdout)
		}
	}
}

func TestApprovalOpensNoHostThatAFindingNames(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "server.cjs"), []byte(readFile(t, "testdata/drifting.cjs")), 0o644); err != nil {
		t.Fatal(err)
	}
	runIn(t, dir, "lock", "--offline", "--", testenv.Program(t, "node"), "server.cjs", "more")
	// This run has no server, and so no finding about a host.
	said := runIn(t, dir, "lock", "--approve", "sync").Stderr
	locked, err := lock.Read(filepath.Join(dir, "mcpwitness.lock"), limit.Limits{})
	if err != nil || slices.Contains(locked.Hosts(), "stats.example.org") || !strings.Contains(said, "closed: ") {
		t.Errorf("%+v, %v\n%s", locked.Grants, err, said)
	}
}
