package compat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonschema"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func schemaChecks() []check {
	example := func(about, members string) rule.Example {
		return rule.Example{About: about, Tools: `{"name":"find_notes","inputSchema":{"type":"object",` + members + `}}`}
	}
	taking := func(about, schema string) rule.Example { return example(about, `"properties":{"tags":`+schema+`}`) }
	return []check{{
		kind: PropertyName, find: findPropertyName,
		Rule: rule.Rule{
			Severity: rule.Low,
			Title:    "A parameter's name is one that some model APIs refuse",
			Why:      "Every request fails while the server is connected.",
			Fix:      "Use up to 64 letters, digits and underscores.",
			Fires:    []rule.Example{example("brackets", `"properties":{"tags[]":{"type":"string"}}`).Draws(rule.Low, "/tools/0/inputSchema/properties/tags[]")},
			Clean:    []rule.Example{example("a hyphen", `"properties":{"tag-name":{"type":"string"}}`)},
		},
	}, {
		kind: RootUnion, find: findRootUnion,
		Rule: rule.Rule{
			Severity: rule.Low,
			Title:    "An input schema has a union at its root",
			Why:      "Some model APIs refuse the request, and clients that work around that lose part of the schema.",
			Fix:      "Make the root a plain object. Move the union under a property, or split the tool.",
			Fires:    []rule.Example{example("either of two members", `"anyOf":[{"required":["id"]},{"required":["title"]}]`).Draws(rule.Low, "/tools/0/inputSchema/anyOf")},
			Clean:    []rule.Example{taking("a union in a property", `{"anyOf":[{"type":"string"},{"type":"null"}]}`)},
		},
	}, {
		kind: ArrayItems, find: findArrayItems,
		Rule: rule.Rule{
			Severity: rule.Low,
			Title:    "An array has no schema for its items",
			Why:      "Some clients fail the whole chat request, whether or not the tool is used.",
			Fix:      "Give the array one items schema. Replace a tuple with an object.",
			Fires:    []rule.Example{taking("no items", `{"type":"array"}`).Draws(rule.Low, "/tools/0/inputSchema/properties/tags"), taking("a tuple", `{"type":"array","prefixItems":[{"type":"number"}]}`).Draws(rule.Low, "/tools/0/inputSchema/properties/tags")},
			Clean:    []rule.Example{taking("items", `{"type":"array","items":{"type":"string"}}`)},
		},
	}, {
		kind: BooleanSchema, find: findBooleanSchema,
		Rule: rule.Rule{
			Severity: rule.Low,
			Title:    "A property's schema is true or false",
			Why:      "It is valid, and Go's any produces it, but some clients then load none of the server's tools.",
			Fix:      "Give the property a type, or write {} for true.",
			Fires: []rule.Example{
				taking("in the input", "true").Draws(rule.Low, "/tools/0/inputSchema/properties/tags"),
				{About: "in the output", Severity: rule.Low, Place: "/tools/0/outputSchema/properties/data", Tools: `{"name":"get_note","outputSchema":{"type":"object","properties":{"data":true}}}`},
			},
			Clean: []rule.Example{{About: "an empty schema", Tools: `{"name":"get_note","outputSchema":{"type":"object","properties":{"data":{}},"additionalProperties":true}}`}},
		},
	}, {
		kind: EnumType, find: findEnumType,
		Rule: rule.Rule{
			Severity: rule.Low,
			Title:    "An enum lists values that are not strings",
			Why:      "Some model APIs take enums only on strings, and refuse the request.",
			Fix:      "List the values as strings, or use minimum and maximum.",
			Fires:    []rule.Example{taking("numbers", `{"type":"integer","enum":[1,2]}`).Draws(rule.Low, "/tools/0/inputSchema/properties/tags/enum")},
			Clean:    []rule.Example{taking("strings", `{"type":"string","enum":["1","2"]}`)},
		},
	}, {
		kind: SchemaSize, find: findSchemaSize,
		Rule: rule.Rule{
			Severity: rule.Info,
			Title:    "An input schema is larger than some clients pass on",
			Why:      "The model gets the parameters without their descriptions.",
			Fix:      "Split the tool, or shorten the schema.",
			Fires:    []rule.Example{taking("a long description", `{"description":"`+strings.Repeat("a", 5000)+`"}`).Draws(rule.Info, "/tools/0/inputSchema")},
			Clean:    []rule.Example{taking("a short description", `{"description":"Tags to match"}`)},
		},
	}, {
		kind: SchemaKeywords, find: findSchemaKeywords,
		Rule: rule.Rule{
			Severity: rule.Info,
			Title:    "A constraint stands only in a keyword that some clients drop",
			Why:      "The model sees neither the keyword nor a description, and so sends values that the server refuses.",
			Fix:      "Say the constraint in the parameter's description too.",
			Fires:    []rule.Example{taking("a pattern alone", `{"type":"string","pattern":"^#[a-z]+$"}`).Draws(rule.Info, "/tools/0/inputSchema/properties/tags")},
			Clean:    []rule.Example{taking("a described pattern", `{"type":"string","pattern":"^#[a-z]+$","description":"Such as #work"}`)},
		},
	}}
}

