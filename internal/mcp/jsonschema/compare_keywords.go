package jsonschema

import (
	"math"
	"slices"
	"strings"
)

func refusal(from, to shape, keyword string, names ...string) Refusal {
	return Refusal{Keyword: keyword, Names: names, From: from.place(keyword), To: to.place(keyword)}
}

func (c *comparison) shapes(from, to shape, typeName string) (found []Refusal) {
	if !c.spend(16 * (len(from) + len(to))) {
		return nil
	}
	if values, isListed := to.values(); isListed {
		one := refusal(from, to, "enum")
		one.Doubtful = typeName == "null" && slices.Contains(values, "null") ||
			typeName == "boolean" && slices.Contains(values, "true") && slices.Contains(values, "false")
		found = append(found, one)
	}
	for _, b := range bounds[typeName] {
		was, _ := from.reach(b, typeName)
		if is, keyword := to.reach(b, typeName); is < was {
			found = append(found, refusal(from, to, keyword))
		}
	}
	switch typeName {
	case "integer", "number":
		found = append(found, steps(from, to, typeName)...)
	case "string":
		found = append(found, c.patterns(from, to)...)
	case "array":
		found = c.merge(found, c.arrays(from, to))
	case "object":
		found = c.merge(found, c.objects(from, to))
	}
	return append(found, conditions(from, to, typeName)...)
}

func steps(from, to shape, typeName string) []Refusal {
	for _, wanted := range to.all("multipleOf") {
		step, _ := wanted.JSON().Float()
		divides := func(number float64) bool { return math.Abs(math.Remainder(number, step)) < 1e-9*step }
		if (typeName != "integer" || !divides(1)) && !slices.ContainsFunc(from.all("multipleOf"), func(had *Node) bool {
			number, isNumber := had.JSON().Float()
			return isNumber && divides(number)
		}) {
			return []Refusal{refusal(from, to, "multipleOf")}
		}
	}
	return nil
}

// patterns is sure of a new pattern only if it refuses a text that the old one matches.
func (c *comparison) patterns(from, to shape) []Refusal {
	found := newKeywords(from, to, "pattern")
	if old := from.all("pattern"); len(found) > 0 && len(old) == 0 {
		found[0].Doubtful = len(from.all("format")) > 0 // a generator spells the format out
	} else if len(found) > 0 {
		found[0].Doubtful = len(old) > 1 || !c.spend(1<<12) || !hasWitness(old[0].JSON().Text(), to.all("pattern")[0].JSON().Text())
	}
	return append(found, newKeywords(from, to, "format")...)
}

// newKeywords reports a keyword that to gives a value which from does not.
func newKeywords(from, to shape, keyword string) []Refusal {
	if slices.ContainsFunc(to.all(keyword), func(value *Node) bool { return !from.has(keyword, value.JSON()) }) {
		return []Refusal{refusal(from, to, keyword)}
	}
	return nil
}

// conditions compares as text the keywords that are not reasoned about. Only one that is new is sure to refuse something.
func conditions(from, to shape, typeName string) (found []Refusal) {
	keywords := map[string]string{
		"array":  "contains minContains maxContains unevaluatedItems",
		"object": "dependentRequired dependentSchemas dependencies unevaluatedProperties",
	}
	for keyword := range strings.FieldsSeq(keywords[typeName] + " not if then else $dynamicRef $recursiveRef") {
		refers := slices.ContainsFunc(to.all(keyword), func(value *Node) bool { return strings.Contains(string(value.JSON()), `"$ref"`) })
		if refers || len(newKeywords(from, to, keyword)) > 0 {
			one := refusal(from, to, keyword)
			one.Doubtful = len(from.all(keyword)) > 0 || keyword == "if" || keyword[0] == '$' || strings.HasPrefix(keyword, "unevaluated")
			found = append(found, one)
		}
	}
	if len(from.all("oneOf")) == 0 { // its branches may overlap
		found = append(found, doubt(newKeywords(from, to, "oneOf"))...)
	}
	for _, node := range slices.Concat(from, to) {
		if node.Child("$ref") != nil && node.Target() == nil { // nothing is known of it
			return append(doubt(found), Refusal{Keyword: "$ref", Doubtful: true})
		}
	}
	return found
}

func (c *comparison) arrays(from, to shape) (found []Refusal) {
	if to.has("uniqueItems", "true") && !from.has("uniqueItems", "true") {
		found = append(found, refusal(from, to, "uniqueItems"))
	}
	most, _ := from.reach(bounds["array"][1], "array")
	for index, inTuple := 0, true; inTuple && float64(index) < most && c.steps >= 0; index++ {
		was, wasInTuple := from.item(index)
		is, isInTuple := to.item(index)
		found, inTuple = c.merge(found, c.schemas(was, is)), wasInTuple || isInTuple
	}
	return found
}

func (c *comparison) objects(from, to shape) (found []Refusal) {
	declared, had := from.names(), from.required()
	for _, name := range declared {
		if is := to.property(name); len(is) > 0 {
			found = c.merge(found, c.schemas(from.property(name), is))
			continue
		}
		gone := Refusal{Keyword: "properties", Names: []string{name}, From: from.property(name)[0].Pointer()}
		if len(to) > 0 {
			gone.To = to.place("properties").Key(name)
		}
		found = c.merge(found, []Refusal{gone})
	}
	for _, name := range to.required() {
		if _, was := slices.BinarySearch(had, name); !was {
			one := refusal(from, to, "required", name)
			// An SDK lists a parameter that it fills in itself as required.
			one.Doubtful = len(shape(to.property(name)).all("default")) > 0
			found = c.merge(found, []Refusal{one})
		}
	}
	// What else an object may hold matters only in a map: no caller sends what is not declared.
	rest, others := from.all("additionalProperties"), to.all("additionalProperties")
	isTyped := slices.ContainsFunc(rest, func(one *Node) bool { return len(one.Children()) > 0 })
	isMap := isTyped || len(from.all("properties")) == 0 && len(to.all("properties")) == 0
	extras := c.schemas(rest, others)
	for _, name := range to.names() {
		if _, was := slices.BinarySearch(declared, name); !was {
			extras = c.merge(slices.Clone(extras), doubt(c.schemas(rest, to.property(name))))
		}
	}
	if !isMap || !isTyped && to.has("additionalProperties", "false") {
		extras = doubt(extras)
	}
	keys := c.schemas(append(from.all("propertyNames"), c.anyString), to.all("propertyNames"))
	return c.merge(found, slices.Concat(extras, keys, doubt(newKeywords(from, to, "patternProperties")), doubt(newKeywords(to, from, "patternProperties"))))
}
