package ledger

import (
	"context"
	"fmt"
	"slices"
)

// Recorder records one run of a command in the ledger that the user named. Call
// Start before the target is touched, and Finish before any output is written. With
// no Dir both do nothing.
type Recorder struct {
	Dir string
	// Notify is told what the user should know.
	Notify func(string)
	// Started has the run's id and phase, once there is a run. Its Stage is the caller's to set.
	Started

	run *Run
}

// Start refuses if the harness has changed. inputs are the files that steer the
// run, such as an experiment's; an empty one is passed over.
func (r *Recorder) Start(ctx context.Context, command string, inputs ...string) error {
	if r.Dir == "" {
		return nil
	}
	book, err := Open(r.Dir)
	if err != nil {
		return err
	}
	inputs = slices.DeleteFunc(slices.Clone(inputs), func(path string) bool { return path == "" })
	run, err := book.start(ctx, command, r.Stage, inputs)
	if err != nil {
		return err
	}
	r.run, r.Started = run, run.Started
	for index, input := range run.Inputs {
		if !input.Frozen {
			r.Notify(inputs[index] + " is not part of the frozen harness, and the ledger will say so.")
		}
	}
	return nil
}

// Finish records the result. It fails if the harness changed during the run, and
// does not return the result's own error.
func (r *Recorder) Finish(ctx context.Context, result Result) error {
	if r.run == nil {
		return nil
	}
	if err := r.run.Finish(ctx, result); err != nil {
		return err
	}
	r.Notify(fmt.Sprintf("Recorded run %s in %s.", r.Run, r.Dir))
	return nil
}
