package eval

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/live/eval"
	"github.com/mcpwitness/mcpwitness/internal/live/mock"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
	"github.com/mcpwitness/mcpwitness/record"
)

func TestAReplyThatWasCutOffIsAHarnessError(t *testing.T) {
	for stop, kind := range map[string]string{
		"length": "openai", "content_filter": "openai", "max_tokens": "anthropic", "refusal": "anthropic", "model_context_window_exceeded": "anthropic",
	} {
		t.Run(stop, func(t *testing.T) {
			cut := adds
			cut.stop = stop
			m := newModel(t, cut, done)
			project(t, server+m.agent(kind, "")+addTask)
			if attempt := only(t, run(t, 1, "--runs", "1"), eval.HarnessError, "("+stop+")"); attempt.Calls != 0 || len(m.asked()) != 1 {
				t.Errorf("%d calls after %d requests", attempt.Calls, len(m.asked()))
			}
		})
	}
}

func TestAnAppIsNotGivenAReplyThatWasCutOff(t *testing.T) {
	app := realApps()[0]
	if settings := app.isolate(t); settings != "" {
		project(t, app.suite(newModel(t, turn{tool: app.prefix + "add_label", arguments: `{"label":"urg"}`, stop: "max_tokens"}, done), settings, addTask))
		if attempt := only(t, run(t, 1), eval.HarnessError, "(max_tokens)"); attempt.Calls != 0 {
			t.Errorf("%d calls", attempt.Calls)
		}
	}
}

// remote returns a suite for a server whose tool fails without a word, and whose gateway
// answers calls with a status if that is not 0.
func remote(t *testing.T, status int) string {
	served := must.Get(mock.New(mock.Config{
		Record: &record.Record{Catalog: record.Catalog{Tools: []record.JSON{`{"name":"add_label","inputSchema":{"type":"object"}}`}}},
		Script: must.Get(mock.ParseScript("tools: {add_label: {answers: [{result: {content: [], isError: true}}]}}")),
	}))
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := string(must.Get(io.ReadAll(r.Body)))
		if r.Body = io.NopCloser(strings.NewReader(body)); status != 0 && strings.Contains(body, record.CallTool) {
			w.WriteHeader(status)
		} else {
			served.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(site.Close)
	return fmt.Sprintf("server: {url: %q}\nallow: [add_label]\ntasks: [{name: add, prompt: Add it., answer: {equals: 1, fromCatalog: true}}]\n", site.URL)
}

func TestAnErrorResultIsNeverEmpty(t *testing.T) {
	m := newModel(t, adds, say(`{"answer": 1}`))
	project(t, remote(t, 0)+m.agent("anthropic", ""))
	only(t, run(t, 0, "--runs", "1"), eval.Passed, "")
	mustHold(t, string(m.asked()[1]), `"content":"The tool failed and gave no reason.","is_error":true`)
}

func TestAGatewaysErrorIsAHarnessError(t *testing.T) {
	project(t, remote(t, http.StatusBadGateway)+newModel(t, adds, done).agent("openai", ""))
	only(t, run(t, 1, "--runs", "1"), eval.HarnessError, "did not get through")
}
