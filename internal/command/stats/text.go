package stats

import (
	"strconv"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Show writes the summary for a person to read.
func (s *Summary) Show(page *display.Page) {
	page.Line("%s in %s: %s forwarded, %s blocked", display.Count(s.Messages, "message"), display.Count(s.Runs, "run"),
		display.Count(s.Total.Calls, "tool call"), display.Number(s.Total.Blocked))
	if len(s.Tools) > 0 {
		rows := [][]string{{"Calls", "Errors", "Blocked", "In", "Out", "Tokens", "p50", "p95", "Max", "Tool"}}
		for _, tool := range s.Tools {
			rows = append(rows, tool.row(display.Name(tool.Name)))
		}
		showTable(page, "", append(rows, s.Total.row("(all)")))
	}
	showAnswers(page, "Largest results", s.LargestResults)
	showAnswers(page, "Largest errors", s.LargestErrors)
	page.Line("")
	if s.Total.Unanswered > 0 {
		page.Line("%s had no answer in the log.", display.Count(s.Total.Unanswered, "call"))
	}
	if s.OtherBlocked > 0 {
		page.Line("Also blocked: %s that called no tool; look for BLOCKED in the capture.", display.Count(s.OtherBlocked, "message"))
	}
	if s.DamagedLines > 0 {
		page.Line("Left out: %s that could not be read.", display.Count(s.DamagedLines, "damaged line"))
	}
	page.Item(0, "%s", page.Paint(display.Dim, "In and Out are bytes; p50, p95 and Max are milliseconds. Tokens are cl100k tokens of the text in answers; other vendors' tokenizers differ."))
}

func (f *Figures) row(name string) []string {
	var row []string
	for _, count := range []int{f.Calls, f.Errors, f.Blocked, f.RequestBytes, f.ResponseBytes, f.ResultTokens} {
		row = append(row, display.Number(count))
	}
	if f.Latency == nil {
		return append(row, "-", "-", "-", name)
	}
	for _, wait := range []float64{f.Latency.Median, f.Latency.P95, f.Latency.Max} {
		row = append(row, strconv.FormatFloat(wait, 'f', -1, 64))
	}
	return append(row, name)
}

func showAnswers(page *display.Page, title string, answers []Answer) {
	if len(answers) == 0 {
		return
	}
	rows := [][]string{{"Bytes", "Tokens", "Line", "Tool"}}
	for _, answer := range answers {
		about := display.Name(answer.Tool)
		if answer.Capture != "" {
			about += " in " + rule.Visible(answer.Capture)
		}
		if answer.Text != "" {
			about += ": " + rule.Visible(answer.Text)
		}
		rows = append(rows, []string{display.Number(answer.Bytes), display.Number(answer.Tokens), strconv.Itoa(answer.Line), about})
	}
	showTable(page, title, rows)
}

func showTable(page *display.Page, title string, rows [][]string) {
	page.Line("")
	if title != "" {
		page.Line("%s", page.Paint(display.Bold, title))
	}
	page.Table(strings.Repeat("r", len(rows[0])-1), rows)
}

// Show writes the result of the check for a person to read.
func (s *Secrets) Show(page *display.Page) {
	if len(s.Found) == 0 {
		page.Line("%s in %s.", page.Paint(display.Green, "No secret found"), display.Count(s.Lines, "line"))
	} else {
		page.Line("%s Do not share this capture.", page.Paint(display.Red, "Secrets found."))
	}
	for _, leak := range s.Found {
		what := "the value of your variable " + rule.Visible(leak.Name)
		if leak.Kind == record.Shaped {
			what = "a secret of the kind " + rule.Visible(leak.Name)
		}
		if leak.Capture != "" {
			what += ", in " + rule.Visible(leak.Capture)
		}
		page.Line("  %s, on %s, first on line %d", what, display.Count(leak.Count, "line"), leak.Lines[0])
	}
	if s.Removed > 0 {
		page.Line("%s had been removed already.", display.Count(s.Removed, "secret"))
	}
	switch {
	case s.Copy != "" && s.DamagedLines > 0:
		page.Line("Wrote a redacted copy to %s, less %s.", rule.Visible(s.Copy), display.Count(s.DamagedLines, "damaged line"))
	case s.Copy != "":
		page.Line("Wrote a redacted copy to %s.", rule.Visible(s.Copy))
	case len(s.Found) > 0:
		page.Line("Write a copy without them with --redacted FILE.")
	}
	page.Item(0, "%s", page.Paint(display.Dim, "Only credentials are looked for. A capture also holds whatever your tools read and wrote."))
}
