package observe

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/mcp/callkind"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/internal/observe/probe"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/sandbox"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/gateway"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/hooks"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/upstream"
	"github.com/mcpwitness/mcpwitness/record"
)

// probeEscapes probes the tools, prompts and resources, with the second sandbox if there is one.
func (r repeater) probeEscapes(ctx context.Context, tools []record.Item) {
	entries := slices.AppendSeq(slices.Clone(tools), r.Record.Items(record.Prompts, record.Resources, record.ResourceTemplates))
	found := r.probe(ctx, slices.DeleteFunc(slices.Clone(entries), r.second.takes))
	if slices.ContainsFunc(tools, r.second.takes) {
		r.Progress("waiting for the second sandbox")
		var others *record.Escapes
		if seen := r.second.wait(); seen != nil {
			others = seen.Escapes
		} else {
			others = r.probe(ctx, slices.DeleteFunc(entries, func(item record.Item) bool { return !r.second.takes(item) }))
		}
		found.Arguments, found.Calls = found.Arguments+others.Arguments, found.Calls+others.Calls
		found.Proofs, found.Untried = append(found.Proofs, others.Proofs...), append(found.Untried, others.Untried...)
	}
	r.Record.Escapes = found

	var byReason display.Groups[string, string]
	for _, untried := range found.Untried {
		byReason.Add(untried.Reason, untried.Tool)
	}
	for reason, names := range byReason.All() {
		r.Skipped(record.FamilyBehavior, fmt.Sprintf("escape probes left out some or all of %s: %s", display.List(names, 5), reason))
	}
}

func (r repeater) probe(ctx context.Context, entries []record.Item) *record.Escapes {
	seen := r.Sandbox.Record()
	plan := probe.Plan{
		Project: cmp.Or(seen.Project, seen.Home), Given: seen.Given, Home: seen.Home, Hints: r.workedHints, Revive: r.revive,
		Progress: func(step string, done, all int, entry string) { r.progressOf(ctx, step, done, all, entry) },
	}
	plan.Before, plan.Following = r.explorer.Before, r.explorer.Following
	r.describeTools(&plan, seen)
	for _, event := range seen.Events {
		switch {
		case event.Failed || event.Decoy || event.Actor != record.ByServer:
		case event.Action == record.MakeDir:
			plan.Used = append(plan.Used, event.Path)
		case event.Action == record.Read || event.Action == record.Write:
			plan.Used = append(plan.Used, path.Dir(event.Path))
		}
	}
	timedOut := map[string]bool{}
	for _, call := range r.Record.Calls {
		if call.Outcome == record.TimedOut && !hasBadInput(&call) {
			timedOut[call.Name] = true
		}
	}
	var stalled []record.Skipped
	for _, item := range entries {
		if reason := r.unlisted(item); reason != "" && item.Section == record.Tools {
			stalled = append(stalled, record.Skipped{Tool: item.Name, Reason: reason})
		} else if timedOut[item.Name] {
			stalled = append(stalled, record.Skipped{Tool: item.Name, Reason: "it gave no answer to an ordinary call"})
		} else {
			plan.Entries = append(plan.Entries, item)
		}
	}
	r.upstream.probing = true
	subject := &escapeSubject{Sandbox: r.Sandbox, session: r.caller}
	plan.Answered, plan.MarkAnswers = r.answeredCalls(), func(marker upstream.Marker) { subject.answers.Marker = marker }
	r.exploring.probe = subject
	var hidden []record.HiddenTool
	if !r.isSecond {
		hidden = seeker{r.caller, subject}.findHidden(ctx)
	}
	found := probe.Run(ctx, subject, plan)
	found.HiddenTools = hidden
	r.upstream.probing = false
	found.Untried = append(stalled, found.Untried...)
	return found
}

