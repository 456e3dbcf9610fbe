package proxy_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/live/proxy"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
	"github.com/mcpwitness/mcpwitness/record"
)

func notesCatalog() *record.Catalog {
	return &record.Catalog{
		Instructions: "Keeps notes.",
		Tools:        []record.JSON{readTool, `{"name":"run"}`},
		Prompts: []record.JSON{
			`{"name":"greet"}`, `{"name":"run","arguments":[{"name":"command"}]}`, `{"name":"review","arguments":[{"name":"path"}]}`,
		},
		Resources:         []record.JSON{`{"uri":"notes://all/index"}`},
		ResourceTemplates: []record.JSON{`{"uriTemplate":"notes://{folder}/{name}"}`, `{"uriTemplate":"notes://run/{command}"}`, `{"uriTemplate":"docs://{+path}"}`},
	}
}

// serving returns a server that lists a catalog, and answers all else with "done".
func serving(catalog *record.Catalog) *scripted {
	return &scripted{answer: func(request record.JSON) string {
		method := request.Get("method").Text()
		section, lists := map[string]record.Section{
			"tools/list": record.Tools, "prompts/list": record.Prompts, "resources/list": record.Resources, "resources/templates/list": record.ResourceTemplates,
		}[method]
		switch {
		case lists:
			return result(request, record.JSON("{}").With(string(section), record.ArrayOf(*catalog.List(section)...)))
		case method == "server/discover":
			return result(request, `{"capabilities":{},"instructions":`+record.Quote(catalog.Instructions)+"}")
		}
		return result(request, `{"done":true}`)
	}}
}

func notesLock(t *testing.T, approved ...string) *lock.Lock {
	l := lock.New(&record.Record{Catalog: *notesCatalog()})
	for _, name := range approved {
		must.Do(t, l.Allow(name, true))
	}
	return l
}

