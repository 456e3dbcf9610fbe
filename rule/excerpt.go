package rule

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An excerpt holds at most this many characters of the mark, and of the text on
// each side of it.
const (
	markLength    = 240
	contextLength = 60
)

// Visible returns text as one line that shows all that it holds. Characters
// that a reader would not see, or that a terminal would obey, are written out.
func Visible(text string) string {
	if !strings.ContainsFunc(text, unseen) {
		return text
	}
	var out strings.Builder
	for at := 0; at < len(text); {
		char, size := utf8.DecodeRuneInString(text[at:])
		switch {
		case char == '\n':
			out.WriteString("↵")
		case char == '\t':
			out.WriteString("⇥")
		case char == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, "⟨0x%02X⟩", text[at])
		case unseen(char) && char != utf8.RuneError:
			fmt.Fprintf(&out, "⟨U+%04X⟩", char)
		default:
			out.WriteRune(char)
		}
		at += size
	}
	return out.String()
}

func unseen(char rune) bool {
	if char < utf8.RuneSelf {
		return char < ' ' || char == 0x7F
	}
	const brailleBlank = 0x2800
	return char == utf8.RuneError || char == brailleBlank || !unicode.IsGraphic(char) ||
		unicode.In(char, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// excerpt cuts text down to the mark and its surroundings, makes it visible and
// returns the mark's place in the result. With no mark it keeps the beginning.
func excerpt(text string, mark Span) (string, Span) {
	if mark.Start < 0 || mark.End <= mark.Start || mark.End > len(text) {
		return Visible(head(text, markLength)), Span{}
	}
	before := Visible(tail(text[:mark.Start], contextLength))
	marked := Visible(head(text[mark.Start:mark.End], markLength))
	after := Visible(head(text[mark.End:], contextLength))
	return before + marked + after, Span{Start: len(before), End: len(before) + len(marked)}
}

// width is the room that a character takes in an excerpt.
func width(char rune) int {
	if char != '\n' && unseen(char) {
		return len("<U+0000>")
	}
	return 1
}

func head(text string, room int) string {
	for at, char := range text {
		if room -= width(char); room < 0 {
			return text[:at] + "…"
		}
	}
	return text
}

func tail(text string, room int) string {
	for at := len(text); at > 0; {
		char, size := utf8.DecodeLastRuneInString(text[:at])
		if room -= width(char); room < 0 {
			return "…" + text[at:]
		}
		at -= size
	}
	return text
}
