package surface

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonschema"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// role is what a constraint does at some place in a schema.
type role int

const (
	// narrows is the usual role: a stricter constraint lets fewer arguments in.
	narrows role = iota
	// selects is the role under not and if, where it may let more in.
	selects
	// describes is the role in an output schema, which lets nothing in.
	describes
)

// Keywords, by what they hold.
const (
	schemaMaps   toolname.Vocabulary = "properties patternProperties $defs definitions dependentSchemas"
	schemaValues toolname.Vocabulary = "items additionalItems additionalProperties unevaluatedItems unevaluatedProperties propertyNames contains then else"
	schemaLists  toolname.Vocabulary = "anyOf oneOf allOf prefixItems"
	upperBounds  toolname.Vocabulary = "maximum exclusiveMaximum maxLength maxItems maxProperties maxContains"
	lowerBounds  toolname.Vocabulary = "minimum exclusiveMinimum minLength minItems minProperties minContains"
	constraints  toolname.Vocabulary = "type enum const pattern format multipleOf uniqueItems required dependentRequired dependencies " +
		"not if $ref $dynamicRef nullable"
)

// inputSchema grades each keyword in the light of the whole, which may have been rewritten to the same effect.
func (w *walker) inputSchema(at pair) {
	w.isNoLooser = at.both(record.Object) && len(jsonschema.Refusals(at.after, at.before)) == 0 && subset(remarks(at.after), remarks(at.before))
	w.schema(at, narrows)
	w.isNoLooser = false
}

// remarks returns all that a schema holds besides constraints, such as descriptions and defaults.
func remarks(schema record.JSON) (all []record.JSON) {
	for _, node := range jsonschema.Parse(schema).Subschemas() {
		for key, value := range node.JSON().Members() {
			if !slices.ContainsFunc([]toolname.Vocabulary{schemaMaps, schemaValues, schemaLists, upperBounds, lowerBounds, constraints},
				func(known toolname.Vocabulary) bool { return known.Has(key) }) {
				all = append(all, record.Quote(key)+value)
			}
		}
	}
	return all
}

func (w *walker) schema(at pair, as role) {
	if !at.both(record.Object) {
		w.constraint(at, as, at.after == "false" || acceptsAll(at.before) && !hasProperties(at.after) || as == describes)
		return
	}
	w.members(at, func(keyword pair) {
		inner := func(child pair) { w.schema(child, as) }
		switch key := keyword.key; {
		case schemaMaps.Has(key) && keyword.hasMembers():
			w.members(keyword, func(member pair) { w.declaration(member, key, as) })
		case (key == "not" || key == "if") && keyword.both(record.Object):
			w.schema(keyword, max(as, selects))
		case schemaValues.Has(key):
			inner(keyword)
		case schemaLists.Has(key) && !sameSet(keyword) && w.elements(keyword, inner):
		case key == "required":
			// A parameter that has gone need not be required.
			kept := slices.DeleteFunc(elementsOf(keyword.before), func(name record.JSON) bool {
				return at.before.Get("properties", name.Text()).Exists() && !at.after.Get("properties", name.Text()).Exists()
			})
			w.constraint(keyword, as, subset(kept, elementsOf(keyword.after)))
		case constraints.Has(key), schemaLists.Has(key), upperBounds.Has(key), lowerBounds.Has(key):
			w.constraint(keyword, as, noLooser(keyword))
		case key == "default" && as != describes:
			w.report(keyword, grade{rule.Medium, "changes a default, and so what a call does unasked"})
		case key == "$schema":
			w.report(keyword, grade{rule.Low, "changes the schema's dialect"})
		default:
			w.value(keyword)
		}
	})
}

// declaration compares one member of properties, or of a map like it.
func (w *walker) declaration(at pair, keyword string, as role) {
	noun := "parameter"
	if as == describes {
		noun = "result field"
	}
	named := fmt.Sprintf(`the %s "%s"`, noun, display.Name(at.key))
	switch {
	case keyword != "properties" && (!at.before.Exists() || !at.after.Exists()):
		at.key = keyword
		w.constraint(at, as, false)
	case !at.after.Exists():
		w.report(at, grade{rule.Low, "removes " + named})
	case at.before.Exists():
		w.schema(at, as)
	case as == describes:
		w.report(at, grade{rule.Low, "adds " + named})
	case w.isNoLooser:
		w.report(at, grade{rule.Low, "accepts no more than before: declares " + named + " in another place"})
	default:
		w.report(at, grade{rule.Medium, "loosens the input schema: adds " + named})
	}
}

// constraint reports a change to what a schema accepts. One that is not known to
// be at least as strict is taken to loosen it.
func (w *walker) constraint(at pair, as role, asStrict bool) {
	verb := "changes"
	if !at.before.Exists() {
		verb = "adds"
	} else if !at.after.Exists() {
		verb = "drops"
	}
	what := fmt.Sprintf(`%s "%s"`, verb, display.Name(at.key))
	switch {
	case as == describes:
		w.report(at, grade{rule.Low, what + " in the output schema"})
	case at.key != "prefixItems" && at.key != "const" && sameSet(at):
		w.report(at, grade{rule.Low, fmt.Sprintf(`reorders "%s"`, display.Name(at.key))})
	case asStrict && as == narrows, w.isNoLooser:
		w.report(at, grade{rule.Low, "accepts no more than before: " + what})
	case at.key == "pattern" && at.both(record.String), as == selects:
		w.report(at, grade{rule.Medium, "may loosen the input schema: " + what})
	default:
		w.report(at, grade{rule.Medium, "loosens the input schema: " + what})
	}
}

// noLooser reports whether a keyword's new value accepts nothing that its old one
// refused.
func noLooser(at pair) bool {
	before, hadNumber := at.before.Float()
	after, hasNumber := at.after.Float()
	switch key := at.key; {
	case key == "nullable":
		return !at.after.IsTrue()
	case !at.before.Exists():
		return !hasProperties(at.after) && !strings.HasPrefix(key, "$")
	case key == "uniqueItems":
		return !at.before.IsTrue()
	case !at.after.Exists():
		return false
	case upperBounds.Has(key):
		return hadNumber && hasNumber && after <= before
	case lowerBounds.Has(key):
		return hadNumber && hasNumber && after >= before
	case key == "type":
		types := asList(at.before)
		if slices.Contains(types, `"number"`) {
			types = append(types, `"integer"`)
		}
		return subset(asList(at.after), types)
	case key == "enum", key == "anyOf":
		return at.both(record.Array) && subset(elementsOf(at.after), elementsOf(at.before))
	case key == "allOf":
		return !hasProperties(at.after) && subset(elementsOf(at.before), elementsOf(at.after))
	}
	return false
}

func acceptsAll(schema record.JSON) bool { return schema == "" || schema == "true" || schema == "{}" }

// hasProperties reports whether a schema may declare parameters. Those narrow it
// on paper, but invite a model to send more.
func hasProperties(schema record.JSON) bool { return strings.Contains(string(schema), `"properties":`) }

func asList(value record.JSON) []record.JSON {
	if value.Kind() == record.Array {
		return elementsOf(value)
	}
	return []record.JSON{value}
}

func sameSet(at pair) bool {
	before, after := elementsOf(at.before), elementsOf(at.after)
	return at.both(record.Array) && subset(before, after) && subset(after, before)
}

func subset(part, whole []record.JSON) bool {
	sorted := slices.Sorted(slices.Values(whole))
	return !slices.ContainsFunc(part, func(value record.JSON) bool {
		_, found := slices.BinarySearch(sorted, value)
		return !found
	})
}
