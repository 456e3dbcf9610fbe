// Package triage takes findings through five stages before they are filed. It
// keeps nothing of its own: a [Board] is what a ledger's events add up to, and
// the rules that refuse a move are the ones that ledger verify applies later.
package triage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

// Board is the state of a ledger's findings. The zero value is an empty one.
type Board struct {
	Findings []*Finding
	Spending Spending

	// Runs holds every run that started, in order.
	Runs []*Run

	// runs holds the same by id, and finished those that gave results.
	runs     map[string]*Run
	finished []*Run
	held     map[identity]bool
}

// Run is a run as the ledger has it.
type Run struct {
	Started   ledger.Started
	Completed ledger.Completed
	// Start is the event that started it, and End the one that ended it, if any did.
	Start, End *ledger.Event
	// Serves names each finding whose stage it decided.
	Serves []string
}

// ForStage reports whether the run was made for a finding's review, whether or not it decided anything.
func (r *Run) ForStage() bool {
	return r.Started.Stage != "" || r.Started.Command == "refute" || len(r.Serves) > 0
}

// Read returns a ledger's board.
func Read(ctx context.Context, book *ledger.Ledger) (*Board, error) {
	board := new(Board)
	return board, book.Events(ctx, board.Apply)
}

// Apply takes the next event. It returns a [ledger.Fault] if that breaks a rule.
func (b *Board) Apply(event *ledger.Event) error {
	err := b.apply(event)
	if _, isFault := errors.AsType[*ledger.Fault](err); err != nil && !isFault {
		return ledger.Faultf(event.Index, "it breaks a rule of triage: %v", err)
	}
	return err
}

func (b *Board) apply(event *ledger.Event) error {
	switch event.Kind {
	case ledger.KindStarted:
		return ledger.Apply(event, b.start)
	case ledger.KindCompleted:
		return ledger.Apply(event, b.complete)
	case ledger.KindMoved:
		return ledger.Apply(event, b.move)
	case ledger.KindReworded:
		return ledger.Apply(event, b.reword)
	case ledger.KindBudget:
		return ledger.Apply(event, b.Spending.set)
	case ledger.KindIssued:
		return b.checkUnblocked()
	}
	return nil
}

func (b *Board) start(event *ledger.Event, started ledger.Started) error {
	if b.runs == nil {
		b.runs = map[string]*Run{}
	}
	b.runs[started.Run] = &Run{Started: started, Start: event}
	b.Runs = append(b.Runs, b.runs[started.Run])
	return nil
}

func (b *Board) complete(event *ledger.Event, completed ledger.Completed) error {
	run := b.runs[completed.Run]
	if run == nil {
		return fmt.Errorf("run %s never started", completed.Run)
	}
	run.Completed, run.End = completed, event
	if completed.Outcome == ledger.Finished {
		b.finished = append(b.finished, run)
	}
	return b.Spending.add(Target, completed.Tokens)
}

func (b *Board) move(event *ledger.Event, move Move) error {
	if !slices.Contains(move.Step.Outcomes(), move.Outcome) {
		return fmt.Errorf("%q is not an outcome of the step %q", move.Outcome, move.Step)
	}
	entry := Entry{Event: event.Index, Time: event.Time, Move: move, Artifacts: event.Artifacts}
	if move.Step == Open {
		return b.open(entry)
	}
	finding, err := b.Find(move.Finding)
	if err != nil {
		return err
	}
	if err := finding.check(move); err != nil {
		return err
	}
	if move.Run != "" {
		if err := b.checkFresh(finding, move); err != nil {
			return err
		}
		run, _ := b.Run(move.Run) // it has been checked
		run.Serves = append(run.Serves, finding.ID)
	}
	finding.advance(entry)
	return b.Spending.add(finding.Claim.Track, move.Tokens)
}

func (b *Board) open(entry Entry) error {
	claim := entry.Claim
	switch {
	case entry.Finding != b.nextID():
		return fmt.Errorf("the next finding is %s, not %s", b.nextID(), entry.Finding)
	case claim == nil || strings.TrimSpace(claim.Text) == "":
		return errors.New("a finding needs a claim")
	case claim.Track != Target && claim.Track != Toolkit:
		return fmt.Errorf("%q is not a track", claim.Track)
	case claim.Blocking && claim.Track != Toolkit:
		return errors.New("only a defect in your own instruments can block the report; add --track toolkit")
	}
	if entry.Run != "" {
		if _, err := b.Run(entry.Run); err != nil {
			return err
		}
	}
	if source := claim.Source; source != nil {
		if b.held == nil {
			b.held = map[identity]bool{}
		}
		b.held[identity{source.Server, source.Rule, source.Fingerprint}] = true
	}
	b.Findings = append(b.Findings, &Finding{ID: entry.Finding, Claim: *claim, Finder: entry.By, State: Waiting, Stage: Reproduce, History: []Entry{entry}})
	return b.Spending.add(claim.Track, entry.Tokens)
}

