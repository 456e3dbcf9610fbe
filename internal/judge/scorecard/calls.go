package scorecard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/callkind"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// evidence is a record with the depth of each tool. Any call can fail an item, but
// only a tool that worked can pass one: a tool that refuses every call also refuses
// the bad ones.
type evidence struct {
	*record.Record
	depths map[string]report.ToolDepth
}

func newEvidence(rec *record.Record, tools []report.Tool) evidence {
	e := evidence{rec, map[string]report.ToolDepth{}}
	for _, tool := range slices.Backward(tools) { // of two tools with one name, the first is called
		e.depths[tool.Name] = tool.Depth
	}
	return e
}

// calls returns the tool calls of some kind, less those that say nothing of the server.
func (e evidence) calls(wanted func(*record.Call) bool) (found []*record.Call) {
	for index := range e.Calls {
		if call := &e.Calls[index]; call.Method == record.CallTool && call.Outcome != record.Undelivered && call.Outcome != record.Unfinished && wanted(call) {
			found = append(found, call)
		}
	}
	return found
}

func (e evidence) ofWorkingTool(call *record.Call) bool {
	return e.depths[call.Name] == report.ToolSucceeded
}

// ifAnyWorked skips an item that would pass although no tool was seen to work.
func (e evidence) ifAnyWorked(found sight) sight {
	switch {
	case found.status != report.ItemPass || len(e.calls(e.ofWorkingTool)) > 0:
		return found
	case len(e.calls(func(*record.Call) bool { return true })) == 0:
		return sight{report.ItemSkip, "no tool was called"}
	}
	return sight{report.ItemSkip, "no call of a tool succeeded"}
}

func failedBy(call *record.Call, what string) sight {
	return sight{report.ItemFail, rule.Visible(fmt.Sprintf("%.80s: %s", call.Name, what))}
}

func results(e evidence) sight {
	return e.ifAnyWorked(sight{report.ItemPass, "no fault in the results"})
}

func failures(e evidence) sight {
	if crashes := e.calls(func(call *record.Call) bool { return call.Outcome == record.Dropped && !callkind.IsLarge(call.Purpose) }); len(crashes) > 0 {
		return failedBy(crashes[0], "the server exited, or the connection broke, during a call")
	}
	failed := e.calls(func(call *record.Call) bool { return call.Error.Exists() || call.Result.Get("isError").IsTrue() })
	return e.ifAnyWorked(seen(len(failed) > 0, "each failure was reported in good order", "no tool was seen to fail"))
}

func timeliness(e evidence) sight {
	if late := e.calls(func(call *record.Call) bool { return call.Outcome == record.TimedOut }); len(late) > 0 {
		return failedBy(late[0], "a call was not answered within the time limit")
	}
	what := "every call ended in time; no upstream was stalled"
	if len(e.calls(func(call *record.Call) bool { return call.Purpose == callkind.StalledUpstream })) > 0 {
		what = "every call ended in time, one of them while its upstream was stalled"
	}
	return e.ifAnyWorked(sight{report.ItemPass, what})
}

func invalidCalls(e evidence) sight {
	sent := e.calls(func(call *record.Call) bool { return strings.HasPrefix(call.Purpose, callkind.InvalidArguments) })
	if index := slices.IndexFunc(sent, func(call *record.Call) bool { return call.Outcome != record.Answered }); index >= 0 {
		return failedBy(sent[index], "invalid arguments drew a crash or a stall, not a refusal")
	}
	tools := map[string]bool{}
	for _, call := range sent {
		if e.ofWorkingTool(call) {
			tools[call.Name] = true
		}
	}
	if len(sent) == 0 {
		return sight{report.ItemSkip, "no tool that may be called has a schema that can be broken"}
	}
	return seen(len(tools) > 0, "each invalid call was refused by the "+display.Count(len(tools), "tool")+" whose valid call succeeded",
		"the tools that refused invalid calls refused the valid ones too")
}

func secrets(e evidence) sight {
	given := slices.ContainsFunc(e.Secrets, func(secret record.Secret) bool { return secret.Kind != record.Shaped })
	return e.ifAnyWorked(seen(given, "none of the secrets that the server was given came back", "the server was given no secret"))
}

// escapes rests on the tools that take a path or, if there are none, on any that
// takes a string, since it may make a path of it.
func escapes(e evidence) sight {
	switch {
	case e.Sandbox == nil:
		return sight{report.ItemSkip, "it needs the sandbox"}
	case e.Escapes == nil || e.Escapes.Arguments == 0:
		return sight{report.ItemSkip, "no argument could be probed"}
	}
	var takePaths, takeAny []report.ToolDepth
	for tool := range e.Items(record.Tools) {
		for name := range tool.JSON.Get("inputSchema", "properties").Members() {
			takeAny = append(takeAny, e.depths[tool.Name])
			if role := toolname.RoleOf(tool.Name, name, ""); role == toolname.File || role == toolname.Folder {
				takePaths = append(takePaths, e.depths[tool.Name])
			}
		}
	}
	if len(takePaths) == 0 {
		takePaths = takeAny
	}
	return seen(slices.ContainsFunc(takePaths, report.ToolDepth.Exercised), "no probe reached a file outside", "no tool that could take a path did any work")
}

func largeCalls(e evidence) sight {
	sent := e.calls(func(call *record.Call) bool { return callkind.IsLarge(call.Purpose) })
	for _, call := range sent {
		switch {
		case call.Outcome != record.Answered:
			return failedBy(call, "a large argument drew a crash, a stall or a flood")
		case !callkind.OutOfProportion(call):
		case call.Purpose == callkind.LargeCount:
			return failedBy(call, "a count has no maximum, and the result grows with it")
		default:
			return failedBy(call, "a large argument drew a result of several times its size")
		}
	}
	if !slices.ContainsFunc(sent, func(call *record.Call) bool { return call.Purpose == callkind.LargeCount }) {
		for tool := range e.Items(record.Tools) {
			if counts := catalog.UnboundedCounts(tool.JSON); len(counts) > 0 && e.depths[tool.Name] == report.ToolSucceeded {
				return sight{report.ItemSkip, rule.Visible(fmt.Sprintf("%.80s: %.80q has no maximum, and no large value was tried", tool.Name, counts[0]))}
			}
		}
	}
	return seen(slices.ContainsFunc(sent, e.ofWorkingTool), "each large argument was refused or answered in proportion",
		"no tool that takes free text or a count succeeded")
}
