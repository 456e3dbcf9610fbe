package lock

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Allow approves what a user's word names best, or takes approval away from all that
// it names.
func (l *Lock) Allow(word string, approved bool) error {
	subjects, err := l.Find(word)
	for index, subject := range subjects {
		if index == 0 || !approved {
			setApproved(l.entries(subject), approved)
		}
	}
	return err
}

// Terms are what a reviewer says in waiving a finding.
type Terms struct {
	Reason string
	// Expires is the last day, as 2006-01-02, or empty for none.
	Expires string
}

// Check refuses terms with no reason, or that have expired already.
func (t Terms) Check(now time.Time) error {
	if strings.TrimSpace(t.Reason) == "" {
		return errors.New("a waiver needs a reason; give it with --reason")
	}
	if t.Expires == "" {
		return nil
	}
	if _, err := time.Parse(time.DateOnly, t.Expires); err != nil {
		return fmt.Errorf("%q is not a date; write it as YYYY-MM-DD", t.Expires)
	}
	if (rule.Waiver{Expires: t.Expires}).Expired(now) {
		return fmt.Errorf("%s has passed, so the waiver would never hold", t.Expires)
	}
	return nil
}

// Waive accepts a finding and those that it lists, in place of any earlier waivers
// of them. Each gets its own, so a place that joins the finding later is not covered.
func (l *Lock) Waive(group rule.Finding, terms Terms) {
	reason := redact.New().Text(strings.ToValidUTF8(strings.TrimSpace(terms.Reason), "\uFFFD"))
	for _, finding := range rule.Ungroup(group) {
		l.addWaiver(rule.Waiver{Fingerprint: finding.Fingerprint, Rule: finding.Rule, Tool: finding.Tool, Reason: reason, Expires: terms.Expires})
	}
}

func (l *Lock) addWaiver(waiver rule.Waiver) {
	l.Waivers = append(slices.DeleteFunc(l.Waivers, func(other rule.Waiver) bool { return other.Fingerprint == waiver.Fingerprint }), waiver)
	slices.SortFunc(l.Waivers, func(a, b rule.Waiver) int {
		return cmp.Or(cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Fingerprint, b.Fingerprint))
	})
}

// Unwaive removes the waivers that a selector names.
func (l *Lock) Unwaive(selector Selector) error {
	var known []string
	for _, waiver := range l.Waivers {
		known = append(known, waiver.Rule, waiver.Rule+":"+waiver.Tool)
	}
	before := len(l.Waivers)
	l.Waivers = slices.DeleteFunc(l.Waivers, func(waiver rule.Waiver) bool { return selector.names(waiver.Fingerprint, waiver.Rule, waiver.Tool) })
	if len(l.Waivers) == before {
		return fmt.Errorf("no waiver matches %q%s", selector, suggest.Hint(string(selector), known))
	}
	return nil
}

// Selector names findings: by a fingerprint or its first eight or more digits, by
// RULE, or by RULE:TOOL. It picks among today's findings and is not stored.
type Selector string

// ShortFingerprint is the length at which a fingerprint is shown to a reviewer.
const ShortFingerprint = 8

func (s Selector) names(fingerprint, id, tool string) bool {
	return s.starts(fingerprint) || string(s) == id || string(s) == id+":"+tool
}

func (s Selector) starts(fingerprint string) bool {
	return len(s) >= ShortFingerprint && strings.HasPrefix(fingerprint, string(s))
}

// selected returns the waivable findings that a selector names. A fingerprint names
// a finding with all that a report under this lock would list in it.
func (l *Lock) selected(s Selector, findings []rule.Finding) []rule.Finding {
	findings = slices.DeleteFunc(rule.Ungroup(findings...), func(finding rule.Finding) bool { return !Waivable(finding) })
	waivers := map[string]*rule.Waiver{}
	for _, waiver := range l.Waivers {
		waivers[waiver.Fingerprint] = &waiver
	}
	for index := range findings {
		findings[index].Waiver = waivers[findings[index].Fingerprint]
	}
	if groups := slices.DeleteFunc(rule.Group(findings), func(group rule.Finding) bool { return !s.starts(group.Fingerprint) }); len(groups) > 0 {
		return groups
	}
	return slices.DeleteFunc(findings, func(finding rule.Finding) bool { return !s.names(finding.Fingerprint, finding.Rule, finding.Tool) })
}

