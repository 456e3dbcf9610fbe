package lock

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
)

// entries returns the part of a section that has this name. There is more than one
// if the server listed the name more than once.
func (l *Lock) entries(subject Subject) []Item {
	items := *l.list(subject.Section)
	start, _ := slices.BinarySearchFunc(items, subject.Name, func(item Item, name string) int { return cmp.Compare(item.Name, name) })
	end := start
	for end < len(items) && items[end].Name == subject.Name {
		end++
	}
	return items[start:end]
}

// Holds reports whether the lock has an entry for the subject.
func (l *Lock) Holds(subject Subject) bool { return len(l.entries(subject)) > 0 }

// Approves reports whether the reviewer allowed the subject.
func (l *Lock) Approves(subject Subject) bool {
	items := l.entries(subject)
	return len(items) > 0 && !slices.ContainsFunc(items, func(item Item) bool { return !item.Approved })
}

// Matches reports whether a definition or the instructions, as a server sent them
// and before any redaction, were locked. Ask it of every entry of a listing: a
// server may list one name twice.
func (l *Lock) Matches(part record.Section, definition record.JSON) bool {
	if part == record.Instructions {
		return definition.Kind() == record.String && slices.ContainsFunc(l.instructions(), func(item Item) bool { return item.Digest == catalog.Digest(definition) })
	}
	items := l.entries(SubjectOf(part, definition))
	if len(items) == 0 {
		return false
	}
	digest := catalog.Digest(definition)
	return slices.ContainsFunc(items, func(item Item) bool { return item.Digest == digest })
}

// OtherPackage says how a package differs from the locked one, by what is known of both, or returns "".
func (s Server) OtherPackage(running record.Package) string {
	locked := s.Package
	differ := func(a, b string) bool { return a != b && a != "" && b != "" }
	switch name := display.Name(running.Name); {
	case differ(record.NormalName(locked.Kind, locked.Name), record.NormalName(locked.Kind, running.Name)):
		return "the package is " + name + ", and the lock is of " + display.Name(locked.Name)
	case differ(locked.Version, running.Version):
		return name + " is version " + display.Name(running.Version) + ", and the lock is of " + display.Name(locked.Version)
	case differ(locked.Digest, running.Digest):
		return name + " has another digest than the one that was locked"
	}
	return ""
}

// Hosts returns, sorted, the hosts that a confined server may reach: those that are granted, and
// the [Lock.SeenHosts] that are not denied.
func (l *Lock) Hosts(extra ...string) []string {
	grants := cmp.Or(l.Grants, new(Grants))
	seen := slices.DeleteFunc(l.SeenHosts(extra...), func(host string) bool { return slices.Contains(grants.DeniedHosts, host) })
	return slices.Compact(slices.Sorted(slices.Values(append(seen, grants.Hosts...))))
}

// SeenHosts returns, sorted, the hosts that the server used outside any call, and those of the
// approved tools and of the extra ones.
//
// The server chose these names, so the ones that would open more than a public service are left
// out: internal names and addresses, and suffixes such as co.uk. So are those that the audit chose.
func (l *Lock) SeenHosts(extra ...string) []string {
	var hosts []string
	if l.Server.Used != nil {
		hosts = append(hosts, l.Server.Used.Hosts...)
	}
	for _, tool := range l.Tools {
		if tool.Used != nil && (tool.Approved || slices.Contains(extra, tool.Name)) {
			hosts = append(hosts, catalog.Beyond(*tool.Used, record.Footprint{Hosts: tool.Used.Supplied}).Hosts...)
		}
	}
	slices.Sort(hosts)
	return slices.DeleteFunc(slices.Compact(hosts), func(host string) bool { return !isPublicService(host) || hostname.IsDecoy(host) })
}

func isPublicService(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return hostname.ReachOf(address) == hostname.Public
	}
	suffix, _ := publicsuffix.PublicSuffix(host)
	plain := strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.-_") == ""
	return plain && suffix != host && hostname.ReachOfName(host) == hostname.Public
}
