package report

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/internal/output/paper"
)

func isUnfrozen(run *triage.Run) bool {
	return slices.ContainsFunc(run.Started.Inputs, func(input ledger.Input) bool { return !input.Frozen })
}

func (w *writer) method() error {
	w.section("Method")
	const frozen = "Each run followed a freeze of the files below, and could start only while they were unchanged. "
	if unfrozen := w.countRuns(isUnfrozen); unfrozen > 0 {
		w.page.Paragraph(frozen+"But %s of the %s also used a file that was not frozen, and that could have been written after results were known.",
			paper.Number(unfrozen), count(len(w.board.Runs), "run"))
	} else {
		w.page.Paragraph(frozen + "No run was given a file of steps or settings that was not frozen.")
	}
	w.page.Paragraph("To pass review, a finding must be reproduced, put to a second party to refute, retested on the audited and the latest build, and searched for among earlier reports.")
	listed := map[[2]string]bool{}
	for _, phase := range w.phases {
		if err := w.phase(phase, listed); err != nil {
			return err
		}
	}
	var items []paper.Text
	for _, witness := range w.witnesses {
		items = append(items, paper.Say("Witnessed on %s: %s", day(witness.event.Time), paper.Quote(witness.data.Summary())))
	}
	w.page.List(items...)
	w.runs()
	return nil
}

// phase lists the files that no earlier phase had, and quotes those in Markdown that the ledger holds.
func (w *writer) phase(phase dated[ledger.Frozen], listed map[[2]string]bool) error {
	const longestQuoted = 16 << 10
	digests, err := w.Book.Harness(phase.event, phase.data)
	if err != nil {
		return err
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(digests)), func(name string) bool { return listed[[2]string{name, digests[name]}] })
	var rows [][]paper.Text
	var quoted []string
	for _, name := range names {
		listed[[2]string{name, digests[name]}] = true
		artifact, held := w.artifacts[digests[name]]
		rows = append(rows, []paper.Text{paper.Code(shortPath(name)), paper.Code(digests[name]), paper.Own(map[bool]string{true: "the file", false: "its digest"}[held])})
		if held && strings.EqualFold(path.Ext(name), ".md") && artifact.Size <= longestQuoted {
			quoted = append(quoted, name)
		}
	}
	w.page.Paragraph("Frozen on %s, as %s.", day(phase.event.Time), paper.Quote(strings.TrimSuffix(phase.data.Summary(), ".")))
	w.page.Table([]string{"File", "Digest", "The ledger holds"}, rows[:min(len(rows), mostNames)])
	if more := len(rows) - mostNames; more > 0 {
		w.page.Paragraph("The ledger's %s lists the other %s.", paper.Code("harness.json"), paper.Number(more))
	}
	for _, name := range quoted {
		text, err := w.Book.Read(w.artifacts[digests[name]])
		if err != nil {
			return err
		}
		w.page.Paragraph("%s reads:", paper.Code(shortPath(name)))
		w.page.Listing("text", string(text))
	}
	return nil
}

// shortPath drops the steps that lead out of the ledger's folder.
func shortPath(name string) string {
	for strings.HasPrefix(name, "../") {
		name = name[len("../"):]
	}
	return name
}

func (w *writer) runs() {
	var rows [][]paper.Text
	var versions []string
	for _, run := range w.board.Runs {
		work := []paper.Text{paper.Quote(run.Started.Command)}
		for _, input := range run.Started.Inputs {
			if work = append(work, paper.Code(path.Base(input.Path))); !input.Frozen {
				work = append(work, paper.Own("(not frozen)"))
			}
		}
		target := run.Completed.Target
		rows = append(rows, []paper.Text{paper.Quote(run.Started.Run), day(run.Start.Time), paper.Join(work, " "), paper.Quote(target.Name + " " + target.Version), ending(run)})
		versions = append(versions, run.Started.Version)
	}
	w.page.Paragraph("These are all the runs, the failed ones included. They were made with mcpwitness %s.", paper.Names(slices.Compact(slices.Sorted(slices.Values(versions))), 10))
	w.page.Table([]string{"Run", "Date", "Work", "Server", "Result"}, rows)
}

func ending(run *triage.Run) paper.Text {
	switch completed := run.Completed; {
	case run.End == nil:
		return paper.Own("never ended")
	case completed.Outcome != ledger.Finished:
		return paper.Quote(string(completed.Outcome) + ": " + completed.Reason)
	case len(run.Serves) > 0:
		return paper.Own("tested " + strings.Join(run.Serves, ", "))
	case run.ForStage():
		return paper.Own("made for a review; decided nothing")
	case completed.Verdict == "fail":
		return paper.Own("failed its gate")
	case completed.Verdict == "pass":
		return paper.Own("passed its gate")
	case completed.Verdict == "incomplete":
		return paper.Own("incomplete")
	}
	return paper.Own("finished")
}
