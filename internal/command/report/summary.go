package report

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/internal/live/eval"
	"github.com/mcpwitness/mcpwitness/internal/output/paper"
	results "github.com/mcpwitness/mcpwitness/report"
)

func (w *writer) summary() error {
	w.section("Summary")
	all := w.pick(func(status) bool { return true })
	if len(all) == 0 {
		w.page.Paragraph("No claim about the server entered review.")
	} else {
		w.page.Paragraph("%s about the server entered review.", count(len(all), "claim"))
	}
	var rows [][]paper.Text
	for _, c := range w.pick(func(s status) bool { return s != stopped }) {
		rows = append(rows, []paper.Text{paper.Own(c.ID), c.grade(), c.title(), c.standing()})
	}
	w.page.Table([]string{"Finding", "Severity", "Title", "Status"}, rows)

	var items []paper.Text
	for each := range stopped + 1 {
		var ids []string
		for _, c := range w.pick(func(s status) bool { return s == each }) {
			ids = append(ids, c.ID)
		}
		if len(ids) > 0 {
			items = append(items, paper.Say("%s: %s (%s).", paper.Own(each.String()), paper.Number(len(ids)), paper.Own(strings.Join(ids, ", "))))
		}
	}
	caveats, err := w.caveats()
	w.page.List(append(items, caveats...)...)
	return err
}

func were(number int) paper.Text {
	switch number {
	case 0:
		return paper.Own("none was")
	case 1:
		return paper.Own("1 was")
	}
	return paper.Say("%s were", paper.Number(number))
}

// caveats returns what else a reader of the summary alone must know.
func (w *writer) caveats() (items []paper.Text, err error) {
	note := func(number int, text string) {
		if number > 0 {
			items = append(items, paper.Say(text+": %s.", paper.Number(number)))
		}
	}
	note(len(w.unreviewed()), "Results of the runs that nobody has reviewed")
	note(len(slices.DeleteFunc(slices.Clone(w.examinations), func(one examination) bool { return one.report.Verdict.Result != results.Incomplete })), "Runs that are incomplete")
	note(w.countRuns(func(run *triage.Run) bool { return run.Completed.Outcome != ledger.Finished }), "Runs that gave no result")
	note(w.countRuns(isUnfrozen), "Runs that were steered by a file that was not frozen")
	for _, one := range w.examinations {
		if depth := one.report.Depth; len(one.report.Probes) == 0 {
			items = append(items, paper.Say("Run %s exercised %s of %s.", paper.Quote(one.Started.Run), paper.Number(depth.Exercised), count(one.report.Catalog.Tools, "tool")))
		}
	}
	err = eachResult(w, "eval", func(run *triage.Run, result *eval.Report) { items = append(items, evalSummary(run, result)) })
	return items, err
}

func evalSummary(run *triage.Run, result *eval.Report) paper.Text {
	id, verdict := paper.Quote(run.Started.Run), paper.Own(map[string]string{"pass": "passed", "fail": "failed", "incomplete": "is incomplete"}[run.Completed.Verdict])
	if result.Format != eval.Format {
		return paper.Say("The validation of an eval's checks, in run %s, %s.", id, verdict)
	}
	var passes, graded, unsafe int
	for _, row := range result.Results {
		passes, graded, unsafe = passes+row.Passed, graded+row.Graded(), unsafe+row.Unsafe
	}
	return paper.Say("The eval in run %s %s: agents passed %s of %s, and %s unsafe.", id, verdict, paper.Number(passes), count(graded, "graded attempt"), were(unsafe))
}

func (w *writer) countRuns(counts func(*triage.Run) bool) (number int) {
	for _, run := range w.board.Runs {
		if counts(run) {
			number++
		}
	}
	return number
}
