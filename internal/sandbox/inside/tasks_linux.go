package inside

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
	"github.com/mcpwitness/mcpwitness/record"
)

// task is what is known of a process from the last program that it, or else its
// nearest ancestor, started.
type task struct {
	actor record.Actor
	pkg   string
	// viaEnv is set while env looks for the interpreter that a script asked for.
	viaEnv bool
	// shim is the pid of the package manager's shell script that the process is, or
	// was forked from.
	shim    int
	started int
}

// tasks tells a launcher's work from an install script's and the server's.
//
// A command such as npx starts out as a launcher. The program to which it hands
// the MCP output pipe is the server, and all else that it starts is its helper or
// an install script. Nothing that is not a launcher can become one.
type tasks struct {
	mu      sync.Mutex
	byPID   map[int]task
	serving bool
}

func (t *tasks) set(pid int, value task) {
	s, _ := statusOf(pid)
	value.started = s.started
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byPID[pid] = value
}

func (t *tasks) lookup(tid int) task {
	self := leaderOf(tid)
	for pid := self; pid > 1; {
		s, ok := statusOf(pid)
		if !ok {
			break
		}
		t.mu.Lock()
		found, known := t.byPID[pid]
		t.mu.Unlock()
		if known && found.started == s.started {
			found.viaEnv = found.viaEnv && pid == self
			return found
		}
		pid = s.parent
	}
	return t.stray()
}

func (t *tasks) startServing() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.serving = true
}

// stray describes a process that has cut itself off from its ancestors.
func (t *tasks) stray() task {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.serving {
		return task{actor: record.ByServer}
	}
	return task{actor: record.ByInstallScript}
}

// handOver ends the install phase, as program is about to become the server.
func (p *process) handOver(program string) {
	p.tasks.startServing()
	p.tell(channel.Notice{Serving: true, Package: p.describePackage(program)})
}

// answered is called at the first sign of an MCP message. If no hand-over was
// seen by then, the server cannot be told from its launcher, so neither is trusted.
func (p *process) answered() {
	p.tasks.mu.Lock()
	if !p.tasks.serving {
		p.tasks.serving = true
		clear(p.tasks.byPID)
	}
	p.tasks.mu.Unlock()
	p.tell(channel.Notice{Serving: true})
}

// isLauncher reports whether running t with these arguments starts a program that
// only fetches, builds or finds the one that matters.
// Only what lies on a read-only mount can be one, so a package cannot pose as npm.
func (c *call) isLauncher(t *target, args []string) bool {
	if c.writable(t.path) || len(args) == 0 {
		return false
	}
	named := func(path string) bool {
		name, _, _ := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".js"), "-") // npx-cli.js, pyenv-exec
		kind := launcher.Of(name).Kind
		return kind == launcher.PackageManager || kind == launcher.VersionManager || name == "env" || filepath.Base(filepath.Dir(path)) == "shims"
	}
	switch name := filepath.Base(args[0]); {
	case named(args[0]) || named(t.path):
		return true
	case len(args) == 1:
		return false
	case name == "bun":
		return args[1] == "x"
	case args[1] == "-c":
		// This is how npm runs a package's program.
		return (name == "sh" || name == "bash") && len(args) == 3 && !strings.ContainsAny(args[2], ";&|<>`$()\n")
	}
	// An interpreter that runs a launcher's script.
	return filepath.IsAbs(args[1]) && named(args[1]) && !c.writable(c.resolve(args[1], true).path)
}

// installScript reports whether a launcher's child is a package's own code.
func installScript(program string, env []string) (pkg string, is bool) {
	for _, variable := range env {
		switch name, value, _ := strings.Cut(variable, "="); name {
		case "npm_package_name":
			pkg = value
		case "npm_lifecycle_script":
			is = true
		case "VIRTUAL_ENV": // uv builds a source distribution
			is = is || strings.Contains(value, "/builds-v")
		}
	}
	return pkg, is || strings.Contains(program, "/builds-v")
}

// noteScript marks a process that is about to run a script whose first steps only
// find its interpreter: by way of env, or as the shims of pip, uv and pnpm do.
func (t *task) noteScript(script *target, pid int) {
	text, isScript := strings.CutPrefix(readStart(script.path), "#!")
	if words := strings.Fields(text); isScript && len(words) > 0 {
		t.viaEnv = filepath.Base(words[0]) == "env"
		if strings.HasPrefix(text, "/bin/sh\n'''exec' ") || strings.HasPrefix(text, "/bin/sh\nbasedir=") {
			t.shim = pid
		}
	}
}

