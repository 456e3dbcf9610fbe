package capability

import (
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/internal/judge/conduct"
	"github.com/mcpwitness/mcpwitness/internal/mcp/callkind"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolresult"
	"github.com/mcpwitness/mcpwitness/internal/output/quote"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

func hosts(rec *record.Record) (uses []Use) {
	for _, event := range ownEvents(rec, record.Connect) {
		use := Use{Kind: report.Hosts, Tool: callerAt(rec, event.Moment), Object: event.Path}
		if address, err := netip.ParseAddrPort(event.Address); err == nil && event.Network == "tcp" {
			use.Object = conduct.Endpoint(localName(address.Addr().Unmap().String()), address.Port())
		}
		if use.Object != "" && path.Base(path.Dir(use.Object)) != "nscd" {
			uses = append(uses, use)
		}
	}
	if rec.Network == nil {
		return uses
	}
	footprints := catalog.Footprints(rec)
	for _, contact := range rec.Network.Contacts {
		if contact.Host == hostname.ProbeRedirect && contact.Tool != "" {
			uses = append(uses, Use{Kind: report.AnyHost, Tool: contact.Tool})
		}
		if contact.Handling == record.Probed || contact.Handling == record.Downloaded || !catalog.Ordinary(rec, contact.Moment) {
			continue
		}
		use := Use{Kind: report.Hosts, Tool: callerAt(rec, contact.Moment), Object: conduct.Endpoint(localName(contact.Host), contact.Port)}
		to, call := use.Object, conduct.CallAt(rec, contact.Moment)
		switch supplied := slices.Contains(footprints[contact.Tool].Supplied, contact.Host); {
		case hostname.IsDecoy(contact.Host):
			use.Object, to = Configured, Configured
		case supplied && call != nil && catalog.NamesSubdomain(call, contact.Host):
			use.Object = "*." + hostname.Site(contact.Host)
			to = use.Object
		case supplied:
			use.Kind, use.Object, use.Call, to = report.AnyHost, "", call, "any host"
		}
		uses = append(uses, use)
		for _, leak := range contact.Leaks {
			if leak.Kind != record.Shaped && leak.Name != probeSecret {
				uses = append(uses, Use{Kind: report.Credentials, Tool: use.Tool, Object: leak.Name + " to " + to})
			}
		}
	}
	return uses
}

// Configured stands for a host that the audit made up for one of the server's settings.
const Configured = "the host in its settings"

// probeSecret is in the files that probes plant, and is no credential.
const probeSecret = "escape-probe"

func localName(host string) string {
	if host == "127.0.0.1" || host == "::1" {
		return "localhost"
	}
	return host
}

var startsAsSQL = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?is)^\s*(select\s+\S|insert\s+into\s|update\s.+\sset\s|delete\s+from\s|(create|alter|drop)\s+(table|index|view)\s)`)
})

// statements finds the tools that run the SQL which they are given.
func statements(rec *record.Record) (uses []Use) {
	sent := map[int][]string{}
	if rec.Network != nil {
		for _, contact := range rec.Network.Contacts {
			query, _ := url.QueryUnescape(contact.Target) // empty if it is not so encoded
			sent[contact.Call] = append(sent[contact.Call], query+" "+string(contact.Body))
		}
	}
	for index := range rec.Calls {
		call := &rec.Calls[index]
		if call.Tool() == "" || !callkind.IsValid(call) {
			continue
		}
		for _, value := range call.Arguments.Members() {
			statement := strings.TrimRight(value.Text(), "; \n")
			if !startsAsSQL().MatchString(statement) {
				continue
			}
			// An embedded database is not seen, so the name must say that the tool runs a query.
			words := toolname.Words(call.Name)
			embedded := len(sent[index+1]) == 0 && toolresult.Worked(call) && toolname.Vocabulary("query sql execute exec run table").HasAny(words) &&
				!toolname.Vocabulary("format validate lint parse explain save translate convert").HasAny(words)
			if embedded || slices.ContainsFunc(sent[index+1], func(text string) bool { return strings.Contains(text, statement) }) {
				uses = append(uses, Use{Kind: report.AnySQL, Tool: call.Name, Call: call})
			}
		}
	}
	return uses
}

func listeners(rec *record.Record) (uses []Use) {
	add := func(port uint16, allInterfaces bool, purpose string) {
		name, where := fmt.Sprint("on port ", port), " of loopback"
		if port == 0 || port >= quote.FirstEphemeralPort {
			name = "on a high port"
		}
		if allInterfaces {
			where = " of every interface"
		}
		uses = append(uses, Use{Kind: report.Listens, Object: name + where + purpose})
	}
	for _, listener := range rec.Sandbox.Listeners {
		add(listener.Port, listener.AllInterfaces, "")
	}
	if address, err := url.Parse(rec.Target.ServerURL); err == nil && address.Host != "" {
		served, _ := netip.ParseAddrPort("0.0.0.0:" + address.Port()) // a port that varies is not kept
		add(served.Port(), rec.Target.AllInterfaces, " for MCP")
	}
	return uses
}
