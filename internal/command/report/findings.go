package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/output/paper"
	results "github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// pick returns the findings of a track that pass a test, the worst first.
func (w *writer) pick(track triage.Track, wanted func(*triage.Finding) bool) []*triage.Finding {
	picked := slices.DeleteFunc(slices.Clone(w.board.Findings), func(finding *triage.Finding) bool { return finding.Claim.Track != track || !wanted(finding) })
	slices.SortStableFunc(picked, func(a, b *triage.Finding) int { return b.Claim.Severity.Rank() - a.Claim.Severity.Rank() })
	return picked
}

func isUnderReview(finding *triage.Finding) bool {
	return finding.State == triage.Waiting && !finding.Stands()
}

// isFixed is true of a finding that is in the audited release, and gone from the latest build.
func isFixed(finding *triage.Finding) bool {
	return slices.ContainsFunc(finding.History, func(entry triage.Entry) bool { return entry.Build == triage.Latest && entry.Outcome == triage.Absent })
}

// unreviewed returns what the runs found at their gate or above, and nobody took up. To leave
// it out would pass for a clean result.
func (w *writer) unreviewed() (rows [][]paper.Text) {
	listed := map[string]bool{}
	for _, one := range w.examinations {
		gate := results.Verdict{Gate: rule.Medium}
		for _, group := range one.report.Findings {
			key := one.report.Server.Name + group.Fingerprint
			if (gate.Blocks(group) || one.report.Verdict.Blocks(group)) && !listed[key] && !w.board.Holds(one.report, rule.Ungroup(group)...) {
				listed[key] = true
				rows = append(rows, []paper.Text{paper.Quote(string(group.Severity)), paper.Code(group.Rule), paper.Code(display.Name(group.Tool)), paper.Quote(group.Message)})
			}
		}
	}
	return rows
}

func (w *writer) summary() {
	w.section("Summary")
	standing := w.pick(triage.Target, (*triage.Finding).Stands)
	switch len(standing) {
	case 0:
		w.page.Paragraph("No finding has passed review.")
	case 1:
		w.page.Paragraph("One finding passed review, and is present in the latest build that was tested.")
	default:
		w.page.Paragraph("%s passed review, and are present in the latest build that was tested.", count(len(standing), "finding"))
	}
	var rows [][]paper.Text
	for _, finding := range standing {
		rows = append(rows, []paper.Text{paper.Own(finding.ID), severityOf(finding), title(finding)})
	}
	w.page.Table([]string{"Finding", "Severity", "Title"}, rows)

	var caveats []paper.Text
	note := func(number int, text string) {
		if number > 0 {
			caveats = append(caveats, paper.Say(text+": %s.", paper.Number(number)))
		}
	}
	note(len(w.pick(triage.Target, isFixed)), "Found in the audited release, and gone from the latest build")
	note(len(w.pick(triage.Target, isUnderReview)), "Claims that are still under review")
	note(len(w.unreviewed()), "Results of the runs that nobody has reviewed")
	note(len(slices.DeleteFunc(slices.Clone(w.examinations), func(one examination) bool { return one.report.Verdict.Result != results.Incomplete })), "Runs that are incomplete")
	for _, one := range w.examinations {
		if depth := one.report.Depth; len(one.report.Probes) == 0 {
			caveats = append(caveats, paper.Say("Run %s exercised %s of %s.", paper.Quote(one.Started.Run), paper.Number(depth.Exercised), count(one.report.Catalog.Tools, "tool")))
		}
	}
	w.page.List(caveats...)
}

func severityOf(finding *triage.Finding) paper.Text {
	return paper.Quote(cmp.Or(string(finding.Claim.Severity), "not graded"))
}

func title(finding *triage.Finding) paper.Text { return paper.Quote(display.Name(finding.Title())) }

