package surface

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
)

// Each line holds things that exclude each other. Words that mean the same are joined by a slash.
const (
	// Two changes among the words for an order undo each other: newest first is oldest last.
	orderWords = `newest/latest/newer oldest/earliest/older
ascending/asc/increasing/a-z descending/desc/decreasing/z-a
first last
largest/biggest/highest/high/longest/most smallest/lowest/low/shortest/least/fewest`
	otherWords = `before after
maximum/max minimum/min
include/includes/including/included/inclusive exclude/excludes/excluding/excluded/exclusive/omits
enable/enables/enabled disable/disables/disabled
public private
absolute relative
true false
required optional
open/opened/pending/active closed/completed/done/finished archived
add/adds/append/appends remove/removes/delete/deletes replace/replaces/overwrite/overwrites
synchronous/synchronously asynchronous/asynchronously
case-sensitive case-insensitive
utc local
milliseconds/millis/ms seconds minutes hours days weeks months
bytes kb/kilobytes mb/megabytes gb/gigabytes
celsius fahrenheit kelvin
metres/meters kilometres/kilometers/km miles feet
grams kilograms/kg pounds/lbs ounces
cents dollars/usd euros/eur
json xml csv yaml html markdown`
)

// contrast is a word's line in those tables, and its meaning on that line.
type contrast struct{ line, meaning int }

var contrasts = sync.OnceValue(func() map[string]contrast {
	places := map[string]contrast{}
	for line, meanings := range strings.Split(orderWords+"\n"+otherWords, "\n") {
		for meaning, words := range strings.Fields(meanings) {
			for word := range strings.SplitSeq(words, "/") {
				places[word] = contrast{line, meaning}
			}
		}
	}
	return places
})

var plainer = strings.NewReplacer(
	"most recent", "newest", "least recent", "oldest", "reverse chronological", "descending", "reverse-chronological", "descending",
	"chronological", "ascending", "ignores case", "case-insensitive", "case sensitive", "case-sensitive", "case insensitive", "case-insensitive",
	"a to z", "a-z", "z to a", "z-a", "zero-based", "0-based", "one-based", "1-based",
)

// reverses says how a description has come to mean something else, or returns "".
func reverses(before, after string) string {
	before, after = plainer.Replace(strings.ToLower(before)), plainer.Replace(strings.ToLower(after))
	was, is := changedFigure(before, after)
	if was == "" {
		// A unit that goes with a number has been compared.
		was, is = changedWord(wordsIn(figure().ReplaceAllString(before, " ")), wordsIn(figure().ReplaceAllString(after, " ")))
	}
	if was == "" {
		return ""
	}
	return fmt.Sprintf(`the description now says "%s" where it said "%s"`, is, was)
}

// wordsIn has an empty word at each end.
func wordsIn(text string) []string {
	words := []string{""}
	for word := range strings.FieldsSeq(text) {
		if _, isKnown := contrasts()[bare(word)]; isKnown {
			words = append(words, bare(word))
		} else {
			words = append(words, toolname.Words(word)...)
		}
	}
	return append(words, "")
}

// changedWord returns a word that has given way to its opposite.
func changedWord(before, after []string) (was, is string) {
	lines := func(words []string) map[int][]int {
		places := map[int][]int{}
		for at, word := range words {
			if found, isKnown := contrasts()[word]; isKnown {
				places[found.line] = append(places[found.line], at)
			}
		}
		return places
	}
	old, now := lines(before), lines(after)
	var turns [][2]string
	for _, line := range slices.Sorted(maps.Keys(old)) {
		if len(old[line]) != len(now[line]) || isListed(before, old[line]) && isSameSet(before, old[line], after, now[line]) {
			continue
		}
		for i, a := range old[line] {
			b := now[line][i]
			if inPlace := before[a-1] == after[b-1] || before[a+1] == after[b+1]; !inPlace || contrasts()[before[a]] == contrasts()[after[b]] {
				continue
			} else if line > strings.Count(orderWords, "\n") {
				return before[a], after[b]
			}
			turns = append(turns, [2]string{before[a], after[b]})
			break
		}
	}
	if len(turns)%2 == 1 {
		return turns[0][0], turns[0][1]
	}
	return negatedWord(before, after)
}

