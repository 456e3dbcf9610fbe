package triage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
)

// Finding is a claim and what has become of it. Nothing stores it: it follows
// from the ledger's events.
type Finding struct {
	ID     string `json:"id"`
	Claim  Claim  `json:"claim"`
	Finder Party  `json:"finder,omitzero"`
	// Conditions restate a claim that was narrowed.
	Conditions string `json:"conditions,omitempty"`
	// Existing is the report that it repeats.
	Existing string `json:"existing,omitempty"`
	// State is "open", "stopped", "drafted" or "closed".
	State State `json:"state"`
	// Stage is the stage that it waits at, was stopped at, or was closed at.
	Stage   Step    `json:"gate,omitempty"`
	History []Entry `json:"history"`
	// Reworded holds the changes that have made Claim differ from the first entry's.
	Reworded []Reworded `json:"reworded,omitempty"`
}

// State says whether a finding is still on its way.
type State string

// The states.
const (
	Waiting State = "open"
	Stopped State = "stopped"
	Drafted State = "drafted"
	Closed  State = "closed"
)

// Entry is a move and its place in the ledger.
type Entry struct {
	Event int64     `json:"event"`
	Time  time.Time `json:"-"`
	Move
	Artifacts []ledger.Artifact `json:"artifacts,omitempty"`
}

// Statement returns the claim as it stands: restated, if it was narrowed.
func (f *Finding) Statement() string {
	if f.Conditions == "" {
		return f.Claim.Text
	}
	return strings.TrimRight(f.Claim.Text, ". \n") + ". This holds only under these conditions: " + f.Conditions
}

// Title returns the claim's title, or else its first line.
func (f *Finding) Title() string {
	first, _, _ := strings.Cut(f.Claim.Text, "\n")
	return cmp.Or(f.Claim.Title, first)
}

// FromProbe reports whether a probe file's experiment made the finding.
func (f *Finding) FromProbe() bool { return f.Claim.Source != nil && f.Claim.Source.Probe != "" }

// NeedsDecision reports whether a search has found candidates that nobody has decided on.
func (f *Finding) NeedsDecision() bool {
	return f.State == Waiting && f.Stage == Search && f.last(Search, "") != nil
}

// last returns the newest move of a step, or nil.
func (f *Finding) last(step Step, build Build) *Entry {
	for index := range slices.Backward(f.History) {
		if entry := &f.History[index]; entry.Step == step && entry.Build == build {
			return entry
		}
	}
	return nil
}

// audited returns the first digest on record, which is the audited release's.
func (f *Finding) audited() ledger.Target {
	for _, entry := range f.History {
		if entry.Target.Digest != "" && entry.Build != Latest && entry.Step != Refute {
			return entry.Target
		}
	}
	return ledger.Target{}
}

// Blocks reports whether the finding holds back the report. A defect in the
// instruments is there until it is disproved, gone or closed, drafted or not.
func (f *Finding) Blocks() bool {
	return f.Claim.Blocking && (f.State == Waiting || f.State == Drafted)
}

// CheckTurn refuses a step that is out of turn.
func (f *Finding) CheckTurn(step Step, build Build) error {
	ahead := slices.Index(stages(), step) - slices.Index(stages(), f.Stage)
	switch {
	case step == Spend:
		return nil
	case f.State == Closed:
		return fmt.Errorf("%s is closed", f.ID)
	case f.State == Stopped:
		return fmt.Errorf("%s was stopped at the %s stage; if there is new evidence, add it as a new finding", f.ID, f.Stage)
	case step == Close:
		return nil
	case ahead > 0:
		return fmt.Errorf("%s has not passed the %s stage, and no stage can be skipped", f.ID, f.waitsFor())
	case ahead < 0 || step == Retest && f.last(Retest, build) != nil:
		return fmt.Errorf("%s has been through that stage, and a stage is tried once", f.ID)
	}
	return nil
}

// waitsFor names the stage, and the half of it that is left.
func (f *Finding) waitsFor() string {
	switch {
	case f.Stage == Retest && f.last(Retest, Audited) != nil:
		return "retest (latest build)"
	case f.Stage == Retest && f.last(Retest, Latest) != nil:
		return "retest (audited release)"
	case f.NeedsDecision():
		return "search (its candidates need a decision)"
	}
	return string(f.Stage)
}

