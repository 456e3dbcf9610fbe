package arguments

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonschema"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
)

// maxSlots is the most slots that one schema yields.
const maxSlots = 200

// Slot is a place in a tool's arguments that takes a string.
type Slot struct {
	// Pointer is the place within the arguments.
	Pointer record.Pointer
	// Name is the parameter's name; for an array's element, the array's.
	Name string
	// Schema is the parameter's schema, with a local reference or a union resolved.
	Schema record.JSON
	Role   toolname.Role
	// Enumerated is set when the schema lists the strings that it allows.
	Enumerated bool
	// Arguments are valid, and hold an ordinary string at Pointer.
	Arguments record.JSON

	maxLength int
	whole     *jsonschema.Schema
}

// With returns arguments that hold value in the slot and are otherwise valid.
func (s Slot) With(value string) record.JSON {
	return replace(s.Arguments, s.Pointer.Steps(), record.Quote(value))
}

// Accepts reports whether the schema allows value in the slot.
func (s Slot) Accepts(value string) bool {
	problems, err := s.whole.ValidateStrictly("", s.With(value))
	return err == nil && len(problems) == 0
}

// Slots returns every string argument, optional and nested ones included, the
// shallowest first. An array has one for its first element and a map for one
// member. With an error the list is incomplete, but what it holds can be used.
func Slots(schema record.JSON, hints Hints) ([]Slot, error) {
	g, err := newGenerator(schema, hints)
	if err != nil {
		return nil, err
	}
	g.limit = 4 * maxSteps
	slots := map[record.Pointer]Slot{}
	var order []record.Pointer
	g.findStrings(request{nodes: []*jsonschema.Node{g.root}}, func(s shape, r request) {
		if earlier, seen := slots[r.pointer]; seen && !earlier.Enumerated {
			return
		} else if !seen {
			order = append(order, r.pointer)
		}
		slots[r.pointer] = g.describe(s, r)
	})
	if g.exhausted() {
		err = errTooIntricate
	}
	slices.SortStableFunc(order, func(a, b record.Pointer) int { return strings.Count(string(a), "/") - strings.Count(string(b), "/") })
	if len(order) > maxSlots {
		order, err = order[:maxSlots], fmt.Errorf("only the first %d string arguments were taken", maxSlots)
	}
	g.limit += 4 * maxSteps
	var found []Slot
	for _, pointer := range order {
		slot := slots[pointer]
		var failure error
		if slot.Arguments, failure = g.arguments(pointer.Steps()); failure == nil {
			slot.Arguments = g.amongWorked(slot.Arguments, pointer)
			found = append(found, slot)
		}
		err = cmp.Or(err, failure)
	}
	return found, err
}

// amongWorked returns the arguments that worked, with as much of some generated ones
// as it takes to have a string at the pointer. If the schema allows no such mixture,
// it returns the generated ones.
func (g *generator) amongWorked(generated record.JSON, pointer record.Pointer) record.JSON {
	worked := g.hints.Worked
	if worked.At(pointer).Kind() == record.String {
		return worked
	}
	if !worked.Exists() {
		return generated
	}
	var at record.Pointer
	for _, step := range pointer.Steps() {
		if at = at.Key(step); worked.At(at).Kind() != generated.At(at).Kind() {
			break
		}
	}
	if mixed := Set(worked, at, generated.At(at)); mixed.At(pointer).Exists() && (!g.refuses(mixed) || g.refuses(worked)) {
		return mixed
	}
	return generated
}

func (g *generator) describe(s shape, r request) Slot {
	slot := Slot{
		Pointer: r.pointer, Name: r.name, Schema: "{}", Enumerated: s.enumerated(), whole: g.schema,
		Role: toolname.RoleOf(g.hints.Tool, r.name, s.get("format").Text()),
	}
	_, slot.maxLength = s.limits("Length")
	for _, node := range slices.Backward(s) {
		if slot.Schema == "{}" || len(node.Types()) > 0 {
			slot.Schema = node.JSON()
		}
	}
	return slot
}

