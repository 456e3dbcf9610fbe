package jsonschema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/record"
)

// Restriction is a schema that a user wrote in order to keep values out, so that doubt counts
// against a value. It is safe for concurrent use.
type Restriction struct {
	schema *Schema
	// Names are those of all the properties that it speaks of.
	Names []string
}

// keywords are those of the drafts that [Compile] knows.
const keywords = "$schema $id $ref $anchor $dynamicRef $dynamicAnchor $defs $comment definitions title description default examples deprecated readOnly writeOnly " +
	"type enum const format multipleOf maximum exclusiveMaximum minimum exclusiveMinimum maxLength minLength pattern " +
	"items prefixItems additionalItems unevaluatedItems contains maxContains minContains maxItems minItems uniqueItems " +
	"properties patternProperties additionalProperties unevaluatedProperties propertyNames required dependentRequired dependentSchemas dependencies " +
	"maxProperties minProperties allOf anyOf oneOf not if then else"

// NewRestriction refuses what a validator would pass over in silence: a misspelt keyword, and a
// pattern that it cannot apply exactly.
func NewRestriction(schema record.JSON) (*Restriction, error) {
	if kind := schema.Kind(); kind != record.Object {
		return nil, errors.New("a schema is a JSON object")
	}
	compiled, err := Compile(schema)
	if err != nil {
		return nil, err
	}
	r, known := &Restriction{schema: compiled}, strings.Fields(keywords)
	for _, node := range Parse(schema).Subschemas() {
		patterns := []string{node.Get("pattern").Text()}
		for _, property := range node.Child("patternProperties").Children() {
			patterns = append(patterns, property.Key())
		}
		for _, written := range patterns {
			if pattern, _ := ParsePattern(written); !pattern.Exact { // Compile has refused a faulty one
				return nil, fmt.Errorf("the pattern %q cannot be enforced; write it without look-around or back-references, using \"not\" where needed", written)
			}
		}
		for _, keyword := range node.Children() {
			if !slices.Contains(known, keyword.Key()) {
				return nil, fmt.Errorf("%q at %s is no keyword of JSON Schema, so it would restrict nothing%s", keyword.Key(), keyword.Pointer(), suggest.Hint(keyword.Key(), known))
			}
		}
		for _, property := range node.Child("properties").Children() {
			r.Names = append(r.Names, property.Key())
		}
		r.Names = append(r.Names, node.Strings("required")...)
	}
	return r, nil
}

// Check says why a value does not fit, formats included, or why that could not be told.
func (r *Restriction) Check(value record.JSON) error {
	problems, err := r.schema.ValidateStrictly("", value)
	if len(problems) > 0 {
		return errors.New(problems[0].String())
	}
	return err
}
