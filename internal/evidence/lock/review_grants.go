package lock

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

// Proposal is the least that a server and its approved tools were seen to need.
type Proposal struct {
	Needs []Need
	// Notes say, as visible text, what cannot be proposed and why.
	Notes []string
}

// Need is a grant, and in visible text who needs it.
type Need struct {
	Grant
	By string
}

// Unsettled returns the needs on which a lock has no decision.
func (p Proposal) Unsettled(l *Lock) []Need {
	return slices.DeleteFunc(slices.Clone(p.Needs), func(need Need) bool { return l.Grants.Settles(need.Grant) })
}

// considerGrants asks about each grant that is proposed, and then for any others.
func (r *Review) considerGrants(l *Lock) error {
	if r.Propose == nil || l.Server.Used == nil {
		return nil
	}
	proposal := r.Propose(l)
	needs := proposal.Unsettled(l)
	if len(needs) == 0 && len(l.Grants.All()) > 0 {
		return nil
	}
	page, accused := &display.Page{Color: r.Color}, l.Accused(r.Report, r.Now)
	page.Line("\n%s", page.Paint(display.Bold, "grants"))
	page.Item(2, "  Under proxy --sandbox the server can reach, read and change only what you grant.")
	for _, given := range l.Grants.All() {
		page.Line("  %s %s", page.Paint(display.Dim, "- decided:"), given)
	}
	for _, need := range needs {
		warning := ""
		if id := accused[need.Value]; id != "" && need.Access == HostAccess {
			warning = page.Paint(display.Yellow, "; "+id+" names it, and is not waived")
		}
		page.Item(4, "  %s %s, for %s%s", page.Paint(display.Dim, "- proposed:"), need.Grant, need.By, warning)
	}
	for _, note := range proposal.Notes {
		page.Item(4, "  %s %s", page.Paint(display.Yellow, "- note:"), note)
	}
	page.Line("")
	if _, err := page.WriteTo(r.Out); err != nil {
		return err
	}
	for _, need := range needs {
		if err := r.offerGrant(l, need.Grant); err != nil {
			return err
		}
	}
	l.setGrants(l.Grants.All()) // to grant nothing is a decision too
	return r.takeGrants(l)
}

func (r *Review) offerGrant(l *Lock, proposed Grant) error {
	answer, err := r.choose("Grant "+proposed.String()+"? [y/N/e to edit/q] ", "e", "edit")
	switch {
	case err != nil:
		return err
	case answer == "y":
		l.Give(proposed)
		return nil
	case proposed.Access == HostAccess:
		l.Give(Grant{noAccess, proposed.Value})
	}
	for answer != "n" {
		typed, err := r.ask("  In its place (nothing for none): ")
		if err != nil || typed == "" || r.give(l, proposed.Access, typed) {
			return err
		}
	}
	return nil
}

func (r *Review) takeGrants(l *Lock) error {
	for {
		answer, err := r.ask("Another grant (host NAME, read PATH or write PATH; nothing to finish): ")
		word, typed, _ := strings.Cut(answer, " ")
		switch access := Access(strings.ToLower(word)); {
		case err != nil || slices.Contains([]Access{"", "y", "yes", "n", "no", "q", "quit"}, access):
			return err
		case typed != "" && slices.Contains([]Access{HostAccess, ReadAccess, WriteAccess}, access):
			r.give(l, access, strings.TrimSpace(typed))
		}
	}
}

// give reports whether what was typed can be granted, and otherwise says why not.
func (r *Review) give(l *Lock, access Access, typed string) bool {
	grant, err := r.ParseGrant(access, typed)
	if err != nil {
		fmt.Fprintf(r.Out, "  %v\n", err)
		return false
	}
	l.Give(grant)
	return true
}