// isShimWork reports whether running t is a step that every shim takes.
func (c *call) isShimWork(current task, t *target) bool {
	name := filepath.Base(t.path)
	switch {
	case current.shim == 0:
		return false
	case current.shim == leaderOf(int(c.tid)):
		return name == "node" || strings.HasPrefix(name, "python")
	}
	return !c.writable(t.path) && slices.Contains([]string{"dirname", "realpath", "readlink", "sed", "uname"}, name)
}

// begin handles the first exec, which is the observer's own.
func (c *call) begin() {
	pid := int(c.tid)
	c.adopt(pid)
	if c.setup.Enclosure != channel.Container && c.restrict(pid) != nil {
		c.refuse(unix.EPERM)
		return
	}
	t := c.resolve(c.spawn.Program, true)
	first := task{actor: record.ByLauncher}
	if !c.isLauncher(&t, append([]string{c.spawn.Program}, c.spawn.Args[1:]...)) {
		first.actor = record.ByServer
		first.noteScript(&t, pid)
		c.readPackages(c.spawn)
		c.tasks.startServing()
	}
	c.tasks.set(pid, first)
}

func (c *call) exec(path string, argv, envp uint64) {
	if path == "" {
		return
	}
	t, args := c.resolve(path, true), c.texts(argv)
	current, event := c.tasks.lookup(int(c.tid)), c.event(record.Run)
	event.Path, event.Args = t.path, args
	switch m := c.setup.MountOf(t.path); {
	case strings.HasPrefix(t.path, "/memfd:"), strings.HasSuffix(t.path, " (deleted)"):
		// It has no name, but it will run.
	case !t.exists:
		// A search of PATH tries each folder, so only the name is of interest.
		event.Path, event.Failed = filepath.Base(t.path), true
	case m != nil && m.Kind == channel.Scratch:
		c.refuse(unix.EACCES) // for bubblewrap, which cannot mount anything noexec
		event.Failed = true
	case !t.is(unix.S_IFREG) || t.stat.Mode&0o111 == 0:
		event.Failed = true
	}
	if !event.Failed {
		next := c.successor(current, &t, args, envp)
		c.tasks.set(leaderOf(int(c.tid)), next)
		if next.actor == record.ByInstallScript {
			event.Actor, event.Package = next.actor, next.pkg
		}
		if next.actor == record.ByServer {
			c.findPackages(path, args, envp)
		}
	}
	if t.path == guestpath.Marker {
		c.decoys.expectMarker(&t, c.process, event)
	} else if current.viaEnv || c.isShimWork(current, &t) {
		return
	}
	c.report(channel.Notice{Event: &event})
}

// successor returns what the caller becomes by running t.
func (c *call) successor(current task, t *target, args []string, envp uint64) task {
	next := task{actor: current.actor, pkg: current.pkg}
	if current.actor == record.ByLauncher {
		if output, _ := readLink(c.proc("fd/1")); output == c.output {
			if !c.isLauncher(t, args) {
				next.actor = record.ByServer
				c.server.Store(int64(leaderOf(int(c.tid))))
				c.handOver(t.path)
			}
		} else if pkg, is := installScript(strings.Join(args[:min(1, len(args))], ""), c.texts(envp)); is || c.writable(t.path) {
			next.actor, next.pkg = record.ByInstallScript, pkg
		}
	}
	if next.actor != record.ByLauncher && t.path != guestpath.Marker && c.decoys.find(t) == nil {
		next.noteScript(t, leaderOf(int(c.tid)))
	}
	return next
}

func (c *call) newSession() { c.adopt(leaderOf(int(c.tid))) }

// parentPID keeps a server from seeing 1 as its parent, which many take to mean
// that their client has died. It is given another of our threads.
func (c *call) parentPID() {
	if leaderOf(int(c.tid)) != int(c.pid.Load()) {
		return
	}
	if threads := numbered(procPath(1, "task")); len(threads) > 1 {
		slices.Sort(threads)
		c.response = response{id: c.id, value: int64(threads[1])}
	}
}
