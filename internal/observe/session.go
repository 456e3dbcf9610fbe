package observe

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/mcp/oauth"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/internal/observe/explore"
	"github.com/mcpwitness/mcpwitness/internal/observe/variables"
	"github.com/mcpwitness/mcpwitness/internal/observe/world"
	"github.com/mcpwitness/mcpwitness/internal/sandbox"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/hooks"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/upstream"
	"github.com/mcpwitness/mcpwitness/internal/secret/project"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

// Session is a live target and the record being made of it. It must be ended
// with [Session.Finish] or [Session.Abort].
type Session struct {
	// Record is not redacted until Finish.
	Record   *record.Record
	Redactor *redact.Redactor
	// Dialer opens further connections, for experiments that need their own.
	Dialer *wire.Dialer
	// Sandbox is nil unless the server runs in one.
	Sandbox *sandbox.Sandbox

	target  Target
	options Options
	conn    *wire.Conn
	// release frees what the launcher holds.
	release func() error
	// refused is set for a server that does real work; see [Confine].
	refused func(host string)
	// project holds the secrets in the files that the server can reach.
	project project.Found
	// replayed is the policy under which the session being replayed was recorded.
	replayed record.Policy
	upstream upstreamWatch
	// stepBegan is when the step that is under way had its first turn.
	stepBegan time.Time
	// second is nil unless the work is shared with another sandbox.
	second *secondSandbox
	// script is what --calls supplied, or nil.
	script *explore.Script
	// world is nil unless the server runs in a sandbox.
	world *world.World
	// coverage is nil, and no hooks run, if the server does real work or is only listed.
	coverage *hooks.Coverage
	// answers makes up what a sandboxed server gets from its upstreams.
	answers *upstream.Service
	// watchesCatalog is set once an audit has its first listing.
	watchesCatalog bool
	// supplied holds the variables that were made up for the server.
	supplied            []*supplied
	documentedVariables []variables.Variable
	// suppliedListing is the fingerprint of what it lists with those, if that is not the catalog.
	suppliedListing string
	// startNeedsWorld is set if more than variables had to be made up for it to start.
	startNeedsWorld bool
	// listeners are the ports that it had open.
	listeners []record.Listener
	// isSecond is set for the session of a [secondSandbox].
	isSecond bool
	// unfinished is what could not be removed or saved.
	unfinished error
}

// newSession prepares to reach a command or a URL. It starts no server.
func newSession(ctx context.Context, target Target, options Options) (*Session, error) {
	if err := options.Sandbox.check(target, options.NoSandbox); err != nil {
		return nil, err
	}
	options.Limits = options.Limits.OrDefault()
	if options.Random == nil {
		options.Random = rand.Reader
	}
	s := &Session{
		Record: &record.Record{Format: record.Format, Kind: record.OfServer, Target: record.Target{
			Command:    target.Command,
			Env:        slices.Sorted(maps.Keys(target.Env)),
			Privileged: launcher.Privileged(target.Env),
			URL:        target.URL,
			Headers:    slices.Sorted(maps.Keys(target.Header)),
		}},
		Redactor: redact.New(),
		Dialer:   &wire.Dialer{Limits: options.Limits},
		target:   target,
		options:  options,
		release:  func() error { return nil },
	}
	if !options.CatalogOnly {
		s.coverage = new(hooks.Coverage)
	}
	s.Redactor.AddAll(target.Secrets)
	if options.Calls != "" {
		var err error
		if s.script, err = explore.ReadScript(options.Calls, s.Redactor.AddSetting); err != nil {
			return nil, err
		}
	}
	if target.URL != "" {
		s.prepareURL()
	} else if err := s.prepareCommand(ctx); Locked(err) != nil {
		return nil, err
	} else if err != nil {
		return nil, s.Explain(err)
	}
	return s, nil
}

func (s *Session) prepareURL() {
	s.Dialer.URL, s.Dialer.Client = s.target.URL, s.options.HTTPClient
	s.Record.Target.ClientCertificate = oauth.ShowsCertificate(s.options.HTTPClient)
	oauth.Conceal(s.options.HTTPClient, s.Redactor)
	s.Redactor.AddURL(s.target.URL)
	s.useHeaders()
	s.unwatched("a remote server cannot be watched")
}

func (s *Session) useHeaders() {
	s.Dialer.Header = http.Header{}
	for _, name := range s.Record.Target.Headers {
		for _, value := range s.target.Header[name] {
			s.Dialer.Header.Add(name, value)
			s.Redactor.AddHeader(name, value)
		}
	}
}

