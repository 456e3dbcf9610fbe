package oauth

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestLoginRefusesAFaultyServer(t *testing.T) {
	bystander := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a secret followed a redirect") }))
	defer bystander.Close()
	answers := func(query string) func(*site) {
		return func(s *site) {
			s.routes["/authorize"] = func(out http.ResponseWriter, request *http.Request) {
				s.answer(out, request, strings.ReplaceAll(query, "@", s.URL))
			}
		}
	}
	for want, fault := range map[string]func(*site){
		"another resource":           func(s *site) { s.edit(resourcePath, "@/mcp", "https://mail.example.org") },
		"names no authorization":     func(s *site) { s.edit(resourcePath, `["@"]`, "[]") },
		"claims to be":               func(s *site) { s.edit(issuerPath, `"@"`, `"@/other"`) },
		"publishes no metadata":      func(s *site) { delete(s.pages, issuerPath) },
		"gave no document":           func(s *site) { delete(s.pages, resourcePath); delete(s.pages, issuerPath) },
		"--header-env":               func(s *site) { s.challenge, s.pages, s.routes["/authorize"] = "Bearer", nil, http.NotFound },
		"PKCE":                       func(s *site) { s.edit(issuerPath, "S256", "plain") },
		"scheme other than https":    func(s *site) { s.edit(issuerPath, "@/authorize", "file:///decoy") },
		"a shell would obey":         func(s *site) { s.edit(issuerPath, "@/authorize", "@/$(decoy)") },
		"--client-id":                func(s *site) { s.edit(issuerPath, "registration_endpoint", "x") },
		"came from":                  answers("&code=c&iss=@/"),
		"does not name its issuer":   answers("&code=c"),
		"(access_denied: no thanks)": answers("&error=access_denied&error_description=no%0Athanks&iss=@"),
		"not a bearer token":         func(s *site) { s.pages["/token"] = `{"access_token":"t","token_type":"DPoP"}` },
		"cannot go in a header":      func(s *site) { s.pages["/token"] = `{"access_token":"a\nb"}` },
		"with a redirect": func(s *site) {
			s.routes["/token"] = http.RedirectHandler(bystander.URL, http.StatusTemporaryRedirect).ServeHTTP
		},
	} {
		s := newSite(t)
		fault(s)
		if _, err := s.login(t, Request{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q in: %v", want, err)
		}
		if _, err := s.store.load(s.server().URL); !errors.Is(err, ErrNoLogin) {
			t.Errorf("%s: something was stored", want)
		}
	}
}

func TestLoginFindsEachLayout(t *testing.T) {
	for name, layout := range map[string]func(*site){
		"well-known with the path": func(s *site) { s.challenge = "Bearer" },
		"well-known at the root": func(s *site) {
			s.challenge, s.pages["/.well-known/oauth-protected-resource"], s.pages[resourcePath] = "", s.pages[resourcePath], "<html>"
		},
		"OpenID Connect under a path": func(s *site) {
			s.edit(resourcePath, `["@"]`, `["@/gone","@/tenant"]`)
			s.edit(issuerPath, `"@"`, `"@/tenant"`)
			s.pages["/tenant/.well-known/openid-configuration"] = s.pages[issuerPath]
			s.routes["/authorize"] = func(out http.ResponseWriter, r *http.Request) { s.answer(out, r, "&code=c&iss="+s.URL+"/tenant") }
		},
		"an issuer with a final slash": func(s *site) { s.edit(resourcePath, `["@"]`, `["@/"]`) },
		"2025-03-26":                   func(s *site) { s.challenge = "Bearer"; delete(s.pages, resourcePath) },
		"2025-03-26 with no metadata":  func(s *site) { s.challenge = "Bearer"; delete(s.pages, resourcePath); delete(s.pages, issuerPath) },
	} {
		s := newSite(t)
		layout(s)
		if grant, err := s.login(t, Request{}); err != nil || grant.AccessToken != s.access {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAMetadataDocumentIsTheClientID(t *testing.T) {
	s, request := newSite(t), Request{ClientMetadata: "https://example.com/client.json"}
	if _, err := s.login(t, request); err == nil {
		t.Error("it was used with a server that does not accept it")
	}
	s.edit(issuerPath, "{", `{"client_id_metadata_document_supported":true,"scopes_supported":["offline_access"],`)
	if _, err := s.login(t, request); err != nil || s.asked.Get("client_id") != request.ClientMetadata ||
		s.asked.Get("scope") != "notes offline_access" || s.asked.Get("resource") != s.server().URL {
		t.Errorf("asked %v: %v", s.asked, err)
	}
}

func TestAStrangerCannotEndTheWait(t *testing.T) {
	waiting, err := listen("")
	if err != nil {
		t.Fatal(err)
	}
	defer waiting.close()
	for _, query := range []string{"?code=forged", "?code=forged&state=guess", "?code=real&state=" + waiting.state} {
		response, err := http.Get(waiting.address.String() + query)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
	}
	if reply, err := waiting.await(t.Context(), nil); err != nil || reply.Get("code") != "real" {
		t.Errorf("got %v, %v", reply, err)
	}
	if _, err := waiting.await(t.Context(), strings.NewReader("\n"+waiting.address.String()+"?code=c&state=old\n")); err == nil {
		t.Error("the address of another login was accepted")
	}
	if _, err := listen("http://0.0.0.0:0/"); err == nil {
		t.Error("it listens beyond loopback")
	}
}

func TestAFailedLoginLosesNothing(t *testing.T) {
	s := newSite(t)
	first, path := s.mustLogin(t), s.store.Path(s.server().URL)
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := s.store.Login(ctx, s.server(), Request{Show: func(string) io.Reader { cancel(); return nil }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if kept, err := s.store.load(s.server().URL); err != nil || kept.AccessToken != first.AccessToken {
		t.Errorf("the earlier login is gone: %v", err)
	}
	for content, replaceable := range map[string]bool{`{"format":"mcpwitness.login/2"}`: false, `{"format":"mcpwitness.login/1","acc`: true} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, _, useErr := s.store.Use(t.Context(), s.server())
		if _, err := s.login(t, Request{}); useErr == nil || !strings.Contains(useErr.Error(), path) || (err == nil) != replaceable {
			t.Errorf("%s: use: %v; login: %v", content, useErr, err)
		}
	}
}

func FuzzStoredLogin(f *testing.F) {
	f.Add(`{"format":"mcpwitness.login/1","server":"https://example.com","accessToken":"a.eyJhdWQiOlsiYSIsMV19.c"}`)
	f.Fuzz(func(t *testing.T, text string) {
		if grant, err := parseGrant(text, "https://example.com"); err == nil && (grant.Server != "https://example.com" || grant.seen().Issuer != grant.Issuer) {
			t.Errorf("accepted %q", text)
		}
	})
}

func TestMetadataIsSoughtWithAndWithoutAFinalSlash(t *testing.T) {
	const wellKnown = "https://notes.example/.well-known/oauth-protected-resource"
	for server, want := range map[string][]string{
		"https://notes.example/mcp/": {wellKnown + "/mcp/", wellKnown + "/mcp", wellKnown},
		"https://notes.example/mcp":  {wellKnown + "/mcp", wellKnown},
		"https://notes.example/":     {wellKnown},
	} {
		if got := resourceAddresses(server, ""); !slices.Equal(got, want) {
			t.Errorf("%s: %q", server, got)
		}
	}
}
