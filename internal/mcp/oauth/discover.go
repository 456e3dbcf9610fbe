package oauth

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/authdoc"
	"github.com/mcpwitness/mcpwitness/record"
)

const (
	maxDocument = 1 << 20
	maxDepth    = 32
	// maxIssuers keeps a server from using us to flood others.
	maxIssuers = 4
)

// discover follows a challenge to the metadata of the server and of its
// authorization servers, and returns every attempt.
func (g guard) discover(ctx context.Context, challenge string) []record.Document {
	documents := g.first(ctx, record.Document{Kind: record.ResourceMetadata}, resourceAddresses(g.server, challenge))
	metadata, found := authdoc.Resource(documents)
	issuers := authdoc.Strings(metadata.Get("authorization_servers"))
	if found < 0 {
		issuers = []string{authdoc.Origin(g.server)} // as in 2025-03-26
	}
	if g.named != "" {
		if at := slices.IndexFunc(issuers, func(issuer string) bool { return authdoc.SameIssuer(issuer, g.named) }); at >= maxIssuers {
			issuers = slices.Insert(issuers, 0, issuers[at])
		} else if found < 0 {
			issuers = []string{g.named}
		}
	}
	for _, issuer := range issuers[:min(len(issuers), maxIssuers)] {
		if !slices.Contains(authdoc.Issuers(documents), issuer) {
			documents = append(documents, g.first(ctx, record.Document{Kind: record.IssuerMetadata, Issuer: issuer}, issuerAddresses(issuer))...)
		}
	}
	return documents
}

func resourceAddresses(server, challenge string) []string {
	origin := authdoc.Origin(server)
	wellKnown := origin + "/.well-known/oauth-protected-resource"
	path := strings.TrimPrefix(authdoc.Canonical(server), origin)
	addresses := []string{wellKnown + path, wellKnown}
	// RFC 9728 keeps the final slash of a path, and the TypeScript SDK drops it.
	if parsed, err := url.Parse(server); err == nil && path != "" && strings.HasSuffix(parsed.Path, "/") {
		addresses = slices.Insert(addresses, 0, wellKnown+path+"/")
	}
	if pointed := authdoc.Bearer(challenge)["resource_metadata"]; pointed != "" {
		addresses = slices.Insert(slices.DeleteFunc(addresses, func(address string) bool { return address == pointed }), 0, pointed)
	}
	return slices.Compact(addresses)
}

func issuerAddresses(issuer string) []string {
	origin := authdoc.Origin(issuer)
	if origin == "" {
		return []string{issuer} // for the guard to refuse
	}
	path := strings.TrimPrefix(authdoc.Canonical(issuer), origin)
	return slices.Compact([]string{
		origin + "/.well-known/oauth-authorization-server" + path,
		origin + "/.well-known/openid-configuration" + path,
		origin + path + "/.well-known/openid-configuration",
	})
}

// first fetches addresses until one gives a document. It tries an origin that
// did not answer only once.
func (g guard) first(ctx context.Context, wanted record.Document, addresses []string) (attempts []record.Document) {
	for _, wanted.URL = range addresses {
		if slices.ContainsFunc(attempts, func(tried record.Document) bool {
			return (tried.Status == 0 || tried.Status == http.StatusTooManyRequests) && authdoc.Origin(tried.URL) == authdoc.Origin(wanted.URL)
		}) {
			continue
		}
		attempts = append(attempts, g.fetch(ctx, wanted))
		if attempts[len(attempts)-1].Body.Exists() {
			break
		}
	}
	return attempts
}

func (g guard) fetch(ctx context.Context, document record.Document) record.Document {
	status, body, err := g.exchange(ctx, g.reader(), document.URL, "")
	if err != nil {
		document.Problem, document.Refused = describe(err), refusal(err) != ""
		return document
	}
	// Many servers answer every path with a page, or with an error in JSON.
	marks := []string{"resource", "authorization_servers"}
	if document.Kind == record.IssuerMetadata {
		marks = []string{"issuer", "authorization_endpoint", "token_endpoint"}
	}
	document.Status = status
	if status == http.StatusOK && slices.ContainsFunc(marks, func(mark string) bool { return body.Get(mark).Exists() }) {
		document.Body = body.Compact()
	}
	return document
}

var errTooLarge = errors.New("gave an answer of more than 1 MiB")

// exchange makes a GET, or a POST if there is a payload. The body is absent
// unless the answer is JSON.
func (g guard) exchange(ctx context.Context, client *http.Client, address string, payload record.JSON) (status int, body record.JSON, err error) {
	// Parsing would escape some of what the guard looks for.
	if err := g.check(address); err != nil {
		return 0, "", err
	}
	method := http.MethodGet
	if payload.Exists() {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(string(payload)))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Accept", "application/json")
	if payload.Exists() {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return response.StatusCode, "", nil // it would never end
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxDocument+1))
	if len(data) > maxDocument {
		return 0, "", errTooLarge
	}
	text := strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF"))
	if limit.CheckDepth(text, maxDepth) == nil && json.Valid([]byte(text)) {
		body = record.JSON(strings.ToValidUTF8(text, "\uFFFD"))
	}
	return response.StatusCode, body, err
}

// describe says why an address gave no answer, in words that do not vary
// between runs. They follow the address's name in a sentence.
func describe(err error) string {
	timeout, _ := errors.AsType[net.Error](err)
	switch {
	case refusal(err) != "":
		return string(refusal(err))
	case errors.Is(err, errTooLarge):
		return errTooLarge.Error()
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "has a TLS certificate that is not trusted (see --ca-cert)"
	case errors.As(err, new(*net.DNSError)):
		return "has a name that was not found"
	case timeout != nil && timeout.Timeout():
		return "did not answer in time"
	}
	return "could not be reached"
}
