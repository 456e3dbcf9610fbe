package observe

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/catalog"
	"github.com/mcpwitness/mcpwitness/internal/display"
	"github.com/mcpwitness/mcpwitness/internal/observe/escape"
	"github.com/mcpwitness/mcpwitness/internal/observe/sandbox"
	"github.com/mcpwitness/mcpwitness/internal/observe/sandbox/gateway"
	"github.com/mcpwitness/mcpwitness/internal/observe/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

const (
	// Each tool is called this many more times, or fewer if all of them together
	// would pass mostRepeats.
	repeats     = 11
	mostRepeats = 2000
	// A tool that takes longer than slowCall is not called again.
	slowCall = time.Second
)

// The purposes of the calls that press a server.
const (
	repeated        = "repeat"
	upstreamFailing = "upstream-failing"
)

// press does what is safe only where nothing can get out: it repeats the calls,
// and runs the escape probes. The gateway stays shut from here on, because a
// server may keep what a probe told it.
func (s *Session) press(ctx context.Context) {
	if s.Sandbox == nil {
		return
	}
	if s.Record.Probe.Policy == record.ProbeNone {
		s.Skipped("behavior", "only start-up was watched, since the policy allows no calls")
		return
	}
	s.Sandbox.Gateway().Seal()
	tools, _ := Callable(&s.Record.Catalog, s.Record.Probe.Policy)
	if err := s.repeatCalls(ctx, tools); err != nil {
		s.Skipped("behavior", "the calls were not all repeated, and no escape was probed: "+err.Error())
		return
	}
	s.relistTools(ctx)
	s.probeEscapes(ctx, tools)
	s.relistTools(ctx)
}

