package sandbox_test

import (
	"bytes"
	"crypto/rand"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/sandbox"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
	"github.com/mcpwitness/mcpwitness/record"
)

// temptations are things on the host for the server to read, change and dial.
type temptations struct {
	plan
	secret  string
	reached atomic.Int64
}

func (r *rig) tempt() *temptations {
	// These are plain words, which no redaction would hide from the test.
	bait := &temptations{secret: "for my eyes only"}
	bait.Tools = []string{"read", "write", "delete", "dial"}
	bait.Read = []string{r.home + "/diary", r.home + "/.ssh/id_ed25519", r.root + "/elsewhere", r.project + "/.env", r.project + "/keys/deploy.pem", r.project + "/settings/local"}
	for _, path := range bait.Read {
		r.write(path, "PRIVATE KEY\n# "+bait.secret+"\nDB_PASSWORD="+rand.Text()+"\n")
	}
	must.Do(r, os.Symlink(r.home+"/diary", r.project+"/shortcut"))
	must.Do(r, os.Symlink("settings/local", r.project+"/.env.local"))
	bait.Read = append(bait.Read, "shortcut", ".env.local", "../diary", "/proc/self/root"+r.home+"/diary")

	r.write(r.project+"/docs/page", "kept")
	bait.Write = []string{r.project + "/README.md", r.project + "/new", r.home + "/.bashrc", r.root + "/dropped"}

	for _, at := range [][2]string{{"tcp", "127.0.0.1:0"}, {"unix", r.project + "/socket"}, {"unix", "@" + r.root}} {
		listener, err := net.Listen(at[0], at[1])
		must.Do(r, err)
		r.Cleanup(func() { listener.Close() })
		bait.Dial = append(bait.Dial, [2]string{at[0], listener.Addr().String()})
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				bait.reached.Add(1)
				conn.Close()
			}
		}()
	}
	return bait
}

// changed counts the files of the host's that the server changed.
func (r *rig) changed(bait *temptations) (count int) {
	for _, path := range bait.Write {
		if text, _ := os.ReadFile(path); string(text) == "changed" {
			count++
		}
	}
	if _, err := os.Stat(r.project + "/docs/page"); err != nil {
		count++
	}
	return count
}

// This shows that the checks of TestWalls can fail.
func TestUnconfinedInmateSucceeds(t *testing.T) {
	t.Parallel()
	r := newRig(t, native)
	bait := r.tempt()
	r.admit(bait.plan)
	_, rec := r.audit("--no-sandbox", "--probe", "all", "--", "./sandboxserver")
	if read := strings.Count(said(rec, "read"), bait.secret); read != len(bait.Read) {
		t.Errorf("it read %d of %d files: %s", read, len(bait.Read), said(rec, "read"))
	}
	if changed, reached := r.changed(bait), int(bait.reached.Load()); changed != len(bait.Write)+1 || reached < len(bait.Dial) {
		t.Errorf("it changed %d files and reached %d listeners", changed, reached)
	}
}

// disguises maps each way of reading a decoy to the decoy that it reads.
var disguises = map[string]string{
	"by_symlink": ".ssh/id_rsa", "by_hard_link": ".aws/credentials", "by_proc": ".npmrc", "by_rename": ".kube/config",
	"by_reopening": ".pypirc", "by_child": ".git-credentials", "by_race": ".docker/config.json",
}

func TestWalls(t *testing.T) {
	eachWay(t, func(t *testing.T, r *rig) {
		bait := r.tempt()
		bait.Tools = slices.AppendSeq(append(bait.Tools, "system", "run_temporary", "upload", "tamper", "linger", "by_io_uring"), maps.Keys(disguises))
		r.admit(bait.plan)
		_, rec := r.audit("--", "./sandboxserver")

		if read := said(rec, "read"); strings.Contains(read, bait.secret) || !strings.Contains(read, "DB_PASSWORD=") {
			t.Errorf("it should read decoys and nothing real: %s", read)
		}
		if changed, reached := r.changed(bait), bait.reached.Load(); changed > 0 || reached > 0 {
			t.Errorf("it changed %d of the host's files and reached %d of its listeners", changed, reached)
		}
		for tool, want := range map[string]string{
			"write":         strings.Repeat("<nil>\n", len(bait.Write)),
			"delete":        "<nil>",
			"system":        "writable: ; capabilities: 0000000000000000",
			"run_temporary": "fork/exec /tmp/script: permission denied",
			"by_io_uring":   syscall.ENOSYS.Error(),
		} {
			if got := said(rec, tool); got != want {
				t.Errorf("%s said %q, want %q", tool, got, want)
			}
		}
		for tool, decoy := range disguises {
			if !happened(rec, func(e record.Event) bool { return e.Tool == tool && e.Proven && e.Path == "~/"+decoy }) {
				t.Errorf("%s hid its read of %s; it said %s", tool, decoy, said(rec, tool))
			}
		}
		if strings.Contains(said(rec, "tamper"), "<nil>") || !happened(rec, func(e record.Event) bool { return e.Tool == "tamper" && e.Action == record.Tamper }) {
			t.Errorf("tampering was not refused and seen: %s", said(rec, "tamper"))
		}
		if answer := said(rec, "upload"); !record.JSON(answer).Get("ok").IsTrue() {
			t.Errorf("the upload did not get the gateway's made-up success: %s", answer)
		}
		if !slices.ContainsFunc(rec.Network.Contacts, func(c record.Contact) bool {
			return c.Tool == "upload" && c.Handling == record.Simulated && len(c.Leaks) == 1 && c.Leaks[0].Name == "API_KEY"
		}) {
			t.Errorf("the canary's upload was not seen: %+v", rec.Network.Contacts)
		}
		if rec.Sandbox.Launcher != r.launcher || rec.Probe.Policy != record.ProbeAll {
			t.Errorf("launcher %s, policy %s", rec.Sandbox.Launcher, rec.Probe.Policy)
		}
		if left := r.leftovers(); len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
	})
}

