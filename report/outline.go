package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// outline is what a [Report] and a [Scan] have in common. SARIF, JUnit, Markdown
// and HTML are each written once, from it.
type outline struct {
	// Job is "audit", "probe" or "scan".
	Job string
	// Subject is the audited server's name, made visible. A scan has none.
	Subject string
	Verdict Verdict
	Depth   Depth
	Notice  string
	// Powers says what an audited server can do.
	Powers []power
	Facts  []fact
	Parts  []part
	// Findings are those of all the parts, worst first.
	Findings []ScanFinding
	Errors   []ScanError
	Waivers  []rule.Waiver
	Probes   []Probe
	blockers []blocker
	// madeUp repeats, for the formats that show no Facts, those on what the audit made up.
	madeUp []fact
	rules  map[string]*rule.Rule
}

// fact is a labelled line of visible text.
type fact struct{ Label, Text string }

// part is a server, or else what a scan found outside any one server.
type part struct {
	name     string
	coverage []Coverage
	uncalled []record.Skipped
	findings []ScanFinding
}

// entryCheck stands, in a scan's coverage, for all that is read from a server's entry.
const entryCheck = "entry"

func (r *Report) outline() *outline {
	o := &outline{Job: "audit", Subject: display.Name(r.Server.Name), Verdict: r.Verdict, Notice: rule.Visible(r.Notice), Waivers: r.Waivers, rules: r.Rules}
	if o.Probes = r.Probes; len(r.Probes) > 0 {
		o.Job = "probe"
	} else {
		o.Powers = r.powers(5)
	}
	o.Depth, o.blockers = r.Depth, r.blockers(3)
	o.madeUp = r.madeUp()
	r.summarise(o.addFact, false)
	for _, finding := range r.Findings {
		o.Findings = append(o.Findings, ScanFinding{Finding: finding})
	}
	o.Parts = []part{{name: cmp.Or(o.Subject, "server"), coverage: r.Coverage, uncalled: r.Calls.Skipped, findings: o.Findings}}
	return o
}

func (s *Scan) outline() *outline {
	o := &outline{Job: "scan", Verdict: s.Verdict, Notice: rule.Visible(s.Notice), Errors: s.Errors, rules: s.Rules}
	s.summarise(o.addFact)
	if len(s.Searched) > 0 {
		o.addFact("looked in", "%s", rule.Visible(strings.Join(s.Searched, ", ")))
	}
	for _, server := range s.Servers {
		var coverage []Coverage
		if server.Transport != "" {
			coverage = append(coverage, Coverage{Family: entryCheck, Status: Ran})
		}
		if len(server.Coverage) == 0 {
			coverage = append(coverage, Coverage{Family: "audit", Status: Skipped, Reason: cmp.Or(server.Note, "its tools and behaviour were not seen")})
		}
		name := display.Name(server.Name) + " (" + fileAndLine(server.File, server.Line) + ")"
		for _, given := range suppliedFacts(server.Supplied) {
			given.Text = name + ": " + given.Text
			o.Facts, o.madeUp = append(o.Facts, given), append(o.madeUp, given)
		}
		o.Parts = append(o.Parts, part{name: name, coverage: append(coverage, server.Coverage...), findings: server.Findings})
	}
	if len(s.Findings) > 0 {
		across := slices.Clone(s.Findings)
		for index := range across {
			across[index].Related = s.named(across[index].Related)
		}
		o.Parts = append(o.Parts, part{name: "across servers", findings: across})
	}
	for _, part := range o.Parts {
		o.Findings = append(o.Findings, part.findings...)
	}
	slices.SortStableFunc(o.Findings, func(a, b ScanFinding) int { return b.Severity.Rank() - a.Severity.Rank() })
	return o
}

func (o *outline) addFact(label, format string, args ...any) {
	o.Facts = append(o.Facts, fact{label, fmt.Sprintf(format, args...)})
}

// Headline gives the grounds of the verdict, as visible text.
func (o *outline) Headline() string {
	var blocking []rule.Finding
	for _, finding := range o.Findings {
		if o.Verdict.Blocks(finding.Finding) {
			blocking = append(blocking, finding.Finding)
		}
	}
	return o.Verdict.grounds(blocking, o.Depth)
}

func (v Verdict) grounds(blocking []rule.Finding, depth Depth) string {
	text := rule.Visible(v.Reason)
	switch v.Result {
	case Fail:
		text = fmt.Sprintf("%s at %s or above (%s)", display.Count(len(blocking), "finding"), v.Gate, display.Tally(blocking))
	case Pass:
		text = fmt.Sprintf("nothing that ran trips the gate at %s", v.Gate)
	case Incomplete:
	}
	if count := depth.headline(); count != "" {
		text += "; " + count
	}
	if v.Result == Pass && v.Scope != "" {
		text += ". This covers " + rule.Visible(v.Scope)
	}
	return text
}

// explain returns a rule's declaration. A report that was read from JSON has
// none, and gets the bare id.
func (o *outline) explain(id string) *rule.Rule {
	if known := o.rules[id]; known != nil {
		return known
	}
	return &rule.Rule{ID: id, Title: id}
}

