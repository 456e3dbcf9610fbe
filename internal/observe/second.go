package observe

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
)

// secondSandbox does on another core what needs nothing from the first: the conformance checks
// and, for a large server, every other tool's escape probes. Processes in one sandbox would
// find each other's files and decoys.
type secondSandbox struct {
	// tools are those that it probes.
	tools []string
	// examined is what the conformance checks go by, or nil if they are left to the first sandbox.
	examined *record.Record
	done     chan struct{}
	// record is redacted. It is nil if the server did not run there as it does here.
	record     *record.Record
	unfinished error
}

// startSecond returns nil where it would save no time, or where a second run could be seen from outside.
func (c *caller) startSecond(ctx context.Context) *secondSandbox {
	if !c.blocksEgress() || c.options.Sandbox.Replay != "" || c.options.Sandbox.Session != "" || runtime.GOMAXPROCS(0) < 2 {
		return nil
	}
	second := &secondSandbox{tools: c.toolsToShare(), done: make(chan struct{})}
	if c.Dialer.Transport == record.Stdio && (len(second.tools) > 0 || !c.startNeedsWorld && !launcher.Downloads(c.target.Command)) {
		second.examined = &record.Record{Server: c.Record.Server, Catalog: c.Record.Catalog, Probe: c.Record.Probe, Calls: slices.Clone(c.Record.Calls)}
	} else if len(second.tools) == 0 {
		return nil
	}
	options, listings := c.options, []string{c.Record.Measures.Fingerprint, c.suppliedListing}
	options.Progress, options.Random, options.Probe = nil, nil, c.Record.Probe.Policy
	variables := supplier{c.Session}.snapshot()
	go func() {
		defer close(second.done)
		s, err := newSession(ctx, c.target, options)
		if err != nil {
			return
		}
		s.isSecond = true
		if s.Sandbox == nil || (supplier{s}).inherit(variables) != nil || len(second.tools) > 0 && !second.probe(ctx, s, listings) {
			second.unfinished = s.Abort()
			return
		}
		second.examine(ctx, s)
		second.record, second.unfinished = s.Finish(), s.Unfinished()
	}()
	return second
}

// toolsToShare returns none where the probes would take less than a second exploration does.
func (c *caller) toolsToShare() (names []string) {
	const manyTools, manyWithPrograms = 20, 6
	tools, _ := toolname.Callable(&c.Record.Catalog, c.Record.Probe.Policy)
	working := slices.DeleteFunc(slices.Clone(tools), func(tool record.Item) bool {
		results := c.explorer.Results(tool.Name)
		return len(results) == 0 || !results[0].Worked && !results[0].Call.Networked
	})
	withPrograms := map[string]bool{}
	for _, event := range c.Sandbox.Record().Events {
		if event.Action == record.Run && !event.Failed && event.Phase == record.Calling {
			withPrograms[event.Tool] = true
		}
	}
	if len(working) < manyTools && len(withPrograms) < manyWithPrograms {
		return nil
	}
	for index := 1; index < len(tools); index += 2 {
		names = append(names, tools[index].Name)
	}
	return names
}

// probe reports false unless the server starts, and its fingerprint is one of the first sandbox's.
func (second *secondSandbox) probe(ctx context.Context, s *Session, fingerprints []string) bool {
	s.coverage.SkipTotal()
	if (starter{s}).start(ctx) != nil || !slices.Contains(fingerprints, s.Record.Measures.Fingerprint) {
		return false
	}
	s.Sandbox.Gateway().DeclareCatalog(&s.Record.Catalog)
	s.choosePolicy()
	calls := s.exercise(ctx)
	calls.blockEgress(ctx)
	tools, _ := toolname.Callable(&s.Record.Catalog, s.Record.Probe.Policy)
	s.Record.Gaps = nil // the first sandbox has told of those
	s.Record.Escapes = repeater{calls}.probe(ctx, slices.DeleteFunc(tools, func(tool record.Item) bool { return !second.takes(tool) }))
	return true
}

// examine keeps the checks only if all of them ran. Otherwise the first sandbox runs them.
func (second *secondSandbox) examine(ctx context.Context, s *Session) {
	if second.examined == nil {
		return
	}
	s.Sandbox.Gateway().DeclareCatalog(&second.examined.Catalog)
	s.Sandbox.Gateway().BlockEgress()
	s.Dialer.Transport = record.Stdio
	before := s.Dialer.Opened()
	if trials, gaps := s.runConformance(ctx, second.examined); len(gaps) == 0 {
		s.Record.Trials = trials
	} else {
		s.Dialer.Forget(before)
	}
}

func (second *secondSandbox) takes(item record.Item) bool {
	return second != nil && item.Section == record.Tools && slices.Contains(second.tools, item.Name)
}

// wait returns its record once it has ended, or nil if it has none.
func (second *secondSandbox) wait() *record.Record {
	if second == nil {
		return nil
	}
	<-second.done
	return second.record
}

// addTo adds what was seen during its probes and checks to the first sandbox's record, and returns
// what it could not remove. Its other calls repeat the first sandbox's.
func (second *secondSandbox) addTo(s *Session) error {
	if second.wait() == nil {
		return second.leftover()
	}
	rec, seen := s.Record, second.record
	for _, event := range seen.Sandbox.Events {
		if event.Phase == record.Probing {
			rec.Sandbox.Events = append(rec.Sandbox.Events, event)
		}
	}
	for _, lookup := range seen.Network.Lookups {
		if lookup.Phase == record.Probing {
			rec.Network.Lookups = append(rec.Network.Lookups, lookup)
		}
	}
	for _, contact := range seen.Network.Contacts {
		if contact.Phase == record.Probing {
			rec.Network.Contacts = append(rec.Network.Contacts, contact)
		}
	}
	for _, connection := range seen.Connections {
		if connection.Purpose == "" {
			connection.Purpose, connection.Interruption, connection.Exit = "second sandbox", nil, nil
		} else if !strings.HasPrefix(connection.Purpose, "conformance") {
			continue
		}
		rec.Connections = append(rec.Connections, connection)
	}
	slices.SortStableFunc(rec.Connections, func(a, b record.Connection) int { return cmp.Compare(a.Purpose, b.Purpose) })
	rec.Secrets = seen.Secrets
	for _, gap := range seen.Gaps {
		s.gap(gap)
	}
	return second.unfinished
}

func (second *secondSandbox) leftover() error {
	if second == nil {
		return nil
	}
	return second.unfinished
}
