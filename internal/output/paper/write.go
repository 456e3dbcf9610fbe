package paper

import (
	_ "embed" // for the template
	"io"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/output/htmlpage"
)

//go:embed paper.html
var body string

// WriteHTML writes one file that needs nothing else. Kind and subject make its title.
func (p *Paper) WriteHTML(out io.Writer, kind, subject string) error {
	return htmlpage.Page{Kind: kind, Subject: subject, Body: body, Data: p.blocks}.Write(out)
}

// IsShort reports whether a cell, such as a date, is best kept on one line.
func (t Text) IsShort() bool { return len(t.markdown(true)) <= 16 }

// Markdown returns the document as GitHub reads it.
func (p *Paper) Markdown() string {
	var parts []string
	for _, b := range p.blocks {
		parts = append(parts, b.markdown())
	}
	return display.Defuse(strings.Join(parts, "\n\n"), "# #") + "\n"
}

func (b block) markdown() string {
	var lines []string
	switch {
	case b.Lines != "":
		fence := "```"
		for strings.Contains(b.Lines, fence) {
			fence += "`"
		}
		lines = []string{fence + b.Language, b.Lines, fence}
	case b.Items != nil:
		for _, item := range b.Items {
			lines = append(lines, "- "+item.markdown(false))
		}
	case b.Rows != nil:
		lines = []string{"|", "|"}
		for column := range b.Heads {
			lines[0] += " " + b.Head(column) + " |"
			lines[1] += map[bool]string{true: "--:|", false: "---|"}[b.IsNumeric(column)]
		}
		for _, row := range b.Rows {
			var cells []string
			for _, cell := range row {
				cells = append(cells, cell.markdown(true))
			}
			lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
		}
	default:
		lines = []string{strings.TrimSpace(strings.Repeat("#", b.Level) + " " + b.Text.markdown(false))}
	}
	return strings.Join(lines, "\n")
}

func (t Text) markdown(inTable bool) string {
	var out strings.Builder
	for _, span := range t {
		switch {
		case !span.Code:
			out.WriteString(display.MarkdownProse(span.Text))
		case inTable:
			out.WriteString(strings.ReplaceAll(display.MarkdownCode(span.Text), "|", `\|`))
		default:
			out.WriteString(display.MarkdownCode(span.Text))
		}
	}
	return out.String()
}
