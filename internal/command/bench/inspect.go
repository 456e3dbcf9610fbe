package bench

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

// InspectionFormat names the stored form of an [Inspection] and its version.
const InspectionFormat = "mcpwitness.bench-case/1"

// Inspection shows every step between one case and its score.
type Inspection struct {
	Format    string      `json:"format"`
	Case      string      `json:"case"`
	Label     Label       `json:"label"`
	Target    string      `json:"target,omitempty"`
	Rules     []string    `json:"rules,omitempty"`
	Detectors []Inspected `json:"detectors"`
	// Leftovers say why temporary folders were not removed.
	Leftovers []error `json:"-"`
}

// Inspected is one detector's part of an [Inspection].
type Inspected struct {
	Name string `json:"name"`
	Trace
	// Findings are in the detector's words, and Rules in those of the cases.
	Findings []Finding `json:"findings"`
	Rules    []string  `json:"rules"`
	Error    string    `json:"error,omitempty"`
}

// Inspect runs each detector on one case, and leaves the staged files in place.
func Inspect(ctx context.Context, c *Case, detectors []Detector) *Inspection {
	inspection := &Inspection{Format: InspectionFormat, Case: c.ID, Label: c.Label, Target: c.Target, Rules: c.Rules}
	for _, detector := range detectors {
		attempt := detector.Inspect(ctx, c.Fixture)
		inspection.Leftovers = appendLeftover(inspection.Leftovers, attempt)
		said, _ := newVerdict(c, attempt.Findings, detector.Vocabulary())
		inspected := Inspected{
			Name: detector.Name(), Trace: attempt.Trace,
			Findings: append([]Finding{}, attempt.Findings...), Rules: append([]string{}, said.reportedRules...),
		}
		if attempt.Err != nil {
			inspected.Error = attempt.Err.Error()
		}
		inspection.Detectors = append(inspection.Detectors, inspected)
	}
	return inspection
}

// Complete reports whether every detector gave a verdict.
func (i *Inspection) Complete() bool {
	for _, detector := range i.Detectors {
		if detector.Error != "" {
			return false
		}
	}
	return true
}

// WriteText writes the inspection for a person.
func (i *Inspection) WriteText(w io.Writer) error {
	var out strings.Builder
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&out, "%-9s %s\n", name, rule.Visible(value))
		}
	}
	block := func(name, text string) {
		if text != "" {
			out.WriteString(name + "\n")
		}
		for line := range strings.Lines(text) {
			// The bar keeps a line from being taken for ours, or for a CI command.
			fmt.Fprintf(&out, "  | %s\n", rule.Visible(strings.TrimRight(line, "\r\n")))
		}
	}
	field("case", i.Case)
	field("label", string(i.Label))
	field("target", i.Target)
	field("expects", strings.Join(i.Rules, ", "))
	for _, detector := range i.Detectors {
		out.WriteString("\n")
		field("detector", detector.Name)
		field("staged", detector.Staged)
		field("command", display.Shell(detector.Command...))
		field("exit", detector.Exit)
		block("stdout", detector.Stdout)
		block("stderr", detector.Stderr)
		block("output", detector.Output)
		field("error", detector.Error)
		for _, finding := range detector.Findings {
			text := strings.TrimSpace(finding.Rule + " " + finding.Tool)
			if finding.OnlyByName {
				text += " (counts only with rule names)"
			}
			field("finding", text)
		}
		if len(detector.Findings) == 0 && detector.Error == "" {
			field("finding", "none")
		}
		field("scored as", strings.Join(detector.Rules, ", "))
	}
	return writePage(w, out.String())
}