// check refuses a move that lacks what its step needs.
func (f *Finding) check(move Move) error {
	if err := f.CheckTurn(move.Step, move.Build); err != nil {
		return err
	}
	switch move.Step {
	case Reproduce, Retest:
		return f.checkTest(move)
	case Refute:
		return f.checkRefutation(move)
	case Search:
		return f.checkSearch(move)
	case Draft:
		if move.Outcome != f.form() {
			return errors.New("a duplicate gets a comment, and any other finding an issue")
		}
	case Spend:
		if move.Tokens == 0 {
			return errors.New("say how many tokens were spent")
		}
	case Close:
		if strings.TrimSpace(move.Note) == "" {
			return errors.New("say why it is closed, with --note")
		}
	}
	return nil
}

func (f *Finding) form() Outcome {
	if f.Existing != "" {
		return Comment
	}
	return Issue
}

func (f *Finding) checkTest(move Move) error {
	audited := f.audited()
	switch {
	case move.Step == Retest && move.Build != Audited && move.Build != Latest:
		return errors.New("a retest is of the audited release or of the latest build")
	case move.Step == Retest && move.Target.Digest == "":
		return errors.New("a retest records the build's digest; give it with --digest")
	case move.RerunOf != "" && (move.Step != Reproduce || move.RerunOf != f.History[0].Run || !f.FromProbe()):
		return errors.New("only the probe that made a finding can reproduce it by its own re-run")
	case move.Run == "" && strings.TrimSpace(move.Note) == "":
		return errors.New("say what you did and saw, with --note")
	case move.Build != Latest && audited.Digest != "" && move.Target.Digest != "" && move.Target.Digest != audited.Digest:
		return fmt.Errorf("that is not the audited release: its digest is %s, and %s was found on %s", move.Target.Digest, f.ID, audited.Digest)
	}
	return nil
}

func (f *Finding) checkRefutation(move Move) error {
	switch audited := f.audited(); {
	case move.Target.Of != "" && move.Target.Of == audited.Of && move.Target.Digest != audited.Digest:
		return fmt.Errorf("the refuter was given %s, which is not the audited release, %s", move.Target, audited)
	case move.Outcome == Narrowed && strings.TrimSpace(move.Conditions) == "":
		return errors.New("a narrowed claim needs its conditions; give them with --conditions")
	case move.Outcome != Narrowed && move.Conditions != "":
		return errors.New("conditions belong to the verdict narrowed")
	case (move.Outcome == Reported) != (move.Existing != ""):
		return errors.New("the verdict already-reported, and no other, needs the report's address in --duplicate-of")
	}
	return f.CheckRefuter(move.By)
}

// CheckRefuter refuses anyone but a second party.
func (f *Finding) CheckRefuter(refuter Party) error {
	switch {
	case strings.TrimSpace(refuter.String()) == "":
		return errors.New("say who the refuter is, with --by or --model")
	case refuter.Name != "" && strings.EqualFold(strings.TrimSpace(refuter.Name), strings.TrimSpace(f.Finder.Name)):
		return fmt.Errorf("%s found %s and cannot be its refuter", f.Finder.Name, f.ID)
	case sameModel(refuter.Model, f.Finder.Model), sameModel(refuter.Name, f.Finder.Model), sameModel(refuter.Model, f.Finder.Name):
		return fmt.Errorf("%s was found by %s, and the finder's own model cannot be its refuter", f.ID, f.Finder)
	}
	return nil
}

func (f *Finding) checkSearch(move Move) error {
	switch {
	case (move.Outcome == Duplicate) != (move.Existing != ""):
		return errors.New("a duplicate, and nothing else, names the report that it repeats")
	case f.Existing != "" && move.Outcome != Duplicate:
		return fmt.Errorf("the refuter found %s already reported; confirm that with --duplicate-of %s", f.ID, f.Existing)
	case move.Searched == nil && move.Outcome != Duplicate && (move.Outcome == Undecided || f.last(Search, "") == nil):
		return errors.New("search first, with --repo or --list")
	}
	return nil
}

// advance applies a move that check has passed.
func (f *Finding) advance(entry Entry) {
	f.History = append(f.History, entry)
	f.Conditions, f.Existing = cmp.Or(entry.Conditions, f.Conditions), cmp.Or(entry.Existing, f.Existing)
	switch {
	case entry.Step == Close:
		f.State = Closed
	case entry.Step == Draft:
		f.State = Drafted
	case entry.Outcome == Absent, entry.Outcome == Refuted:
		f.State = Stopped
	case entry.Step == Spend, entry.Outcome == Undecided:
	case entry.Step == Retest && (f.last(Retest, Audited) == nil || f.last(Retest, Latest) == nil):
	default:
		f.Stage = stages()[slices.Index(stages(), f.Stage)+1]
	}
}
