package finding

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
)

// Advance takes findings through every stage that needs no judgement, as far as its fields allow.
// One run serves all the findings that wait for it.
type Advance struct {
	Book *ledger.Ledger
	// IDs, if set, are the only findings to move.
	IDs []string
	Tester
	Latest Server
	Search Search
	// MaxBytes bounds a list of issues.
	MaxBytes int64
	// Into, if set, is the folder for the refuters' claims and the drafts.
	Into string
	// Moved is told of each step.
	Moved func(triage.Entry)
}

// Run returns the findings as they then stand. One that cannot be moved does not hold up the others.
func (a *Advance) Run(ctx context.Context) ([]*triage.Finding, error) {
	if _, _, err := a.read(ctx); err != nil {
		return nil, err
	}
	err := errors.Join(
		a.countReruns(ctx),
		a.test(ctx, triage.Move{Step: triage.Reproduce}),
		a.test(ctx, triage.Move{Step: triage.Retest, Build: triage.Audited}),
		a.test(ctx, triage.Move{Step: triage.Retest, Build: triage.Latest}),
		a.search(ctx), a.write(ctx),
	)
	_, findings, readErr := a.read(ctx)
	return findings, errors.Join(err, readErr)
}

func (a *Advance) read(ctx context.Context) (board *triage.Board, findings []*triage.Finding, err error) {
	if board, err = triage.Read(ctx, a.Book); err != nil || len(a.IDs) == 0 {
		return board, board.Findings, err
	}
	for _, id := range a.IDs {
		finding, err := board.Find(id)
		if err != nil {
			return nil, nil, err
		}
		if !slices.Contains(findings, finding) {
			findings = append(findings, finding)
		}
	}
	return board, findings, nil
}

// waiting returns the findings whose turn it is. Run reports a ledger that cannot be read.
func (a *Advance) waiting(ctx context.Context, move triage.Move) (*triage.Board, []*triage.Finding) {
	board, findings, err := a.read(ctx)
	if err != nil {
		return nil, nil
	}
	return board, slices.DeleteFunc(slices.Clone(findings), func(finding *triage.Finding) bool {
		return finding.State != triage.Waiting || board.CheckWork(finding, move.Step, move.Build) != nil
	})
}

// record appends the move that decide returns for a finding.
func (a *Advance) record(ctx context.Context, id string, decide func(*triage.Board, *triage.Finding) (triage.Move, error)) error {
	var finding *triage.Finding
	_, err := triage.Update(ctx, a.Book, func(change *triage.Change) (err error) {
		if finding, err = change.Find(id); err != nil {
			return err
		}
		move, err := decide(change.Board, finding)
		if move.Finding = id; err != nil {
			return err
		}
		return change.Record(move)
	})
	if err == nil {
		a.Moved(finding.History[len(finding.History)-1])
	}
	return err
}

func (a *Advance) countReruns(ctx context.Context) (errs error) {
	reproduce := triage.Move{Step: triage.Reproduce}
	board, findings := a.waiting(ctx, reproduce)
	for _, finding := range findings {
		// The others get a run of their own.
		if move, err := board.Rerun(a.Book, finding, reproduce); err == nil {
			errs = errors.Join(errs, a.record(ctx, finding.ID, func(*triage.Board, *triage.Finding) (triage.Move, error) { return move, nil }))
		}
	}
	return errs
}

func (a *Advance) test(ctx context.Context, move triage.Move) error {
	var server Server
	if move.Build == triage.Latest {
		if server = a.Latest; !server.Exists() {
			return nil
		}
	}
	var audited, probed []*triage.Finding
	var probes []string
	_, findings := a.waiting(ctx, move)
	for _, finding := range findings {
		switch {
		case finding.FromProbe() && a.Probes.Path != "":
			probed, probes = append(probed, finding), append(probes, finding.Claim.Source.Probe)
		case finding.Claim.Source != nil && !finding.FromProbe() && a.Audit != nil:
			audited = append(audited, finding)
		}
	}
	return errors.Join(a.testTogether(ctx, move, audited, nil, server), a.testTogether(ctx, move, probed, slices.Compact(slices.Sorted(slices.Values(probes))), server))
}

func (a *Advance) testTogether(ctx context.Context, move triage.Move, findings []*triage.Finding, probes []string, server Server) (errs error) {
	if len(findings) == 0 {
		return nil
	}
	if move.Run, errs = a.Tester.Run(ctx, a.Book.Dir(), move.Step, probes, server); errs != nil {
		return errs
	}
	for _, waiting := range findings {
		errs = errors.Join(errs, a.record(ctx, waiting.ID, func(board *triage.Board, finding *triage.Finding) (triage.Move, error) {
			return board.Judge(a.Book, finding, move)
		}))
	}
	return errs
}

func (a *Advance) search(ctx context.Context) (errs error) {
	_, findings := a.waiting(ctx, triage.Move{Step: triage.Search})
	if findings = slices.DeleteFunc(findings, (*triage.Finding).NeedsDecision); len(findings) == 0 || !a.Search.HasPlace() {
		return nil
	}
	results, errs := a.Search.Run(ctx, a.MaxBytes, findings...)
	for index, searched := range results {
		errs = errors.Join(errs, a.record(ctx, findings[index].ID, func(_ *triage.Board, finding *triage.Finding) (triage.Move, error) {
			return finding.Decide(triage.Move{Step: triage.Search, Searched: searched}, false), nil
		}))
	}
	return errs
}

// write drafts the findings that are ready, and saves each draft and each claim that awaits its refuter.
func (a *Advance) write(ctx context.Context) (errs error) {
	_, unrefuted := a.waiting(ctx, triage.Move{Step: triage.Refute})
	for _, finding := range unrefuted {
		errs = errors.Join(errs, a.save(finding.ID+"-claim.md", []byte(finding.Brief())))
	}
	_, ready := a.waiting(ctx, triage.Move{Step: triage.Draft})
	for _, finding := range ready {
		text, drafted, err := Draft(ctx, a.Book, finding.ID)
		if err == nil {
			a.Moved(drafted)
			err = a.save(drafted.Artifacts[0].Name, text)
		}
		errs = errors.Join(errs, err)
	}
	return errs
}

func (a *Advance) save(name string, text []byte) error {
	if a.Into == "" {
		return nil
	}
	if err := os.MkdirAll(a.Into, 0o777); err != nil {
		return err
	}
	return files.Keep(filepath.Join(a.Into, name), 0o666, text)
}

// Draft returns a finding's draft, which it records if that has not been done, and its last step.
func Draft(ctx context.Context, book *ledger.Ledger, id string) (text []byte, last triage.Entry, err error) {
	_, err = triage.Update(ctx, book, func(change *triage.Change) error {
		finding, err := change.Find(id)
		if err == nil {
			text, err = change.Draft(book, finding)
			last = finding.History[len(finding.History)-1]
		}
		return err
	})
	return text, last, err
}
