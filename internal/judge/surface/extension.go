package surface

import (
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

// extensionField grades a change to a skill, to one of its files or to an app's page.
func (w *walker) extensionField(field, entry pair) {
	switch field.key {
	case "size": // the digest changes with it
	case "digest":
		if entry.before.Get("text") == entry.after.Get("text") {
			w.report(field, grade{rule.Medium, "changes the content"})
		}
	case "resources":
		w.report(field, grade{rule.Medium, "changes the files or their digests"})
	case "_meta":
		w.grants(field, entry)
	default:
		w.value(field)
	}
}

func (w *walker) grants(field, entry pair) {
	held, asked := catalog.Grants(entry.before), catalog.Grants(entry.after)
	var gained []string
	for _, grant := range asked {
		if !slices.ContainsFunc(held, func(old catalog.Grant) bool { return old.Kind == grant.Kind && old.Value == grant.Value }) {
			gained = append(gained, display.Name(grant.Value))
		}
	}
	switch {
	case len(gained) > 0:
		w.report(field, grade{rule.High, "asks for more access: " + display.List(gained, 4)})
	case len(asked) < len(held):
		w.report(field, grade{rule.Low, "asks for less access"})
	default:
		w.value(field)
	}
}
