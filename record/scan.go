package record

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The scanners in this file find token boundaries in text that was validated
// when it was read. On other text they still advance and never panic.

func skipSpace(text string, at int) int {
	for at < len(text) && isSpace(text[at]) {
		at++
	}
	return at
}

func skipSeparator(text string, at int) int {
	for at < len(text) && (isSpace(text[at]) || text[at] == ',' || text[at] == ':') {
		at++
	}
	return at
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// stringEnd returns the offset just past the string that opens at text[at].
func stringEnd(text string, at int) int {
	for from := at + 1; ; {
		quote := strings.IndexByte(text[from:], '"')
		if quote < 0 {
			return len(text)
		}
		quote += from
		escapes := 0
		for text[quote-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return quote + 1
		}
		from = quote + 1
	}
}

// valueEnd returns the offset just past the value that starts at text[at].
func valueEnd(text string, at int) int {
	if at >= len(text) {
		return len(text)
	}
	switch text[at] {
	case '"':
		return stringEnd(text, at)
	case '{', '[':
		return containerEnd(text, at)
	}
	for at++; at < len(text) && !isSpace(text[at]) && text[at] != ',' && text[at] != '}' && text[at] != ']'; {
		at++
	}
	return at
}

func containerEnd(text string, at int) int {
	for depth := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			at = stringEnd(text, at) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
	return len(text)
}

// unquote decodes a string token. Bytes that are not UTF-8 pass through, so
// that a rule can see them; a lone surrogate becomes U+FFFD.
func unquote(token string) string {
	body := strings.TrimSuffix(token[1:], `"`)
	if !strings.Contains(body, `\`) {
		return body
	}
	var out strings.Builder
	out.Grow(len(body))
	for {
		plain, rest, found := strings.Cut(body, `\`)
		out.WriteString(plain)
		if !found || rest == "" {
			return out.String()
		}
		char, size := unescape(rest)
		out.WriteRune(char)
		body = rest[size:]
	}
}

// unescape reads the escape whose backslash came just before text.
func unescape(text string) (char rune, size int) {
	if index := strings.IndexByte("bfnrt", text[0]); index >= 0 {
		return rune("\b\f\n\r\t"[index]), 1
	}
	first, ok := codeUnit(text)
	if !ok {
		return utf8.DecodeRuneInString(text)
	}
	if rest, paired := strings.CutPrefix(text[5:], `\`); paired {
		second, _ := codeUnit(rest)
		if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
			return pair, 11
		}
	}
	return first, 5
}

func codeUnit(text string) (rune, bool) {
	if len(text) < 5 || text[0] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(text[1:5], 16, 16)
	return rune(unit), err == nil
}
