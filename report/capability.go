package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

// Capability is one kind of thing that a server can do.
type Capability struct {
	Kind CapabilityKind `json:"kind"`
	// Tools are those that do it, sorted. Other entries are prompt:NAME, resource:URI and template:URI.
	Tools []string `json:"tools"`
	// OutsideCalls is set if the server also does it in no tool's call, as at start-up.
	OutsideCalls bool `json:"outsideCalls,omitempty"`
	// CallerPicks is set on a file-read or a file-write if the caller names the file, and Detail
	// has the folders in which it did. The files that the server picks are in another Capability.
	CallerPicks bool `json:"callerPicks,omitempty"`
	// Detail names the programs, places, hosts, credentials or ports, sorted. For any file it is
	// "/", or "~" where the whole home folder is in reach and no more was shown.
	Detail []string `json:"detail"`
}

// CapabilityKind says what is done, and who chooses what it is done to. Later releases may add values.
type CapabilityKind string

// The kinds in which the caller chooses freely.
const (
	AnyCommand   CapabilityKind = "any-command"
	AnyFileRead  CapabilityKind = "any-file-read"
	AnyFileWrite CapabilityKind = "any-file-write"
	AnySQL       CapabilityKind = "any-sql"
	AnyHost      CapabilityKind = "any-host"
)

// The kinds in which the server chooses.
const (
	Programs    CapabilityKind = "programs"
	FileRead    CapabilityKind = "file-read"
	FileWrite   CapabilityKind = "file-write"
	Hosts       CapabilityKind = "hosts"
	Credentials CapabilityKind = "credentials"
	Listens     CapabilityKind = "listens"
	// PrivateFiles are those that it tried to open or remove, and that the sandbox lacks.
	PrivateFiles CapabilityKind = "private-files"
)

// CallerChooses reports whether whoever steers the model decides what is run, read or reached.
func (k CapabilityKind) CallerChooses() bool { return strings.HasPrefix(string(k), "any-") }

// wording holds each kind's verb, what it is done to if the detail does not say, and the
// whole as a claim.
var wording = map[CapabilityKind]struct{ verb, object, claim string }{
	AnyCommand:   {"runs", "any command", "run any command"},
	AnyFileRead:  {"reads", "any file", ""},
	AnyFileWrite: {"writes", "any file", ""},
	AnySQL:       {"queries", "any SQL", "run any SQL"},
	AnyHost:      {"reaches", "any host", "reach any host"},
	Programs:     {verb: "runs"},
	FileRead:     {verb: "reads", claim: "read files"},
	FileWrite:    {verb: "writes", claim: "write files"},
	Hosts:        {verb: "reaches"},
	Credentials:  {verb: "sends"},
	Listens:      {verb: "listens"},
	PrivateFiles: {verb: "seeks"},
}

// power is one line of what a server can do. All of it is visible text.
type power struct {
	Label string
	// What is done, Who chooses it, and By which tools. The last two may be empty.
	What, Who, By string
	// Free is set if the caller chooses, and Seen unless the line is a claim or a gap.
	Free, Seen bool
}

// Text is the line without its label.
func (p power) Text() string {
	text := p.What
	if p.Who != "" {
		text += " (" + p.Who + ")"
	}
	if p.By != "" {
		text += ": " + p.By
	}
	return text
}

// powers says what was seen, then what is only claimed, and then which tools showed nothing.
// Each list has at most so many names.
func (r *Report) powers(most int) (lines []power) {
	for _, seen := range r.Capabilities {
		line := power{Label: cmp.Or(wording[seen.Kind].verb, "does"), What: seen.what(most), Who: "the server chooses", By: seen.by(most), Seen: true}
		if line.Free = seen.Kind.CallerChooses(); line.Free {
			line.Who = "the caller chooses"
		} else if seen.CallerPicks {
			line.What, line.Who = "files in "+line.What, "the caller chooses which"
		}
		lines = append(lines, line)
	}
	watched := r.Capabilities != nil
	if watched && len(lines) == 0 {
		lines = append(lines, power{Label: "uses", What: "no program, file, host or port, as far as was seen", Seen: true})
	}
	for _, claim := range r.Claims {
		lines = append(lines, power{Label: "claims", What: "to " + cmp.Or(wording[claim.Kind].claim, display.Name(string(claim.Kind))), Who: "not seen", By: claim.by(most)})
	}
	var idle []string
	for _, tool := range r.Tools {
		if watched && !tool.Depth.Exercised() {
			idle = append(idle, tool.Name)
		}
	}
	if len(idle) > 0 {
		lines = append(lines, power{Label: "unknown", What: display.Count(len(idle), "tool") + " not exercised", By: nameList(idle, most)})
	}
	return lines
}

func (c Capability) what(most int) string {
	places := slices.Clone(c.Detail)
	if at := slices.Index(places, "./"); at >= 0 {
		places[at] = "the project folder"
	}
	object, detail := wording[c.Kind].object, nameList(places, most)
	switch {
	case object == "":
		return detail
	case c.Kind != AnyFileRead && c.Kind != AnyFileWrite && detail != "":
		return object + ", through " + detail
	case slices.Contains(c.Detail, "/"):
		return object + ", in the home folder and beyond"
	case slices.Contains(c.Detail, "~"):
		return object + " in the whole home folder"
	}
	return object
}

func (c Capability) by(most int) string {
	switch tools := nameList(c.Tools, most); {
	case !c.OutsideCalls:
		return tools
	case tools == "":
		return "outside any call"
	default:
		return tools + ", and outside any call"
	}
}

func nameList(names []string, most int) string {
	visible := make([]string, len(names))
	for index, name := range names {
		visible[index] = display.Name(name)
	}
	return display.List(visible, most)
}
