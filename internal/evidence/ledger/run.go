package ledger

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/version"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
)

// The names of the artifacts that a run's readers look for.
const (
	ReportName = "report.json"
	RecordName = "record.json"
)

// Started is written before a run touches its target, so that a run whose result
// was unwelcome cannot be dropped unseen.
type Started struct {
	Run   string `json:"run"`
	Phase string `json:"phase"`
	// Command is "audit", "probe", "eval", "refute", "lock" or "tokens", and Version that of mcpwitness.
	Command string  `json:"command"`
	Version string  `json:"version"`
	Inputs  []Input `json:"inputs,omitempty"`
	// Stage is set if the run is made for that stage of a finding's review, and so widens no audit's scope.
	Stage string `json:"stage,omitempty"`
}

// Input is a file that steers a run.
type Input struct {
	Path   string `json:"path"`
	Digest string `json:"digest"`
	// Frozen says whether the phase's harness holds a file with this content.
	Frozen bool `json:"frozen"`
}

// Kind implements [Data].
func (Started) Kind() Kind { return KindStarted }

// Summary implements [Data].
func (s Started) Summary() string {
	words := []string{s.Run + ":", s.Command}
	for _, input := range s.Inputs {
		if words = append(words, input.Path); !input.Frozen {
			words = append(words, "(not frozen)")
		}
	}
	if s.Stage != "" {
		words = append(words, "to", s.Stage)
	}
	return strings.Join(words, " ")
}

// Outcome says whether a run's results count.
type Outcome string

// The outcomes.
const (
	// Finished means that the run gave results, good or bad.
	Finished Outcome = "finished"
	// Failed means that it could not be done.
	Failed Outcome = "failed"
	// Void means that the harness changed while it ran.
	Void Outcome = "void"
)

// Completed ends a run.
type Completed struct {
	Run     string  `json:"run"`
	Outcome Outcome `json:"outcome"`
	// Verdict is "pass", "fail" or "incomplete".
	Verdict string `json:"verdict,omitempty"`
	Target  Target `json:"target,omitzero"`
	// Models names the models that took part, and Tokens counts what they used.
	Models []string `json:"models,omitempty"`
	Tokens int64    `json:"tokens,omitzero"`
	// Reason says why a run failed or is void.
	Reason string `json:"reason,omitempty"`
}

// Kind implements [Data].
func (Completed) Kind() Kind { return KindCompleted }

// Summary implements [Data].
func (c Completed) Summary() string {
	if c.Outcome != Finished {
		return fmt.Sprintf("%s: %s: %s", c.Run, c.Outcome, c.Reason)
	}
	summary := fmt.Sprintf("%s: %s, on %s", c.Run, cmp.Or(c.Verdict, string(c.Outcome)), c.Target)
	if c.Tokens > 0 {
		summary += ", " + display.Count(int(c.Tokens), "token")
	}
	return summary
}

// Run is a run that has started.
type Run struct {
	Started
	ledger  *Ledger
	harness *manifest
}

// Result is what a command has to say of its run.
type Result struct {
	// Err is why the run could not be done. Findings are not errors.
	Err     error
	Verdict string
	Target  Target
	Models  []string
	Tokens  int64
	// Attachments hold the report, under [ReportName], and anything else to keep.
	Attachments []Attachment
}

// Start records the start of a run in the current phase. It refuses if the
// harness is not as it was frozen. inputs are the files that steer the run.
func (l *Ledger) Start(ctx context.Context, command string, inputs ...string) (*Run, error) {
	return l.start(ctx, command, "", inputs)
}

