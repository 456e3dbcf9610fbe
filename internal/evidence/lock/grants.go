package lock

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

// Grants are what a reviewer lets a confined server reach, read and change. Each list is sorted.
// A path is absolute, or starts with ~ for the home folder.
type Grants struct {
	Hosts []string `json:"hosts,omitempty"`
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
	// DeniedHosts stay closed though an approved tool was seen to use them.
	DeniedHosts []string `json:"deniedHosts,omitempty"`
}

// Access is a kind of grant, as it ends the name of its flag.
type Access string

// The kinds of access.
const (
	HostAccess  Access = "host"
	ReadAccess  Access = "read"
	WriteAccess Access = "write"
	// noAccess is the absence of a host's grant, as a decision.
	noAccess Access = "denied host"
)

// Grant is one host or path, as a lock spells it.
type Grant struct {
	Access Access
	Value  string
}

func (g Grant) String() string { return string(g.Access) + " " + display.Name(g.Value) }

// Flag returns the flag of lock that gives the grant.
func (g Grant) Flag() string { return "--grant-" + string(g.Access) + " " + display.Shell(g.Value) }

// StoredPath returns the form in which a lock holds a path that a user typed. Its links are
// resolved now, so that the reviewer reads what is granted.
func StoredPath(typed string) string {
	path := files.Resolve(RealPath(typed))
	if home, err := os.UserHomeDir(); err == nil && filepath.Dir(home) != home {
		if inHome, err := filepath.Rel(files.Resolve(home), path); err == nil && filepath.IsLocal(inHome) {
			return strings.TrimSuffix("~/"+filepath.ToSlash(inHome), "/.")
		}
	}
	return filepath.Clean(path)
}

// RealPath reverses [StoredPath].
func RealPath(stored string) string {
	if home, err := os.UserHomeDir(); err == nil && (stored == "~" || strings.HasPrefix(stored, "~/")) {
		return filepath.Join(home, stored[1:])
	}
	return stored
}

func (g *Grants) list(access Access) *[]string {
	return map[Access]*[]string{HostAccess: &g.Hosts, ReadAccess: &g.Read, WriteAccess: &g.Write, noAccess: &g.DeniedHosts}[access]
}

// All returns each decision on its own. There are none in nil.
func (g *Grants) All() (all []Grant) {
	if g == nil {
		return nil
	}
	for _, access := range []Access{HostAccess, noAccess, ReadAccess, WriteAccess} {
		for _, value := range *g.list(access) {
			all = append(all, Grant{access, value})
		}
	}
	return all
}

// Settles reports whether a grant has been decided on, or is covered by a wider one.
func (g *Grants) Settles(wanted Grant) bool {
	return slices.ContainsFunc(g.All(), func(given Grant) bool {
		if wanted.Access == HostAccess {
			return given == wanted || given == Grant{noAccess, wanted.Value}
		}
		return (given.Access == wanted.Access || given.Access == WriteAccess) && strings.HasPrefix(wanted.Value+"/", given.Value+"/")
	})
}

// setGrants replaces the grants, and never changes the old ones, which a clone may share.
func (l *Lock) setGrants(all []Grant) {
	l.Grants = new(Grants)
	for _, grant := range all {
		list := l.Grants.list(grant.Access)
		*list = slices.Compact(slices.Sorted(slices.Values(append(*list, grant.Value))))
	}
}

// Give adds a decision, in place of the opposite one about a host.
func (l *Lock) Give(grant Grant) {
	opposite := Grant{map[Access]Access{HostAccess: noAccess, noAccess: HostAccess}[grant.Access], grant.Value}
	l.setGrants(append(slices.DeleteFunc(l.Grants.All(), func(old Grant) bool { return old == opposite }), grant))
}

// Ungrant takes away the grant of a host or a path, and closes a host that a tool was seen to use.
func (l *Lock) Ungrant(typed string) error {
	host, path := strings.ToLower(typed), StoredPath(typed)
	all := l.Grants.All()
	kept := slices.DeleteFunc(slices.Clone(all), func(old Grant) bool {
		return old.Access != noAccess && slices.Contains([]string{typed, host, path}, old.Value)
	})
	if slices.Contains(l.SeenHosts(), host) {
		kept = append(kept, Grant{noAccess, host})
	} else if len(kept) == len(all) {
		known := l.Hosts()
		for _, grant := range all {
			known = append(known, grant.Value)
		}
		return fmt.Errorf("the lock has no grant of %q%s", typed, suggest.Hint(typed, known))
	}
	l.setGrants(kept)
	return nil
}

// missingFrom returns the grants that others lack.
func (g *Grants) missingFrom(others *Grants) []Grant {
	known := others.All()
	return slices.DeleteFunc(g.All(), func(grant Grant) bool { return slices.Contains(known, grant) })
}
