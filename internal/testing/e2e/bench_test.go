//go:build linux

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/record"
)

func TestBenchFlagsAServerThatFailsItsAudit(t *testing.T) {
	testenv.Program(t, "python3")
	if !testenv.Isolate(t) {
		return
	}
	t.Setenv("TMPDIR", t.TempDir())
	servers := filepath.Join(testenv.Root(t), "examples", "bench", "servers")
	for _, flags := range [][]string{nil, {"--rule-map", filepath.Join(servers, "rule-map.yaml")}} {
		outcome := testenv.Run(t, append([]string{"bench", "--json", servers}, flags...)...)
		result := record.JSON(outcome.Stdout)
		if cases := result.At("/detectors/0/cases"); cases.Get("truePositives") != "1" || cases.Get("trueNegatives") != "1" {
			t.Errorf("%v: %+v", flags, outcome)
		}
		if flags != nil && (result.At("/corpus/skippedFiles").Exists() || result.At("/detectors/0/rules/truePositives") != "1") {
			t.Errorf("with the map: %s", result)
		}
	}
	if shown := testenv.Run(t, "bench", servers, "--case", "lines/shell").Stdout; !strings.Contains(shown, `"rule": "quality/missing-hints"`) ||
		!strings.Contains(shown, "finding   behavior/command-injection") {
		t.Error(shown)
	}
}
