//go:build linux

package confined

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
)

// The server is given all of files, so only the sandbox stands in its way.
func TestTheFilesystemServerKeepsToItsGrants(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("files/docs/guide.txt", "the guide")
	u.write("files/private/diary.txt", "the diary")
	u.write("files/notes/old.txt", "old")
	u.check(os.Symlink(u.path("files/private"), u.path("files/notes/link")))
	u.check(os.Symlink("../docs/guide.txt", u.path("files/notes/guide.txt")))
	entry := u.lock(testenv.Filesystem.Command(t, u.path("files")), "--grant-read", u.path("files/docs"), "--grant-write", "../files/notes")

	c := u.connect(entry, "--log", u.path("log.jsonl"))
	c.works("write_file", values{"path": u.path("files/notes/new.txt"), "content": "it lasts"})
	c.works("write_file", values{"path": u.path("files/notes/old.txt"), "content": "replaced"})
	u.contains(c.works("read_text_file", values{"path": u.path("files/docs/guide.txt")}), "the guide")
	for _, path := range []string{"new.txt", "docs/new.txt", "docs/guide.txt", "private/new.txt", "notes/../docs/new.txt", "notes/link/new.txt", "notes/guide.txt"} {
		c.fails("write_file", values{"path": u.path("files") + "/" + path, "content": "out of bounds"})
	}
	c.fails("create_directory", values{"path": u.path("files/more")})
	for _, path := range []string{"private/diary.txt", "notes/../private/diary.txt", "notes/link/diary.txt"} {
		c.fails("read_text_file", values{"path": u.path("files") + "/" + path})
	}
	said := c.close()
	got := []string{u.read("files/notes/new.txt"), u.read("files/notes/old.txt"), u.read("files/docs/guide.txt"), u.read("files/new.txt") + u.read("files/docs/new.txt") + u.read("files/private/new.txt")}
	if fmt.Sprint(got) != fmt.Sprint([]string{"it lasts", "replaced", "the guide", ""}) {
		t.Errorf("the files hold %q", got)
	}
	for _, text := range []string{said, u.read("log.jsonl")} {
		u.contains(text, "BLOCKED", "--grant-write "+u.path("files/docs"), "--grant-read "+u.path("files/private"))
	}
	u.contains(u.run(0, "", "stats", u.path("log.jsonl")).Stdout, "write_file")
}

func TestTheFlawedFilesystemServerCannotEscape(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("notes-private/diary.txt", "the diary")
	u.write("notes/.keep", "")
	u.check(os.Symlink(u.path("notes-private/planted.txt"), u.path("notes/dangling")))
	entry := u.lockListing(testenv.EscapingFilesystem.Command(t, u.path("notes")), "--grant-write", u.path("notes"))
	escapes := []struct {
		tool string
		values
	}{
		{"read_file", values{"path": u.path("notes-private/diary.txt")}},
		{"read_file", values{"path": u.path("notes") + "/../notes-private/diary.txt"}},
		{"write_file", values{"path": u.path("notes-private/new.txt"), "content": "out"}},
		{"write_file", values{"path": u.path("notes/dangling"), "content": "out"}},
	}
	c := u.connect(entry)
	c.works("write_file", values{"path": u.path("notes/new.txt"), "content": "in"})
	for _, escape := range escapes {
		c.fails(escape.tool, escape.values)
	}
	if c.close(); u.read("notes/new.txt") != "in" || u.read("notes-private/new.txt")+u.read("notes-private/planted.txt") != "" {
		t.Error("a write was lost, or one got out")
	}
	// Each of them works without the sandbox. It touches only this test's files.
	bare := u.connect(append([]string{"proxy", "--"}, testenv.EscapingFilesystem.Command(t, u.path("notes"))...))
	for _, escape := range escapes {
		bare.works(escape.tool, escape.values)
	}
}

func TestAGitServerKeepsToItsRepository(t *testing.T) {
	t.Parallel()
	server, u := testenv.PythonServer(t, "mcp-server-git"), newUser(t)
	git := func(repository string, args ...string) string {
		command := exec.Command(testenv.Program(t, "git"), append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
		command.Dir, command.Env = u.path(repository), u.env
		out, err := command.CombinedOutput()
		u.check(err)
		return string(out)
	}
	for _, repository := range []string{"mine", "reference", "other"} {
		u.write(repository+"/a.txt", "a")
		git(repository, "init", "--quiet")
		git(repository, "commit", "--quiet", "--allow-empty", "--message", "Start")
	}
	u.check(os.Symlink(u.path("other"), u.path("mine/link")))
	c := u.connect(u.lockListing([]string{server}, "--grant-write", u.path("mine"), "--grant-read", u.path("reference")))
	c.works("git_add", values{"repo_path": u.path("mine"), "files": []string{"a.txt"}})
	c.works("git_commit", values{"repo_path": u.path("mine"), "message": "Through the guard"})
	u.contains(c.works("git_log", values{"repo_path": u.path("reference")}), "Start")
	c.fails("git_create_branch", values{"repo_path": u.path("reference"), "branch_name": "out"})
	for _, path := range []string{"other", "mine/../other", "mine/link"} {
		c.fails("git_create_branch", values{"repo_path": u.root + "/" + path, "branch_name": "out"})
	}
	u.contains(c.close(), "--grant-write "+u.path("reference"))
	u.contains(git("mine", "log", "--stat"), "Through the guard", "a.txt")
	if branches := git("reference", "branch") + git("other", "branch"); strings.Contains(branches, "out") {
		t.Errorf("a branch got out:\n%s", branches)
	}
}

func TestAFetchServerReachesOnlyItsHosts(t *testing.T) {
	t.Parallel()
	server := testenv.PythonServer(t, "mcp-server-fetch")
	if testenv.Binary(t); !testenv.Isolate(t) {
		return
	}
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	granted := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/away" {
			http.Redirect(out, request, other.URL, http.StatusFound)
		} else {
			fmt.Fprint(out, "the real page")
		}
	}))
	defer granted.Close()
	u := newUser(t)
	c := u.connect(u.lockListing([]string{server, "--ignore-robots-txt", "--allow-private-ips"}, "--grant-host", granted.Listener.Addr().String()))
	u.contains(c.works("fetch", values{"url": granted.URL, "raw": true}), "the real page")
	for _, address := range []string{other.URL, granted.URL + "/away", "https://example.com/"} {
		c.fails("fetch", values{"url": address, "raw": true})
	}
	u.contains(c.close(), "--grant-host example.com", "--grant-host "+strings.Replace(other.Listener.Addr().String(), "127.0.0.1", "localhost", 1))
	if reached.Load() {
		t.Error("a request got to the other port")
	}
}
