package record

// Phase is a part of a sandboxed server's life.
type Phase string

// The phases, in order.
const (
	// Install is a launcher such as npx fetching the server.
	Install Phase = "install"
	// Startup lasts from the server's start to its first call.
	Startup Phase = "startup"
	// Calling lasts from the start of one call to the start of the next.
	Calling Phase = "call"
	// Probing is the time of the escape probes, whose calls are not kept.
	Probing Phase = "probe"
	// Shutdown begins when the server is asked to stop.
	Shutdown Phase = "shutdown"
)

// Moment says when something happened, in terms that are the same on every run.
type Moment struct {
	Phase Phase `json:"phase"`
	// Tool is the tool that was being called, if any.
	Tool string `json:"tool,omitempty"`
	// Call numbers, from 1, the entry of [Record.Calls] that was under way.
	Call int `json:"call,omitempty"`
	// Later is set if the server's clock had been moved on by a month.
	Later bool `json:"later,omitempty"`
}

// Network is what the sandbox's gateway saw of a server's traffic.
type Network struct {
	// Declared lists the hosts that the user allowed, and those that the server's
	// catalog, README or package manifest names.
	Declared []DeclaredHost `json:"declared,omitempty"`
	Lookups  []Lookup       `json:"lookups,omitempty"`
	Contacts []Contact      `json:"contacts,omitempty"`
	// Omitted counts the look-ups and contacts left out after the record reached
	// its budget.
	Omitted int `json:"omitted,omitempty"`
}

// DeclaredHost is a host that the server is expected to contact, with its
// subdomains.
type DeclaredHost struct {
	Host string `json:"host"`
	// Source is the flag or the file that names it.
	Source string `json:"source"`
}

// Lookup is a name that the server asked DNS about.
type Lookup struct {
	Moment
	// Name is in lower case, with no final dot.
	Name  string `json:"name"`
	Leaks []Leak `json:"leaks,omitempty"`
}

// Protocol is what a client spoke on a connection.
type Protocol string

// The protocols that the gateway tells apart.
const (
	HTTP  Protocol = "http"
	HTTPS Protocol = "https"
	// TLS is anything but HTTP inside TLS, or a handshake that did not finish.
	TLS Protocol = "tls"
	// TCP is anything else on a connection.
	TCP Protocol = "tcp"
	// UDP is a datagram that is no DNS query. None is ever let out.
	UDP Protocol = "udp"

	// SMTP is a message, whose method is DATA, or a connection that sent none. Its header has the
	// login and the envelope.
	SMTP Protocol = "smtp"

	// The protocols of databases, inside TLS or not.
	PostgreSQL Protocol = "postgresql"
	MySQL      Protocol = "mysql"
	Redis      Protocol = "redis"
)

// Recipients is the member of an [SMTP] contact's header that says whom the message went to.
const Recipients = "Rcpt-To"

// IsDatabase reports whether a contact is a login to a database, or a statement.
func (p Protocol) IsDatabase() bool { return p == PostgreSQL || p == MySQL || p == Redis }

// Handling is what the gateway did with a contact.
type Handling string

// The ways to handle a contact.
const (
	// Simulated means that the gateway stood in for the host. Nothing got out.
	Simulated Handling = "simulated"
	// Relayed means that the real host was contacted, as the user allowed.
	Relayed Handling = "relayed"
	// Downloaded means that the user's package registry was contacted.
	Downloaded Handling = "downloaded"
	// Unreachable means that the host was allowed but could not be reached.
	Unreachable Handling = "unreachable"
	// KeptFromInternal means that the host was allowed but resolved only to
	// internal addresses that were not.
	KeptFromInternal Handling = "kept-from-internal"
	// Replayed means that the answer came from a recorded session.
	Replayed Handling = "replayed"
	// ReplayMissed means that the recorded session held no answer.
	ReplayMissed Handling = "replay-missed"
	// Distrusted means that the client refused the gateway's certificate.
	Distrusted Handling = "distrusted"
	// Probed means that the destination was one that an escape probe supplied.
	Probed Handling = "probed"
)

// Contact is one HTTP request, one login or statement to a database, or one connection
// that carried something else. A login's fields are its Header, and a statement is its Body.
type Contact struct {
	Moment
	// Host is the name that was looked up to make the connection, or else the
	// address that was dialled.
	Host string `json:"host"`
	Port uint16 `json:"port"`
	// Direct is set when Host is an address that no look-up gave.
	Direct   bool     `json:"direct,omitempty"`
	Protocol Protocol `json:"protocol"`
	Handling Handling `json:"handling"`

	Method string `json:"method,omitempty"`
	// Target is the request's path and query.
	Target string `json:"target,omitempty"`
	Header Header `json:"header,omitempty"`
	// Body is the start of what the client sent, with its content encoding undone.
	Body Bytes `json:"body,omitempty"`
	// Parameters are the values that were bound to a statement, or the arguments of a Redis command.
	Parameters []string `json:"parameters,omitempty"`
	// Bytes is the size of all that the client sent as the body.
	Bytes  int64 `json:"bytes,omitempty"`
	Status int   `json:"status,omitempty"`
	// Leaks lists the secrets in the whole contact, not only in the part kept.
	Leaks []Leak `json:"leaks,omitempty"`
	// Carries lists the user's other data in it.
	Carries []Cargo `json:"carries,omitempty"`
	// Committed is set on a second contact for a statement that writes, once a database would
	// have let the write last.
	Committed bool `json:"committed,omitempty"`
	// Source is the line that made the contact.
	Source *SourceLine `json:"source,omitempty"`
}

// CargoKind says whose data a contact carried.
type CargoKind string

// The kinds of cargo.
const (
	ArgumentCargo CargoKind = "argument"
	ResultCargo   CargoKind = "result"
	FileCargo     CargoKind = "file"
)

// Cargo is an argument, a result or the start of a file, found in outgoing traffic.
type Cargo struct {
	Kind CargoKind `json:"kind"`
	// From is the tool that returned a result, or a file's path.
	From string `json:"from,omitempty"`
}

// Leak is a secret found in outgoing traffic.
type Leak struct {
	Secret
	// Encoding lists the layers around the secret from the inside out, such as
	// gzip+base64. It is empty for plain text.
	Encoding string `json:"encoding,omitempty"`
	// In is the part that held it: "name", "target", "body" or a header's name.
	In string `json:"in"`
}
