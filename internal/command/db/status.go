package db

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/mcp/osv"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Status describes a copy of OSV.
type Status struct {
	Format     string    `json:"format"`
	Ecosystems []Holding `json:"ecosystems"`

	update string
}

// Holding is what a copy has for one ecosystem. Without a Path it has nothing.
type Holding struct {
	Ecosystem string `json:"ecosystem"`
	Path      string `json:"path,omitempty"`
	osv.Counts
	Fetched time.Time `json:"fetched,omitzero"`
	AgeDays int       `json:"ageDays"`
	Stale   bool      `json:"stale"`
	Error   string    `json:"error,omitempty"`

	whyStale string
}

// Describe returns the status, and with it an error if an archive cannot be read.
func Describe(ctx context.Context, db *osv.DB, now time.Time) (*Status, error) {
	status := &Status{Format: "mcpwitness.db/1", update: db.UpdateCommand()}
	var failures []error
	for _, ecosystem := range osv.Ecosystems() {
		held := Holding{Ecosystem: ecosystem.Name}
		if archive := db.Archive(ctx, ecosystem); archive != nil {
			held.Path, held.Counts, held.Fetched = archive.Path, archive.Counts, archive.Fetched.UTC().Truncate(time.Second)
			held.AgeDays = max(int(now.Sub(archive.Fetched).Hours()/24), 0)
			if err := archive.Verify(); err != nil {
				held.Error, failures = err.Error(), append(failures, fmt.Errorf("%s: %w", archive.Path, err))
			} else if since, stale := archive.Stale(now); stale {
				if held.Stale, held.whyStale = true, "that is too long ago"; since.Equal(archive.Newest) {
					held.whyStale = "its newest record is " + display.Count(int(now.Sub(since).Hours()/24), "day") + " old"
				}
			}
		}
		status.Ecosystems = append(status.Ecosystems, held)
	}
	return status, errors.Join(failures...)
}

// Show writes the status as text.
func (s *Status) Show(page *display.Page) {
	wanting := false
	for _, held := range s.Ecosystems {
		wanting = wanting || held.Path == "" || held.Error != "" || held.Stale
		switch {
		case held.Path == "":
			page.Line("%-5s no copy", held.Ecosystem)
			continue
		case held.Error != "":
			page.Line("%-5s cannot be read", held.Ecosystem)
		default:
			age := "today"
			if held.AgeDays > 0 {
				age = display.Count(held.AgeDays, "day") + " ago"
			}
			if held.Stale {
				age += "; stale, since " + held.whyStale
			}
			page.Line("%-5s %s, %s of malware; newest %s; fetched %s", held.Ecosystem,
				display.Count(held.Records, "record"), display.Number(held.Malicious), held.Newest.Format(time.DateOnly), age)
		}
		page.Line("      %s", page.Paint(display.Dim, rule.Visible(held.Path)))
	}
	if wanting {
		page.Line("")
		page.Line("To fetch or renew the copy, run: %s", s.update)
	}
}
