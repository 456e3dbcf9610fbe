// Package capture is the proxy's log: JSON Lines, one message or event to a line.
//
// A capture can be larger than memory, so it is only ever streamed: [Reader]
// yields its lines, and [Exchanges] pairs each request with its answer.
package capture

import (
	"time"

	"github.com/mcpwitness/mcpwitness/record"
)

// Format names the stored form and its version. It stands in the line that opens
// each run of the proxy, and so in the first line of every capture.
const Format = "mcpwitness.capture/1"

// Direction says who sent a message, and who got it.
type Direction string

// The directions. Only the first two are forwarded traffic.
const (
	ClientToServer Direction = "client-to-server"
	ServerToClient Direction = "server-to-client"
	// ClientToProxy is a message that was blocked.
	ClientToProxy Direction = "client-to-proxy"
	// ProxyToClient is a refusal, or a message with something left out.
	ProxyToClient Direction = "proxy-to-client"
	// ProxyToServer is the guard's own listing, or a cancellation.
	ProxyToServer Direction = "proxy-to-server"
	// ServerToProxy is a message that the client did not get as it was.
	ServerToProxy Direction = "server-to-proxy"
)

// FromServer reports whether the server wrote the message.
func (d Direction) FromServer() bool { return d == ServerToClient || d == ServerToProxy }

// Event marks a line that is more than a message.
type Event string

// The events.
const (
	// Blocked is a message that was not forwarded.
	Blocked Event = "BLOCKED"
	// Withheld is a message that was forwarded without the text that differs from the lock, or
	// a result that an error took the place of.
	Withheld Event = "WITHHELD"
	// Flagged is a result that was forwarded though it trips a rule.
	Flagged Event = "FLAGGED"
	// Ended closes a session that the server left or broke, or whose client stopped reading.
	Ended Event = "ENDED"
)

// Cause says why a message was blocked.
type Cause string

// The causes.
const (
	// NotAllowed is a tool, a prompt or a resource template that is on no list.
	NotAllowed Cause = "not-allowed"
	// Changed is a definition that is not the locked one.
	Changed Cause = "changed"
	// Unverified is a locked definition that the server did not show.
	Unverified Cause = "unverified"
	// OverBudget is a call past the cap on a run.
	OverBudget Cause = "max-calls"
	// Method is a method that is unknown or switched off.
	Method Cause = "method"
	// Unreadable is a message that cannot be read in exactly one way.
	Unreadable Cause = "unreadable"
	// TooLarge is a server's message that is past the limit.
	TooLarge Cause = "max-message"
	// Batch is a message that shared a batch with a blocked one.
	Batch Cause = "batch"
	// Restricted is a call whose arguments do not fit the lock's schema for them.
	Restricted Cause = "restricted"
	// Screened is a result that trips a rule.
	Screened Cause = "screened"
	// NotGranted is a file or a host that the sandbox kept from the server. Its line has no message.
	NotGranted Cause = "not-granted"
)

// Entry is one line.
type Entry struct {
	// Format and Target are set in the line that opens a run.
	Format string
	Target record.JSON

	Time time.Time
	// Session names the conversation within which request ids are unique.
	Session   string
	Direction Direction
	// Size is the length of the message as it was sent, before redaction.
	Size int

	Event Event
	Cause Cause
	// Tool is the tool that a blocked call named. Its arguments are in Message.
	Tool   string
	Reason string

	// Message is what was sent if that was JSON, and Text is anything else.
	Message record.JSON
	Text    record.Bytes
}
