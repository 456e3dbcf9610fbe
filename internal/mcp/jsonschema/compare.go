package jsonschema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpwitness/mcpwitness/record"
)

// Refusal is one way in which a schema turns away what another accepts.
type Refusal struct {
	// Keyword is at fault, if any one is. "properties" means that Names are no longer declared,
	// "required" that they are newly required, and "enum" that those values are refused.
	Keyword string
	Names   []string
	// From and To are its places in the two schemas, where they have one.
	From, To record.Pointer
	// Doubtful is set if it may refuse nothing, or nothing that a caller would send.
	Doubtful bool
}

// Refusals returns the ways in which to refuses values that from accepts, however
// each is written. With none, it accepts them all. Both must be in canonical form.
func Refusals(from, to record.JSON) []Refusal {
	c := &comparison{steps: 1 << 20, known: map[string][]Refusal{}, anyString: Parse(`{"type":"string"}`)}
	found := c.schemas([]*Node{Parse(from)}, []*Node{Parse(to)})
	if c.steps < 0 {
		return []Refusal{{Doubtful: true}}
	}
	return found
}

type comparison struct {
	steps int
	// known has the result for each pair of places. A pair that refers to itself finds none.
	known map[string][]Refusal
	// anyString is the schema of a property's name.
	anyString *Node
}

func (c *comparison) spend(steps int) bool {
	c.steps -= steps
	return c.steps >= 0
}

func (c *comparison) schemas(from, to []*Node) (found []Refusal) {
	var places []byte
	for _, node := range slices.Concat(from, []*Node{nil}, to) {
		places = fmt.Appendf(places, "%p ", node)
	}
	key := string(places)
	if found, isKnown := c.known[key]; isKnown || len(from)+len(to) == 0 || !c.spend(64) {
		return found
	}
	c.known[key] = nil
	candidates := c.shapesOf(to)
	for _, one := range c.shapesOf(from) {
		_, isListed := one.values()
		for _, name := range typeNames {
			if !one.allows(name) || isListed && !lists(one, name) {
				continue
			}
			refusals := c.closest(one, candidates, name)
			// Properties or items say what type is meant.
			if len(one.all("type")) == 0 && (name != "object" && len(one.all("properties")) > 0 || name != "array" && len(one.all("items")) > 0) {
				refusals = doubt(refusals)
			}
			found = c.merge(found, refusals)
		}
	}
	for i := range found {
		if len(to) > 0 {
			found[i].To = cmp.Or(found[i].To, to[0].Pointer())
		}
		if len(from) > 0 {
			found[i].From = cmp.Or(found[i].From, from[0].Pointer())
		}
	}
	c.known[key] = found
	return found
}

func lists(one shape, typeName string) bool {
	values, _ := one.values()
	return slices.ContainsFunc(values, func(value record.JSON) bool { return typeOf(value) == typeName })
}

func doubt(refusals []Refusal) []Refusal {
	refusals = slices.Clone(refusals)
	for i := range refusals {
		refusals[i].Doubtful = true
	}
	return refusals
}

// merge joins the refusals of one place, which several branches or references may lead to.
func (c *comparison) merge(found, more []Refusal) []Refusal {
	for _, next := range more {
		if !c.spend(1 + len(found)) {
			break
		}
		if at := slices.IndexFunc(found, func(one Refusal) bool {
			return one.Keyword == next.Keyword && one.To == next.To && one.Doubtful == next.Doubtful
		}); at < 0 {
			found = append(found, next)
		} else {
			found[at].Names = slices.Compact(slices.Sorted(slices.Values(slices.Concat(found[at].Names, next.Names))))
		}
	}
	return found
}

// closest compares a shape's values of one type with the candidate that refuses least.
func (c *comparison) closest(from shape, candidates []shape, typeName string) []Refusal {
	fitting := slices.DeleteFunc(slices.Clone(candidates), func(to shape) bool { return !to.allows(typeName) })
	if len(fitting) == 0 {
		refusal := Refusal{Keyword: "type", From: from.place("type")}
		if len(candidates) == 0 {
			refusal.Keyword = ""
		} else if len(candidates) == 1 {
			refusal.To = candidates[0].place("type")
		}
		return []Refusal{refusal}
	}
	if values, isListed := from.values(); isListed {
		return c.listed(from, slices.DeleteFunc(values, func(value record.JSON) bool { return typeOf(value) != typeName }), fitting)
	}
	var best []Refusal
	for index, to := range fitting {
		if found := c.shapes(from, to, typeName); index == 0 || weigh(found) < weigh(best) {
			best = found
		} else if weigh(found) == weigh(best) && weigh(best) > 1 && !slices.EqualFunc(found, best, isAlike) {
			best = []Refusal{{}} // no one branch is to blame
		}
	}
	return best
}

func isAlike(a, b Refusal) bool { return a.Keyword == b.Keyword && slices.Equal(a.Names, b.Names) }

// weigh is 0 for no refusal, 1 for only doubtful ones, and grows with the others.
func weigh(refusals []Refusal) int {
	certain := 0
	for _, one := range refusals {
		if !one.Doubtful {
			certain++
		}
	}
	return min(len(refusals), 1) + certain
}

// listed tries each value on each candidate.
func (c *comparison) listed(from shape, values []record.JSON, candidates []shape) (doubts []Refusal) {
	refused, unsure := slices.Clone(values), slices.Clone(values)
	for _, to := range candidates {
		others, isListed := to.values()
		slices.Sort(others)
		c.spend(len(others) + len(values))
		accepts := func(value record.JSON) bool { return (!isListed || inSorted(others, value)) && to.reaches(value) }
		more := conditions(from, to, typeOf(values[0]))
		for keyword := range strings.FieldsSeq("pattern format multipleOf properties required items prefixItems additionalProperties") {
			more = append(more, newKeywords(from, to, keyword)...)
		}
		if refused, doubts = slices.DeleteFunc(refused, accepts), append(doubts, more...); len(more) == 0 {
			unsure = slices.DeleteFunc(unsure, accepts)
		}
	}
	if len(unsure) == 0 {
		return nil
	} else if len(refused) == 0 {
		return doubt(doubts)
	}
	keyword := "enum"
	if len(candidates[0].all("const")) > 0 {
		keyword = "const"
	}
	refusal := Refusal{Keyword: "enum", From: from.place(keyword), To: candidates[0].place(keyword)}
	for _, value := range refused {
		refusal.Names = append(refusal.Names, string(value))
	}
	return []Refusal{refusal}
}

// reaches reports whether a value is within the shape's bounds.
func (s shape) reaches(value record.JSON) bool {
	size, isNumber := value.Float()
	if value.Kind() == record.String {
		size = float64(utf8.RuneCountInString(value.Text()))
	} else if !isNumber {
		size = float64(value.Len())
	}
	return !slices.ContainsFunc(bounds[typeOf(value)], func(b bound) bool {
		farthest, keyword := s.reach(b, typeOf(value))
		return keyword != "" && size*b.sign > farthest
	})
}
