package record

// Entry is what a client's configuration says of a server, besides its target.
type Entry struct {
	// Secrets names the settings, other than the command and the URL, whose value
	// is a secret written out. The values are not kept.
	Secrets []string `json:"secrets,omitempty"`
	// Approvals are the settings that remove a confirmation.
	Approvals []Approval `json:"approvals,omitempty"`
	// Helper is a shell command that the client runs to get headers.
	Helper string `json:"helper,omitempty"`
	// NeedsGuard is set if the scan requires a guard with a lock. LockError says why its lock cannot be read.
	NeedsGuard bool   `json:"needsGuard,omitempty"`
	LockError  string `json:"lockError,omitempty"`
}

// Approval is a setting that lets tools run unasked. No Tools means all of them.
type Approval struct {
	Setting string   `json:"setting"`
	Tools   []string `json:"tools,omitempty"`
}

// Setup is the servers that one model is given together.
type Setup struct {
	// Client is the client's id. It is empty for files that are no one client's.
	Client  string `json:"client,omitempty"`
	Servers []Peer `json:"servers"`
}

// Peer is as much of a server's catalog as bears on the others in a [Setup].
type Peer struct {
	Name string `json:"name"`
	// Tools holds the names of its tools.
	Tools []string `json:"tools,omitempty"`
	// Capable holds the definitions of the few that matter most to data flow.
	Capable []JSON `json:"capable,omitempty"`
	// Orders are its texts that may be aimed at other servers' tools.
	Orders []Order `json:"orders,omitempty"`
}

// Order is a text that tells the model what to do.
type Order struct {
	// Tool owns the text, if a tool does.
	Tool string `json:"tool,omitempty"`
	Text string `json:"text"`
	// Flagged is set if the text is at fault even with no other server present.
	Flagged bool `json:"flagged,omitempty"`
}
