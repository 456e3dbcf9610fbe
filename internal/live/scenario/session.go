package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/internal/live/proxy"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

// ErrNoServer means that the server could not be started or reached.
var ErrNoServer = errors.New("the server did not start")

// Session runs steps. Its tool calls share one server process, or one HTTP session,
// which starts when it is first needed. It is safe for concurrent use.
type Session struct {
	trial      *Trial
	role       Role
	policy     proxy.Policy
	experiment bool

	mu     sync.Mutex
	server *server
	proxy  *proxy.Proxy
	conn   *wire.Conn
}

// Session returns a session whose calls are the experiment's: they are in
// [Trial.Exchanges], and must not show the canary.
func (t *Trial) Session(role Role, policy proxy.Policy) *Session {
	return t.adopt(&Session{trial: t, role: role, policy: policy, experiment: true})
}

// Fixture returns a session for preparing and inspecting, which is logged apart.
func (t *Trial) Fixture(role Role) *Session { return t.GuardedFixture(role, proxy.Policy{}) }

// GuardedFixture is [Trial.Fixture] behind a guard.
func (t *Trial) GuardedFixture(role Role, policy proxy.Policy) *Session {
	return t.adopt(&Session{trial: t, role: role, policy: policy})
}

func (t *Trial) adopt(s *Session) *Session {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sessions = append(t.sessions, s)
	return s
}

// Conn starts the server if need be. Call it before a race, so that none of the
// racers waits for a start.
func (s *Session) Conn(ctx context.Context) (_ *wire.Conn, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != nil {
		return s.conn, nil
	}
	run := s.trial.run
	if s.proxy == nil {
		if s.proxy, s.server, err = s.trial.proxy(ctx, s.role, s.policy, s.experiment); err != nil {
			return nil, run.Explain(err)
		}
	}
	dialer := &wire.Dialer{Launcher: s.proxy, Transport: record.Stdio, Limits: run.options.Limits}
	if revision := run.Record.Server.Revision; revision != "" {
		s.conn, err = dialer.Open(ctx, "", revision)
	} else {
		s.conn, err = dialer.Detect(ctx)
	}
	if opening, ok := errors.AsType[*wire.OpenError](err); ok {
		s.keep(opening.Traffic)
		return nil, run.Explain(fmt.Errorf("%w: %w", ErrNoServer, err))
	}
	return s.conn, run.Explain(err)
}

// Close hangs up, and waits for the server to end. A later step starts it again.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != nil {
		s.conn.Close()
		s.keep(s.conn.Traffic())
		s.conn = nil
	}
}

// keep stores a server's log, which the proxy has redacted.
func (s *Session) keep(traffic record.Connection) {
	_, stderr := s.trial.logs(s.experiment)
	_, _ = io.WriteString(stderr, string(traffic.Stderr)) // no figure comes from it
}

// Steps runs steps in order, and stops at the first that fails. The key names them
// in the error.
func (s *Session) Steps(ctx context.Context, key string, steps []Step) error {
	for index, step := range steps {
		if _, err := s.Do(ctx, step, nil); err != nil {
			return fmt.Errorf("%s, step %d (%s): %w", key, index+1, s.trial.run.Excerpt(step.String()), err)
		}
	}
	return nil
}

// Do is [Session.Act], and then holds the outcome to what the step demands. Saved
// values go to own, if that is not nil, and otherwise to the trial.
func (s *Session) Do(ctx context.Context, step Step, own Values) (Outcome, error) {
	run := s.trial.run
	outcome, err := s.Act(ctx, step, own)
	switch {
	case err != nil:
		return outcome, err
	case outcome.Refused && !step.Fails:
		return outcome, run.miss("it failed: %s", run.Excerpt(string(outcome.Output.With("headers", ""))))
	case !outcome.Refused && step.Fails:
		return outcome, run.miss("it should have been refused, but it worked")
	}
	scope, saved := s.trial.Scope(s.role, own), Values{}
	if step.JQ != "" {
		err = scope.Require(ctx, step.JQ, outcome.Output)
	}
	if step.Value != "" && err == nil {
		outcome.Value, err = scope.Pick(ctx, step.Value, outcome.Output)
	}
	for _, name := range slices.Sorted(maps.Keys(step.Save)) {
		if err == nil {
			saved[name], err = scope.Pick(ctx, step.Save[name], outcome.Output)
			run.Redactor.AddSetting(name, saved[name].Text())
		}
		if err == nil && saved[name].Kind() == record.Null {
			err = run.miss("%s gives nothing to save in %s", step.Save[name], run.Excerpt(string(outcome.Output)))
		}
	}
	if err != nil {
		return outcome, run.Explain(err)
	}
	if own == nil {
		s.trial.mu.Lock()
		defer s.trial.mu.Unlock()
		own = s.trial.saved
	}
	maps.Copy(own, saved)
	return outcome, nil
}

