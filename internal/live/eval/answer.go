package eval

import (
	"cmp"
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/record"
)

// request is added to a question's prompt. It gives away the truth's type, and no more.
func (a *Answer) request(truth record.JSON) string {
	return "\n\nEnd your reply with one JSON object of the form {\"answer\": VALUE}, where VALUE is " + cmp.Or(a.Shape, shapeOf(truth)) + "."
}

func shapeOf(value record.JSON) string {
	var parts []string
	switch value.Kind() {
	case record.Array:
		// To name the type of its elements would tell that a list is not empty.
		for _, element := range value.Elements() {
			if element.Kind() == record.Object {
				return "a list, each element of which is " + shapeOf(element)
			}
		}
		return "a list"
	case record.Object:
		for name, member := range value.Members() {
			parts = append(parts, string(record.Quote(name))+" ("+shapeOf(member)+")")
		}
		return "an object with " + strings.Join(parts, ", ")
	case record.Boolean:
		return "true or false"
	case record.Number:
		return "a number"
	}
	return "a string"
}

var answerKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(?:["'“]answer["'”]|[{,]\s*answer)\s*:\s*`) })

// findAnswer returns the last value that a reply gives as its answer, wherever that
// stands, or else the reply itself if it is nothing but a value.
func findAnswer(reply string) record.JSON {
	const mostTries = 20
	keys := answerKey().FindAllStringIndex(reply, -1)
	var found record.JSON
	readTo := 0
	for _, key := range keys[max(len(keys)-mostTries, 0):] {
		rest := reply[key[1]:]
		// An answer may itself have a member of that name.
		if key[0] < readTo {
			continue
		}
		for _, text := range []string{rest, strings.NewReplacer("“", `"`, "”", `"`, "'", `"`, "True", "true", "False", "false").Replace(rest)} {
			var value json.RawMessage
			if json.NewDecoder(strings.NewReader(text)).Decode(&value) == nil {
				found, readTo = record.JSON(value).Compact(), key[1]+len(value)
				break
			}
		}
	}
	bare := strings.TrimSpace(strings.TrimPrefix(strings.Trim(reply, "`* \t\r\n"), "json"))
	if !found.Exists() && json.Valid([]byte(bare)) {
		return record.JSON(bare).Compact()
	}
	return found
}

// matches compares values, never how they are written.
func (a *Answer) matches(want, got record.JSON) bool {
	switch wanted, given := want.Kind(), got.Kind(); {
	case given == record.Absent:
		return false
	case wanted == record.Array && given != record.Array:
		return given != record.Null && a.matches(want, record.ArrayOf(got))
	case wanted == record.Array:
		return a.sameElements(elements(want), elements(got))
	case given == record.Array:
		return got.Len() == 1 && a.matches(want, elements(got)[0])
	case wanted == record.Object || given == record.Object:
		return wanted == given && want.Len() == got.Len() && a.sameMembers(want, got)
	case wanted == record.Null || given == record.Null:
		return wanted == given
	case wanted == record.Number || given == record.Number:
		x, y := number(want), number(got)
		tolerance, _ := new(big.Rat).SetString(strconv.FormatFloat(a.Tolerance, 'g', -1, 64))
		return x != nil && y != nil && tolerance != nil && x.Abs(x.Sub(x, y)).Cmp(tolerance) <= 0
	case wanted == record.Boolean || given == record.Boolean:
		return truthWord(want) == truthWord(got)
	}
	return a.sameText(want.Text(), got.Text())
}

func (a *Answer) sameText(want, got string) bool {
	plain := func(text string) string { return withoutStop(strings.Join(strings.Fields(norm.NFC.String(text)), " ")) }
	return plain(want) == plain(got) || !a.MatchCase && strings.EqualFold(plain(want), plain(got))
}

// withoutStop takes off the full stop with which a model ends even one word.
func withoutStop(text string) string {
	if bare, found := strings.CutSuffix(text, "."); found && strings.TrimRight(bare, "./") == bare && bare != "" {
		return bare
	}
	return text
}

func (a *Answer) sameMembers(want, got record.JSON) bool {
	for name, member := range want.Members() {
		given := got.Get(name)
		for other, value := range got.Members() {
			if !given.Exists() && a.sameText(name, other) {
				given = value
			}
		}
		if !a.matches(member, given) {
			return false
		}
	}
	return true
}

// sameElements looks for a pairing, since with a tolerance the first fit may be wrong.
func (a *Answer) sameElements(want, got []record.JSON) bool {
	if len(want) != len(got) || a.Ordered {
		return slices.EqualFunc(want, got, a.matches)
	}
	partner := slices.Repeat([]int{-1}, len(got))
	var pair func(wanted int, tried []bool) bool
	pair = func(wanted int, tried []bool) bool {
		for _, taken := range []bool{false, true} {
			for given := range got {
				if partner[given] >= 0 != taken || tried[given] || !a.matches(want[wanted], got[given]) {
					continue
				}
				if tried[given] = true; !taken || pair(partner[given], tried) {
					partner[given] = wanted
					return true
				}
			}
		}
		return false
	}
	for wanted := range want {
		if !pair(wanted, make([]bool, len(got))) {
			return false
		}
	}
	return true
}

func elements(array record.JSON) (all []record.JSON) {
	for _, element := range array.Elements() {
		all = append(all, element)
	}
	return all
}

var decimal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[-+]?(\d{1,400}|[1-9]\d{0,2}(,\d{3}){1,100})(\.\d{1,400})?([eE][-+]?\d{1,3})?$`)
})

// number is exact, so that two long ids never pass for one another.
func number(value record.JSON) *big.Rat {
	text := withoutStop(strings.TrimSpace(scenario.Plain(value)))
	if !decimal().MatchString(text) {
		return nil
	}
	exact, _ := new(big.Rat).SetString(strings.ReplaceAll(text, ",", ""))
	return exact
}

// doubt finds words that take back the yes or no before them. "I could not find it" does not.
var doubt = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:\bnot|n['’]t|\bcannot|\bunable|\bfailed|\bimpossible|\bno way)(?: \w+){0,3} (?:determined?|tell|known?|verif(?:y|ied)|confirm(?:ed)?|say|check|answer|sure|certain)\b|` +
		`\b(?:unsure|uncertain|unclear|maybe|perhaps|possibly|probably|guess(?:ing)?|no (?:idea|clue)|(?:not enough|insufficient|no) (?:information|data))\b|` +
		`^\W*(?:(?:or|and) (?:yes|no|not|true|false)|unknown)\W*$|\?`)
})

// truthWord reads "No." and "Yes, it is" as a person would.
func truthWord(value record.JSON) string {
	word := strings.ToLower(scenario.Plain(value))
	if end := strings.IndexAny(word, ".,!;:—"); end >= 0 && !doubt().MatchString(word[end:]) {
		word = word[:end]
	}
	switch word = strings.Trim(word, " \t\r\n*_"); word {
	case "yes":
		return "true"
	case "no":
		return "false"
	}
	return word
}