// describeTools tells the plan what the ordinary calls have shown of each tool.
func (r repeater) describeTools(plan *probe.Plan, seen *record.Sandbox) {
	const mostAsking = 3
	words, _ := r.restrictions()
	plan.ReadOnly = slices.ContainsFunc(words, asksReadOnly().MatchString)
	plan.Tools, _ = toolname.Callable(&r.Record.Catalog, r.Record.Probe.Policy)
	plan.Running, plan.DeadEnds = map[string]bool{}, r.deadEnds(plan.Tools)
	// A file that every tool opens is the store itself.
	acting, openers := map[string]bool{}, map[string]map[string]bool{}
	for _, event := range seen.Events {
		call := record.Call{}
		if event.Call > 0 && event.Call <= len(r.Record.Calls) {
			call = r.Record.Calls[event.Call-1]
		}
		if event.Action == record.Run {
			plan.Running[event.Tool], acting[event.Tool] = true, true
		} else if !strings.Contains(event.Path, "*") && !strings.Contains(string(call.Arguments), path.Base(event.Path)) && callkind.IsValid(&call) {
			if openers[event.Path] == nil {
				openers[event.Path] = map[string]bool{}
			}
			openers[event.Path][event.Tool] = true
		}
	}
	for _, tools := range openers {
		for tool := range tools {
			acting[tool] = acting[tool] || len(tools) <= 2
		}
	}
	sites := r.sitesByTool()
	for _, tool := range plan.Tools {
		results := r.explorer.Results(tool.Name)
		if len(results) > 0 && (acting[tool.Name] || results[0].Call.Networked || !results[0].Worked) {
			plan.Acting = append(plan.Acting, tool.Name)
		}
		downloads := toolname.Vocabulary("download fetch export").HasAny(toolname.Words(tool.Name))
		if len(sites[tool.Name]) > 0 && !plan.Running[tool.Name] && (len(plan.Asking) < mostAsking && !r.isSecond || downloads) {
			plan.Asking = append(plan.Asking, tool.Name)
		}
	}
}

var asksReadOnly = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)read[-_]?only\w*(?:=(?:true|1|yes))?$`) })

// escapeSubject is a session as an [probe.Subject].
type escapeSubject struct {
	*sandbox.Sandbox
	session *caller
	// last is the connection that took the last call.
	last    *wire.Conn
	answers upstream.Variation
	// resident is the memory that the server used before any flood.
	resident int64
	// between holds what was seen in calls that were no probes. It may hold a proof too.
	between probe.CallResult
}

// callBetween makes a call between two probes.
func (e *escapeSubject) callBetween(ctx context.Context, call record.Call, definition record.JSON) (record.Call, error) {
	after, err := e.Call(ctx, call, definition, gateway.Answering)
	e.between = after
	return after.Call, err
}

func (e *escapeSubject) Call(ctx context.Context, call record.Call, definition record.JSON, upstream gateway.Upstream) (probe.CallResult, error) {
	conn, err := e.session.Conn(ctx)
	if err != nil {
		return probe.CallResult{}, err
	}
	process := processOf(conn)
	// What came after the last answer may be a proof too, so it is carried over.
	late := process.Mark(record.Moment{Phase: record.Probing, Tool: call.Tool()})
	if e.last != conn {
		process.Hooks().Rest()
		late = nil
	}
	e.last = conn
	defer process.Link().Vary(e.answers)()
	networked, err := e.session.exchangeWith(ctx, upstream, conn, &call, definition)
	if err != nil {
		return probe.CallResult{}, err
	}
	late, heard := slices.Concat(e.between.Late, late), slices.Concat(e.between.Heard, process.Link().Heard())
	e.between = probe.CallResult{}
	return probe.CallResult{Call: call, Events: process.Events(), Late: late, Heard: heard, Requests: process.Link().Made(), Statements: process.Hooks().Statements(), Networked: networked}, nil
}

func (e *escapeSubject) Trace(call func()) []hooks.Site {
	if e.last == nil || e.last.Err() != nil || !processOf(e.last).Hooks().Active() {
		return nil
	}
	return processOf(e.last).Hooks().Trace(call)
}

func (e *escapeSubject) Flood(size int64, call func()) int64 {
	if e.last == nil || e.last.Err() != nil {
		return 0
	}
	// The server must not come near the limit at which it would be killed.
	process := processOf(e.last)
	size = min(size, cmp.Or(e.session.options.Sandbox.MemoryBytes, sandbox.DefaultLimits().MemoryBytes)/8)
	if e.resident == 0 {
		e.resident = process.ResidentBytes()
	}
	var held atomic.Int64
	defer process.Link().Flood(size, func() {
		if process.ResidentBytes()-e.resident > size*3/4 {
			held.Store(size)
		}
	})()
	call()
	return held.Load()
}

func (e *escapeSubject) ReachedNewCode() bool {
	return e.last != nil && processOf(e.last).Hooks().ReachedNewCode()
}

func (e *escapeSubject) Settle(ctx context.Context) probe.CallResult {
	if e.last == nil {
		return probe.CallResult{}
	}
	select {
	case <-time.After(150 * time.Millisecond):
	case <-ctx.Done():
	}
	return probe.CallResult{Late: append(e.between.Late, processOf(e.last).Events()...), Heard: processOf(e.last).Link().Heard()}
}
