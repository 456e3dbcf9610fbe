package ledger

import "slices"

// order checks that each event may stand where it does.
type order struct {
	phases map[string]bool
	// runs holds each run's outcome, which is empty until it completes.
	runs   map[string]Outcome
	counts Counts
}

// Counts says what a ledger holds.
type Counts struct {
	Events    int64 `json:"events"`
	Artifacts int   `json:"artifacts"`
	Phases    int   `json:"phases"`
	// Runs counts those that started. The next three are among them.
	Runs       int `json:"runs"`
	Failed     int `json:"failedRuns"`
	Void       int `json:"voidRuns"`
	Unfinished int `json:"unfinishedRuns"`
	// Unfrozen counts the runs that were steered by a file outside the harness.
	Unfrozen int `json:"runsWithUnfrozenInput"`
	Reports  int `json:"reports"`
}

func (o *order) apply(event *Event) error {
	switch event.Kind {
	case KindCreated:
		if event.Index > 0 {
			return Faultf(event.Index, "only the first event may create the ledger")
		}
	case KindFrozen:
		return Apply(event, o.freeze)
	case KindStarted:
		return Apply(event, o.start)
	case KindCompleted:
		return Apply(event, o.complete)
	case KindIssued:
		return Apply(event, o.issue)
	}
	return nil
}

// Apply decodes an event and passes it on.
func Apply[T Data](event *Event, apply func(*Event, T) error) error {
	data, err := decode[T](event)
	if err != nil {
		return err
	}
	return apply(event, data)
}

func (o *order) freeze(event *Event, frozen Frozen) error {
	if o.phases[frozen.Phase] {
		return Faultf(event.Index, "it freezes the phase %s a second time", frozen.Phase)
	}
	if _, found := event.Artifact(manifestName); !found {
		return Faultf(event.Index, "it freezes the phase %s with no manifest", frozen.Phase)
	}
	o.phases[frozen.Phase] = true
	o.counts.Phases++
	return nil
}

func (o *order) start(event *Event, started Started) error {
	if !o.phases[started.Phase] {
		return Faultf(event.Index, "run %s precedes the freeze of its phase", started.Run)
	}
	if _, taken := o.runs[started.Run]; taken {
		return Faultf(event.Index, "run %s starts a second time", started.Run)
	}
	o.runs[started.Run] = ""
	o.counts.Runs++
	o.counts.Unfinished++
	if slices.ContainsFunc(started.Inputs, func(input Input) bool { return !input.Frozen }) {
		o.counts.Unfrozen++
	}
	return nil
}

func (o *order) complete(event *Event, completed Completed) error {
	if outcome, started := o.runs[completed.Run]; !started || outcome != "" {
		return Faultf(event.Index, "run %s is completed but was not running", completed.Run)
	}
	switch completed.Outcome {
	case Finished:
	case Failed:
		o.counts.Failed++
	case Void:
		o.counts.Void++
	default:
		return Faultf(event.Index, "run %s has the unknown outcome %q", completed.Run, completed.Outcome)
	}
	o.runs[completed.Run] = completed.Outcome
	o.counts.Unfinished--
	return nil
}

func (o *order) issue(event *Event, issued Issued) error {
	if len(issued.Runs) == 0 {
		return Faultf(event.Index, "the report rests on no run")
	}
	for _, run := range issued.Runs {
		switch outcome := o.runs[run]; outcome {
		case Finished:
		case "":
			return Faultf(event.Index, "the report precedes its run %s", run)
		default:
			return Faultf(event.Index, "the report rests on run %s, which is recorded as %s", run, outcome)
		}
	}
	o.counts.Reports++
	return nil
}
