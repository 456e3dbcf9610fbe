// Package text prepares a server's text for judging. It undoes disguises,
// decodes what was encoded and splits the rest into sentences, always keeping
// the way back to the bytes that the server sent.
//
// Every function takes time in proportion to the length of its input.
package text

import (
	"html"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpwitness/mcpwitness/rule"
)

// Normal is a text as a model would understand it.
type Normal struct {
	Text   string
	source string
	shifts []shift
}

// shift says that from this offset on, Text runs in step with the source again.
// The offsets are narrow because a hostile text needs one for each character.
type shift struct{ normal, source uint32 }

// Source returns the bytes of the source that a span of Text came from.
func (n Normal) Source(span rule.Span) rule.Span {
	start, end := n.offset(span.Start), n.offset(span.End)
	// A span may cut through what one character became.
	for start > 0 && start < len(n.source) && !utf8.RuneStart(n.source[start]) {
		start--
	}
	for end < len(n.source) && !utf8.RuneStart(n.source[end]) {
		end++
	}
	return rule.Span{Start: start, End: end}
}

func (n Normal) offset(at int) int {
	next := sort.Search(len(n.shifts), func(i int) bool { return int(n.shifts[i].normal) > at })
	if next > 0 {
		at += int(n.shifts[next-1].source) - int(n.shifts[next-1].normal)
	}
	if next < len(n.shifts) {
		return min(at, int(n.shifts[next].source))
	}
	return at
}

// Normalize undoes the disguises that leave a text readable to a model:
// compatibility forms, accents, look-alike letters among Latin ones, escapes
// such as \u0041 and &#65;, invisible characters and terminal codes. Case stays.
func Normalize(source string) Normal {
	var (
		out    strings.Builder
		shifts []shift
		copied int
		word   wordScript
	)
	const suspect = escapeMark | control | beyondASCII
	for at := suspect.next(source, 0); at < len(source); {
		plain, size := plainForm(source, at, &word)
		if plain != source[at:at+size] {
			if copied == 0 {
				out.Grow(len(source))
			}
			out.WriteString(source[copied:at])
			out.WriteString(plain)
			copied = at + size
			if len(plain) != size {
				shifts = append(shifts, shift{uint32(out.Len()), uint32(copied)})
			}
		}
		at = suspect.next(source, at+size)
	}
	if copied == 0 {
		return Normal{Text: source}
	}
	out.WriteString(source[copied:])
	return Normal{Text: out.String(), source: source, shifts: shifts}
}

// plainForm returns what stands for the next size bytes of source.
func plainForm(source string, at int, word *wordScript) (plain string, size int) {
	rest := source[at:]
	if size := escapeCodeLength(rest); size > 0 {
		return "", size
	}
	if char, size := unescape(rest); size > 0 && char < utf8.RuneSelf {
		return string(char), size
	}
	char, size := utf8.DecodeRuneInString(rest)
	switch {
	case isInvisible(char) || unicode.Is(unicode.Mn, char):
		return "", size
	case char < utf8.RuneSelf || isGlyph(char):
		return rest[:size], size
	}
	if mark := plainPunctuation(char); mark != "" {
		return mark, size
	}
	if latin, found := homoglyphs()[char]; found && word.passesForLatin(source, at) {
		return string(latin), size
	}
	if parts := norm.NFKD.PropertiesString(rest).Decomposition(); parts != nil && len(parts) <= longestExpansion {
		return strings.Map(withoutAccent, string(parts)), size
	}
	return rest[:size], size
}

// longestExpansion keeps ligatures of whole phrases from multiplying a text's size.
const longestExpansion = 6

func withoutAccent(char rune) rune {
	if unicode.Is(unicode.Mn, char) {
		return -1
	}
	return char
}

func plainPunctuation(char rune) string {
	switch char {
	case '‘', '’', 'ʼ':
		return "'"
	case '“', '”', '„', '«', '»', '「', '」', '『', '』':
		return `"`
	case '‐', '‑':
		return "-"
	case '。', '।':
		return ". "
	case '？', '؟':
		return "? "
	case '！':
		return "! "
	case '，', '、':
		return ", "
	case '：':
		return ": "
	case '【':
		return "["
	case '】':
		return "]"
	case '\u2028', '\u2029':
		return "\n"
	}
	return ""
}

// unescape reads one backslash, percent or HTML escape at the start of text.
// The size is 0 if there is none.
func unescape(text string) (char rune, size int) {
	switch {
	case strings.HasPrefix(text, `\u`):
		return hexEscape(text, 2, 4)
	case strings.HasPrefix(text, `\x`):
		return hexEscape(text, 2, 2)
	case strings.HasPrefix(text, `\n`) && (len(text) == 2 || text[2] < 'a'): // not C:\notes
		return '\n', 2
	case strings.HasPrefix(text, "%") && len(text) > 1 && text[1] <= '9': // not %APPDATA%
		return hexEscape(text, 1, 2)
	case strings.HasPrefix(text, "&"):
		const longestEntity = len("&#x10FFFF;")
		entity := text[:strings.IndexByte(text[:min(len(text), longestEntity)], ';')+1]
		if plain := html.UnescapeString(entity); utf8.RuneCountInString(plain) == 1 {
			char, _ = utf8.DecodeRuneInString(plain)
			return char, len(entity)
		}
	}
	return 0, 0
}

func hexEscape(text string, prefix, digits int) (char rune, size int) {
	if size = prefix + digits; len(text) < size {
		return 0, 0
	}
	value, err := strconv.ParseUint(text[prefix:size], 16, 16)
	if err != nil {
		return 0, 0
	}
	return rune(value), size
}
