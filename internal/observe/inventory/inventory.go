// Package inventory finds the MCP servers that files name: the configuration of
// clients, the registry's server.json, bundles and saved catalogs.
//
// Reading runs nothing and resolves nothing. What it returns holds the files'
// secrets; [Server.Record] gives the form that may be shown.
package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/document"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

// Inventory is what a search found, in an order that depends only on the files.
type Inventory struct {
	Servers []*Server
	// Settings are entries for what a file says of all its servers at once.
	Settings []*Server
	Problems []Problem
	// Searched lists the paths and patterns that were tried.
	Searched []string
	// Unfinished is a page of a registry's list, if every page that was read says that another follows.
	Unfinished string
	// Unrelated counts the files in folders that were read and held no server.
	Unrelated int
}

// Problem is a file or an entry that could not be read. It holds no secret.
type Problem struct {
	File    string
	Line    int
	Server  string
	Message string
}

func (p Problem) Error() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// Value is a string of a file, with its name if it has one.
type Value struct {
	Name, Text string
	Line       int
	// Secret is set when the file itself says that the value is one.
	Secret bool
	// From names a variable of the user's whose value is to follow Text.
	From string
}

// Server is one entry. Its strings are as written, variables and all.
type Server struct {
	Name, Client, Scope string
	ReadBy              []string
	File                string
	Line                int
	// Project is the folder in which an entry of project scope applies.
	Project  string
	Disabled bool
	// Ignored is a key that seems to switch the entry off, and that its client does not obey.
	Ignored string
	// Misspelt gives, for each key that is nearly one that clients read, the one that was meant.
	Misspelt map[string]string
	// Note says why the entry cannot be started, if it cannot.
	Note string

	Transport    record.Transport
	Command      []Value
	URL          Value
	Env, Headers []Value
	// Helper is a shell command that the client runs to get headers.
	Helper Value
	// Approvals are the settings that remove a confirmation.
	Approvals []Approval
	// Only and Except are the patterns by which the client filters tools.
	Only, Except []string
	// Digest identifies the content of a saved catalog or a bundle.
	Digest string

	// others are the entry's other strings, such as an OAuth client's secret.
	others       []Value
	dir, envFile string
	// root is the folder of the plugin, bundle or project that the entry is in.
	root string
	// fence is the folder that a file which is not the user's own may show the sandbox.
	fence    string
	archived bool
	forms    []string
	// inputs holds the defaults of the values that a client would ask for.
	inputs map[string]input
}

// Approval is a setting that lets tools run unasked. No Tools means all of them.
type Approval struct {
	Setting string
	Tools   []string
	Line    int
}

// reader builds an inventory.
type reader struct {
	Inventory
	home   string
	limits limit.Limits
	// seen holds the real path of each file that has been read.
	seen map[string]bool
	// outputs are the scan's own files, which a folder may hold.
	outputs []string
	// projects are the folders that a client remembers.
	projects []string
	switches []switchOff
	// sawLastPage is set once a registry's list has been seen to end.
	sawLastPage bool
}

func newReader(home string, limits limit.Limits) *reader {
	return &reader{home: home, limits: limits.OrDefault(), seen: map[string]bool{}}
}

func (r *reader) fail(file string, line int, server, format string, args ...any) {
	redactor := redact.New()
	r.Problems = append(r.Problems, Problem{file, line, redactor.Text(server), redactor.Text(fmt.Sprintf(format, args...))})
}

func (r *reader) failWith(file string, err error) {
	if fault, ok := errors.AsType[*document.Error](err); ok {
		r.fail(file, fault.Line, "", "%s", fault.Cause)
		return
	}
	if fault, ok := errors.AsType[*fs.PathError](err); ok {
		err = fault.Err
	}
	r.fail(file, 0, "", "%v", err)
}

// switchOff is a list of names, kept apart from the entries, that are not loaded.
type switchOff struct {
	client, project string
	names           []string
	// allow turns the list round: the names are the only ones loaded.
	allow bool
	// anyCase is set if the client keeps the names in lower case.
	anyCase bool
}

func (s switchOff) holds(name string) bool {
	if s.anyCase {
		return slices.Contains(s.names, strings.ToLower(strings.TrimSpace(name)))
	}
	return slices.Contains(s.names, name)
}

// finish applies the lists of names. One that holds in a single project leaves
// a server of the user's on, since it still runs in the others.
func (r *reader) finish() *Inventory {
	for _, list := range r.switches {
		for _, server := range r.Servers {
			// A project's own list of allowed servers may replace the user's.
			isReplaced := list.allow && list.project != server.Project && slices.ContainsFunc(r.switches, func(other switchOff) bool {
				return other.allow && other.project == server.Project
			})
			if server.Client == list.client && cmp.Or(list.project, server.Project) == server.Project && !isReplaced {
				server.Disabled = server.Disabled || list.holds(server.Name) != list.allow
			}
		}
	}
	if r.sawLastPage {
		r.Unfinished = ""
	}
	return &r.Inventory
}
