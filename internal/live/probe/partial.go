package probe

import (
	"context"
	"fmt"

	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/record"
)

// failPartWay holds the answer to a doomed write against what the write left.
func (t *trial) failPartWay(ctx context.Context) error {
	session, w := t.session(scenario.Writer), newWriter()
	if _, err := t.seed(ctx, session); err != nil {
		return err
	}
	if err := t.baseline(ctx, session, w); err != nil {
		return err
	}
	answer, accepted, err := t.attempt(ctx, session, t.Write, w)
	if err != nil {
		return err
	}
	t.pause(ctx)
	kept, of, err := t.partsKept(ctx, session, w)
	if err != nil {
		return err
	}
	if !accepted && kept == 0 {
		t.pass()
		return nil
	}
	admitted, err := t.admits(ctx, answer, w)
	switch {
	case accepted && kept == of:
		t.leaveOut("the write worked in full; make one of its items fail, and list every item under parts")
	case err != nil:
		return fmt.Errorf("admits: %w", err)
	case admitted:
		t.pass()
	case accepted:
		t.fault(fmt.Sprintf("the answer was a success, but only %d of %d parts were kept", kept, of))
	default:
		t.fault("the answer was an error, but part of the write was kept")
	}
	return nil
}

func (t *trial) partsKept(ctx context.Context, session *scenario.Session, w *writer) (kept, of int, err error) {
	scope := t.fixture.Scope(scenario.Reader, w.values)
	parts := scope.List(t.probe.Parts)
	if len(parts) == 0 {
		parts = []string{w.id}
	}
	seen, err := t.look(ctx, session, w)
	if err != nil {
		return 0, 0, err
	}
	if seen.failed && !t.readsOne(w) {
		return 0, 0, fmt.Errorf("the read failed after the write: %s", t.excerpt(seen))
	}
	for _, part := range parts {
		kept += min(seen.occurrences(part), 1)
	}
	return kept, len(parts), scope.Err()
}

// admits reports whether an answer owns up to a write half done. An expression that
// could not be run is an error: taken for false, it would be the server's fault.
func (t *trial) admits(ctx context.Context, answer record.JSON, w *writer) (bool, error) {
	if t.probe.Admits == "" {
		return false, nil
	}
	err := t.fixture.Scope(scenario.Reader, w.values).Require(ctx, t.probe.Admits, answer)
	if scenario.IsCheck(err) {
		return false, nil
	}
	return err == nil, err
}

func (t *trial) writeWhole(ctx context.Context) error {
	_, err := t.seed(ctx, t.session(scenario.Writer))
	t.pass()
	return err
}