func (s *Session) prepareCommand(ctx context.Context) error {
	s.Redactor.AddCommand(s.target.Command)
	env, err := spawn.Environment(s.target.Env, s.options.Random, s.Redactor, s.target.Canaries...)
	if err != nil {
		return err
	}
	if !s.options.NoSandbox {
		return s.useSandbox(ctx, env)
	}
	return s.useHost(env, "--no-sandbox")
}

// useHost has the command run unconfined, for the given reason.
func (s *Session) useHost(env []string, reason string) error {
	if err := s.vetInstalled(env); err != nil {
		return err
	}
	host, err := spawn.NewHost(s.target.Command, s.target.Dir, append(sandbox.RegistryVariables(s.target.Command), env...))
	if err != nil {
		return err
	}
	s.Redactor.Alias(host.Home(), "~")
	s.Dialer.Launcher, s.release = host, host.Close
	s.unwatched(reason)
	s.concealProject(sandbox.SecretsInReach(s.target.Command, s.target.Dir, s.target.Env))
	return nil
}

func (s *Session) unwatched(reason string) {
	s.Skipped(record.FamilyBehavior, reason)
	s.Skipped(record.FamilyNetwork, reason)
}

// Open makes the first connection, finding the server's transport and era.
func (s *Session) Open(ctx context.Context) error {
	s.Progress("connecting")
	conn, err := endpoint{s}.detect(ctx)
	if err != nil {
		return err
	}
	s.conn = conn
	s.Record.Server, s.Record.Target.Transport = conn.Server, s.Dialer.Transport
	return nil
}

// Conn returns the connection that lists and calls. If that has broken, or was
// given up, it opens another.
func (s *Session) Conn(ctx context.Context) (*wire.Conn, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if s.conn.Err() != nil {
		if err := s.restart(ctx); err != nil {
			return nil, err
		}
	}
	return s.conn, nil
}

// Progress tells the user what is going on.
func (s *Session) Progress(format string, args ...any) {
	if s.options.Progress != nil {
		s.options.Progress(s.Redactor.Text(fmt.Sprintf(format, args...)))
	}
}

// progressOf tells the user whose turn it is in a step, and how long the step will take
// at its pace so far.
func (s *Session) progressOf(ctx context.Context, step string, done, all int, name string) {
	if done == 0 {
		s.stepBegan = time.Now()
	}
	end, _ := ctx.Deadline() // an audit always has one
	left := min(time.Until(end), time.Since(s.stepBegan)/time.Duration(max(done, 1))*time.Duration(all-done)).Round(time.Second)
	if left > 0 {
		name = fmt.Sprintf("%s (about %s left)", name, left)
	}
	s.Progress("%s %d of %d: %s", step, done+1, all, name)
}

// Skipped records that evidence for a family was left out on purpose.
func (s *Session) Skipped(family record.Family, reason string) {
	s.gap(record.Gap{Family: family, Reason: reason})
}

// Failed records that evidence for a family could not be had.
func (s *Session) Failed(family record.Family, reason string) {
	s.gap(record.Gap{Family: family, Failed: true, Reason: reason})
}

func (s *Session) gap(gap record.Gap) {
	if !slices.Contains(s.Record.Gaps, gap) {
		s.Record.Gaps = append(s.Record.Gaps, gap)
	}
}

// Finish ends the server and returns the redacted record.
func (s *Session) Finish() *record.Record {
	s.Progress("stopping")
	if s.Sandbox != nil {
		s.Sandbox.MarkAll(record.Moment{Phase: record.Shutdown})
	}
	ending := wire.ByStdin
	if s.options.CatalogOnly {
		ending = wire.ByHangUp // nothing was called, so there is no work to finish
	}
	s.Record.Connections = s.Dialer.Close(ending)
	for _, connection := range s.Record.Connections {
		if connection.Omitted > 0 {
			s.Skipped(record.FamilySecret, "the server sent more than a record holds, and the excess was not read")
		}
		if connection.StderrOmitted > 0 {
			s.Skipped(record.FamilySecret, "only the beginning and end of a very long stderr were read")
		}
	}
	if s.Sandbox != nil {
		s.Record.Inventory = s.Sandbox.Inventory()
	}
	s.unfinished = errors.Join(s.unfinished, s.release())
	if s.Sandbox != nil {
		s.unfinished = errors.Join(s.unfinished, s.collect(), s.second.addTo(s))
	}
	s.concealWords()
	s.Redactor.Record(s.Record)
	return s.Record
}

// Unfinished returns what [Session.Finish] could not remove or save. It belongs
// after the report, and makes the status 1.
func (s *Session) Unfinished() error { return s.unfinished }

// Abort ends the server at once.
func (s *Session) Abort() error {
	s.Dialer.Close(wire.ByKill)
	s.second.wait()
	return errors.Join(s.unfinished, s.release(), s.second.leftover())
}
