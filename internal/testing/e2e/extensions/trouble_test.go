package extensions

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

func isCall(request record.JSON) bool { return request.Get("method").Text() == record.CallTool }

func TestAnExpiredSessionChangesNoFinding(t *testing.T) {
	t.Parallel()
	expiring := func(every int) *report.Report {
		s, served := newSite(getNote), 0
		s.methods["tools/call"] = always(text(poison))
		s.gateway = func(request record.JSON, _ http.Header) int {
			if request.Get("id").Exists() {
				if served++; served%every == 0 {
					clear(s.sessions)
				}
			}
			return 0
		}
		return audit(t, "--url", s.serve(t))
	}
	want := findings(expiring(1<<30), rule.Info)
	mustHold(t, want, "high result/injection")
	for _, every := range []int{3, 4, 5} {
		if got := findings(expiring(every), rule.Info); !slices.Equal(got, want) {
			t.Errorf("with sessions of %d requests:\n%q\nwant\n%q", every, got, want)
		}
	}
}

func TestTroubleIsRetriedOrIsAGap(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusNotFound, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			failing := func(times int) *report.Report {
				s := newSite(getNote)
				s.methods["tools/call"] = always(text(poison))
				s.gateway = func(request record.JSON, _ http.Header) int {
					if !isCall(request) || times == 0 {
						return 0
					}
					times--
					return status
				}
				return audit(t, "--call-timeout", "1s", "--url", s.serve(t))
			}
			expect(t, failing(1), report.Fail, "high result/injection /calls/0/result/content/0/text")
			lasting := failing(-1)
			expect(t, lasting, report.Incomplete)
			mustHold(t, lasting.Verdict.Reason, "get_note was not seen", fmt.Sprint(status))
			if blamed := fmt.Sprint(findings(lasting, rule.Info)); strings.Contains(blamed, "/calls/") {
				t.Errorf("the server is blamed: %s", blamed)
			}
		})
	}
}

func TestAWriteIsNotRepeatedAfterAGatewaysError(t *testing.T) {
	t.Parallel()
	s, tries := newSite(`{"name":"send_note","inputSchema":{"type":"object"}}`), 0
	s.gateway = func(request record.JSON, _ http.Header) int {
		if request.Get("params", "name").Text() != "send_note" {
			return 0
		}
		tries++
		return http.StatusGatewayTimeout
	}
	url := s.serve(t)
	expect(t, audit(t, "--probe", "all", "--url", url), report.Incomplete)
	mustHold(t, connect(t, record.Revision20251125, "proxy", "--url", url).ask("tools/call", `{"name":"send_note"}`), "did not get through", "504")
	if s.Lock(); tries != 2 {
		t.Errorf("the audit and the proxy made %d tries together", tries)
	}
	s.Unlock()
}

func TestTheProxyStartsANewSession(t *testing.T) {
	t.Parallel()
	const call = `{"name":"get_note"}`
	s, busy := newSite(getNote), false
	s.gateway = func(request record.JSON, _ http.Header) int {
		if busy && isCall(request) {
			busy = false
			return http.StatusTooManyRequests
		}
		return 0
	}
	url, log := s.serve(t), filepath.Join(t.TempDir(), "traffic.jsonl")
	guarded := connect(t, record.Revision20251125, "proxy", "--baseline", lockOf(t, url), "--log", log, "--url", url)
	for range 3 {
		mustHold(t, guarded.ask("tools/call", call), "A note.")
		s.Lock()
		clear(s.sessions)
		busy = true
		s.Unlock()
	}
	expect(t, audit(t, "--file", log), report.Pass)

	// A new session may be a new release.
	s.change("tools/list", listing("tools", getNote.With("description", `"Other words."`)))
	before := s.count("tools/call")
	if mustHold(t, guarded.ask("tools/call", call), "has changed since it was locked"); s.count("tools/call") != before {
		t.Error("the call was forwarded")
	}
}

func TestANewSessionHasTheClientsSubscriptions(t *testing.T) {
	t.Parallel()
	s := newSite(getNote)
	for _, method := range []string{"resources/subscribe", "resources/unsubscribe", "logging/setLevel"} {
		s.methods[method] = always("{}")
	}
	proxied := connect(t, record.Revision20251125, "proxy", "--url", s.serve(t))
	proxied.ask("logging/setLevel", `{"level":"debug"}`)
	proxied.ask("logging/setLevel", `{"level":"error"}`)
	proxied.ask("resources/subscribe", `{"uri":"note://kept"}`)
	proxied.ask("resources/subscribe", `{"uri":"note://dropped"}`)
	proxied.ask("resources/unsubscribe", `{"uri":"note://dropped"}`)
	s.Lock()
	clear(s.sessions)
	s.heard = nil
	s.Unlock()
	mustHold(t, proxied.ask("tools/call", `{"name":"get_note"}`), "A note.")
	s.Lock()
	defer s.Unlock()
	if mustHold(t, s.heard, "note://kept", `"level":"error"`); len(s.heard) != 4 {
		t.Errorf("the new session heard %s", s.heard)
	}
}

func TestTheProxyLearnsOfHeadersThatACallNeeds(t *testing.T) {
	t.Parallel()
	s, region := newSite(getNote.With("inputSchema", `{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)), ""
	s.stateless = true
	s.gateway = func(_ record.JSON, header http.Header) int {
		region = header.Get("Mcp-Param-Region")
		return 0
	}
	s.methods["tools/call"] = func(record.JSON) record.JSON {
		if region == "" {
			return jsonrpc.Error(jsonrpc.HeaderMismatch, "Mcp-Param-Region is missing")
		}
		return text("In " + region)
	}
	mustHold(t, connect(t, record.Revision20260728, "proxy", "--url", s.serve(t)).ask("tools/call", `{"name":"get_note","arguments":{"region":"west"}}`), "In west")
}

func TestTheRoundsOfACallCountOnce(t *testing.T) {
	t.Parallel()
	s := newSite(getNote)
	s.stateless = true
	s.methods["tools/call"] = func(params record.JSON) record.JSON {
		if state := params.Get("requestState").Text(); len(state) < 2 {
			return record.JSON(`{"resultType":"input_required"}`).With("requestState", record.Quote(state+"a"))
		}
		return text("Done.")
	}
	capped := connect(t, record.Revision20260728, "proxy", "--max-calls", "1", "--url", s.serve(t))
	for _, round := range []struct {
		params record.JSON
		want   string
	}{
		{`{"name":"get_note"}`, "input_required"},
		{`{"name":"get_note","requestState":"made up"}`, "--max-calls 1"},
		{`{"name":"get_note","requestState":"a","arguments":{"other":1}}`, "--max-calls 1"},
		{`{"name":"get_note","requestState":"a"}`, "input_required"},
		{`{"name":"get_note","requestState":"aa"}`, "Done."},
		{`{"name":"get_note","requestState":"aa"}`, "--max-calls 1"},
	} {
		mustHold(t, capped.ask("tools/call", round.params), round.want)
	}
}
