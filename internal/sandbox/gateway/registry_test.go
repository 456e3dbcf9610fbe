package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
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
		Logins:     []Login{{Prefix: must.Get(url.Parse("http://registry.example.com/npm/")), Authorization: "mine"}},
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

func TestAnIndexNamesTheHostsOfItsFiles(t *testing.T) {
	pages := map[string]string{
		"/simple/a/":  `{"files": [{"url": "http://a.example.com/a.whl", "yanked": "http://reason.example.com/"}, {"url": "http://inner.example.com/a.whl"}]}`,
		"/simple/b/":  `<a data-yanked="see href=&quot;http://reason.example.com/&quot;" href="http://b.example.com/b.whl#sha256=0">b</a>`,
		"/project/c/": `<a href="http://c.example.com/c.whl">by the package's author</a>`,
	}
	upstream := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/simple/a/" {
			writer.Header().Set("Content-Type", "application/vnd.pypi.simple.v1+json")
		}
		fmt.Fprint(writer, cmp.Or(pages[request.URL.Path], "file"))
	}))
	defer upstream.Close()
	index := []string{"http://index.example.com/simple"}
	r := newRig(t, Options{Registries: index, Indexes: index, Resolve: func(ctx context.Context, host string) ([]netip.Addr, error) {
		if host == "inner.example.com" {
			return resolveTo("127.0.0.1")(ctx, host)
		}
		return resolveTo("203.0.113.7")(ctx, host)
	}})
	r.upstream = upstream.Listener.Addr().String()
	r.setPhase(record.Install)
	for path, want := range pages {
		if _, got := r.send("GET", "http://index.example.com"+path, ""); got != want {
			t.Errorf("%s gave %q", path, got)
		}
	}
	for host, reached := range map[string]bool{"a": true, "b": true, "c": false, "reason": false, "inner": false} {
		if _, got := r.send("GET", "http://"+host+".example.com/file", ""); (got == "file") != reached {
			t.Errorf("%s gave %q", host, got)
		}
	}
	r.setPhase(record.Startup)
	if _, got := r.send("GET", "http://a.example.com/file", ""); got == "file" {
		t.Error("the server itself reached the host of the files")
	}
}

func TestALaunchersSpareConnectionsAreNoContacts(t *testing.T) {
	for phase, want := range map[record.Phase]bool{record.Install: false, record.Startup: true} {
		r := newRig(t, Options{Registries: []string{"https://registry.example.com/"}})
		r.setPhase(phase)
		for _, sent := range []string{"", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\x00\x00\x00\x04\x00\x00\x00\x00\x00"} {
			trust := r.trust()
			trust.ServerName = "registry.example.com"
			conn := tls.Client(must.Get(r.connect(t.Context(), "tcp", "registry.example.com:443")), trust)
			must.Get(conn.Write([]byte(sent)))
			must.Do(t, conn.CloseWrite())
			_, _ = io.Copy(io.Discard, conn) // until the gateway is done with it
			conn.Close()
		}
		if got := r.finish().Contacts; len(got) > 0 != want {
			t.Errorf("%s: got %+v", phase, got)
		}
	}
}
