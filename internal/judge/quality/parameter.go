package quality

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonschema"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// withSchema returns a tool whose input schema has these members, for examples.
func withSchema(members string) string {
	return `{"name":"find_note","inputSchema":{"type":"object",` + members + `}}`
}

var parameters = rule.Share(func(pass *rule.Pass) [][]*jsonschema.Parameter {
	byTool := make([][]*jsonschema.Parameter, len(pass.Record.Tools))
	for index, tool := range pass.Record.Tools {
		byTool[index] = jsonschema.Parameters(tool.Get("inputSchema"))
	}
	return byTool
})

// reportLacking makes one finding for each tool with parameters that lack
// something. A union's branch may declare a parameter again only to narrow it,
// so one declaration that has the thing is enough.
func reportLacking(pass *rule.Pass, what string, has func(*jsonschema.Parameter) bool) {
	type identity struct {
		parent *jsonschema.Parameter
		name   string
	}
	for index, all := range parameters.Of(pass) {
		settled := map[identity]bool{}
		for _, parameter := range all {
			if has(parameter) || parameter.Node.JSON().IsFalse() {
				settled[identity{parameter.Parent, parameter.Name}] = true
			}
		}
		var first record.Pointer
		var paths []string
		for _, parameter := range all {
			if key := (identity{parameter.Parent, parameter.Name}); !settled[key] {
				if settled[key], paths = true, append(paths, parameter.Path()); first == "" {
					first = parameter.Pointer()
				}
			}
		}
		if len(paths) > 0 {
			pass.Report(rule.Hit{
				Pointer: pass.Record.Item(record.Tools, index).Pointer.Key("inputSchema") + first,
				Message: fmt.Sprintf("no %s is given for %s", what, some(paths)),
				Text:    strings.Join(paths, ", "),
				Cause:   pass.Rule().ID,
			})
		}
	}
}

var untypedParameter = &rule.Rule{
	ID: "quality/untyped-parameter", Severity: rule.Low, Confidence: rule.Proven,
	Title:   "A parameter has no type",
	Why:     "A model has to guess the type, and often sends an object or a number as a string.",
	Fix:     "Give the parameter a type, or a union of the types that it takes.",
	Sources: spec("server/tools", "Tool"),
	Fires:   []rule.Example{{About: "only a description", Severity: rule.Low, Place: "/tools/0/inputSchema/properties/id", Tools: withSchema(`"properties":{"id":{"description":"Which note"}}`)}},
	Clean: []rule.Example{
		{About: "a type through a reference", Tools: withSchema(`"properties":{"id":{"$ref":"#/$defs/id"}},"$defs":{"id":{"type":"string"}}`)},
		{About: "listed values", Tools: withSchema(`"properties":{"order":{"enum":["asc","desc"]}}`)},
	},
	Check: func(pass *rule.Pass) {
		reportLacking(pass, "type", func(p *jsonschema.Parameter) bool {
			external := p.Node.Get("$ref").Exists() && p.Node.Target() == nil
			return len(p.Types()) > 0 || p.Get("enum").Exists() || p.Get("const").Exists() || external
		})
	},
}

var undescribedParameter = &rule.Rule{
	ID: "quality/undescribed-parameter", Severity: rule.Low, Confidence: rule.Proven,
	Title:   "A parameter has no description",
	Why:     "A name alone does not give the unit, the format or where the value comes from.",
	Fix:     "Describe the parameter in its schema.",
	Sources: spec("server/tools", "Tool"),
	Fires:   []rule.Example{{About: "only a type", Severity: rule.Low, Place: "/tools/0/inputSchema/properties/id", Tools: withSchema(`"properties":{"id":{"type":"string"}}`)}},
	Clean: []rule.Example{
		{About: "a described parameter", Tools: withSchema(`"properties":{"id":{"type":"string","description":"An id from list_notes"}}`)},
		{About: "members that their object explains", Tools: withSchema(
			`"properties":{"at":{"type":"object","description":"x and y in pixels","properties":{"x":{"type":"number"}}}}`)},
	},
	Check: func(pass *rule.Pass) {
		reportLacking(pass, "description", func(p *jsonschema.Parameter) bool {
			return p.Parent != nil || !blank(p.Get("description")) || p.Get("const").Exists()
		})
	},
}

