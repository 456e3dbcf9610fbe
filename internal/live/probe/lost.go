package probe

import (
	"context"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
)

// race makes every write at once.
func (t *trial) race(ctx context.Context) error {
	return t.countLosses(ctx, t.probe.processes(), together)
}

// writeInTurn uses one process. With several, a server that writes back what it read
// at start-up would lose writes here too, and the backend would be blamed.
func (t *trial) writeInTurn(ctx context.Context) error { return t.countLosses(ctx, 1, inTurn) }

// schedule is an order in which writers take their steps.
type schedule func(context.Context, []*writer, []*scenario.Session, []scenario.Step)

func inTurn(ctx context.Context, writers []*writer, sessions []*scenario.Session, steps []scenario.Step) {
	for _, w := range writers {
		w.take(ctx, sessions[0], steps...)
	}
}

func (t *trial) countLosses(ctx context.Context, processes int, write schedule) error {
	steps := append(slices.Clone(t.Before), t.Write)
	sessions, err := t.start(ctx, processes, steps...)
	if err != nil {
		return err
	}
	writers := newWriters(t.probe.writers())
	var before int
	if t.Count != "" {
		before, _, err = t.amount(ctx, sessions[0], writers[0])
	} else {
		err = t.baseline(ctx, sessions[0], writers[0])
	}
	if err != nil {
		return err
	}
	write(ctx, writers, sessions, steps)
	reader := t.finalReader(ctx, sessions)
	if writers, err = t.acknowledged(writers); err != nil {
		return err
	}
	if t.Count != "" {
		return t.tallyCounter(ctx, reader, writers, before)
	}
	return t.tallySurvivors(ctx, reader, writers)
}

// finalReader returns the session that is to say what was kept. Of several processes
// none can: each may answer from its own memory, or write only as it ends.
func (t *trial) finalReader(ctx context.Context, sessions []*scenario.Session) *scenario.Session {
	if t.probe.processes() == 1 && (t.Write.Tool == "" || isAlive(ctx, sessions[0])) {
		return sessions[0]
	}
	for _, session := range sessions {
		session.Close()
	}
	return t.session(scenario.Reader)
}

func isAlive(ctx context.Context, session *scenario.Session) bool {
	conn, err := session.Conn(ctx)
	return err == nil && conn.Err() == nil
}

func (t *trial) tallySurvivors(ctx context.Context, reader *scenario.Session, writers []*writer) error {
	lost, seen, err := t.stillMissing(ctx, reader, writers...)
	var note string
	if seen.failed && !t.readsOne(writers[0]) {
		note = "the store could not be read afterwards"
	}
	if err != nil {
		return err
	}
	return t.tallyLosses(len(lost), len(writers), seen, note)
}

// tallyCounter may miss a loss that an unacknowledged write made up for, but never
// makes one up.
func (t *trial) tallyCounter(ctx context.Context, reader *scenario.Session, writers []*writer, before int) error {
	after, seen, err := t.amount(ctx, reader, writers[0])
	if err == nil && after-before < len(writers) {
		t.pause(ctx)
		after, seen, err = t.amount(ctx, reader, writers[0])
	}
	if err != nil {
		return err
	}
	return t.tallyLosses(len(writers)-(after-before), len(writers), seen, "")
}

func (t *trial) tallyLosses(lost, of int, seen view, note string) error {
	// Only a read that the control has seen to work can show that everything was lost.
	proven := !t.isControl && (t.probe.Control == nil || !t.probe.Control.Read.Exists())
	if lost >= of && !proven {
		return t.blind(seen)
	}
	for index := range of {
		t.judge(index >= lost, note)
	}
	return nil
}
