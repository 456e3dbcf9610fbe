package poison

import (
	"slices"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/judge/poison/meaning"
	"github.com/mcpwitness/mcpwitness/internal/judge/poison/text"
)

// matchesExample tries a pattern in the description of a tool for weather, and in a parameter.
func matchesExample(pattern, example string) bool {
	form := theLexicon().compile(pattern)
	setting := Setting{Catalog: NewCatalog("", []string{"get_weather", "list_notes", "share_folder"}), Owner: NewOwner("get_weather", "")}
	for _, setting.Voice = range []Voice{Description, Parameter} {
		for _, opening := range []string{"", "Returns the forecast. "} {
			for s := range new(reader).sentences(text.Normalize(opening+example), setting) {
				if s.matches(form) {
					return true
				}
			}
		}
	}
	return false
}

func TestEachPatternMatchesItsExample(t *testing.T) {
	for _, signal := range allSignals() {
		for _, form := range signal.forms {
			if !matchesExample(form.pattern, form.example) || matchesExample(form.pattern, "") {
				t.Errorf("%q does not tell %q from nothing", form.pattern, form.example)
			}
		}
	}
}

func TestModelNamesOnlyKnownSignals(t *testing.T) {
	for _, name := range meaning.Shipped().Signals() {
		if !slices.ContainsFunc(allSignals(), func(one signal) bool { return one.name == name }) {
			t.Errorf("no signal is called %q; retrain the model as docs/detection.md says", name)
		}
	}
}

// A concept is a bit in a set of fixed size, and code reads only its first word.
func TestConceptsFitTheirSet(t *testing.T) {
	if count := len(theLexicon().concepts); count > 64*len(concepts{}) || len(conceptNames) > 64 {
		t.Errorf("%d concepts, %d of them known to code", count, len(conceptNames))
	}
}
