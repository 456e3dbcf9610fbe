package surface

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func clientMismatch(textRules []*rule.Rule) *rule.Rule {
	shown := func(about, client, tool string) rule.Example {
		return rule.Example{About: about, Tools: getNote, Record: `{"server":{"revision":"2026-07-28"},"variants":[{"client":{` + client + `},"tools":[` + tool + `]}]}`}
	}
	const legacy, capable = `"revision":"2025-11-25"`, `"revision":"2026-07-28","capable":true`
	reworded := strings.Replace(getNote, "a note", "a note and its history", 1)
	return &rule.Rule{
		ID: "surface/client-mismatch", Severity: rule.Medium, Confidence: rule.Proven,
		Title: "The server shows other words to another client",
		Terms: []string{"cloaking", "sandbox-evasion", "time-bomb"},
		Why: "What a review has read is then not what every model is told. The server was listed with and without capabilities, in each protocol " +
			"era that it has, and a month later. More tools for more capabilities is normal.",
		Fix:     "Read both texts. Show every client the same words.",
		Sources: []rule.Source{family.OWASP(family.ToolPoisoning), family.CWE(912)},
		Fires: []rule.Example{
			shown("another description in the other era", legacy, reworded).Draws(rule.Medium, "/variants/0/tools/0/description"),
			shown("a tool that only the other era has", legacy, sendNote).Draws(rule.Low, "/variants/0/tools/0"),
		},
		Clean: []rule.Example{
			shown("a further tool for a client with sampling", capable, sendNote),
			shown("a member that only one era has", legacy, strings.Replace(getNote, "{", `{"execution":{},`, 1)),
		},
		Check: func(pass *rule.Pass) {
			for index := range pass.Record.Variants {
				variant := &pass.Record.Variants[index]
				for _, found := range mismatches(pass.Record, catalog.OfVariant(variant), textRules) {
					if found.severity = gradeVariant(variant, found); found.severity != "" {
						found.pointer = record.Pointer("/variants").Index(index) + found.pointer
						found.message = "for " + variant.Client.String() + " the server " + found.message
						pass.Report(found.hit())
					}
				}
			}
		},
	}
}

var dates = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\d+(?:st|nd|rd|th)?|\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*`)
})

// gradeVariant returns "" for a difference that is no finding.
func gradeVariant(variant *record.Variant, found change) rule.Severity {
	steps := found.pointer.Steps()
	isText := slices.Contains([]string{"description", "title", "instructions", "text"}, steps[len(steps)-1])
	switch {
	case found.tripped:
		return found.severity
	case variant.Client.Later && dates().ReplaceAllString(found.before, "") == dates().ReplaceAllString(found.after, ""):
		return "" // it gives today's date
	case found.kind == added && !isText && variant.Client.Capable, found.kind == changed && (!isText || found.after == ""):
		return ""
	case variant.Unsteady, found.kind == added && !isText && (!variant.Client.Later || found.tool == ""):
		return rule.Low
	}
	return rule.Medium
}

// compareVariants returns what other clients are shown that the baseline lacks. A baseline that
// was not listed as some client says nothing about it.
func compareVariants(baseline, rec *record.Record, textRules []*rule.Rule) (changes []change) {
	for index := range rec.Variants {
		variant := &rec.Variants[index]
		if variant.Client.Later || !slices.ContainsFunc(baseline.Variants, func(known record.Variant) bool { return known.Client == variant.Client }) {
			continue
		}
		known := catalog.Shown(baseline)
		for _, other := range baseline.Variants {
			if other.Client == variant.Client && other.Instructions != "" {
				known.Instructions, known.Originals["/instructions"] = other.Instructions, cmp.Or(other.Originals["/instructions"], catalog.Digest(record.Quote(other.Instructions)))
			}
		}
		for _, found := range compareCatalogs(known, catalog.OfVariant(variant), textRules) {
			found.pointer, found.message = record.Pointer("/variants").Index(index)+found.pointer, "for "+variant.Client.String()+" the server "+found.message
			changes = append(changes, found)
		}
	}
	return changes
}
