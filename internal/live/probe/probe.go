// Package probe runs the scripted write-path experiments of a probe file. It counts,
// and leaves the judging of those counts to the write rules.
//
// Each probe has arms: its control, the probe itself and, if that found something, a
// re-run. An arm is some trials, each on a fresh fixture.
package probe

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/record"
)

// Options are a scenario's, with somewhere to show progress.
type Options struct {
	scenario.Options
	// Progress may be nil.
	Progress func(string)
}

// Result is what a run of a file leaves.
type Result struct {
	// Record is redacted. Of the catalog it holds only the measures.
	Record *record.Record
	// Run has ended. Its folder holds the raw traffic of every trial.
	Run *scenario.Run
}

// Run runs each of a file's probes. One that cannot be finished says why in the record,
// and the others still run, unless a protected object has changed. An error beside a
// result is one of cleaning up.
func Run(ctx context.Context, file *File, options Options) (result *Result, err error) {
	if options.Progress == nil {
		options.Progress = func(string) {}
	}
	patience := options.Limits.OrDefault().Audit
	bounded, cancel := context.WithTimeoutCause(ctx, patience, limit.Exceeded(limit.AuditFlag, "the probes reached their time limit of %s", patience))
	defer cancel()
	options.Progress("starting the server")
	run, err := scenario.Open(bounded, file.File, options.Options)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	if err := checkTools(run, file.Probes); err != nil {
		return nil, err
	}

	measured := new(record.Record)
	breached := false
	for index := range file.Probes {
		runner := runner{run: run, shared: slices.Concat(file.Setup, file.Reseed), probe: &file.Probes[index], number: index + 1, progress: options.Progress}
		experiment, err := runner.blank(), errors.New("it was not run, because a protected object had changed")
		if !breached {
			experiment, err = runner.experiment(bounded)
			breached = errors.Is(err, errBreach)
		}
		switch cause := context.Cause(ctx); {
		case cause != nil && errors.Is(err, cause):
			return nil, err // it also names what could not be torn down
		case cause != nil:
			return nil, errors.Join(cause, err)
		case err != nil:
			experiment.Failure = err.Error()
		}
		measured.Experiments = append(measured.Experiments, experiment)
	}
	run.Redactor.Record(measured)
	// Definitions in a record are always judged, and that is an audit's job.
	seen := run.Record
	measured.Format, measured.Target, measured.Server, measured.Package, measured.Measures = seen.Format, seen.Target, seen.Server, seen.Package, seen.Measures
	measured.Tools, measured.Partial = []record.JSON{}, record.Sections()
	return &Result{Record: measured, Run: run}, nil
}

// checkTools finds a mistyped tool before any probe has written.
func checkTools(run *scenario.Run, probes []Probe) error {
	for _, probe := range probes {
		for _, step := range probe.steps() {
			if step.Tool == "" {
				continue
			}
			if err := run.CheckTool(step.Tool); err != nil {
				return fmt.Errorf("probe %q: %w", probe.Name, err)
			}
		}
	}
	return nil
}

// runner runs one probe.
type runner struct {
	run *scenario.Run
	// shared are the file's own steps that prepare each fixture.
	shared   []scenario.Step
	probe    *Probe
	number   int
	progress func(string)
}

// arm is how to run the trials of one [record.Arm].
type arm struct {
	name      string
	work      Work
	procedure procedure
}

const controlArm = "control"

// errBreach ends a run: each further trial could do more harm to something real.
var errBreach = errors.New("a protected object changed, so no further trial was made")

func (r runner) blank() record.Experiment {
	return record.Experiment{Name: r.probe.Name, Kind: r.probe.Kind, Tool: r.probe.Write.Tool, Subject: r.probe.subject(), Steps: r.probe.script(r.shared)}
}

// experiment runs the control first, since that is where a mistake in the file shows.
func (r runner) experiment(ctx context.Context) (record.Experiment, error) {
	p, kind := r.probe, kinds()[r.probe.Kind]
	result := r.blank()
	result.Probe.Method, result.Control.Method = kind.methods(p)

	control := arm{controlArm, p.Work, kind.control}
	if p.Control != nil {
		control.work, control.procedure = p.controlWork(), kind.probe
		result.Control.Direct = !slices.ContainsFunc(append([]scenario.Step{p.Control.Write}, p.Control.Steps...),
			func(step scenario.Step) bool { return step.Tool != "" })
		if result.Control.Method = "the same, by the control's own steps"; result.Control.Direct {
			result.Control.Method = "the same, without the server"
		}
	}
	if result.Control.Method != "" {
		if err := r.trials(ctx, control, &result.Control); err != nil {
			return result, err
		}
	}
	if err := r.trials(ctx, arm{"probe", p.Work, kind.probe}, &result.Probe); err != nil {
		return result, err
	}
	if !slices.ContainsFunc(result.Probe.Trials, func(t record.Tally) bool { return t.Faults > 0 || t.Canary }) {
		return result, nil
	}
	result.Rerun.Method = "the probe again, on clean fixtures"
	err := r.trials(ctx, arm{"re-run", p.Work, kind.probe}, &result.Rerun)
	return result, err
}

func (r runner) trials(ctx context.Context, how arm, into *record.Arm) error {
	for number := 1; number <= r.probe.trials(); number++ {
		r.progress(fmt.Sprintf("%s: %s, trial %d of %d", r.probe.Name, how.name, number, r.probe.trials()))
		tally, err := r.trial(ctx, how, fmt.Sprintf("%d-%s-%s-%d", r.number, scenario.Slug(r.probe.Name), how.name, number))
		// A broken seal is reported even by a trial that proves nothing else.
		if err == nil || tally.Of > 0 || tally.Canary || len(tally.Changed) > 0 {
			into.Trials = append(into.Trials, tally)
		}
		if len(tally.Changed) > 0 {
			err = errors.Join(errBreach, err)
		}
		if err != nil {
			return fmt.Errorf("%s, trial %d: %w", how.name, number, err)
		}
	}
	return nil
}

func (r runner) trial(ctx context.Context, how arm, name string) (record.Tally, error) {
	if ctx.Err() != nil {
		return record.Tally{}, context.Cause(ctx)
	}
	fixture, err := r.run.Trial(ctx, name, r.probe.Setup...)
	if err != nil {
		return record.Tally{}, err
	}
	t := &trial{Work: how.work, probe: r.probe, isControl: how.name == controlArm, run: r.run, fixture: fixture}
	if err = how.procedure(t, ctx); err != nil || ctx.Err() != nil {
		t.tally = record.Tally{}
	}
	if ctx.Err() != nil {
		err = nil // closing gives the cause
	}
	breach, closeErr := fixture.Close(ctx)
	t.tally.Run, t.tally.Canary = path.Join(r.run.ID, name), breach.Canary
	for _, change := range breach.Changed {
		t.tally.Changed = append(t.tally.Changed, record.Change(change))
	}
	return t.tally, errors.Join(err, closeErr)
}
