package catalog

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/record"
)

// suppliedHosts returns, for each tool, the hosts that it used only because an argument named them.
//
// An argument may be an example from the tool's own description, so its host counts only if it is
// one that nobody serves, or if the tool also went where a probe sent it.
func suppliedHosts(rec *record.Record, used record.Footprints) map[string][]string {
	named, calls, goesAnywhere := map[string]bool{}, map[string][]*record.Call{}, map[string]bool{}
	for index := range rec.Calls {
		call := &rec.Calls[index]
		if len(used[call.Tool()].Hosts) > 0 {
			calls[call.Tool()] = append(calls[call.Tool()], call)
		}
		for _, host := range hostname.InJSON(call.Arguments) {
			named[host] = true
		}
	}
	for _, contact := range rec.Network.Contacts {
		goesAnywhere[contact.Tool] = goesAnywhere[contact.Tool] || contact.Host == hostname.ProbeRedirect
	}
	supplied := map[string][]string{}
	for tool, footprint := range used {
		for _, host := range footprint.Hosts {
			whole := named[strings.TrimPrefix(host, "www.")] && (hostname.IsExample(host) || goesAnywhere[tool])
			if tool != "" && (whole || slices.ContainsFunc(calls[tool], func(call *record.Call) bool { return NamesSubdomain(call, host) })) {
				supplied[tool] = append(supplied[tool], host)
			}
		}
	}
	return supplied
}

// NamesSubdomain reports whether a made-up argument is the first part of a host's name, as an
// account's name is in example.atlassian.net.
func NamesSubdomain(call *record.Call, host string) bool {
	label, _, _ := strings.Cut(host, ".")
	if hostname.Site(host) == host || !strings.HasPrefix(label, "example") && !strings.HasPrefix(label, guestpath.SampleMark) {
		return false
	}
	for passage := range call.Arguments.Passages("") {
		if !passage.IsKey && strings.EqualFold(passage.Text, label) {
			return true
		}
	}
	return false
}
