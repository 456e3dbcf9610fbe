package inside

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
)

// observer is the state that a sandbox's processes share.
type observer struct {
	host *channel.Channel

	// These are set by the first request and then only read.
	setup   *channel.Setup
	procDev uint64
	decoys  *decoys
	network *network

	changes   changes
	inventory inventory
	// spawning is held from a fork until the child's pid is known.
	spawning sync.Mutex

	mu        sync.Mutex
	processes map[int]*process // by the host's number
}

// An observer goes to work here, and not from main, so as not to wait for the rest
// of the program's packages. They take as long to initialise as a sandbox to build.
func init() {
	if len(os.Args) != 2 || os.Args[1] != channel.ObserverFlag {
		return
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// run serves the host on standard input and output until the host goes. The
// caller must then exit, upon which the kernel kills all that is left.
func run() error {
	if os.Getpid() != 1 {
		return errors.New("the observer runs only as the first process of a sandbox")
	}
	volunteer()
	// Neither our memory nor a descriptor that the host leaked may reach a server.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("the sandbox needs Linux 5.14 or later: close_range: %w", err)
	}
	// The runtime's own handlers would let a server end us with a signal.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGABRT,
		unix.SIGILL, unix.SIGTRAP, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGSTKFLT, unix.SIGSYS)
	// A fork holds one processor while the child waits for our answer on another.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 2))
	unix.Umask(0o022)

	o := &observer{host: channel.New(os.Stdout, channel.Observer), processes: map[int]*process{}}
	// This goroutine is tied to its thread, which makes it slow to wake.
	gone := make(chan error)
	go func() { gone <- o.host.Serve(os.Stdin, o.handle) }()
	<-gone // whatever the error, the host has gone
	return nil
}

func (o *observer) handle(request channel.Request, stream *channel.Stream) {
	switch {
	case request.Setup != nil:
		channel.Answer(stream, o.build(request.Setup, stream))
	case request.Plant != nil:
		channel.Answer(stream, o.plant(*request.Plant))
	case request.List != nil:
		names, err := list(*request.List)
		channel.Answer(stream, errors.Join(channel.Send(stream, names), err))
	case request.Listeners:
		_ = channel.Send(stream, o.network.serversListeners()) // fails only once the host has gone
	case request.Inventory:
		_ = channel.Send(stream, o.inventory.record()) // likewise
	case request.Connect != nil:
		connect(*request.Connect, stream)
	case request.Spawn != nil:
		o.serveProcess(request.Spawn, stream)
	case request.Pipe != nil:
		if p := o.process(request.Pipe.Process); p != nil {
			p.attach(request.Pipe.FD, stream)
		}
	}
	stream.Close()
}

func (o *observer) build(setup *channel.Setup, archive *channel.Stream) (err error) {
	if setup.Version != channel.Version {
		return errors.New("the observer is from another release of mcpwitness")
	}
	o.setup = setup
	if err := populate(setup, archive); err != nil {
		return err
	}
	var proc unix.Stat_t
	if err := unix.Stat("/proc", &proc); err != nil {
		return fmt.Errorf("stat /proc: %w", err)
	}
	o.procDev = proc.Dev
	if err := checkSight(setup.Enclosure); err != nil {
		return err
	}
	// We may not set the limits of another user's process, but it inherits ours,
	// and our threads do not count as its own.
	if setup.Enclosure == channel.Container {
		if err := o.restrict(0); err != nil {
			return fmt.Errorf("setting limits: %w", err)
		}
	}
	if o.network, err = newNetwork(o.host, setup.Enclosure); err != nil {
		return err
	}
	if o.decoys, err = newDecoys(o.busiest); err != nil {
		return err
	}
	if err := o.decoys.watch(guestpath.Marker); err != nil {
		return err
	}
	for _, file := range setup.Files {
		if file.Decoy {
			if err := o.decoys.watch(file.Path); err != nil {
				return err
			}
		}
	}
	children := make(chan os.Signal, 1)
	signal.Notify(children, unix.SIGCHLD)
	go o.reap(children)
	go o.limitMemory()
	return nil
}

func (o *observer) plant(file channel.File) error {
	if file.Mode == channel.NoFile {
		// On the read-only root, even what is not there cannot be removed.
		if _, err := os.Lstat(file.Path); os.IsNotExist(err) {
			return nil
		}
		return os.RemoveAll(file.Path)
	}
	// A watched decoy that we wrote again would count as opened. A probe may have left a folder there.
	if _, err := os.Lstat(file.Path); err == nil && !file.Mode.IsDir() {
		if err := os.RemoveAll(file.Path); err != nil {
			return err
		}
	}
	if err := create(file.Path, file, ownerOf(o.setup)); err != nil || !file.Decoy {
		return err
	}
	return o.decoys.watch(file.Path)
}

func list(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func (o *observer) process(number int) *process {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.processes[number]
}

// find returns the newest live process that matches, or nil.
func (o *observer) find(match func(*process) bool) (found *process) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for number, p := range o.processes {
		if match(p) && (found == nil || number > found.number) {
			found = p
		}
	}
	return found
}

// busiest returns the process that last made a system call, which takes the
// blame for what cannot be traced to any.
func (o *observer) busiest() (found *process) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range o.processes {
		if found == nil || p.active.Load() > found.active.Load() {
			found = p
		}
	}
	return found
}
