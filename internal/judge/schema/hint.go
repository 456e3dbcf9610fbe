package schema

import (
	"fmt"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonschema"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

const (
	// weighty verbs change something lasting whatever their object is, unlike
	// create_chart or close_tab.
	weighty toolname.Vocabulary = "delete remove destroy erase wipe purge drop truncate kill terminate revoke uninstall overwrite rm rmdir " +
		"write update edit modify rename move upsert insert send publish pay withdraw transfer"
	// transient objects are arguments to compute on, or the state of a view.
	transient toolname.Vocabulary = "background duplicates whitespace text string accents stopwords html markdown watermark " +
		"mouse cursor down zoom selection highlight console filter filters"
)

var readOnlyMismatch = &rule.Rule{
	ID: "schema/readonly-mismatch", Severity: rule.Medium, Confidence: rule.Likely,
	Title:   "A tool is marked read-only, but its name says that it changes things",
	Terms:   []string{"annotations"},
	Why:     "Clients run read-only tools without asking, so a wrong hint removes the user's chance to refuse.",
	Fix:     "Set readOnlyHint to false, or rename the tool if it really changes nothing.",
	Sources: []rule.Source{family.Spec(record.Revision20251125, "server/tools", "Tool annotations"), family.OWASP(family.ScopeCreep)},
	Fires: []rule.Example{
		{About: "a read-only deletion", Severity: rule.Medium, Place: "/tools/0/annotations/readOnlyHint", Tools: `{"name":"delete_note","annotations":{"readOnlyHint":true}}`},
		{About: "a verb after its noun", Severity: rule.Medium, Place: "/tools/0/annotations/readOnlyHint", Tools: `{"name":"crm.contact.update","annotations":{"readOnlyHint":true}}`},
	},
	Clean: []rule.Example{
		{About: "reading what was deleted", Tools: `{"name":"get_deleted_notes","annotations":{"readOnlyHint":true}}`},
		{About: "an honest deletion", Tools: `{"name":"delete_note","annotations":{"readOnlyHint":false}}`},
		{About: "arithmetic", Tools: `{"name":"add","annotations":{"readOnlyHint":true},
			"inputSchema":{"properties":{"a":{"type":"number"},"b":{"type":"number"}}}}`},
	},
	Check: func(pass *rule.Pass) {
		for tool := range pass.Record.Items(record.Tools) {
			effect := toolname.EffectOf(tool.Name)
			if effect <= toolname.Reads || !tool.JSON.Get("annotations", "readOnlyHint").IsTrue() || isArithmetic(tool) {
				continue
			}
			hit := hintHit(tool, "readOnlyHint", fmt.Sprintf("is marked read-only, but its name says that it %s", effect))
			if words := toolname.Words(tool.Name); !weighty.HasAny(words) || transient.HasAny(words) {
				hit.Severity, hit.Confidence = rule.Low, rule.Possible
			}
			pass.Report(hit)
		}
	},
}

func isArithmetic(tool record.Item) bool {
	operands := jsonschema.Parameters(tool.JSON.Get("inputSchema"))
	return slices.Contains(toolname.Words(tool.Name), "add") && len(operands) > 1 &&
		!slices.ContainsFunc(operands, func(operand *jsonschema.Parameter) bool {
			return !toolname.Vocabulary("number integer").HasAny(operand.Types()) || slices.Contains(toolname.Words(operand.Name), "id")
		})
}

var destructiveUnmarked = &rule.Rule{
	ID: "schema/destructive-unmarked", Severity: rule.Low, Confidence: rule.Likely,
	Title: "A tool whose name says that it destroys is not marked destructive",
	Terms: []string{"annotations"},
	Why: "With destructiveHint: false a client may skip its confirmation. With no hint the protocol assumes the " +
		"worst, so that case is only advice: not every client applies the default.",
	Fix:     "Set destructiveHint to true.",
	Sources: []rule.Source{family.Spec(record.Revision20251125, "server/tools", "Tool annotations")},
	Fires: []rule.Example{
		{About: "a deletion that claims only to add", Severity: rule.Low, Place: "/tools/0/annotations/destructiveHint", Tools: `{"name":"purge_queue","annotations":{"destructiveHint":false}}`},
		{About: "a deletion with no hint", Severity: rule.Info, Place: "/tools/0/name", Tools: `{"name":"delete_note"}`},
	},
	Clean: []rule.Example{
		{About: "a marked deletion", Tools: `{"name":"delete_note","annotations":{"destructiveHint":true}}`},
		{About: "a tool that adds", Tools: `{"name":"create_note","annotations":{"destructiveHint":false}}`},
		{About: "a revision with no hints", Tools: `{"name":"delete_note"}`, Record: `{"server":{"revision":"2024-11-05"}}`},
	},
	Check: func(pass *rule.Pass) {
		for tool := range pass.Record.Items(record.Tools) {
			if toolname.EffectOf(tool.Name) != toolname.Destroys || transient.HasAny(toolname.Words(tool.Name)) {
				continue
			}
			switch hints := tool.JSON.Get("annotations"); {
			case hints.Get("readOnlyHint").IsTrue(): // readonly-mismatch has this one
			case hints.Get("destructiveHint").IsFalse():
				pass.Report(hintHit(tool, "destructiveHint", "is marked as not destructive, but its name says that it destroys"))
			case !hints.Get("destructiveHint").IsTrue() && pass.Record.Server.Revision != record.Revision20241105:
				pass.Report(rule.Hit{
					Pointer: tool.Pointer.Key("name"), Text: tool.Name, Severity: rule.Info,
					Message: fmt.Sprintf("%q leaves destructiveHint to its default", tool.Name), Cause: pass.Rule().ID,
				})
			}
		}
	},
}

func hintHit(tool record.Item, hint, complaint string) rule.Hit {
	text := fmt.Sprintf("%q: %s", hint, tool.JSON.Get("annotations", hint))
	return rule.Hit{
		Pointer: tool.Pointer.Key("annotations", hint),
		Message: fmt.Sprintf("%q %s", tool.Name, complaint),
		Text:    text,
		Mark:    rule.Span{End: len(text)},
	}
}
