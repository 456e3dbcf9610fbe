// Package conform puts a server through the checks that show whether it keeps to
// the protocol, and writes down how it took each one.
//
// A command gets two more processes, side by side, so that a check that kills one
// costs the audit nothing. A URL gets a fixed list of requests, one at a time.
package conform

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

// Subject is a server whose catalog has been listed and whose tools have been called.
type Subject struct {
	Dialer *wire.Dialer
	// Record is only read.
	Record *record.Record
	// Session is the connection that listed the catalog, which the checks use up. A command needs none.
	Session *wire.Conn
	// Anonymous reaches the URL with none of the user's credentials. It is nil if
	// the audit used none.
	Anonymous *http.Client
	// AllRevisions asks for every revision, and not only the newest of each era.
	AllRevisions bool
	// Opened is told of each connection that the checks have opened.
	Opened func(*wire.Conn)
}

// Run returns the checks, in an order that does not vary, and the reason for
// each part that could not be run.
func Run(ctx context.Context, subject *Subject) (trials []record.Trial, gaps []string) {
	spoken := subject.Record.Server.Revision
	legacy := min(spoken, record.Revision20251125)
	own := &lane{Subject: subject, purpose: "conformance", revision: spoken, ending: bySignal(wire.ByTerminate), plan: (*lane).examine}
	other := &lane{Subject: subject, purpose: "conformance, negotiation", revision: legacy, ending: bySignal(wire.ByInterrupt), plan: (*lane).negotiate}
	lanes := []*lane{own, other}
	for _, revision := range record.Revisions() {
		if subject.AllRevisions && revision < legacy {
			lanes = append(lanes, &lane{Subject: subject, purpose: "conformance, " + string(revision), revision: revision, ending: wire.ByStdin, plan: (*lane).revisit})
		}
	}

	if subject.Dialer.Transport == record.Stdio {
		sideBySide(ctx, subject.Session, lanes)
	} else {
		// Some servers hold one session at a time.
		own.conn = subject.Session
		for _, l := range lanes {
			l.run(ctx)
		}
	}
	for _, l := range lanes {
		for _, t := range l.trials {
			trials = append(trials, *t)
		}
		if l.stopped != nil {
			gaps = append(gaps, fmt.Sprintf("not every conformance check of %s ran: %v", l.revision, l.stopped))
		}
	}
	return trials, gaps
}

func sideBySide(ctx context.Context, session *wire.Conn, lanes []*lane) {
	var running sync.WaitGroup
	if session != nil {
		running.Go(session.Close)
	}
	for group := range slices.Chunk(lanes, 3) {
		for _, l := range group {
			l.accompanied = true
			running.Go(func() { l.run(ctx) })
		}
		running.Wait()
	}
	for _, l := range lanes {
		if errors.Is(l.stopped, errCrowded) {
			*l = lane{Subject: l.Subject, purpose: l.purpose, revision: l.revision, ending: l.ending, plan: l.plan}
			l.run(ctx)
		}
	}
}

// bySignal falls back on closing stdin where the signal would prove nothing: on
// Windows, and where the server has inherited our ignoring it.
func bySignal(ending wire.Ending) wire.Ending {
	if runtime.GOOS == "windows" || ending == wire.ByInterrupt && signal.Ignored(syscall.SIGINT) {
		return wire.ByStdin
	}
	return ending
}
