package record

// Authorization is how an HTTP server asks for credentials, and what it and its
// authorization servers publish about them. It holds no token.
type Authorization struct {
	// Locked is set when the server kept the audit out. The record then has no
	// catalog, and no revision.
	Locked bool `json:"locked,omitempty"`
	// Challenge is the WWW-Authenticate header of the 401 that a request with no
	// token drew.
	Challenge string `json:"challenge,omitempty"`
	// Reach is where the server was found: public, private or loopback.
	Reach string `json:"reach,omitempty"`
	// Documents lists each attempt to fetch metadata, in order.
	Documents []Document `json:"documents,omitempty"`

	// These are the HTTP statuses drawn by no token, by a made-up one, and by a
	// real one for another resource. Each is 200 only if the server was then
	// usable, and 0 if there was no answer to judge.
	NoToken      int `json:"noToken,omitempty"`
	MadeUpToken  int `json:"madeUpToken,omitempty"`
	ForeignToken int `json:"foreignToken,omitempty"`
	// Login is present when the audit used a stored login.
	Login *Login `json:"login,omitempty"`
}

// Locked reports whether the server wanted credentials that the audit lacked,
// so that only its authorization metadata was seen.
func (r *Record) Locked() bool { return r.Authorization != nil && r.Authorization.Locked }

// DocumentKind says what a metadata document describes.
type DocumentKind string

// The kinds of document.
const (
	// ResourceMetadata describes the MCP server (RFC 9728).
	ResourceMetadata DocumentKind = "resource"
	// IssuerMetadata describes an authorization server (RFC 8414 or OpenID
	// Connect Discovery).
	IssuerMetadata DocumentKind = "issuer"
)

// Document is one attempt to fetch metadata.
type Document struct {
	Kind DocumentKind `json:"kind"`
	// Issuer is the authorization server that the document was fetched for.
	Issuer string `json:"issuer,omitempty"`
	URL    string `json:"url"`
	// Status is 0 if there was no answer, and Problem then says why.
	Status  int    `json:"status,omitempty"`
	Problem string `json:"problem,omitempty"`
	// Refused is set when the problem is that the address, or one that it led
	// to, was not safe to fetch.
	Refused bool `json:"refused,omitempty"`
	// Body is present if the answer was the kind of document that was asked for.
	Body JSON `json:"body,omitempty"`
}

// Login is what logging in showed of an authorization server.
type Login struct {
	Issuer string `json:"issuer"`
	// Interactive is set for the authorization code grant, and unset for client
	// credentials.
	Interactive bool `json:"interactive,omitempty"`
	// NamedItself is set if the redirect had an iss parameter (RFC 9207).
	NamedItself bool `json:"namedItself,omitempty"`
	// KeptRefreshToken is set if a refresh left a public client with the refresh
	// token that it had before.
	KeptRefreshToken bool `json:"keptRefreshToken,omitempty"`
	// LooseRedirect is set if the server redirected to an address that the client
	// had not registered.
	LooseRedirect bool `json:"looseRedirect,omitempty"`
	// Audience is the aud claim of the access token, if that is a readable JWT.
	Audience []string `json:"audience,omitempty"`
}
