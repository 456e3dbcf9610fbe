package gateway

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
)

func TestRegistryLoginsAndRedirects(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		if next := request.URL.Query().Get("to"); next != "" {
			http.Redirect(writer, request, next, http.StatusFound)
			return
		}
		fmt.Fprint(writer, request.Host, " ", request.Header.Get("Authorization"))
	}))
	defer upstream.Close()
	r := newRig(t, Options{
		Registries: []string{"http://registry.example.com/npm/"},
		Logins:     []Login{{Prefix: must(url.Parse("http://registry.example.com/npm/")), Authorization: "mine"}},
		Resolve: func(ctx context.Context, host string) ([]netip.Addr, error) {
			if host == "inner.example.com" {
				return resolveTo("127.0.0.1")(ctx, host)
			}
			return resolveTo("203.0.113.7")(ctx, host)
		},
	})
	r.upstream = upstream.Listener.Addr().String()
	r.setPhase(record.Install)
	for target, want := range map[string]string{
		"/npm/a/-/a.tgz":   "registry.example.com mine",
		"/npm/-/whoami":    "registry.example.com ",
		"/npm/../admin":    "registry.example.com ",
		"/npm-other/a":     "registry.example.com ",
		"/npm/a?to=/npm/b": "registry.example.com mine",
		"/npm/a?to=http://files.example.com/npm/a":   "files.example.com ",
		"/npm/a?to=http://inner.example.com/secrets": `{"error":"the host could not be reached"}`,
	} {
		if _, got := r.send("GET", "http://registry.example.com"+target, ""); got != want {
			t.Errorf("%s gave %q, want %q", target, got, want)
		}
	}
}
