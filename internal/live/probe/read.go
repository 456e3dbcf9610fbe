package probe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/record"
)

// view is the answer to a read.
type view struct {
	scenario.Outcome
	// failed is set if the read was refused. It then shows nothing, whatever its
	// error repeats.
	failed bool
}

func (v view) occurrences(text string) int {
	if v.failed {
		return 0
	}
	count := 0
	for passage := range v.Value.Passages("") {
		// Some stores change the case of a name.
		count += strings.Count(strings.ToLower(passage.Text), strings.ToLower(text))
	}
	return count
}

// look takes the read. Only a tool needs the session; any other gets the read credential.
func (t *trial) look(ctx context.Context, session *scenario.Session, w *writer) (view, error) {
	if t.Read.Tool == "" {
		session = t.session(scenario.Reader)
	}
	outcome, err := session.Do(ctx, t.Read, maps.Clone(w.values))
	if err != nil && !scenario.IsCheck(err) {
		return view{}, fmt.Errorf("read: %w", err)
	}
	seen := view{Outcome: outcome, failed: err != nil}
	if seen.failed && isThrottled(outcome.Output) {
		return view{}, fmt.Errorf("the read was turned away for now, which says nothing of the writes; use fewer writers: %s", t.excerpt(seen))
	}
	return seen, nil
}

// isThrottled recognises a rate limit, which a burst of writes is apt to draw.
func isThrottled(refusal record.JSON) bool {
	status, _ := refusal.Get("status").Int()
	words := strings.NewReplacer(" ", "", "_", "", "-", "").Replace(strings.ToLower(string(refusal.With("headers", ""))))
	return status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable ||
		strings.Contains(words, "ratelimit") || strings.Contains(words, "toomanyrequests") || strings.Contains(words, "throttl")
}

// shows reports whether a view holds a writer's write.
func (t *trial) shows(ctx context.Context, seen view, w *writer) (bool, error) {
	if t.Survived == "" || seen.failed {
		return seen.occurrences(w.id) > 0, nil
	}
	// An expression that breaks is an error. Taken for false, it would be a lost write.
	verdict, err := t.fixture.Scope(scenario.Reader, w.values).Pick(ctx, t.Survived, seen.Output)
	if err == nil && !verdict.IsTrue() && !verdict.IsFalse() {
		err = fmt.Errorf("it must give true or false, but gave %s", t.run.Excerpt(string(verdict)))
	}
	if err != nil {
		return false, fmt.Errorf("survived: %w", err)
	}
	return verdict.IsTrue(), nil
}

// amount returns the file's count of a view, or else how often it holds a writer's ${ID}.
func (t *trial) amount(ctx context.Context, session *scenario.Session, w *writer) (int, view, error) {
	seen, err := t.look(ctx, session, w)
	if err != nil || t.Count == "" {
		return seen.occurrences(w.id), seen, err
	}
	if seen.failed {
		return 0, seen, fmt.Errorf("the read failed, so there is nothing to count: %s", t.excerpt(seen))
	}
	value, err := t.fixture.Scope(scenario.Reader, w.values).Pick(ctx, t.Count, seen.Output)
	number, whole := value.Int()
	if err == nil && !whole {
		err = fmt.Errorf("it must give a whole number, but gave %s", t.run.Excerpt(string(value)))
	}
	if err != nil {
		return 0, seen, fmt.Errorf("count: %w", err)
	}
	return int(number), seen, nil
}

// missing returns the writers whose writes do not show, and the last view. It reads
// once for them all, unless the read asks for one ${ID}.
func (t *trial) missing(ctx context.Context, session *scenario.Session, writers ...*writer) (absent []*writer, seen view, err error) {
	for index, w := range writers {
		if index == 0 || t.readsOne(w) {
			if seen, err = t.look(ctx, session, w); err != nil {
				return nil, seen, err
			}
		}
		shown, err := t.shows(ctx, seen, w)
		if err != nil {
			return nil, seen, err
		}
		if !shown {
			absent = append(absent, w)
		}
	}
	return absent, seen, nil
}

// readsOne reports whether the read depends on a writer's ${ID} or on what it saved.
func (t *trial) readsOne(w *writer) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(w.values)), t.readNeeds)
}

func (t *trial) readNeeds(variable string) bool {
	return t.Read.Mentions(variable) || strings.Contains(t.Read.JQ+t.Read.Value, "${"+variable+"}")
}

// stillMissing is [trial.missing], and then again after a pause for those that were.
func (t *trial) stillMissing(ctx context.Context, session *scenario.Session, writers ...*writer) ([]*writer, view, error) {
	absent, seen, err := t.missing(ctx, session, writers...)
	if err != nil || len(absent) == 0 {
		return nil, seen, err
	}
	t.pause(ctx)
	return t.missing(ctx, session, absent...)
}

// baseline makes sure that a write does not show before it is made, as it would in
// a read that repeats what it was asked for.
func (t *trial) baseline(ctx context.Context, session *scenario.Session, w *writer) error {
	for _, step := range append(slices.Clone(t.Before), t.Write) {
		if slices.ContainsFunc(slices.Collect(maps.Keys(step.Save)), t.readNeeds) {
			return nil // there is nothing to ask for yet
		}
	}
	seen, err := t.look(ctx, session, w)
	if err != nil {
		return err
	}
	// The expression may expect a store that only the first write creates.
	if shown, _ := t.shows(ctx, seen, w); shown {
		return errors.New("the read shows a write that has not been made, so it could not show one to be missing; narrow it with value or survived")
	}
	return nil
}

// seed makes the write that works, and makes sure that the read shows it.
func (t *trial) seed(ctx context.Context, session *scenario.Session) (*writer, error) {
	w := newWriter()
	if w.take(ctx, session, t.probe.Seed); w.err != nil {
		return nil, fmt.Errorf("seed: %w", w.err)
	}
	absent, seen, err := t.stillMissing(ctx, session, w)
	if len(absent) > 0 {
		err = t.blind(seen)
	}
	return w, err
}

// blind is the error for a read that has shown no write at all. That is no evidence
// against the server: the file is the likelier cause.
func (t *trial) blind(seen view) error {
	causes := "check that it lists what the write stores"
	if t.probe.processes() > 1 {
		causes += ", and that the server's processes share a store"
	}
	return fmt.Errorf("the read shows none of the acknowledged writes; %s. It returned %s", causes, t.excerpt(seen))
}

func (t *trial) excerpt(seen view) string {
	return t.run.Excerpt(string(seen.Output.With("headers", "")))
}
