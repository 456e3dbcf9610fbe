package tokens

import (
	"bytes"
	"context"
	"errors"

	"github.com/mcpwitness/mcpwitness/internal/base/interrupt"
	"github.com/mcpwitness/mcpwitness/internal/command/audit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
)

// Run lists a job's target, shows seen the record, counts, and enters the run in the job's ledger.
// An error beside a sheet is what could not be finished or saved.
func Run(ctx context.Context, of *audit.Job, budget int, seen func(*record.Record)) (*Sheet, error) {
	if err := of.Ledger.Start(ctx, "tokens"); err != nil {
		return nil, err
	}
	fail := func(err error) (*Sheet, error) {
		return nil, errors.Join(err, of.Ledger.Finish(ctx, ledger.Result{Err: err}))
	}
	of.Options.CatalogOnly = true
	rec, unfinished := of.Observe(ctx)
	if rec == nil {
		return fail(unfinished)
	}
	if seen(rec); len(rec.Tools) == 0 {
		return fail(errors.Join(errors.New("there are no tools to count"), unfinished))
	}
	sheet, err := interrupt.Compute(ctx, func() (*Sheet, error) { return Count(rec, budget), nil })
	if err != nil {
		return fail(errors.Join(err, unfinished))
	}
	if of.Ledger.Dir == "" {
		return sheet, unfinished
	}
	var figures, listing bytes.Buffer
	entry := ledger.Result{Err: errors.Join(display.JSON(&figures, sheet), rec.Write(&listing)), Target: ledger.TargetOf(ctx, rec, of.Target.Command, of.Target.Dir)}
	entry.Attachments = []ledger.Attachment{ledger.Attach(ledger.ReportName, figures.Bytes()), ledger.Attach(ledger.RecordName, listing.Bytes())}
	return sheet, errors.Join(unfinished, of.Ledger.Finish(ctx, entry))
}
