package inside

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
	"github.com/mcpwitness/mcpwitness/record"
)

// process is one started command with all its descendants. They share a seccomp
// filter, which is what ties their events to it.
type process struct {
	*observer
	number  int
	spawn   *channel.Spawn
	notices *channel.Stream
	// pipes are our ends of the standard streams, and output is the name that
	// /proc gives to the second.
	pipes  [3]*os.File
	output string

	listener int
	tasks    tasks
	pid      atomic.Int64
	// server is the process that a launcher handed over to, if any. Signals go to
	// it, as npx does not pass them on.
	server atomic.Int64
	// active is the time of the last system call.
	active atomic.Int64
	// sessions holds the id of each session that it has started.
	sessions sync.Map
	// lasting holds the descendants that are no longer waited for.
	lasting []status
	// hookSockets counts those that it has been given.
	hookSockets int
	// exited is closed when the first process has ended, and gone when all have.
	exited, gone chan struct{}
}

func (p *process) tell(notice channel.Notice) {
	_ = channel.Send(p.notices, notice) // fails only once the host has let go of the process
}

// serveProcess starts a process and obeys the host until it lets go.
func (o *observer) serveProcess(spawn *channel.Spawn, stream *channel.Stream) {
	p := &process{
		observer: o, number: spawn.Process, spawn: spawn, notices: stream,
		tasks: tasks{byPID: map[int]task{}}, exited: make(chan struct{}), gone: make(chan struct{}),
	}
	o.mu.Lock()
	o.processes[p.number] = p
	o.mu.Unlock()
	defer func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		delete(o.processes, p.number)
	}()
	if err := p.start(); err != nil {
		p.tell(channel.Notice{Done: true, Error: err.Error()})
		return
	}
	defer p.kill()
	for notice := (channel.Notice{Done: true}); ; {
		p.tell(notice)
		order, err := channel.Receive[channel.Order](stream)
		if err != nil {
			return
		}
		if order.Signal != 0 && !closed(p.exited) {
			_ = unix.Kill(int(cmp.Or(p.server.Load(), p.pid.Load())), order.Signal) // it may just have ended
		}
		if order.Await {
			p.await(order.Patience)
		}
		if order.Measure {
			notice.Usage = p.usage()
		}
		notice.Orphans = order.Kill && p.kill()
		o.decoys.drain()
		for _, event := range o.changes.since(p) {
			p.tell(channel.Notice{Event: &event})
		}
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// findProgram completes a command that is to run with an image's own programs.
func findProgram(spawn *channel.Spawn) error {
	i := slices.IndexFunc(spawn.Env, func(variable string) bool { return strings.HasPrefix(variable, "PATH=") })
	if image := os.Getenv("PATH"); image != "" && i >= 0 {
		spawn.Env[i] += ":" + image
	}
	if strings.Contains(spawn.Program, "/") || i < 0 {
		return nil
	}
	for dir := range strings.SplitSeq(strings.TrimPrefix(spawn.Env[i], "PATH="), ":") {
		if path := dir + "/" + spawn.Program; unix.Access(path, unix.X_OK) == nil {
			spawn.Program = path
			return nil
		}
	}
	return fmt.Errorf("the image has no %s; name one that does with --sandbox-image", spawn.Program)
}

func (p *process) start() error {
	if err := findProgram(p.spawn); err != nil {
		return err
	}
	var theirs []uintptr
	for fd := range p.pipes {
		ours, child, err := os.Pipe()
		if err != nil {
			return err
		}
		if fd == 0 {
			ours, child = child, ours
		}
		defer child.Close()
		if owner := ownerOf(p.setup); owner != keepOwner {
			// Only its owner may open a pipe again, as /dev/stderr.
			if err := child.Chown(owner, owner); err != nil {
				return err
			}
		}
		p.pipes[fd], theirs = ours, append(theirs, child.Fd())
	}
	p.output, _ = readLink(fmt.Sprint("/proc/self/fd/", theirs[1]))

	p.spawning.Lock()
	defer p.spawning.Unlock()
	// The forking thread cannot be stopped until its child's exec has been let
	// through, and a collection would stop the goroutine that must do that.
	defer suspendCollection()()
	err := onSpareThread(func() error { return p.fork(theirs) })
	if err != nil {
		for _, pipe := range p.pipes {
			pipe.Close()
		}
	}
	return err
}

// suspendCollection returns once no garbage collection is running or can start.
func suspendCollection() (resume func()) {
	percent := debug.SetGCPercent(-1)
	runtime.GC() // one that was already due would start all the same
	return func() { debug.SetGCPercent(percent) }
}

// onSpareThread runs work on a thread that then dies, with whatever was done to it.
func onSpareThread(work func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != 1 {
			result <- work()
			return
		}
		// The first thread cannot die. While we hold it, the next try gets another.
		defer runtime.UnlockOSThread()
		result <- onSpareThread(work)
	}()
	return <-result
}

