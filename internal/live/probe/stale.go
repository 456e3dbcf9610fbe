package probe

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
)

// readAfterEachWrite reads before each write too, which fills any cache.
func (t *trial) readAfterEachWrite(ctx context.Context) error {
	sessions, err := t.start(ctx, t.probe.processes(), t.Write, t.Read)
	if err != nil {
		return err
	}
	readers := sessions[min(1, len(sessions)-1):]
	writers := newWriters(t.probe.writers())
	var stale []*writer
	for index, w := range writers {
		reader := readers[index%len(readers)]
		if err := t.baseline(ctx, reader, w); err != nil {
			return err
		}
		if w.take(ctx, sessions[0], t.Write); w.err != nil {
			continue
		}
		absent, seen, err := t.missing(ctx, reader, w)
		if err != nil {
			return err
		}
		if seen.failed && !t.readsOne(w) {
			return fmt.Errorf("the read failed after a write: %s", t.excerpt(seen))
		}
		stale = append(stale, absent...)
	}
	if writers, err = t.acknowledged(writers); err != nil {
		return err
	}
	for _, w := range writers {
		t.judge(!slices.Contains(stale, w), "")
	}
	if len(stale) < len(writers) || t.probe.Control == nil {
		return nil
	}
	// The default control has not run, so nothing yet shows that the read can work.
	t.pause(ctx)
	absent, seen, err := t.missing(ctx, t.session(scenario.Reader), writers...)
	if len(absent) == len(writers) {
		return t.blind(seen)
	}
	return err
}

// readOnceSettled takes no baseline, so that no cache can hold an earlier answer.
func (t *trial) readOnceSettled(ctx context.Context) error {
	sessions, err := t.start(ctx, 1, t.Write)
	if err != nil {
		return err
	}
	writers := newWriters(t.probe.writers())
	inTurn(ctx, writers, sessions, []scenario.Step{t.Write})
	t.pause(ctx)
	if writers, err = t.acknowledged(writers); err != nil {
		return err
	}
	return t.tallySurvivors(ctx, t.finalReader(ctx, sessions), writers)
}