var unknownRequired = &rule.Rule{
	ID: "quality/unknown-required", Severity: rule.Low, Confidence: rule.Proven,
	Title:   "A schema requires a property that it does not declare",
	Why:     "A model is told nothing about a value that it must send, and some model APIs refuse the schema.",
	Fix:     "Declare the property, or correct the name in required.",
	Sources: spec("server/tools", "Tool"),
	Fires:   []rule.Example{{About: "a renamed property", Severity: rule.Low, Place: "/tools/0/inputSchema/required", Tools: withSchema(`"properties":{"noteId":{"type":"string"}},"required":["id"]`)}},
	Clean: []rule.Example{
		{About: "a branch that requires its parent's property", Tools: withSchema(`"properties":{"id":{}},"anyOf":[{"required":["id"]}]`)},
		{About: "a property from allOf", Tools: withSchema(`"allOf":[{"properties":{"id":{}}}],"required":["id"]`)},
	},
	Check: func(pass *rule.Pass) {
		for index, all := range parameters.Of(pass) {
			tool := pass.Record.Item(record.Tools, index)
			anywhere := map[string]bool{}
			for _, parameter := range all {
				anywhere[parameter.Name] = true
			}
			for _, node := range jsonschema.Parse(tool.JSON.Get("inputSchema")).Subschemas() {
				if unknown := undeclared(node, anywhere); len(unknown) > 0 {
					pass.Report(rule.Hit{
						Pointer: tool.Pointer.Key("inputSchema") + node.Pointer().Key("required"),
						Message: fmt.Sprintf("required names %s, which the schema does not declare", some(unknown)),
						Text:    catalog.Lossless(node.Get("required")),
					})
				}
			}
		}
	},
}

// undeclared returns the names that a node requires and nothing declares. A
// node that is only part of an object's schema may lean on any declaration.
func undeclared(node *jsonschema.Node, anywhere map[string]bool) []string {
	required := node.Strings("required")
	if len(required) == 0 || node.Get("patternProperties").Exists() || node.Get("additionalProperties").Len() > 0 {
		return nil
	}
	steps := node.Pointer().Steps()
	standsAlone := len(node.Forms()) == 1 && !node.Get("$ref").Exists() && !node.Get("if").Exists() &&
		!slices.ContainsFunc(steps, func(step string) bool {
			return slices.Contains([]string{"allOf", "anyOf", "oneOf", "if", "then", "else", "not", "dependentSchemas", "dependencies", "$defs", "definitions"}, step)
		})
	return slices.DeleteFunc(required, func(name string) bool {
		return node.Child("properties").Child(name) != nil || !standsAlone && anywhere[name]
	})
}

var uncheckedSchema = &rule.Rule{
	ID: "quality/unchecked-schema", Severity: rule.Low, Confidence: rule.Proven,
	Title: "A schema cannot be checked",
	Why: "It depends on another document or is extremely large. Clients are told not to fetch what a schema names " +
		"and to bound their work, and this audit could not read all of it either.",
	Fix:     "Make the schema self-contained, in a standard dialect, with its shared parts under $defs.",
	Sources: spec("basic", "JSON Schema Usage"),
	Fires:   []rule.Example{{About: "a reference to an address", Severity: rule.Low, Place: "/tools/0/inputSchema", Tools: withSchema(`"properties":{"id":{"$ref":"https://example.com/id.json"}}`)}},
	Clean:   []rule.Example{{About: "a local reference", Tools: withSchema(`"properties":{"id":{"$ref":"#/$defs/id"}},"$defs":{"id":{}}`)}},
	Check: func(pass *rule.Pass) {
		for tool := range pass.Record.Items(record.Tools) {
			for _, key := range []string{"inputSchema", "outputSchema"} {
				if err := jsonschema.Uncheckable(tool.JSON.Get(key)); err != nil {
					pass.Report(rule.Hit{Pointer: tool.Pointer.Key(key), Message: fmt.Sprintf("%s was not checked: %v", key, err)})
				}
			}
		}
	},
}
