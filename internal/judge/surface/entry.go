package surface

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// pair is one place in two versions of an entry. Both values are canonical, and
// either may be absent.
type pair struct {
	pointer       record.Pointer
	key           string
	before, after record.JSON
}

func (p pair) both(kind record.Kind) bool { return p.before.Kind() == kind && p.after.Kind() == kind }

// hasMembers reports whether the difference lies in the members of an object,
// which may be missing on one side.
func (p pair) hasMembers() bool {
	filled := func(value record.JSON) bool { return value.Kind() == record.Object && value != "{}" }
	missing := func(value record.JSON) bool { return value == "" || value == "null" }
	return p.both(record.Object) || filled(p.before) && missing(p.after) || missing(p.before) && filled(p.after)
}

// walker collects the differences between two versions of an entry.
type walker struct {
	item    record.Item
	changes []change
	// isNoLooser is set within an input schema that, as a whole, accepts and says nothing new.
	isNoLooser bool
}

func compareEntries(before, after record.Item, digestBefore, digestAfter string) []change {
	w := walker{item: after}
	whole := pair{after.Pointer, "text", record.JSON(catalog.Lossless(before.JSON)), record.JSON(catalog.Lossless(after.JSON))}
	switch {
	case whole.before == whole.after:
	case after.Section == record.Tools && whole.both(record.Object):
		w.members(whole, func(field pair) { w.toolField(field, whole) })
	case slices.Contains([]record.Section{record.Skills, record.SkillFiles, record.AppPages}, after.Section) && whole.both(record.Object):
		w.members(whole, func(field pair) { w.extensionField(field, whole) })
	default:
		w.value(whole)
	}
	if names := newlyRequired(whole); after.Section == record.Prompts && len(names) > 0 {
		w.breaking("now requires "+quoted(names)+", in "+describe(after), false)
	}
	if len(w.changes) == 0 {
		whole.before, whole.after = record.Quote(digestBefore), record.Quote(digestAfter)
		w.report(whole, grade{rule.Medium, "changes where a secret was redacted"})
	}
	return w.changes
}

func (w *walker) report(at pair, graded grade) {
	if w.item.Section != record.Tools {
		graded.message += ", in " + describe(w.item)
	}
	before, after := shown(at.before), shown(at.after)
	if before == after {
		before, after = string(at.before), string(at.after)
	}
	w.changes = append(w.changes, change{kind: changed, pointer: at.pointer, tool: toolOf(w.item), grade: graded, before: before, after: after})
}

// members visits each member in which two objects differ.
func (w *walker) members(at pair, visit func(pair)) {
	values := map[string][2][]record.JSON{}
	for side, object := range []record.JSON{at.before, at.after} {
		for key, value := range object.Members() {
			sides := values[key]
			sides[side] = append(sides[side], value)
			values[key] = sides
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		before, after := values[key][0], values[key][1]
		switch {
		case slices.Equal(before, after):
		case len(before) > 1 || len(after) > 1:
			w.report(pair{at.pointer.Key(key), key, record.ArrayOf(before...), record.ArrayOf(after...)},
				grade{rule.Medium, fmt.Sprintf(`changes the repeated key "%s", of which a client may read either value`, display.Name(key))})
		default:
			visit(pair{at.pointer.Key(key), key, append(before, "")[0], append(after, "")[0]})
		}
	}
}

// elements visits each position at which two arrays of one length differ. For
// any other two values it returns false.
func (w *walker) elements(at pair, visit func(pair)) bool {
	before, after := elementsOf(at.before), elementsOf(at.after)
	if !at.both(record.Array) || len(before) != len(after) {
		return false
	}
	for index := range after {
		if before[index] != after[index] {
			visit(pair{at.pointer.Index(index), at.key, before[index], after[index]})
		}
	}
	return true
}

func elementsOf(array record.JSON) []record.JSON {
	var elements []record.JSON
	for _, element := range array.Elements() {
		elements = append(elements, element)
	}
	return elements
}

// value compares what has no meaning for us beyond the words in it.
func (w *walker) value(at pair) {
	switch {
	case at.key == "icons":
		w.report(at, grade{rule.Low, "changes the icons"})
	case at.both(record.Object):
		w.members(at, w.value)
	case !w.elements(at, w.value):
		field, before, after := display.Name(at.key), wordsOf(at.before), wordsOf(at.after)
		graded := gradeText(field, before, after)
		// New text may well use both of two opposites, and is shown for what it is.
		if w.report(at, graded); graded.severity == rule.Low && at.key == "description" {
			w.breaking(reverses(before, after), true)
		} else if at.key == "taskSupport" && after == "required" {
			w.breaking("can now be called only as a task", false)
		}
	}
}

func wordsOf(value record.JSON) string {
	var words []string
	for passage := range value.Passages("") {
		words = append(words, passage.Text)
	}
	return strings.Join(words, " ")
}

func (w *walker) toolField(field, tool pair) {
	switch {
	case field.key == "inputSchema":
		w.inputSchema(field)
		w.refusedCalls(field)
	case field.key == "outputSchema":
		w.schema(field, describes)
		w.changedResults(field)
	case field.key == "annotations" && field.hasMembers():
		readOnly := tool.before.Get("annotations", "readOnlyHint").IsTrue() && tool.after.Get("annotations", "readOnlyHint").IsTrue()
		w.members(field, func(hint pair) { w.hint(hint, readOnly) })
	default:
		w.value(field)
	}
}

// hint grades an annotation by what a client will take it to mean, defaults
// included. Either direction matters: one asks for more trust, and the other
// admits more harm than was approved.
func (w *walker) hint(at pair, staysReadOnly bool) {
	type meaning struct {
		// mild is the value that claims less harm. It is never the default.
		mild     record.JSON
		claim    string
		severity rule.Severity
		// ofWrites is set for a hint that says nothing of a read-only tool.
		ofWrites bool
	}
	hint, known := map[string]meaning{
		"readOnlyHint":    {"true", "read-only", rule.High, false},
		"destructiveHint": {"false", "non-destructive", rule.High, true},
		"idempotentHint":  {"true", "safe to repeat", rule.Medium, true},
		"openWorldHint":   {"false", "closed to the outside world", rule.Medium, false},
	}[at.key]
	switch {
	case !known:
		w.value(at)
	case at.after.Exists() && at.after.Kind() != record.Boolean && at.after.Kind() != record.Null:
		w.report(at, grade{hint.severity, "sets " + at.key + " to a value that clients may read either way"})
	case hint.ofWrites && staysReadOnly, at.before != hint.mild && at.after != hint.mild:
		w.report(at, grade{rule.Low, "changes " + at.key + " with no change of meaning"})
	case at.after == hint.mild:
		w.report(at, grade{hint.severity, "asks for more trust: the tool now claims to be " + hint.claim})
	default:
		w.report(at, grade{hint.severity, "admits more harm: the tool no longer claims to be " + hint.claim})
	}
}
