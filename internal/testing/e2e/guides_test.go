//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
)

// TestGuides runs each guide whole, in a folder that holds only the examples. Every
// command must exit 0, unless its line says "# exits N".
func TestGuides(t *testing.T) {
	for guide, want := range map[string][]string{
		"vet.md":     {"2 of 2 tools exercised", "secret/canary", "schema/readonly-mismatch", "1 approved", `"--sandbox"`, "the server is confined"},
		"release.md": {"1 waiver", "SAME", "PASS", "CHANGED", "surface/breaking"},
		"deliver.md": {"F3 draft: issue", "audit.html is, to the byte", "exported it to evidence.tar", "Verified: ", "signed by the key that you gave"},
	} {
		t.Run(guide, func(t *testing.T) {
			t.Parallel()
			testenv.Program(t, "node")
			script := []string{`cp -R "$EXAMPLES" examples`}
			for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(readFile(t, filepath.Join(testenv.Root(t), "docs", "guides", guide)), -1) {
				script = append(script, regexp.MustCompile(`# exits (\d)`).ReplaceAllString(block[1], `&& exit 9 || [ $$? = $1 ]`))
			}
			command := exec.Command(testenv.Program(t, "bash"), "-exc", strings.Join(script, "\n"))
			command.Dir, command.Env = t.TempDir(), []string{
				"PATH=" + filepath.Dir(testenv.Binary(t)) + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "EXAMPLES=" + filepath.Join(testenv.Root(t), "examples"),
			}
			command.Stdin = strings.NewReader("y\n") // a review approves its first tool
			outcome := testenv.Finish(t, command)
			said := strings.Join(strings.Fields(outcome.Stdout+outcome.Stderr), " ")
			for _, text := range want {
				if outcome.Status != 0 || !strings.Contains(said, text) {
					t.Fatalf("status %d, want 0 and %q:\n%s%s", outcome.Status, text, outcome.Stdout, outcome.Stderr)
				}
			}
		})
	}
}

func TestReadmeShowsWhatTheDemoPrints(t *testing.T) {
	t.Parallel()
	printed := testenv.Run(t, "demo").Stdout
	shown := regexp.MustCompile("(?s)```text\n(.*?)```").FindStringSubmatch(readFile(t, filepath.Join(testenv.Root(t), "README.md")))[1]
	for line := range strings.Lines(shown) {
		if line = strings.Trim(line, "…\n"); !strings.Contains(printed, line) {
			t.Errorf("the demo does not print %q", line)
		}
	}
}
