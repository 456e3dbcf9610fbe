package sandbox

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/mcp/source"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/gateway"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/hooks"
	"github.com/mcpwitness/mcpwitness/record"
)

// Process is one start of the sandbox's command, with all that it starts in turn.
// It is a [spawn.Process] and a [spawn.Installer].
type Process struct {
	sandbox   *Sandbox
	variation Variation
	link      *gateway.Link
	hooks     *hooks.Link
	control   *channel.Stream
	pipes     [3]*channel.Stream

	// ordering is held from an order until its answer.
	ordering sync.Mutex
	answers  chan channel.Notice
	done     chan struct{}
	exit     record.Exit
	kill     func() bool
	// endInstall lets the next process start.
	endInstall func()

	mu        sync.Mutex
	moment    record.Moment
	installed time.Time // when the install phase ended
	ticks     int       // at the last look
	recent    []record.Event
}

// Start implements [spawn.Launcher]; the result is a [*Process].
func (s *Sandbox) Start(ctx context.Context) (spawn.Process, error) {
	return s.With(Variation{}).Start(ctx)
}

// StartProcess starts the command. A package is downloaded once: later processes
// wait for that, and then run it from the cache.
func (s *Sandbox) StartProcess(ctx context.Context) (*Process, error) {
	return s.startProcess(ctx, Variation{})
}

func (s *Sandbox) startProcess(ctx context.Context, variation Variation) (*Process, error) {
	p := &Process{sandbox: s, variation: variation, answers: make(chan channel.Notice, 1), done: make(chan struct{}), moment: record.Moment{Phase: record.Startup}, endInstall: func() {}}
	p.hooks = hooks.NewLink(s.coverage, &s.sites, func() string { return p.now().Tool })
	p.link, p.kill = s.gateway.Link(p.now), sync.OnceValue(p.end)
	spawn := s.plan.spawn()
	spawn.Hooks = spawn.Hooks && !s.unhooked.Load()
	variation.apply(spawn)
	if s.plan.installer.downloads {
		select {
		case s.installing <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		p.moment.Phase, p.endInstall = record.Install, sync.OnceFunc(func() { <-s.installing })
		if s.installed.Load() {
			p.endInstall()
			spawn.Env = merge(spawn.Env, offline)
		}
	}
	if err := p.start(ctx, spawn); err != nil {
		p.endInstall()
		return nil, fmt.Errorf("the server could not start in the sandbox: %w", err)
	}
	return p, nil
}

func (p *Process) start(ctx context.Context, spawn *channel.Spawn) (err error) {
	s := p.sandbox
	p.ordering.Lock()
	defer p.ordering.Unlock()
	s.mu.Lock()
	spawn.Env = merge(s.further, spawn.Env)
	spawn.Process, err = len(s.processes), channel.ErrBroken
	if !s.closed {
		p.control, err = s.cell.channel.Open(channel.Request{Spawn: spawn})
	}
	if err == nil {
		s.processes = append(s.processes, p)
	}
	s.mu.Unlock()
	if err != nil {
		return err
	}
	go p.hear()
	select {
	case <-ctx.Done():
		p.control.Close() // upon which the observer ends the process
		return context.Cause(ctx)
	case answer, ok := <-p.answers:
		if !ok {
			return errors.Join(channel.ErrBroken, s.Err())
		} else if answer.Error != "" {
			return errors.New(answer.Error)
		}
	}
	for fd := range p.pipes {
		if p.pipes[fd], err = s.cell.channel.Open(channel.Request{Pipe: &channel.Pipe{Process: spawn.Process, FD: fd}}); err != nil {
			return err
		}
	}
	return nil
}

// hear takes in the observer's notices until there are no more.
func (p *Process) hear() {
	finish := sync.OnceFunc(func() { close(p.done) })
	defer finish()
	defer close(p.answers)
	defer p.endInstall()
	// This is how it has ended if the whole sandbox does.
	p.exit = record.Exit{Status: -1, Signal: "SIGKILL"}
	for {
		notice, err := channel.Receive[channel.Notice](p.control)
		switch {
		case err != nil:
			return
		case notice.Event != nil:
			p.note(*notice.Event, notice.Unique)
		case notice.Listening != 0:
			p.sandbox.events.listening(notice.Listening)
		case notice.Bound != "":
			p.sandbox.events.bound(notice.Bound)
		case notice.Serving:
			p.serving(notice.Package)
		case notice.Digested:
			p.sandbox.handedOver.set(notice.Code)
		case notice.Exit != nil:
			p.exit = *notice.Exit
			p.endInstall()
			finish()
		case notice.Done:
			p.answers <- notice
		}
	}
}

func (p *Process) note(event record.Event, unique bool) {
	if to, err := netip.ParseAddrPort(event.Address); err == nil && p.sandbox.gateway.MadeUp(to.Addr()) {
		return // the gateway has it, with its name
	}
	if p.sandbox.plan.grants != nil {
		p.sandbox.noteDenied(event)
		return
	}
	if event.Action == record.Read && (event.Path == guestpath.StandIn || guestpath.Within(event.Path, guestpath.StandIns)) {
		return // a stand-in's own work
	}
	if event.Action == record.Run && event.Path == guestpath.StandIn {
		p.link.MadeUp(record.StandInOutput)
	}
	event.Moment = p.now()
	kept, ok := p.sandbox.events.add(event, unique)
	p.mu.Lock()
	defer p.mu.Unlock()
	if ok && (len(p.recent) < eventsPerMoment || isGrave(&kept) && len(p.recent) < 2*eventsPerMoment) {
		p.recent = append(p.recent, kept)
	}
}

func (p *Process) serving(archive []byte) {
	if files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive))); err == nil {
		p.sandbox.gateway.Declare(gateway.DeclaredIn(files)...)
		p.sandbox.documents.CompareAndSwap(nil, new(source.Documents(files)))
		p.sandbox.ran.CompareAndSwap(nil, new(source.Identify(files, files.Comment)))
	}
	p.mu.Lock()
	if p.moment.Phase == record.Install {
		p.moment.Phase, p.installed = record.Startup, time.Now()
	}
	p.mu.Unlock()
	p.sandbox.installed.Store(true)
	p.endInstall()
}

