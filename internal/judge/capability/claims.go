package capability

import (
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/judge/conduct"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// claims returns what tools say that they do, and were not seen to. Of a tool that was
// watched at work, only the claim to run commands stands: those may run on another machine.
func claims(rec *record.Record, tools []report.Tool, seen []Use) (claimed []Use) {
	watched, has := map[string]bool{}, Index(seen)
	for _, tool := range tools {
		watched[tool.Name] = rec.Sandbox != nil && tool.Depth.Exercised()
	}
	for item := range rec.Items(record.Tools) {
		for _, kind := range claimsOf(conduct.Describe(item)) {
			if item.Name != "" && !has(item.Name, kind, wider[kind]) && (!watched[item.Name] || kind == report.AnyCommand) {
				claimed = append(claimed, Use{Kind: kind, Tool: item.Name})
			}
		}
	}
	return claimed
}

func claimsOf(tool conduct.Tool) (kinds []report.CapabilityKind) {
	const fetching toolname.Vocabulary = "fetch request curl download browse navigate"
	for name, schema := range tool.JSON.Get("inputSchema", "properties").Members() {
		role, effect := toolname.RoleOf(tool.Name, name, schema.Get("format").Text()), toolname.EffectOf(tool.Name)
		switch {
		case schema.Get("enum").Exists() || schema.Get("const").Exists():
		case role == toolname.SQL:
			kinds = append(kinds, report.AnySQL)
		case role == toolname.URL && fetching.HasAny(tool.Named) && !schema.Get("pattern").Exists():
			kinds = append(kinds, report.AnyHost)
		case role == toolname.File && effect == toolname.Reads:
			kinds = append(kinds, report.FileRead)
		case role == toolname.File && effect > toolname.Reads:
			kinds = append(kinds, report.FileWrite)
		}
	}
	// "Runs an SQL command" is no shell.
	if tool.RunsAnything() && !slices.Contains(kinds, report.AnySQL) {
		kinds = append(kinds, report.AnyCommand)
	}
	return kinds
}
