package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

// WriteJUnit writes the report as JUnit XML. A finding that trips the gate is a
// failure, a family that ran without one passes, and what did not run is skipped.
func (r *Report) WriteJUnit(out io.Writer) error { return r.outline().writeJUnit(out) }

// WriteJUnit writes the scan as JUnit XML, with a suite for each server.
func (s *Scan) WriteJUnit(out io.Writer) error { return s.outline().writeJUnit(out) }

type junitFile struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suites []*junitSuite `xml:"testsuite"`
}

type junitTotals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitSuite struct {
	junitTotals
	Cases  []junitCase `xml:"testcase"`
	Output string      `xml:"system-out,omitempty"`

	named map[string]int
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

func (t *junitTotals) count(test junitCase) {
	switch t.Tests++; {
	case test.Failure != nil:
		t.Failures++
	case test.Error != nil:
		t.Errors++
	case test.Skipped != nil:
		t.Skipped++
	}
}

func newJUnitSuite(name string) *junitSuite {
	return &junitSuite{junitTotals: junitTotals{Name: name}, named: map[string]int{}}
}

// add numbers a repeated name, since some readers keep only one case of a name.
func (s *junitSuite) add(test junitCase) {
	if s.named[test.Name]++; s.named[test.Name] > 1 {
		test.Name += fmt.Sprintf(" (%d)", s.named[test.Name])
	}
	test.Class = s.Name
	s.Cases = append(s.Cases, test)
	s.count(test)
}

func (o *outline) writeJUnit(out io.Writer) error {
	file := junitFile{junitTotals: junitTotals{Name: "mcpwitness " + o.Job}}
	for _, part := range o.Parts {
		file.Suites = append(file.Suites, o.junitPart(part))
	}
	job := newJUnitSuite(file.Name)
	if o.Verdict.Result == Incomplete {
		job.add(junitCase{Name: "complete", Error: &junitOutcome{Message: o.Headline()}})
	}
	for _, probe := range o.Probes {
		// A probe that found a fault stands as its finding.
		if name := "probe " + display.Name(probe.Name); probe.Outcome == ProbeClean {
			job.add(junitCase{Name: name})
		} else if probe.Outcome == ProbeInconclusive {
			job.add(junitCase{Name: name, Skipped: &junitOutcome{Message: rule.Visible(probe.Reason)}})
		}
	}
	for _, fault := range o.Errors {
		job.add(junitCase{Name: "check " + rule.Visible(fault.File), Error: &junitOutcome{Message: describeError(fault)}})
	}
	for _, blocked := range o.blockers {
		job.add(junitCase{Name: "exercise the tools", Skipped: &junitOutcome{Message: blocked.Problem, Text: "to fix: " + blocked.Remedy}})
	}
	job.Output = "verdict: " + string(o.Verdict.Result) + ", " + o.Headline()
	for _, line := range o.Powers {
		job.Output += "\n" + line.Label + ": " + line.Text()
	}
	if ran := o.Depth.codeRun(); ran != "" {
		job.Output += "\n" + ran
	}
	if o.Notice != "" {
		job.Output += "\nnote: " + o.Notice
	}
	for _, given := range o.madeUp {
		job.Output += "\n" + given.Label + ": " + given.Text
	}
	file.Suites = append(file.Suites, job)
	for _, suite := range file.Suites {
		for _, test := range suite.Cases {
			file.count(test)
		}
	}
	encoded, err := xml.MarshalIndent(file, "", "  ")
	if err != nil {
		return err
	}
	// Jenkins and GitLab would attach the file that such a mark names.
	text := strings.ReplaceAll(string(encoded), "[[ATTACHMENT|", "[ [ATTACHMENT|")
	_, err = io.WriteString(out, xml.Header+display.Defuse(text, "# #")+"\n")
	return err
}

func (o *outline) junitPart(part part) *junitSuite {
	suite := newJUnitSuite(part.name)
	var belowGate []string
	faulted := map[string]bool{}
	for _, finding := range part.findings {
		name := rule.Visible(finding.Rule)
		if finding.Tool != "" {
			name += " in " + display.Name(finding.Tool)
		}
		switch {
		case o.Verdict.Blocks(finding.Finding):
			faulted[rule.Family(finding.Rule)], faulted[entryCheck] = true, true
			suite.add(junitCase{Name: name, Failure: &junitOutcome{rule.Visible(finding.Message), string(finding.Severity), o.junitDetail(finding)}})
		case finding.Waived():
			suite.add(junitCase{Name: name, Skipped: &junitOutcome{Message: "waived: " + rule.Visible(finding.Waiver.Reason)}})
		default:
			belowGate = append(belowGate, o.junitDetail(finding))
		}
	}
	suite.Output = strings.Join(belowGate, "\n\n")
	for _, family := range part.coverage {
		name, why := display.Name(family.Family), &junitOutcome{Message: rule.Visible(family.Reason)}
		switch {
		case family.Status == Failed:
			suite.add(junitCase{Name: name, Error: why})
		case family.Status != Ran:
			suite.add(junitCase{Name: name, Skipped: why})
		default:
			if !faulted[family.Family] && !family.Shallow {
				suite.add(junitCase{Name: name})
			}
			if family.Reason != "" {
				suite.add(junitCase{Name: name + ", the part not seen", Skipped: why})
			}
		}
	}
	for _, tool := range part.uncalled {
		suite.add(junitCase{Name: "call " + display.Name(tool.Tool), Skipped: &junitOutcome{Message: rule.Visible(tool.Reason)}})
	}
	return suite
}

func (o *outline) junitDetail(finding ScanFinding) string {
	heading := fmt.Sprintf("%s[%s] %s (%s)", finding.Severity, finding.Rule, finding.Message, finding.Confidence)
	lines := append([]string{rule.Visible(heading)}, plainLines(finding)...)
	if explained := o.explain(finding.Rule); explained.Fix != "" {
		lines = append(lines, "why: "+rule.Visible(explained.Why), "fix: "+rule.Visible(explained.Fix))
	}
	return strings.Join(lines, "\n")
}
