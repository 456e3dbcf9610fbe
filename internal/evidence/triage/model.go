package triage

import (
	"slices"
	"strings"
	"unicode"
)

// sameModel reports whether two names could be one model. It errs towards yes:
// case, punctuation, a provider's prefix and a date or tag make no difference,
// and neither does leaving words out, as "sonnet" does of "claude-sonnet-4".
func sameModel(a, b string) bool {
	shorter, longer := modelWords(a), modelWords(b)
	if len(shorter) > len(longer) {
		shorter, longer = longer, shorter
	}
	for start := 0; len(shorter) > 0 && start+len(shorter) <= len(longer); start++ {
		if slices.Equal(longer[start:start+len(shorter)], shorter) {
			return true
		}
	}
	return false
}

// modelWords splits a name into runs of letters and runs of digits, less the
// provider before a slash and the date at the end.
func modelWords(name string) []string {
	name = strings.ToLower(name[strings.LastIndexByte(name, '/')+1:])
	var spaced strings.Builder
	wasDigit := false
	for _, char := range name {
		if isDigit := unicode.IsDigit(char); isDigit != wasDigit {
			spaced.WriteByte(' ')
			wasDigit = isDigit
		}
		spaced.WriteRune(char)
	}
	words := splitWords(spaced.String())
	end := slices.IndexFunc(words, func(word string) bool {
		return word == "latest" || len(word) >= 4 && unicode.IsDigit(rune(word[0]))
	})
	if end > 0 {
		return words[:end]
	}
	return words
}

func splitWords(text string) []string {
	return strings.FieldsFunc(text, func(char rune) bool { return !unicode.IsLetter(char) && !unicode.IsDigit(char) })
}
