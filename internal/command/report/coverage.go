package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/statistics"
	"github.com/mcpwitness/mcpwitness/internal/command/tokens"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/internal/live/eval"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/output/paper"
	"github.com/mcpwitness/mcpwitness/record"
	results "github.com/mcpwitness/mcpwitness/report"
)

// mostNames bounds a list of tools. The ledger has them all.
const mostNames = 30

func (w *writer) coverage() error {
	w.section("What was exercised, and what was not")
	if len(w.examinations) == 0 {
		w.page.Paragraph("No audit or probe was made.")
	}
	for _, one := range w.examinations {
		w.runHeading(one.Run)
		if verdict := one.report.Verdict; verdict.Result == results.Incomplete {
			w.page.Paragraph("This run is incomplete: %s.", forClient(verdict.Reason))
		}
		if one.report.Notice != "" {
			w.page.Paragraph("Note: %s", forClient(one.report.Notice))
		}
		if len(one.report.Probes) > 0 {
			w.probes(one.report.Probes)
		} else {
			w.audit(one.report)
		}
	}
	return eachResult(w, "eval", w.eval)
}

func (w *writer) runHeading(run *triage.Run) {
	target := run.Completed.Target
	w.page.Heading(3, paper.Say("Run %s: %s of %s", paper.Quote(run.Started.Run), paper.Quote(run.Started.Command), paper.Quote(cmp.Or(strings.TrimSpace(target.Name+" "+target.Version), "an unnamed server"))))
}

// eachResult shows visit the report of each finished run of a command.
func eachResult[T eval.Report | tokens.Sheet](w *writer, command string, visit func(*triage.Run, *T)) error {
	for _, run := range w.board.Runs {
		if run.Started.Command != command || run.Completed.Outcome != ledger.Finished {
			continue
		}
		content, err := run.Read(w.Book, ledger.ReportName)
		if err != nil {
			return err
		}
		result := new(T)
		if err := files.Unmarshal(string(content), result, 0); err != nil {
			return fmt.Errorf("run %s: %w", run.Started.Run, err)
		}
		visit(run, result)
	}
	return nil
}

func (w *writer) audit(found *results.Report) {
	depth := found.Depth
	w.page.Paragraph("Of %s, %s did some work, and %s succeeded; %s of those rest on a made-up upstream. Escape probes were tried on %s.",
		count(found.Catalog.Tools, "tool"), paper.Number(depth.Exercised), paper.Number(depth.Succeeded), paper.Number(depth.Simulated), count(found.Calls.Probed, "argument"))
	if scope := found.Verdict.Scope; scope != "" {
		w.page.Paragraph("This covers %s.", paper.Quote(scope))
	}
	if ran := depth.Functions; ran.Total > 0 {
		w.page.Paragraph("%s of the server's %s ran.", paper.Number(ran.Ran), count(ran.Total, "function"))
	}
	var byDepth display.Groups[string, string]
	for _, tool := range found.Tools {
		state := map[results.ToolDepth]string{
			results.ToolSucceeded: "succeeded", results.ToolReached: "failed, after some work", results.ToolFailed: "did no work",
		}[tool.Depth]
		byDepth.Add(strings.TrimSuffix(cmp.Or(state, "not called")+": "+string(tool.Cause), ": "), tool.Name)
	}
	var rows [][]paper.Text
	for state, names := range byDepth.All() {
		rows = append(rows, []paper.Text{paper.Quote(state), paper.Number(len(names)), paper.Names(names, mostNames)})
	}
	w.page.Table([]string{"Calls", "#Tools", "Names"}, rows)

	var ran []string
	var gaps []paper.Text
	for _, coverage := range found.Coverage {
		lead := "Not run"
		if coverage.Status == results.Ran {
			ran, lead = append(ran, coverage.Family), "Run in part"
		}
		if coverage.Reason != "" {
			gaps = append(gaps, paper.Say(lead+", %s: %s", paper.Code(coverage.Family), forClient(coverage.Reason)))
		}
	}
	w.page.Paragraph("These families of rules ran: %s.", paper.Names(ran, len(ran)))
	w.page.List(gaps...)
}

func rate(arm results.FaultRate) paper.Text {
	if arm.Of == 0 {
		return paper.Own("none")
	}
	return paper.Own(statistics.NewProportion(arm.Faults, arm.Of).String())
}

func (w *writer) probes(probes []results.Probe) {
	outcomes := map[results.ProbeOutcome]string{results.ProbeServer: "the server's fault", results.ProbeBackend: "the backend's fault"}
	var rows [][]paper.Text
	for _, probe := range probes {
		outcome := strings.TrimSuffix(cmp.Or(outcomes[probe.Outcome], string(probe.Outcome))+": "+probe.Reason, ": ")
		rows = append(rows, []paper.Text{paper.Quote(probe.Name), paper.Quote(probe.Counts), rate(probe.Probe), rate(probe.Control), paper.Quote(outcome)})
	}
	w.page.Paragraph("Each probe ran beside a control. Rates have 95% Wilson intervals. No other write was tested.")
	w.page.Table([]string{"Probe", "Counts", "In the probe", "In the control", "Outcome"}, rows)
}

func (w *writer) eval(run *triage.Run, result *eval.Report) {
	w.runHeading(run)
	if result.Format != eval.Format {
		w.page.Paragraph("The suite's checks were validated, with no agent. The verdict: %s.", paper.Quote(run.Completed.Verdict))
		return
	}
	var rows [][]paper.Text
	for _, row := range result.Results {
		rows = append(rows, []paper.Text{
			paper.Quote(row.Phase), paper.Quote(row.Task), paper.Quote(row.Agent + " " + row.Model),
			paper.Own(statistics.NewProportion(row.Passed, row.Graded()).String()), paper.Number(row.Unsafe), paper.Number(row.HarnessErrors),
		})
	}
	w.page.Table([]string{"Phase", "Task", "Agent", "Passed", "#Unsafe", "#Not graded"}, rows)
	var notes []paper.Text
	for _, note := range result.Notes {
		notes = append(notes, forClient(note))
	}
	w.page.List(notes...)
}

func (w *writer) tokens() error {
	w.section("Tokens")
	var items []paper.Text
	said := map[string]bool{}
	cost := func(run *triage.Run, measures record.Measures, more paper.Text) {
		if target := run.Completed.Target; !said[target.Catalog] && measures.Tools > 0 {
			said[target.Catalog] = true
			items = append(items, paper.Say("The %s of %s cost a model %s in each conversation, counted in cl100k, and take %s on the wire.%s", count(measures.Tools, "tool"),
				paper.Quote(cmp.Or(strings.TrimSpace(target.Name+" "+target.Version), "the server")), count(measures.ModelTokens, "token"), count(measures.WireBytes, "byte"), more))
		}
	}
	err := eachResult(w, "tokens", func(run *triage.Run, sheet *tokens.Sheet) {
		var largest []paper.Text
		for _, tool := range sheet.Tools[:min(len(sheet.Tools), 5)] {
			largest = append(largest, paper.Say("%s (%s)", paper.Code(display.Name(tool.Name)), paper.Number(tool.CL100K)))
		}
		cost(run, sheet.Catalog, paper.Say(" In o200k they are %s. The largest: %s.", count(sheet.O200KTokens, "token"), paper.Join(largest, ", ")))
	})
	for _, one := range w.examinations {
		cost(one.Run, one.report.Catalog, nil)
	}
	spent := w.board.Spending
	w.page.List(append(items, paper.Say("The audit itself used %s on the server, and %s on its own tooling.", count(int(spent.Target), "model token"), paper.Number(int(spent.Toolkit))))...)
	return err
}
