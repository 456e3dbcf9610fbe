package probe

import (
	"context"
	"fmt"

	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
)

func (t *trial) stepTogether(ctx context.Context) error {
	return t.countFailedChecks(ctx, t.probe.processes(), together)
}

func (t *trial) stepInTurn(ctx context.Context) error { return t.countFailedChecks(ctx, 1, inTurn) }

// countFailedChecks blames the server only at a step that demands something. The
// refusal of any other is a step that was not taken.
func (t *trial) countFailedChecks(ctx context.Context, processes int, take schedule) error {
	sessions, err := t.start(ctx, processes, t.Steps...)
	if err != nil {
		return err
	}
	writers := newWriters(t.probe.writers())
	take(ctx, writers, sessions, t.Steps)
	for _, w := range writers {
		if w.err == nil {
			t.pass()
			continue
		}
		step := t.Steps[w.done]
		place := fmt.Sprintf("step %d (%s)", w.done+1, t.run.Excerpt(step.String()))
		if scenario.IsCheck(w.err) && isCheck(step) {
			t.fault(place + " failed")
		} else {
			t.leaveOut(place + " was refused or not answered")
			err = fmt.Errorf("%s: %w", place, w.err)
		}
	}
	if t.tally.Of == 0 {
		return err
	}
	return nil
}

func isCheck(step scenario.Step) bool { return step.JQ != "" || step.Fails }
