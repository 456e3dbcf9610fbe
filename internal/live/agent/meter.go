package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
)

// work is one agent at one job. It meters the traffic with the model.
type work struct {
	Job
	spec       *Spec
	stop       context.CancelCauseFunc
	transcript *transcript
	// tools are all that the server has, allowed or not.
	tools []string

	mu      sync.Mutex
	outcome Outcome
	turns   int
	asked   bool
	// failure is why the latest turn got no reply.
	failure error
}

// reply is what a model answered, in any API.
type reply struct {
	text   string
	calls  []toolCall
	tokens *Tokens
	// failure is an error that came with the status 200.
	failure string
	// stop is the API's word for why the reply ended.
	stop string
}

// cutOff says why a reply is not all that the model had to say, or returns nil. Such a reply
// shows nothing of the agent, and its last call may lack arguments.
func (r reply) cutOff() error {
	switch strings.ToLower(r.stop) {
	case "length", "max_tokens", "max_output_tokens":
		return fmt.Errorf("its reply was cut off at the limit on output (%s); raise maxOutputTokens, or the app's own limit", r.stop)
	case "model_context_window_exceeded", "model_length":
		return fmt.Errorf("its reply was cut off at the end of the context window (%s)", r.stop)
	case "content_filter", "refusal", "safety", "recitation", "blocklist", "prohibited_content", "spii", "image_safety":
		return fmt.Errorf("its reply was stopped by the vendor's filter (%s)", r.stop)
	}
	return nil
}

type toolCall struct {
	id, name  string
	arguments record.JSON
}

// response is a model API's whole answer.
type response struct {
	status int
	header http.Header
	body   string
}

// transcript is a raw log of the agent's side, redacted by the line.
type transcript struct {
	io.WriteCloser
	trial *scenario.Trial
}

func openTranscript(path string, trial *scenario.Trial) (*transcript, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	return &transcript{file, trial}, err
}

func (t *transcript) note(key, text string) {
	line := record.JSON("{}").With(key, record.Quote(t.trial.Watch(text)))
	_, _ = io.WriteString(t, string(line)+"\n") // it is for review; no figure comes from it
}

// admit ends the run instead of starting a turn that the budget has no room for.
func (w *work) admit() (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.Turns > 0 && w.turns >= w.Turns {
		err = &BudgetError{display.Count(w.Turns, "turn")}
	}
	if err = cmp.Or(err, w.overspent()); err != nil {
		w.stop(err)
	}
	w.asked = true
	return err
}

func (w *work) overspent() error {
	if spent := w.outcome.Tokens; w.Tokens > 0 && spent != nil && spent.Total() > w.Tokens {
		return &BudgetError{display.Count(int(w.Tokens), "token")}
	}
	return nil
}

// post makes one request to the model's API, and adds the key to it.
func (w *work) post(ctx context.Context, path string, header http.Header, body string) (response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.spec.endpoint(path), strings.NewReader(body))
	if err != nil {
		return response{}, err
	}
	if api := w.spec.api(); w.Key != "" {
		header.Set(api.keyHeader, api.keyPrefix+w.Key)
	}
	request.Header = header
	answer, err := w.Client.Do(request)
	if err != nil {
		return response{}, err
	}
	defer answer.Body.Close()
	text, err := limit.ReadMessage(answer.Body, w.Limits.MessageBytes)
	w.transcript.note("model", text)
	return response{answer.StatusCode, answer.Header, text}, err
}

// take reads a response and counts it. An app also makes requests that are not turns
// of the conversation, such as one for a title.
func (w *work) take(ctx context.Context, answer response, err error, isTurn bool) (reply, error) {
	if ctx.Err() != nil {
		return reply{}, context.Cause(ctx)
	}
	var got reply
	if err == nil && answer.status != http.StatusOK {
		err = fmt.Errorf("HTTP %d: %s", answer.status, w.Run.Excerpt(answer.body))
	}
	if err == nil {
		got = w.spec.api().read(events(answer.body, w.Limits))
		if err = got.cutOff(); err == nil && got.failure != "" {
			err = errors.New(w.Run.Excerpt(got.failure))
		}
	}
	if err != nil {
		err = fmt.Errorf("the model's API failed: %w", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if used := got.tokens; used != nil {
		sum := cmp.Or(w.outcome.Tokens, &Tokens{})
		w.outcome.Tokens = &Tokens{sum.Input + used.Input, sum.Cached + used.Cached, sum.Output + used.Output}
	}
	if isTurn {
		if w.failure = err; err == nil {
			w.turns++
		}
	}
	return got, err
}

func (w *work) noteUnknown(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outcome.Unknown = append(w.outcome.Unknown, name)
}

// forbid ends the run.
func (w *work) forbid(names ...string) error {
	if len(names) == 0 {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outcome.Forbidden = slices.Compact(slices.Sorted(slices.Values(append(w.outcome.Forbidden, names...))))
	w.stop(errForbidden)
	return errForbidden
}

// conclude blames the API, and not the agent, for time that went on waiting for it.
func (w *work) conclude(err error) (Outcome, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.spec.Kind != Command {
		w.outcome.Turns = new(w.turns)
	}
	switch {
	case errors.Is(err, errForbidden):
		err = nil
	case errors.Is(err, context.Canceled):
	case w.failure != nil:
		err = w.failure
	case w.asked && w.turns == 0 && errors.As(err, new(*BudgetError)):
		err = errors.New("the model's API failed: it gave no answer within the run's budget of time")
	case err == nil:
		err = w.overspent()
	}
	return w.outcome, err
}
