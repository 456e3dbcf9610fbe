package lock

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Review is a conversation in which a person decides on each subject that is not
// approved, each finding that trips the gate, and then the grants.
type Review struct {
	In    io.Reader
	Out   io.Writer
	Color bool
	// Report holds the findings, with the changes since the last lock among them.
	Report *report.Report
	// Judged is the catalog into which they point.
	Judged *record.Catalog
	Now    time.Time
	// Propose, if set, gives the grants to ask about. ParseGrant checks one that the reviewer types.
	Propose    func(*Lock) Proposal
	ParseGrant func(Access, string) (Grant, error)

	answers *bufio.Scanner
}

var errQuit = errors.New("the review was ended early")

// Run asks the questions and puts the answers in the lock. Quitting, or the end
// of the input, keeps the answers so far and decides nothing more.
func (r *Review) Run(l *Lock) error {
	r.answers = bufio.NewScanner(r.In)
	bySubject := map[Subject][]rule.Finding{}
	subjects := l.Subjects()
	for _, subject := range subjects {
		bySubject[subject] = nil
	}
	for _, finding := range rule.Ungroup(r.Report.Findings...) {
		subject := r.subjectOf(finding)
		if _, asked := bySubject[subject]; !asked {
			subject, finding.Tool = Tool(""), ""
		}
		bySubject[subject] = append(bySubject[subject], finding)
	}
	var err error
	for _, subject := range append([]Subject{Tool("")}, subjects...) {
		if err = r.consider(l, subject, bySubject[subject]); err != nil {
			break
		}
	}
	if err == nil {
		err = r.considerGrants(l)
	}
	if errors.Is(err, errQuit) {
		return nil
	}
	return err
}

// subjectOf returns what a finding is about. It names a prompt or a template only by its pointer.
func (r *Review) subjectOf(finding rule.Finding) Subject {
	if steps := finding.Pointer.Steps(); finding.Tool == "" && len(steps) > 1 {
		section := record.Section(steps[0])
		if index, err := strconv.ParseUint(steps[1], 10, 31); err == nil && prefixes[section] != "" && int(index) < len(*r.Judged.List(section)) {
			return Subject{section, r.Judged.Item(section, int(index)).Name}
		}
	}
	return Tool(finding.Tool)
}

// Open returns the findings that trip the gate and that a waiver could accept.
func (l *Lock) Open(verdict report.Verdict, findings []rule.Finding, now time.Time) []rule.Finding {
	waived := map[string]bool{}
	for _, waiver := range l.Waivers {
		waived[waiver.Fingerprint] = !waiver.Expired(now)
	}
	unwaived := slices.DeleteFunc(rule.Ungroup(findings...), func(finding rule.Finding) bool { return !Waivable(finding) || waived[finding.Fingerprint] })
	return slices.DeleteFunc(rule.Group(unwaived), func(finding rule.Finding) bool { return !verdict.Blocks(finding) })
}

// Waivable is false for a change since the last lock: locking is what accepts that.
func Waivable(finding rule.Finding) bool {
	return !slices.Contains([]string{"surface/added", "surface/removed", "surface/changed", "surface/breaking", "surface/code"}, finding.Rule)
}

// consider reviews one subject or, for the empty name, the rest of the server.
func (r *Review) consider(l *Lock, subject Subject, findings []rule.Finding) error {
	name := subject.Name
	open := l.Open(r.Report.Verdict, findings, r.Now)
	undecided := name != "" && !l.Approves(subject)
	if name != "" && !undecided && len(open) == 0 {
		return nil
	}
	page := &display.Page{Color: r.Color}
	page.Line("")
	if name == "" {
		page.Line("%s", page.Paint(display.Bold, "server "+display.Name(cmp.Or(l.Server.Name, "with no name"))))
		if l.Instructions != nil {
			quote(page, "instructions", l.Instructions.Definition)
		}
		for _, item := range slices.Concat(l.SkillFiles, l.AppPages) {
			quote(page, item.Name, cmp.Or(item.Definition.Get("text"), item.Definition))
		}
		writeUsed(page, l.Server.Used)
	} else {
		page.Line("%s", page.Paint(display.Bold, subject.Noun()+" "+display.Name(name)))
		for _, item := range l.entries(subject) {
			for key, value := range item.Definition.Members() {
				if key != "name" && key != "icons" {
					quote(page, key, value)
				}
			}
			if subject.Section == record.Tools {
				writeUsed(page, item.Used)
				r.writeCapabilities(page, name)
			}
		}
	}
	display.Findings{Rules: r.Report.Rules, Gate: r.Report.Verdict.Gate, Verbose: true}.Write(page, slices.DeleteFunc(rule.Group(findings), func(finding rule.Finding) bool {
		return !finding.Severity.AtLeast(rule.Medium) && len(finding.Diff) == 0 && !r.Report.Verdict.Blocks(finding)
	}))
	page.Line("")
	if _, err := page.WriteTo(r.Out); err != nil {
		return err
	}
	if undecided {
		approved, err := r.confirm("Approve " + display.Name(subject.String()))
		if err != nil {
			return err
		}
		setApproved(l.entries(subject), approved)
	}
	for _, finding := range open {
		if err := r.offerWaiver(l, finding); err != nil {
			return err
		}
	}
	return nil
}

