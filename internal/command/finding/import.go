package finding

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/report"
)

// Source is a report to take findings from.
type Source struct {
	report *report.Report
	// origin names its run and build, or else attachments holds it.
	origin      triage.Move
	attachments []ledger.Attachment
}

// FromRuns reads the run with an id. That may be "last", or "all" for those that serve no stage.
func FromRuns(ctx context.Context, book *ledger.Ledger, id string) (sources []Source, err error) {
	board, err := triage.Read(ctx, book)
	if err != nil {
		return nil, err
	}
	runs := board.Examinations()
	if id != "all" {
		run, err := board.Run(id)
		if err != nil {
			return nil, err
		}
		runs = []*triage.Run{run}
	} else if len(runs) == 0 {
		return nil, errors.New("the ledger holds no finished audit or probe; make one with --ledger")
	}
	for _, run := range runs {
		from, err := run.Report(book)
		if err != nil {
			return nil, err
		}
		sources = append(sources, Source{report: from, origin: triage.Move{Run: run.Started.Run, Target: run.Completed.Target}})
	}
	return sources, nil
}

// FromFile reads a JSON report.
func FromFile(path string, maxBytes int64) (Source, error) {
	text, err := files.Read(path, maxBytes)
	if err != nil {
		return Source{}, err
	}
	from, err := triage.ParseReport(text, maxBytes)
	if err != nil {
		return Source{}, fmt.Errorf("%s: %w", path, err)
	}
	return Source{report: from, attachments: []ledger.Attachment{ledger.Attach(ledger.ReportName, []byte(text))}}, nil
}

// Imported says what became of the findings of some reports.
type Imported struct {
	Opened []*triage.Finding
	// Known were in the ledger already, and LeftOut were not selected.
	Known, LeftOut int
}

// Import opens the selected findings.
func Import(ctx context.Context, book *ledger.Ledger, sources []Source, selection triage.Selection, finder triage.Party) (imported Imported, err error) {
	var reports []*report.Report
	for _, source := range sources {
		reports = append(reports, source.report)
	}
	if err := selection.Check(reports...); err != nil {
		return imported, err
	}
	_, err = triage.Update(ctx, book, func(change *triage.Change) error {
		for _, source := range sources {
			source.origin.By = finder
			opened, known, err := change.Import(source.report, selection, source.origin, source.attachments...)
			if err != nil {
				return err
			}
			imported.Opened, imported.Known = append(imported.Opened, opened...), imported.Known+known
			imported.LeftOut += len(source.report.Findings) - len(opened) - known
		}
		return nil
	})
	return imported, err
}