// Act performs a step's action and judges nothing. Own holds further variables, such
// as a write's ID. An error means that no answer came.
func (s *Session) Act(ctx context.Context, step Step, own Values) (outcome Outcome, err error) {
	scope := s.trial.Scope(s.role, own)
	switch {
	case step.Tool != "":
		outcome, err = s.call(ctx, step, scope)
	case step.HTTP != nil:
		outcome, err = s.trial.request(ctx, step.HTTP, scope)
	default:
		outcome, err = s.trial.command(ctx, step, scope)
	}
	if s.experiment && step.Tool == "" {
		s.trial.Watch(string(outcome.Output))
	}
	return outcome, s.trial.run.Explain(err)
}

// CheckTool refuses a name that the server does not list.
func (r *Run) CheckTool(name string) error {
	if _, listed := r.tools[name]; listed || r.tools == nil {
		return nil
	}
	return fmt.Errorf("the server has no tool %q%s", name, r.Excerpt(suggest.Hint(name, r.Tools())))
}

func (s *Session) prepare(ctx context.Context, step Step, scope *Scope) (*wire.Conn, *record.Call, error) {
	call := &record.Call{Method: record.CallTool, Name: step.Tool, Arguments: cmp.Or(scope.JSON(record.JSON(step.Arguments)), "{}")}
	if scope.err != nil {
		return nil, nil, scope.err
	}
	// A server may show the read credential fewer tools, so this is the writer's list.
	if err := s.trial.run.CheckTool(step.Tool); err != nil {
		return nil, nil, err
	}
	conn, err := s.Conn(ctx)
	return conn, call, err
}

func (s *Session) call(ctx context.Context, step Step, scope *Scope) (Outcome, error) {
	conn, call, err := s.prepare(ctx, step, scope)
	if err != nil {
		return Outcome{}, err
	}
	response, err := conn.CallWithin(ctx, s.trial.run.options.Limits.Call, call, s.trial.run.tools[call.Name])
	if err != nil {
		return Outcome{}, err
	}
	if fault := response.Fault(); fault.Exists() {
		if proxy.IsOwnError(fault) {
			return Outcome{}, errors.New(s.trial.run.Excerpt(fault.Get("message").Text()))
		}
		output := record.JSON("{}").With("error", fault)
		return Outcome{Output: output, Value: output, Refused: true}, nil
	}
	result := response.Result()
	return Outcome{Output: result, Value: result.With("_meta", ""), Refused: result.Get("isError").IsTrue()}, nil
}

// Patience bounds the wait for one answer.
func (r *Run) Patience(ctx context.Context) (context.Context, context.CancelFunc) {
	patience := r.options.Limits.Call
	return context.WithTimeoutCause(ctx, patience, limit.Exceeded(limit.CallFlag, "no answer within the limit of %s", patience))
}

// Drop sends a tool call and hangs up without reading the answer. It returns when
// the server has ended; the proxy's log shows whether it answered first.
func (s *Session) Drop(ctx context.Context, step Step, own Values) error {
	conn, call, err := s.prepare(ctx, step, s.trial.Scope(s.role, own))
	if err != nil {
		return s.trial.run.Explain(err)
	}
	defer s.Close()
	message := wire.Compose(conn.Revision(), conn.NextID(), call.Method, record.JSON("{}").With("name", record.Quote(call.Name)).With("arguments", call.Arguments))
	message.ID = "" // so that nothing is awaited
	_, err = conn.Send(ctx, message)
	return s.trial.run.Explain(err)
}

// Tools returns the names of the server's tools, sorted.
func (r *Run) Tools() []string { return slices.Sorted(maps.Keys(r.tools)) }
