// Package report writes the document that an auditor's client gets. It reads nothing but a
// ledger, so whoever has the ledger can check every figure.
package report

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/output/paper"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	results "github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// The names of the report's artifacts.
const htmlName, markdownName = "audit.html", "audit.md"

// Job is the writing of one report.
type Job struct {
	Book *ledger.Ledger
	// Rules explain the findings, by id.
	Rules map[string]*rule.Rule
	// Export is the file in which the client gets the ledger, if there is one.
	Export string
	// HTMLFile and MarkdownFile are where the two forms will be written, if anywhere.
	HTMLFile, MarkdownFile string
}

// Issued is a report in both its forms, as the ledger has them.
type Issued struct{ HTML, Markdown []byte }

// Issue writes the report and records it, with no other event between the two.
func (j *Job) Issue(ctx context.Context) (issued Issued, err error) {
	_, err = triage.Update(ctx, j.Book, func(change *triage.Change) error {
		w := &writer{Job: j, board: change.Board, artifacts: map[string]ledger.Artifact{}}
		if err := w.read(ctx, change); err != nil {
			return err
		}
		if err := w.write(); err != nil {
			return err
		}
		var page bytes.Buffer
		if err := w.withVerification(cmp.Or(j.HTMLFile, htmlName)).WriteHTML(&page, "audit report", strings.Join(w.servers(), ", ")); err != nil {
			return err
		}
		clean := func(text string) []byte { return []byte(redact.UserHome().Text(redact.ForEnvironment().Text(text))) }
		issued = Issued{clean(page.String()), clean(w.withVerification(cmp.Or(j.MarkdownFile, markdownName)).Markdown())}
		_, err := change.Issue(nil, "", []ledger.Attachment{ledger.Attach(htmlName, issued.HTML), ledger.Attach(markdownName, issued.Markdown)})
		return err
	})
	return issued, err
}

// writer holds what has been read of the ledger, and the document so far.
type writer struct {
	*Job
	board *triage.Board
	// first and last are the ledger's events before the report.
	first, last *ledger.Event
	phases      []dated[ledger.Frozen]
	witnesses   []dated[ledger.Witnessed]
	// examinations are the audits and probes that were made for their own sake.
	examinations []examination
	claims       []claim
	// artifacts holds the stored files by digest.
	artifacts map[string]ledger.Artifact
	page      paper.Paper
}

type dated[T ledger.Data] struct {
	event *ledger.Event
	data  T
}

type examination struct {
	*triage.Run
	report *results.Report
}

func collect[T ledger.Data](event *ledger.Event, into *[]dated[T]) error {
	return ledger.Apply(event, func(event *ledger.Event, data T) error {
		*into = append(*into, dated[T]{event, data})
		return nil
	})
}

func (w *writer) read(ctx context.Context, change *triage.Change) error {
	for _, run := range w.board.Examinations() {
		found, err := run.Report(w.Book)
		if err != nil {
			return err
		}
		w.examinations = append(w.examinations, examination{run, found})
	}
	if err := w.readClaims(); err != nil {
		return err
	}
	return change.Events(ctx, func(event *ledger.Event) error {
		if w.last = event; w.first == nil {
			w.first = event
		}
		for _, artifact := range event.Artifacts {
			w.artifacts[artifact.Digest] = artifact
		}
		switch event.Kind {
		case ledger.KindFrozen:
			return collect(event, &w.phases)
		case ledger.KindWitnessed:
			return collect(event, &w.witnesses)
		}
		return nil
	})
}

func (w *writer) write() error {
	title := paper.Own("Audit report")
	if servers := w.servers(); len(servers) > 0 {
		title = paper.Say("Audit of %s", paper.Quote(display.List(servers, 3)))
	}
	w.page.Heading(1, title)
	if err := w.summary(); err != nil {
		return err
	}
	w.scope()
	if err := w.method(); err != nil {
		return err
	}
	if err := w.coverage(); err != nil {
		return err
	}
	if err := w.findings(); err != nil {
		return err
	}
	w.funnel()
	if err := w.tokens(); err != nil {
		return err
	}
	w.toolkit()
	return nil
}

// servers names the audited builds.
func (w *writer) servers() (names []string) {
	for _, build := range w.builds() {
		if name := display.Name(strings.TrimSpace(build.Name + " " + build.Version)); name != "" && build.audited && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (w *writer) section(title string) { w.page.Heading(2, paper.Own(title)) }

func count(number int, noun string) paper.Text { return paper.Own(display.Count(number, noun)) }

func day(moment time.Time) paper.Text { return paper.Own(moment.UTC().Format(time.DateOnly)) }