func (l *Ledger) start(ctx context.Context, command, stage string, inputs []string) (*Run, error) {
	run := &Run{Started: Started{Command: command, Version: version.String(), Stage: stage}, ledger: l}
	return run, l.Update(ctx, func(update *Update) error {
		phases, err := readPhases(ctx, update.Events)
		if err != nil {
			return err
		}
		if len(phases) == 0 {
			return fmt.Errorf("no harness is frozen in %s, and a run must follow a freeze\n  Freeze one with: mcpwitness ledger freeze %s PATH", l.dir, l.dir)
		}
		current := phases[len(phases)-1]
		run.Phase, run.Run = current.Phase, fmt.Sprintf("%s/%d", current.Phase, update.last.Index+1)
		if run.harness, err = l.manifestOf(current); err != nil {
			return err
		}
		if err := run.checkHarness(ctx); err != nil {
			return fmt.Errorf("%w\n  Put the files back, or start a new phase with mcpwitness ledger freeze (its --exclude leaves out what runs write)", err)
		}
		for _, path := range inputs {
			if err := run.addInput(path); err != nil {
				return err
			}
		}
		_, err = update.Append(run.Started)
		return err
	})
}

func (r *Run) addInput(path string) (err error) {
	var input Input
	if input.Path, err = r.ledger.fromLedger(path); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not an ordinary file, so --ledger cannot record it", path)
	}
	if input.Digest, err = digestFile(path); err != nil {
		return err
	}
	for _, digest := range r.harness.Files {
		input.Frozen = input.Frozen || digest == input.Digest
	}
	r.Inputs = append(r.Inputs, input)
	return nil
}

// checkHarness names changed files as the user would, from the working folder.
func (r *Run) checkHarness(ctx context.Context) error {
	changes, err := r.changes(ctx)
	if err != nil || changes.Count == 0 {
		return err
	}
	for index, change := range changes.First {
		if near, err := filepath.Rel(files.Resolve("."), filepath.Join(files.Resolve(r.ledger.dir), change.Path)); err == nil {
			changes.First[index].Path = near
		}
	}
	return fmt.Errorf("the harness has changed since %s was frozen: %s", r.Phase, changes)
}

func (r *Run) changes(ctx context.Context) (Changes, error) {
	found, _, err := r.ledger.hashHarness(ctx, r.harness)
	if err != nil {
		return Changes{}, fmt.Errorf("cannot check the frozen harness: %w", err)
	}
	return compare(r.harness.Files, found), nil
}

// Finish checks the harness again and records the result, even after an
// interruption. It fails if the run is void or could not be recorded.
func (r *Run) Finish(ctx context.Context, result Result) error {
	ctx = context.WithoutCancel(ctx)
	completed := Completed{Run: r.Run, Outcome: Finished, Verdict: result.Verdict, Target: result.Target, Models: result.Models, Tokens: result.Tokens}
	if result.Err != nil {
		// The rest of an error may quote the server's log.
		reason, _, _ := strings.Cut(result.Err.Error(), "\n")
		completed.Outcome, completed.Reason = Failed, display.Name(redact.ForEnvironment().Text(reason))
	}
	if changes, err := r.changes(ctx); err != nil {
		completed.Outcome, completed.Reason = Void, err.Error()
	} else if changes.Count > 0 {
		completed.Outcome, completed.Reason = Void, "the harness changed during the run: "+changes.String()
	}
	if err := r.ledger.Update(ctx, func(update *Update) error { return r.complete(update, completed, result.Attachments) }); err != nil {
		return fmt.Errorf("run %s is not recorded: %w", r.Run, err)
	}
	if completed.Outcome == Void {
		return fmt.Errorf("run %s is recorded as void: %s", r.Run, completed.Reason)
	}
	return nil
}

// complete puts the attachments for which one line has no room in events of their own.
func (r *Run) complete(update *Update, completed Completed, attachments []Attachment) error {
	const mostInEvent = 1000
	own := attachments[:min(len(attachments), mostInEvent)]
	for more := range slices.Chunk(attachments[len(own):], mostInEvent) {
		if _, err := update.Append(Added{Note: "More captures of run " + r.Run}, more...); err != nil {
			return err
		}
	}
	_, err := update.Append(completed, own...)
	return err
}

// Issued records a report that rests on the runs it names.
type Issued struct {
	Runs []string `json:"runs"`
	Note string   `json:"note,omitempty"`
}

// Kind implements [Data].
func (Issued) Kind() Kind { return KindIssued }

// Summary implements [Data].
func (i Issued) Summary() string {
	return strings.TrimSuffix("on "+display.List(i.Runs, 8)+"; "+i.Note, "; ")
}
