// Package toolname reads what the name of a tool or parameter says.
package toolname

import (
	"slices"
	"strings"
	"unicode"
)

// Words splits a name in snake, camel, kebab or dotted style into lower-case
// words: getHTTPStatus gives get, http, status. Digits stay with the word
// before them, as does the s of a plural such as URLs.
func Words(name string) []string {
	var words []string
	isSeparator := func(char rune) bool { return !unicode.IsLetter(char) && !unicode.IsDigit(char) }
	for field := range strings.FieldsFuncSeq(name, isSeparator) {
		if !strings.ContainsFunc(field, unicode.IsUpper) {
			words = append(words, strings.ToLower(field))
			continue
		}
		chars, start := []rune(field), 0
		for at := 1; at <= len(chars); at++ {
			if at == len(chars) || startsWord(chars, at) {
				words = append(words, strings.ToLower(string(chars[start:at])))
				start = at
			}
		}
	}
	return words
}

func startsWord(chars []rune, at int) bool {
	isLower := func(index int) bool { return index < len(chars) && unicode.IsLower(chars[index]) }
	if !unicode.IsUpper(chars[at]) {
		return false
	}
	if !unicode.IsUpper(chars[at-1]) {
		return true
	}
	// Within a run of capitals, the last one starts the next word.
	return isLower(at+1) && (chars[at+1] != 's' || isLower(at+2))
}

// Vocabulary is a set of lower-case words, written with a space between them.
// Unlike a map it costs nothing at start-up.
type Vocabulary string

// Has reports whether word is in the set.
func (v Vocabulary) Has(word string) bool {
	for text, from := string(v), 0; word != ""; {
		at := strings.Index(text[from:], word)
		if at < 0 {
			break
		}
		start, end := from+at, from+at+len(word)
		if (start == 0 || text[start-1] == ' ') && (end == len(text) || text[end] == ' ') {
			return true
		}
		from = start + 1
	}
	return false
}

// HasAny reports whether one of the words is in the set.
func (v Vocabulary) HasAny(words []string) bool { return slices.ContainsFunc(words, v.Has) }

// HasLast reports whether the last of the words is in the set. In the name of
// a thing that word says what it is: a token_count is a count.
func (v Vocabulary) HasLast(words []string) bool {
	return len(words) > 0 && v.Has(words[len(words)-1])
}
