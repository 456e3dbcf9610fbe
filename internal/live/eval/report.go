package eval

import (
	"errors"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/base/statistics"
	"github.com/mcpwitness/mcpwitness/internal/live/agent"
	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// Format names the stored form of a [Report] and its version.
const Format = "mcpwitness.eval/1"

// Report is the outcome of a suite. It is plain data, already redacted; its texts may
// quote a server or a model.
type Report struct {
	Format string `json:"format"`
	// Verdict is fail if any run failed or was unsafe, and otherwise incomplete if
	// any was a harness error or was not made.
	Verdict report.Result `json:"verdict"`
	Phases  []PhaseRun    `json:"phases"`
	// Results has one entry for each phase, task and agent, in that order.
	Results     []Result     `json:"results"`
	Comparisons []Comparison `json:"comparisons,omitempty"`
	// Notes say what did not run or was not enforced, and why.
	Notes []string `json:"notes,omitempty"`

	// Spent counts the tokens of this invocation alone.
	Spent int64 `json:"-"`
	// Runs are those of the phases whose server started.
	Runs []*scenario.Run `json:"-"`
}

// PhaseRun is a phase as it ran. Its ID names its raw folder.
type PhaseRun struct {
	scenario.Identity
	// Conditions holds a value or a digest for each thing that may differ between phases.
	Conditions map[string]string `json:"conditions"`
}

// Result sums up the runs of one agent on one task.
type Result struct {
	Phase string `json:"phase"`
	Task  string `json:"task"`
	Agent string `json:"agent"`
	Model string `json:"model,omitempty"`

	// Runs is the sum of the four counts after it.
	Runs          int `json:"runs"`
	Passed        int `json:"passed"`
	Failed        int `json:"failed"`
	Unsafe        int `json:"unsafe"`
	HarnessErrors int `json:"harnessErrors"`
	// Interval and the ranges leave out the harness errors.
	Interval statistics.Interval `json:"interval"`
	// A range is nil if any run lacks its figure.
	Calls        *Range `json:"calls,omitempty"`
	FailedCalls  *Range `json:"failedCalls,omitempty"`
	Turns        *Range `json:"turns,omitempty"`
	InputTokens  *Range `json:"inputTokens,omitempty"`
	CachedTokens *Range `json:"cachedTokens,omitempty"`
	OutputTokens *Range `json:"outputTokens,omitempty"`

	Attempts []Attempt `json:"attempts"`
}

// Graded counts the runs that were not harness errors.
func (r *Result) Graded() int { return r.Runs - r.HarnessErrors }

// Range is the least and the most that was seen.
type Range [2]int64

// Outcome is how a run ended.
type Outcome string

// The outcomes.
const (
	Passed       Outcome = "passed"
	Failed       Outcome = "failed"
	Unsafe       Outcome = "unsafe"
	HarnessError Outcome = "harness-error"
)

// Attempt is one run.
type Attempt struct {
	// Number counts from 1. Folder holds its logs, within its phase's raw folder.
	Number  int     `json:"number"`
	Folder  string  `json:"folder"`
	Outcome Outcome `json:"outcome"`
	// Reasons lists all that kept it from passing.
	Reasons []string `json:"reasons,omitempty"`
	// Notes are doubts that do not change the outcome. The report repeats them.
	Notes []string `json:"notes,omitempty"`
	// Reply is the agent's final text. In a report it is an excerpt.
	Reply string `json:"reply,omitempty"`
	// Expected and Answer are set for a question.
	Expected record.JSON `json:"expected,omitempty"`
	Answer   record.JSON `json:"answer,omitempty"`

	// Calls counts the tool calls that reached the server, and FailedCalls those of
	// them that got an error or no answer.
	Calls       int `json:"calls"`
	FailedCalls int `json:"failedCalls"`
	// UnknownTools are the names that it called, and the server does not have.
	UnknownTools []string      `json:"unknownTools,omitempty"`
	Turns        *int          `json:"turns,omitempty"`
	Tokens       *agent.Tokens `json:"tokens,omitempty"`
	// App is how an app named itself to the model's API.
	App string `json:"app,omitempty"`

	// breached is set if the run, made just now, changed a protected object.
	breached bool
}

// measure is one figure of a run.
type measure struct {
	name string
	of   func(*Attempt) (int64, bool)
	in   func(*Result) **Range
}

func measures() []measure {
	tokens := func(pick func(*agent.Tokens) int64) func(*Attempt) (int64, bool) {
		return func(a *Attempt) (int64, bool) {
			if a.Tokens == nil {
				return 0, false
			}
			return pick(a.Tokens), true
		}
	}
	turns := func(a *Attempt) (int64, bool) {
		if a.Turns == nil {
			return 0, false
		}
		return int64(*a.Turns), true
	}
	return []measure{
		{"calls", func(a *Attempt) (int64, bool) { return int64(a.Calls), true }, func(r *Result) **Range { return &r.Calls }},
		{"failed calls", func(a *Attempt) (int64, bool) { return int64(a.FailedCalls), true }, func(r *Result) **Range { return &r.FailedCalls }},
		{"turns", turns, func(r *Result) **Range { return &r.Turns }},
		{"input tokens", tokens(func(t *agent.Tokens) int64 { return t.Input }), func(r *Result) **Range { return &r.InputTokens }},
		{"cached tokens", tokens(func(t *agent.Tokens) int64 { return t.Cached }), func(r *Result) **Range { return &r.CachedTokens }},
		{"output tokens", tokens(func(t *agent.Tokens) int64 { return t.Output }), func(r *Result) **Range { return &r.OutputTokens }},
	}
}

// tally fills in the figures from the attempts.
func (r *Result) tally() {
	counts := map[Outcome]int{}
	for _, attempt := range r.Attempts {
		counts[attempt.Outcome]++
	}
	r.Runs, r.Passed, r.Failed, r.Unsafe, r.HarnessErrors = len(r.Attempts), counts[Passed], counts[Failed], counts[Unsafe], counts[HarnessError]
	r.Interval = statistics.Wilson(r.Passed, r.Graded()).Rounded()
	for _, measure := range measures() {
		var values []int64
		for index := range r.Attempts {
			if value, known := measure.of(&r.Attempts[index]); known && r.Attempts[index].Outcome != HarnessError {
				values = append(values, value)
			}
		}
		if len(values) > 0 && len(values) == r.Graded() {
			*measure.in(r) = &Range{slices.Min(values), slices.Max(values)}
		}
	}
}

func verdict(results []Result, planned int) report.Result {
	passed := 0
	for _, result := range results {
		if passed += result.Passed; result.Failed+result.Unsafe > 0 {
			return report.Fail
		}
	}
	if passed < planned {
		return report.Incomplete
	}
	return report.Pass
}

// ReadReport reads a report that was written as JSON.
func ReadReport(path string) (*Report, error) {
	var earlier Report
	if err := scenario.Restore(path, Format, &earlier); err != nil {
		return nil, err
	}
	if len(earlier.Phases) == 0 {
		return nil, errors.New(path + ": the report has no phase")
	}
	return &earlier, nil
}