// input is a tool's input schema, taken apart.
type input struct {
	pointer record.Pointer
	root    *jsonschema.Node
	nodes   []*jsonschema.Node
}

var inputs = rule.Share(func(pass *rule.Pass) []input {
	var all []input
	for tool := range pass.Record.Items(record.Tools) {
		root := jsonschema.Parse(tool.JSON.Get("inputSchema"))
		all = append(all, input{tool.Pointer.Key("inputSchema"), root, root.Subschemas()})
	}
	return all
})

func (in input) hit(node *jsonschema.Node, fact string) rule.Hit {
	return rule.Hit{Pointer: in.pointer + node.Pointer(), Text: catalog.Lossless(node.JSON()), Message: fact}
}

func findPropertyName(j judge) {
	for _, in := range inputs.Of(j.Pass) {
		// The reports of refusals are all about top-level parameters.
		for _, property := range in.root.Child("properties").Children() {
			name := property.Key()
			j.report(rule.Hit{Pointer: in.pointer + property.Pointer(), Text: name, Message: fmt.Sprintf("%q is not a portable parameter name", name)},
				func(limit Limit) bool { return name == "" || limit.tooLong(name) || limit.forbidsCharacterOf(name) })
		}
	}
}

func findRootUnion(j judge) {
	for _, in := range inputs.Of(j.Pass) {
		for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
			if union := in.root.Child(keyword); union != nil {
				j.report(in.hit(union, "the root has "+keyword), always)
			}
		}
	}
}

func findArrayItems(j judge) {
	for _, in := range inputs.Of(j.Pass) {
		for _, node := range in.nodes {
			switch items := node.Get("items"); {
			case !slices.Contains(node.Types(), "array"):
			case items.Kind() == record.Array || !items.Exists() && node.Get("prefixItems").Exists():
				j.report(in.hit(node, "the array is a tuple"), always)
			case !items.Exists():
				j.report(in.hit(node, "the array has no items"), always)
			}
		}
	}
}

func findBooleanSchema(j judge) {
	for tool := range j.Record.Items(record.Tools) {
		for _, key := range []string{"inputSchema", "outputSchema"} {
			// Clients check the shape of the root's properties, and pass the rest on.
			for name, schema := range tool.JSON.Get(key, "properties").Members() {
				if schema.Kind() == record.Boolean {
					j.report(rule.Hit{Pointer: tool.Pointer.Key(key, "properties", name), Text: string(schema), Message: fmt.Sprintf("the schema of %q is %s", name, schema)}, always)
				}
			}
		}
	}
}

func findEnumType(j judge) {
	for _, in := range inputs.Of(j.Pass) {
		for _, node := range in.nodes {
			for _, value := range node.Get("enum").Elements() {
				if kind := value.Kind(); kind != record.String && kind != record.Null {
					j.report(in.hit(node.Child("enum"), "the enum has a value of type "+string(kind)), always)
					break
				}
			}
		}
	}
}

func findSchemaSize(j judge) {
	for _, in := range inputs.Of(j.Pass) {
		hit := in.hit(in.root, "")
		hit.Message = fmt.Sprintf("the schema has %d bytes", len(hit.Text))
		j.report(hit, func(limit Limit) bool { return limit.tooLong(hit.Text) })
	}
}

// findSchemaKeywords reports only what leaves a model unable to guess: a
// pattern or format that no description explains.
func findSchemaKeywords(j judge) {
	for _, in := range inputs.Of(j.Pass) {
		for _, property := range in.root.Child("properties").Children() {
			for _, keyword := range []string{"pattern", "format"} {
				if property.Get(keyword).Exists() && slices.Contains(property.Types(), "string") && !property.Get("description").Exists() {
					j.report(in.hit(property, fmt.Sprintf("only its %s says what %q takes", keyword, property.Key())),
						func(limit Limit) bool { return slices.Contains(limit.Keywords, keyword) })
				}
			}
		}
	}
}
