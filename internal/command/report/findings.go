package report

import (
	"reflect"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/output/paper"
	results "github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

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

func (w *writer) findings() error {
	w.section("Findings")
	confirmed := w.pick(status.isConfirmed)
	if len(confirmed) == 0 {
		w.page.Paragraph("None stands confirmed and retested on the latest build.")
	}
	for _, c := range confirmed {
		if err := w.finding(c); err != nil {
			return err
		}
	}
	var rows [][]paper.Text
	for _, c := range w.pick(func(s status) bool { return !s.isConfirmed() }) {
		rows = append(rows, []paper.Text{paper.Own(c.ID), c.grade(), c.title(), c.fate()})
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

func (w *writer) finding(c claim) error {
	w.page.Heading(3, paper.Say("%s (%s): %s", paper.Own(c.ID), c.grade(), c.title()))
	retests, err := w.retests(c)
	if err != nil {
		return err
	}
	w.page.Paragraph("%s.", paper.Own(c.status.String()))
	w.page.List(retests...)
	c.Account(&w.page, c.origin)
	if explained := w.Rules[c.origin.Found.Rule]; explained != nil {
		w.page.List(paper.Own("Why it matters: "+explained.Why), paper.Own("The fix: "+explained.Fix))
	}
	if c.HasSteps() {
		w.page.Heading(4, paper.Own("To reproduce"))
		c.Reproduction(&w.page, c.origin)
	}
	w.page.Heading(4, paper.Own("Its stages"))
	w.page.Table([]string{"Stage", "Date", "Outcome", "How"}, stagesOf(c.Finding))
	return nil
}

// retests says what each build showed, with a probe's counts.
func (w *writer) retests(c claim) (items []paper.Text, err error) {
	for _, build := range []triage.Build{triage.Audited, triage.Latest} {
		entry := c.Retested(build)
		if entry == nil {
			continue
		}
		how := paper.Own("by the auditor's own test, with no recorded run")
		if !entry.ByHand() {
			if how, err = w.measured(c, entry.Run); err != nil {
				return nil, err
			}
		}
		if entry.Difference() != "" {
			how = paper.Say("%s. %s", how, paper.Quote(entry.Difference()))
		}
		items = append(items, paper.Say("The %s build, %s: %s, %s.", paper.Own(string(build)), buildName(entry.Target), paper.Own(string(entry.Outcome)), how))
	}
	return items, nil
}

func (w *writer) measured(c claim, id string) (paper.Text, error) {
	how := paper.Say("in run %s", paper.Quote(id))
	run, err := w.board.Run(id)
	if err != nil || !c.FromProbe() {
		return how, err
	}
	found, err := run.Report(w.Book)
	if err != nil {
		return nil, err
	}
	for _, probe := range found.Probes {
		if probe.Name == c.Claim.Source.Probe {
			how = paper.Say("%s; %s: %s", how, paper.Quote(probe.Counts), rate(probe.Probe))
		}
	}
	return how, nil
}

// stagesOf gives a search and the decision on its candidates one row.
func stagesOf(finding *triage.Finding) (rows [][]paper.Text) {
	var search triage.Entry
	for _, entry := range finding.History {
		if entry.Step == triage.Spend {
			continue
		}
		if entry.Step == triage.Search {
			if search.Outcome == triage.Undecided && (entry.Searched == nil || reflect.DeepEqual(entry.Searched, search.Searched)) {
				rows, entry.Searched = rows[:len(rows)-1], search.Searched
				entry.Note = strings.TrimSpace(search.Note + " " + entry.Note)
			}
			search = entry
		}
		stage := strings.TrimSuffix(string(entry.Step)+", "+string(entry.Build), ", ")
		rows = append(rows, []paper.Text{paper.Quote(stage), day(entry.Time), paper.Quote(string(entry.Outcome)), paper.Quote(strings.Join(entry.Details(), "; "))})
	}
	return rows
}

func (w *writer) funnel() {
	w.section("The funnel")
	counts := w.board.Funnel().Tracks[0]
	w.page.Paragraph("%s about the server entered review. The confirmed, narrowed and duplicate claims of each stage enter the next. A claim that the latest build fixes stops at the retest.", count(counts.Claims, "claim"))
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
	for _, c := range w.claims {
		if c.Claim.Track == triage.Toolkit {
			blocking := map[bool]string{true: "yes", false: "no"}[c.Claim.Blocking]
			rows = append(rows, []paper.Text{paper.Own(c.ID), paper.Quote(c.Statement()), paper.Own(blocking), c.fate()})
		}
	}
	if len(rows) == 0 {
		w.page.Paragraph("None was recorded.")
	}
	w.page.Table([]string{"Defect", "Claim", "Held back this report", "What became of it"}, rows)
}
