package arguments

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/record"
)

// Blank reports whether a schema says nothing about its members. Many servers
// publish such a schema by accident, when their schema library has moved on, and
// still insist on their arguments.
func Blank(schema record.JSON) bool {
	for range schema.Get("properties").Members() {
		return false
	}
	return !slices.ContainsFunc([]string{"$ref", "allOf", "anyOf", "oneOf"}, func(keyword string) bool { return schema.Get(keyword).Exists() })
}

// Learn returns the schema with the members that a server's complaint asks for,
// and whether there were any new ones.
func Learn(schema record.JSON, complaint string) (record.JSON, bool) {
	const longest, mostDemands = 64 << 10, 32
	complaint = complaint[:min(len(complaint), longest)]
	demands := zodDemands(complaint)
	if len(demands) == 0 {
		demands = wordedDemands(complaint)
	}
	learnt := schema
	for _, one := range demands[:min(len(demands), mostDemands)] {
		learnt = graft(learnt, one.path, one.schema)
	}
	return learnt, learnt != schema
}

// demand is a value that a server wants. Each step of its path is a name or an index.
type demand struct {
	path   []record.JSON
	schema record.JSON
}

// zodDemands reads the list of issues that Zod prints as JSON.
func zodDemands(complaint string) (demands []demand) {
	const deepest = 8
	start, end := strings.IndexByte(complaint, '['), strings.LastIndexByte(complaint, ']')
	if start < 0 || end < start || !json.Valid([]byte(complaint[start:end+1])) {
		return nil
	}
	for _, issue := range record.JSON(complaint[start : end+1]).Elements() {
		var one demand
		for _, step := range issue.Get("path").Elements() {
			one.path = append(one.path, step)
		}
		expected := issue.Get("expected").Text()
		switch choices := cmp.Or(issue.Get("values"), issue.Get("options")); {
		case choices.Kind() == record.Array:
			one.schema = record.JSON("{}").With("enum", choices.Compact())
		case expected == "array":
			one.schema = `{"type":"array","minItems":1,"items":{"type":"string"}}`
		case slices.Contains([]string{"string", "number", "boolean", "object"}, expected):
			one.schema = record.JSON("{}").With("type", record.Quote(expected))
		case strings.HasPrefix(expected, "'"):
			one.schema = `{"type":"string"}` // the next complaint lists the choices
		}
		if one.schema.Exists() && len(one.path) > 0 && len(one.path) <= deepest && one.path[0].Kind() == record.String {
			demands = append(demands, one)
		}
	}
	return demands
}

var missingMember = sync.OnceValue(func() *regexp.Regexp {
	const name = "['\"`]?([A-Za-z_]\\w*)['\"`]?"
	return regexp.MustCompile(`(?im)` + strings.Join([]string{
		name + `(?: (?:argument|parameter|field))? is (?:a )?required`,
		`(?:missing(?: \d+)?(?: required)?|required)(?: positional)? (?:argument|parameter|field|property)s?:? ` + name + `\.?$`,
		`^` + name + `\n\s+(?:Field required|Missing required)`,
		`The ` + name + ` argument must be of type string`,
	}, "|"))
})

// wordedDemands reads what other validators and hand-written checks say. They
// seldom give a type, so each is taken for a string.
func wordedDemands(complaint string) (demands []demand) {
	for _, match := range missingMember().FindAllStringSubmatch(complaint, -1) {
		demands = append(demands, demand{path: []record.JSON{record.Quote(cmp.Or(match[1:]...))}, schema: `{"type":"string"}`})
	}
	return demands
}

// graft returns schema with leaf required at the path.
func graft(schema record.JSON, path []record.JSON, leaf record.JSON) record.JSON {
	if len(path) == 0 {
		return leaf
	}
	if schema.Kind() != record.Object {
		schema = "{}"
	}
	if path[0].Kind() != record.String {
		return schema.With("items", graft(schema.Get("items"), path[1:], leaf))
	}
	name, properties := path[0].Text(), schema.Get("properties")
	if properties.Kind() != record.Object {
		properties = "{}"
	}
	properties = properties.With(name, graft(properties.Get(name), path[1:], leaf))
	var required []record.JSON
	for member := range properties.Members() {
		required = append(required, record.Quote(member))
	}
	return schema.With("type", `"object"`).With("properties", properties).With("required", record.ArrayOf(required...))
}
