// Package diff is the result of comparing two saved catalogs, in each of its forms.
package diff

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/observe/saved"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Format names the JSON form of a [Diff] and its version.
const Format = "mcpwitness.diff/1"

// Side is one of the two things compared.
type Side struct {
	Record *record.Record
	// Lock is nil unless the record was read from one.
	Lock *lock.Lock
}

// ReadSide reads a lock, a saved list of tools, a capture or a record.
func ReadSide(source io.Reader, limits limit.Limits) (side Side, err error) {
	source, isCapture := capture.Sniff(source)
	if !isCapture {
		text, err := files.ReadAll(source, limits.FileBytes)
		if err != nil {
			return side, err
		}
		if source = strings.NewReader(text); strings.HasPrefix(record.JSON(text).Get("format").Text(), "mcpwitness.lock/") {
			if side.Lock, err = lock.Decode(source, limits); err == nil {
				side.Record = side.Lock.Record()
			}
			return side, err
		}
	}
	side.Record, err = saved.Read(source, limits)
	return side, err
}

// Diff is all that differs between two sides.
type Diff struct {
	Format  string          `json:"format"`
	Changed bool            `json:"changed"`
	Old     record.Measures `json:"old"`
	New     record.Measures `json:"new"`
	// Notice says what could not be compared.
	Notice string `json:"notice,omitempty"`
	// Findings are those of the surface rules, worst first.
	Findings []rule.Finding `json:"findings"`
	// Decisions describes the approvals and waivers that differ between two locks.
	Decisions []string `json:"decisions,omitempty"`
}

// Compare grades the differences between two sides.
func Compare(before, after Side) (*Diff, error) {
	if catalog.IsEmpty(&before.Record.Catalog) && catalog.IsEmpty(&after.Record.Catalog) {
		return nil, errors.New("neither file holds a tool, prompt, resource or instructions to compare")
	}
	later := *after.Record
	later.Baseline, later.OnHost = before.Record, nil // a mismatch within one side is no change
	judged, err := mcpwitness.Judge(&later, mcpwitness.Options{Only: []string{"surface"}})
	if err != nil {
		return nil, err
	}
	judged.Findings = slices.DeleteFunc(judged.Findings, func(found rule.Finding) bool { return found.Rule == "surface/client-mismatch" })
	diff := &Diff{Format: Format, Old: before.Record.Measures, New: later.Measures, Findings: judged.Findings}
	diff.Notice = judged.Coverage[slices.IndexFunc(judged.Coverage, func(coverage report.Coverage) bool { return coverage.Family == "surface" })].Reason
	if before.Lock != nil && after.Lock != nil {
		diff.Decisions = after.Lock.DecisionsSince(before.Lock)
	}
	diff.Changed = len(diff.Findings)+len(diff.Decisions) > 0
	return diff, nil
}

func (d *Diff) headline() (verdict, detail string) {
	var parts []string
	if len(d.Findings) > 0 {
		parts = append(parts, fmt.Sprintf("%s (%s)", display.Count(len(d.Findings), "change"), display.Tally(d.Findings)))
	}
	if len(d.Decisions) > 0 {
		parts = append(parts, display.Count(len(d.Decisions), "decision"))
	}
	if !d.Changed {
		return "SAME", "no change in what was compared"
	}
	return "CHANGED", strings.Join(parts, ", ")
}

func (d *Diff) sizes() string {
	size := func(m record.Measures) string {
		return display.Count(m.Tools, "tool") + ", " + display.Count(m.ModelTokens, "model token")
	}
	if size(d.Old) == size(d.New) {
		return size(d.New)
	}
	return size(d.New) + " (was " + size(d.Old) + ")"
}

// WriteText writes every change for a terminal.
func (d *Diff) WriteText(out io.Writer, color bool) error {
	page := &display.Page{Color: color}
	style := display.Green
	if d.Changed {
		style = display.Yellow
	}
	verdict, detail := d.headline()
	page.Line("%s %s", page.Paint(style, verdict), detail)
	page.Item(2, "  %s", d.sizes())
	if d.Notice != "" {
		page.Item(2, "  %s", rule.Visible(d.Notice))
	}
	display.Findings{Verbose: true}.Write(page, d.Findings)
	if len(d.Decisions) > 0 {
		page.Line("\nThe new lock:")
	}
	for _, decision := range d.Decisions {
		page.Item(4, "  %s", decision)
	}
	_, err := page.WriteTo(out)
	return err
}

// WriteMarkdown writes every change for a pull request.
func (d *Diff) WriteMarkdown(out io.Writer) error {
	var page display.Page
	verdict, detail := d.headline()
	page.Line("### %s: %s\n\n%s", verdict, detail, d.sizes())
	if d.Notice != "" {
		page.Line("\n%s", display.MarkdownCode(d.Notice))
	}
	for _, finding := range d.Findings {
		tool := ""
		if finding.Tool != "" {
			tool = " tool " + display.MarkdownCode(display.Name(finding.Tool))
		}
		page.Line("\n- **%s** `%s`%s at %s: %s", finding.Severity, finding.Rule, tool,
			display.MarkdownCode(display.Name(string(finding.Pointer))), display.MarkdownCode(finding.Message))
		if len(finding.Diff) > 0 {
			page.Line("\n  > Text: %s", display.MarkdownDiff(finding.Diff))
		} else if finding.Evidence != "" {
			page.Line("\n  > Evidence: %s", display.MarkdownCode(finding.Evidence))
		}
	}
	if len(d.Decisions) > 0 {
		page.Line("\nThe new lock:\n")
	}
	for _, decision := range d.Decisions {
		page.Line("- %s", display.MarkdownCode(decision))
	}
	_, err := page.WriteTo(out)
	return err
}
