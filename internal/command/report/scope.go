package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/internal/output/paper"
)

// build is one that some run or retest was made on.
type build struct {
	ledger.Target
	audited, latest bool
}

func (w *writer) builds() (builds []*build) {
	find := func(target ledger.Target) *build {
		at := slices.IndexFunc(builds, func(known *build) bool { return known.Digest == target.Digest })
		if at < 0 {
			at, builds = len(builds), append(builds, &build{Target: target})
		}
		return builds[at]
	}
	for _, run := range w.board.Runs {
		if target := run.Completed.Target; target.Digest != "" && run.Completed.Outcome == ledger.Finished && len(run.Serves) == 0 {
			find(target).audited = true
		}
	}
	for _, finding := range w.board.Findings {
		for _, entry := range finding.History {
			if entry.Step == triage.Retest && finding.Claim.Track == triage.Target {
				tested := find(entry.Target)
				tested.audited, tested.latest = tested.audited || entry.Build == triage.Audited, tested.latest || entry.Build == triage.Latest
			}
		}
	}
	return builds
}

func (w *writer) scope() {
	w.section("Scope")
	w.page.Paragraph("The work began on %s and ended on %s, by the auditor's clock, in UTC. It covers these builds and no others.", day(w.first.Time), day(w.last.Time))
	covers := map[string]string{"package": "its package", "source": "its source files", "program": "its program", "catalog": "its catalog only", "stated": "what the auditor stated"}
	var rows [][]paper.Text
	for _, b := range w.builds() {
		role := map[[2]bool]string{{true, false}: "audited", {false, true}: "latest", {true, true}: "audited, and the latest"}[[2]bool{b.audited, b.latest}]
		rows = append(rows, []paper.Text{paper.Own(role), paper.Quote(cmp.Or(b.Name, "unnamed")), paper.Quote(b.Version), paper.Code(b.Digest), paper.Quote(cmp.Or(covers[b.Of], b.Of))})
	}
	w.page.Table([]string{"Build", "Server", "Version", "Digest", "Taken of"}, rows)
}

func (w *writer) method() {
	w.section("Method")
	w.page.Paragraph("The files that steer the work were frozen first, and a run could start only while they were unchanged. " +
		"A finding then had to be reproduced, put to a second party to refute, retested on the audited and the latest build, and searched for among earlier reports.")
	var items []paper.Text
	for _, phase := range w.phases {
		items = append(items, paper.Say("Frozen on %s: %s", day(phase.time), paper.Quote(phase.data.Summary())))
	}
	for _, witness := range w.witnesses {
		items = append(items, paper.Say("Witnessed on %s: %s", day(witness.time), paper.Quote(witness.data.Summary())))
	}
	w.page.List(items...)

	var rows [][]paper.Text
	var versions []string
	for _, run := range w.board.Runs {
		work := []paper.Text{paper.Quote(run.Started.Command)}
		for _, input := range run.Started.Inputs {
			if work = append(work, paper.Code(input.Path[strings.LastIndexByte(input.Path, '/')+1:])); !input.Frozen {
				work = append(work, paper.Own("(not frozen)"))
			}
		}
		rows = append(rows, []paper.Text{paper.Quote(run.Started.Run), day(run.Start.Time), paper.Join(work, " "), paper.Quote(run.Completed.Target.Version), ending(run)})
		versions = append(versions, run.Started.Version)
	}
	w.page.Paragraph("These are all the runs, the failed ones included. They were made with mcpwitness %s.", paper.Names(slices.Compact(slices.Sorted(slices.Values(versions))), 10))
	w.page.Table([]string{"Run", "Date", "Work", "Version", "Result"}, rows)
}

// ending gives no run's own pass or fail, which says nothing until its findings have been reviewed.
func ending(run *triage.Run) paper.Text {
	switch completed := run.Completed; {
	case run.End == nil:
		return paper.Own("never ended")
	case completed.Outcome != ledger.Finished:
		return paper.Quote(string(completed.Outcome) + ": " + completed.Reason)
	case len(run.Serves) > 0:
		return paper.Own("tested " + strings.Join(run.Serves, ", "))
	case completed.Verdict == "incomplete":
		return paper.Own("incomplete")
	}
	return paper.Own("finished")
}
