package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
)

func TestPortablePaths(t *testing.T) {
	for path, want := range map[string]string{
		`C:\Users\Ann Lee\notes`: "/c/Users/Ann Lee/notes", `d:/work/a.js`: "/d/work/a.js", `C:\`: "/c", `\\?\C:\long`: "/c/long",
		`\\nas\share\a`: "/nas/share/a", `\\?\UNC\nas\share`: "/nas/share", `..\lib`: "../lib", "/tmp": "/tmp",
	} {
		if got := windows.guest(path); got != want || macOS.guest(path) != path {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
	env := []string{`DB=C:\data\a.db`, `DIRS=C:\a;C:\b`, `PATTERN=\d+`, "KEY=a:b"}
	if got := windows.variables(env); got[0] != "DB=/c/data/a.db" || !slices.Equal(got[1:], env[1:]) || !slices.Equal(linux.variables(env), env) {
		t.Errorf("%q", got)
	}
}

func TestPortableCommands(t *testing.T) {
	const node, python = "docker.io/library/node:22-slim", "ghcr.io/astral-sh/uv:python3.13-bookworm-slim"
	for _, c := range []struct{ line, want, image string }{
		{`cmd·/c·npx·-y·notes·C:\Ann & Bo`, `npx·-y·notes·C:\Ann & Bo`, node},
		{`C:\Windows\System32\CMD.EXE·/d·/s·/C·uvx notes --dir="C:\My Notes"`, `uvx·notes·--dir=C:\My Notes`, python},
		{`cmd·/c·py·-3.12·server.py`, `python3·server.py`, python},
		{`C:\Program Files\nodejs\npx.cmd·notes`, `C:\Program Files\nodejs\npx.cmd·notes`, node},
		{`go.exe·run·.`, `go.exe·run·.`, "docker.io/library/golang:1"},
	} {
		got, err := windows.command(strings.Split(c.line, "·"))
		if err != nil || strings.Join(got, "·") != c.want || windows.image(got[0]) != c.image || macOS.image(got[0]) != c.image || linux.image(got[0]) != "" {
			t.Errorf("%s: %q, %v", c.line, got, err)
		}
	}
	for _, line := range []string{"cmd", "cmd·/c", "cmd·/k·npx", "cmd·/c·cd·x·&&·node·a.js", "cmd·/c·cd x && node a.js", `cmd·/c·node·%APPDATA%\a.js`} {
		if got, err := windows.command(strings.Split(line, "·")); !errors.Is(err, errCmdScript) {
			t.Errorf("%s: %q, %v", line, got, err)
		}
	}
}

func TestPortableMounts(t *testing.T) {
	const modules = `C:\Users\Lee, Ann\notes\node_modules`
	planned := &layout{Setup: channel.Setup{Mounts: []channel.Mount{{Kind: channel.Bind, Source: modules, Path: windows.guest(modules)}}}}
	args := engine{name: Docker}.runArguments("name", `C:\tools\mcpwitness-linux-amd64`, planned)
	for _, want := range []string{
		`type=bind,source=C:\tools\mcpwitness-linux-amd64,target=/.runtime/observer,readonly`,
		`type=bind,"source=` + modules + `","target=/c/Users/Lee, Ann/notes/node_modules",readonly`,
	} {
		if !slices.Contains(args, want) {
			t.Errorf("no %s in %q", want, args)
		}
	}
	for path, want := range map[string]bool{"/usr/local/bin/a": false, "/opt/homebrew/Cellar/a": false, "/Users/anna/a": false, "/Users/ann/go/bin/a": true} {
		if macOS.canMount(path, "/Users/ann") != want || !windows.canMount(path, "/Users/ann") {
			t.Errorf("%s: want %t", path, want)
		}
	}
}

func TestPortableCopyOfTheObserver(t *testing.T) {
	program, cache := filepath.Join(t.TempDir(), "mcpwitness-linux-arm64"), filepath.Join(t.TempDir(), "mcpwitness")
	for _, release := range []string{"one", "one", "two"} {
		if err := os.WriteFile(program, []byte(release), 0o600); err != nil {
			t.Fatal(err)
		}
		if copied := must.Get(copyInto(cache, program)); filepath.Dir(copied) != cache || string(must.Get(os.ReadFile(copied))) != release {
			t.Errorf("%s is not release %s", copied, release)
		}
	}
}
