package lock

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/base/interrupt"
	"github.com/mcpwitness/mcpwitness/internal/command/audit"
	"github.com/mcpwitness/mcpwitness/internal/command/diff"
	lockfile "github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/record"
)

// Check lists the target, shows seen the record, and compares its catalog with the lock's.
// An error beside a diff is what could not be compared or finished.
func (j *Job) Check(ctx context.Context, locked *lockfile.Lock, of *audit.Job, seen func(*record.Record)) (*diff.Diff, error) {
	of.Options.CatalogOnly = true
	of.Options.OtherClients = locked.VariesByClient()
	j.showGranted(of, locked)
	after, unfinished := of.Observe(ctx)
	if after == nil {
		return nil, unfinished
	}
	seen(after)
	changes, err := interrupt.Compute(ctx, func() (*diff.Diff, error) {
		return diff.Compare(diff.Side{Record: catalogOf(locked.Record())}, diff.Side{Record: catalogOf(after)})
	})
	if err != nil || changes.Changed {
		return changes, errors.Join(err, unfinished)
	}
	if changes.Notice != "" {
		err = errors.New("the catalog was " + changes.Notice)
	} else if at := slices.IndexFunc(after.Gaps, func(gap record.Gap) bool { return gap.Failed }); at >= 0 {
		err = fmt.Errorf("the listing is incomplete: %s", after.Gaps[at].Reason)
	}
	return changes, errors.Join(err, unfinished)
}

// catalogOf leaves out what changes with every release, and what only an audit can see.
func catalogOf(rec *record.Record) *record.Record {
	return &record.Record{
		Format: rec.Format, Kind: rec.Kind, Server: record.Server{Name: rec.Server.Name},
		Catalog: rec.Catalog, Originals: rec.Originals, Partial: rec.Partial, Variants: rec.Variants, Measures: rec.Measures,
	}
}
