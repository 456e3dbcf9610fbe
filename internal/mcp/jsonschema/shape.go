package jsonschema

import (
	"math"
	"slices"

	"github.com/mcpwitness/mcpwitness/record"
)

// shape is one branch of a schema with its references and unions opened: a value
// must satisfy the own keywords of every node. An empty one accepts anything.
type shape []*Node

// shapesOf returns the branches of the schemas taken together. oneOf is read as anyOf.
func (c *comparison) shapesOf(schemas []*Node) []shape {
	shapes := []shape{nil}
	for _, schema := range schemas {
		shapes = c.narrow(shapes, schema)
	}
	return shapes
}

func (c *comparison) narrow(shapes []shape, schema *Node) (narrowed []shape) {
	if schema.JSON().IsFalse() || schema.Get("not") == "{}" {
		return nil
	} else if schema.JSON().Kind() != record.Object {
		return shapes
	}
	for _, one := range shapes {
		if !c.spend(1 + len(one)) {
			return nil
		} else if slices.Contains(one, schema) { // a reference to itself
			narrowed = append(narrowed, one)
			continue
		}
		open := c.narrow([]shape{append(slices.Clip(one), schema)}, schema.Target())
		for _, part := range schema.Child("allOf").Children() {
			open = c.narrow(open, part)
		}
		for _, union := range []*Node{schema.Child("anyOf"), schema.Child("oneOf")} {
			if union != nil {
				var branches []shape
				for _, branch := range union.Children() {
					branches = append(branches, c.narrow(open, branch)...)
				}
				open = branches
			}
		}
		narrowed = append(narrowed, open...)
	}
	return narrowed
}

// all returns the values that the nodes give a keyword.
func (s shape) all(keyword string) (values []*Node) {
	for _, node := range s {
		if value := node.Child(keyword); value != nil {
			values = append(values, value)
		}
	}
	return values
}

func (s shape) has(keyword string, value record.JSON) bool {
	return slices.ContainsFunc(s.all(keyword), func(one *Node) bool { return one.JSON() == value })
}

// place returns where a keyword is or would be, or "" for an empty shape.
func (s shape) place(keyword string) record.Pointer {
	if values := s.all(keyword); len(values) > 0 {
		return values[0].Pointer()
	} else if len(s) > 0 {
		return s[len(s)-1].Pointer().Key(keyword)
	}
	return ""
}

// typeNames divides all values. Here a number is one that is no integer.
var typeNames = []string{"null", "boolean", "integer", "number", "string", "array", "object"}

func (s shape) allows(name string) bool {
	return !slices.ContainsFunc(s, func(node *Node) bool {
		types := node.Types()
		return len(types) > 0 && !slices.Contains(types, name) && (name != "integer" || !slices.Contains(types, "number")) &&
			(name != "null" || !node.Get("nullable").IsTrue())
	})
}

func typeOf(value record.JSON) string {
	if number, isNumber := value.Float(); isNumber && number == math.Trunc(number) {
		return "integer"
	}
	return map[record.Kind]string{
		record.Null: "null", record.Boolean: "boolean", record.Number: "number", record.String: "string", record.Array: "array", record.Object: "object",
	}[value.Kind()]
}

// values returns all that the shape accepts, if it lists them.
func (s shape) values() (values []record.JSON, listed bool) {
	keep := func(list []record.JSON) {
		if !listed {
			values, listed = list, true
			return
		}
		slices.Sort(list)
		values = slices.DeleteFunc(values, func(value record.JSON) bool { return !inSorted(list, value) })
	}
	for _, only := range s.all("const") {
		keep([]record.JSON{only.JSON()})
	}
	for _, enum := range s.all("enum") {
		var list []record.JSON
		for _, value := range enum.JSON().Elements() {
			list = append(list, value)
		}
		keep(list)
	}
	return slices.DeleteFunc(values, func(value record.JSON) bool { return !s.allows(typeOf(value)) }), listed
}

func inSorted(list []record.JSON, value record.JSON) bool {
	_, found := slices.BinarySearch(list, value)
	return found
}

// bound is a limit on a number, a length or a count.
type bound struct {
	keyword, exclusive string
	// sign is 1 for an upper bound and -1 for a lower.
	sign float64
}

var bounds = map[string][]bound{
	"integer": {{"minimum", "exclusiveMinimum", -1}, {"maximum", "exclusiveMaximum", 1}},
	"number":  {{"minimum", "exclusiveMinimum", -1}, {"maximum", "exclusiveMaximum", 1}},
	"string":  {{"minLength", "", -1}, {"maxLength", "", 1}},
	"array":   {{"minItems", "", -1}, {"maxItems", "", 1}},
	"object":  {{"minProperties", "", -1}, {"maxProperties", "", 1}},
}

// reach returns the farthest value that a bound lets in, times its sign, and the keyword that stops it.
func (s shape) reach(b bound, typeName string) (farthest float64, keyword string) {
	const safeInteger = 1<<53 - 1 // which generators write for no bound at all
	if farthest = safeInteger; b.exclusive == "" && b.sign < 0 {
		farthest = 0
	}
	for _, node := range s {
		for _, key := range []string{b.keyword, b.exclusive} {
			limit, isSet := node.Get(key).Float()
			if limit *= b.sign; key == b.exclusive || node.Get(b.exclusive).IsTrue() {
				limit = math.Nextafter(limit, math.Inf(-1))
			}
			if typeName != "number" {
				limit = math.Floor(limit)
			}
			if isSet && key != "" && limit < farthest {
				farthest, keyword = limit, key
			}
		}
	}
	return farthest, keyword
}

// names returns those of the properties that the shape declares.
func (s shape) names() (names []string) {
	for _, properties := range s.all("properties") {
		for _, property := range properties.Children() {
			names = append(names, property.Key())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s shape) property(name string) (schemas []*Node) { return shape(s.all("properties")).all(name) }

func (s shape) required() (names []string) {
	for _, node := range s {
		names = append(names, node.Strings("required")...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// item returns the schemas of an array's element, and whether a tuple names that position.
func (s shape) item(index int) (schemas []*Node, inTuple bool) {
	for _, node := range s {
		tuple, rest := node.Child("prefixItems"), node.Child("items")
		if rest.JSON().Kind() == record.Array {
			tuple, rest = rest, node.Child("additionalItems")
		}
		if named := tuple.Children(); index < len(named) {
			schemas, inTuple = append(schemas, named[index]), true
		} else if rest != nil {
			schemas = append(schemas, rest)
		}
	}
	return schemas, inTuple
}
