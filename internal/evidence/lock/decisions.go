package lock

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// ErrNoFinding is the error of waiving a finding that was not made.
var ErrNoFinding = errors.New("no finding matches")

// Decisions are those that a reviewer gives all at once. Waive and Unwaive hold
// a [Selector] each.
type Decisions struct {
	Approve, Revoke []string
	ApproveAll      bool
	Waive, Unwaive  []string
	Terms           Terms
	Grant           []Grant
	Ungrant         []string
	Restrict        []Restriction
	Unrestrict      []string
}

// Restriction is a JSON Schema for a tool's arguments.
type Restriction struct {
	Tool   string
	Schema record.JSON
}

// Any reports whether there is something to apply.
func (d Decisions) Any() bool {
	return d.ApproveAll || len(d.Approve)+len(d.Revoke)+len(d.Waive)+len(d.Unwaive)+len(d.Grant)+len(d.Ungrant)+len(d.Restrict)+len(d.Unrestrict) > 0
}

// Check finds the mistakes that need no lock to be seen.
func (d Decisions) Check(now time.Time) error {
	for _, name := range d.Approve {
		if slices.Contains(d.Revoke, name) {
			return fmt.Errorf("%q is given to both --approve and --revoke", name)
		}
	}
	for index, restriction := range d.Restrict {
		if slices.ContainsFunc(d.Restrict[:index], func(other Restriction) bool { return other.Tool == restriction.Tool }) {
			return fmt.Errorf("%q is given to --restrict twice; join the schemas with allOf", restriction.Tool)
		}
	}
	if len(d.Waive) > 0 {
		return d.Terms.Check(now)
	}
	if d.Terms != (Terms{}) {
		return errors.New("--reason and --expires go with --waive")
	}
	return nil
}

// Apply puts the decisions in a lock. After an error it must not be saved.
func (d Decisions) Apply(l *Lock, findings []rule.Finding) error {
	var faults []error
	if d.ApproveAll {
		for _, subject := range l.Subjects() {
			setApproved(l.entries(subject), true)
		}
	}
	for _, name := range d.Approve {
		faults = append(faults, l.Allow(name, true))
	}
	for _, name := range d.Revoke {
		faults = append(faults, l.Allow(name, false))
	}
	for _, typed := range d.Ungrant {
		faults = append(faults, l.Ungrant(typed))
	}
	for _, grant := range d.Grant {
		l.Give(grant)
	}
	for _, tool := range d.Unrestrict {
		faults = append(faults, l.Unrestrict(tool))
	}
	for _, restriction := range d.Restrict {
		faults = append(faults, l.Restrict(restriction.Tool, restriction.Schema))
	}
	for _, selector := range d.Unwaive {
		faults = append(faults, l.Unwaive(Selector(selector)))
	}
	for _, selector := range d.Waive {
		selected := l.selected(Selector(selector), findings)
		if len(selected) == 0 {
			var known []string
			for _, finding := range findings {
				known = append(known, finding.Rule, finding.Rule+":"+finding.Tool)
			}
			faults = append(faults, fmt.Errorf("%w %q%s", ErrNoFinding, selector, suggest.Hint(selector, known)))
		}
		for _, finding := range selected {
			l.Waive(finding, d.Terms)
		}
	}
	return errors.Join(faults...)
}