// topic is one rule's findings of one severity, waived or not.
type topic struct {
	ID               string
	Rule             *rule.Rule
	Severity         rule.Severity
	Blocking, Waived bool
	Findings         []ScanFinding
}

// topics groups the findings, worst first and the waived last.
func (o *outline) topics() []topic {
	type key struct {
		id       string
		severity rule.Severity
		waived   bool
	}
	var groups display.Groups[key, ScanFinding]
	for _, finding := range o.Findings {
		groups.Add(key{finding.Rule, finding.Severity, finding.Waived()}, finding)
	}
	var open, waived []topic
	for group, findings := range groups.All() {
		next := topic{group.id, o.explain(group.id), group.severity, o.Verdict.Blocks(findings[0].Finding), group.waived, findings}
		if next.Waived {
			waived = append(waived, next)
		} else {
			open = append(open, next)
		}
	}
	return append(open, waived...)
}

// reach is the families that have one status for one reason.
type reach struct {
	Status Status
	// Reason and Families are visible text. In a scan, each family comes with
	// its number of servers.
	Reason, Families string
}

// Label is that of each of its families.
func (r reach) Label() string { return Coverage{Status: r.Status, Reason: r.Reason}.label() }

// Reach groups the coverage of all the parts, with what failed or did not run first.
func (o *outline) Reach() []reach {
	var groups display.Groups[reach, string]
	for _, part := range o.Parts {
		for _, family := range part.coverage {
			groups.Add(reach{Status: family.Status, Reason: rule.Visible(family.Reason)}, display.Name(family.Family))
		}
	}
	var all []reach
	for group, families := range groups.All() {
		var servers display.Groups[string, string]
		for _, family := range families {
			servers.Add(family, family)
		}
		var names []string
		for family, repeats := range servers.All() {
			if o.Job == "scan" {
				family += " (" + display.Count(len(repeats), "server") + ")"
			}
			names = append(names, family)
		}
		group.Families = strings.Join(names, ", ")
		all = append(all, group)
	}
	order := []string{"failed", "not run", "partly", "ran"}
	slices.SortStableFunc(all, func(a, b reach) int { return slices.Index(order, a.Label()) - slices.Index(order, b.Label()) })
	return all
}

// where names a finding's place, as visible text.
func where(finding ScanFinding) string {
	if finding.File == "" {
		return display.Place(finding.Tool, string(finding.Pointer))
	}
	place := fileAndLine(finding.File, finding.Line)
	if finding.Server != "" {
		place += ", server " + display.Name(finding.Server)
	}
	if finding.Tool != "" {
		place += ", tool " + display.Name(finding.Tool)
	}
	return place
}

// evidence returns a finding's word diff, or else its excerpt with the marked
// part as the one addition.
func evidence(finding ScanFinding) []rule.Edit {
	text, mark := finding.Evidence, finding.Mark
	switch {
	case len(finding.Diff) > 0:
		return finding.Diff
	case text == "":
		return nil
	case mark.Start < 0 || mark.End <= mark.Start || mark.End > len(text):
		return []rule.Edit{{Op: rule.Same, Text: text}}
	}
	return []rule.Edit{{Op: rule.Same, Text: text[:mark.Start]}, {Op: rule.Added, Text: text[mark.Start:mark.End]}, {Op: rule.Same, Text: text[mark.End:]}}
}

// asides returns what a finding holds besides its message, place and evidence.
func asides(finding ScanFinding) []fact {
	var facts []fact
	if line := finding.Source; line != nil {
		facts = append(facts, fact{"source", rule.Visible(fmt.Sprintf("%s:%d: %s", line.File, line.Line, line.Text))})
	}
	for _, related := range finding.Related {
		facts = append(facts, fact{display.Name(related.Label), display.Place(related.Tool, string(related.Pointer))})
	}
	for label, text := range display.Also(finding.Finding, len(finding.Also)) {
		facts = append(facts, fact{label, text})
	}
	if again := finding.Reproduce; again != nil {
		for index, call := range again.Sequence() {
			facts = append(facts, fact{display.Step(index), strings.TrimSpace(rule.Visible(call.Method + " " + call.Name + " " + string(call.Arguments)))})
		}
	}
	if waiver := finding.Waiver; waiver != nil {
		facts = append(facts, fact{"waiver", waiverStatus(*waiver)})
	}
	return facts
}

func waiverStatus(waiver rule.Waiver) string {
	return display.Name(string(waiver.Status)) + ", " + display.Waiver(waiver)
}

// plainLines gives a finding's place, evidence and asides to a format with no
// markup. Each line starts with a label of ours.
func plainLines(finding ScanFinding) []string {
	var lines []string
	if place := where(finding); place != "" {
		lines = append(lines, "where: "+place)
	}
	if finding.Evidence != "" {
		lines = append(lines, "evidence: "+rule.Visible(finding.Evidence))
	}
	for _, aside := range asides(finding) {
		lines = append(lines, "= "+aside.Label+": "+aside.Text)
	}
	return lines
}

// describeError gives a scan's error as one line of visible text.
func describeError(fault ScanError) string {
	text := fileAndLine(fault.File, fault.Line) + ": "
	if fault.Server != "" {
		text += display.Name(fault.Server) + ": "
	}
	return text + rule.Visible(fault.Message)
}
