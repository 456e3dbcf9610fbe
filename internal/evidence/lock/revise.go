package lock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Revision is one run's change to a lock file. An audit and a review take minutes,
// so the file is not held meanwhile: [Revision.Save] merges with what it finds.
type Revision struct {
	Path   string
	Limits limit.Limits
	// Seen is the server's record, or nil if only decisions are changed.
	Seen      *record.Record
	Decisions Decisions
	// Fresh keeps nothing of the file. Prune accepts a listing that has shrunk.
	Fresh, Prune bool
	// Now decides which waivers have expired.
	Now time.Time
	// Judge gives the findings on a record. The baseline may be nil.
	Judge func(rec, baseline *record.Record) (*report.Report, error)
}

// Draft is a lock that is not saved yet. A review may add decisions to it.
type Draft struct {
	*Lock
	Report *report.Report
	// Judged is the catalog into which the report points.
	Judged *record.Catalog
	// Dropped describes each earlier decision that was not carried over.
	Dropped []string
	// Overruled describes each of this run's decisions that gave way to another run's.
	Overruled []string

	// earlier is what the draft was made from, and unreviewed the draft as it was made.
	earlier, unreviewed *Lock
}

// Earlier returns the lock that is about to be replaced, or nil if there is none.
func (r *Revision) Earlier() (*Lock, error) {
	info, err := os.Stat(r.Path)
	if r.Fresh || r.Path == "-" || err != nil || files.InPlace(r.Path) || info.Size() == 0 {
		return nil, nil
	}
	earlier, err := Read(r.Path, r.Limits)
	if err != nil {
		return nil, fmt.Errorf("%w\n  It was left as it is; --fresh replaces it, and drops its decisions", err)
	}
	return earlier, nil
}

// Draft makes the new lock from the earlier one, which may be nil.
func (r *Revision) Draft(earlier *Lock) (*Draft, error) {
	rec, baseline := r.Seen, (*record.Record)(nil)
	if earlier != nil {
		baseline = earlier.Record()
	}
	if rec == nil && earlier == nil {
		return nil, fmt.Errorf("%s was removed while this ran", r.Path)
	} else if rec == nil {
		rec = earlier.Record()
	}
	if catalog.IsEmpty(&rec.Catalog) {
		return nil, errors.New("there are no tools, prompts, resources or instructions to lock")
	}
	result, err := r.Judge(rec, baseline)
	if err != nil {
		return nil, err
	}
	draft := &Draft{Lock: New(rec), Report: result, Judged: &rec.Catalog, earlier: earlier}
	if earlier != nil {
		if other := draft.otherServer(earlier); other != "" && !r.Prune {
			return nil, fmt.Errorf("%s is the lock of another server, %s, so it was left as it is\n  Each server has its own lock: name one with -o FILE, or replace this one with --fresh", r.Path, other)
		}
		draft.Dropped = draft.Inherit(earlier, result)
		if shortfall := draft.shortfall(earlier); shortfall != "" && !r.Prune {
			return nil, fmt.Errorf("%s, so %s was left as it is\n  Check that this is the same server, with its login and settings; if they are gone for good, add --prune", shortfall, r.Path)
		}
	}
	err = r.Decisions.Apply(draft.Lock, result.Findings)
	if errors.Is(err, ErrNoFinding) && r.Seen == nil {
		err = fmt.Errorf("%w\n  A lock holds only definitions, so for a finding that came from a call, give the server too, as when you locked it", err)
	}
	draft.unreviewed = draft.clone()
	return draft, err
}

// otherServer names the server of an earlier lock if that has another name or package, and most of
// its tools are not here. A server that was only renamed is the same one.
func (l *Lock) otherServer(earlier *Lock) string {
	renamed := earlier.Server.Name != l.Server.Name && earlier.Server.Name != "" && l.Server.Name != ""
	gone := slices.DeleteFunc(slices.Clone(earlier.Tools), func(tool Item) bool { return l.Holds(Tool(tool.Name)) })
	switch {
	case 2*len(gone) <= len(earlier.Tools):
		return ""
	case l.isAnotherPackage(earlier):
		return display.Name(earlier.Server.Package.Name)
	case renamed:
		return display.Name(earlier.Server.Name)
	}
	return ""
}

// LostProject reports whether this draft is the first to have grants, which take the place of the project folder.
func (d *Draft) LostProject() bool {
	return d.earlier != nil && d.earlier.Grants == nil && d.Grants != nil
}

