package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

// TextOptions adjust the terminal report.
type TextOptions struct {
	// Color turns on terminal colours.
	Color bool
	// Verbose shows every finding in full. Otherwise those of low and info
	// severity are only counted, and long runs of one rule are cut short.
	Verbose bool
}

// WriteText writes the report for a person: the verdict, what ran and what did
// not, and then the findings.
func (r *Report) WriteText(out io.Writer, options TextOptions) error {
	page := &display.Page{Color: options.Color}
	r.writeVerdict(page)
	r.writePowers(page, options.Verbose)
	r.summarise(rowsOn(page), options.Verbose)
	if r.Scorecard.judged() > 0 {
		row(page, "score", "%s", r.Scorecard.headline())
	}
	r.writeCoverage(page)
	// The verdict's count would otherwise seem to miss a finding that is shown.
	if slices.ContainsFunc(r.Findings, func(found rule.Finding) bool {
		return rule.Family(found.Rule) == "flow" && found.Severity.AtLeast(r.Verdict.Gate) && !found.Waived()
	}) {
		row(page, "gate", "flow findings never trip it, and the verdict does not count them")
	}
	for _, waiver := range r.Waivers {
		row(page, "waiver", "%s, %s", waiver.Status, display.Waiver(waiver))
	}
	for _, probe := range r.Probes {
		probe.write(page)
	}
	display.Findings{Rules: r.Rules, Gate: r.Verdict.Gate, Verbose: options.Verbose}.Write(page, r.Findings)
	r.Scorecard.write(page, options.Verbose)
	_, err := page.WriteTo(out)
	return err
}

func (r *Report) writeVerdict(page *display.Page) {
	blocking := slices.DeleteFunc(slices.Clone(r.Findings), func(finding rule.Finding) bool { return !r.Verdict.Blocks(finding) })
	style := map[Result]display.Style{Fail: display.Red, Incomplete: display.Yellow, Pass: display.Green}[r.Verdict.Result]
	page.Item(2, "%s %s", page.Paint(style, strings.ToUpper(string(r.Verdict.Result))), r.Verdict.grounds(blocking, r.Depth))
	if r.Notice != "" {
		page.Item(6, "%s %s", page.Paint(display.Yellow, "note:"), rule.Visible(r.Notice))
	}
	page.Line("")
}

func (r *Report) writePowers(page *display.Page, verbose bool) {
	most := 3
	if verbose {
		most = 1000
	}
	lines := r.powers(most)
	if len(lines) == 0 || len(r.Probes) > 0 {
		return
	}
	for _, line := range lines {
		if line.Free {
			line.What = page.Paint(display.Yellow, line.What)
		}
		row(page, line.Label, "%s", line.Text())
	}
	page.Line("")
}

func row(page *display.Page, label, format string, args ...any) {
	page.Item(11, "  %s %s", page.Paint(display.Dim, fmt.Sprintf("%-8s", label)), fmt.Sprintf(format, args...))
}

// rows takes labelled lines of visible text, which each format lays out its own way.
type rows func(label, format string, args ...any)

func rowsOn(page *display.Page) rows {
	return func(label, format string, args ...any) { row(page, label, format, args...) }
}

func (r *Report) summarise(row rows, verbose bool) {
	if server := r.Server; server != (Server{}) {
		identity := strings.TrimSpace(display.Name(cmp.Or(server.Name, "unnamed")) + " " + display.Name(server.Version))
		if server.Revision != "" {
			identity += ", revision " + display.Name(string(server.Revision))
		}
		if server.Transport != "" {
			identity += " over " + display.Name(string(server.Transport))
		}
		row("server", "%s", identity)
	}
	row("catalog", "%s, %s, %s", display.Count(r.Catalog.Tools, "tool"),
		display.Count(r.Catalog.ModelTokens, "model token"), display.Count(r.Catalog.WireBytes, "byte"))
	r.summariseExtensions(row)
	for _, given := range r.madeUp() {
		row(given.Label, "%s", given.Text)
	}
	calls := r.Calls
	if calls.Policy == "" {
		return
	}
	row("policy", "%s, %s", display.Name(string(calls.Policy)), display.Name(calls.Reason))
	called := fmt.Sprintf("%s of %s", display.Number(calls.Tools), display.Count(r.Catalog.Tools, "tool"))
	if failed := calls.Tools - calls.Succeeded; failed > 0 {
		called += fmt.Sprintf(" (%s did not succeed)", display.Number(failed))
	}
	if calls.Resources+calls.Prompts > 0 {
		called += fmt.Sprintf(", %s, %s", display.Count(calls.Resources, "resource"), display.Count(calls.Prompts, "prompt"))
	}
	row("called", "%s", called)
	if calls.Probed > 0 {
		row("probed", "%s, for escapes", display.Count(calls.Probed, "argument"))
	}
	if ran := r.Depth.codeRun(); ran != "" {
		row("code", "%s", ran)
	}

	most := 3
	if verbose {
		most = len(r.Tools) + len(calls.Skipped)
	}
	for _, blocked := range r.blockers(most) {
		row("no work", "%s", blocked.Problem)
		row("to fix", "%s", blocked.Remedy)
	}
	var uncalled display.Groups[string, string]
	for _, skipped := range calls.Skipped {
		uncalled.Add(skipped.Reason, display.Name(skipped.Tool))
	}
	for reason, tools := range uncalled.All() {
		row("left out", "%s: %s", rule.Visible(reason), display.List(tools, most))
	}
}

func (r *Report) writeCoverage(page *display.Page) {
	type key struct{ label, reason string }
	var ran []string
	var gaps display.Groups[key, string]
	for _, coverage := range r.Coverage {
		if coverage.Status == Ran {
			ran = append(ran, coverage.Family)
		}
		if coverage.Reason != "" {
			gaps.Add(key{coverage.label(), coverage.Reason}, display.Name(coverage.Family))
		}
	}
	row(page, "ran", "%s", cmp.Or(strings.Join(ran, ", "), "nothing"))
	for gap, families := range gaps.All() {
		row(page, gap.label, "%s: %s", strings.Join(families, ", "), rule.Visible(gap.reason))
	}
}
