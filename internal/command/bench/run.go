package bench

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
)

// Detector is something that can be scored.
type Detector interface {
	Name() string
	Vocabulary() Vocabulary
	// Detect examines one fixture. It is called from several goroutines at once.
	Detect(context.Context, Fixture) Attempt
	// Inspect is Detect for a person: it leaves the staged file in place, so
	// that the trace's command can be run again.
	Inspect(context.Context, Fixture) Attempt
}

// Attempt is one run of a detector.
type Attempt struct {
	// Findings are in the detector's own words.
	Findings []Finding
	// Err is set if the detector gave no verdict.
	Err error
	// Leftover says why a temporary folder was not removed. The verdict stands.
	Leftover error
	// Trace shows how the findings came about.
	Trace Trace
}

// Finding is something that a detector flagged. Either field may be empty.
type Finding struct {
	Rule string `json:"rule,omitempty"`
	Tool string `json:"tool,omitempty"`
	// OnlyByName is set for a finding that counts only where rules are scored by
	// name. It flags neither its case nor its tool.
	OnlyByName bool `json:"onlyByName,omitempty"`
}

// Trace is what was run, and what it said before anything was extracted.
type Trace struct {
	Command []string `json:"command"`
	// Staged is the path of the file that the detector was given.
	Staged string `json:"staged,omitempty"`
	Exit   string `json:"exit,omitempty"`
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr,omitempty"`
	// Output is the content of the file that the detector wrote its report to.
	Output string `json:"output,omitempty"`
}

// Vocabulary translates a detector's rule names.
type Vocabulary struct {
	// Own is set if the detector's names are already those that cases use.
	Own bool
	// Rules gives the names that cases use for each of the detector's.
	Rules map[string][]string
	// Builtin is set for our own rules, and Foreign if the corpus expects none of them by name.
	Builtin, Foreign bool
}

// translate keeps a name that has no entry as it is.
func (v Vocabulary) translate(name string) (rules []string, mapped bool) {
	if rules, mapped = v.Rules[name]; !mapped {
		rules = []string{name}
	}
	return rules, mapped || v.Own
}

// Run scores each detector in turn on the whole corpus, jobs cases at a time.
// It tells progress of each case that is done, from any goroutine.
func Run(ctx context.Context, corpus *Corpus, detectors []Detector, jobs int, progress func(step string)) (*Report, error) {
	report := newReport(corpus)
	for _, detector := range detectors {
		attempts, err := attemptAll(ctx, corpus, detector, jobs, progress)
		if err != nil {
			return nil, err
		}
		for _, attempt := range attempts {
			report.Leftovers = appendLeftover(report.Leftovers, attempt)
		}
		report.Detectors = append(report.Detectors, score(corpus, detector, attempts))
	}
	return report, nil
}

func appendLeftover(leftovers []error, attempt Attempt) []error {
	if attempt.Leftover == nil {
		return leftovers
	}
	return append(leftovers, attempt.Leftover)
}

// attemptAll has each job take case after case. A goroutine for each case would
// grow a new stack every time.
func attemptAll(ctx context.Context, corpus *Corpus, detector Detector, jobs int, progress func(step string)) ([]Attempt, error) {
	attempts := make([]Attempt, len(corpus.Cases))
	var taken, done atomic.Int64
	var workers sync.WaitGroup
	for range min(jobs, len(attempts)) {
		workers.Go(func() {
			for i := int(taken.Add(1)) - 1; i < len(attempts) && ctx.Err() == nil; i = int(taken.Add(1)) - 1 {
				attempt := detector.Detect(ctx, corpus.Cases[i].Fixture)
				attempts[i] = Attempt{Findings: attempt.Findings, Err: attempt.Err, Leftover: attempt.Leftover} // traces are large
				progress(fmt.Sprintf("%s: case %d of %d", detector.Name(), done.Add(1), len(attempts)))
			}
		})
	}
	workers.Wait()
	return attempts, context.Cause(ctx)
}