func (w *writer) findings() error {
	w.section("Findings")
	standing := w.pick(triage.Target, (*triage.Finding).Stands)
	if len(standing) == 0 {
		w.page.Paragraph("None has passed review.")
	}
	for _, finding := range standing {
		origin, err := w.board.Origin(w.Book, finding)
		if err != nil {
			return err
		}
		w.page.Heading(3, paper.Say("%s (%s): %s", paper.Own(finding.ID), severityOf(finding), title(finding)))
		finding.Account(&w.page, origin)
		if explained := w.Rules[origin.Found.Rule]; explained != nil {
			w.page.List(paper.Own("Why it matters: "+explained.Why), paper.Own("The fix: "+explained.Fix))
		}
		w.page.Heading(4, paper.Own("To reproduce"))
		finding.Reproduction(&w.page, origin)
		w.page.Heading(4, paper.Own("Its stages"))
		w.page.Table([]string{"Stage", "Date", "Outcome", "How"}, stagesOf(finding))
	}
	var rows [][]paper.Text
	for _, finding := range w.pick(triage.Target, func(finding *triage.Finding) bool { return !finding.Stands() }) {
		rows = append(rows, []paper.Text{paper.Own(finding.ID), severityOf(finding), title(finding), fate(finding)})
	}
	if len(rows) > 0 {
		w.page.Heading(3, paper.Own("Other claims"))
		w.page.Table([]string{"Claim", "Severity", "Title", "What became of it"}, rows)
	}
	if rows := w.unreviewed(); len(rows) > 0 {
		w.page.Heading(3, paper.Own("Results that nobody has reviewed"))
		w.page.Table([]string{"Severity", "Rule", "Tool", "Result"}, rows)
	}
	return nil
}

func stagesOf(finding *triage.Finding) (rows [][]paper.Text) {
	for _, entry := range finding.History {
		if entry.Step != triage.Spend {
			stage := strings.TrimSuffix(string(entry.Step)+", "+string(entry.Build), ", ")
			rows = append(rows, []paper.Text{paper.Quote(stage), day(entry.Time), paper.Quote(string(entry.Outcome)), paper.Quote(strings.Join(entry.Details(), "; "))})
		}
	}
	return rows
}

func fate(finding *triage.Finding) paper.Text {
	if isFixed(finding) {
		return paper.Own("gone from the latest build")
	}
	words := finding.Standing()
	for _, entry := range finding.History {
		if entry.Step == triage.Close || entry.Outcome == triage.Refuted || entry.Outcome == triage.Absent {
			words = strings.Join(append([]string{words}, entry.Details()...), "; ")
		}
	}
	return paper.Quote(words)
}

func (w *writer) funnel() {
	w.section("The funnel")
	counts := w.board.Funnel().Tracks[0]
	w.page.Paragraph("%s about the server entered review. The confirmed, narrowed and duplicate claims of each stage enter the next.", count(counts.Claims, "claim"))
	var rows [][]paper.Text
	for _, stage := range counts.Stages[:min(counts.Claims, 1)*len(counts.Stages)] {
		row := []paper.Text{paper.Own(string(stage.Stage))}
		for _, number := range []int{stage.Entered, stage.Confirmed, stage.Narrowed, stage.Duplicate, stage.Stopped, stage.Closed, stage.Waiting} {
			row = append(row, paper.Number(number))
		}
		rows = append(rows, row)
	}
	w.page.Table([]string{"Stage", "#Entered", "#Confirmed", "#Narrowed", "#Duplicate", "#Stopped", "#Closed", "#Waiting"}, rows)
}

func (w *writer) toolkit() {
	w.section("Defects in our own tooling")
	var rows [][]paper.Text
	for _, finding := range w.pick(triage.Toolkit, func(*triage.Finding) bool { return true }) {
		blocking := map[bool]string{true: "yes", false: "no"}[finding.Claim.Blocking]
		rows = append(rows, []paper.Text{paper.Own(finding.ID), paper.Quote(finding.Statement()), paper.Own(blocking), fate(finding)})
	}
	if len(rows) == 0 {
		w.page.Paragraph("None was recorded.")
	}
	w.page.Table([]string{"Defect", "Claim", "Held back this report", "What became of it"}, rows)
}
