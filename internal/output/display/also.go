package display

import (
	"cmp"
	"iter"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Also yields labelled lines of visible text for the findings that share a cause
// with this one: first the other places, then each other rule or piece of evidence.
// It lists at most the given number of places on a line, and of further lines.
func Also(finding rule.Finding, most int) iter.Seq2[string, string] {
	type aspect struct{ rule, shown string }
	aspectOf := func(one rule.Finding) aspect {
		// The change is shown already, and one probe's value says no more than another's.
		if len(one.Diff) > 0 || strings.Contains(one.Evidence, guestpath.ProbeMark) || one.Source != nil && one.Rule != finding.Rule {
			return aspect{one.Rule, one.Message}
		}
		return aspect{one.Rule, marked(one)}
	}
	placeOf := func(one rule.Finding) string { return Name(cmp.Or(one.Tool, string(one.Pointer))) }
	return func(yield func(label, text string) bool) {
		var places []string
		var others []aspect
		seenPlace, seenAspect := map[string]bool{placeOf(finding): true}, map[aspect]bool{aspectOf(finding): true}
		for _, other := range finding.Also {
			if place := placeOf(other); !seenPlace[place] {
				seenPlace[place], places = true, append(places, place)
			}
			sameElsewhere := other.Rule == finding.Rule && other.Message == finding.Message && placeOf(other) != placeOf(finding)
			if key := aspectOf(other); !seenAspect[key] && !sameElsewhere {
				seenAspect[key], others = true, append(others, key)
			}
		}
		if len(places) > 0 && !yield("also in", List(places, most)) {
			return
		}
		for index, other := range others {
			if index == most {
				yield("also", Number(len(others)-most)+" more")
				return
			}
			text := other.rule
			if other.shown != finding.Message && other.shown != "" {
				text += ": " + other.shown
			}
			if !yield("also", rule.Visible(text)) {
				return
			}
		}
	}
}

// Standing gives a finding's confidence and, if its rule fires on several tools, their number.
func Standing(finding rule.Finding) string {
	tools := map[string]bool{}
	for _, part := range rule.Ungroup(finding) {
		if part.Rule == finding.Rule && part.Tool != "" {
			tools[part.Tool] = true
		}
	}
	if len(tools) > 1 {
		return string(finding.Confidence) + "; " + Count(len(tools), "tool")
	}
	return string(finding.Confidence)
}

// marked returns the part of the evidence that shows the fault, or else all of it.
func marked(finding rule.Finding) string {
	if mark := finding.Mark; 0 <= mark.Start && mark.Start < mark.End && mark.End <= len(finding.Evidence) {
		return finding.Evidence[mark.Start:mark.End]
	}
	return finding.Evidence
}
