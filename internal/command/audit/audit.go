// Package audit is the work of the audit command around the library's two steps:
// it reads the baseline, saves the record, and enters the run in a ledger.
package audit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/interrupt"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/observe"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// Job is one audit. Other commands use its steps.
type Job struct {
	Target  mcpwitness.Target
	Options mcpwitness.Options
	// Written is a configured entry before its variables were filled in.
	Written *record.Written
	// BaselineFile is the lock to compare with, and RecordFile where to save the record.
	BaselineFile, RecordFile string
	Ledger                   ledger.Recorder
	// Evidence goes in the ledger beside the record and the report.
	Evidence []ledger.Attachment
}

// Result is what was seen, and the report on it.
type Result struct {
	Record *record.Record
	Report *report.Report
	// Warning says why a server that failed the gate was not seen whole: it wants a login, or is malware.
	Warning string
}

// Run audits the target. An error beside a result is what could not be finished or saved.
func (j *Job) Run(ctx context.Context) (*Result, error) {
	if err := j.readBaseline(); err != nil {
		return nil, err
	}
	if err := j.Start(ctx, "audit"); err != nil {
		return nil, err
	}
	rec, unfinished := j.Observe(ctx)
	if rec = cmp.Or(rec, observe.Locked(unfinished)); rec == nil {
		return nil, errors.Join(unfinished, j.Ledger.Finish(ctx, ledger.Result{Err: unfinished}))
	}
	if unfinished != nil {
		ctx = context.WithoutCancel(ctx) // what was seen before Ctrl-C is still reported
	}
	result, err := j.Judge(ctx, rec)
	if result != nil && observe.Locked(unfinished) != nil && result.Report.Verdict.Result == report.Fail {
		// A fault that a stranger can see trips the gate, login or no login.
		result.Warning, unfinished = unfinished.Error(), nil
	}
	return result, errors.Join(err, unfinished)
}

// Start begins a command's run in the ledger, if there is one, with the files that steer an audit.
func (j *Job) Start(ctx context.Context, command string) error {
	return j.Ledger.Start(ctx, command, j.BaselineFile, j.Options.Calls, j.Options.Sandbox.Upstream, j.SettingsFile())
}

// SettingsFile returns the path of the mcpwitness.yaml in force, or "".
func (j *Job) SettingsFile() string { return cmp.Or(j.Options.Settings, new(report.Settings)).File }

func (j *Job) readBaseline() error {
	if j.BaselineFile == "" {
		return nil
	}
	file, err := lock.OpenFile(j.BaselineFile)
	if err != nil {
		return err
	}
	defer file.Close()
	if j.Options.Baseline, err = mcpwitness.ReadBaseline(file, j.Options.Limits); err != nil {
		return fmt.Errorf("%s: %w", j.BaselineFile, err)
	}
	return nil
}

// Observe records the target, and ends with an empty step of progress.
func (j *Job) Observe(ctx context.Context) (*record.Record, error) {
	defer j.Options.Progress("")
	watch := func() (*record.Record, error) { return mcpwitness.Observe(ctx, j.Target, j.Options) }
	if j.Target.File != "" {
		return interrupt.Compute(ctx, watch)
	}
	rec, err := watch()
	if seen := cmp.Or(rec, observe.Locked(err)); seen != nil && j.Written != nil {
		seen.Target.Written = j.Written
	}
	return rec, err
}

// Judge saves a record, judges it and ends the ledger's run. There is a result even
// if the record cannot be saved.
func (j *Job) Judge(ctx context.Context, rec *record.Record) (*Result, error) {
	var saveErr error
	if j.RecordFile != "" {
		saveErr = files.Replace(j.RecordFile, 0o600, rec.Write)
	}
	judged, err := interrupt.Compute(ctx, func() (*report.Report, error) { return mcpwitness.Judge(rec, j.Options) })
	if err != nil {
		return nil, errors.Join(saveErr, err, j.Ledger.Finish(ctx, ledger.Result{Err: err}))
	}
	result := &Result{Record: rec, Report: judged}
	if j.Ledger.Dir == "" {
		return result, saveErr
	}
	return result, errors.Join(saveErr, j.Ledger.Finish(ctx, j.Entry(ctx, result)))
}

// Entry returns what a ledger keeps of a result.
func (j *Job) Entry(ctx context.Context, result *Result) ledger.Result {
	var recordJSON, reportJSON bytes.Buffer
	if err := cmp.Or(result.Record.Write(&recordJSON), result.Report.WriteJSON(&reportJSON)); err != nil {
		return ledger.Result{Err: err}
	}
	return ledger.Result{
		Verdict:     string(result.Report.Verdict.Result),
		Target:      ledger.TargetOf(ctx, result.Record, j.Target.Command, j.Target.Dir),
		Attachments: append([]ledger.Attachment{ledger.Attach(ledger.ReportName, reportJSON.Bytes()), ledger.Attach(ledger.RecordName, recordJSON.Bytes())}, j.Evidence...),
	}
}
