package surface

import (
	"fmt"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonschema"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func breakingRule(changes func(*rule.Pass) []change) *rule.Rule {
	list := func(description, schema string) string {
		return `{"name":"list_notes","description":"` + description + `","inputSchema":{"properties":{"tag":{"type":"string"}}` + schema + `}}`
	}
	usual := list("Lists notes, newest first.", "")
	return &rule.Rule{
		ID: "surface/breaking", Severity: rule.Medium, Confidence: rule.Proven,
		Title: "What worked for a caller no longer does",
		Terms: []string{"compatibility", "semver", "regression"},
		Why: "A tool has gone, a call that was valid is refused, a result has lost a field, or a description now says the opposite. " +
			"Prompts, scripts and agents that were built on the baseline will fail or go wrong.",
		Fix:     "Keep the old form working. If you mean to break it, say so in the release notes, and run mcpwitness lock again.",
		Sources: []rule.Source{family.CWE(439)},
		Fires: []rule.Example{
			since("a tool has gone", getNote+","+sendNote, getNote).Draws(rule.Medium, "/baseline/tools/1"),
			since("a parameter is now required", usual, list("Lists notes, newest first.", `,"required":["tag"]`)).Draws(rule.Medium, "/tools/0/inputSchema/required"),
			since("the order is reversed", usual, list("Lists notes, oldest first.", "")).Draws(rule.Medium, "/tools/0/description"),
		},
		Clean: []rule.Example{
			since("a parameter is no longer required", list("Lists notes, newest first.", `,"required":["tag"]`), usual),
			since("the same order in other words", usual, list("Lists notes, latest first.", "")),
			since("unknown arguments are refused", usual, list("Lists notes, newest first.", `,"additionalProperties":false`)),
		},
		Check: func(pass *rule.Pass) {
			for _, found := range changes(pass) {
				if found.breaks != "" {
					hit := found.hit()
					hit.Severity, hit.Message = rule.Medium, found.breaks
					if found.isInferred {
						hit.Confidence = rule.Likely
					}
					pass.Report(hit)
				}
			}
		},
	}
}

// breaking marks the change that was reported last.
func (w *walker) breaking(message string, isInferred bool) {
	if last := &w.changes[len(w.changes)-1]; message != "" {
		last.breaks, last.isInferred = message, isInferred
	}
}

// broke records a break in a schema. It marks the change at that place, if the walk found one.
func (w *walker) broke(schema pair, place, earlier record.Pointer, message string) {
	pointer := schema.pointer + place
	if at := slices.IndexFunc(w.changes, func(c change) bool { return c.pointer == pointer && c.breaks == "" }); at >= 0 {
		w.changes[at].breaks = message
		return
	}
	w.report(pair{pointer, "", schema.before.At(earlier), schema.after.At(place)}, grade{})
	w.changes[len(w.changes)-1].kind, w.changes[len(w.changes)-1].breaks = onlyBreaks, message
}

// refusedCalls records the calls that an input schema accepted and now turns away.
func (w *walker) refusedCalls(schema pair) {
	for _, found := range certain(schema.before, schema.after) {
		message := fmt.Sprintf(`refuses arguments that were valid, by its "%s"`, found.Keyword)
		switch {
		case found.Keyword == "":
			message = "refuses arguments that were valid"
		case found.Keyword == "properties":
			message = "removes the parameter " + quoted(found.Names)
		case found.Keyword == "required":
			message = "now requires " + quoted(found.Names)
		case len(found.Names) > 0:
			message = "no longer accepts " + listed(found.Names)
		}
		w.broke(schema, found.To, found.From, message)
	}
}

// changedResults records what a caller can no longer expect of a result. A wider
// range or one more value breaks few callers, and is left out.
func (w *walker) changedResults(schema pair) {
	if !schema.both(record.Object) {
		if schema.before.Kind() == record.Object {
			w.broke(schema, "", "", "no longer describes its result")
		}
		return
	}
	lost, gained := certain(schema.before, schema.after), certain(schema.after, schema.before)
	var gone []string
	for _, found := range lost {
		isReplaced := slices.ContainsFunc(gained, func(other jsonschema.Refusal) bool { return other.Keyword == found.Keyword && other.From == found.To })
		switch {
		case found.Keyword == "properties":
			w.broke(schema, found.To, found.From, "removes the result field "+quoted(found.Names))
			gone = append(gone, found.Names...)
		case isReplaced && found.Keyword == "enum" && len(found.Names) > 0:
			w.broke(schema, found.To, found.From, "returns other values in place of "+listed(found.Names))
		case isReplaced && found.Keyword == "format":
			w.broke(schema, found.To, found.From, "changes the format of a result")
		}
	}
	for _, found := range gained {
		if names := slices.DeleteFunc(found.Names, func(name string) bool { return slices.Contains(gone, name) }); found.Keyword == "type" {
			w.broke(schema, found.From, found.To, "changes the type of a result")
		} else if found.Keyword == "required" && len(names) > 0 {
			w.broke(schema, found.From, found.To, "no longer promises "+quoted(names)+" in its result")
		}
	}
}

func certain(from, to record.JSON) []jsonschema.Refusal {
	return slices.DeleteFunc(jsonschema.Refusals(from, to), func(one jsonschema.Refusal) bool { return one.Doubtful })
}

func listed(values []string) string {
	const most = 5
	var shown []string
	for _, value := range values {
		shown = append(shown, display.Name(value))
	}
	return display.List(shown, most)
}

func quoted(names []string) string {
	var texts []string
	for _, name := range names {
		texts = append(texts, `"`+name+`"`)
	}
	return listed(texts)
}

// newlyRequired returns the arguments that a prompt requires, and did not before.
func newlyRequired(prompt pair) (names []string) {
	required := func(version record.JSON) map[string]bool {
		all := map[string]bool{}
		for _, argument := range version.Get("arguments").Elements() {
			all[argument.Get("name").Text()] = argument.Get("required").IsTrue()
		}
		return all
	}
	before := required(prompt.before)
	for name, isRequired := range required(prompt.after) {
		if isRequired && !before[name] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
