package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/live/proxy"
	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/record"
)

// trial is one arm's work on one fixture.
type trial struct {
	Work
	probe     *Probe
	isControl bool
	run       *scenario.Run
	fixture   *scenario.Trial
	tally     record.Tally
}

func (t *trial) pass() { t.tally.Of++ }

// fault counts an attempt that went wrong. What was seen may be empty.
func (t *trial) fault(seen string) {
	t.tally.Of++
	t.tally.Faults++
	t.tally.Seen = addOnce(t.tally.Seen, seen)
}

func (t *trial) judge(sound bool, otherwise string) {
	if sound {
		t.pass()
	} else {
		t.fault(otherwise)
	}
}

func (t *trial) leaveOut(why string) {
	t.tally.Uncounted++
	t.tally.Remarks = addOnce(t.tally.Remarks, why)
}

func addOnce(texts []string, text string) []string {
	if text == "" || slices.Contains(texts, text) {
		return texts
	}
	return append(texts, text)
}

// session returns a server process, or an HTTP session, that starts on first use.
func (t *trial) session(role scenario.Role) *scenario.Session {
	return t.fixture.Session(role, proxy.Policy{})
}

// start returns sessions that are already running if the steps call a tool, so
// that no writer of a race is held back by a start.
func (t *trial) start(ctx context.Context, count int, steps ...scenario.Step) ([]*scenario.Session, error) {
	sessions := make([]*scenario.Session, count)
	for index := range sessions {
		sessions[index] = t.session(scenario.Writer)
		if slices.ContainsFunc(steps, func(step scenario.Step) bool { return step.Tool != "" }) {
			if _, err := sessions[index].Conn(ctx); err != nil {
				return nil, err
			}
		}
	}
	return sessions, nil
}

// pause gives writes the time to become readable.
func (t *trial) pause(ctx context.Context) {
	select {
	case <-time.After(t.probe.settle()):
	case <-ctx.Done():
	}
}

// writer is one run through a list of steps, with an ${ID} of its own.
type writer struct {
	id     string
	values scenario.Values
	// done counts the steps that went well, and err is why the next did not.
	done int
	err  error
}

func newWriter() *writer {
	id := scenario.NewID()
	return &writer{id: id, values: scenario.Values{"ID": record.Quote(id)}}
}

func newWriters(count int) []*writer {
	writers := make([]*writer, count)
	for index := range writers {
		writers[index] = newWriter()
	}
	return writers
}

// take takes steps until one does not go well.
func (w *writer) take(ctx context.Context, session *scenario.Session, steps ...scenario.Step) {
	for _, step := range steps {
		if w.err != nil {
			return
		}
		if _, w.err = session.Do(ctx, step, w.values); w.err == nil {
			w.done++
		}
	}
}

// together has all the writers take each step at once. None goes on until all have
// taken it, so every read of a write-back comes before any of the writes.
func together(ctx context.Context, writers []*writer, sessions []*scenario.Session, steps []scenario.Step) {
	for _, step := range steps {
		gate := make(chan struct{})
		var racing sync.WaitGroup
		for index, w := range writers {
			racing.Go(func() {
				<-gate
				w.take(ctx, sessions[index%len(sessions)], step)
			})
		}
		close(gate)
		racing.Wait()
	}
}

// acknowledged returns the writers whose write was answered with a success, and
// leaves the others out of the count. For a tool, the proxy's log has to show it.
func (t *trial) acknowledged(writers []*writer) ([]*writer, error) {
	var accepted []*writer
	for _, w := range writers {
		switch {
		case w.err == nil:
			accepted = append(accepted, w)
		case scenario.IsCheck(w.err):
			t.leaveOut("the write was refused")
		default:
			t.leaveOut("the write was not answered")
		}
	}
	if len(accepted) == 0 {
		return nil, fmt.Errorf("no write was acknowledged: %w", writers[0].err)
	}
	if t.Write.Tool == "" {
		return accepted, nil
	}
	logged, err := t.loggedSuccesses()
	if err != nil {
		return nil, err
	}
	all := strings.Join(logged, "\n")
	if len(logged) < len(accepted) || t.Write.Mentions("ID") && slices.ContainsFunc(accepted, func(w *writer) bool { return !strings.Contains(all, w.id) }) {
		return nil, errors.New("the proxy's log does not show every acknowledged write; is ${ID} in a parameter that is named like a secret, and so redacted?")
	}
	return accepted, nil
}

// loggedSuccesses returns, from the proxy's log, the parameters of each call of the
// write's tool that the server answered with a success.
func (t *trial) loggedSuccesses() (params []string, err error) {
	err = t.fixture.Exchanges(func(exchange *capture.Exchange) {
		if exchange.Method == record.CallTool && exchange.Name() == t.Write.Tool && exchange.Answered() && !exchange.Failed() {
			params = append(params, string(exchange.Params))
		}
	})
	return params, err
}

// attempt makes a write that may be refused, with no other under way. For a tool,
// it was accepted only if the proxy's log has gained a success.
func (t *trial) attempt(ctx context.Context, session *scenario.Session, step scenario.Step, w *writer) (answer record.JSON, accepted bool, err error) {
	before, err := t.loggedSuccesses()
	if err != nil {
		return "", false, err
	}
	outcome, err := session.Do(ctx, step, w.values)
	if scenario.IsCheck(err) {
		return outcome.Output, false, nil
	}
	if err != nil {
		return "", false, fmt.Errorf("write: %w", err)
	}
	after, err := t.loggedSuccesses()
	return outcome.Output, step.Tool == "" || len(after) > len(before), err
}

// definition returns the definition of the tool under test.
func (t *trial) definition() record.JSON {
	for tool := range t.run.Record.Items(record.Tools) {
		if tool.Name == t.probe.Write.Tool {
			return tool.JSON
		}
	}
	return ""
}
