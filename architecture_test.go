package mcpwitness_test

import (
	"os/exec"
	"strings"
	"testing"
)

const internal = "github.com/mcpwitness/mcpwitness/internal/"

// TestLayers keeps judging pure and observing free of judgement, through
// indirect imports too.
func TestLayers(t *testing.T) {
	for layer, banned := range map[string][]string{
		"./internal/observe/...": {internal + "judge"},
		"./internal/judge/...":   {internal + "observe", "os/exec", "net/http"},
		"./cmd/...":              {internal + "testenv", internal + "e2e", "pgregory.net/rapid"},
	} {
		out, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, layer).Output()
		if err != nil || len(out) == 0 {
			t.Fatalf("go list %s: %v", layer, err)
		}
		for line := range strings.Lines(string(out)) {
			packages := strings.Fields(line)
			for _, imported := range packages[1:] {
				for _, name := range banned {
					if imported == name || strings.HasPrefix(imported, name+"/") {
						t.Errorf("%s depends on %s through %s", layer, imported, packages[0])
					}
				}
			}
		}
	}
}