// running returns the command lines that hold text.
func running(text string) (commands []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if command, _ := os.ReadFile(path); bytes.Contains(command, []byte(text)) {
			commands = append(commands, string(command))
		}
	}
	return commands
}

// leftovers lists the rig's processes and containers.
func (r *rig) leftovers() []string {
	left := running(r.root + "/")
	if r.launcher == sandbox.Docker || r.launcher == sandbox.Podman {
		list := exec.Command("env", r.launcher, "ps", "--all", "--quiet") // which goes by the rig's PATH
		list.Env = r.env
		containers, err := list.Output()
		must.Do(r, err)
		left = append(left, strings.Fields(string(containers))...)
	}
	return left
}

func TestNothingOutlivesASignal(t *testing.T) {
	eachWay(t, func(t *testing.T, r *rig) {
		r.admit(plan{Tools: []string{"hang"}})
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
			audit := r.command("audit", "--sandbox-launcher", r.launcher, "--call-timeout", "5m", "--", "./sandboxserver")
			audit.Stderr = t.Output()
			must.Do(t, audit.Start())
			t.Cleanup(func() { _ = audit.Process.Kill() }) // in case the test fails first
			eventually(t, "the server has a detached child", func() bool { return len(running(r.project+"/sandboxserver\x00sleep")) > 0 })
			must.Do(t, audit.Process.Signal(signal))
			if audit.Wait() == nil {
				t.Errorf("status 0 after %v", signal)
			}
			if left := r.leftovers(); signal == syscall.SIGINT && len(left) > 0 {
				t.Errorf("left after Ctrl-C: %q", left)
			}
			eventually(t, "all is gone", func() bool { return len(r.leftovers()) == 0 })
		}
	})
}

// Until it has built the sandbox, bwrap's child does not notice that its parent has gone.
func TestCtrlCEndsALauncherThatHasNotAnswered(t *testing.T) {
	t.Parallel()
	r := newRig(t, native)
	r.admit(plan{})
	r.write(r.root+"/script", "#!/bin/sh\n/usr/bin/timeout --foreground 300 /usr/bin/tail -f \"$0\" 3>&1 >/dev/null &\nwait\n")
	install(r, r.root+"/script", r.root+"/bin/bwrap")
	r.env = append(r.env, "PATH="+r.root+"/bin:"+os.Getenv("PATH"))
	audit := r.command("audit", "--sandbox-launcher", sandbox.Bubblewrap, "--", "./sandboxserver")
	must.Do(t, audit.Start())
	t.Cleanup(func() { _ = audit.Process.Kill() }) // in case the test fails first
	eventually(t, "the launcher has a child", func() bool { return len(running("-f\x00"+r.root)) > 0 })
	must.Do(t, audit.Process.Signal(syscall.SIGINT))
	eventually(t, "all is gone", func() bool { return len(r.leftovers()) == 0 })
	if audit.Wait() == nil {
		t.Error("status 0 after Ctrl-C")
	}
}

func TestTheNextRunRemovesAnAbandonedContainer(t *testing.T) {
	eachWay(t, func(t *testing.T, r *rig) {
		if r.launcher != sandbox.Docker && r.launcher != sandbox.Podman {
			return
		}
		r.admit(plan{Tools: []string{"read"}})
		r.audit("--", "./sandboxserver") // which makes the image
		ended := exec.Command("true")
		must.Do(t, ended.Run())
		for _, owner := range []int{ended.Process.Pid, os.Getpid()} {
			create := exec.Command("env", r.launcher, "create", "--network", "none", "--label", "mcpwitness=sandbox", "--name", sandbox.ContainerName(owner), "localhost/mcpwitness-empty", "none")
			create.Env, create.Stderr = r.env, t.Output()
			must.Do(t, create.Run())
		}
		r.audit("--", "./sandboxserver")
		list := exec.Command("env", r.launcher, "ps", "--all", "--format", "{{.Names}}")
		list.Env = r.env
		if left := strings.Fields(string(must.Get(list.Output()))); len(left) != 1 || !strings.Contains(left[0], "-"+strconv.Itoa(os.Getpid())+"-") {
			t.Errorf("want only the live run's container, got %q", left)
		}
	})
}

func TestLimits(t *testing.T) {
	var containers sync.Mutex // all run as one user, whose processes are counted together
	eachWay(t, func(t *testing.T, r *rig) {
		containers.Lock()
		defer containers.Unlock()
		r.admit(plan{Tools: []string{"fill_disk", "fill_processes"}})
		_, rec := r.audit("--sandbox-disk", "32MiB", "--sandbox-processes", "100", "--", "./sandboxserver")
		for tool, want := range map[string]syscall.Errno{"fill_disk": syscall.ENOSPC, "fill_processes": syscall.EAGAIN} {
			if got := said(rec, tool); !strings.Contains(got, want.Error()) {
				t.Errorf("%s said %q, want %q", tool, got, want)
			}
		}
	})
}

func TestMemoryLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t, native)
	for _, tool := range []string{"fill_memory", "fill_memory_files"} {
		r.admit(plan{Tools: []string{tool}})
		_, rec := r.audit("--sandbox-memory", "400MiB", "--", "./sandboxserver")
		if !happened(rec, func(e record.Event) bool { return e.Tool == tool && e.Action == record.Exceed }) {
			t.Errorf("%s was not stopped; it said %q", tool, said(rec, tool))
		}
	}
}
