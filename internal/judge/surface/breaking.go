package surface

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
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
					pass.Report(hit)
				}
			}
		},
	}
}

// breaking marks the change that was reported last.
func (w *walker) breaking(message string) {
	if message != "" {
		w.changes[len(w.changes)-1].breaks = message
	}
}

// refusesMore says which calls a change to a keyword of an input schema turns away, or returns "".
func refusesMore(keyword, schema pair) string {
	// Schema generators come and go with these, and no real call is affected.
	bound, isBound := keyword.after.Float()
	isMoot := isBound && (math.Abs(bound) >= 1<<53-1 || bound == 0 && toolname.Vocabulary("minLength minItems minProperties").Has(keyword.key)) ||
		keyword.key == "pattern" && schema.before.Get("format").Exists() && !keyword.before.Exists() ||
		keyword.key == "type" && !keyword.before.Exists() && (schema.before.Get("enum").Exists() || schema.before.Get("properties").Exists())
	reversed := pair{key: keyword.key, before: keyword.after, after: keyword.before}
	switch {
	case isMoot, !keyword.after.Exists() && keyword.key != "nullable", noLooser(reversed):
	case keyword.key == "enum" && keyword.both(record.Array):
		return "no longer accepts " + display.List(missing(keyword.before, keyword.after), 5)
	case keyword.key == "anyOf" && !noLooser(keyword): // the branches were rewritten, and may mean the same
	case toolname.Vocabulary("type enum const pattern format multipleOf uniqueItems nullable anyOf").Has(keyword.key), upperBounds.Has(keyword.key), lowerBounds.Has(keyword.key):
		return fmt.Sprintf(`refuses arguments that were valid, by its "%s"`, keyword.key)
	}
	return ""
}

// changesResults says what a caller can no longer expect of a result, or returns "".
func changesResults(keyword pair) string {
	if keyword.key == "type" && keyword.before.Exists() && !noLooser(keyword) {
		return "changes the type of a result"
	}
	return ""
}

// changesRequired words a change to "required", in an input schema or in an output schema.
func changesRequired(keyword, schema pair, as role) string {
	if names := missing(keyword.after, keyword.before); as == narrows && len(names) > 0 {
		// An SDK lists a parameter that it fills in itself as required.
		if names = slices.DeleteFunc(names, func(name string) bool {
			return schema.after.Get("properties", record.JSON(name).Text(), "default").Exists()
		}); len(names) > 0 {
			return "now requires " + display.List(names, 5)
		}
	} else if names := missing(keyword.before, keyword.after); as == describes && len(names) > 0 {
		return "no longer promises " + display.List(names, 5) + " in its result"
	}
	return ""
}

// missing returns the elements of one array that another lacks.
func missing(from, in record.JSON) (values []string) {
	others := elementsOf(in)
	slices.Sort(others)
	for _, value := range from.Elements() {
		if _, found := slices.BinarySearch(others, value); !found {
			values = append(values, display.Name(string(value)))
		}
	}
	return values
}

// requiredArguments returns a prompt's as an array.
func requiredArguments(prompt record.JSON) record.JSON {
	var names []record.JSON
	for _, argument := range prompt.Get("arguments").Elements() {
		if argument.Get("required").IsTrue() {
			names = append(names, argument.Get("name"))
		}
	}
	return record.ArrayOf(names...)
}

// contrasts hold, on each line, things that exclude each other. Words that mean the same are joined by a slash.
var contrasts = sync.OnceValue(func() map[string][2]int {
	const table = `newest/latest/newer/recent oldest/earliest/older
ascending/asc/increasing descending/desc/decreasing
first last
before after
largest/biggest/highest/longest/maximum/most smallest/lowest/shortest/minimum/least/fewest
include/includes/including/included/inclusive exclude/excludes/excluding/excluded/exclusive/omits
enable/enables/enabled disable/disables/disabled
public private
absolute relative
true false
required optional
open/opened closed
add/adds/append/appends remove/removes/delete/deletes replace/replaces/overwrite/overwrites
sensitive insensitive
synchronous/synchronously asynchronous/asynchronously
all any
utc local
milliseconds/ms seconds minutes hours days weeks months
bytes kb/kilobytes mb/megabytes gb/gigabytes
celsius fahrenheit kelvin
metres/meters/kilometres/kilometers/km miles/feet
cents dollars/usd euros/eur
json xml csv yaml html markdown`
	places := map[string][2]int{}
	for line, meanings := range strings.Split(table, "\n") {
		for meaning, words := range strings.Fields(meanings) {
			for word := range strings.SplitSeq(words, "/") {
				places[word] = [2]int{line, meaning}
			}
		}
	}
	return places
})

var statedLimit = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:(defaults?)(?: to| is| of|:)?|(max)(?:imum)?(?: is| of|:)?|(up to|at most)) ?(\d[\d,.]*\d|\d)`)
})

// reverses says how a text has come to mean something else, or returns "".
func reverses(field, before, after string) string {
	gained, words := map[[2]int]int{}, map[[2]int]string{}
	counts := balance(before, after, toolname.Words)
	for _, word := range slices.Sorted(maps.Keys(counts)) {
		if place, known := contrasts()[word]; known && counts[word] != 0 {
			gained[place], words[place] = gained[place]+counts[word], word
		}
	}
	places := slices.SortedFunc(maps.Keys(gained), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	for _, lost := range places {
		for _, won := range places {
			if lost[0] == won[0] && gained[lost] < 0 && gained[won] > 0 {
				return fmt.Sprintf(`the %s now says "%s" where it said "%s"`, field, words[won], words[lost])
			}
		}
	}
	was, is := statedLimit().FindStringSubmatch(before), statedLimit().FindStringSubmatch(after)
	if was == nil || is == nil || (was[1] == "") != (is[1] == "") {
		return ""
	}
	old, now := numberIn(was[4]), numberIn(is[4])
	if was[1] != "" && old != now || now < old {
		return fmt.Sprintf(`the %s now says "%s" where it said "%s"`, field, is[0], was[0])
	}
	return ""
}

func numberIn(digits string) float64 {
	number, _ := record.JSON(strings.ReplaceAll(digits, ",", "")).Float() // a version or a date is 0
	return number
}