// order returns once every event from before the order has arrived. The answer is
// not Done if the process has been killed or the sandbox has ended.
func (p *Process) order(order channel.Order) channel.Notice {
	p.ordering.Lock()
	defer p.ordering.Unlock()
	if channel.Send(p.control, order) != nil {
		return channel.Notice{}
	}
	return <-p.answers
}

func (p *Process) now() record.Moment {
	p.mu.Lock()
	defer p.mu.Unlock()
	moment := p.moment
	if moment.Later = p.variation.Ahead > 0; len(p.variation.Without) > 0 && moment.Phase != record.Install {
		moment.Phase = record.Probing
	}
	return moment
}

// Mark says what the process is about to be asked. All that it has done until now
// belongs to the moment before, whose events are returned.
func (p *Process) Mark(moment record.Moment) (before []record.Event) {
	if p.now().Phase != moment.Phase {
		p.hooks.Collect()
	}
	// What runs by the end of start-up is the server itself.
	p.order(channel.Order{Await: p.now().Phase == record.Startup})
	p.mu.Lock()
	defer p.mu.Unlock()
	before, p.moment, p.recent = p.recent, moment, nil
	return before
}

// WaitForIdle gives the work that outlasts a call, and the programs that it started,
// a moment to end, so that they are not attributed to the next call. It reports
// whether they did.
func (p *Process) WaitForIdle() bool {
	const patience = 2 * time.Second
	if p.now().Phase == record.Startup {
		p.order(channel.Order{Await: true}) // as in Mark
	}
	start := time.Now()
	p.order(channel.Order{Await: true, Patience: patience})
	if p.now().Phase != record.Probing { // probes are very many
		defer p.hooks.Sync()
	}
	return time.Since(start) < patience
}

// Events returns, tidied as in the record, what the process has done since the
// last [Process.Mark].
func (p *Process) Events() []record.Event {
	p.order(channel.Order{})
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sandbox.events.tidy(slices.Clone(p.recent))
}

// Link returns the process's connection to the gateway.
func (p *Process) Link() *gateway.Link { return p.link }

// InstalledWithin implements [spawn.Installer]. A launcher that has done no work
// since it was last asked about is waiting, not installing.
func (p *Process) InstalledWithin(period time.Duration) bool {
	ticks := p.order(channel.Order{Measure: true}).Usage.Ticks
	p.mu.Lock()
	defer p.mu.Unlock()
	worked := ticks != p.ticks
	p.ticks = ticks
	return p.moment.Phase == record.Install && worked || time.Since(p.installed) < period
}

// ResidentBytes returns the memory that it now uses.
func (p *Process) ResidentBytes() int64 {
	return p.order(channel.Order{Measure: true}).Usage.ResidentBytes
}

// Stdin implements [spawn.Process].
func (p *Process) Stdin() io.WriteCloser { return p.pipes[0] }

// Stdout implements [spawn.Process].
func (p *Process) Stdout() io.Reader { return output{p.pipes[1]} }

// Stderr implements [spawn.Process].
func (p *Process) Stderr() io.Reader { return output{p.pipes[2]} }

// output ends with a plain end of file, however the process or the sandbox ended.
type output struct{ stream *channel.Stream }

func (o output) Read(buffer []byte) (int, error) {
	n, err := o.stream.Read(buffer)
	if err != nil {
		o.stream.Close()
		return n, io.EOF
	}
	return n, nil
}

// Signal implements [spawn.Process].
func (p *Process) Signal(signal syscall.Signal) error {
	if !p.order(channel.Order{Signal: signal}).Done {
		return channel.ErrBroken
	}
	return nil
}

// Done implements [spawn.Process].
func (p *Process) Done() <-chan struct{} { return p.done }

// Exit implements [spawn.Process].
func (p *Process) Exit() record.Exit { return p.exit }

// Kill implements [spawn.Process].
func (p *Process) Kill() (orphans bool) { return p.kill() }

func (p *Process) end() (orphans bool) {
	if phase := p.now().Phase; phase == record.Calling || phase == record.Probing {
		p.hooks.Collect() // what a call that hung has run
	}
	orphans = p.order(channel.Order{Kill: true}).Orphans
	p.control.Close()
	<-p.done
	p.link.Close()
	if p.pipes[2] != nil {
		p.pipes[0].Close()
		// Another process of the sandbox could be holding these open.
		for _, pipe := range p.pipes[1:] {
			_ = pipe.SetReadDeadline(time.Now().Add(2 * time.Second)) // cannot fail
		}
	}
	return orphans
}
