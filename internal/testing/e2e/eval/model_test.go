package eval

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
)

// turn is what a scripted model does when it is asked.
type turn struct {
	// tool is called with arguments. Without one, the model says text.
	tool, arguments, text string
	// status, if set, is answered instead, with text as the body.
	status int
	before func(*http.Request)
	// stop, if set, is why the reply was cut off.
	stop string
}

func call(tool, arguments string) turn { return turn{tool: tool, arguments: arguments} }

func say(text string) turn { return turn{text: text} }

// model plays a script over and over, in the API that it is asked in. Each turn costs
// 100 tokens of input, 40 more that were cached, and 10 of output.
type model struct {
	url, key string

	mu       sync.Mutex
	script   []turn
	requests []record.JSON
}

// newModel puts a made-up key in MODEL_KEY.
func newModel(t *testing.T, script ...turn) *model {
	t.Helper()
	m := &model{script: script, key: "made-up-" + rand.Text()}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	t.Setenv("MODEL_KEY", m.key)
	m.url = server.URL
	return m
}

func (m *model) agent(kind, more string) string {
	return fmt.Sprintf("agents: [{name: a, kind: %s, baseURL: %q, keyEnv: MODEL_KEY, %s}]\n", kind, m.url+"/v1", cmp.Or(more, "model: m"))
}

func (m *model) asked() []record.JSON {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	header := r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	answer := map[string]func(turn, string) []string{
		"/v1/chat/completions": chat, "/v1/messages": message, "/v1/responses": responses,
		"/v1beta/models/gemini-3.8-flash:streamGenerateContent": gemini,
	}[r.URL.Path]
	if answer == nil || header != m.key {
		http.Error(w, "wrong path or key", http.StatusNotFound)
		return
	}
	m.mu.Lock()
	next, id := m.script[len(m.requests)%len(m.script)], fmt.Sprint("call_", len(m.requests))
	m.requests = append(m.requests, record.JSON(body))
	m.mu.Unlock()
	if next.before != nil {
		next.before(r)
	}
	streams := record.JSON(body).Get("stream").IsTrue()
	switch {
	case next.status != 0:
		w.Header().Set("Retry-After-Ms", "1")
		http.Error(w, cmp.Or(next.text, `{"error":{"message":"scripted failure"}}`), next.status)
		return
	case !streams && !r.URL.Query().Has("alt"):
		_, _ = io.WriteString(w, answer(next, id)[0])
		return
	case r.URL.Path == "/v1/messages":
		answer = messageStream
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range answer(next, id) {
		if kind := record.JSON(event).Get("type").Text(); kind != "" {
			fmt.Fprintf(w, "event: %s\n", kind)
		}
		fmt.Fprintf(w, "data: %s\n\n", event)
	}
}

func chat(next turn, id string) []string {
	said := fmt.Sprintf(`"content":%s`, record.Quote(next.text))
	if next.tool != "" {
		said = fmt.Sprintf(`"content":null,"tool_calls":[{"id":%q,"type":"function","function":{"name":%q,"arguments":%q}}]`, id, next.tool, next.arguments)
	}
	return []string{`{"choices":[{"message":{"role":"assistant",` + said + `},"finish_reason":"` + cmp.Or(next.stop, "stop") + `"}],` +
		`"usage":{"prompt_tokens":140,"prompt_tokens_details":{"cached_tokens":40},"completion_tokens":10}}`}
}

func message(next turn, id string) []string {
	block := fmt.Sprintf(`{"type":"text","text":%s}`, record.Quote(next.text))
	if next.tool != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":%s}`, id, next.tool, next.arguments)
	}
	return []string{`{"type":"message","role":"assistant","content":[` + block + `],"stop_reason":"` + next.stop + `","usage":{"input_tokens":100,"cache_read_input_tokens":40,"output_tokens":10}}`}
}

func messageStream(next turn, id string) []string {
	block, delta, stop := `{"type":"text","text":""}`, fmt.Sprintf(`{"type":"text_delta","text":%q}`, next.text), "end_turn"
	if next.tool != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, id, next.tool)
		delta, stop = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, next.arguments), "tool_use"
	}
	return []string{
		`{"type":"message_start","message":{"id":"m` + id + `","type":"message","role":"assistant","model":"m","content":[],` +
			`"usage":{"input_tokens":100,"cache_read_input_tokens":40,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + cmp.Or(next.stop, stop) + `"},"usage":{"output_tokens":10}}`,
		`{"type":"message_stop"}`,
	}
}

// responses calls tools from a script, as Codex's models do by default.
func responses(next turn, id string) []string {
	item := fmt.Sprintf(`{"type":"message","role":"assistant","content":[{"type":"output_text","text":%q}]}`, next.text)
	if next.tool != "" {
		item = fmt.Sprintf(`{"type":"custom_tool_call","call_id":%q,"name":"exec","input":%q}`, id, "text(await tools."+next.tool+"("+next.arguments+"))")
	}
	return []string{
		`{"type":"response.output_item.done","item":` + item + `}`,
		`{"type":"response.completed","response":{"id":"r` + id + `","usage":{"input_tokens":140,"input_tokens_details":{"cached_tokens":40},` +
			`"output_tokens":10,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":150}}}`,
	}
}

func gemini(next turn, _ string) []string {
	part := fmt.Sprintf(`{"text":%q}`, next.text)
	if next.tool != "" {
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, next.tool, next.arguments)
	}
	return []string{`{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"` + cmp.Or(next.stop, "STOP") + `"}],` +
		`"usageMetadata":{"promptTokenCount":140,"cachedContentTokenCount":40,"candidatesTokenCount":10,"totalTokenCount":150}}`}
}
