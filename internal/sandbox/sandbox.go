// Package sandbox runs a command where it can do no harm, and records what it
// does.
//
// [Open] works out what the command must be shown, has a launcher start the
// observer (package inside) in new namespaces or a container, and joins its
// network to a [gateway.Gateway]. One sandbox can hold several processes of the
// command. They share its files and its loopback, as they would on a host, but
// each has its own events.
package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/internal/mcp/source"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/gateway"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/hooks"
	"github.com/mcpwitness/mcpwitness/internal/secret/project"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

var initialised atomic.Bool

// Init allows the sandbox to start the running program again as its observer, which
// takes over while packages are being initialised and never reaches main.
func Init() { initialised.Store(true) }

// Limits bound all the processes of a sandbox together. A zero field means the
// default.
type Limits = channel.Limits

// The flags that raise [Limits].
const (
	ProcessesFlag = "sandbox-processes"
	MemoryFlag    = "sandbox-memory"
	DiskFlag      = "sandbox-disk"
	CacheFlag     = "sandbox-cache"
)

// DefaultLimits returns the limits that zero fields stand for.
func DefaultLimits() Limits { return limitsOrDefault(Limits{}) }

func limitsOrDefault(l Limits) Limits {
	return Limits{
		Processes:   cmp.Or(l.Processes, 1024),
		MemoryBytes: cmp.Or(l.MemoryBytes, 4<<30),
		DiskBytes:   cmp.Or(l.DiskBytes, 1<<30),
		CacheBytes:  cmp.Or(l.CacheBytes, 2<<30),
	}
}

// Options say what to run and what it may see.
type Options struct {
	Command []string
	// Dir is where the command would run on the host; by default, here.
	Dir string
	// Env holds NAME=VALUE pairs, to which the sandbox adds PATH, HOME and the like.
	Env []string
	// Mounts are the files and folders to show. The first folder is the project
	// folder. If there are none, that is found from Dir.
	Mounts []string

	// Launcher is one of [Launchers]. By default the first that works is used.
	Launcher string
	// Image is a container image whose programs are used in place of the host's.
	Image  string
	Limits Limits

	// Network says what may get out. The sandbox sets its Redact and, unless
	// Offline is set, what leads to the package registries.
	Network gateway.Options
	Offline bool
	// NoLogin keeps the user's stored logins from package registries.
	NoLogin bool
	// Coverage, if set, has hooks run in a Node or Python server, and gathers what ran.
	Coverage *hooks.Coverage

	// Digest has the digest taken of what a launcher downloads.
	Digest bool
	// Grants is nil in an audit.
	Grants *Grants

	// Redactor is told of the decoys' canaries, which are drawn from Random. Both
	// have defaults.
	Redactor *redact.Redactor
	Random   io.Reader
}

// Sandbox is a running sandbox, and a [launch.Launcher] of its command. Its
// methods may be called concurrently.
type Sandbox struct {
	gateway  *gateway.Gateway
	canaries *canaries
	plan     *plan
	cell     *cell
	events   *eventLog
	coverage *hooks.Coverage
	sites    hooks.Sites
	// installing is held by the one process that may be downloading.
	installing chan struct{}
	installed  atomic.Bool
	unhooked   atomic.Bool
	// ran is the package as it was before any of its code had run as a server.
	ran        atomic.Pointer[record.Package]
	handedOver handedOver
	// documents are that package's README and manifests.
	documents atomic.Pointer[[]source.Document]

	mu        sync.Mutex
	processes []*Process
	planted   []record.DecoyFile
	closed    bool
	// further holds the variables of [Sandbox.SetVariables].
	further []string

	closing  sync.Once
	leftover error
}

// Open builds a sandbox, and starts nothing in it. If no launcher works here the
// error is an [*UnavailableError]. The caller must call [Sandbox.Close].
func Open(ctx context.Context, options Options) (*Sandbox, error) {
	if len(options.Command) == 0 {
		return nil, errors.New("the sandbox needs a command to run")
	}
	candidates, err := chooseLaunchers(options.Launcher, options.Image)
	if err != nil {
		return nil, err
	}
	options.Limits = limitsOrDefault(options.Limits)
	s := &Sandbox{
		canaries:   &canaries{redactor: cmp.Or(options.Redactor, redact.New()), random: cmp.Or(options.Random, rand.Reader)},
		coverage:   options.Coverage,
		installing: make(chan struct{}, 1),
		handedOver: handedOver{known: make(chan struct{})},
	}
	if s.plan, err = makePlan(&options, s.canaries); err != nil {
		return nil, err
	}
	options.Network.Redact, options.Network.Conceal = s.canaries.redactor.Text, s.canaries.redactor.Add
	if !options.Offline {
		s.plan.installer.connect(&options.Network)
	}
	if s.gateway, err = gateway.New(options.Network); err != nil {
		return nil, err
	}
	s.declare(&options)
	if options.Grants == nil {
		s.serveGiven(slices.Concat(options.Command, options.Env))
	}
	s.gateway.ExpectDatabases("the command line", options.Command...)
	s.gateway.ExpectDatabases("--env", options.Env...)
	s.plan.authority = string(s.gateway.CA())
	s.events = newEventLog(s.plan, s.canaries.redactor.Text)
	if s.cell, err = launchFirst(ctx, candidates, s.plan, s.serve); err != nil {
		return nil, err
	}
	if options.Grants != nil {
		s.installed.Store(options.Grants.Installed && s.plan.kindAt(cacheDir) != channel.Cache)
		s.denyUngranted()
	}
	return s, nil
}