// Inherit takes over an earlier lock's decisions about what has not changed, given
// the report on this one. It describes each decision that it dropped.
func (l *Lock) Inherit(earlier *Lock, result *report.Report) (dropped []string) {
	unchanged := map[string]bool{"": l.Fingerprint == earlier.Fingerprint}
	// A run that did not watch has not shown that anything is no longer used.
	if l.Server.Used == nil && unchanged[""] {
		l.Server.Used = earlier.Server.Used
	}
	if same := l.Server.Package; same.Digest == "" && same.Version != "" {
		if same.Digest = earlier.Server.Package.Digest; same == earlier.Server.Package {
			l.Server.Package = same
		}
	}
	if l.Server.Code == nil && l.Server.Package == earlier.Server.Package && unchanged[""] {
		l.Server.Code = earlier.Server.Code
	}
	dropped = l.inheritLimits(earlier)
	for _, subject := range earlier.Subjects() {
		reason := l.inheritApproval(earlier, subject)
		if subject.Section == record.Tools {
			unchanged[subject.Name] = reason == ""
		}
		if reason != "" && earlier.Approves(subject) {
			dropped = append(dropped, fmt.Sprintf("the approval of %s: %s", display.Name(subject.String()), reason))
		}
	}
	standing := map[string]bool{}
	for _, finding := range rule.Ungroup(result.Findings...) {
		standing[finding.Fingerprint] = true
	}
	for _, waiver := range earlier.Waivers {
		// A finding may be missing only because this run called or watched less.
		unjudged := result.Rules[waiver.Rule] == nil && (l.Holds(Tool(waiver.Tool)) || !earlier.Holds(Tool(waiver.Tool)))
		if standing[waiver.Fingerprint] || unchanged[waiver.Tool] || unjudged {
			l.Waivers = append(l.Waivers, waiver)
		} else {
			dropped = append(dropped, "the waiver of "+display.Waiver(waiver))
		}
	}
	return dropped
}

func (l *Lock) isAnotherPackage(earlier *Lock) bool {
	return earlier.Server.Package.Name != l.Server.Package.Name && earlier.Server.Package.Name != "" && l.Server.Package.Name != ""
}

// inheritLimits takes over the grants and the restrictions. A restriction outlasts a change to
// its tool, since approving that again must not lift it.
func (l *Lock) inheritLimits(earlier *Lock) (dropped []string) {
	if l.Grants = earlier.Grants; l.isAnotherPackage(earlier) && len(l.Grants.All()) > 0 {
		l.Grants, dropped = new(Grants), []string{"the grants: they were given to another package"}
	}
	l.Restrictions = earlier.Restrictions
	for _, tool := range slices.Sorted(maps.Keys(earlier.Restrictions)) {
		if !l.Holds(Tool(tool)) && l.Unrestrict(tool) == nil {
			dropped = append(dropped, fmt.Sprintf("the restriction of %s: it is no longer listed", display.Name(tool)))
		}
	}
	return dropped
}

// inheritApproval carries an approval over, or says why it cannot.
func (l *Lock) inheritApproval(earlier *Lock, subject Subject) (reason string) {
	before, after := earlier.entries(subject), l.entries(subject)
	switch {
	case len(after) == 0:
		return "it is no longer listed"
	case !sameDefinitions(before, after):
		return "its definition changed"
	case l.isAnotherPackage(earlier):
		return "it comes from another package"
	}
	// Approval opens a tool's hosts, so it cannot extend to ones that nobody saw.
	gained := catalog.Beyond(usedOrNothing(after[0].Used), catalog.Union(usedOrNothing(before[0].Used), usedOrNothing(earlier.Server.Used)))
	if names := slices.Concat(gained.Hosts, gained.Programs); len(names) > 0 {
		return "it uses " + rule.Visible(display.List(names, 4))
	}
	for index := range after {
		after[index].Approved, after[index].Used = before[index].Approved, cmp.Or(after[index].Used, before[index].Used)
	}
	return ""
}

func sameDefinitions(before, after []Item) bool {
	return slices.EqualFunc(before, after, func(a, b Item) bool { return a.Digest == b.Digest })
}

func usedOrNothing(used *record.Footprint) record.Footprint {
	if used == nil {
		return record.Footprint{}
	}
	return *used
}

// DecisionsSince describes each decision that differs from an earlier lock's.
func (l *Lock) DecisionsSince(earlier *Lock) []string {
	var lines []string
	for _, subject := range l.Subjects() {
		name := subject.String()
		switch was, is := earlier.Approves(subject), l.Approves(subject); {
		case is && !was:
			lines = append(lines, "approves "+display.Name(name))
		case is && !sameDefinitions(earlier.entries(subject), l.entries(subject)):
			lines = append(lines, "approves the changed "+display.Name(name))
		case was && !is:
			lines = append(lines, "no longer approves "+display.Name(name))
		}
	}
	list := func(verb string, waivers, others []rule.Waiver) {
		for _, waiver := range waivers {
			if !slices.Contains(others, waiver) {
				lines = append(lines, verb+" "+display.Waiver(waiver))
			}
		}
	}
	list("no longer waives", earlier.Waivers, l.Waivers)
	list("waives", l.Waivers, earlier.Waivers)
	for _, grant := range earlier.Grants.missingFrom(l.Grants) {
		lines = append(lines, "takes from the grants: "+grant.String())
	}
	for _, grant := range l.Grants.missingFrom(earlier.Grants) {
		lines = append(lines, "adds to the grants: "+grant.String())
	}
	for _, item := range slices.CompactFunc(slices.Clone(l.Tools), func(a, b Item) bool { return a.Name == b.Name }) {
		switch was, is := earlier.Restrictions[item.Name], l.Restrictions[item.Name]; {
		case is.Exists() && (!was.Exists() || catalog.Digest(was) != catalog.Digest(is)):
			lines = append(lines, "restricts "+display.Name(item.Name)+" to "+display.Name(string(is.Compact())))
		case was.Exists() && !is.Exists():
			lines = append(lines, "no longer restricts "+display.Name(item.Name))
		}
	}
	return lines
}
