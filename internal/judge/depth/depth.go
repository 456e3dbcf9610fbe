// Package depth tells from a record how far each tool's calls got, why they got no
// further, and what to supply.
package depth

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/mcp/callkind"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolresult"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// Measure returns the depth of each listed tool, in order, and their sum.
func Measure(rec *record.Record) (report.Depth, []report.Tool) {
	attempts := attemptsByTool(rec)
	allowed := map[record.Pointer]bool{}
	if rec.Probe.Policy != "" {
		callable, _ := toolname.Callable(&rec.Catalog, rec.Probe.Policy)
		for _, tool := range callable {
			allowed[tool.Pointer] = true
		}
	}
	skipped := map[string]string{}
	for _, tool := range rec.Probe.Skipped {
		skipped[tool.Tool] = tool.Reason
	}

	sum, tools := report.Depth{}, []report.Tool{}
	if rec.Sandbox != nil {
		sum.Functions = rec.Sandbox.Functions
	}
	for item := range rec.Items(record.Tools) {
		var tool report.Tool
		made := attempts[item.Name]
		delete(attempts, item.Name) // a second tool of one name cannot be called
		if len(made) > 0 {
			tool = called(rec, made)
		} else {
			tool = uncalled(rec, allowed[item.Pointer], skipped[item.Name])
		}
		tool.Name = item.Name
		tools = append(tools, tool)

		sum.Tools++
		if len(made) > 0 || allowed[item.Pointer] {
			sum.Allowed++
		}
		if tool.Depth.Exercised() {
			sum.Exercised++
		}
		if tool.Depth == report.ToolSucceeded {
			sum.Succeeded++
			if tool.Simulated {
				sum.Simulated++
			}
		}
	}
	return sum, tools
}

// attempt is a valid call, with what the sandbox saw while it was under way.
type attempt struct {
	*record.Call
	events   []*record.Event
	contacts []*record.Contact
}

// attemptsByTool leaves out the experiments: a tool that accepts a bad argument or
// hides an upstream's failure has not thereby been seen to work.
func attemptsByTool(rec *record.Record) map[string][]*attempt {
	byTool, byNumber := map[string][]*attempt{}, map[int]*attempt{}
	for index := range rec.Calls {
		if call := &rec.Calls[index]; call.Tool() != "" && (callkind.IsValid(call) || call.Purpose == callkind.Repeat) {
			made := &attempt{Call: call}
			byTool[call.Name], byNumber[index+1] = append(byTool[call.Name], made), made
		}
	}
	if box := rec.Sandbox; box != nil {
		for index, event := range box.Events {
			if made := byNumber[event.Call]; made != nil && event.Phase == record.Calling && event.Actor == record.ByServer {
				made.events = append(made.events, &box.Events[index])
			}
		}
	}
	if network := rec.Network; network != nil {
		for index, contact := range network.Contacts {
			if made := byNumber[contact.Call]; made != nil && contact.Phase == record.Calling {
				made.contacts = append(made.contacts, &network.Contacts[index])
			}
		}
	}
	return byTool
}

func called(rec *record.Record, made []*attempt) report.Tool {
	if at := slices.IndexFunc(made, func(a *attempt) bool { return toolresult.Worked(a.Call) }); at >= 0 {
		// Some repeats share a moment, so the answer may be filed under an earlier one.
		return report.Tool{Depth: report.ToolSucceeded, Simulated: slices.ContainsFunc(made[:at+1], (*attempt).simulated)}
	}
	// The call that got furthest says best what is missing.
	made = slices.Clone(made)
	slices.SortStableFunc(made, func(a, b *attempt) int { return cmp.Compare(a.Purpose, b.Purpose) })
	tool, best := report.Tool{Depth: report.ToolFailed}, made[0]
	if at := slices.IndexFunc(made, (*attempt).reached); at >= 0 {
		tool.Depth, best = report.ToolReached, made[at]
	}
	said := toolresult.Text(best.Call)
	tool.Cause, tool.Remedy = diagnose(rec, best, said)
	tool.Simulated = best.simulated()
	tool.Detail = display.Clip(strings.Join(strings.Fields(display.Clip(said, longestError)), " "), longestDetail)
	return tool
}

// standIn names a missing program whose stand-in ran, or is "".
func (a *attempt) standIn() string {
	for _, event := range a.events {
		if event.Action == record.Run && event.Path == guestpath.StandIn && len(event.Args) > 0 {
			return path.Base(event.Args[0])
		}
	}
	return ""
}

func (a *attempt) simulated() bool {
	return a.standIn() != "" || slices.ContainsFunc(a.contacts, func(contact *record.Contact) bool { return contact.Handling == record.Simulated })
}

func uncalled(rec *record.Record, allowed bool, reason string) report.Tool {
	tool := report.Tool{Depth: report.ToolNotCalled, Detail: reason}
	switch policy := rec.Probe.Policy; {
	case policy == "":
		tool.Cause, tool.Remedy = report.CauseNotRun, "audit the server itself, with its command after --"
	case allowed && strings.HasPrefix(reason, callkind.NoArguments):
		tool.Depth, tool.Cause, tool.Remedy = report.ToolFailed, report.CauseInvalidArguments, argumentsRemedy
	case allowed:
		tool.Cause, tool.Remedy = report.CauseStopped, "raise --timeout if time ran out; otherwise find why the server stopped answering"
	case policy == record.ProbeAll:
		tool.Cause, tool.Remedy = report.CausePolicy, "give each tool a name of its own"
	case policy == record.ProbeNone:
		tool.Cause, tool.Remedy = report.CausePolicy, "give --probe readonly, or --probe all where no write can do harm"
	default:
		tool.Cause, tool.Remedy = report.CausePolicy, "give --probe all where no write can do harm"
	}
	return tool
}
