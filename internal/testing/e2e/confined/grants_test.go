//go:build linux

package confined

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
)

func TestAShellCanDoOnlyWhatIsGranted(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"native", "native, unprivileged", "bubblewrap, unprivileged"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			u, secret := newUser(t), rand.Text()
			launcher, unprivileged := strings.CutSuffix(way, ", unprivileged")
			if launcher == "bubblewrap" {
				testenv.Program(t, "bwrap")
			}
			u.write("server/package.json", `{"name":"powers"}`)
			u.write("server/.env", "API_TOKEN="+secret)
			u.write("home/.ssh/id_rsa", secret)
			u.write("work/conf/.keep", "")
			entry := u.lockListing([]string{testenv.Program(t, "node"), u.install("server"), "shell"}, "-o", u.path("work/conf/my.lock"),
				"--grant-write", ".", "--grant-write", "~/state/new")
			locked := u.read("work/conf/my.lock")
			command := u.command(slices.Insert(entry, 1, "--sandbox-launcher", launcher)...)
			if unprivileged && os.Geteuid() == 0 {
				const nobodyInParticular = 54321
				binary, err := os.ReadFile(command.Path)
				u.check(err)
				command.Path = u.write("mcpwitness", string(binary))
				u.check(filepath.WalkDir(filepath.Dir(u.root), func(path string, _ fs.DirEntry, _ error) error {
					return os.Lchown(path, nobodyInParticular, nobodyInParticular)
				}))
				command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobodyInParticular, Gid: nobodyInParticular}}
			}
			c := u.connectTo(command)
			for _, line := range []string{"echo kept > a.txt", "echo kept > ~/state/new/a.txt", "echo gone > /tmp/scratch", "mkdir ~/.cache/mine"} {
				c.works("shell", values{"command": line})
			}
			for _, line := range []string{
				"echo x > ../a.txt", "echo x > ~/.bashrc", "mkdir ~/.other", "echo x > ../server/powers.cjs", "ln -s ../server out && echo x > out/a.txt",
				"cat ~/.ssh/id_rsa", "cat ~/.aws/credentials", "cat ../server/.env",
				"echo x > conf/my.lock", "rm conf/my.lock", "mv conf elsewhere",
			} {
				c.fails("shell", values{"command": line})
			}
			u.contains(c.close(), "--grant-read '~/.ssh/id_rsa'", "--grant-read "+u.path("server/.env"), "--grant-write '~/.other'", "my.lock; no grant can allow that")
			if u.read("work/a.txt")+u.read("home/state/new/a.txt") != "kept\nkept\n" || u.read("work/conf/my.lock") != locked {
				t.Error("a write was lost, or the lock was changed")
			}
		})
	}
}

func TestALinkThatAServerLeftWidensNoGrant(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("private/diary.txt", "the diary")
	u.write("notes/inner/.keep", "")
	entry := u.lockListing([]string{testenv.Program(t, "node"), u.install("work"), "alpha"}, "--grant-write", "../notes", "--grant-read", "../notes/inner")
	u.check(os.RemoveAll(u.path("notes/inner")))
	u.check(os.Symlink(u.path("private"), u.path("notes/inner")))
	c := u.connect(entry)
	c.fails("alpha", values{"path": u.path("notes/inner/diary.txt")})
	// Of a lone script's folder, only the code is shown.
	c.fails("alpha", values{"path": ".keep"})
}

func TestWithNoGrantsTheProjectIsReadOnly(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("work/data.txt", "the data")
	c := u.connect([]string{"proxy", "--sandbox", "--cwd", u.path("work"), "--", testenv.Program(t, "node"), u.install("work"), "alpha", "save"})
	u.contains(c.works("alpha", values{"path": "data.txt"}), "the data")
	u.contains(c.fails("save", values{"path": "new.txt", "text": "lost"}), "EROFS")
	u.contains(c.close(), "--grant-write "+u.path("work"))
}

func TestReviewProposesTheLeastGrants(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("docs/.keep", "")
	server := []string{"--", testenv.Program(t, "node"), u.install("work"), "beta", "forecast", "remember"}
	// The host is edited, the folder accepted, and one more added.
	answers := "e\neu.weather.test\ny\nread ../nowhere\nread ../docs\n\n"
	review := u.run(0, answers, slices.Concat([]string{"lock", "--review", "--approve-all", "--fail-on", "critical"}, server)...)
	u.contains(review.Stderr, "proposed: host api.weather.test, for forecast", "proposed: write ~/.powers, for remember", "beta: the caller chooses the host", "../nowhere: no such file")
	granted := func(hosts []string, want lock.Grants) {
		t.Helper()
		locked, err := lock.Read(u.path("work/mcpwitness.lock"), limit.Limits{})
		u.check(err)
		if diff := cmp.Diff(want, *locked.Grants) + cmp.Diff(hosts, locked.Hosts()); diff != "" {
			t.Error(diff)
		}
	}
	want := lock.Grants{Hosts: []string{"eu.weather.test"}, DeniedHosts: []string{"api.weather.test"}, Read: []string{u.path("docs")}, Write: []string{"~/.powers"}}
	granted([]string{"eu.weather.test"}, want)

	c := u.connect(u.entry(review))
	c.works("remember", values{"text": "milk"})
	if c.close(); u.read("home/.powers/notes.txt") != "milk" {
		t.Error("the note did not last")
	}

	u.write("old.lock", u.read("work/mcpwitness.lock"))
	u.run(0, "", "lock", "--ungrant", "../docs", "--ungrant", "eu.weather.test", "--grant-host", "API.weather.test")
	granted([]string{"api.weather.test"}, lock.Grants{Hosts: []string{"api.weather.test"}, Write: want.Write})
	u.contains(u.run(2, "", "diff", u.path("old.lock"), "mcpwitness.lock").Stdout, "adds to the grants: host api.weather.test", "takes from the grants: read "+u.path("docs"))
	for refusal, flags := range map[string][]string{
		"never shows your home folder":            {"--grant-write", "~"},
		"--grant-host takes a host, not a URL":    {"--grant-host", "https://api.weather.test/"},
		`the lock has no grant of "weather.test"`: {"--ungrant", "weather.test"},
	} {
		u.contains(u.run(1, "", append([]string{"lock"}, flags...)...).Stderr, refusal)
	}
}

func TestOnlyAnOlderLockShowsTheProject(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("work/data.txt", "the data")
	server := []string{"--", testenv.Program(t, "node"), u.install("work"), "alpha"}
	locking := append([]string{"lock", "--approve-all", "--probe", "none"}, server...)
	entry := u.entry(u.run(0, "", locking...))
	u.connect(entry).fails("alpha", values{"path": "data.txt"})

	older, err := lock.Read(u.path("work/mcpwitness.lock"), limit.Limits{})
	u.check(err)
	older.Grants = nil
	u.check(older.Save(u.path("work/mcpwitness.lock")))
	u.contains(u.run(0, "", locking...).Stderr, "readable: all of "+u.path("work"), "not exercised: alpha")
	c := u.connect(entry)
	c.works("alpha", values{"path": "data.txt"})
	u.contains(c.close(), "read its own code, "+u.path("work")+";")

	said := u.run(0, "", "lock", "--grant-host", "api.weather.test").Stderr
	if u.contains(said, "no longer readable: its project folder"); strings.Contains(said, "not exercised") {
		t.Errorf("a run that started no server tells of its calls:\n%s", said)
	}
}