// shortfall describes a listing that would cost decisions and that looks like a
// passing failure: one that was cut short, or that lacks most of what was locked.
func (l *Lock) shortfall(earlier *Lock) string {
	for _, section := range record.Sections() {
		before := *earlier.list(section)
		gone := slices.DeleteFunc(slices.Clone(before), func(item Item) bool { return len(l.entries(Subject{section, item.Name})) > 0 })
		owners := map[string]bool{"": section != record.Tools}
		for _, item := range gone {
			owners[item.Name] = true
		}
		decided := slices.ContainsFunc(gone, func(item Item) bool { return item.Approved }) ||
			slices.ContainsFunc(earlier.Waivers, func(waiver rule.Waiver) bool { return owners[waiver.Tool] && !slices.Contains(l.Waivers, waiver) })
		switch {
		case len(gone) == 0 || !decided:
		case slices.Contains(l.Partial, section):
			return fmt.Sprintf("the %s were not listed in full, and the decisions about %d of them would be lost", section, len(gone))
		case 2*len(gone) > len(before):
			return fmt.Sprintf("the server lists %d of the %d locked %s, and the decisions about the rest would be lost", len(before)-len(gone), len(before), section)
		}
	}
	return ""
}

// Save writes a draft and returns what it wrote. If another run has changed the
// file, the draft is made again on top of that change.
func (r *Revision) Save(ctx context.Context, draft *Draft) (*Draft, error) {
	if files.InPlace(r.Path) {
		return draft, draft.Save(r.Path)
	}
	unlock, err := files.Lock(ctx, r.Path)
	if err != nil {
		return nil, err
	}
	defer unlock()
	current, err := r.Earlier()
	if err != nil {
		return nil, err
	}
	if current != nil && !reflect.DeepEqual(current, draft.earlier) {
		merged, err := r.Draft(current)
		if err != nil {
			return nil, fmt.Errorf("%s was changed while this ran: %w", r.Path, err)
		}
		merged.copyReview(draft)
		if draft.earlier != nil {
			merged.keepWithdrawals(draft.earlier, current)
		}
		draft = merged
		r.ApplyDefaults(draft)
	}
	return draft, draft.Save(r.Path)
}

// copyReview takes over the answers that were given in the review of another draft.
func (d *Draft) copyReview(reviewed *Draft) {
	for _, section := range record.Sections() {
		for index, item := range *reviewed.list(section) {
			if !item.Approved || (*reviewed.unreviewed.list(section))[index].Approved {
				continue
			}
			entries := d.entries(Subject{section, item.Name})
			if sameDefinitions(entries, reviewed.entries(Subject{section, item.Name})) {
				setApproved(entries, true)
			} else {
				d.Overruled = append(d.Overruled, fmt.Sprintf("the approval of %s: another definition was locked", display.Name(Subject{section, item.Name}.String())))
			}
		}
	}
	if reviewed.Grants != nil {
		d.setGrants(d.Grants.All())
	}
	for _, grant := range reviewed.Grants.missingFrom(reviewed.unreviewed.Grants) {
		d.Give(grant)
	}
	for _, waiver := range reviewed.Waivers {
		if !slices.Contains(reviewed.unreviewed.Waivers, waiver) {
			d.addWaiver(waiver)
		}
	}
}

// keepWithdrawals lets what was revoked or unwaived between two locks stay so. That
// decision is newer than this run's, and the safer of the two.
func (d *Draft) keepWithdrawals(before, after *Lock) {
	for _, section := range record.Sections() {
		for _, item := range *before.list(section) {
			theirs, ours := after.entries(Subject{section, item.Name}), d.entries(Subject{section, item.Name})
			revoked := item.Approved && sameDefinitions(before.entries(Subject{section, item.Name}), theirs) && !theirs[0].Approved
			if revoked && len(ours) > 0 && ours[0].Approved {
				setApproved(ours, false)
				d.Overruled = append(d.Overruled, fmt.Sprintf("the approval of %s: it was revoked", display.Name(Subject{section, item.Name}.String())))
			}
		}
	}
	for _, grant := range before.Grants.missingFrom(after.Grants) {
		if all := d.Grants.All(); grant.Access != noAccess && slices.Contains(all, grant) {
			d.setGrants(slices.DeleteFunc(all, func(other Grant) bool { return other == grant }))
			d.Overruled = append(d.Overruled, fmt.Sprintf("the grant of %s: it was taken away", grant))
		}
	}
	for _, waiver := range before.Waivers {
		same := func(other rule.Waiver) bool { return other.Fingerprint == waiver.Fingerprint }
		if !slices.ContainsFunc(after.Waivers, same) && slices.ContainsFunc(d.Waivers, same) {
			d.Waivers = slices.DeleteFunc(d.Waivers, same)
			d.Overruled = append(d.Overruled, fmt.Sprintf("the waiver of %s: it was removed", display.Waiver(waiver)))
		}
	}
}

func setApproved(entries []Item, approved bool) {
	for index := range entries {
		entries[index].Approved = approved
	}
}

// clone returns a copy whose decisions do not change with the original's.
func (l *Lock) clone() *Lock {
	copied := *l
	for _, section := range record.Sections() {
		*copied.list(section) = slices.Clone(*l.list(section))
	}
	copied.Waivers = slices.Clone(l.Waivers)
	return &copied
}
