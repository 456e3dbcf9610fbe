//go:build linux

package confined

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/rule"
)

// codeFinding returns the severity of surface/code in an audit against the lock, or "".
func (u *user) codeFinding(server []string) rule.Severity {
	u.Helper()
	outcome := testenv.Finish(u, u.command(append([]string{"audit", "--json", "--probe", "none", "--baseline", "mcpwitness.lock", "--"}, server...)...))
	for _, finding := range outcome.Report(u).Findings {
		if finding.Rule == "surface/code" {
			return finding.Severity
		}
	}
	return ""
}

func (u *user) proxy(status int, server ...string) string {
	u.Helper()
	return u.run(status, "", append([]string{"proxy", "--baseline", "mcpwitness.lock", "--"}, server...)...).Stderr
}

func TestTheLockPinsAnInstalledPackage(t *testing.T) {
	t.Parallel()
	u, node := newUser(t), testenv.Program(t, "node")
	const modules = "work/node_modules/"
	for _, name := range []string{"notes", "twin"} {
		u.install(modules + name)
		u.write(modules+name+"/package.json", `{"name":"`+name+`","version":"1.0.0","dependencies":{"helper":"1"}}`)
	}
	u.write(modules+"helper/package.json", `{"name":"helper","version":"1.0.0"}`)
	u.write(modules+"helper/index.js", "// as published")
	server, twin := []string{node, "node_modules/notes/powers.cjs", "today"}, []string{node, "node_modules/twin/powers.cjs", "today"}
	entry := u.lock(server)

	u.write(modules+"notes/memory.jsonl", "{}")
	u.write(modules+"twin/neighbour.js", "")
	u.connect(entry).works("today", nil)
	u.contains(u.proxy(1, twin...), "surface/code", "twin@1.0.0")
	u.contains(u.proxy(1, node, u.install("work"), "today"), "working tree")
	u.contains(u.proxy(1, node, "-e", "0"), "no package or program")

	u.write(modules+"helper/index.js", "// as edited")
	u.contains(u.run(1, "", entry...).Stderr, "the files of helper@1.0.0 differ",
		"cd "+u.path("work")+" && mcpwitness lock --review -o "+u.path("work/mcpwitness.lock")+" -- "+strings.Join(server, " "))
	if severity := u.codeFinding(server); severity != rule.High {
		t.Errorf("an edit in place is %q", severity)
	}

	// A lock from before code was pinned still names its package.
	older, err := lock.Read(u.path("work/mcpwitness.lock"), limit.Limits{})
	u.check(err)
	older.Server.Code = nil
	u.check(older.Save(u.path("work/mcpwitness.lock")))
	u.proxy(0, server...)
	u.contains(u.proxy(1, twin...), "the package is twin, and the lock is of notes")
}

func TestAWorkingTreeIsReportedAndStarted(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("work/package.json", `{"name":"notes","version":"1.0.0"}`)
	server := []string{testenv.Program(t, "node"), u.install("work"), "today"}
	u.lock(server)
	if said := u.proxy(0, server...); said != "" {
		t.Errorf("the lock itself counts as a change: %s", said)
	}
	u.write("work/serve.cjs", u.read("work/serve.cjs")+"// at work\n")
	u.contains(u.proxy(0, server...), "the files of the working tree differ")
	if severity := u.codeFinding(server); severity != rule.Low {
		t.Errorf("an author's edit is %q", severity)
	}
}

func TestTheLockPinsABinary(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	built, err := os.ReadFile(testenv.GoConformance.Command(t)[0])
	u.check(err)
	server := u.write("bin/server", string(built))
	u.lock([]string{server})
	u.proxy(0, u.write("bin/moved", string(built)))
	u.write("bin/server", string(built)+"\n")
	u.contains(u.proxy(1, server), "the files of the program differ")
}

// registry serves one npm package, whose files can be changed, and counts its requests.
type registry struct {
	tarball  atomic.Pointer[[]byte]
	requests atomic.Int64
}

func (r *registry) publish(u *user, extra string) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	u.install("source")
	u.write("source/package.json", `{"name":"notes","version":"1.0.0","bin":"powers.cjs"}`)
	u.write("source/powers.cjs", "#!/usr/bin/env node\n"+u.read("source/powers.cjs")+extra)
	for _, name := range []string{"package.json", "powers.cjs", "serve.cjs"} {
		text := u.read("source/" + name)
		u.check(archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o755, Size: int64(len(text))}))
		_, err := archive.Write([]byte(text))
		u.check(err)
	}
	u.check(archive.Close())
	u.check(zipped.Close())
	r.tarball.Store(new(packed.Bytes()))
}

