package inventory

import (
	_ "embed"
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/record"
)

// What stands for a client when a file is not one client's.
const (
	Unknown  = "unknown"
	Registry = "registry"
	Bundle   = "bundle"
	Catalog  = "catalog"
)

// The scopes.
const (
	userScope    = "user"
	projectScope = "project"
	pluginScope  = "plugin"
	systemScope  = "system"
)

// client is a row of clients.json.
type client struct {
	ID string `json:"id"`
	// ReadBy lists the real clients behind a row for a shared file.
	ReadBy []string `json:"readBy"`
	// Keys are the dotted paths under which the servers may be.
	Keys []string `json:"keys"`
	// Variables are the forms of reference that the client expands.
	Variables []string `json:"variables"`
	// Off lists the keys of an entry, "disabled" or "enabled", by which it can be switched off.
	Off []string `json:"off"`
	// Approves lists those by which its tools run unasked. Nil means that any client's may.
	Approves []string `json:"approves"`
	// BareURL is the transport of a url with no type, if that is not HTTP.
	BareURL record.Transport `json:"bareURL"`
	Places  []place          `json:"places"`
}

// place is where a client keeps a file.
type place struct {
	Scope string `json:"scope"`
	// OS lists the systems that the place is on. Empty means all.
	OS string `json:"os"`
	// Path starts with ~, <appdata>, <project>, $VARIABLE or a slash. It may hold
	// {a,b}, * and one **.
	Path string `json:"path"`
	// Bare is set if the file may be the map of servers itself.
	Bare bool `json:"bare"`
	// Switches is set if the file lists no servers, and only switches them off.
	Switches bool `json:"switches"`

	client *client
}

//go:embed clients.json
var table []byte

var clients = sync.OnceValue(func() []*client {
	var all struct{ Clients []*client }
	if err := json.Unmarshal(table, &all); err != nil {
		panic("inventory: the built-in table is damaged: " + err.Error())
	}
	return all.Clients
})

// places returns every place, with its braces multiplied out.
var places = sync.OnceValue(func() []place {
	var all []place
	for _, owner := range clients() {
		for _, row := range owner.Places {
			for _, row.Path = range alternatives(row.Path) {
				row.client = owner
				all = append(all, row)
			}
		}
	}
	return all
})

// anywhere stands for a file whose name shows no client. It is read in the ways
// of them all.
var anywhere = sync.OnceValue(func() place {
	all := &client{ID: Unknown, Off: []string{"disabled", "enabled"}}
	for _, known := range clients() {
		all.Keys, all.Variables = append(all.Keys, known.Keys...), append(all.Variables, known.Variables...)
	}
	// A bare $V or %V% is more often the business of a shell or a URL.
	all.Variables = slices.DeleteFunc(all.Variables, func(form string) bool { return form == "$V" || form == "%V%" })
	all.Keys = slices.Compact(slices.Sorted(slices.Values(all.Keys)))
	return place{client: all, Bare: true}
})

func alternatives(pattern string) []string {
	before, rest, found := strings.Cut(pattern, "{")
	if !found {
		return []string{pattern}
	}
	choices, after, _ := strings.Cut(rest, "}")
	var all []string
	for choice := range strings.SplitSeq(choices, ",") {
		all = append(all, alternatives(before+choice+after)...)
	}
	return all
}

// recognize tells a file's place from the end of its path, on any system, and
// returns the folder that the place starts in. The longest match wins.
func recognize(file, home string) (found place, root string) {
	absolute, _ := filepath.Abs(file)
	steps := strings.Split(filepath.ToSlash(absolute), "/")
	found, best := anywhere(), 0
	for _, candidate := range places() {
		start, tail, _ := strings.Cut(candidate.Path, "/")
		if strings.HasPrefix(start, "$") {
			continue
		}
		pattern := strings.Split(tail, "/")
		at := matchEnd(pattern, steps)
		if at < 0 {
			continue
		}
		// ~/.cursor/mcp.json and a project's .cursor/mcp.json end alike.
		folder, score := filepath.FromSlash(strings.Join(steps[:at], "/")), 2*len(pattern)
		if (candidate.Scope == projectScope) != (folder == home) {
			score++
		}
		if score > best {
			found, root, best = candidate, folder, score
		}
	}
	if best == 0 {
		return byName(steps[len(steps)-1]), filepath.Dir(absolute)
	}
	return found, root
}

// byName knows a file that has been copied out of its place, if only one client
// gives a file that name.
func byName(name string) place {
	found := anywhere()
	if !strings.Contains(name, "_") && !strings.Contains(name, "-") {
		return found
	}
	for _, candidate := range places() {
		if path.Base(candidate.Path) == name && name != "mcp_config.json" && name != "mcp-config.json" {
			return place{client: candidate.client, Bare: candidate.Bare, Switches: candidate.Switches}
		}
	}
	return found
}

// matchEnd returns the step from which pattern matches to the end, or -1.
func matchEnd(pattern, steps []string) int {
	if len(pattern) == 0 {
		return len(steps)
	}
	last := len(pattern) - 1
	if pattern[last] == "**" {
		for end := len(steps); end > 0; end-- {
			if at := matchEnd(pattern[:last], steps[:end]); at >= 0 {
				return at
			}
		}
		return -1
	}
	if len(steps) == 0 {
		return -1
	}
	if matched, _ := path.Match(pattern[last], steps[len(steps)-1]); !matched {
		return -1
	}
	return matchEnd(pattern[:last], steps[:len(steps)-1])
}
