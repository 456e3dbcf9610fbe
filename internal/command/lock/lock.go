// Package lock is the work of the lock command: it audits a server, applies the
// reviewer's decisions, and saves the lock.
package lock

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/interrupt"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/command/audit"
	lockfile "github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/sandbox"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// Job is one change to a lock.
type Job struct {
	lockfile.Revision
	// Review, if set, asks about each tool and finding.
	Review *lockfile.Review
}

// Run returns the new lock, which it has saved unless the path is "-". With no
// target it changes only the decisions. An error beside a lock is what could not be done.
func (j *Job) Run(ctx context.Context, of *audit.Job) (*lockfile.Draft, error) {
	if err := of.Start(ctx, "lock"); err != nil {
		return nil, err
	}
	draft, err := j.revise(ctx, of)
	if of.Ledger.Dir == "" {
		return draft, err
	}
	return draft, errors.Join(err, of.Ledger.Finish(ctx, j.ledgerEntry(ctx, of, draft, err)))
}

// ledgerEntry holds the lock, and the audit behind it if there was one.
func (j *Job) ledgerEntry(ctx context.Context, of *audit.Job, draft *lockfile.Draft, failure error) (entry ledger.Result) {
	if draft == nil {
		return ledger.Result{Err: failure}
	}
	if j.Seen != nil {
		entry = of.Entry(ctx, &audit.Result{Record: j.Seen, Report: draft.Report})
	}
	var written bytes.Buffer
	entry.Err = errors.Join(entry.Err, draft.Write(&written))
	entry.Attachments = append(entry.Attachments, ledger.Attach("mcpwitness.lock", written.Bytes()))
	return entry
}

func (j *Job) revise(ctx context.Context, of *audit.Job) (*lockfile.Draft, error) {
	j.Limits = limit.Limits(of.Options.Limits)
	j.Judge = func(rec, baseline *record.Record) (*report.Report, error) {
		compared := *rec
		compared.Baseline = baseline
		return mcpwitness.Judge(&compared, of.Options)
	}
	earlier, err := j.Earlier()
	if err != nil {
		return nil, err
	}
	var unfinished error
	hasTarget := len(of.Target.Command) > 0 || of.Target.URL != "" || of.Target.File != ""
	if hasTarget || earlier == nil || j.Review == nil && !j.Decisions.Any() {
		j.showGranted(of, earlier)
		if j.Seen, unfinished = of.Observe(ctx); j.Seen == nil {
			return nil, unfinished
		}
	}
	draft, err := interrupt.Compute(ctx, func() (*lockfile.Draft, error) { return j.Draft(earlier) })
	if err == nil && j.Review != nil {
		j.Review.Report, j.Review.Propose, j.Review.ParseGrant = draft.Report, j.propose, ParseGrant
		j.Review.Judged, j.Review.Now = draft.Judged, j.Now
		err = j.Review.Run(draft.Lock)
	}
	if err == nil {
		j.ApplyDefaults(draft)
	}
	if err == nil && j.Path != "-" {
		draft, err = j.Save(ctx, draft)
	}
	if err != nil {
		return nil, errors.Join(err, unfinished)
	}
	if len(draft.Overruled) > 0 {
		err = fmt.Errorf("another run changed %s meanwhile, so all was saved but:\n  %s", j.Path, strings.Join(draft.Overruled, "\n  "))
	}
	return draft, errors.Join(err, unfinished)
}

// showGranted has the audit's sandbox show the granted folders that the command names. Writes
// to them do not last there.
func (j *Job) showGranted(of *audit.Job, earlier *lockfile.Lock) {
	grants := j.Decisions.Grant
	if earlier != nil {
		grants = append(earlier.Grants.All(), grants...)
	}
	var paths []string
	for _, grant := range grants {
		if grant.Access == lockfile.ReadAccess || grant.Access == lockfile.WriteAccess {
			paths = append(paths, lockfile.RealPath(grant.Value))
		}
	}
	if len(paths) > 0 && len(of.Target.Command) > 0 && !of.Options.NoSandbox {
		of.Options.Sandbox.Mounts = sandbox.MountsFor(of.Target.Command, of.Target.Dir, of.Options.Sandbox.Mounts, paths)
	}
}
