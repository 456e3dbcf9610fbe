package display

import (
	"fmt"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/worddiff"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Findings writes findings as a compiler writes errors: the place, the excerpt
// with the evidence marked, why it matters and the fix.
type Findings struct {
	// Rules explain the findings, by id.
	Rules map[string]*rule.Rule
	// Gate lets low and info findings be shown when they trip it.
	Gate rule.Severity
	// Verbose shows everything.
	Verbose bool
	// Place, if set, writes where a finding is, in place of its tool and pointer.
	Place func(rule.Finding) string
}

// Write adds the findings, which must be ordered worst first.
func (f Findings) Write(page *Page, findings []rule.Finding) {
	type heading struct {
		severity rule.Severity
		rule     string
	}
	var shown Groups[heading, rule.Finding]
	var heldBack []rule.Finding
	for _, finding := range findings {
		if finding.Waived() && !f.Verbose {
			continue
		}
		if f.Verbose || finding.Severity.AtLeast(rule.Medium) || finding.Severity.AtLeast(f.Gate) || isChange(finding) {
			shown.Add(heading{finding.Severity, finding.Rule}, finding)
		} else {
			heldBack = append(heldBack, finding)
		}
	}
	for _, group := range shown.All() {
		f.writeRule(page, group)
	}
	if len(heldBack) > 0 {
		page.Line("")
		page.Line("Also %s; --verbose shows them:", Tally(heldBack))
		page.Paragraph("  ", ruleCounts(heldBack))
	}
}

// isChange is true of what is always shown: whoever gives a baseline wants to see all
// that changed, however little.
func isChange(finding rule.Finding) bool { return rule.Family(finding.Rule) == "surface" }

// Tally counts findings by severity, as in "1 high, 2 medium".
func Tally(findings []rule.Finding) string {
	var bySeverity Groups[rule.Severity, rule.Finding]
	for _, finding := range findings {
		bySeverity.Add(finding.Severity, finding)
	}
	var parts []string
	for severity, group := range bySeverity.All() {
		parts = append(parts, Number(len(group))+" "+string(severity))
	}
	return strings.Join(parts, ", ")
}

func ruleCounts(findings []rule.Finding) string {
	var byRule Groups[string, rule.Finding]
	for _, finding := range findings {
		byRule.Add(finding.Rule, finding)
	}
	var parts []string
	for id, group := range byRule.All() {
		if len(group) > 1 {
			id += "(" + Number(len(group)) + ")"
		}
		parts = append(parts, id)
	}
	return strings.Join(parts, ", ")
}

// writeRule writes one rule's findings of one severity, each cause once.
func (f Findings) writeRule(page *Page, findings []rule.Finding) {
	const mostCauses = 8
	type cause struct{ message, marked, diff, alone string }
	var causes Groups[cause, rule.Finding]
	for _, finding := range findings {
		if mark := finding.Mark; mark.Start < 0 || mark.End < mark.Start || mark.End > len(finding.Evidence) {
			finding.Mark = rule.Span{} // a report that was read from JSON may hold anything
		}
		key := cause{message: finding.Message, marked: finding.Evidence[finding.Mark.Start:finding.Mark.End]}
		if key.diff, _ = worddiff.Inline(finding.Diff); finding.Waiver != nil || len(finding.Also) > 0 {
			key.alone = finding.Fingerprint
		}
		causes.Add(key, finding)
	}
	var unshown []rule.Finding
	written := 0
	page.Line("")
	for _, repeats := range causes.All() {
		if written++; written > mostCauses && !f.Verbose && !isChange(repeats[0]) {
			unshown = append(unshown, repeats...)
		} else {
			f.writeCause(page, repeats)
		}
	}
	if len(unshown) > 0 {
		page.Item(5, "   %s %s more, which --verbose shows: %s", page.Paint(Dim, "= and"), Number(len(unshown)), f.places(unshown))
	}
	if explained := f.Rules[findings[0].Rule]; explained != nil {
		page.Paragraph("   = why: ", explained.Why)
		page.Paragraph("   = fix: ", explained.Fix)
	}
}

func (f Findings) writeCause(page *Page, repeats []rule.Finding) {
	first := repeats[0]
	style := StyleOf(first.Severity)
	page.Item(6, "%s %s %s", page.Paint(style, fmt.Sprintf("%s[%s]", first.Severity, first.Rule)),
		page.Paint(Bold, first.Message), page.Paint(Dim, "("+Standing(first)+")"))
	where := Place(first.Tool, string(first.Pointer))
	if f.Place != nil {
		where = f.Place(first)
	}
	page.Line("  %s %s", page.Paint(Blue, "-->"), where)
	if len(first.Diff) > 0 {
		writeDiff(page, first.Diff)
	} else {
		writeEvidence(page, first.Evidence, first.Mark, style)
	}
	if line := first.Source; line != nil {
		page.Line("  %s %s:%d", page.Paint(Blue, "-->"), rule.Visible(line.File), line.Line)
		writeEvidence(page, rule.Visible(line.Text), rule.Span{}, style)
	}
	if waiver := first.Waiver; waiver != nil {
		page.Item(5, "   %s %s, %s", page.Paint(Dim, "= waiver:"), waiver.Status, Waiver(*waiver))
	}
	for _, related := range first.Related {
		page.Item(5, "   %s %s", page.Paint(Dim, "= "+rule.Visible(related.Label)+":"), Place(related.Tool, string(related.Pointer)))
	}
	if again := first.Reproduce; again != nil {
		for index, call := range again.Sequence() {
			page.Line("   %s %s %s %s", page.Paint(Dim, "= "+Step(index)+":"), call.Method, Name(call.Name), rule.Visible(string(call.Arguments)))
		}
	}
	most := 4
	if f.Verbose {
		most = len(first.Also)
	}
	for label, text := range Also(first, most) {
		page.Item(5, "   %s %s", page.Paint(Dim, "= "+label+":"), text)
	}
	if len(repeats) > 1 {
		page.Item(5, "   %s %s", page.Paint(Dim, "= also in:"), f.places(repeats[1:]))
	}
}

// Step labels a call in a reproduction.
func Step(index int) string {
	if index == 0 {
		return "reproduce"
	}
	return "then"
}

// Place names a place in a record, and the tool that it belongs to if there is one.
func Place(tool, pointer string) string {
	if tool == "" {
		return Name(pointer)
	}
	return fmt.Sprintf("tool %s at %s", Name(tool), Name(pointer))
}

func (f Findings) places(findings []rule.Finding) string {
	names := make([]string, len(findings))
	for index, finding := range findings {
		names[index] = Name(string(finding.Pointer))
		if finding.Tool != "" {
			names[index] = Name(finding.Tool) + " (" + names[index] + ")"
		}
		if f.Place != nil {
			names[index] = f.Place(finding)
		}
	}
	if f.Verbose || isChange(findings[0]) {
		return strings.Join(names, ", ")
	}
	return List(names, 4)
}

// writeEvidence wraps an excerpt, and draws carets under the marked part of each
// of its lines.
func writeEvidence(page *Page, evidence string, mark rule.Span, style Style) {
	gutter := page.Paint(Blue, "   |")
	for start := 0; start < len(evidence); {
		end := start + lineEnd(evidence[start:], Columns-len("   | "))
		from, to := min(max(mark.Start, start), end), min(max(mark.End, start), end)
		before, marked := evidence[start:from], evidence[from:to]
		page.Line("%s %s%s%s", gutter, before, page.Paint(style, marked), evidence[to:end])
		if carets := Width(strings.TrimRight(marked, " ")); carets > 0 {
			page.Line("%s %s%s", gutter, strings.Repeat(" ", Width(before)), page.Paint(style, strings.Repeat("^", carets)))
		}
		start = end
	}
}

// lineEnd returns how much of text fits in a line, ending at a space or between
// written-out characters if it can.
func lineEnd(text string, columns int) int {
	lastBreak := 0
	for at, char := range text {
		if char == '⟨' && at > 0 {
			lastBreak = at
		}
		if columns -= Width(string(char)); columns < 0 {
			if lastBreak > at/2 {
				return lastBreak
			}
			return at
		}
		if char == ' ' {
			lastBreak = at + 1
		}
	}
	return len(text)
}
