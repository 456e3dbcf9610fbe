package report

import (
	_ "embed" // for the page's template
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/output/htmlpage"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

//go:embed report.html
var htmlBody string

// HTMLOptions adjust the HTML report.
type HTMLOptions struct {
	// Record is the record that was judged. With it, the page sets what each tool
	// claims beside what it did, and charts each one's cost.
	Record *record.Record
}

// WriteHTML writes the report as one page that loads nothing.
func (r *Report) WriteHTML(out io.Writer, options HTMLOptions) error {
	view := newHTMLView(r.outline())
	view.Audit, view.Blockers, view.Scored = r, view.blockers, r.Scorecard.judged() > 0
	// The calls of a probe file are not among the record's, so its tools would seem idle.
	if rec := options.Record; rec != nil && len(r.Probes) == 0 {
		view.Tools = toolViews(rec, r.Tools, view.Topics)
		view.Chart = tokenChart(view.Tools)
		view.Outside = outsideView(rec)
	}
	return view.write(out)
}

// WriteHTML writes the scan as one page that loads nothing.
func (s *Scan) WriteHTML(out io.Writer) error {
	view := newHTMLView(s.outline())
	view.Scan = s
	for _, client := range s.Clients {
		name := client.Client
		if client.Project != "" {
			name += " in " + client.Project
		}
		view.Chart.Bars = append(view.Chart.Bars, bar{name, client.ModelTokens})
		view.Chart.Longest = max(view.Chart.Longest, client.ModelTokens)
	}
	return view.write(out)
}

// htmlView is the data of report.html. One of Audit and Scan is set.
type htmlView struct {
	*outline
	Audit    *Report
	Scan     *Scan
	Blockers []blocker
	// Scored is set if any item of the scorecard was judged.
	Scored   bool
	Topics   []topic
	Families []string
	Tally    []severityCount
	// Flows counts the flow findings that are not waived. Like the verdict, Tally leaves them out.
	Flows int
	Tools []toolView
	// Outside is what the server did in no tool's call. It is nil if it was not watched.
	Outside *conduct
	Chart   chart
}

// FewTools reports whether every tool can be shown in full without burying the findings.
func (v *htmlView) FewTools() bool { return len(v.Tools) <= 4 }

type severityCount struct {
	Severity rule.Severity
	// Open leaves out the waived findings and those on flows, and All does not.
	Open, All int
}

func newHTMLView(o *outline) *htmlView {
	view := &htmlView{outline: o, Topics: o.topics()}
	for _, severity := range rule.Severities() {
		count := severityCount{Severity: severity}
		for _, topic := range view.Topics {
			if topic.Severity != severity {
				continue
			}
			switch count.All += len(topic.Findings); {
			case topic.Waived:
			case rule.Family(topic.ID) == "flow":
				view.Flows += len(topic.Findings)
			default:
				count.Open += len(topic.Findings)
			}
			view.Families = append(view.Families, rule.Family(topic.ID))
		}
		view.Tally = append(view.Tally, count)
	}
	slices.Sort(view.Families)
	view.Families = slices.Compact(view.Families)
	return view
}

func (v *htmlView) write(out io.Writer) error {
	return htmlpage.Page{Kind: v.Job + " report", Subject: v.Subject, Body: htmlBody, Data: v, Funcs: template.FuncMap{
		"where": where, "standing": display.Standing, "evidence": evidence, "asides": asides, "family": rule.Family, "fileAndLine": fileAndLine,
		"describeError": describeError, "describeWaiver": display.Waiver,
		"scoreHeadline": Scorecard.headline, "shownGrade": Scorecard.shownGrade, "basis": Scorecard.basis,
		"linkable": func(address string) bool { return strings.HasPrefix(address, "https://") },
		"arms":     Probe.arms, "attribution": Probe.attribution,
	}}.Write(out)
}

// chart is a bar chart of model tokens.
type chart struct {
	Bars    []bar
	Longest int
	// Others counts the tools that have no bar, and OtherTokens sums their cost.
	Others, OtherTokens int
}

type bar struct {
	Name   string
	Tokens int
}

func tokenChart(tools []toolView) chart {
	const mostBars = 25
	var drawn chart
	for _, tool := range slices.SortedStableFunc(slices.Values(tools), func(a, b toolView) int { return b.Tokens - a.Tokens }) {
		if len(drawn.Bars) < mostBars {
			drawn.Bars, drawn.Longest = append(drawn.Bars, bar{tool.Name, tool.Tokens}), max(drawn.Longest, tool.Tokens)
		} else {
			drawn.Others, drawn.OtherTokens = drawn.Others+1, drawn.OtherTokens+tool.Tokens
		}
	}
	return drawn
}
