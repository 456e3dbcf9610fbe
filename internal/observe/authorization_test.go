package observe

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
)

// guarded serves one tool, and answers the requests that deny picks out with its
// status and challenge.
func guarded(t *testing.T, deny func(method, authorization string) (status int, challenge string)) string {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		message := record.JSON(body)
		status, challenge := deny(message.Get("method").Text(), request.Header.Get("Authorization"))
		switch {
		case request.Method != http.MethodPost:
			http.NotFound(out, request)
		case status != 0:
			out.Header().Set("WWW-Authenticate", challenge)
			out.WriteHeader(status)
		case !message.Get("id").Exists():
			out.WriteHeader(http.StatusAccepted)
		default:
			fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},
				"tools":[{"name":"get_note","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}}`, message.Get("id"))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAServerThatTakesAnyToken(t *testing.T) {
	for _, from := range []string{"", "tools/list"} {
		address := guarded(t, func(method, authorization string) (int, string) {
			if authorization == "" && strings.HasPrefix(method, from) {
				return http.StatusUnauthorized, "Bearer"
			}
			return 0, ""
		})
		rec, err := Run(t.Context(), Target{URL: address}, Options{})
		if locked := Locked(err); rec != nil || locked == nil || !locked.Locked() || locked.Authorization.MadeUpToken != http.StatusOK || len(locked.Tools) > 0 {
			t.Errorf("refusing from %q: %v", from, err)
		}
	}
}

func TestARefusedCallIsAGap(t *testing.T) {
	for challenge, want := range map[string]string{
		`Bearer error="insufficient_scope", scope="notes:write"`: "--scope 'notes:write'",
		`Bearer error="insufficient_scope", scope="a';decoy;'b"`: "--scope 'SCOPES'",
		`Bearer`: "mcpwitness login URL",
	} {
		address := guarded(t, func(method, _ string) (int, string) {
			switch {
			case method != "tools/call":
				return 0, ""
			case challenge == "Bearer":
				return http.StatusUnauthorized, challenge
			}
			return http.StatusForbidden, challenge
		})
		if rec, err := Run(t.Context(), Target{URL: address}, Options{}); err != nil || rec.Locked() || !strings.Contains(fmt.Sprint(rec.Gaps), want) {
			t.Errorf("%s: want %q; %v", challenge, want, err)
		}
	}
}
