// Package testenv gives tests the real things they run against: pinned servers,
// the built binary, and a network namespace of their own.
package testenv

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Missing skips a test for want of a prerequisite. Under CI=true it fails
// instead, so that a skip never passes for a test that ran.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("missing prerequisite: "+format, args...)
	}
	t.Skipf("missing prerequisite: "+format, args...)
}

// Program returns the absolute path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "%s is not on PATH", name)
	}
	return path
}

// Root returns the module's folder.
func Root(t testing.TB) string {
	t.Helper()
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("no go.mod above %s", startDir)
	return ""
}

// These are read before a test can change the working folder or the home.
var (
	startDir, _  = os.Getwd()
	userCache, _ = os.UserCacheDir()
	startEnv     = os.Environ()
)

// skipIfShort leaves out the tests that run other programs. They are the slow
// ones, and the race detector cannot see into those programs.
func skipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out tests that run other programs")
	}
}

// Binary returns the path of mcpwitness, built from this checkout. If
// MCPWITNESS_COVERDIR names a folder, each run leaves its coverage there.
func Binary(t testing.TB) string {
	t.Helper()
	skipIfShort(t)
	if dir := os.Getenv("MCPWITNESS_COVERDIR"); dir != "" {
		return Build(t, "./cmd/mcpwitness", "-cover", "-tags=cover", "-ldflags=-X main.coverDir="+dir)
	}
	return Build(t, "./cmd/mcpwitness")
}

// Build returns the path of a static build of a main package, named by import
// path or relative to the module's folder.
func Build(t testing.TB, pkg string, flags ...string) string {
	t.Helper()
	root := Root(t)
	return cached(t, "go-"+shortHash(root+pkg), func(dir string) string {
		binary := filepath.Join(dir, filepath.Base(pkg))
		if runtime.GOOS == "windows" {
			binary += ".exe"
		}
		if _, err := os.Stat(binary); err == nil && isolated() {
			return binary // the parent test has just built it
		}
		noteSources(t, root)
		build := exec.Command("go", slices.Concat([]string{"build", "-o", binary}, flags, []string{pkg})...)
		build.Dir, build.Env = root, append(slices.Clip(startEnv), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("go build %s: %v\n%s", pkg, err, out)
		}
		return binary
	})
}

// noteSources reads the module's folders. That makes `go test` drop a cached
// result when a source of the built program changes.
func noteSources(t testing.TB, root string) {
	err := filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

var prepared sync.Map

// cached runs prepare on a folder of the test cache, once in this process and
// while no other test process does, and returns what prepare returned.
func cached(t testing.TB, name string, prepare func(dir string) string) string {
	t.Helper()
	if userCache == "" {
		Missing(t, "there is no cache folder; set HOME or XDG_CACHE_HOME")
	}
	dir := filepath.Join(userCache, "mcpwitness-test", name)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	if path, done := prepared.Load(name); done {
		return path.(string)
	}
	path := prepare(dir)
	prepared.Store(name, path)
	return path
}
