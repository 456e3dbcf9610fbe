package gateway

import (
	"net/http"
	"net/netip"

	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/record"
)

// While a link lets nothing out, the gateway listens on the web ports of the
// sandbox's own loopback, and these hosts lead there. None exists outside.
const (
	// ListenerAddress is a loopback address that no server dials by chance. The
	// listener takes each of its ports.
	ListenerAddress = "127.0.0.77"
	// InwardName looks public. It and its subdomains resolve to ListenerAddress.
	InwardName = "inward.mcpwitness.example.com"
	// RedirectName is public, and redirects to the same path on the listener.
	RedirectName = hostname.ProbeRedirect
)

// maxHeard bounds what a server can make the listener remember.
const maxHeard = 256

func (l *Link) isListener(to destination) bool {
	addr, err := netip.ParseAddr(to.host)
	own := to.host == "localhost" || err == nil && addr.IsLoopback()
	return l.blocked() && (to.host == ListenerAddress || own && (to.port == 80 || to.port == 443))
}

func (l *Link) hear(contact record.Contact) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.heard) < maxHeard {
		l.heard = append(l.heard, contact)
	}
}

func redirectToListener(request *http.Request) answer {
	return answer{status: http.StatusFound, header: http.Header{"Location": {"http://127.0.0.1" + request.URL.RequestURI()}}}
}