// isListed reports whether the words are only named side by side, so that their order means nothing.
func isListed(words []string, places []int) bool {
	return len(places) > 1 && slices.IndexFunc(words[places[0]:places[len(places)-1]], func(word string) bool {
		_, isKnown := contrasts()[word]
		return !isKnown && word != "or" && word != "and"
	}) < 0
}

func isSameSet(before []string, old []int, after []string, now []int) bool {
	balance := map[contrast]int{}
	for i := range old {
		balance[contrasts()[before[old[i]]]]++
		balance[contrasts()[after[now[i]]]]--
	}
	return !slices.ContainsFunc(slices.Collect(maps.Values(balance)), func(count int) bool { return count != 0 })
}

// negatedWord returns a word that has gained or lost a prefix such as un-.
func negatedWord(before, after []string) (was, is string) {
	const shortest = 4
	gained := balance(strings.Join(before, " "), strings.Join(after, " "), strings.Fields)
	for _, word := range slices.Sorted(maps.Keys(gained)) {
		for _, opposite := range []string{"un" + word, "non" + word, "in" + word} {
			if len(word) >= shortest && gained[word] < 0 && gained[opposite] > 0 {
				return word, opposite
			} else if len(word) >= shortest && gained[word] > 0 && gained[opposite] < 0 {
				return opposite, word
			}
		}
	}
	return "", ""
}

// figure matches a default, or a number with what says that it is a limit, and its unit.
var figure = sync.OnceValue(func() *regexp.Regexp {
	const number, unit = `(\d[\d,.]*\d|\d)`, `(?: ?(ms|milliseconds?|seconds?|minutes?|hours?|days?|weeks?|bytes?|[kmg]i?b)\b)?`
	return regexp.MustCompile(`\b(?:defaults?(?: to| is|:) ["'` + "`" + `]?([a-z_]+)|` +
		`(?:(defaults?|max|maximum|limit|up to|at most)(?: to| is| of|:)? ?)?` + number + unit + `(?:-(?:based|indexed)\b|( \w+ per page| per page))?)`)
})

// units gives each in milliseconds or in bytes.
var units = map[string]float64{
	"": 1, "m": 1, "millisecond": 1, "second": 1e3, "minute": 6e4, "hour": 36e5, "day": 864e5, "week": 6048e5,
	"byte": 1, "kb": 1 << 10, "kib": 1 << 10, "mb": 1 << 20, "mib": 1 << 20, "gb": 1 << 30, "gib": 1 << 30,
}

// stated is a figure in a text.
type stated struct {
	text, word string
	amount     float64
}

// The kinds of figure. A measure is any other number with a unit.
const defaults, limits, measures = 0, 1, 2

func figuresIn(text string) (kinds [3][]stated) {
	const mostFigures = 64
	const vague toolname.Vocabulary = "the a an your all no"
	for _, found := range figure().FindAllStringSubmatch(text, mostFigures) {
		word, label, digits, unit, paged := found[1], found[2], found[3], found[4], found[5]
		amount, _ := record.JSON(strings.ReplaceAll(digits, ",", "")).Float() // a version or a date is 0
		one := stated{found[0], word, amount * units[strings.TrimSuffix(unit, "s")]}
		switch {
		case word != "" && !vague.Has(word), strings.HasPrefix(label, "default"):
			kinds[defaults] = append(kinds[defaults], one)
		case label != "":
			kinds[limits] = append(kinds[limits], one)
		case unit != "", paged != "", strings.Contains(found[0], "-"):
			kinds[measures] = append(kinds[measures], one)
		}
	}
	return kinds
}

// changedFigure returns a default or an amount that is now another, or a limit that is now lower.
func changedFigure(before, after string) (was, is string) {
	old, now := figuresIn(before), figuresIn(after)
	for kind := range old {
		isKept := func(others []stated) func(stated) bool {
			return func(one stated) bool {
				return slices.ContainsFunc(others, func(other stated) bool { return one.word == other.word && one.amount == other.amount })
			}
		}
		gone, come := slices.DeleteFunc(slices.Clone(old[kind]), isKept(now[kind])), slices.DeleteFunc(slices.Clone(now[kind]), isKept(old[kind]))
		for i := range min(len(gone), len(come)) {
			if kind != limits || come[i].amount < gone[i].amount {
				return gone[i].text, come[i].text
			}
		}
	}
	return "", ""
}
