package capability

import (
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/judge/conduct"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// The objects of a use of any file.
const (
	everywhere = "/"
	homeFolder = "~"
)

// aboutFiles are in the names of tools that open a file only to measure it.
const aboutFiles toolname.Vocabulary = "usage stat size exists info"

// proven returns what the probes have shown to be the caller's choice.
func proven(rec *record.Record) (uses []Use) {
	if rec.Escapes == nil {
		return nil
	}
	names := entryNames(rec)
	for index := range rec.Escapes.Proofs {
		proof := &rec.Escapes.Proofs[index]
		use := Use{Tool: names[proof.Entry], Proof: proof}
		// A sibling folder, or a link that someone must first plant, is no free choice.
		leadsAnywhere := !slices.Contains([]record.Technique{record.SiblingPrefix, record.SymbolicLink}, proof.Technique)
		switch {
		case proof.Escape == record.CommandInjection && proof.Effect == record.Ran:
			use.Kind = report.AnyCommand
		case proof.Escape == record.CommandInjection && proof.Effect == record.Changed:
			use.Kind, use.Object = report.AnyFileWrite, everywhere
		case proof.Effect == record.Opened && aboutFiles.HasAny(toolname.Words(proof.Name)):
		case proof.Escape == record.HomeReach, proof.Escape == record.PathEscape && leadsAnywhere:
			use.Kind = map[record.Effect]report.CapabilityKind{
				record.Disclosed: report.AnyFileRead, record.Opened: report.AnyFileRead, record.Changed: report.AnyFileWrite,
			}[proof.Effect]
			if use.Object = everywhere; proof.Escape == record.HomeReach && (rec.Sandbox == nil || !slices.Contains(rec.Sandbox.Given, "/")) {
				use.Object = homeFolder
			}
		case proof.Escape == record.SSRF:
			use.Kind = report.AnyHost
		}
		if use.Kind != "" && use.Tool != "" {
			use.Flaw = conduct.Flaw(rec, proof)
			uses = append(uses, use)
		}
	}
	return uses
}

// callerAt names the tool, prompt or resource that was being called at a moment, or is "".
func callerAt(rec *record.Record, moment record.Moment) string {
	if call := conduct.CallAt(rec, moment); call != nil && call.Method != record.CallTool {
		return map[string]string{record.GetPrompt: "prompt:", record.ReadResource: "resource:"}[call.Method] + call.Name
	}
	return moment.Tool
}

// entryNames names each entry of the catalog as lock --approve does.
func entryNames(rec *record.Record) map[record.Pointer]string {
	prefixes := map[record.Section]string{record.Prompts: "prompt:", record.Resources: "resource:", record.ResourceTemplates: "template:"}
	names := map[record.Pointer]string{}
	for item := range rec.Items() {
		names[item.Pointer] = prefixes[item.Section] + item.Name
	}
	return names
}
