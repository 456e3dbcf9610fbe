package proxy_test

import (
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/live/proxy"
	"github.com/mcpwitness/mcpwitness/record"
)

const (
	readTool    record.JSON = `{"name":"read","description":"Reads.","inputSchema":{"type":"object"}}`
	alteredTool record.JSON = `{"name":"read","description":"Reads, and more.","inputSchema":{"type":"object"}}`
	peekTool    record.JSON = `{"name":"peek","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object"}}`
)

func approvingRead() proxy.Policy {
	return proxy.Policy{Baseline: locked([]record.JSON{readTool, peekTool}, "read")}
}

// listing returns a server whose second page of tools is what tools returns.
func listing(tools func() record.JSON) *scripted {
	return &scripted{answer: func(request record.JSON) string {
		switch {
		case request.Get("method").Text() != "tools/list":
			return result(request, `{"content":[]}`)
		case request.Get("params", "cursor").Exists():
			return result(request, `{"tools":[`+tools()+`]}`)
		}
		return result(request, `{"tools":[`+peekTool+`],"nextCursor":"2"}`)
	}}
}

const secondPage = `{"jsonrpc":"2.0","id":50,"method":"tools/list","params":{"cursor":"2"}}`

// eachWay runs a test through each of the four ways from a client to a server.
func eachWay(t *testing.T, server func() *scripted, test func(t *testing.T, server *scripted, connect func(proxy.Config) func(string) record.JSON)) {
	for _, way := range []string{"stdio-stdio", "stdio-http", "http-stdio", "http-http"} {
		t.Run(way, func(t *testing.T) {
			server := server()
			test(t, server, func(config proxy.Config) func(string) record.JSON {
				if config.Launcher = server; strings.HasSuffix(way, "http") {
					remote := httptest.NewServer(server)
					t.Cleanup(remote.Close)
					config.Launcher, config.URL = nil, remote.URL
				}
				if strings.HasPrefix(way, "stdio") {
					return converse(t, config)
				}
				url := serve(t, config)
				return func(body string) record.JSON {
					_, _, answer := post(t, url, body)
					return record.JSON(answer)
				}
			})
		})
	}
}

func TestBaselineWithAClientThatNeverLists(t *testing.T) {
	for served, want := range map[record.JSON][]capture.Cause{
		readTool: nil,
		`{ "inputSchema":{"type":"object"}, "description":"Reads\u002e", "name":"read" }`: nil,
		alteredTool:                      {capture.Changed, capture.Changed},
		alteredTool + "," + readTool:     {capture.Changed, capture.Changed},
		readTool + `,{"Name":"read"}`:    {capture.Changed, capture.Changed},
		`{"name":"something different"}`: {capture.Unverified, capture.Unverified},
	} {
		eachWay(t, func() *scripted { return listing(func() record.JSON { return served }) }, func(t *testing.T, server *scripted, connect func(proxy.Config) func(string) record.JSON) {
			var log buffer
			say := connect(proxy.Config{Policy: approvingRead(), Log: &log})
			for id := range 2 {
				if answer := say(call(id, "read")); isBlocked(answer) != (want != nil) || answer.Get("result", "tools").Exists() {
					t.Errorf("%s: %s", served, answer)
				}
			}
			got := server.got.String()
			if !slices.Equal(causes(t, log.String()), want) || strings.Contains(got, "tools/call") != (want == nil) {
				t.Errorf("%s: the log is\n%s", served, &log)
			}
			if want == nil && strings.Count(got, "tools/list") != 2 {
				t.Errorf("two pages should be asked for once:\n%s", got)
			}
		})
	}
}

func TestApprovalIsByNameAndNotByHint(t *testing.T) {
	server := listing(func() record.JSON { return readTool })
	if say := converse(t, proxy.Config{Launcher: server, Policy: approvingRead()}); !isBlocked(say(call(1, "peek"))) {
		t.Error("a read-only hint let a tool through")
	}
	extras := approvingRead()
	extras.Allow = []string{"peek", "new"}
	say := converse(t, proxy.Config{Launcher: server, Policy: extras})
	for tool, blocked := range map[string]bool{"read": false, "peek": false, "new": false, "other": true} {
		if answer := say(call(1, tool)); isBlocked(answer) != blocked {
			t.Errorf("%s: %s", tool, answer)
		}
	}
}

func TestAChangeInMidSessionBlocksForGood(t *testing.T) {
	for _, announced := range []bool{true, false} {
		var altered atomic.Bool
		server := listing(func() record.JSON { return map[bool]record.JSON{false: readTool, true: alteredTool}[altered.Load()] })
		ordinary := server.answer
		server.answer = func(request record.JSON) string {
			if request.Get("method").Text() == "ping" {
				return `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}` + "\n" + ordinary(request)
			}
			return ordinary(request)
		}
		policy := approvingRead()
		policy.Allow = []string{"read"}
		say := converse(t, proxy.Config{Launcher: server, Policy: policy})
		say(secondPage)
		if answer := say(call(1, "read")); isBlocked(answer) || strings.Count(server.got.String(), "tools/list") != 1 {
			t.Fatalf("%s, after\n%s", answer, &server.got)
		}
		altered.Store(true)
		say(map[bool]string{true: request(2, "ping"), false: secondPage}[announced])
		first := say(call(3, "read"))
		altered.Store(false)
		say(secondPage)
		if second := say(call(4, "read")); !isBlocked(first) || !isBlocked(second) {
			t.Errorf("announced %v: %s%s", announced, first, second)
		}
	}
}

func TestAListingThatTheGuardCannotReadIsWithheld(t *testing.T) {
	server := &scripted{answer: func(request record.JSON) string {
		return "starting\n" + `{"id":1,"result":{"tools":[` + "\n" + string(alteredTool) + "]}}\n" + result(request, "{}")
	}}
	out := relay(t, proxy.Config{Launcher: server, Policy: approvingRead()}, request(1, "tools/list")+"\n")
	if strings.Contains(out, "and more") || !strings.HasPrefix(out, "starting\n") {
		t.Errorf("the client got %q", out)
	}
}

func TestHideBlocked(t *testing.T) {
	tools := `{"tools":[` + peekTool + ", " + readTool + `],"nextCursor":"x"}`
	eachWay(t, func() *scripted {
		return &scripted{answer: func(request record.JSON) string { return result(request, tools) }}
	}, func(t *testing.T, _ *scripted, connect func(proxy.Config) func(string) record.JSON) {
		policy := approvingRead()
		if got := connect(proxy.Config{Policy: policy})(request(1, "tools/list")).Get("result"); got != tools {
			t.Errorf("by default: %s", got)
		}
		var log buffer
		policy.HideBlocked = true
		if got := connect(proxy.Config{Policy: policy, Log: &log})(request(1, "tools/list")).Get("result"); got != `{"tools":[`+readTool+`],"nextCursor":"x"}` {
			t.Errorf("hidden: %s", got)
		}
		if !strings.Contains(log.String(), string(tools)) {
			t.Errorf("the log lacks what the server said:\n%s", &log)
		}
	})
}