// checkFresh refuses a run that has already spoken for this finding, or that was
// made before the finding was: each test needs a clean fixture.
func (b *Board) checkFresh(finding *Finding, move Move) error {
	run, err := b.Run(move.Run)
	switch {
	case err != nil:
		return err
	case move.Target != run.Completed.Target:
		return fmt.Errorf("run %s was made on another build", move.Run)
	case run.Start.Index < finding.History[0].Event:
		return fmt.Errorf("run %s was made before %s was added; a stage needs a fresh run", move.Run, finding.ID)
	case slices.ContainsFunc(finding.History, func(entry Entry) bool { return entry.Run == move.Run }):
		return fmt.Errorf("%s has used run %s already; a stage needs a fresh run", finding.ID, move.Run)
	}
	return nil
}

func (b *Board) checkUnblocked() error {
	if blocking := b.Blocking(); len(blocking) > 0 {
		return fmt.Errorf("the report is held back by a blocking toolkit finding: %s; fix the defect, then record that with finding close", display.List(blocking, 10))
	}
	return nil
}

// Blocking returns the ids of the findings that hold back the report.
func (b *Board) Blocking() []string {
	blocking := []string{}
	for _, finding := range b.Findings {
		if finding.Blocks() {
			blocking = append(blocking, finding.ID)
		}
	}
	return blocking
}

func (b *Board) nextID() string { return "F" + strconv.Itoa(len(b.Findings)+1) }

// Find takes an id, such as F3, or its number alone.
func (b *Board) Find(id string) (*Finding, error) {
	number, err := strconv.Atoi(strings.TrimPrefix(strings.ToUpper(id), "F"))
	if err != nil || number < 1 || number > len(b.Findings) {
		return nil, fmt.Errorf("there is no finding %s among this ledger's %s; finding list shows them", id, display.Number(len(b.Findings)))
	}
	return b.Findings[number-1], nil
}

// Run returns a run that gave results. The id "last" means the newest audit or probe.
func (b *Board) Run(id string) (*Run, error) {
	if id == "last" {
		for _, run := range slices.Backward(b.finished) {
			if run.Started.Command == "audit" || run.Started.Command == "probe" {
				return run, nil
			}
		}
		return nil, errors.New("the ledger holds no finished audit or probe; make one with --ledger")
	}
	switch run := b.runs[id]; {
	case run == nil:
		return nil, fmt.Errorf("there is no run %s; ledger log shows each run's id, such as phase-1/2", id)
	case run.Completed.Outcome != ledger.Finished:
		return nil, fmt.Errorf("run %s did not finish, so it shows nothing", id)
	default:
		return run, nil
	}
}

// Examinations returns the runs with findings that were made for their own sake, and not for a stage.
func (b *Board) Examinations() []*Run {
	return slices.DeleteFunc(slices.Clone(b.finished), func(run *Run) bool { return !run.HasFindings() || run.ForStage() })
}

// Change is a board while no other writer can run.
type Change struct {
	*Board
	update *ledger.Update
}

// Update calls change with a ledger's board. If it fails, nothing is recorded.
func Update(ctx context.Context, book *ledger.Ledger, change func(*Change) error) (*Board, error) {
	board := new(Board)
	return board, book.Update(ctx, func(update *ledger.Update) error {
		if err := update.Events(ctx, board.Apply); err != nil {
			return err
		}
		return change(&Change{board, update})
	})
}

// Events shows visit each event of the ledger.
func (c *Change) Events(ctx context.Context, visit func(*ledger.Event) error) error {
	return c.update.Events(ctx, visit)
}

// Record appends an event if the rules allow it. They see it as it is stored,
// with its secrets removed.
func (c *Change) Record(data ledger.Data, attachments ...ledger.Attachment) error {
	event, err := c.update.Append(data, attachments...)
	if err != nil {
		return err
	}
	return c.apply(event)
}

// Open adds a finding and returns it. move holds the claim and the finder.
func (c *Change) Open(move Move, attachments ...ledger.Attachment) (*Finding, error) {
	move.Finding, move.Step = c.nextID(), Open
	if err := c.Record(move, attachments...); err != nil {
		return nil, err
	}
	return c.Findings[len(c.Findings)-1], nil
}

// Issue records a report that rests on the given runs, or else on all that
// finished, and returns them.
func (c *Change) Issue(runs []string, note string, attachments []ledger.Attachment) ([]string, error) {
	issued := ledger.Issued{Note: note}
	for _, id := range runs {
		run, err := c.Run(id)
		if err != nil {
			return nil, err
		}
		issued.Runs = append(issued.Runs, run.Started.Run)
	}
	if len(runs) == 0 {
		for _, run := range c.finished {
			issued.Runs = append(issued.Runs, run.Started.Run)
		}
	}
	if len(issued.Runs) == 0 {
		return nil, errors.New("the ledger holds no finished run, and a report cannot precede its runs")
	}
	return issued.Runs, c.Record(issued, attachments...)
}
