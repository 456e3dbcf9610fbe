package observe

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/callkind"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/internal/sandbox"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/gateway"
	"github.com/mcpwitness/mcpwitness/record"
)

const stallTimeout = 15 * time.Second

// staller finds out whether a tool gives up on an upstream that never answers.
type staller struct{ *caller }

// begin repeats one call that made an HTTP request, while the gateway answers none. The
// wait is skipped on the server's own clock if the hooks can do that. Otherwise the audit
// goes on in another process, and finish waits for what is left.
func (s staller) begin(ctx context.Context) (finish func()) {
	tool, values, found := s.choose()
	if !found {
		return func() {}
	}
	conn, err := s.Conn(ctx)
	if err != nil {
		s.Skipped(record.FamilyProtocol, "no tool was tried with an upstream that hangs: "+err.Error())
		return func() {}
	}
	s.Progress("calling %s while its upstream hangs", tool.Name)
	// The wait is certain for a tool with no time limit, so a generous limit on
	// ordinary calls does not lengthen it.
	patience := cmp.Or(s.options.StallTimeout, min(s.options.Limits.Call, stallTimeout))
	overdue := limit.Exceeded(limit.CallFlag, "no answer within the limit of %s", patience)
	bounded, expire := context.WithCancelCause(ctx)
	timer := time.AfterFunc(patience, func() { expire(overdue) })

	process, watch, index := processOf(conn), s.upstream, len(s.Record.Calls)
	call := record.Call{Method: record.CallTool, Name: tool.Name, Arguments: values, Purpose: callkind.StalledUpstream}
	s.mark(conn, &call)
	s.Record.Calls = append(s.Record.Calls, call)
	process.Hooks().WatchTimers(true)
	process.Link().SetUpstream(gateway.Stalling)
	watch.beforeCall(conn)
	done := make(chan struct{})
	var outlasted atomic.Bool
	go func() {
		defer close(done)
		defer timer.Stop()
		response, err := conn.Call(bounded, &call, tool.JSON)
		conclude(&call, response, err)
		if watch.afterCall(&call, index+1); call.Outcome != record.Answered {
			conn.End(wire.ByKill)
		}
		if outlasted.Load() {
			call = record.Call{Method: call.Method, Name: call.Name, Arguments: call.Arguments, Purpose: call.Purpose, After: record.NoAnswer}
			conclude(&call, wire.Response{}, overdue)
		}
	}()
	finish = func() {
		<-done
		if expire(nil); ctx.Err() != nil && call.Outcome != record.Answered && context.Cause(bounded) != overdue { //nolint:errorlint // this very error
			call.Outcome, call.Purpose = record.TimedOut, callkind.Interrupted
			s.Skipped(record.FamilyProtocol, "the test of an upstream that hangs was cut short: "+context.Cause(ctx).Error())
		}
		s.Record.Calls[index] = call
	}

	if skipWait(process, patience, done) {
		// The verdict is in. A made-up answer now frees the tool and spares a new process,
		// but could upset a server that has had only real ones.
		if outlasted.Store(true); s.blocksEgress() {
			process.Link().SetUpstream(gateway.Answering)
			endsWithin(done, time.Second)
		}
		expire(overdue)
	} else if !endsWithin(done, time.Second) && s.moveOn(ctx) {
		return finish
	}
	finish()
	s.upstream = watch
	process.Hooks().WatchTimers(false)
	process.Link().SetUpstream(gateway.Open)
	s.waitForIdle()
	return func() {}
}

// choose returns the first tool whose ordinary call made an HTTP request. It prefers one
// that only reads, whose call is the likeliest to work again.
func (s staller) choose() (tool record.Item, values record.JSON, found bool) {
	if s.Sandbox == nil {
		return tool, "", false
	}
	requested := map[int]bool{}
	for _, contact := range s.Sandbox.Gateway().Network().Contacts {
		requested[contact.Call] = requested[contact.Call] || contact.Phase == record.Calling && contact.Method != ""
	}
	for _, candidate := range s.answeredTools() {
		results := s.explorer.Results(candidate.Name)
		if len(results) == 0 || !requested[results[0].Call.Number] {
			continue
		}
		if reads := toolname.EffectOf(candidate.Name) == toolname.Reads; reads || !found {
			if tool, values, found = candidate, results[0].Call.Arguments, true; reads {
				break
			}
		}
	}
	return tool, values, found
}

// skipWait moves the server's clock through the whole wait, and reports whether the call
// is still stuck at its end.
func skipWait(process *sandbox.Process, patience time.Duration, done <-chan struct{}) (stuck bool) {
	const step, pause = 500 * time.Millisecond, 2 * time.Millisecond
	if !process.Hooks().Active() {
		return false
	}
	for process.Link().Stalled() == 0 {
		if endsWithin(done, pause) {
			return false
		}
	}
	for skipped := time.Duration(0); skipped < patience; skipped += step {
		if !process.Hooks().Skip(min(step, patience-skipped), patience) || !process.WaitForIdle() || endsWithin(done, 0) {
			return false
		}
	}
	// Another program keeps its own time.
	ranProgram := slices.ContainsFunc(process.Events(), func(event record.Event) bool { return event.Action == record.Run })
	return !ranProgram && !endsWithin(done, 25*pause) && process.Link().Stalled() > 0
}

func endsWithin(done <-chan struct{}, patience time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(patience):
		return false
	}
}

// moveOn gives the session another process, unless the server cannot run beside a copy of
// itself or has one process for all its sessions.
func (s staller) moveOn(ctx context.Context) bool {
	if s.Dialer.Transport != record.Stdio {
		return false
	}
	keep := s.Dialer.Opened()
	err := s.openAnother(ctx)
	if err != nil {
		s.Dialer.Forget(keep)
	}
	return err == nil
}
