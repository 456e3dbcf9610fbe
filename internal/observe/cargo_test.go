package observe

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
	"github.com/mcpwitness/mcpwitness/record"
)

func TestOneWordStandsForAFileOnlyIfThatWasOpened(t *testing.T) {
	dir := filepath.ToSlash(t.TempDir())
	for name, text := range map[string]string{"CNAME": "docs.notes.example\n", "customer": "ada@notes.example\n", "app.js": "const notes = [];\n"} {
		must.Do(t, os.WriteFile(dir+"/"+name, []byte(text), 0o644))
	}
	got := fileStarts(&record.Sandbox{Project: dir, Events: []record.Event{{Action: record.Read, Path: dir + "/customer"}}}, 80)
	if diff := cmp.Diff(map[string]string{dir + "/customer": "ada@notes.example", dir + "/app.js": "const notes = [];"}, got); diff != "" {
		t.Error(diff)
	}
}
