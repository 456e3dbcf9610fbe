package lockfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/base/document"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
	"github.com/mcpwitness/mcpwitness/record"
)

// In each, the project needs notes, which needs b 2.0.0. Only a tool for development needs b 1.0.0.
var locks = map[string]string{
	"package-lock.json": `{"lockfileVersion": 3, "packages": {
		"": {"name": "app", "dependencies": {"notes": "^1"}, "devDependencies": {"b": "1"}},
		"node_modules/notes": {"version": "1.0.0", "dependencies": {"alias": "npm:b@2"}, "peerDependencies": {"b": "*"}, "peerDependenciesMeta": {"b": {"optional": true}}},
		"node_modules/notes/node_modules/alias": {"name": "b", "version": "2.0.0"},
		"node_modules/b": {"version": "1.0.0", "dev": true}}}`,
	"pnpm-lock.yaml": `lockfileVersion: '9.0'
importers:
  .:
    dependencies:
      notes: {specifier: ^1, version: 1.0.0(b@2.0.0)}
    devDependencies:
      b: {specifier: '1', version: 1.0.0}
packages:
  b@1.0.0: {}
snapshots:
  notes@1.0.0(b@2.0.0):
    dependencies:
      alias: b@2.0.0
  b@2.0.0: {}
  b@1.0.0: {}
`,
	"uv.lock": `[[package]]
name = "app"
version = "0.1"
source = { editable = "." }
dependencies = [{ name = "notes" }]
[package.dev-dependencies]
dev = [{ name = "tool" }]
[[package]]
name = "notes"
version = "1.0.0"
dependencies = [{ name = "B" }]
[[package]]
name = "b"
version = "2.0.0"
[[package]]
name = "tool"
version = "1.0.0"
`,
	"poetry.lock": `[[package]]
name = "notes"
version = "1.0.0"
groups = ["main"]
[package.dependencies]
b = ">=2"
[[package]]
name = "b"
version = "2.0.0"
[[package]]
name = "tool"
version = "1.0.0"
groups = ["dev"]
`,
}

func TestEachFormatGivesTheClosure(t *testing.T) {
	for _, format := range formats[1:] {
		folder := t.TempDir()
		must.Do(t, os.WriteFile(filepath.Join(folder, format.file), []byte("\uFEFF"+strings.ReplaceAll(locks[format.file], "\n", "\r\n")), 0o644))
		for name, want := range map[string]string{"app": "app@ notes@1.0.0 b@2.0.0", "notes": "notes@1.0.0 b@2.0.0", "absent": ""} {
			own := release(format.kind, name, "")
			own.Local = name == "app"
			var got []string
			if found := must.Get(Read(folder, own, limit.Limits{}.OrDefault())); found != nil {
				for _, of := range found.Packages {
					got = append(got, of.Name+"@"+of.Version)
				}
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s, %s: got %q, want %q", format.file, name, got, want)
			}
		}
	}
}

func FuzzLock(f *testing.F) {
	for at, format := range formats {
		f.Add(uint(at), locks[format.file])
	}
	f.Fuzz(func(_ *testing.T, which uint, text string) {
		format := formats[which%uint(len(formats))]
		if root, err := document.Parse(format.syntax, text, 64); err == nil {
			format.read(root).closure(record.Dependency{Local: true})
		}
	})
}
