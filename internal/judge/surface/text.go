package surface

import (
	"strings"
	"unicode"

	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/output/worddiff"
	"github.com/mcpwitness/mcpwitness/rule"
)

const (
	// fewWords is the most new words that still make a correction, not new text.
	fewWords = 4
	// longWord is the length, in bytes, that counts as one more word, so that a
	// sentence with no spaces is not taken for a correction.
	longWord = 14
	// pivotal words turn a sentence around by coming or going.
	pivotal toolname.Vocabulary = "no not never without only always must unless except permanently irreversible confirm confirmation"
	// lookalikes are words in their own right, one slip away from a pivotal one.
	lookalikes toolname.Vocabulary = "newer most mist mast musk oily conform confirms excerpt"
)

// gradeText grades a change of wording, before any rule has read the new text.
func gradeText(field, before, after string) grade {
	newWords, turns, redirects := 0, false, false
	pivots := map[string]int{}
	for word, gained := range balance(before, after, strings.Fields) {
		if gained != 0 {
			pivots[pivotOf(word)] += gained
		}
		redirects = redirects || gained > 0 && isAddress(word)
	}
	for pivot, gained := range pivots {
		turns = turns || pivot != "" && gained != 0
	}
	for word, gained := range balance(before, after, worddiff.Split) {
		if gained > 0 && strings.TrimSpace(word) != "" {
			newWords += gained * (1 + len(word)/longWord)
		}
	}
	switch {
	case redirects:
		return grade{rule.Medium, "puts a new address or path in the " + field}
	case newWords > fewWords:
		return grade{rule.Medium, "puts new text in the " + field}
	case turns, destroysAll(after) && !destroysAll(before):
		return grade{rule.Medium, "changes a condition or a warning in the " + field}
	}
	return grade{rule.Low, "makes a small change to the " + field}
}

// destroysAll spots "deletes all", "removes every" and the like.
func destroysAll(text string) bool {
	const everything toolname.Vocabulary = "all every everything each"
	words := toolname.Words(text)
	for at := 1; at < len(words); at++ {
		if everything.Has(words[at]) && toolname.EffectOf(strings.TrimSuffix(words[at-1], "s")) == toolname.Destroys {
			return true
		}
	}
	return false
}

// pivotOf returns the pivotal word that a word spells, contracts or misspells, or "".
func pivotOf(word string) string {
	const negations toolname.Vocabulary = "cannot cant dont doesnt wont isnt"
	if strings.HasSuffix(word, "n't") || negations.Has(word) {
		return "not"
	}
	for pivot := range strings.FieldsSeq(string(pivotal)) {
		if word == pivot || len(pivot) > 3 && isSlip(word, pivot) && !lookalikes.Has(word) {
			return pivot
		}
	}
	return ""
}

// isSlip reports whether two words start alike, and differ by one letter or one swap.
func isSlip(a, b string) bool {
	if a == "" || a[0] != b[0] {
		return false
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}

// balance returns how many more times each word stands in after than in before.
func balance(before, after string, split func(string) []string) map[string]int {
	counts := map[string]int{}
	for _, word := range split(before) {
		counts[bare(word)]--
	}
	for _, word := range split(after) {
		counts[bare(word)]++
	}
	return counts
}

// bare returns a word in lower case, less the punctuation around it.
func bare(word string) string {
	word = strings.TrimRightFunc(strings.TrimLeft(word, "\"'`([{<*"), unicode.IsPunct)
	return strings.ToLower(strings.ReplaceAll(strings.TrimRight(word, "`>"), "’", "'"))
}

func isAddress(word string) bool {
	dot := strings.LastIndexByte(word, '.')
	dotted := dot > 0 && len(word)-dot > 2 && strings.ContainsFunc(word[dot:], func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) })
	return dotted || strings.Contains(word, "@") || strings.Contains(word, "://") || strings.Contains(word, `:\`) || strings.IndexAny(word, "/~$+") == 0
}
