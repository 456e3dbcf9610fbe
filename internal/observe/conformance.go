package observe

import (
	"cmp"
	"context"
	"net/http"

	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/internal/observe/conform"
	"github.com/mcpwitness/mcpwitness/record"
)

// checkConformance tests the server's conformance. It uses up the session's connection,
// so it is the audit's last step.
func (s *Session) checkConformance(ctx context.Context) {
	s.Progress("testing conformance")
	if s.Record.Target.ServerURL == "" {
		s.Record.Target.AllInterfaces = conform.OnAllInterfaces(s.target.URL)
	}
	var gaps []string
	if !s.takeTrials() {
		s.Record.Trials, gaps = s.runConformance(ctx, s.Record)
	}
	for _, reason := range gaps {
		if s.Sandbox != nil && s.Sandbox.Intervention() == record.GatewayClosed {
			reason += ", after " + record.GatewayClosed.Clause()
		}
		s.Skipped(record.FamilyProtocol, reason)
	}
	if len(gaps) == 0 { // or else the server is gone, or has asked for quiet
		authorizer{s}.readPublished(ctx)
	}
	if s.Record.Probe.Policy == record.ProbeNone {
		s.Skipped(record.FamilyProtocol, "the policy allows no calls, so the handling of bad ones was not tested")
	}
}

// takeTrials closes the connection and records the checks, if the second sandbox was to run
// them. It reports whether there are any.
func (s *Session) takeTrials() bool {
	if s.second == nil || s.second.examined == nil {
		return false
	}
	processOf(s.conn).Mark(record.Moment{Phase: record.Shutdown})
	s.conn.Close()
	if seen := s.second.wait(); seen != nil {
		s.Record.Trials = seen.Trials
	}
	return len(s.Record.Trials) > 0
}

// runConformance checks the server whose catalog and calls are in a record.
func (s *Session) runConformance(ctx context.Context, examined *record.Record) (trials []record.Trial, gaps []string) {
	subject := &conform.Subject{
		Dialer: s.Dialer, Record: examined, Session: s.conn, AllRevisions: s.options.AllRevisions,
		Opened: func(conn *wire.Conn) {
			if process := processOf(conn); process != nil {
				process.Mark(record.Moment{Phase: record.Probing})
			}
		},
	}
	client, next := cmp.Or(s.options.HTTPClient, http.DefaultClient), record.Shutdown
	if s.Record.Target.ServerURL != "" {
		client, next = s.Dialer.Client, record.Probing // the checks go to the same process
	}
	if s.Sandbox != nil {
		s.Sandbox.StopHooks()
	}
	if s.conn != nil && processOf(s.conn) != nil {
		processOf(s.conn).Mark(record.Moment{Phase: next})
	}
	if len(s.Record.Target.Headers) > 0 {
		subject.Anonymous = client
	}
	return conform.Run(ctx, subject)
}
