//go:build linux

package perf

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/command/bench"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/record"
)

var corpus = flag.String("corpus", "../../../examples/bench/poisoning", "the labelled cases on which detectors are timed")

// rig holds what is installed before the network goes away.
type rig struct {
	binary, node, peers, detector string
	memory, everything, goServer  []string
}

func (r *rig) ours(args ...string) []string { return append([]string{r.binary}, args...) }

func BenchmarkTargets(b *testing.B) {
	r := &rig{
		binary: testenv.Binary(b), node: testenv.Program(b, "node"), peers: testenv.NPM(b, "peers"),
		detector: testenv.NPMIn(b, filepath.Join(testenv.Root(b), "examples", "bench", "agentaudit")),
		memory:   testenv.Memory.Command(b), everything: testenv.Everything.Command(b), goServer: testenv.GoConformance.Command(b),
	}
	if !testenv.IsolateBenchmark(b) {
		return
	}
	b.Run("floor", r.againstTheFloor)
	b.Run("official-suite", r.officialSuite)
	b.Run("proxy", r.proxy)
	b.Run("confined", r.confined)
	b.Run("detector", r.detectors)
	b.Run("tenfold", r.tenfold)
}

func (r *rig) againstTheFloor(b *testing.B) {
	inspector := filepath.Join(r.peers, "@modelcontextprotocol/inspector/clients/launcher/build/index.js")
	lock := filepath.Join(b.TempDir(), "mcpwitness.lock")
	if printed, err := prepare(b, slices.Concat(r.ours("lock", "-o", lock, "--"), r.memory)).CombinedOutput(); err != nil {
		b.Fatalf("lock: %v\n%s", err, printed)
	}
	for _, test := range []struct {
		name, prints string
		argv         []string
	}{
		{"tokens", "read_graph", slices.Concat(r.ours("tokens", "--no-sandbox", "--"), r.memory)},
		{"lock-check", "SAME", slices.Concat(r.ours("lock", "--check", "-o", lock, "--"), r.memory)},
		{"audit", "PASS", slices.Concat(r.ours("audit", "--no-sandbox", "--"), r.memory)},
		{"sandboxed-audit", "for escapes", slices.Concat(r.ours("audit", "--"), r.memory)},
		{"inspector", "read_graph", slices.Concat([]string{r.node, inspector, "--cli"}, r.memory, []string{"--method", "tools/list"})},
	} {
		b.Run(test.name, func(b *testing.B) {
			compare(b, floor(r.memory), running(test.prints, test.argv...))
			reportPeak(b, "peak-MiB", test.argv...)
		})
	}
}

// officialSuite speaks only HTTP, so both it and an audit meet server-everything
// there. The audit is the base.
func (r *rig) officialSuite(b *testing.B) {
	version, _ := exec.Command(r.node, "--print", "parseInt(process.versions.node)").Output()
	if major, _ := strconv.Atoi(strings.TrimSpace(string(version))); major < 22 {
		fmt.Println("The official suite was not measured: it needs Node 22 or later on PATH.")
		b.SkipNow()
	}
	port := testenv.FreePort(b)
	testenv.Serve(b, port, append(slices.Clone(r.everything), "streamableHttp"), fmt.Sprint("PORT=", port))
	url := fmt.Sprintf("http://localhost:%d/mcp", port)
	suite := []string{r.node, filepath.Join(r.peers, "@modelcontextprotocol/conformance/dist/index.js"), "server", "--url", url}
	compare(b, running("Scorecard", r.ours("audit", "--probe", "none", "--url", url)...), running("passed", suite...))
	reportPeak(b, "peak-MiB", suite...)
}

func (r *rig) guarded(b *testing.B, server []string, tool, log string) *client {
	return dial(b, prepare(b, slices.Concat(r.ours("proxy", "--allow", tool, "--log", log, "--"), server)))
}

func (r *rig) proxy(b *testing.B) {
	for _, test := range []struct {
		name         string
		server       []string
		tool, values string
	}{
		{"memory", r.memory, "search_nodes", `{"query":"hello"}`},
		{"everything", r.everything, "echo", `{"message":"hello"}`},
		{"go", r.goServer, "test_simple_text", `{}`},
	} {
		calling := func(c *client) work { return calling(c, test.tool, test.values) }
		b.Run(test.name, func(b *testing.B) {
			compare(b, calling(dial(b, prepare(b, test.server))), calling(r.guarded(b, test.server, test.tool, filepath.Join(b.TempDir(), "log"))))
		})
		// No proxy can cost less than one that only copies.
		b.Run(test.name+"-through-cat", func(b *testing.B) {
			relayed := append([]string{"/bin/sh", "-c", `/bin/cat | "$@" | /bin/cat`, "sh"}, test.server...)
			compare(b, calling(dial(b, prepare(b, test.server))), calling(dial(b, prepare(b, relayed))))
		})
	}
}

// detectors has ours as the base, so the ratio says how many times as fast it is.
func (r *rig) detectors(b *testing.B) {
	loaded, err := bench.Load([]string{*corpus}, limit.Limits{})
	if err != nil {
		b.Fatal(err)
	}
	var lines strings.Builder
	for _, one := range loaded.Cases {
		fmt.Fprintf(&lines, `{"id":%s,"label":%q,"catalog":%s}`+"\n", record.Quote(one.ID), one.Label, record.JSON(one.Fixture.Content).Compact())
	}
	cases := write(b, "cases.jsonl", lines.String())
	peer := []string{r.node, filepath.Join(testenv.Root(b), "internal", "testing", "perf", "testdata", "peer.mjs"), r.detector, cases}
	compare(b, running(" 0 errors", r.ours("bench", cases)...), running(" findings", peer...))
	reportPeak(b, "base-MiB", r.ours("bench", cases)...)
	reportPeak(b, "peak-MiB", peer...)
}

func write(b *testing.B, name, content string) string {
	path := filepath.Join(b.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}
