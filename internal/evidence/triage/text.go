package triage

import (
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Standing says where a finding is, in a few words.
func (f *Finding) Standing() string {
	switch f.State {
	case Waiting:
		return "waits at " + f.waitsFor()
	case Stopped:
		return "stopped at " + string(f.Stage)
	}
	return string(f.State)
}

// List is a board's findings, or some of them.
type List struct {
	Format   string     `json:"format"`
	Findings []*Finding `json:"findings"`
}

// NewList returns a list of the findings.
func NewList(findings ...*Finding) List {
	return List{Format: "mcpwitness.findings/1", Findings: append([]*Finding{}, findings...)}
}

// Show adds a line for each finding to a page.
func (l List) Show(page *display.Page) {
	if len(l.Findings) == 0 {
		page.Line("There are no findings; finding import and finding add make them.")
	}
	for _, finding := range l.Findings {
		title := display.Name(finding.Title())
		if finding.Claim.Source != nil {
			title = display.Name(finding.Claim.Source.Rule) + "  " + title
		}
		if finding.Blocks() {
			title = page.Paint(display.Red, "blocking") + "  " + title
		}
		page.Item(5, "%-4s %-8s %-21s %s", finding.ID, finding.Claim.Track, finding.Standing(), title)
	}
}

// Show adds the claim and its history to a page.
func (f *Finding) Show(page *display.Page) {
	NewList(f).Show(page)
	page.Line("")
	page.Paragraph("  claim  ", rule.Visible(f.Statement()))
	page.Line("")
	for _, entry := range f.History {
		page.Item(4, "  event %d  %s", entry.Event, rule.Visible(strings.TrimPrefix(entry.Summary(), f.ID+" ")))
		for _, artifact := range entry.Artifacts {
			page.Line("    %s  %s", artifact.Digest, display.Name(artifact.Name))
		}
		if entry.Searched != nil {
			entry.Searched.Show(page)
		}
	}
	for _, words := range f.Reworded {
		page.Item(4, "  event %d  %s", words.Event, rule.Visible(strings.TrimPrefix(words.Summary(), f.ID+" ")))
	}
}

// Show adds a line for each candidate to a page.
func (s *Searched) Show(page *display.Page) {
	for _, candidate := range s.Candidates {
		kind := "issue"
		if candidate.Pull {
			kind = "pull request"
		}
		page.Item(6, "    %s %s: %s", kind, display.Name(strings.TrimSpace(candidate.Address()+" "+candidate.State)), display.Name(candidate.Title))
	}
	if more := s.Matched - len(s.Candidates); more > 0 {
		page.Line("    and %s less likely; --term narrows the search", display.Number(more))
	}
}
