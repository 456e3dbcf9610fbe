package flow

import (
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/judge/capability"
	"github.com/mcpwitness/mcpwitness/internal/judge/depth"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// observe corrects the parts that the tools' words gave them by what the sandbox saw, and
// says which tools it watched at work.
func observe(pass *rule.Pass, parts []Parts) (watched []bool) {
	rec := pass.Record
	watched = make([]bool, len(parts))
	if rec.Sandbox == nil {
		return watched
	}
	has, posting := capability.Index(capability.Uses.Of(pass)), posters(rec)
	_, tools := depth.Measure(rec)
	for index, tool := range tools {
		does := func(kinds ...report.CapabilityKind) bool { return has(tool.Name, kinds...) }
		own := &parts[index]
		// A tool that failed half-way may not have got to the rest, and a full record may lack it.
		if tool.Depth == report.ToolSucceeded && rec.Sandbox.Omitted == 0 && (rec.Network == nil || rec.Network.Omitted == 0) &&
			!does(report.Hosts, report.AnyHost, report.Programs, report.AnyCommand) {
			// It may yet serve what the server fetched earlier, or queue what the server sends later.
			most := None
			if has("", report.Hosts, report.Programs) || does(report.FileRead, report.FileWrite) {
				most = Incidental
			}
			own.Untrusted, own.Outward = min(own.Untrusted, most), min(own.Outward, most)
		}
		switch {
		case does(report.AnyHost) && posting[tool.Name]:
			own.Untrusted, own.Outward = max(own.Untrusted, Incidental), Plain
		case does(report.AnyHost):
			own.Untrusted, own.Outward = Plain, max(own.Outward, Incidental)
		case posting[tool.Name] && !does(report.Credentials):
			own.Outward = max(own.Outward, Incidental)
		}
		if does(report.AnyFileRead, report.AnySQL) {
			own.Private = Plain
		}
		if does(report.AnyCommand) {
			own.Private, own.Outward = max(own.Private, Incidental), max(own.Outward, Incidental)
		}
		watched[index] = tool.Depth.Exercised()
	}
	return watched
}

// posters returns the tools that put an argument in the body of an HTTP request.
func posters(rec *record.Record) map[string]bool {
	found := map[string]bool{}
	if rec.Network == nil {
		return found
	}
	for _, contact := range rec.Network.Contacts {
		carries := slices.ContainsFunc(contact.Carries, func(cargo record.Cargo) bool { return cargo.Kind == record.ArgumentCargo })
		if contact.Method != "" && contact.Bytes > 0 && carries {
			found[contact.Tool] = true
		}
	}
	return found
}
