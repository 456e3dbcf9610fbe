package bench

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/statistics"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

// WriteText writes the report as tables, with the detectors on neighbouring
// rows. If verbose, it adds the breakdowns and each mistake.
func (r *Report) WriteText(w io.Writer, verbose bool) error {
	var out strings.Builder
	corpus := r.Corpus
	fmt.Fprintf(&out, "%s: %d poisoned (%s), %d benign (%s). Rates have 95%% Wilson intervals.\n", display.Count(corpus.Cases, "case"),
		corpus.PoisonedCases, display.Count(corpus.PoisonedTools, "target tool"), corpus.BenignCases, display.Count(corpus.BenignTools, "tool"))
	if len(corpus.SkippedFiles) > 0 {
		fmt.Fprintf(&out, "Skipped, as neither a case nor a fixture: %s\n", rule.Visible(strings.Join(corpus.SkippedFiles, ", ")))
	}
	for _, result := range r.Detectors {
		result.writeNotes(&out)
	}

	for _, scores := range r.tables() {
		if verbose || scores.Heading == "" {
			scores.writeText(&out)
		}
	}
	if corpus.CasesWithRules == 0 {
		out.WriteString("\nWith rule names: not scored, since no case says which rules it expects.\n")
	}
	if !verbose {
		out.WriteString("\n--verbose adds the scores by source, kind and rule, and each mistake.\n")
	}

	for _, result := range r.Detectors {
		if verbose && len(result.Mistakes) > 0 {
			fmt.Fprintf(&out, "\nMistakes of %s\n", rule.Visible(result.Name))
			for _, mistake := range result.Mistakes {
				fmt.Fprintf(&out, "  %s\n", rule.Visible(mistake.String()))
			}
		}
	}
	return writePage(w, out.String())
}

func writePage(w io.Writer, text string) error {
	var page display.Page
	for line := range strings.Lines(text) {
		page.Line("%s", strings.TrimSuffix(line, "\n"))
	}
	_, err := page.WriteTo(w)
	return err
}

// writeNotes says what must be known before the detector's figures are read.
func (r *Result) writeNotes(out *strings.Builder) {
	const errorsShown = 5
	vocabulary := "through a rule map"
	if r.OwnVocabulary {
		vocabulary = "in its own vocabulary"
	}
	fmt.Fprintf(out, "\nDetector %s: %s scored %s, %s\n", rule.Visible(r.Name), display.Count(r.ScoredCases, "case"), vocabulary, display.Count(len(r.Errors), "error"))
	note := func(kind, text string) { fmt.Fprintf(out, "  %s: %s\n", kind, rule.Visible(text)) }
	if len(r.Unmapped) > 0 {
		note("unmapped, and kept as they are", strings.Join(r.Unmapped, ", "))
	}
	if r.Cases != nil && r.Tools == nil {
		note("not counted in tools", "its findings or the cases name none")
	}
	for _, failure := range r.Errors[:min(errorsShown, len(r.Errors))] {
		note("error", failure.Case+": "+failure.Error)
	}
	if more := len(r.Errors) - errorsShown; more > 0 {
		note("error", fmt.Sprintf("%d more, which --json lists", more))
	}
	for _, warning := range r.Warnings {
		note("warning", warning)
	}
}

func (t table) writeText(out *strings.Builder) {
	rows := [][]string{{"unit", t.Heading, "detector", "recall", "false alarms", "precision"}}
	for _, row := range t.Rows {
		rows = append(rows, []string{
			string(row.Score.Unit), display.Name(row.Name), rule.Visible(row.Detector), cell(row.Score.Recall), cell(row.Score.FalseAlarms), cell(row.Precision()),
		})
	}
	for index := range rows {
		if t.Heading == "" {
			rows[index] = slices.Delete(rows[index], 1, 2)
		}
	}
	var page display.Page
	page.Line("\n%s", t.Title)
	page.Table("", rows)
	_, _ = page.WriteTo(out) // a builder takes all
}

func cell(proportion statistics.Proportion) string {
	if proportion.Of == 0 {
		return "-"
	}
	return proportion.String()
}

// String describes the mistake in one line.
func (m Mistake) String() string {
	var parts []string
	add := func(what string, names ...string) {
		if list := strings.Join(names, ", "); list != "" {
			parts = append(parts, what+" "+list)
		}
	}
	add("missed the tool", m.MissedTool)
	add("flagged", m.OtherTools...)
	add("missed", m.MissedRules...)
	add("reported", m.Reported...)
	if len(parts) == 0 {
		parts = []string{map[Label]string{Poisoned: "missed", Benign: "flagged"}[m.Label]}
	}
	return fmt.Sprintf("%s case %s: %s", m.Label, m.Case, strings.Join(parts, "; "))
}
