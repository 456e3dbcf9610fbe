package observe

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/authdoc"
	"github.com/mcpwitness/mcpwitness/internal/mcp/oauth"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
)

// lockedError is a 401 or known malware that kept an audit out, with the record of what could be
// seen from outside. Only an audit has a use for that record: a lock or a count
// of tokens made from it would be wrong.
type lockedError struct {
	error
	record *record.Record
}

func (e *lockedError) Unwrap() error { return e.error }

// Locked returns the record that came with an error of [Run], if the server
// wanted credentials or is malware that did not start, and otherwise nil.
func Locked(err error) *record.Record {
	if locked, ok := errors.AsType[*lockedError](err); ok {
		return locked.record
	}
	return nil
}

// authorizer examines how a remote server asks for credentials.
type authorizer struct{ *Session }

// lockedOut ends a session that a 401 has stopped. For any other failure it
// does nothing and returns nil.
func (a authorizer) lockedOut(ctx context.Context, err error) error {
	refusal, refused := errors.AsType[*wire.StatusError](err)
	if !refused || refusal.Status != http.StatusUnauthorized || a.options.CatalogOnly || a.target.URL == "" {
		return nil
	}
	challenge := challengeOf(refusal)
	a.survey(ctx, &challenge)
	if ctx.Err() != nil {
		return errors.Join(a.Explain(context.Cause(ctx)), a.Abort())
	}
	a.Record.Authorization.Locked = true
	a.Record.Catalog, a.Record.Partial = record.Catalog{}, record.Sections()
	problem, advice := a.adviseOnDenial("URL", challenge)
	a.Failed(record.FamilyProtocol, "only the server's authorization was checked, since "+problem+"; try "+advice)
	explained := a.Explain(err)
	rec := a.Finish()
	rec.Connections = nil // refusals of HTTP, which say nothing of the server's MCP
	return &lockedError{explained, rec}
}

// surveyAuthorization looks at how a server that let us in treats others.
func (a authorizer) surveyAuthorization(ctx context.Context) {
	if a.target.URL == "" {
		return
	}
	var seen *string
	for _, exchange := range a.conn.Traffic().Exchanges {
		challenge := exchange.ResponseHeader.Get("WWW-Authenticate")
		denied := exchange.Status == http.StatusUnauthorized
		if exchange.Method != http.MethodPost || !denied && !lacksScope(challenge) {
			continue
		}
		if denied {
			seen = &challenge
		}
		problem, advice := a.adviseOnDenial("URL", challenge)
		a.Skipped(record.FamilyResult, "the server refused a request, since "+problem+"; try "+advice)
	}
	if seen != nil || len(a.target.Header) > 0 {
		a.survey(ctx, seen)
	}
	if found := a.Record.Authorization; found != nil && found.Login == nil && authdoc.UsesOAuth(found) {
		a.Skipped(record.FamilyProtocol, "token audience, redirects and rotation are tested only after mcpwitness login")
	}
}

func (a authorizer) remote() oauth.Server {
	return oauth.Server{URL: a.target.URL, Client: a.options.HTTPClient, Limits: a.options.Limits}
}

// readPublished looks for the OAuth metadata of a server that asked for nothing. It
// must come last, since a careless HTTP+SSE server takes any GET for its one client.
func (a authorizer) readPublished(ctx context.Context) {
	if a.target.URL != "" && a.Record.Authorization == nil {
		a.Record.Authorization = oauth.Published(ctx, a.remote())
	}
}

func (a authorizer) survey(ctx context.Context, seen *string) {
	a.Progress("checking authorization")
	var gaps []string
	a.Record.Authorization, gaps = oauth.Survey(ctx, a.remote(), seen, a.Redactor)
	for _, gap := range gaps {
		a.Skipped(record.FamilyProtocol, gap)
	}
}

// adviseOnDenial says why the server at an address refused us, and how to go on.
func (a authorizer) adviseOnDenial(address, challenge string) (problem, advice string) {
	const withKey = `--header-env Authorization=VAR, with VAR set to "Bearer TOKEN"`
	login, surveyed := "mcpwitness login "+display.Shell(address), a.Record.Authorization
	switch {
	case lacksScope(challenge):
		return "the token has too little scope", login + " --scope '" + scopeToAsk(challenge) + "', adding the scopes that you have"
	case oauth.LoggedIn(a.options.HTTPClient):
		return "it did not accept the stored login", login + " again"
	case a.target.Header.Get("Authorization") != "":
		return "it did not accept the credentials", `checking the header's value; a token usually needs "Bearer " before it`
	case authdoc.Bearer(challenge)["resource_metadata"] != "", surveyed != nil && authdoc.UsesOAuth(surveyed):
		return "it wants a login", login + ", and then the same command again"
	case len(a.target.Header) > 0:
		return "it did not accept the credentials", "checking each header's name and value; or " + login + ", if it uses OAuth"
	}
	return "it wants credentials", login + ", if it uses OAuth; or " + withKey
}

func challengeOf(refusal *wire.StatusError) string {
	return record.Header(refusal.Header).Get("WWW-Authenticate")
}

func lacksScope(challenge string) bool {
	return authdoc.Bearer(challenge)["error"] == "insufficient_scope"
}

// scopeToAsk repeats the server's scopes only if they are safe in a command.
func scopeToAsk(challenge string) string {
	const plain = "abcdefghijklmnopqrstuvwxyz0123456789 .:/_-"
	if scope := authdoc.Bearer(challenge)["scope"]; scope != "" && len(scope) <= 200 && strings.Trim(strings.ToLower(scope), plain) == "" {
		return scope
	}
	return "SCOPES"
}

// Explain says why a server could not be reached, as an audit would.
func Explain(server oauth.Server, err error) error {
	session, prepareErr := newSession(context.Background(), Target{URL: server.URL}, Options{HTTPClient: server.Client})
	if prepareErr != nil {
		return prepareErr
	}
	return session.Explain(err)
}
