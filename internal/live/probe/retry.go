package probe

import (
	"context"
	"fmt"

	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
)

// sender makes one write in some way. The index is the write's within its trial.
type sender func(ctx context.Context, session *scenario.Session, w *writer, index int) error

// retryEach drops the connection at two moments by turns. One alone would miss a
// server that abandons its work when the client goes, or one that carries on.
func (t *trial) retryEach(ctx context.Context) error {
	return t.countRepeats(ctx, func(ctx context.Context, session *scenario.Session, w *writer, index int) (err error) {
		if index%2 == 1 && t.Write.Tool != "" {
			err = session.Drop(ctx, t.Write, w.values)
		} else {
			// The answer is lost on its way back.
			_, err = session.Act(ctx, t.Write, w.values)
			session.Close()
		}
		if err != nil {
			return fmt.Errorf("write: %w", err)
		}
		return t.sendOnce(ctx, session, w, index)
	})
}

func (t *trial) sendEachOnce(ctx context.Context) error { return t.countRepeats(ctx, t.sendOnce) }

// sendOnce takes a refusal for an answer: that is one way to handle a retry.
func (t *trial) sendOnce(ctx context.Context, session *scenario.Session, w *writer, _ int) error {
	_, _, err := t.attempt(ctx, session, t.Write, w)
	return err
}

// countRepeats first measures a write that is sent once, because a read may show
// one write several times: in its text, its structured content and a link.
func (t *trial) countRepeats(ctx context.Context, send sender) error {
	session := t.session(scenario.Writer)
	once, seen, err := t.growth(ctx, session, 0, func(ctx context.Context, session *scenario.Session, w *writer, _ int) error {
		w.take(ctx, session, t.Write)
		_, err := t.acknowledged([]*writer{w})
		return err
	})
	if err != nil {
		return err
	}
	if once <= 0 {
		return t.blind(seen)
	}
	for index := range t.probe.writers() {
		switch grown, _, err := t.growth(ctx, session, index, send); {
		case err != nil:
			return err
		case grown <= 0:
			t.leaveOut("the write does not show at all")
		default:
			t.judge(grown <= once, "")
		}
	}
	return nil
}

// growth returns how much a new write adds to the read.
func (t *trial) growth(ctx context.Context, session *scenario.Session, index int, send sender) (int, view, error) {
	w := newWriter()
	before, _, err := t.amount(ctx, session, w)
	if err == nil {
		err = send(ctx, session, w, index)
	}
	if err != nil {
		return 0, view{}, err
	}
	t.pause(ctx)
	after, seen, err := t.amount(ctx, session, w)
	return after - before, seen, err
}