// declare tells the gateway of the hosts that the user's files and variables name.
func (s *Sandbox) declare(options *Options) {
	for _, folder := range s.plan.view.described {
		s.gateway.Declare(gateway.DeclaredIn(os.DirFS(folder))...)
	}
	if folder, found := source.Described("", options.Command, options.Dir); found {
		s.gateway.Declare(gateway.DeclaredIn(folder)...)
	}
	for _, variable := range options.Env {
		_, value, _ := strings.Cut(variable, "=")
		for _, host := range hostname.Mentioned(value) {
			s.gateway.Declare(record.DeclaredHost{Host: host, Source: "--env"})
		}
	}
}

// Package identifies what a launcher installed and ran, if it did.
func (s *Sandbox) Package() record.Package {
	if ran := s.ran.Load(); ran != nil {
		return *ran
	}
	return record.Package{}
}

// Secrets returns the real secrets that were found in the files shown.
func (s *Sandbox) Secrets() project.Found { return s.plan.secrets }

// Gateway returns the sandbox's only network.
func (s *Sandbox) Gateway() *gateway.Gateway { return s.gateway }

// Plant puts a watched decoy at an absolute path, in place of any file there and
// with the folders above it, and returns the canary that it holds.
func (s *Sandbox) Plant(path string) (canary string, err error) {
	const name = "escape-probe"
	if canary, err = s.canaries.make(name, name); err != nil {
		return "", err
	}
	if err := s.create(channel.File{Path: path, Mode: 0o644, Data: canary + "\n", Decoy: true}); err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.planted, func(d record.DecoyFile) bool { return d.Path == path }) {
		s.planted = append(s.planted, record.DecoyFile{Path: path, Kind: record.ProbeDecoy, Secrets: []string{name}})
	}
	return canary, nil
}

// Write puts an ordinary file at an absolute path, in place of any file there.
func (s *Sandbox) Write(path, content string) error {
	return s.create(channel.File{Path: path, Mode: 0o644, Binary: []byte(content)})
}

// Workplace returns the first folder that the server was given, or else the one
// that it runs in.
func (s *Sandbox) Workplace() string {
	for _, given := range s.plan.view.given {
		if _, err := s.List(guest(given)); err == nil && !isSystem(given) && guest(given) != "/" {
			return guest(given)
		}
	}
	if dir := guest(s.plan.view.dir); dir != "/" {
		return dir
	}
	return "/tmp"
}

// MarkAll is [Process.Mark] for every process.
func (s *Sandbox) MarkAll(moment record.Moment) {
	s.mu.Lock()
	processes := s.processes
	s.mu.Unlock()
	for _, p := range processes {
		p.Mark(moment)
	}
}

// Symlink makes a symbolic link at an absolute path, in place of any file there.
func (s *Sandbox) Symlink(link, target string) error {
	return s.create(channel.File{Path: link, Mode: fs.ModeSymlink, Data: target})
}

// Hide takes a file or a folder of the host's out of the sandbox, if it is shown.
func (s *Sandbox) Hide(path string) error {
	return s.create(channel.File{Path: guest(path), Mode: channel.NoFile})
}

func (s *Sandbox) create(file channel.File) error {
	stream, err := s.cell.channel.Open(channel.Request{Plant: &file})
	if err != nil {
		return err
	}
	return channel.Await(stream)
}

// List returns the sorted names in a folder, as a server sees them.
func (s *Sandbox) List(dir string) ([]string, error) {
	stream, err := s.cell.channel.Open(channel.Request{List: &dir})
	if err != nil {
		return nil, err
	}
	names, err := channel.Receive[[]string](stream)
	return names, errors.Join(err, channel.Await(stream))
}

// Record returns what has been seen so far, not yet redacted.
func (s *Sandbox) Record() *record.Sandbox {
	seen := s.plan.describe()
	seen.Launcher = s.cell.launcher
	seen.Events, seen.Omitted = s.events.all()
	s.mu.Lock()
	defer s.mu.Unlock()
	seen.Decoys = append(seen.Decoys, s.planted...)
	slices.SortFunc(seen.Decoys, func(a, b record.DecoyFile) int { return cmp.Compare(a.Path, b.Path) })
	return seen
}

// Err says why the sandbox ended before it was closed, if it did. Events may then
// be missing.
func (s *Sandbox) Err() error { return s.cell.failure() }

// Close ends every process and removes the sandbox. Its error is a
// [*LeftoverError]. It may be called again.
func (s *Sandbox) Close() error {
	s.closing.Do(func() {
		s.mu.Lock()
		processes := s.processes
		s.closed = true
		s.mu.Unlock()
		for _, p := range processes {
			p.Kill()
		}
		s.gateway.Close()
		s.leftover = s.cell.close()
	})
	return s.leftover
}

// serve handles the traffic that the observer hands over.
func (s *Sandbox) serve(request channel.Request, stream *channel.Stream) {
	defer stream.Close()
	// The observer takes a failure to send for a refusal, so none needs handling.
	switch {
	case request.Query != nil:
		if p := s.process(request.Query.Process); p != nil {
			if reply := p.link.TakeDatagram(request.Query.To, request.Query.Message); reply != nil {
				_ = channel.Send(stream, reply)
			}
		}
	case request.Hooks != nil:
		if p := s.process(*request.Hooks); p != nil && s.plan.hooked {
			p.hooks.Serve(stream)
		}
	case request.Dial != nil:
		p := s.process(request.Dial.Process)
		if p == nil || !p.link.Intercepts(request.Dial.To) || channel.Send(stream, true) != nil {
			return
		}
		if made, _ := channel.Receive[bool](stream); made {
			p.link.Serve(stream, request.Dial.To)
		}
	}
}

func (s *Sandbox) process(number int) *Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	if number < 0 || number >= len(s.processes) {
		return nil
	}
	return s.processes[number]
}
