package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/callkind"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/internal/observe/explore"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
)

// caller makes a session's calls, and keeps what it learns from them.
type caller struct {
	*Session
	// slowTime sums, for each tool, the calls that took long to answer.
	slowTime map[string]time.Duration
	// waits counts towards the limit of [caller.waitForIdle].
	waits int
	// undelivered counts the calls in a row that did not get through.
	undelivered int
	explorer    *explore.Explorer
	exploring   *exploreSubject
}

// A repair changes the sandbox after a call that did not work, and reports whether
// the same call may now get further. The call is the last in the record.
type repair func(tool record.Item, failed *record.Call) bool

func (c *caller) repairs(ctx context.Context) []repair {
	variables := func(_ record.Item, failed *record.Call) bool { return c.repairVariables(ctx, failed) }
	answers := func(tool record.Item, failed *record.Call) bool { return c.repairUpstream(ctx, tool, failed) }
	return []repair{variables, c.repairPrograms, c.repairPaths, answers}
}

// Call makes a request on the session's connection and adds it to the record,
// whatever its outcome. The definition is the tool's, if it is a tool.
//
// The error means that no call can be made any more, because time is up or the
// server cannot be reached. It is not safe for concurrent use.
func (c *caller) Call(ctx context.Context, call record.Call, definition record.JSON) (record.Call, error) {
	conn, err := c.Conn(ctx)
	if err != nil {
		return call, err
	}
	c.mark(conn, &call)
	if err := c.exchange(ctx, conn, &call, definition); err != nil {
		return call, err
	}
	c.waitForIdle()
	c.Record.Calls = append(c.Record.Calls, call)
	return call, nil
}

// exchange makes a request and fills in its outcome.
func (c *caller) exchange(ctx context.Context, conn *wire.Conn, call *record.Call, definition record.JSON) error {
	c.upstream.beforeCall(conn)
	start := time.Now()
	stopSkipping := c.skipSleeps(conn, call.Tool())
	response, err := conn.CallWithin(ctx, c.options.Limits.Call, call, definition)
	stopSkipping()
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if errors.Is(err, wire.ErrAskedToWait) {
		return err
	}
	if took := time.Since(start); took > slowCall {
		c.slowTime[call.Tool()] += took
	}
	conclude(call, response, err)
	// From here, a bare 500 of a remote server cannot be told from one of its gateway.
	if call.Outcome == record.Answered && err != nil && response.Status >= http.StatusInternalServerError && c.target.URL != "" && callkind.IsValid(call) {
		call.Outcome = record.Undelivered
	}
	c.upstream.afterCall(call, len(c.Record.Calls)+1)
	if response.Omitted {
		c.Skipped(record.FamilyResult, "the results outgrew what a record holds, and some large ones were not read")
	}
	if call.Outcome == record.Undelivered || call.Outcome == record.Unfinished {
		return c.noteUnjudged(call)
	}
	if c.undelivered = 0; call.Outcome != record.Answered {
		// A server that is still busy would make the next call look stalled too.
		conn.End(wire.ByKill)
	}
	return nil
}

// noteUnjudged records the gap that a call leaves if its answer never came through no
// fault of the server's. The error means that it is no use making more.
func (c *caller) noteUnjudged(call *record.Call) error {
	const mostInARow = 5
	isLost := call.Outcome == record.Undelivered
	c.gap(record.Gap{
		Family: record.FamilyResult, Failed: isLost && callkind.IsValid(call),
		Reason: fmt.Sprintf("the answer of %s was not seen: %s", display.Name(call.Name), call.Detail),
	})
	if isLost {
		c.undelivered++
	}
	if c.undelivered >= mostInARow {
		return fmt.Errorf("%d calls in a row did not get through, so no more were made", mostInARow)
	}
	return nil
}

func conclude(call *record.Call, response wire.Response, err error) {
	exceeded, overLimit := errors.AsType[*limit.Error](err)
	refusal, refused := errors.AsType[*wire.StatusError](err)
	switch {
	case err == nil:
		result, fault := response.Result(), response.Fault()
		call.Outcome, call.Bytes = record.Answered, len(cmp.Or(fault, result))
		if !response.Omitted {
			call.Result, call.Error = result.Compact(), fault.Compact()
		}
	case errors.Is(err, wire.ErrUndelivered):
		call.Outcome, call.Detail = record.Undelivered, err.Error()
	case errors.Is(err, wire.ErrUnfinished):
		call.Outcome, call.Detail = record.Unfinished, err.Error()
	case refused && refusal.Status >= http.StatusBadRequest:
		// A refusal by status alone, such as 403 for want of a scope, is an answer.
		call.Outcome, call.Detail = record.Answered, refusal.Error()
	case overLimit && exceeded.Flag == limit.CallFlag:
		call.Outcome, call.Detail = record.TimedOut, exceeded.Error()
	case overLimit:
		call.Outcome, call.Detail = record.Flooded, exceeded.Error()
	case refused, errors.As(err, new(*wire.ExitError)), errors.Is(err, wire.ErrHungUp):
		call.Outcome, call.Detail = record.Dropped, err.Error()
	default:
		// The system's own words would name a port.
		call.Outcome, call.Detail = record.Dropped, "the connection broke"
	}
}

// mark ties what the server does next to a call that is about to be made.
func (c *caller) mark(conn *wire.Conn, call *record.Call) {
	if process := processOf(conn); process != nil {
		moment := record.Moment{Phase: record.Calling, Call: len(c.Record.Calls) + 1}
		if call.Method == record.CallTool {
			moment.Tool = call.Name
		}
		process.Mark(moment)
	}
}

// waitForIdle lets a server finish what it began at start-up or in a call. One that never rests, or
// has very many tools, is waited for only so often.
func (c *caller) waitForIdle() {
	const mostWaits, costOfBusy = 1000, 200
	if process := processOf(c.conn); process != nil && c.waits < mostWaits {
		if c.waits++; !process.WaitForIdle() {
			c.waits += costOfBusy
		}
	}
}