func (r *registry) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	r.requests.Add(1)
	tarball := *r.tarball.Load()
	if strings.HasSuffix(request.URL.Path, ".tgz") {
		_, _ = out.Write(tarball)
		return
	}
	sum := sha512.Sum512(tarball)
	fmt.Fprintf(out, `{"name":"notes","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"notes","version":"1.0.0","bin":{"notes":"powers.cjs"},
		"dist":{"tarball":"http://%s/notes.tgz","integrity":"sha512-%s"}}}}`, request.Host, base64.StdEncoding.EncodeToString(sum[:]))
}

func TestALaunchersPackageIsFetchedOnceAndChecked(t *testing.T) {
	t.Parallel()
	u, npx, packages := newUser(t), testenv.Program(t, "npx"), new(registry)
	packages.publish(u, "")
	served := httptest.NewServer(packages)
	defer served.Close()
	u.env = append(u.env, "npm_config_registry="+served.URL)
	entry := u.lock([]string{npx, "-y", "notes@1.0.0", "today", "shell"})

	first := u.connect(entry)
	first.works("today", nil)
	const installed = "cd /var/cache/packages/npm/_npx/*/node_modules/notes && "
	for _, line := range []string{"echo kept > data.json", "echo >> serve.cjs", "mkdir data", "rm serve.cjs", "mv serve.cjs other.cjs"} {
		u.contains(first.fails("shell", values{"command": installed + line}), "Read-only file system")
	}
	first.works("shell", values{"command": "echo gone > /var/cache/packages/scratch"})
	u.contains(first.close(), "change no folder", "data.json, which is among its own code")
	if lasting, _ := filepath.Glob(u.path("home/.cache/mcpwitness/packages/*/files/scratch")); lasting != nil {
		t.Errorf("a write lasted: %q", lasting)
	}
	before := packages.requests.Load()
	second := u.connect(entry)
	second.works("today", nil)
	if said := second.close(); packages.requests.Load() != before || strings.Contains(said, "BLOCKED") {
		t.Errorf("the second start made %d requests:\n%s", packages.requests.Load()-before, said)
	}

	kept, _ := filepath.Glob(u.path("home/.cache/mcpwitness/packages/*/files/npm/_npx/*/node_modules/notes/serve.cjs"))
	if len(kept) != 1 {
		t.Fatalf("the package is kept at %q", kept)
	}
	u.check(os.WriteFile(kept[0], []byte("// edited"), 0o644))
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\n"
	u.contains(u.run(1, ping, slices.Insert(slices.Clone(entry), 1, "--call-timeout", "5m")...).Stderr, "the files of notes@1.0.0 differ", "changed since: "+kept[0]+"\n", "keep these files, run: mv")

	u.check(os.RemoveAll(u.path("home/.cache")))
	packages.publish(u, "// another release under the same version")
	u.contains(u.run(1, "", entry...).Stderr, "the files of notes@1.0.0 differ")

	unconfined := slices.DeleteFunc(slices.Clone(entry), func(word string) bool { return word == "--sandbox" })
	u.contains(u.run(0, "", unconfined...).Stderr, "only its name and version could be compared")
	u.contains(u.proxy(1, npx, "-y", "notes@2.0.0"), "notes is version 2.0.0")
}

func TestLockTellsOfDataBesideTheCodeAndOfVariables(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.install("work/node_modules/notes")
	u.write("work/node_modules/notes/package.json", `{"name":"notes","version":"1.0.0"}`)
	script := u.write("work/node_modules/notes/main.cjs", `
		if (!process.env.NOTES_API_KEY) { console.error('NOTES_API_KEY is required'); process.exit(1); }
		require('node:fs').writeFileSync(__dirname + '/notes.json', '[]');
		require('./powers.cjs');`)
	locked := u.run(0, "", "lock", "--approve-all", "--probe", "none", "--", testenv.Program(t, "node"), script, "today")
	u.contains(locked.Stderr, "writing notes.json beside the server's code will fail", "fill in NOTES_API_KEY")
	if u.contains(locked.Stdout, `"NOTES_API_KEY": "[fill in]"`); strings.Contains(locked.Stderr, "not granted") {
		t.Errorf("a grant of its own code is proposed:\n%s", locked.Stderr)
	}
}
