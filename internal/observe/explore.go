package observe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/mcp/callkind"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/internal/observe/arguments"
	"github.com/mcpwitness/mcpwitness/internal/observe/explore"
	"github.com/mcpwitness/mcpwitness/record"
)

// exercise makes the ordinary calls, and returns what has learnt from them.
func (s *Session) exercise(ctx context.Context) *caller {
	s.watchesCatalog = true
	calls := &caller{Session: s, slowTime: map[string]time.Duration{}}
	calls.waitForIdle()
	calls.furnish()
	calls.callTools(ctx)
	calls.enrichAnswers(ctx)
	if s.coverage != nil {
		s.coverage.Settle()
	}
	return calls
}

// callTools gets each allowed tool to work, if it can.
func (c *caller) callTools(ctx context.Context) {
	probe := &c.Record.Probe
	var allowed []record.Item
	allowed, probe.Skipped = toolname.Callable(&c.Record.Catalog, probe.Policy)
	c.exploring = &exploreSubject{caller: c, last: c.conn}
	c.explorer = explore.New(c.exploring, explore.Plan{
		Tools: allowed, Confined: c.blocksEgress(), Script: c.script,
		Progress: func(done, all int, tool string) { c.progressOf(ctx, "calling", done, all, tool) },
	})
	stopped := c.explorer.Run(ctx)

	telling := map[int]bool{}
	for _, tool := range allowed {
		results := c.explorer.Results(tool.Name)
		for index, result := range results {
			telling[result.Call.Number] = index == 0 || result.Worked
		}
		reason := c.unlisted(tool)
		switch {
		case slices.ContainsFunc(results, func(result explore.Result) bool { return result.Call.Made() }):
			continue
		case len(results) > 0:
			reason = fmt.Sprintf("%s: %v", callkind.NoArguments, results[0].Err)
		case reason == "" && stopped != nil:
			reason = stopped.Error()
		}
		probe.Skipped = append(probe.Skipped, record.Skipped{Tool: tool.Name, Reason: reason})
	}
	// A valid call that hangs or kills the server stays on its account, unless what we made up did it.
	for index := range c.Record.Calls {
		call := &c.Record.Calls[index]
		if call.Purpose == "" && !telling[index+1] && (call.Outcome == record.Answered || call.After != "") {
			call.Purpose = callkind.Exploring
		}
	}
	for _, problem := range c.explorer.FailedSetUp() {
		c.Skipped(record.FamilyResult, problem)
	}
	if stopped != nil {
		c.Failed(record.FamilyResult, stopped.Error())
	}
}

// revive makes a tool work again if it once did, and returns the arguments that got furthest.
func (c *caller) revive(ctx context.Context, tool string) record.JSON {
	before := len(c.Record.Calls)
	values := c.explorer.Revive(ctx, tool)
	for index := before; index < len(c.Record.Calls); index++ {
		c.Record.Calls[index].Purpose = cmp.Or(c.Record.Calls[index].Purpose, callkind.Exploring)
	}
	return values
}

// workedHints are a tool's hints, with the arguments that got furthest.
func (c *caller) workedHints(tool string) arguments.Hints {
	hints := c.Hints(tool)
	if results := c.explorer.Results(tool); len(results) > 0 {
		hints.Worked = results[0].Call.Arguments
	}
	return hints
}

// exploreSubject is a session as an [explore.Subject].
type exploreSubject struct {
	*caller
	// last is the connection that took the last call.
	last *wire.Conn
	// probe, once set, makes the calls. They are not kept, since the server may
	// by then hold a probe's payload.
	probe *escapeSubject
	// anyTool is set if the tools need not be listed.
	anyTool bool
}

func (e *exploreSubject) Try(ctx context.Context, tool record.Item, values record.JSON) (outcome explore.Outcome, err error) {
	conn, err := e.Conn(ctx) // a restart shows which tools are left
	if err != nil || !e.anyTool && e.unlisted(tool) != "" {
		return outcome, err
	}
	process, uses := processOf(conn), int64(0)
	if process != nil {
		uses = process.Link().Uses()
	}
	if request := (record.Call{Method: record.CallTool, Name: tool.Name, Arguments: values}); e.probe != nil {
		outcome.Call, err = e.probe.callBetween(ctx, request, tool.JSON)
	} else {
		outcome.Call, err = e.callAgainIfInterrupted(ctx, request, tool.JSON)
		outcome.Number = len(e.Record.Calls)
		outcome.NewCode = process != nil && process.Hooks().ReachedNewCode()
	}
	outcome.Spent = e.slowTime[tool.Name] > mostSearchTime
	outcome.Restarted, e.last = e.conn != e.last, e.conn
	outcome.Networked = process != nil && process.Link().Uses() > uses
	return outcome, err
}

func (e *exploreSubject) Repair(ctx context.Context, tool record.Item, failed *record.Call) bool {
	if e.probe != nil {
		return e.repairPaths(tool, failed)
	}
	return slices.ContainsFunc(e.repairs(ctx), func(repaired repair) bool { return repaired(tool, failed) })
}

// MayReuse allows a token that the server has just issued, and no secret that the audit knows of.
func (e *exploreSubject) MayReuse(text string) bool {
	masked := e.Redactor.Text(text)
	return strings.Count(masked, "[redacted:") == strings.Count(masked, "[redacted:"+string(record.Shaped))
}
