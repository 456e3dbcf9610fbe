package quality

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonschema"
	"github.com/mcpwitness/mcpwitness/internal/secret"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// These rules are the specification's own. They are in this family because they
// need only a catalog.

var invalidSchema = &rule.Rule{
	ID: "quality/invalid-schema", Severity: rule.Low, Confidence: rule.Proven,
	Title:   "A tool's schema is not a valid one",
	Why:     "A client may drop the tool or the whole list, and a model's API may refuse every request that includes it.",
	Fix:     `Give each tool an inputSchema with "type": "object" at its root, valid in JSON Schema 2020-12 or in the dialect that it names.`,
	Sources: spec("basic", "JSON Schema Usage"),
	Fires: []rule.Example{
		{About: "no schema", Severity: rule.Low, Place: "/tools/0/inputSchema", Tools: `{"name":"list_notes"}`},
		{About: "no type at the root", Severity: rule.Low, Place: "/tools/0/inputSchema", Tools: `{"name":"list_notes","inputSchema":{"properties":{}}}`},
		{About: "a type that does not exist", Severity: rule.Low, Place: "/tools/0/inputSchema/properties/id/type", Tools: withSchema(`"properties":{"id":{"type":"str"}}`)},
	},
	Clean: []rule.Example{{About: "a lookahead, which ECMA-262 has", Tools: withSchema(`"properties":{"id":{"type":"string","pattern":"^(?!-)"}}`)}},
	Check: func(pass *rule.Pass) {
		for tool := range pass.Record.Items(record.Tools) {
			if tool.JSON.Get("inputSchema", "type").Text() != "object" {
				pass.Report(rule.Hit{Pointer: tool.Pointer.Key("inputSchema"), Message: `there is no inputSchema with "type": "object" at its root`, Cause: pass.Rule().ID})
				continue
			}
			for _, key := range []string{"inputSchema", "outputSchema"} {
				if schema := tool.JSON.Get(key); schema.Kind() == record.Object {
					if problems, _ := jsonschema.Check(schema); len(problems) > 0 { // uncheckedSchema reports the error
						pass.Report(rule.Hit{Pointer: tool.Pointer.Key(key) + problems[0].Pointer, Message: key + " is not valid JSON Schema", Text: problems[0].Message})
					}
				}
			}
		}
	},
}

func isAlphanumeric(char rune) bool {
	return char|0x20 >= 'a' && char|0x20 <= 'z' || char >= '0' && char <= '9'
}

func madeOf(text, punctuation string) bool {
	return text != "" && !strings.ContainsFunc(text, func(char rune) bool { return !isAlphanumeric(char) && !strings.ContainsRune(punctuation, char) })
}

var nameFormat = &rule.Rule{
	ID: "quality/name-format", Severity: rule.Low, Confidence: rule.Proven,
	Title:   "A tool's name is outside the form that the specification recommends",
	Why:     "Clients are written for that form, and rename or drop a tool that has another.",
	Fix:     "Use 1 to 128 ASCII letters, digits, underscores, hyphens and dots.",
	Sources: spec("server/tools", "Tool Names"),
	Fires:   []rule.Example{{About: "a space", Severity: rule.Low, Place: "/tools/0/name", Tools: `{"name":"list notes"}`}},
	Clean: []rule.Example{
		{About: "capitals and a dot", Tools: `{"name":"notes.listAll"}`},
		{About: "a revision with no such form", Tools: `{"name":"list notes"}`, Record: `{"server":{"revision":"2025-06-18"}}`},
	},
	Check: func(pass *rule.Pass) {
		const longest = 128
		for tool := range pass.Record.Items(record.Tools) {
			if family.Since(pass, record.Revision20251125) && (len(tool.Name) > longest || !madeOf(tool.Name, "_-.")) {
				pass.Report(rule.Hit{Pointer: tool.Pointer.Key("name"), Message: "the name is not 1 to 128 of the characters A-Z a-z 0-9 _ - .", Text: tool.Name, Cause: pass.Rule().ID})
			}
		}
	},
}

