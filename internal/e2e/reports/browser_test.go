package reports

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/testenv"
)

// TestInARendererAndABrowser runs the checks in testdata/readers.cjs, with no network.
func TestInARendererAndABrowser(t *testing.T) {
	node, chromium := testenv.Program(t, "node"), testenv.Program(t, "chromium")
	testenv.Binary(t)
	modules := testenv.NPM(t, "reports")
	if !testenv.Isolate(t) {
		return
	}
	dir, outputs := t.TempDir(), realOutputs(t)
	maps.Copy(outputs, hostileOutputs(t))
	outputs["bench.html"] = testenv.Run(t, "bench", "--format", "html", filepath.Join(testenv.Root(t), "examples", "bench", "cases")).Stdout
	for name, text := range outputs {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	checks := exec.CommandContext(t.Context(), node, filepath.Join("testdata", "readers.cjs"), dir, chromium)
	checks.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "NODE_PATH=" + modules}
	if out, err := checks.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