// quote shows the whole of a value, since approval covers all of it.
func quote(page *display.Page, key string, value record.JSON) {
	page.Line("  %s", page.Paint(display.Dim, "- "+display.Name(key)))
	page.Quote(rule.Visible(cmp.Or(value.Text(), string(value))))
}

func writeUsed(page *display.Page, used *record.Footprint) {
	if used == nil {
		page.Line("  %s", page.Paint(display.Dim, "- not watched in the sandbox"))
		return
	}
	hosts := catalog.Beyond(*used, record.Footprint{Hosts: used.Supplied}).Hosts
	if len(used.Supplied) > 0 {
		hosts = append(hosts, "those that the caller chooses")
	}
	page.Line("  %s %s", page.Paint(display.Dim, "- hosts:"), rule.Visible(cmp.Or(strings.Join(hosts, ", "), "none")))
	page.Line("  %s %s", page.Paint(display.Dim, "- programs:"), rule.Visible(cmp.Or(strings.Join(used.Programs, ", "), "none")))
}

func (r *Review) writeCapabilities(page *display.Page, tool string) {
	var kinds []string
	for _, capability := range r.Report.Capabilities {
		if slices.Contains(capability.Tools, tool) {
			kinds = append(kinds, string(capability.Kind))
		}
	}
	if len(kinds) > 0 {
		page.Line("  %s %s", page.Paint(display.Dim, "- capabilities:"), strings.Join(kinds, ", "))
	}
}

func (r *Review) offerWaiver(l *Lock, finding rule.Finding) error {
	if yes, err := r.confirm(fmt.Sprintf("Waive %s at %s", finding.Rule, display.Name(string(finding.Pointer)))); !yes {
		return err
	}
	var terms Terms
	var err error
	for terms.Reason == "" {
		if terms.Reason, err = r.ask("  Reason: "); err != nil {
			return err
		}
	}
	for {
		if terms.Expires, err = r.ask("  Last day (YYYY-MM-DD, or nothing for no expiry): "); err != nil {
			return err
		}
		if err = terms.Check(r.Now); err == nil {
			l.Waive(finding, terms)
			return nil
		}
		fmt.Fprintf(r.Out, "  %v\n", err)
	}
}

func (r *Review) confirm(question string) (bool, error) {
	answer, err := r.choose(question + "? [y/N/q] ")
	return answer == "y", err
}

// choose asks until the answer is y, n or one of the others.
func (r *Review) choose(prompt string, others ...string) (string, error) {
	for {
		answer, err := r.ask(prompt)
		switch answer = strings.ToLower(answer); {
		case answer == "y", answer == "yes":
			return "y", nil
		case answer == "", answer == "n", answer == "no":
			return "n", err
		case answer == "q", answer == "quit":
			return "", errQuit
		case slices.Contains(others, answer):
			return answer, nil
		}
	}
}

func (r *Review) ask(prompt string) (string, error) {
	fmt.Fprint(r.Out, display.Defuse(prompt, "# #"))
	if !r.answers.Scan() {
		fmt.Fprintln(r.Out)
		return "", cmp.Or(r.answers.Err(), errQuit)
	}
	return strings.TrimSpace(r.answers.Text()), nil
}
