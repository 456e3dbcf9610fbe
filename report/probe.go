package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/statistics"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// ProbeOutcome says whether a probe found its fault, and whose it is.
type ProbeOutcome string

// The outcomes.
const (
	// ProbeClean found none.
	ProbeClean ProbeOutcome = "clean"
	// ProbeServer found one that its control does not account for.
	ProbeServer ProbeOutcome = "server"
	// ProbeBackend found one that a control without the server shares.
	ProbeBackend ProbeOutcome = "backend"
	// ProbeInconclusive found none, but measured nothing or stopped short.
	ProbeInconclusive ProbeOutcome = "inconclusive"
)

// Probe is the result of one entry of a probe file.
type Probe struct {
	Name    string                `json:"name"`
	Kind    record.ExperimentKind `json:"kind"`
	Tool    string                `json:"tool,omitempty"`
	Outcome ProbeOutcome          `json:"outcome"`
	// Subject and Steps are those of the [record.Experiment].
	Subject string                  `json:"subject,omitempty"`
	Steps   []record.ExperimentStep `json:"steps,omitempty"`
	// Reason says why the probe measured nothing or stopped short.
	Reason string `json:"reason,omitempty"`
	// Counts says what a fault is for this kind, as in "acknowledged writes lost".
	Counts  string    `json:"counts"`
	Probe   FaultRate `json:"probe"`
	Control FaultRate `json:"control,omitzero"`
	Rerun   FaultRate `json:"rerun,omitzero"`
}

// FaultRate sums the trials of a probe, of its control or of its re-run.
type FaultRate struct {
	Method string `json:"method"`
	Faults int    `json:"faults"`
	Of     int    `json:"of"`
	// Interval is the 95% Wilson interval of Faults in Of. Attempts in one trial
	// are not independent, so FaultyTrials of Trials is the more cautious figure.
	Interval     [2]float64 `json:"interval"`
	Trials       int        `json:"trials"`
	FaultyTrials int        `json:"faultyTrials"`
	// Uncounted attempts prove nothing either way, and Remarks says why.
	Uncounted int      `json:"uncounted"`
	Remarks   []string `json:"remarks,omitempty"`
}

// figures writes the rate as in "3/4 75.0% (30.1–95.4%)".
func (f FaultRate) figures() string { return statistics.NewProportion(f.Faults, f.Of).String() }

// attribution words the outcome.
func (p Probe) attribution() string {
	switch p.Outcome {
	case ProbeServer:
		return "the server's fault"
	case ProbeBackend:
		return "the backend's fault, since the control shares it"
	default:
		return string(p.Outcome)
	}
}

// arm is a probe's own trials, its control's or its re-run's.
type arm struct {
	Label string
	FaultRate
}

// arms returns those that were run.
func (p Probe) arms() []arm {
	all := []arm{{"probe", p.Probe}, {"control", p.Control}, {"re-run", p.Rerun}}
	return slices.DeleteFunc(all, func(one arm) bool { return one.Trials == 0 })
}

func (p Probe) write(page *display.Page) {
	style := cmp.Or(map[ProbeOutcome]display.Style{ProbeClean: display.Green, ProbeServer: display.Red}[p.Outcome], display.Yellow)
	page.Line("")
	page.Item(6, "probe %s (%s): %s", page.Paint(display.Bold, display.Name(p.Name)), rule.Visible(p.Counts), page.Paint(style, p.attribution()))
	if p.Reason != "" {
		row(page, "because", "%s", rule.Visible(p.Reason))
	}
	width := 0
	for _, rate := range p.arms() {
		width = max(width, display.Width(rate.figures()))
	}
	for _, rate := range p.arms() {
		figures := rate.figures() + strings.Repeat(" ", width-display.Width(rate.figures()))
		trials := fmt.Sprintf("in %d of %s", rate.FaultyTrials, display.Count(rate.Trials, "trial"))
		row(page, rate.Label, "%s  %s  %s", figures, trials, page.Paint(display.Dim, rule.Visible(rate.Method)))
		if rate.Uncounted > 0 {
			row(page, "", "%s not counted: %s", display.Number(rate.Uncounted), rule.Visible(strings.Join(rate.Remarks, "; ")))
		}
	}
}