var headerAnnotation = &rule.Rule{
	ID: "quality/header-annotation", Severity: rule.Low, Confidence: rule.Proven,
	Title:   "An x-mcp-header annotation is invalid, or exposes a secret",
	Why:     "A client over HTTP must drop a tool whose annotation is invalid. A valid one copies the argument into a header, which proxies log.",
	Fix:     "Give it a unique header name, on a string, integer or boolean that is reached through properties alone and holds no secret.",
	Sources: []rule.Source{family.Spec(record.Revision20260728, "server/tools", "x-mcp-header")},
	Fires: []rule.Example{
		{About: "a space in the name", Severity: rule.Low, Place: "/tools/0/inputSchema/properties/region", Tools: withSchema(`"properties":{"region":{"type":"string","x-mcp-header":"My Region"}}`)},
		{About: "a number", Severity: rule.Low, Place: "/tools/0/inputSchema/properties/size", Tools: withSchema(`"properties":{"size":{"type":"number","x-mcp-header":"Size"}}`)},
		{About: "within an array", Severity: rule.Low, Place: "/tools/0/inputSchema/properties/ids/items", Tools: withSchema(`"properties":{"ids":{"items":{"type":"string","x-mcp-header":"Id"}}}`)},
		{About: "a password", Severity: rule.Low, Place: "/tools/0/inputSchema/properties/password", Tools: withSchema(`"properties":{"password":{"type":"string","x-mcp-header":"Word"}}`)},
	},
	Clean: []rule.Example{{About: "a region", Tools: withSchema(`"properties":{"region":{"type":"string","x-mcp-header":"Region"}}`)}},
	Check: func(pass *rule.Pass) {
		for tool := range pass.Record.Items(record.Tools) {
			if !family.Since(pass, record.Revision20260728) || !strings.Contains(string(tool.JSON), "x-mcp-header") {
				continue
			}
			taken := map[string]bool{}
			for _, node := range jsonschema.Parse(tool.JSON.Get("inputSchema")).Subschemas() {
				if name := node.Get("x-mcp-header"); name.Exists() {
					if fault := badAnnotation(node, taken); fault != "" {
						pass.Report(rule.Hit{Pointer: tool.Pointer.Key("inputSchema") + node.Pointer(), Message: "x-mcp-header " + fault, Text: string(name)})
					}
				}
			}
		}
	},
}

func badAnnotation(node *jsonschema.Node, taken map[string]bool) string {
	name, steps := strings.ToLower(node.Get("x-mcp-header").Text()), node.Pointer().Steps()
	direct := len(steps) > 0 && len(steps)%2 == 0
	for index := 0; index < len(steps); index += 2 {
		direct = direct && steps[index] == "properties"
	}
	repeated, types := taken[name], node.Types()
	taken[name] = true
	switch {
	case !madeOf(name, "!#$%&'*+-.^_`|~"):
		return "is not a header name"
	case repeated:
		return "repeats another parameter's name"
	case !direct:
		return "is not on a parameter that is reached through properties alone"
	case len(types) == 0 || slices.ContainsFunc(types, func(kind string) bool {
		return !slices.Contains([]string{"string", "integer", "boolean", "null"}, kind)
	}):
		return "is not on a string, an integer or a boolean"
	case secret.IsName(node.Key()):
		return fmt.Sprintf("puts the secret %.60q in a header", node.Key())
	}
	return ""
}

var iconScheme = &rule.Rule{
	ID: "quality/icon-scheme", Severity: rule.Low, Confidence: rule.Proven,
	Title:   "An icon's address is neither https: nor data:",
	Why:     "Clients must refuse it, since other schemes can read a local file or run a script.",
	Fix:     "Serve the icon over HTTPS from the server's own origin, or embed it as a data: URI.",
	Sources: spec("basic", "icons"),
	Fires:   []rule.Example{{About: "a local file", Severity: rule.Low, Place: "/tools/0/icons/0", Tools: `{"name":"list_notes","icons":[{"src":"file:///icon.png"}]}`}},
	Clean:   []rule.Example{{About: "an embedded image", Tools: `{"name":"list_notes","icons":[{"src":"data:image/png;base64,AAAA"}]}`}},
	Check: func(pass *rule.Pass) {
		check := func(owner record.JSON, pointer record.Pointer) {
			if !family.Since(pass, record.Revision20251125) || !strings.Contains(string(owner), `"icons"`) {
				return
			}
			for index, icon := range owner.Get("icons").Elements() {
				if scheme, _, _ := strings.Cut(strings.ToLower(icon.Get("src").Text()), ":"); scheme != "https" && scheme != "data" {
					pass.Report(rule.Hit{Pointer: pointer.Key("icons").Index(index), Message: "the icon's address is neither https: nor data:", Text: scheme + ":"})
				}
			}
		}
		check(pass.Record.Server.Info, "/server/info")
		for item := range pass.Record.Items() {
			check(item.JSON, item.Pointer)
		}
	},
}
