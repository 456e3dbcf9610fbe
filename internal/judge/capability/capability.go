// Package capability says what a server can do: which programs, files, hosts and ports it
// uses, and whether it or its caller chooses them.
//
// A capability is no fault, and may be a tool's whole job. The widest are findings all the
// same, so that someone decides to accept them.
package capability

import (
	"cmp"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Use is one thing that a server was seen to do.
type Use struct {
	Kind report.CapabilityKind
	// Tool is "" outside any call.
	Tool string
	// Object is what it was done to, as a report names it. It may be empty.
	Object string
	// Path is that of a file or a folder, as the record spells it. Folder is set if it is known to be one.
	Path   string
	Folder bool
	// Picked is set if the caller named the file, and Object is then its folder.
	Picked bool
	// Flaw is the [conduct.Flaw] that lets the caller choose, if one does.
	Flaw string
	// Proof or else Call shows that the caller chooses.
	Proof *record.Proof
	Call  *record.Call
}

// Uses is [Survey] for a rule.
var Uses = rule.Share(func(pass *rule.Pass) []Use { return Survey(pass.Record) })

// Survey returns all that a server was seen to do, which is nothing if it was not watched.
func Survey(rec *record.Record) []Use {
	uses := proven(rec)
	if rec.Sandbox != nil {
		uses = slices.Concat(uses, programs(rec), files(rec, uses), hosts(rec), statements(rec), listeners(rec))
	}
	// What a shell did with a made-up command says nothing more about its server.
	shells := map[string]bool{}
	for _, use := range uses {
		shells[use.Tool] = shells[use.Tool] || use.Kind == report.AnyCommand && (use.Proof.Technique == record.WholeCommand || use.Proof.Role == string(toolname.Code))
	}
	for index, use := range uses {
		if use.Kind == report.Programs && shells[use.Tool] {
			uses[index].Kind = report.AnyCommand
		}
	}
	return uses
}

// order is that of a report: what the caller chooses comes first.
var order = []report.CapabilityKind{
	report.AnyCommand, report.AnyFileRead, report.AnyFileWrite, report.AnySQL, report.AnyHost,
	report.PrivateFiles, report.Programs, report.FileRead, report.FileWrite, report.Hosts, report.Credentials, report.Listens,
}

// Summarize returns what was seen, and what the tools only claim. The first is nil if the
// server was not watched.
func Summarize(rec *record.Record, tools []report.Tool) (seen, claimed []report.Capability) {
	uses := Survey(rec)
	if rec.Sandbox != nil {
		seen = append([]report.Capability{}, gather(append(withoutCovered(uses), sought(rec)...))...)
	}
	return seen, gather(claims(rec, tools, uses))
}

// wider holds the kinds that take in another.
var wider = map[report.CapabilityKind]report.CapabilityKind{report.FileRead: report.AnyFileRead, report.FileWrite: report.AnyFileWrite}

// withoutCovered leaves out the files that a tool used if it can use any.
func withoutCovered(uses []Use) []Use {
	has := Index(uses)
	return slices.DeleteFunc(slices.Clone(uses), func(use Use) bool { return has(use.Tool, wider[use.Kind]) })
}

// Index returns a function that reports whether a tool has a use of one of some kinds.
func Index(uses []Use) func(tool string, kinds ...report.CapabilityKind) bool {
	type key struct {
		tool string
		kind report.CapabilityKind
	}
	present := map[key]bool{}
	for _, use := range uses {
		present[key{use.Tool, use.Kind}] = true
	}
	return func(tool string, kinds ...report.CapabilityKind) bool {
		return slices.ContainsFunc(kinds, func(kind report.CapabilityKind) bool { return present[key{tool, kind}] })
	}
}

// gather makes one capability of all the uses of each kind, and a second of the files that the caller picked.
func gather(uses []Use) (all []report.Capability) {
	for _, kind := range order {
		for _, picked := range []bool{true, false} {
			one := report.Capability{Kind: kind, CallerPicks: picked}
			for _, use := range uses {
				if use.Kind == kind && use.Picked == picked {
					one.Tools, one.Detail, one.OutsideCalls = append(one.Tools, use.Tool), append(one.Detail, use.Object), one.OutsideCalls || use.Tool == ""
				}
			}
			if len(one.Tools) == 0 {
				continue
			}
			if one.Tools, one.Detail = distinct(one.Tools), distinct(one.Detail); kind == report.FileRead || kind == report.FileWrite {
				one.Detail = Outermost(one.Detail)
			}
			all = append(all, one)
		}
	}
	return all
}

// distinct sorts names, and drops the repeated and the empty. The result is never nil.
func distinct(names []string) []string {
	slices.SortFunc(names, cmp.Compare)
	return append([]string{}, slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })...)
}
