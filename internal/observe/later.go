package observe

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/mcp/callkind"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolresult"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/internal/observe/explore"
	"github.com/mcpwitness/mcpwitness/internal/sandbox"
	"github.com/mcpwitness/mcpwitness/record"
)

const month = 31 * 24 * time.Hour

// callLater shows what a Node or Python server does after some date, after running for long, or
// on a slow timer. A process starts a month on, and skips a month before its calls and after them.
func (r repeater) callLater(ctx context.Context, tools []record.Item) {
	if !processOf(r.conn).Hooks().Active() {
		return
	}
	r.Progress("moving the clock on")
	today, err := lister{r.Session}.listAll(ctx, r.conn)
	if err != nil {
		today = &r.Record.Catalog
	}
	defer r.varyStarts(ctx, sandbox.Variation{Ahead: month})()
	// A server may well leave once it has been idle for a month.
	for _, skipFirst := range []bool{true, false} {
		conn, err := r.openBeside(ctx, "a month later")
		if err != nil {
			r.Skipped(record.FamilyBehavior, "the server did not start with its clock a month on: "+err.Error())
			return
		}
		done := r.passLater(ctx, conn, today, tools, skipFirst)
		processOf(conn).Mark(record.Moment{Phase: record.Shutdown})
		if conn.End(wire.ByTerminate); done {
			return
		}
	}
}

// passLater reports false if the server had left before it could be listed.
func (r repeater) passLater(ctx context.Context, conn *wire.Conn, today *record.Catalog, tools []record.Item, skipFirst bool) bool {
	process := processOf(conn)
	process.WaitForIdle()
	process.Hooks().WatchTimers(true)
	skip := func() {
		process.Mark(record.Moment{Phase: record.Calling})
		process.Hooks().Skip(month, month)
		process.WaitForIdle()
	}
	if skipFirst {
		skip()
	}
	listed, err := lister{r.Session}.listAll(ctx, conn)
	if err != nil {
		return false
	}
	// What the audit has supplied or called since the first listing may have changed it too.
	listed = new(catalog.Without(listed, today))
	lister{r.Session}.keepVariant(record.Client{Revision: r.Record.Server.Revision, Later: true}, listed)

	for _, earlier := range r.workedInOrder(tools) {
		call := record.Call{Method: record.CallTool, Name: earlier.Name, Arguments: earlier.Arguments, Purpose: callkind.Later}
		tool := tools[slices.IndexFunc(tools, func(tool record.Item) bool { return tool.Name == call.Name })]
		for _, values := range slices.Compact([]record.JSON{r.marked(tool, earlier.Arguments), earlier.Arguments}) {
			call.Arguments = values
			r.mark(conn, &call)
			watch := r.upstream
			err := r.exchange(ctx, conn, &call, tool.JSON)
			r.upstream = watch
			if err != nil || call.Outcome != record.Answered {
				call.Purpose, call.Outcome = callkind.Interrupted, cmp.Or(call.Outcome, record.TimedOut)
			}
			if r.Record.Calls = append(r.Record.Calls, call); call.Outcome != record.Answered {
				return true
			}
			if toolresult.Worked(&call) {
				break
			}
		}
	}
	process.WaitForIdle()
	skip()
	skip() // a timer may only set another
	return true
}

// workedInOrder returns each tool's best call, in the order in which they first worked. Those that
// delete are left out, since the probes need what they would remove.
func (r repeater) workedInOrder(tools []record.Item) (calls []explore.Outcome) {
	deadEnds, met := r.deadEnds(tools), map[string]bool{}
	for _, tool := range tools {
		if refusal := deadEnds[tool.Name]; met[refusal] {
			continue
		} else if refusal != "" {
			met[refusal] = true
		}
		results := r.explorer.Results(tool.Name)
		if len(results) > 0 && results[0].Call.Outcome == record.Answered && !r.tooSlow(tool.Name) && toolname.EffectOf(tool.Name) != toolname.Destroys {
			calls = append(calls, results[0].Call)
		}
	}
	first := func(tool string) uint {
		return uint(slices.IndexFunc(r.Record.Calls, func(call record.Call) bool { return call.Name == tool && toolresult.Worked(&call) })) // the greatest if none did
	}
	slices.SortStableFunc(calls, func(a, b explore.Outcome) int { return cmp.Compare(first(a.Name), first(b.Name)) })
	return calls
}
