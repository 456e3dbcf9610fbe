package triage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Rewording gives a finding other words. An empty field leaves that part as it is.
type Rewording struct {
	Finding string `json:"finding"`
	Title   string `json:"title,omitempty"`
	Text    string `json:"text,omitempty"`
	Steps   string `json:"steps,omitempty"`
	// Severity is the auditor's own grade.
	Severity rule.Severity `json:"severity,omitempty"`
	By       Party         `json:"by,omitzero"`
	Note     string        `json:"note,omitempty"`
}

// Reworded is a rewording and its place in the ledger.
type Reworded struct {
	Event int64 `json:"event"`
	Rewording
}

// Kind implements [ledger.Data].
func (Rewording) Kind() ledger.Kind { return ledger.KindReworded }

// Summary implements [ledger.Data].
func (r Rewording) Summary() string {
	parts := []string{r.Finding + " reworded"}
	for _, part := range [][2]string{{"title: ", r.Title}, {"claim: ", r.Text}, {"steps: ", r.Steps}, {"severity: ", string(r.Severity)}, {"by ", r.By.String()}, {"", r.Note}} {
		if part[1] != "" {
			parts = append(parts, part[0]+display.Name(part[1]))
		}
	}
	return strings.Join(parts, "; ")
}

func (b *Board) reword(event *ledger.Event, words Rewording) error {
	finding, err := b.Find(words.Finding)
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(words.Title+words.Text+words.Steps) == "":
		return errors.New("give a new claim, a --title, --steps or a --severity")
	case finding.State != Waiting:
		return fmt.Errorf("%s is %s, so its words stay as they are", finding.ID, finding.State)
	}
	claim := &finding.Claim
	claim.Title, claim.Text, claim.Steps = cmp.Or(words.Title, claim.Title), cmp.Or(words.Text, claim.Text), cmp.Or(words.Steps, claim.Steps)
	claim.Severity = cmp.Or(words.Severity, claim.Severity)
	finding.Reworded = append(finding.Reworded, Reworded{event.Index, words})
	return nil
}

// refutersClaim returns the words that the refuter saw, or "" if they are still the claim's.
func (f *Finding) refutersClaim() string {
	refutation := f.last(Refute, "")
	if refutation == nil {
		return ""
	}
	seen := f.History[0].Claim.Text
	for _, words := range slices.DeleteFunc(slices.Clone(f.Reworded), func(words Reworded) bool { return words.Event > refutation.Event }) {
		seen = cmp.Or(words.Text, seen)
	}
	if seen == f.Claim.Text {
		return ""
	}
	return seen
}