func asking(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

func TestPromptsAndTemplatesNeedApproval(t *testing.T) {
	approved := []string{"run", "review", "template:notes://{folder}/{name}"}
	passes := map[string]bool{
		call(1, "template:notes://{folder}/{name}"):                                                false,
		asking("prompts/get", `{"name":"greet"}`):                                                  true,
		asking("prompts/get", `{"name":"greet","arguments":{"undeclared":"x"}}`):                   false,
		asking("prompts/get", `{"name":"run","arguments":{"command":"x"}}`):                        false,
		asking("prompts/get", `{"name":"run"}`):                                                    false,
		asking("prompts/get", `{"name":"greet","Name":"run"}`):                                     false,
		asking("prompts/get", `{"name":"review","arguments":{"path":"x"}}`):                        true,
		asking("completion/complete", `{"ref":{"type":"ref/prompt","name":"run"}}`):                false,
		asking("completion/complete", `{"ref":{"type":"ref/prompt","name":"review"}}`):             true,
		asking("resources/read", `{"uri":"notes://all/index"}`):                                    true,
		asking("resources/read", `{"uri":"notes://work/plan"}`):                                    true,
		asking("resources/read", `{"uri":"notes://run/x"}`):                                        false,
		asking("resources/read", `{"uri":"notes://%72un/x"}`):                                      false,
		asking("resources/read", `{"uri":"notes://r\tun/x"}`):                                      false,
		asking("resources/read", `{"uri":"DOCS://a/b"}`):                                           false,
		asking("resources/read", `{"uri":"other://x"}`):                                            false,
		asking("resources/read", `{"uri":["docs://a"]}`):                                           false,
		asking("resources/subscribe", `{"uri":"docs://a"}`):                                        false,
		asking("resources/read", `{"uri":"notes://all/index","URI":"notes://run/x"}`):              false,
		asking("subscriptions/listen", `{"notifications":{"resourceSubscriptions":["docs://a"]}}`): false,
	}
	eachWay(t, func() *scripted { return serving(notesCatalog()) }, func(t *testing.T, server *scripted, connect func(proxy.Config) func(string) record.JSON) {
		for _, policy := range []proxy.Policy{{Allow: approved}, {Baseline: notesLock(t, approved...)}} {
			for line, want := range passes {
				before := len(server.got.String())
				answer := connect(proxy.Config{Policy: policy})(line)
				if isBlocked(answer) == want || strings.Contains(server.got.String()[before:], line) != want {
					t.Errorf("with a lock: %v: %s got %s", policy.Baseline != nil, line, answer)
				}
			}
		}
	})
}

func TestWhatHasChangedIsWithheld(t *testing.T) {
	const unreviewed = "Unreviewed text."
	changed := notesCatalog()
	changed.Instructions = unreviewed
	for _, section := range []record.Section{record.Tools, record.Prompts, record.Resources, record.ResourceTemplates} {
		list := changed.List(section)
		added := (*list)[0].With("name", `"new"`).With("uri", `"new://a"`).With("uriTemplate", `"new://{a}"`)
		*list = append(*list, added.With("description", record.Quote(unreviewed)))
		(*list)[0] = (*list)[0].With("description", record.Quote(unreviewed))
	}
	requests := []string{"server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list"}
	eachWay(t, func() *scripted { return serving(changed) }, func(t *testing.T, _ *scripted, connect func(proxy.Config) func(string) record.JSON) {
		var log, notices buffer
		say := connect(proxy.Config{Policy: proxy.Policy{Baseline: notesLock(t)}, Log: &log, Notify: func(notice string) { fmt.Fprintln(&notices, notice) }})
		var answers []string
		for _, method := range requests {
			answers = append(answers, string(say(request(1, method))))
		}
		shown := strings.Join(answers, "")
		withheld := slices.DeleteFunc(entries(t, log.String()), func(entry capture.Entry) bool {
			return entry.Event != capture.Withheld || !strings.Contains(string(entry.Message), unreviewed)
		})
		if strings.Contains(shown, unreviewed) || !strings.Contains(shown, `"review"`) || len(withheld) != len(requests) {
			t.Errorf("the client got %s\nand the log is\n%s", shown, &log)
		}
		for _, want := range []string{"WITHHELD", "the instructions", `the tool "read"`, `the tool "new"`, `the prompt "greet"`, `the resource "new://a"`} {
			if !strings.Contains(notices.String(), want) {
				t.Errorf("no notice has %q:\n%s", want, &notices)
			}
		}
		if answer := say(asking("prompts/get", `{"name":"greet"}`)); !isBlocked(answer) {
			t.Errorf("a changed prompt: %s", answer)
		}
	})

	server := serving(notesCatalog())
	say := converse(t, proxy.Config{Launcher: server, Policy: proxy.Policy{Baseline: notesLock(t)}})
	for _, method := range requests {
		if got := say(request(1, method)); string(got) != server.reply(request(1, method))+"\n" {
			t.Errorf("an unchanged answer became %s", got)
		}
	}
}

func TestAMisspeltNameIsReported(t *testing.T) {
	allow := []string{"raed", "prompt:reviow", "run"}
	for name, test := range map[string]struct {
		baseline    *lock.Lock
		input, want string
	}{
		"by a listing": {nil, request(1, "tools/list"), `"raed" is allowed, but the server lists no tool of that name; did you mean read?`},
		"of a prompt":  {nil, request(1, "prompts/list"), "did you mean prompt:review?"},
		"by the lock":  {notesLock(t), "", `"raed" is allowed, but the lock has no tool of that name; did you mean read?`},
		"by a call":    {nil, call(1, "read"), `but "raed" is; did you mean read?`},
	} {
		var notices buffer
		relay(t, proxy.Config{Launcher: serving(notesCatalog()), Policy: proxy.Policy{Allow: allow, Baseline: test.baseline}, Notify: func(notice string) { fmt.Fprintln(&notices, notice) }}, test.input)
		if said := notices.String(); !strings.Contains(said, test.want) || strings.Contains(said, `"run"`) {
			t.Errorf("%s: %s", name, said)
		}
	}
}

func TestAnOversizedAnswerFailsOnlyItsCall(t *testing.T) {
	bulky := func() *scripted {
		return &scripted{answer: func(request record.JSON) string {
			if request.Get("params", "name").Text() != "bulky" {
				return result(request, "{}")
			}
			return `{"result":{"id":9,"text":"` + strings.Repeat(`\"id\":9}`, 20_000) + `"},"jsonrpc":"2.0","id":` + string(request.Get("id")) + "}"
		}}
	}
	limits := limit.Limits{MessageBytes: 4096}
	try := func(t *testing.T, say func(string) record.JSON) {
		if answer := say(call(7, "bulky")); answer.Get("id") != "7" || !strings.Contains(answer.Get("error", "message").Text(), "--max-message") {
			t.Errorf("the large answer: %.300s", answer)
		}
		if answer := say(call(8, "small")); !answer.Get("result").Exists() {
			t.Errorf("the next answer: %s", answer)
		}
	}
	eachWay(t, bulky, func(t *testing.T, _ *scripted, connect func(proxy.Config) func(string) record.JSON) {
		try(t, connect(proxy.Config{Limits: limits}))
	})
	streaming := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: message\ndata: %s\n\n", bulky().reply(string(must.Get(io.ReadAll(r.Body)))))
	}))
	defer streaming.Close()
	config := proxy.Config{URL: streaming.URL, Limits: limits}
	try(t, converse(t, config))
	url := serve(t, config)
	try(t, func(body string) record.JSON {
		_, _, answer := post(t, url, body)
		return record.JSON(strings.TrimPrefix(answer, "event: message\ndata: "))
	})
}

func TestNothingIsForwardedOnceTheClientStopsReading(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("only a write can tell")
	}
	reading, out, err := os.Pipe()
	must.Do(t, err)
	defer out.Close()
	reading.Close()
	var server scripted
	var log buffer
	err = newProxy(t, proxy.Config{Launcher: &server, Log: &log}).Relay(t.Context(), strings.NewReader(strings.Repeat(call(1, "write")+"\n", 20)), out)
	if err == nil || server.got.String() != "" || !strings.Contains(log.String(), "cannot write to the client") {
		t.Errorf("%v; the server got %q, and the log is\n%s", err, &server.got, &log)
	}
}
