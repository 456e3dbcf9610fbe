// Package proxy sits between MCP clients and one server. It forwards what is
// allowed unchanged, refuses the rest, and writes down both.
//
// Make one with [New]. Clients reach it through [Proxy.Relay] (stdio),
// [Proxy.Start] (pipes in this process) or [Proxy.Serve] (HTTP), in any mix. Every
// message of theirs goes through session.admit, and every one of the server's
// through session.review; the other files only move bytes.
package proxy

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/mcp/oauth"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

// Config describes a proxy. Set Command or URL.
type Config struct {
	// Command starts a stdio server in the folder Dir, once for each session.
	Command []string
	Dir     string
	// Env is the command's whole environment: nothing is added, not even PATH.
	Env map[string]string
	// Launcher, if set, starts the command instead, as a sandbox does.
	Launcher spawn.Launcher

	// URL is a Streamable HTTP or HTTP+SSE server. Header goes with each request.
	URL    string
	Header http.Header
	Client *http.Client

	Policy Policy
	// Log, if set, receives the capture; see [capture.Append].
	Log io.Writer
	// Redactor may hold further secrets. Those of the command, Env, URL and Header
	// are added to it.
	Redactor *redact.Redactor
	// Stderr, if set, receives the server's own log, redacted.
	Stderr io.Writer
	// Notify, if set, is told what a person should know, such as that a call was
	// blocked. The text is redacted, and may quote either side.
	Notify func(notice string)
	Limits limit.Limits

	// reviewCommand is how to lock the server again.
	reviewCommand string
	// denials is set if Launcher is a sandbox with grants.
	denials *denials
}

// Proxy is one run: its sessions share a log, a policy and a cap on calls.
type Proxy struct {
	config  Config
	url     *url.URL
	client  *http.Client
	log     *capture.Writer
	guard   *guard  // nil if everything passes
	screen  *screen // nil if no result is judged
	catalog *definitions
	asked   inquiries

	// run tells this proxy's sessions and request ids from all others.
	run      string
	counter  atomic.Int64
	printing sync.Mutex
	// bridges is set once HTTP clients are served from a process.
	bridges atomic.Bool
	// warned holds the notices about the allowlist that have been given.
	warned sync.Map

	// alive ends when the log cannot be written.
	alive context.Context
	halt  context.CancelCauseFunc
}

// New checks the configuration and opens the run in the log. It starts no server,
// and holds nothing that has to be released.
func New(config Config) (*Proxy, error) {
	config.Limits = config.Limits.OrDefault()
	if config.Redactor == nil {
		config.Redactor = redact.New()
	}
	p := &Proxy{config: config, run: strings.ToLower(rand.Text()[:8]), catalog: newDefinitions(config.Policy.Baseline, config.Limits.Tools)}
	p.alive, p.halt = context.WithCancelCause(context.Background())
	if config.Policy.guards() {
		p.guard = &guard{Policy: config.Policy, catalog: p.catalog, awaited: newAwaited()}
	}
	if config.Policy.Screen != "" {
		p.screen = newScreen()
	}
	target, err := p.prepare()
	if err != nil {
		return nil, p.explain(err)
	}
	if config.Log != nil {
		p.log = capture.NewWriter(config.Log, config.Redactor)
		if err := p.log.Begin(time.Now(), target); err != nil {
			return nil, fmt.Errorf("cannot write the log: %w", err)
		}
	}
	if config.denials != nil {
		config.denials.attach(p)
	}
	if config.Policy.Baseline != nil {
		p.warnOfMisspelt("the lock has", record.Sections())
	}
	return p, nil
}

func (p *Proxy) prepare() (target record.Target, err error) {
	config := &p.config
	config.Redactor.AddCommand(config.Command)
	config.Redactor.AddURL(config.URL)
	oauth.Conceal(config.Client, config.Redactor)
	env := spawn.Forward(config.Env, config.Redactor)
	for name, values := range config.Header {
		for _, value := range values {
			config.Redactor.AddHeader(name, value)
		}
	}
	switch {
	case config.URL != "":
		if p.url, err = url.Parse(config.URL); err != nil {
			return target, errors.New("the URL is malformed")
		}
		p.client = confine(config.Client)
		return record.Target{Transport: record.StreamableHTTP, URL: config.URL, Headers: slices.Sorted(maps.Keys(config.Header))}, nil
	case config.Launcher != nil:
	case len(config.Command) > 0:
		config.Launcher, err = spawn.AsGiven(config.Command, config.Dir, env)
	default:
		err = errors.New("no target; give a command after --, or --url")
	}
	return record.Target{Transport: record.Stdio, Command: config.Command}, err
}

// Err returns why the proxy has stopped forwarding, or nil. After an error the
// log is not complete.
func (p *Proxy) Err() error { return context.Cause(p.alive) }

// bind returns a context that also ends when the proxy stops forwarding.
func (p *Proxy) bind(parent context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	release := context.AfterFunc(p.alive, func() { cancel(p.Err()) })
	return ctx, func(cause error) {
		release()
		cancel(cause)
	}
}

// unique returns a name that no other session or request has.
func (p *Proxy) unique() string { return p.run + "-" + strconv.FormatInt(p.counter.Add(1), 10) }

func (p *Proxy) notify(format string, args ...any) {
	if p.config.Notify != nil {
		p.printing.Lock()
		defer p.printing.Unlock()
		p.config.Notify(p.config.Redactor.Text(fmt.Sprintf(format, args...)))
	}
}

// explain takes the secrets out of an error's text.
func (p *Proxy) explain(err error) error {
	if err == nil {
		return nil
	}
	if clean := p.config.Redactor.Text(err.Error()); clean != err.Error() {
		return errors.New(clean)
	}
	return err
}

func (p *Proxy) stderr() io.Writer { return cmp.Or[io.Writer](p.config.Stderr, io.Discard) }
