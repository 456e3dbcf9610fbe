package write

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/statistics"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// Results sums and attributes each of a record's experiments.
func Results(rec *record.Record) []report.Probe {
	var results []report.Probe
	for index := range rec.Experiments {
		results = append(results, measure(&rec.Experiments[index]))
	}
	return results
}

func measure(experiment *record.Experiment) report.Probe {
	result := report.Probe{
		Name: experiment.Name, Kind: experiment.Kind, Tool: experiment.Tool, Reason: experiment.Failure,
		Counts: counted(experiment.Kind), Subject: experiment.Subject, Steps: experiment.Steps,
		Probe: sum(experiment.Probe), Control: sum(experiment.Control), Rerun: sum(experiment.Rerun),
	}
	switch {
	case result.Counts == "":
		result.Reason = fmt.Sprintf("this version does not know the kind %q", experiment.Kind)
	case result.Probe.Of == 0:
		result.Reason = cmp.Or(result.Reason, nothingCounted("probe", result.Probe))
	case result.Control.Of == 0 && result.Control.Trials > 0:
		result.Reason = cmp.Or(result.Reason, nothingCounted("control", result.Control))
	}
	found := result.Counts != "" && result.Probe.Faults > 0
	switch shared := found && result.Control.Faults > 0 && !worse(result.Probe, result.Control); {
	case shared && experiment.Control.Direct:
		result.Outcome = report.ProbeBackend
	case shared:
		result.Outcome = report.ProbeInconclusive
		result.Reason = cmp.Or(result.Reason, "the control shares the fault, and goes through the server too; give a control through the API to tell whose it is")
	case found:
		result.Outcome = report.ProbeServer
	case result.Reason != "":
		result.Outcome = report.ProbeInconclusive
	default:
		result.Outcome = report.ProbeClean
	}
	return result
}

// worse reports whether the probe's rate is clearly above the control's. One slip
// of a backend must not excuse a server that loses nearly everything.
func worse(probe, control report.FaultRate) bool { return probe.Interval[0] > control.Interval[1] }

func nothingCounted(arm string, rate report.FaultRate) string {
	return strings.TrimSuffix("nothing in the "+arm+" could be counted: "+strings.Join(rate.Remarks, "; "), ": ")
}

func counted(kind record.ExperimentKind) string {
	switch kind {
	case record.LostUpdate:
		return "acknowledged writes lost"
	case record.StaleRead:
		return "reads that missed an acknowledged write"
	case record.DuplicateOnRetry:
		return "writes applied more than once"
	case record.PartialFailure:
		return "writes left half done"
	case record.IgnoredParameter:
		return "bad arguments accepted"
	case record.FalseAnnotation:
		return "annotations contradicted"
	case record.FreeSteps:
		return "runs with a failed check"
	}
	return ""
}

func sum(arm record.Arm) report.FaultRate {
	if len(arm.Trials) == 0 {
		return report.FaultRate{}
	}
	rate := report.FaultRate{Method: arm.Method, Trials: len(arm.Trials)}
	for _, trial := range arm.Trials {
		rate.Faults += trial.Faults
		rate.Of += trial.Of
		rate.Uncounted += trial.Uncounted
		if trial.Faults > 0 {
			rate.FaultyTrials++
		}
	}
	rate.Remarks = gather(func(trial record.Tally) []string { return trial.Remarks }, arm)
	rate.Interval = statistics.Wilson(min(rate.Faults, rate.Of), rate.Of).Rounded()
	return rate
}

// gather returns the texts of every trial, sorted and each once.
func gather(texts func(record.Tally) []string, arms ...record.Arm) []string {
	var all []string
	for _, arm := range arms {
		for _, trial := range arm.Trials {
			all = append(all, texts(trial)...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
