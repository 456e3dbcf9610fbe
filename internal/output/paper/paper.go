// Package paper builds a document once, and writes it as Markdown or as HTML that prints well.
package paper

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Text is one line. Each of its spans is safe to print.
type Text []Span

// Span is prose, or code, in which a forge makes no markup, link or mention.
type Span struct {
	Text string
	Code bool
}

// Say fills each %s in words of our own.
func Say(format string, parts ...Text) (text Text) {
	for index, piece := range strings.Split(format, "%s") {
		if index > 0 {
			text = append(text, parts[index-1]...)
		}
		text = append(text, Span{Text: piece})
	}
	return text
}

// Own is for words of our own that are not a format.
func Own(words string) Text { return Text{{Text: rule.Visible(words)}} }

// Code is for a name, a digest or a command.
func Code(text string) Text {
	if text == "" {
		return nil
	}
	return Text{{Text: rule.Visible(text), Code: true}}
}

// Number writes a count with its separators.
func Number(count int) Text { return Own(display.Number(count)) }

var plainWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[("'“]?(?:[\pL\pM]+(?:['’-]\pL+)*|\d+(?:[.,/–]\d+)*)[)"'”.,;:?!%]*$`)
})

// Quote is for anyone else's words. Plain words stay prose, and all others are set as code.
func Quote(words string) (text Text) {
	for index, word := range strings.Fields(rule.Visible(strings.Join(strings.Fields(words), " "))) {
		if index > 0 {
			text = append(text, Span{Text: " "})
		}
		if plainWord().MatchString(word) {
			text = append(text, Span{Text: word})
			continue
		}
		// The sentence's punctuation stays out of the code.
		bare := strings.TrimRight(word, ".,;:")
		start := len(bare) - len(strings.TrimPrefix(bare, "("))
		if bare = bare[start:]; strings.Count(bare, ")") > strings.Count(bare, "(") {
			bare = strings.TrimSuffix(bare, ")")
		}
		text = slices.Concat(text, Text{{Text: word[:start]}}, Code(bare), Text{{Text: word[start+len(bare):]}})
	}
	return text
}

// Join puts a separator between texts.
func Join(texts []Text, separator string) (joined Text) {
	for index, text := range texts {
		if index > 0 {
			joined = append(joined, Span{Text: separator})
		}
		joined = append(joined, text...)
	}
	return joined
}

// Names lists some names as code, and counts the rest.
func Names(names []string, most int) Text {
	var texts []Text
	for _, name := range names[:min(len(names), most)] {
		texts = append(texts, Code(display.Name(name)))
	}
	if len(names) > most {
		return Say("%s and %s more", Join(texts, ", "), Number(len(names)-most))
	}
	return Join(texts, ", ")
}

// Paper is a document. The zero value is an empty one.
type Paper struct{ blocks []block }

// Clone returns a copy that can be given another ending.
func (p *Paper) Clone() *Paper { return &Paper{slices.Clone(p.blocks)} }

// block has one of its parts set.
type block struct {
	// Level is that of a heading, and 0 for a paragraph.
	Level    int
	Text     Text
	Items    []Text
	Heads    []string
	Rows     [][]Text
	Language string
	Lines    string
}

// Heading adds one. The title has level 1.
func (p *Paper) Heading(level int, text Text) {
	p.blocks = append(p.blocks, block{Level: level, Text: text})
}

// Paragraph adds what [Say] returns.
func (p *Paper) Paragraph(format string, parts ...Text) {
	p.blocks = append(p.blocks, block{Text: Say(format, parts...)})
}

// List adds nothing if there are no items.
func (p *Paper) List(items ...Text) {
	if len(items) > 0 {
		p.blocks = append(p.blocks, block{Items: items})
	}
}

// Table adds nothing if there are no rows. A head that starts with # is that of a column of numbers.
func (p *Paper) Table(heads []string, rows [][]Text) {
	if len(rows) > 0 {
		p.blocks = append(p.blocks, block{Heads: heads, Rows: rows})
	}
}

// Listing adds anyone's text as a block of code, unless it is blank.
func (p *Paper) Listing(language, text string) {
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(text)) {
		line = rule.Visible(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			line = "| " + line // or a CI system would take it for a command
		}
		lines = append(lines, line)
	}
	if len(lines) > 0 {
		p.blocks = append(p.blocks, block{Language: language, Lines: strings.Join(lines, "\n")})
	}
}

// IsNumeric reports whether a column holds numbers.
func (b block) IsNumeric(column int) bool { return strings.HasPrefix(b.Heads[column], "#") }

// Head returns a column's.
func (b block) Head(column int) string { return strings.TrimPrefix(b.Heads[column], "#") }
