// Package record defines what an audit saw of an MCP server.
//
// A [Record] is plain data with its secrets already removed. Observers write
// it, rules read it, and judging a saved one gives the same report with no
// server present. A server may send anything, so what it sent is kept as
// [JSON] text instead of being decoded into structs that would drop or refuse
// the surprising parts.
//
// [Record.Write] stores a record. To read one back, within limits and with its
// version checked, give it to mcpwitness.Observe as the target's File or Reader.
//
// Later releases may add fields to the structs and values to the named string
// types, so name the fields in a literal and give a switch a default.
package record

// Format names the stored form of a [Record] and its version.
const Format = "mcpwitness.record/2"

// Record is everything that one audit observed.
type Record struct {
	// Format is [Format], or that of an earlier version.
	Format string `json:"format"`
	// Kind is empty in a record that an earlier release stored.
	Kind   Origin `json:"kind,omitempty"`
	Target Target `json:"target"`
	Server Server `json:"server"`

	// Catalog is the first listing. It is embedded so that /tools/3 is a valid
	// pointer into both a record and a tools/list result.
	Catalog
	// Measures describes Catalog as it was before redaction.
	Measures Measures `json:"measures"`
	// Originals holds the digest, taken before redaction, of each catalog entry
	// that had a secret removed, and of such instructions at /instructions.
	Originals map[Pointer]string `json:"originals,omitempty"`
	// OriginalTokens holds the counts of each tool that redaction altered, and
	// ToolBytes the size of every tool as it was sent.
	OriginalTokens map[Pointer]Tokens `json:"originalTokens,omitempty"`
	ToolBytes      []int              `json:"toolBytes,omitempty"`
	// Partial lists the sections that were not seen in full, so that the absence
	// of an entry proves nothing. A file may hold only tools, for example.
	Partial []Section `json:"partial,omitempty"`
	// Relisted is the listing taken after the calls, if it differed.
	Relisted *Catalog `json:"relisted,omitempty"`
	// Relisting is set if that listing came after an [Intervention].
	Relisting *Relisting `json:"relisting,omitempty"`
	// Variants are the listings taken as other clients.
	Variants []Variant `json:"variants,omitempty"`
	// OnHost is the listing taken outside the sandbox, if one was asked for.
	OnHost *Catalog `json:"onHost,omitempty"`

	// Package is the package or image that the command runs, if it names one.
	Package Package `json:"package,omitzero"`
	// Inventory is nil unless the server's installed files were found.
	Inventory *Inventory `json:"inventory,omitempty"`
	// Advisories is what OSV says of the server's packages. Like Baseline, it is supplied
	// when the record is judged.
	Advisories *Advisories `json:"advisories,omitempty"`
	// Code is nil unless the files that it runs were found.
	Code *Code `json:"code,omitempty"`
	// Source is nil when the server's folder is not known.
	Source *Source `json:"source,omitempty"`

	Probe Probe  `json:"probe"`
	Calls []Call `json:"calls,omitempty"`
	// Trials are the tests of conformance, in an order that does not vary.
	Trials []Trial `json:"trials,omitempty"`

	// Connections holds the raw traffic. The first one listed the catalog.
	Connections []Connection `json:"connections,omitempty"`
	// Sandbox and Network are present when the server ran in a sandbox.
	Sandbox *Sandbox `json:"sandbox,omitempty"`
	Network *Network `json:"network,omitempty"`
	// Footprints stands in for both in a record that was read from a lock.
	Footprints Footprints `json:"footprints,omitempty"`
	// Baseline is an earlier record to compare this one with. Observers leave it
	// nil: it is supplied when the record is judged.
	Baseline *Record `json:"baseline,omitempty"`
	// Escapes is present when escape probes ran.
	Escapes *Escapes `json:"escapes,omitempty"`
	// Authorization is present when an HTTP server asked for credentials, or said where to get them.
	Authorization *Authorization `json:"authorization,omitempty"`
	// Entry and Setup are present only in the records that a scan makes, of one
	// entry in a configuration file and of one client's servers.
	Entry *Entry `json:"entry,omitempty"`
	Setup *Setup `json:"setup,omitempty"`
	// Experiments is present only in the record of a probe file.
	Experiments []Experiment `json:"experiments,omitempty"`
	// Secrets lists the values whose placeholders may stand in this record.
	Secrets []Secret `json:"secrets,omitempty"`
	// Gaps lists what could not be observed.
	Gaps []Gap `json:"gaps,omitempty"`
}

// Transport is the way a server was reached.
type Transport string

// The transports. A catalog read from a file has none.
const (
	Stdio          Transport = "stdio"
	StreamableHTTP Transport = "http"
	LegacySSE      Transport = "sse"
)

// Target says what was audited.
type Target struct {
	Transport Transport `json:"transport,omitempty"`
	// Command is the program and its arguments as the user gave them.
	Command []string `json:"command,omitempty"`
	// Env names the variables whose real values the server was given.
	Env []string `json:"env,omitempty"`
	// Privileged holds as NAME=VALUE those of them that preload code, switch TLS checks
	// off or give the server the whole disk.
	Privileged []string `json:"privileged,omitempty"`
	// Addresses are the email addresses in those values that the server also sent.
	Addresses []string `json:"addresses,omitempty"`
	URL       string   `json:"url,omitempty"`
	// ServerURL is the address inside the sandbox at which Command served HTTP.
	ServerURL string `json:"serverURL,omitempty"`
	// Supplied lists the variables that the audit made up for it.
	Supplied []SuppliedVariable `json:"supplied,omitempty"`
	// Written is set if Command or URL came from a client's file, and differs from
	// what the file holds.
	Written *Written `json:"written,omitempty"`
	// Headers names the HTTP headers that the user supplied.
	Headers []string `json:"headers,omitempty"`
	// ClientCertificate is set if the server was offered the user's TLS certificate.
	ClientCertificate bool `json:"clientCertificate,omitempty"`
	// AllInterfaces is set when the URL is on this machine or in the sandbox, and its
	// port is open on every network interface.
	AllInterfaces bool `json:"allInterfaces,omitempty"`
	// ListenerSource is the line that opened the port of ServerURL.
	ListenerSource *SourceLine `json:"listenerSource,omitempty"`
	// Unconfined says why a command that was meant for the sandbox ran on the host.
	Unconfined string `json:"unconfined,omitempty"`
}

// Written is a command or a URL before its variables were filled in.
type Written struct {
	Command []string `json:"command,omitempty"`
	URL     string   `json:"url,omitempty"`
}

// Server is what the server said about itself.
type Server struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Revision is the protocol revision that the audit spoke.
	Revision     Revision `json:"revision"`
	Capabilities JSON     `json:"capabilities,omitempty"`
	// Info is the whole serverInfo object.
	Info JSON `json:"info,omitempty"`
}
