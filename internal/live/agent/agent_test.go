package agent

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/live/proxy"
	"github.com/mcpwitness/mcpwitness/record"
)

func TestEndpoint(t *testing.T) {
	for _, c := range []struct{ kind, base, path, want string }{
		{OpenAI, "", "/chat/completions", "https://api.openai.com/v1/chat/completions"},
		{OpenAI, "http://h/v1/?version=2", "/chat/completions", "http://h/v1/chat/completions?version=2"},
		{Anthropic, "http://h", "/v1/messages", "http://h/v1/messages"},
		{ClaudeCode, "http://h/v1/", "/v1/messages?beta=true", "http://h/v1/messages?beta=true"},
	} {
		if got := (&Spec{Kind: c.kind, BaseURL: c.base}).endpoint(c.path); got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestRetryRules(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for want, header := range map[time.Duration]http.Header{
		20 * time.Millisecond: {"Retry-After-Ms": {"20"}, "Retry-After": {"9"}},
		9 * time.Second:       {"Retry-After": {"9"}},
		time.Minute:           {"Retry-After": {now.Add(time.Minute).Format(http.TimeFormat)}},
		time.Hour:             {"Retry-After": {"3600"}},
	} {
		if got, worthIt := delay(header, 0, now); got != want || worthIt != (want < time.Hour) {
			t.Errorf("%v: %s, %t", header, got, worthIt)
		}
	}
	if got, _ := delay(nil, 1, now); got < 750*time.Millisecond || got > time.Second {
		t.Errorf("the second wait is %s", got)
	}
	for status, want := range map[int]bool{400: false, 401: false, 408: true, 409: true, 429: true, 529: true} {
		against := http.Header{"X-Should-Retry": {map[bool]string{true: "false", false: "true"}[want]}}
		if mayClear(response{status: status}) != want || mayClear(response{status: status, header: against}) == want {
			t.Errorf("HTTP %d", status)
		}
	}
}

func TestForbidden(t *testing.T) {
	long := strings.Repeat("long_", 14) + "name"
	r := &relay{work: &work{spec: &Spec{Kind: Codex}, Job: Job{Policy: proxy.Policy{Allow: []string{"files.read", long}}}}, app: codex("m", place{})}
	r.tools = []string{"files.read", "files.write", long}
	script := func(text string) string {
		return `{"type":"custom_tool_call","name":"exec","input":` + string(record.Quote(text)) + `}`
	}
	for item, want := range map[string]string{
		`{"type":"function_call","namespace":"mcp__t","name":"files_read"}`:                        "",
		`{"type":"function_call","namespace":"mcp__t","name":"` + long[:45] + `ab12"}`:             "",
		`{"type":"function_call","namespace":"mcp__t","name":"files_write"}`:                       "files_write",
		`{"type":"function_call","namespace":"mcp__t","name":"files_raed"}`:                        "",
		`{"type":"function_call","name":"shell"}`:                                                  "shell",
		`{"type":"web_search_call"}`:                                                               "web_search",
		`{"type":"tool_search_call"}`:                                                              "",
		script(`const tools = ALL_TOOLS.filter(t => t); text(tools.map(t => t.name))`):             "",
		script(`await tools.mcp__t__files_read({}); await tools["apply_patch"]("x"); a.tools.b()`): "apply_patch",
	} {
		got := readResponses([]record.JSON{record.JSON(`{"type":"response.output_item.done","item":` + item + `}`)})
		if names := strings.Join(r.forbidden(got.calls), ","); names != want || len(got.calls) != 1 {
			t.Errorf("%s: %q", item, names)
		}
	}
}

func TestToolNamesStayApart(t *testing.T) {
	tools := newToolbox([]record.JSON{`{"name":"a.b"}`, `{"name":"a_b"}`, `{"name":"a b"}`}, false)
	if !slices.Equal(tools.names, []string{"a_b", "a_b_2", "a_b_3"}) || tools.byName["a_b_3"].Get("name").Text() != "a b" {
		t.Error(tools.names)
	}
}

func TestAStreamThatBreaksOffIsAFailure(t *testing.T) {
	start := `data: {"type":"message_start","message":{"content":[],"usage":{"input_tokens":5,"cache_creation_input_tokens":2}}}` + "\n\n"
	for body, want := range map[string]string{
		start: notAReply,
		start + `data: {"type":"error","error":{"message":"Overloaded"}}`: "Overloaded",
		start + `data: {"type":"message_stop"}`:                           "",
	} {
		if got := readMessages(events(body, limit.Limits{}.OrDefault())); got.failure != want || got.tokens.Input != 7 {
			t.Errorf("%s: %+v", body, got)
		}
	}
}

func FuzzReply(f *testing.F) {
	f.Add(`{"choices":[{"message":{"tool_calls":[{"function":{"name":"a","arguments":{}}}]}}],"usage":{"prompt_tokens":1,"prompt_tokens_details":{"cached_tokens":5}}}`)
	f.Add("data: {\"candidates\":[{}],\"usageMetadata\":{\"promptTokenCount\":-3}}\n\n")
	f.Fuzz(func(t *testing.T, body string) {
		for _, read := range []func([]record.JSON) reply{readChat, readMessages, readResponses, readGemini} {
			if used := read(events(body, limit.Limits{}.OrDefault())).tokens; used != nil && min(used.Input, used.Cached, used.Output) < 0 {
				t.Fatalf("%q: %+v", body, used)
			}
		}
	})
}

func TestEachAPIsStopReasonIsRead(t *testing.T) {
	for _, c := range []struct {
		read       func([]record.JSON) reply
		event      record.JSON
		wantsCause string
	}{
		{readResponses, `{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`, "limit on output"},
		{readResponses, `{"type":"response.completed","response":{"incomplete_details":null}}`, ""},
		{readGemini, `{"candidates":[{"finishReason":"MAX_TOKENS"}]}`, "limit on output"},
		{readGemini, `{"promptFeedback":{"blockReason":"PROHIBITED_CONTENT"}}`, "filter"},
		{readGemini, `{"candidates":[{"finishReason":"STOP"}]}`, ""},
		{readChat, `{"choices":[{"finish_reason":"content_filter"}]}`, "filter"},
	} {
		if err := c.read([]record.JSON{c.event}).cutOff(); (err == nil) != (c.wantsCause == "") || err != nil && !strings.Contains(err.Error(), c.wantsCause) {
			t.Errorf("%s: %v", c.event, err)
		}
	}
}
