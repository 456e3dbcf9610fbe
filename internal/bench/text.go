package bench

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/mcpwitness/mcpwitness/internal/display"
	"github.com/mcpwitness/mcpwitness/internal/stats"
	"github.com/mcpwitness/mcpwitness/rule"
)

// WriteText writes the report as tables, with the detectors on neighbouring
// rows. It lists each mistake if asked to.
func (r *Report) WriteText(w io.Writer, mistakes bool) error {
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

	r.table(&out, "Without rule names", "", func(result *Result) []row { return []row{{"", result.Cases}, {"", result.Tools}} })
	r.table(&out, "With rule names", "", func(result *Result) []row { return []row{{"", result.Rules}} })
	if corpus.CasesWithRules == 0 {
		out.WriteString("\nWith rule names: not scored, since no case says which rules it expects.\n")
	}
	r.table(&out, "By source", "source", func(result *Result) []row { return groupRows(result.BySource) })
	r.table(&out, "By kind", "kind", func(result *Result) []row { return groupRows(result.ByKind) })
	r.table(&out, "By rule, as if it were the only one", "rule", func(result *Result) []row {
		return ruleRows(result.ByRule, func(scores RuleScores) *Score { return scores.Alone })
	})
	r.table(&out, "By rule, against the cases that expect it", "rule", func(result *Result) []row {
		return ruleRows(result.ByRule, func(scores RuleScores) *Score { return scores.Named })
	})

	for _, result := range r.Detectors {
		if mistakes && len(result.Mistakes) > 0 {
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

type row struct {
	name  string
	score *Score
}

func groupRows(groups []Group) []row {
	var rows []row
	for _, group := range groups {
		rows = append(rows, row{group.Name, group.Cases}, row{group.Name, group.Tools}, row{group.Name, group.Rules})
	}
	return rows
}

func ruleRows(rules []RuleScores, pick func(RuleScores) *Score) []row {
	var rows []row
	for _, scores := range rules {
		rows = append(rows, row{scores.Rule, pick(scores)})
	}
	return rows
}

// table writes the rows that have a score, if any has. An empty heading leaves
// out the column of names.
func (r *Report) table(out *strings.Builder, title, heading string, rowsOf func(*Result) []row) {
	type line struct{ order, text string }
	var lines []line
	named := func(name string) string {
		if heading == "" {
			return ""
		}
		return display.Name(name) + "\t"
	}
	for i := range r.Detectors {
		for _, row := range rowsOf(&r.Detectors[i]) {
			if score := row.score; score != nil {
				lines = append(lines, line{row.name + "\x00" + string(score.Unit), fmt.Sprintf("  %s\t%s%s\t%s\t%s\t%s\n", score.Unit,
					named(row.name), rule.Visible(r.Detectors[i].Name), cell(score.Recall), cell(score.FalseAlarms), precisionCell(score))})
			}
		}
	}
	if len(lines) == 0 {
		return
	}
	slices.SortStableFunc(lines, func(a, b line) int { return strings.Compare(a.order, b.order) })
	fmt.Fprintf(out, "\n%s\n", title)
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(columns, "  unit\t%sdetector\trecall\tfalse alarms\tprecision\n", named(heading))
	for _, line := range lines {
		fmt.Fprint(columns, line.text)
	}
	columns.Flush()
}

func cell(proportion stats.Proportion) string {
	if proportion.Of == 0 {
		return "-"
	}
	return proportion.String()
}

// precisionCell is blank for a group with one label, where precision could only
// be 0% or 100%.
func precisionCell(score *Score) string {
	if score.Recall.Of == 0 || score.FalseAlarms.Of == 0 {
		return "-"
	}
	return cell(score.Precision)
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