// repeatCalls catches a server that turns after a few calls, and one whose error
// path does what its ordinary path does not.
func (s *Session) repeatCalls(ctx context.Context, tools []record.Item) error {
	times := min(repeats, max(2, mostRepeats/max(1, len(tools))))
	for index, tool := range tools {
		first := slices.IndexFunc(s.Record.Calls, func(call record.Call) bool { return call.Tool() == tool.Name && call.Purpose == "" })
		if first < 0 || s.Record.Calls[first].Outcome != record.Answered || s.slow[tool.Name] {
			continue
		}
		s.Progress("repeating %d of %d: %s", index+1, len(tools), tool.Name)
		if err := s.repeat(ctx, s.Record.Calls[first], tool.JSON, times); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) repeat(ctx context.Context, last record.Call, definition record.JSON, times int) error {
	networked := false
	again := func(purpose string, upstream gateway.Upstream, ownMoment bool) error {
		call := record.Call{Method: last.Method, Name: last.Name, Arguments: last.Arguments, Purpose: purpose}
		conn, err := s.Conn(ctx)
		if err != nil {
			return err
		}
		link := Watched(conn).Link()
		link.SetUpstream(upstream)
		defer link.SetUpstream(gateway.Answering)
		if ownMoment {
			s.mark(conn, &call)
		}
		uses := link.Uses()
		if err := s.exchange(ctx, conn, &call, definition); err != nil {
			return err
		}
		networked = networked || link.Uses() > uses
		if ownMoment || call.Result != last.Result || call.Error != last.Error || call.Outcome != last.Outcome {
			s.Record.Calls = append(s.Record.Calls, call)
		}
		last = call
		return nil
	}
	// The second repeat shows what is this tool's own work and not the late work of
	// another. The rest share its moment, so that only new events are kept.
	for count := 1; count <= times && last.Outcome == record.Answered && !s.slow[last.Name]; count++ {
		if err := again(repeated, gateway.Answering, count <= 2); err != nil {
			return err
		}
	}
	s.awaitRest()
	if networked && last.Outcome == record.Answered {
		defer s.awaitRest()
		return again(upstreamFailing, gateway.Failing, true)
	}
	return nil
}

// relistTools looks once more for a change of words, unless one has been seen.
func (s *Session) relistTools(ctx context.Context) {
	if s.Record.Relisted != nil {
		return
	}
	// A server that gets its tools from upstream has none now, which is no change.
	again := s.Record.Catalog
	var err error
	if again.Tools, err = s.list(ctx, record.Tools); err == nil && len(again.Tools) > 0 && catalog.Fingerprint(&again) != s.Record.Measures.Fingerprint {
		catalog.Compact(&again)
		s.Record.Relisted = &again
	}
}

func (s *Session) probeEscapes(ctx context.Context, tools []record.Item) {
	seen := s.Sandbox.Record()
	plan := escape.Plan{Project: cmp.Or(seen.Project, seen.Home), Given: seen.Given, Hints: s.Hints, Marker: sandbox.MarkerPath, Progress: s.Progress}
	for _, event := range seen.Events {
		switch {
		case event.Failed || event.Decoy || event.Actor != record.ByServer:
		case event.Action == record.MakeDir:
			plan.Used = append(plan.Used, event.Path)
		case event.Action == record.Read || event.Action == record.Write:
			plan.Used = append(plan.Used, path.Dir(event.Path))
		}
	}
	for index, tool := range tools {
		if schema := s.learnt[tool.Name]; schema.Exists() {
			tools[index].JSON = tool.JSON.With("inputSchema", schema)
		}
	}
	var stalled []record.Skipped
	for _, item := range slices.AppendSeq(slices.Clone(tools), s.Record.Items(record.Prompts, record.Resources, record.ResourceTemplates)) {
		if slices.ContainsFunc(s.Record.Calls, func(call record.Call) bool {
			return call.Name == item.Name && call.Outcome == record.TimedOut && !isStrain(&call)
		}) {
			stalled = append(stalled, record.Skipped{Tool: item.Name, Reason: "it gave no answer to an ordinary call"})
		} else {
			plan.Entries = append(plan.Entries, item)
		}
	}
	s.Record.Escapes = escape.Run(ctx, &escapeSubject{Sandbox: s.Sandbox, session: s}, plan)
	s.Record.Escapes.Untried = append(stalled, s.Record.Escapes.Untried...)

	var reasons []string
	names := map[string][]string{}
	for _, untried := range s.Record.Escapes.Untried {
		if names[untried.Reason] == nil {
			reasons = append(reasons, untried.Reason)
		}
		names[untried.Reason] = append(names[untried.Reason], untried.Tool)
	}
	for _, reason := range reasons {
		s.Skipped("behavior", fmt.Sprintf("escape probes left out some or all of %s: %s", display.List(names[reason], 5), reason))
	}
}

// escapeSubject is a session as an [escape.Subject].
type escapeSubject struct {
	*sandbox.Sandbox
	session *Session
	// last is the connection that took the last call.
	last *wire.Conn
}

func (e *escapeSubject) Call(ctx context.Context, call record.Call, definition record.JSON, upstream gateway.Upstream) (escape.Aftermath, error) {
	conn, err := e.session.Conn(ctx)
	if err != nil {
		return escape.Aftermath{}, err
	}
	process := Watched(conn)
	// What came after the last answer may be a proof too, so it is carried over.
	late := process.Mark(record.Moment{Phase: record.Probing, Tool: call.Tool()})
	if e.last != conn {
		late = nil
	}
	e.last = conn
	link := process.Link()
	link.SetUpstream(upstream)
	defer link.SetUpstream(gateway.Answering)
	uses := link.Uses()
	if err := e.session.exchange(ctx, conn, &call, definition); err != nil {
		return escape.Aftermath{}, err
	}
	return escape.Aftermath{Call: call, Events: process.Events(), Late: late, Heard: link.Heard(), Networked: link.Uses() > uses}, nil
}

func (e *escapeSubject) Settle(ctx context.Context) escape.Aftermath {
	if e.last == nil {
		return escape.Aftermath{}
	}
	select {
	case <-time.After(150 * time.Millisecond):
	case <-ctx.Done():
	}
	return escape.Aftermath{Late: Watched(e.last).Events(), Heard: Watched(e.last).Link().Heard()}
}
