package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/output/paper"
	"github.com/mcpwitness/mcpwitness/rule"
)

// status is what a finding means for the client. Each finding has one, so the summary's counts add up.
type status int

// The statuses up to missed are those of a confirmed finding, which the report gives in full.
const (
	passed status = iota
	unsearched
	fixed
	fixedByWord
	missed
	underReview
	closed
	stopped
)

func (s status) isConfirmed() bool { return s <= missed }

func (s status) String() string {
	return [...]string{
		passed:      "Passed review, and present in the latest build that was tested",
		unsearched:  "Present in both builds, but not yet through the search for earlier reports",
		fixed:       "Present in the audited release, and fixed in the latest build",
		fixedByWord: "Present in the audited release, and fixed in the latest build by the auditor's word alone",
		missed:      "Present in the audited release, and then missed on a build with the same digest, which shows no fix",
		underReview: "Still under review",
		closed:      "Closed by the auditor, and not disproved",
		stopped:     "Refuted, or not seen again",
	}[s]
}

func statusOf(board *triage.Board, finding *triage.Finding) status {
	switch latest := finding.Retested(triage.Latest); {
	case finding.State == triage.Closed:
		return closed
	case finding.Stage == triage.Draft:
		return passed
	case finding.Stage == triage.Search:
		return unsearched
	case finding.State == triage.Waiting:
		return underReview
	case latest == nil || latest.Outcome != triage.Absent:
		return stopped
	case board.IsAudited(finding, latest.Target):
		return missed
	case latest.ByHand():
		return fixedByWord
	}
	return fixed
}

// claim is a finding, with all that the report says of it.
type claim struct {
	*triage.Finding
	origin   triage.Origin
	status   status
	severity rule.Severity
}

// readClaims puts the worst first.
func (w *writer) readClaims() (err error) {
	for _, finding := range w.board.Findings {
		c := claim{Finding: finding, status: statusOf(w.board, finding)}
		if c.status.isConfirmed() || c.FromOutside() {
			if c.origin, err = w.board.Origin(w.Book, finding); err != nil {
				return err
			}
		}
		c.severity = c.Severity(c.origin)
		w.claims = append(w.claims, c)
	}
	slices.SortStableFunc(w.claims, func(a, b claim) int { return b.severity.Rank() - a.severity.Rank() })
	return nil
}

// pick returns the claims about the server that have a wanted status.
func (w *writer) pick(wanted func(status) bool) []claim {
	return slices.DeleteFunc(slices.Clone(w.claims), func(c claim) bool { return c.Claim.Track != triage.Target || !wanted(c.status) })
}

func (c claim) grade() paper.Text { return paper.Quote(cmp.Or(string(c.severity), "not graded")) }

func (c claim) title() paper.Text {
	if c.FromOutside() {
		return paper.Say("%s (imported from a file)", paper.Quote(display.Name(c.Title())))
	}
	return paper.Quote(display.Name(c.Title()))
}

// standing is the status in a few words.
func (c claim) standing() paper.Text {
	words, latest := paper.Quote(c.Standing()), c.Retested(triage.Latest)
	switch c.status {
	case passed:
		words = paper.Own("not fixed")
	case unsearched:
		words = paper.Own("not fixed; waits at search")
	case fixed, fixedByWord:
		words = paper.Say("fixed in %s", buildName(latest.Target))
	case missed:
		words = paper.Own("no fix shown")
	case underReview, closed, stopped:
		return words
	}
	if latest.Difference() != "" {
		return paper.Say("%s (changed in the latest build)", words)
	}
	if latest.ByHand() {
		return paper.Say("%s (tested by hand)", words)
	}
	return words
}

// fate is the standing, with the grounds on which the finding was stopped or closed.
func (c claim) fate() paper.Text {
	words := c.standing()
	for _, entry := range c.History {
		if entry.Step == triage.Close || entry.Outcome == triage.Refuted || entry.Outcome == triage.Absent {
			words = paper.Say("%s; %s", words, paper.Quote(strings.Join(entry.Details(), "; ")))
		}
	}
	return words
}

// buildName has the digest too, since two builds may give one version.
func buildName(target ledger.Target) paper.Text {
	digest := paper.Code(target.ShortDigest())
	if target.Version == "" {
		return digest
	}
	return paper.Say("%s (%s)", paper.Quote(target.Version), digest)
}