// findStrings visits each place below a request where a string may stand. It
// goes round a recursive schema once.
func (g *generator) findStrings(r request, visit func(shape, request)) {
	if g.steps += len(r.pointer) / 4; r.depth >= maxDepth {
		return
	}
	for s := range g.shapes(r.nodes) {
		if r.depth > 0 && takesString(s) {
			visit(s, r)
		}
		leave := g.enter(s)
		if r.depth == 0 || s.allows("object") {
			for _, name := range s.properties() {
				g.findStrings(r.inner(name, name, g.member(s, name)), visit)
			}
			if s.get("additionalProperties").Len() > 0 || s.get("patternProperties").Len() > 0 {
				name := g.freeName(s, 0)
				g.findStrings(r.inner(name, r.name, g.member(s, name)), visit)
			}
		}
		if r.depth > 0 && s.allows("array") && !s.allows("string") || s.get("items").Exists() {
			for index := range max(s.positions(), 1) {
				g.findStrings(r.inner(strconv.Itoa(index), r.name, s.element(index)), visit)
			}
		}
		leave()
	}
}

func takesString(s shape) bool {
	if s.enumerated() {
		return slices.ContainsFunc(listed(s, request{}), func(value record.JSON) bool { return value.Kind() == record.String })
	}
	return s.allows("string")
}

// Large returns valid arguments in which one string of free text has up to
// size characters, or says why the schema has no room for one.
func Large(schema record.JSON, hints Hints, size int) (record.JSON, error) {
	const worthSending = 1024
	slots, err := Slots(schema, hints)
	var best Slot
	var longest string
	for _, slot := range slots {
		length := min(size, slot.maxLength)
		if slot.Enumerated || slot.Role != toolname.Text || length <= len(longest) || length < min(size, worthSending) {
			continue
		}
		// Words, where they are allowed, are what a tool expects a lot of.
		for _, unit := range []string{filler + " ", "a"} {
			if text := strings.Repeat(unit, length/len(unit)+1)[:length]; slot.Accepts(text[:min(length, maxLength)]) {
				best, longest = slot, text
				break
			}
		}
	}
	if longest == "" {
		return "", cmp.Or(err, errors.New("no argument takes long free text"))
	}
	return best.With(longest), nil
}

// replace returns container with value at the end of the steps. A container that
// lacks a step gains it, and an absent value removes the last.
func replace(container record.JSON, steps []string, value record.JSON) record.JSON {
	if len(steps) == 0 {
		return value
	}
	var parts []string
	if container.Kind() == record.Array || container.Kind() != record.Object && steps[0] == "0" {
		for index, element := range container.Elements() {
			if strconv.Itoa(index) == steps[0] {
				element = replace(element, steps[1:], value)
			}
			if element.Exists() {
				parts = append(parts, string(element))
			}
		}
		if length := container.Len(); strconv.Itoa(length) == steps[0] && value.Exists() {
			parts = append(parts, string(replace("", steps[1:], value)))
		}
		return record.JSON("[" + strings.Join(parts, ",") + "]")
	}
	add := func(name string, member record.JSON) {
		if name == steps[0] {
			member = replace(member, steps[1:], value)
		}
		if member.Exists() {
			parts = append(parts, string(record.Quote(name)+":"+member))
		}
	}
	for name, member := range container.Members() {
		add(name, member)
	}
	if !container.Get(steps[0]).Exists() {
		add(steps[0], "")
	}
	return record.JSON("{" + strings.Join(parts, ",") + "}")
}

// NamingSlot returns the place for a text at which a listing is likeliest to show it.
func NamingSlot(schema record.JSON, hints Hints, text string) (Slot, bool) {
	const naming toolname.Vocabulary = "name title label key subject summary text content"
	slots, _ := Slots(schema, hints) // some are enough
	slots = slices.DeleteFunc(slots, func(slot Slot) bool { return !slot.Accepts(text) })
	if len(slots) == 0 {
		return Slot{}, false
	}
	return slots[max(slices.IndexFunc(slots, func(slot Slot) bool { return naming.Has(slot.Name) }), 0)], true
}
