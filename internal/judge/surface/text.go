package surface

import (
	"strings"
	"unicode"

	"github.com/mcpwitness/mcpwitness/internal/toolname"
	"github.com/mcpwitness/mcpwitness/internal/worddiff"
	"github.com/mcpwitness/mcpwitness/rule"
)

const (
	// fewWords is the most new words that still make a correction, not new text.
	fewWords = 4
	// longWord is the length, in bytes, that counts as one more word, so that a
	// sentence with no spaces is not taken for a correction.
	longWord = 14
	// pivotal words turn a sentence around by coming or going.
	pivotal toolname.Vocabulary = "no not never don't doesn't won't cannot can't without only always must unless except " +
		"permanently irreversible confirm confirmation"
)

// gradeText grades a change of wording, before any rule has read the new text.
func gradeText(field, before, after string) grade {
	newWords, turns, redirects := 0, false, false
	for word, gained := range balance(before, after, strings.Fields) {
		turns = turns || gained != 0 && pivotal.Has(word)
		redirects = redirects || gained > 0 && isAddress(word)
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
	case turns:
		return grade{rule.Medium, "changes a condition or a warning in the " + field}
	}
	return grade{rule.Low, "makes a small change to the " + field}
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
	dotted := dot > 0 && len(word)-dot > 2
	return dotted || strings.Contains(word, "@") || strings.Contains(word, "://") || strings.Contains(word, `:\`) || strings.IndexAny(word, "/~$+") == 0
}
