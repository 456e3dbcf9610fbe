package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

// WriteMarkdown writes the report for a pull request or a job summary. It fits in
// one GitHub comment, and says what it left out to do so.
func (r *Report) WriteMarkdown(out io.Writer) error {
	o := r.outline()
	if r.Scorecard.judged() > 0 {
		o.addFact("scorecard", "%s", r.Scorecard.headline())
	}
	return o.writeMarkdown(out)
}

// WriteMarkdown writes the scan as [Report.WriteMarkdown] writes a report.
func (s *Scan) WriteMarkdown(out io.Writer) error { return s.outline().writeMarkdown(out) }

// A GitHub comment holds 65,536 characters. These are the bytes that each kind of
// section may take; there are five lists, the probes among them.
const (
	markdownListRoom     = 4_000
	markdownTableRoom    = 16_000
	markdownFindingsRoom = 22_000
)

// Whatever may hold a server's words goes in a code span, and never in a table,
// whose cells end at a bar even there.
func (o *outline) writeMarkdown(out io.Writer) error {
	var page strings.Builder
	fmt.Fprintf(&page, "## %s\n\n", strings.TrimSpace("mcpwitness "+o.Job+" "+display.MarkdownCode(o.Subject)))
	headline := o.Headline()
	if o.Verdict.Result == Incomplete {
		headline = clipped(headline)
	}
	fmt.Fprintf(&page, "**%s:** %s\n\n", strings.ToUpper(string(o.Verdict.Result)), headline)
	if o.Notice != "" {
		fmt.Fprintf(&page, "> **Note:** %s\n\n", display.MarkdownCode(o.Notice))
	}
	var powers []string
	for _, line := range o.Powers {
		powers = append(powers, bullet(line.Label, clipped(line.Text())))
	}
	if writeWithin(&page, powers, markdownListRoom, "line"); len(powers) > 0 {
		page.WriteString("\n")
	}
	topics := o.topics()
	writeMarkdownTable(&page, topics)
	writeMarkdownProbes(&page, o.Probes)

	var facts, coverage, faults []string
	for _, fact := range o.Facts {
		facts = append(facts, bullet(fact.Label, clipped(fact.Text)))
	}
	for _, waiver := range o.Waivers {
		facts = append(facts, bullet("waiver", clipped(waiverStatus(waiver))))
	}
	for _, reach := range o.Reach() {
		coverage = append(coverage, bullet(reach.Label(), strings.TrimSuffix(display.MarkdownProse(reach.Families)+": "+clipped(reach.Reason), ": ")))
	}
	for _, fault := range o.Errors {
		faults = append(faults, bullet("error", clipped(describeError(fault))))
	}
	for _, list := range [][]string{facts, faults, coverage} {
		writeWithin(&page, list, markdownListRoom, "line")
	}
	page.WriteString("\n")
	writeMarkdownFindings(&page, topics)
	_, err := io.WriteString(out, strings.TrimRight(display.Defuse(page.String(), "# #"), "\n")+"\n")
	return err
}

func bullet(label, markdown string) string { return "- **" + label + ":** " + markdown + "\n" }

// clipped returns the start of a text as a code span.
func clipped(text string) string {
	const longest = 500
	return display.MarkdownCode(display.Clip(text, longest))
}

// writeWithin writes as many lines as fit in room, and counts the rest.
func writeWithin(page *strings.Builder, lines []string, room int, noun string) {
	for index, line := range lines {
		if room -= len(line); room < 0 {
			fmt.Fprintf(page, "\n*Left out for length: %s.*\n\n", display.Count(len(lines)-index, noun))
			return
		}
		page.WriteString(line)
	}
}

func writeMarkdownTable(page *strings.Builder, topics []topic) {
	if len(topics) == 0 {
		return
	}
	var lines []string
	for _, topic := range topics {
		severity := display.MarkdownProse(string(topic.Severity))
		if topic.Blocking {
			severity = "**" + severity + "**"
		} else if topic.Waived {
			severity += ", waived"
		}
		lines = append(lines, fmt.Sprintf("| %s | %s | %s | %s |\n", severity, strings.ReplaceAll(display.MarkdownCode(topic.ID), "|", `\|`),
			display.MarkdownProse(topic.Rule.Title), display.Number(len(topic.Findings))))
	}
	page.WriteString("| Severity | Rule | Fault | Count |\n|---|---|---|--:|\n")
	writeWithin(page, lines, markdownTableRoom, "rule")
	page.WriteString("\n")
}

func writeMarkdownProbes(page *strings.Builder, probes []Probe) {
	var lines []string
	for _, probe := range probes {
		lines = append(lines, fmt.Sprintf("- probe %s, %s: **%s**\n", clipped(probe.Name), display.MarkdownProse(probe.Counts), display.MarkdownProse(probe.attribution())))
		for _, arm := range probe.arms() {
			lines[len(lines)-1] += fmt.Sprintf("  - %s: %s, in %d of %s\n", arm.Label, arm.figures(), arm.FaultyTrials, display.Count(arm.Trials, "trial"))
		}
	}
	writeWithin(page, lines, markdownListRoom, "probe")
}

// writeMarkdownFindings shows a few findings of each rule, so that one noisy rule
// does not crowd out the others. Those that neither trip the gate nor differ from a baseline are folded.
func writeMarkdownFindings(page *strings.Builder, topics []topic) {
	const mostOfOneRule = 5
	var open, folded strings.Builder
	unshown, foldedCount := 0, 0
	for _, topic := range topics {
		shown := topic.Findings[:min(len(topic.Findings), mostOfOneRule)]
		section := markdownTopic(topic, shown)
		switch {
		case open.Len()+folded.Len()+len(section) > markdownFindingsRoom:
			shown = nil
		case topic.Blocking, rule.Family(topic.ID) == "surface" && !topic.Waived:
			open.WriteString(section)
		default:
			folded.WriteString(section)
			foldedCount += len(shown)
		}
		unshown += len(topic.Findings) - len(shown)
	}
	page.WriteString(open.String())
	if foldedCount > 0 {
		fmt.Fprintf(page, "<details>\n<summary>Not tripping the gate: %s</summary>\n\n%s</details>\n\n", display.Count(foldedCount, "finding"), &folded)
	}
	if unshown > 0 {
		fmt.Fprintf(page, "*Left out for length: the details of %s. The JSON and HTML reports have them all.*\n", display.Count(unshown, "finding"))
	}
}

func markdownTopic(topic topic, shown []ScanFinding) string {
	var out strings.Builder
	fmt.Fprintf(&out, "### %s (%s)\n\n", display.MarkdownCode(topic.ID), display.MarkdownProse(string(topic.Severity)))
	if topic.Rule.Fix != "" {
		fmt.Fprintf(&out, "%s **Fix:** %s\n\n", display.MarkdownProse(topic.Rule.Why), display.MarkdownProse(topic.Rule.Fix))
	}
	for _, finding := range shown {
		fmt.Fprintf(&out, "- %s (%s)\n", clipped(finding.Message), display.MarkdownProse(display.Standing(finding.Finding)))
		if place := where(finding); place != "" {
			fmt.Fprintf(&out, "  - where: %s\n", clipped(place))
		}
		if edits := evidence(finding); edits != nil {
			fmt.Fprintf(&out, "  - evidence: %s\n", display.MarkdownDiff(edits))
		}
		for _, aside := range asides(finding) {
			fmt.Fprintf(&out, "  - %s\n", clipped(aside.Label+": "+aside.Text))
		}
	}
	return out.String() + "\n"
}
