package packages

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
	"github.com/mcpwitness/mcpwitness/record"
)

// lay writes files, of which one whose text starts with "-> " is a link.
func lay(t *testing.T, tree map[string]string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("these layouts need links")
	}
	root := must.Get(filepath.EvalSymlinks(t.TempDir()))
	for name, text := range tree {
		path := filepath.Join(root, name)
		must.Do(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			must.Do(t, os.Symlink(target, path))
		} else {
			must.Do(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "$ROOT", root)), 0o755))
		}
	}
	return root
}

// outline gives each package with what it needs, and a * if it was loaded.
func outline(inventory *record.Inventory) (lines []string) {
	if inventory == nil {
		return nil
	}
	for _, found := range inventory.Packages {
		words := []string{found.Name + "@" + found.Version}
		if found.Loaded {
			words[0] += "*"
		}
		for _, need := range found.Needs {
			words = append(words, inventory.Packages[need].Name)
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func expect(t *testing.T, closure *Closure, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, outline(closure.Inventory())); diff != "" {
		t.Error(diff)
	}
}

func opened(root string, paths ...string) map[string]bool {
	loaded := map[string]bool{}
	for _, path := range paths {
		loaded[Module(filepath.Join(root, path))] = true
	}
	return loaded
}

var npmTree = map[string]string{
	"package.json":            `{"dependencies": {"@acme/notes": "1", "neighbour": "1"}}`,
	"node_modules/.bin/notes": "-> ../@acme/notes/dist/index.js",
	"node_modules/@acme/notes/package.json": "\uFEFF" + `{"name": "@acme/notes", "version": "1.0.0", "devDependencies": {"neighbour": "1"},
		"dependencies": {"a": "2", "alias": "npm:b@1", "../../escape": "1"}, "optionalDependencies": {"absent": "1"},
		"peerDependencies": {"neighbour": "1"}, "peerDependenciesMeta": {"neighbour": {"optional": true}}}`,
	"node_modules/@acme/notes/dist/index.js":               "#!/usr/bin/env node\n",
	"node_modules/@acme/notes/dist/package.json":           `{"type": "module"}`,
	"node_modules/@acme/notes/node_modules/a/package.json": `{"name": "a", "version": "2.0.0"}`,
	"node_modules/a/package.json":                          `{"name": "a", "version": "1.0.0", "dependencies": {"alias": "*"}}`,
	"node_modules/alias/package.json":                      `{"name": "b", "version": "1.0.0", "dependencies": {"a": "1"}}`,
	"node_modules/neighbour/package.json":                  `{"name": "neighbour", "version": "1.0.0"}`,
	"node_modules/phantom/package.json":                    `{"name": "phantom", "version": "1.0.0"}`,
	"node_modules/npm/package.json":                        `{"name": "npm", "version": "10.0.0"}`,
	"escape/package.json":                                  `{"name": "escape", "version": "1.0.0"}`,
}

func TestAnNpmClosureHasNoNeighbours(t *testing.T) {
	root := lay(t, npmTree)
	for _, args := range [][]string{
		{"node_modules/.bin/notes"},
		{"node", "--import", "./package.json", "node_modules/@acme/notes/dist/index", "."},
		{"env", "A=1", "./node_modules/.bin/notes"},
		{"npx", "-y", "notes"},
	} {
		expect(t, Read(Command{Args: args, Dir: root}), "@acme/notes@1.0.0 a b", "a@1.0.0 b", "a@2.0.0", "b@1.0.0 a")
	}
	expect(t, Read(Command{Args: []string{"npx", "-y", "@acme/notes@2.0.0"}, Dir: root}))
	expect(t, Read(Command{Args: []string{"node", "node_modules/phantom", "--", "node", "node_modules/neighbour"}, Dir: root}), "neighbour@1.0.0", "phantom@1.0.0")
	expect(t, Read(Command{Args: []string{"node", "node_modules/phantom", "--", "true"}, Dir: root}), "phantom@1.0.0")
	expect(t, Read(Command{Args: []string{"ssh", "host", "node_modules/.bin/notes"}, Dir: root}))
}

func TestWhatWasLoadedIsMarkedOrAdded(t *testing.T) {
	root := lay(t, npmTree)
	closure := Read(Command{Args: []string{"node_modules/.bin/notes"}, Dir: root})
	closure.MarkLoaded(opened(root, "node_modules/@acme/notes/node_modules/a/lib/a.js", "node_modules/alias/package.json",
		"node_modules/phantom/index.cjs", "node_modules/npm/index.js"))
	expect(t, closure, "@acme/notes@1.0.0* a b phantom", "a@1.0.0 b", "a@2.0.0*", "b@1.0.0 a", "phantom@1.0.0*")
}

func TestPnpmsLayout(t *testing.T) {
	const store = "node_modules/.pnpm/"
	root := lay(t, map[string]string{
		"node_modules/.bin/notes":                             "#!/bin/sh\nbasedir=$(dirname \"$0\")\nexec node  \"$basedir/../notes/cli.js\" \"$@\"\n",
		"node_modules/notes":                                  "-> .pnpm/notes@1.0.0/node_modules/notes",
		store + "notes@1.0.0/node_modules/notes/package.json": `{"name": "notes", "version": "1.0.0", "dependencies": {"a": "2"}}`,
		store + "notes@1.0.0/node_modules/notes/cli.js":       "",
		store + "notes@1.0.0/node_modules/a":                  "-> ../../a@2.0.0/node_modules/a",
		store + "a@2.0.0/node_modules/a/package.json":         `{"name": "a", "version": "2.0.0"}`,
		store + "a@1.0.0/node_modules/a/package.json":         `{"name": "a", "version": "1.0.0"}`,
		store + "node_modules/a":                              "-> ../a@1.0.0/node_modules/a",
	})
	closure := Read(Command{Args: []string{"node_modules/.bin/notes"}, Dir: root})
	closure.MarkLoaded(opened(root, store+"a@2.0.0/node_modules/a/index.js"))
	expect(t, closure, "notes@1.0.0* a", "a@2.0.0*")
}

func TestAProjectAndALoneScript(t *testing.T) {
	root := lay(t, map[string]string{
		"app/package.json":            `{"name": "app", "version": "0.1.0", "private": true, "dependencies": {"a": "1"}}`,
		"app/build/package.json":      `{"type": "module"}`,
		"app/build/index.js":          "",
		"app/.git/HEAD":               "",
		"app/node_modules/x/index.js": "",
		"lone.mjs":                    `import { b } from "a/sub.js"; import fs from "node:fs"`,
		"node_modules/a/package.json": `{"name": "a", "version": "1.0.0", "private": true}`,
	})
	expect(t, Read(Command{Args: []string{"node", "lone.mjs"}, Dir: root}), "lone.mjs@ a", "a@1.0.0")
	expect(t, Read(Command{Args: []string{"npm", "--prefix", "app", "start"}, Dir: root}), "app@0.1.0 a", "a@1.0.0")
	found := Read(Command{Args: []string{"node", "app/build/index.js"}, Dir: root}).Packages
	if !found[0].Own || !found[0].Private || found[1].Own || found[1].Local || found[1].Private {
		t.Errorf("only the project is the server's own, local and private: %+v", found)
	}
	var names []string
	for path, err := range found[0].Files() {
		must.Do(t, err)
		names = append(names, strings.TrimPrefix(path, root))
	}
	if want := []string{"/app/build/index.js", "/app/build/package.json", "/app/package.json"}; !slices.Equal(names, want) {
		t.Errorf("the files are %q, want %q", names, want)
	}
}

func TestAPythonClosure(t *testing.T) {
	const site = "venv/lib/python3.12/site-packages/"
	tree := map[string]string{
		"venv/bin/python": "", "venv/bin/notes": "#!$ROOT/venv/bin/python\n", "bin/notes": "-> ../venv/bin/notes",
		site + "Notes_MCP-1.0.dist-info/entry_points.txt": "[console_scripts]\nnotes = acme.notes:main\n",
		"lone.py":                "import os\nfrom jwt import decode\n",
		"app/pyproject.toml":     "[project]\nname = 'app'\nversion = '0.1'\ndependencies = ['PyJWT>=2']\n",
		"app/src/app/server.py":  "",
		"plain/requirements.txt": "# pins\r\nsix==1.0 # why\r\n",
		"plain/server.py":        "",
	}
	for _, dist := range [][]string{
		{"Notes_MCP", "acme/notes/__init__.py", "PyJWT[Crypto] (>=2)", "pytest; extra == 'dev'", "old; python_version < '3.9'", "absent"},
		{"PyJWT", "jwt/__init__.py", "crypto.graphy; extra == \"crypto\"", "pytest; (os_name == 'posix' or os_name == 'nt') and extra == 'tests'"},
		{"crypto_graphy", "cryptography/rust.abi3.so"}, {"pytest", "pytest/__init__.py"}, {"old", "old.py"}, {"six", "six.py"},
		{"acme_other", "acme/other/__init__.py"}, {"setuptools", "_distutils_hack/__init__.py"},
	} {
		headers := append([]string{fmt.Sprintf("Name: %s\nVersion: 1.0", dist[0])}, dist[2:]...)
		tree[site+dist[0]+"-1.0.dist-info/METADATA"] = strings.Join(headers, "\nRequires-Dist: ") + "\n\nRequires-Dist: six\n"
		tree[site+dist[0]+"-1.0.dist-info/RECORD"] = dist[1] + ",sha256=x,1\n../../../bin/x,,\n"
	}
	root := lay(t, tree)
	read := func(args ...string) *Closure { return Read(Command{Args: args, Dir: root}) }
	for _, args := range [][]string{{"bin/notes"}, {"venv/bin/python", "-u", "-m", "acme.notes"}, {"venv/bin/python", "venv/bin/notes"}} {
		expect(t, read(args...), "Notes_MCP@1.0 PyJWT", "PyJWT@1.0 crypto_graphy", "crypto_graphy@1.0")
	}
	expect(t, read("venv/bin/python", "lone.py"), "lone.py@ PyJWT", "PyJWT@1.0")
	expect(t, read("venv/bin/python", "app/src/app/server.py"), "app@0.1 PyJWT", "PyJWT@1.0")
	expect(t, read("venv/bin/python", "plain/server.py"), "plain@ six", "six@1.0")

	closure := read("bin/notes")
	closure.MarkLoaded(opened(root, site+"cryptography/rust.abi3.so", site+"__pycache__/six.cpython-312.pyc", site+"_distutils_hack/__init__.py"))
	expect(t, closure, "Notes_MCP@1.0* PyJWT six", "PyJWT@1.0 crypto_graphy", "crypto_graphy@1.0*", "six@1.0*")
}

func TestAGoProgramListsItsModules(t *testing.T) {
	found := Read(Command{Args: []string{must.Get(os.Executable())}}).Inventory().Packages
	if found[0].Name != "github.com/mcpwitness/mcpwitness" || !slices.ContainsFunc(found, func(module record.Dependency) bool {
		return module.Name == record.GoLibrary && module.Loaded && module.Version == goVersion(runtime.Version())
	}) {
		t.Errorf("got %+v", found)
	}
	for name, want := range map[string]string{"go1.20": "v1.20.0", "go1.21rc2": "v1.21.0-rc.2", "go1.26.8 X:jsonv2": "v1.26.8", "go1.26.8-X:a": "v1.26.8", "devel +abc": ""} {
		if got := goVersion(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestAnAvoidedFileIsNotRead(t *testing.T) {
	closure := Read(Command{Args: []string{"node_modules/.bin/notes"}, Dir: lay(t, npmTree), Avoid: func(path string) bool { return strings.Contains(path, "alias") }})
	expect(t, closure, "@acme/notes@1.0.0 a alias", "a@2.0.0", "alias@")
}

func FuzzRequirement(f *testing.F) {
	f.Add(`a[b,c]>=1; (python_version < "3.11" or extra == 'x') and sys_platform != "win32"`)
	f.Fuzz(func(_ *testing.T, line string) { holds(parseRequirement(line).marker, "3.12", "x") })
}
