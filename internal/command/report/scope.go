package report

import (
	"cmp"
	"slices"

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
		at := slices.IndexFunc(builds, func(known *build) bool { return triage.SameBuild(known.Digest, target.Digest) })
		if at < 0 {
			at, builds = len(builds), append(builds, &build{Target: target})
		}
		return builds[at]
	}
	for _, run := range w.board.Runs {
		if target := run.Completed.Target; target.Digest != "" && run.Completed.Outcome == ledger.Finished && !run.ForStage() {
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
	covers := map[string]string{"package": "package", "source": "source", "program": "program", "catalog": "catalog only", "stated": "what the auditor stated"}
	var rows [][]paper.Text
	for _, b := range w.builds() {
		role := map[[2]bool]string{{true, false}: "audited", {false, true}: "latest", {true, true}: "audited, and the latest"}[[2]bool{b.audited, b.latest}]
		rows = append(rows, []paper.Text{paper.Own(role), paper.Quote(cmp.Or(b.Name, "unnamed")), paper.Quote(b.Version), paper.Code(b.Digest), paper.Quote(cmp.Or(covers[b.Of], b.Of))})
	}
	w.page.Table([]string{"Build", "Server", "Version", "Digest", "Taken of"}, rows)
}