// fork confines the calling thread and starts the command from it. That spares a
// second start of this program just to install a filter.
func (p *process) fork(files []uintptr) error {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if owner := ownerOf(p.setup); owner != keepOwner {
		// Changing user takes capabilities, and drops them all.
		attributes.Credential = &syscall.Credential{Uid: uint32(owner), Gid: uint32(owner)}
	}
	var err error
	if p.listener, err = confineThread(attributes.Credential != nil); err != nil {
		return err
	}
	// Our own processor will be held by the fork, so see the listener running.
	running := make(chan struct{})
	go func() {
		close(running)
		p.listen()
	}()
	<-running
	pid, err := syscall.ForkExec(p.spawn.Program, p.spawn.Args, &syscall.ProcAttr{Dir: p.spawn.Dir, Env: p.spawn.Env, Files: files, Sys: attributes})
	if err != nil {
		err = fmt.Errorf("%s: %w", p.spawn.Program, err)
	}
	p.pid.Store(int64(pid))
	return err
}

// restrict sets the limits of a process, or with 0 our own.
func (o *observer) restrict(pid int) error {
	limits := map[int]uint64{
		unix.RLIMIT_NPROC: uint64(o.setup.Limits.Processes),
		// With exactly 1, the kernel does not even run the host's crash handler.
		unix.RLIMIT_CORE: 1,
	}
	for resource, most := range limits {
		// A hard limit that is lower already cannot be raised, and need not be.
		err := unix.Prlimit(pid, resource, &unix.Rlimit{Cur: most, Max: most}, nil)
		if errors.Is(err, unix.EPERM) {
			err = unix.Prlimit(pid, resource, nil, &unix.Rlimit{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// attach relays one of the standard streams until it ends.
func (p *process) attach(fd int, stream *channel.Stream) {
	pipe := p.pipes[fd]
	defer pipe.Close()
	// Either side's end is the other's end of file, so errors need no report.
	if fd == 0 {
		_, _ = io.Copy(pipe, stream)
		return
	}
	for buffer, silent := make([]byte, 64<<10), fd == 1; ; {
		n, err := pipe.Read(buffer)
		if silent && bytes.Contains(buffer[:n], []byte("jsonrpc")) {
			silent = false
			p.answered()
		}
		if _, lost := stream.Write(buffer[:n]); err != nil || lost != nil {
			return
		}
	}
}

func (p *process) adopt(session int) { p.sessions.Store(session, true) }

func (p *process) owns(s status) bool {
	_, owned := p.sessions.Load(s.session)
	return owned
}

func (p *process) usage() (sum channel.Usage) {
	for _, s := range everyone() {
		if p.owns(s) {
			sum.Ticks += s.ticks
			sum.ResidentBytes += int64(s.residentPages * os.Getpagesize())
		}
	}
	return sum
}

func (p *process) await(patience time.Duration) {
	// One look could fall in a moment's wait for the gateway or the observer.
	const idleLooks = 3
	isBusy := func(s status) bool {
		isOld := slices.ContainsFunc(p.lasting, func(old status) bool { return old.pid == s.pid && old.started == s.started })
		// A helper that waits for its next order may stay for good.
		return p.owns(s) && (isWorking(s.pid) || !isOld && !readsInput(s.pid))
	}
	for giveUp, idle := time.Now().Add(patience), 0; ; time.Sleep(2 * time.Millisecond) {
		alive := everyone()
		if idle++; slices.ContainsFunc(alive, isBusy) {
			idle = 0
		}
		if idle == idleLooks || !time.Now().Before(giveUp) {
			p.lasting = alive
			return
		}
	}
}

// kill ends all that is left, and reports whether that had outlived the first.
func (p *process) kill() (orphans bool) {
	outlived := closed(p.exited)
	for giveUp := time.Now().Add(10 * time.Second); time.Now().Before(giveUp); {
		for _, s := range everyone() {
			if p.owns(s) && unix.Kill(s.pid, unix.SIGKILL) == nil {
				orphans = outlived
			}
		}
		select {
		case <-p.gone:
			<-p.exited
			return orphans
		case <-time.After(10 * time.Millisecond):
		}
	}
	return orphans
}

// reap collects every process that ends, as the first of a namespace must.
func (o *observer) reap(children <-chan os.Signal) {
	for range children {
		o.spawning.Lock()
		for {
			var status unix.WaitStatus
			pid, _ := unix.Wait4(-1, &status, unix.WNOHANG|unix.WALL, nil)
			if pid <= 0 {
				break
			}
			p := o.find(func(p *process) bool { return int(p.pid.Load()) == pid && !closed(p.exited) })
			if p == nil || status.Stopped() {
				continue
			}
			exit := record.Exit{Status: status.ExitStatus()}
			if status.Signaled() {
				exit.Signal = unix.SignalName(status.Signal())
			}
			p.tell(channel.Notice{Exit: &exit})
			close(p.exited)
		}
		o.spawning.Unlock()
	}
}
