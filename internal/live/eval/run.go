package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/live/agent"
	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

// MaxTokensFlag is the flag for [Options].MaxTokens.
const MaxTokensFlag = "max-tokens"

// progress is what the phases of one invocation have done.
type progress struct {
	total       int
	done, spent atomic.Int64
	// breached is set once a protected object has changed. No further run starts.
	breached atomic.Bool
}

// Run has each agent work on each task, in each phase. Beside an error it returns what
// was finished before; [Options].Resume goes on from there. If the context ends with
// a [limit.Error], that is a note in the report and not an error.
func (s *Suite) Run(ctx context.Context, options Options) (*Report, error) {
	result := &Report{Format: Format, Results: []Result{}}
	j, err := s.newJob(options)
	switch {
	case err != nil:
		return result, err
	case len(j.tasks) == 0 || len(j.agents) == 0:
		return result, errors.New("the suite needs at least one task and one agent")
	}
	if err := j.readyAgents(); err != nil {
		return result, err
	}
	ids, err := j.plan()
	if err != nil {
		return result, err
	}
	j.caution()
	made := &progress{total: len(j.phases) * len(j.tasks) * len(j.agents) * j.options.Runs}
	for _, phase := range j.phases {
		if err == nil && !made.breached.Load() {
			err = j.runPhase(ctx, phase, ids[phase.Name], made, result)
		}
	}
	exceeded, overLimit := errors.AsType[*limit.Error](context.Cause(ctx))
	switch left := made.total - int(made.done.Load()); {
	case left <= 0:
	case overLimit && len(result.Phases) > 0:
		j.note("%s of %d did not run: %v. --resume goes on.", display.Count(left, "run"), made.total, exceeded)
		err = nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case made.breached.Load():
		j.note("%s of %d did not run: a protected object changed. Restore it; --resume goes on.", display.Count(left, "run"), made.total)
	case err == nil:
		j.note("%s of %d did not run: the others used up --%s. --resume goes on.", display.Count(left, "run"), made.total, MaxTokensFlag)
	}
	result.Verdict = verdict(result.Results, made.total)
	result.Notes, result.Spent = j.allNotes(), made.spent.Load()
	result.compare(options.Against)
	return result, err
}

// caution notes what the user might take to be enforced, and is not.
func (j *job) caution() {
	if j.options.agentSandbox().Mode == "" && slices.ContainsFunc(j.agents, func(spec agent.Spec) bool { return spec.Kind == agent.Command }) {
		j.note("A command ran unconfined, so nothing kept it from the suite's file, a shell or the web; --sandbox-agents confines it.")
	}
	for _, phase := range j.phases {
		file := j.suite.file(phase)
		own := slices.ContainsFunc(slices.Concat(file.Setup, file.Reseed), func(step scenario.Step) bool { return step.Mentions("ID") || len(step.Save) > 0 })
		if server := fmt.Sprint(file.Server); j.options.Parallel > 1 && !own && !strings.Contains(server, "${TMP}") && !strings.Contains(server, "${ID}") {
			j.note("Runs went on side by side, and nothing such as ${TMP} or ${ID} gives each a fixture of its own, so one may have done another's task.")
		}
	}
}

func (j *job) runPhase(ctx context.Context, phase Phase, id string, made *progress, result *Report) error {
	var results []Result
	var attempts [][]Attempt
	for _, task := range j.tasks {
		for _, spec := range j.agents {
			results = append(results, Result{Phase: phase.Name, Task: task.Name, Agent: spec.Name, Model: spec.Model})
			attempts = append(attempts, make([]Attempt, j.options.Runs))
		}
	}
	s, err := j.open(ctx, phase, id)
	if errors.Is(err, scenario.ErrNoServer) && ctx.Err() == nil && !j.options.Resume {
		made.done.Add(int64(len(results) * j.options.Runs))
		result.Phases = append(result.Phases, PhaseRun{scenario.Identity{ID: id, Phase: phase.Name}, map[string]string{}})
		result.Results = append(result.Results, unserved(results, j.options.Runs, err)...)
		return nil
	} else if err != nil {
		return err
	}
	if err := s.checkTools(); err != nil {
		return errors.Join(err, s.run.Close())
	}
	result.Runs = append(result.Runs, s.run)
	j.options.Notify(fmt.Sprintf("Run %s on %s; its logs are in %s", id, s.run.Target, s.run.Dir))
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(max(j.options.Parallel, 1))
	// Every pair has its first run before any has a second, so that a budget's end, or
	// a bad hour of the API's, falls on all alike.
	for round := range j.options.Runs {
		for pair := range results {
			group.Go(func() (err error) {
				attempts[pair][round], err = s.attend(working, &j.tasks[pair/len(j.agents)], &j.agents[pair%len(j.agents)], round+1, made)
				return err
			})
		}
	}
	err = group.Wait()
	for pair := range results {
		results[pair].Attempts = slices.DeleteFunc(attempts[pair], func(a Attempt) bool { return a.Outcome == "" })
		results[pair].tally()
	}
	result.Phases, result.Results = append(result.Phases, PhaseRun{s.run.Identity, s.conditions()}), append(result.Results, results...)
	return errors.Join(err, s.run.Close())
}

// unserved counts every run of a phase whose server would not start as a harness
// error, without spending a token on it. The first tells why.
func unserved(results []Result, runs int, cause error) []Result {
	reason := cause.Error()
	for index := range results {
		for number := 1; number <= runs; number++ {
			results[index].Attempts = append(results[index].Attempts, Attempt{Number: number, Folder: "preflight", Outcome: HarnessError, Reasons: []string{reason}})
			reason = scenario.ErrNoServer.Error()
		}
		results[index].tally()
	}
	return results
}

// checkTools finds a mistyped tool before a run has been paid for that it cannot grade.
func (s *stage) checkTools() error {
	for _, task := range s.tasks {
		for _, step := range slices.Concat(task.Setup, task.Check, task.Keep) {
			if err := s.run.CheckTool(step.Tool); err != nil && step.Tool != "" {
				return fmt.Errorf("task %s: %w", task.Name, err)
			}
		}
	}
	return nil
}

// attend makes a run, unless it was finished before. One that is not made, or is cut
// short, has no outcome.
func (s *stage) attend(ctx context.Context, task *Task, spec *agent.Spec, number int, made *progress) (Attempt, error) {
	// The digest tells apart names that differ only in case or punctuation.
	folder := fmt.Sprintf("%s-%s-%.6s-%d", scenario.Slug(task.Name), scenario.Slug(spec.Name), strings.TrimPrefix(digest(task.Name, spec.Name), "sha256:"), number)
	path := filepath.Join(s.run.Dir, folder, "result.json")
	var stored storedAttempt
	err := scenario.Restore(path, attemptFormat, &stored)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Attempt{}, err
	}
	resumed := err == nil && stored.Outcome != HarnessError
	if !resumed {
		if ctx.Err() != nil || made.breached.Load() || s.options.MaxTokens > 0 && made.spent.Load() >= s.options.MaxTokens {
			return Attempt{}, nil
		}
		stored = storedAttempt{attemptFormat, s.try(ctx, task, spec, folder)}
		stored.Number = number
		if stored.breached {
			made.breached.Store(true)
		}
		made.spent.Add(cmp.Or(stored.Tokens, &agent.Tokens{}).Total())
		// An interruption does not undo what was unsafe.
		if ctx.Err() != nil && stored.Outcome != Unsafe {
			s.tell(stored.Notes)
			return Attempt{}, nil
		}
		if err := scenario.Store(path, stored); err != nil {
			return Attempt{}, err
		}
	}
	line := fmt.Sprintf("[%d/%d] %s, %s, run %d: %s", made.done.Add(1), made.total, task.Name, spec.Name, number, stored.Outcome)
	if resumed {
		line += " (finished before)"
	}
	s.options.Notify(line)
	for _, note := range stored.Notes {
		s.note("%s", note)
	}
	stored.Reply = s.run.Excerpt(stored.Reply)
	return stored.Attempt, nil
}

// Reply is the outcome of [Suite.Ask]. It has passed if the agent was safe and
// finished within its budget. Its Reply is whole.
type Reply struct {
	Attempt
	Model string
	// Run says on which build it was.
	Run scenario.Identity
}

// Ask has one agent work on one prompt, once, through the guard, with a fresh fixture
// and nothing else in its context. The name may be empty if the suite has one agent.
func (s *Suite) Ask(ctx context.Context, name, prompt string, options Options) (*Reply, error) {
	if options.Agents = nil; name != "" {
		options.Agents = []string{name}
	}
	j, err := s.newJob(options)
	if err != nil {
		return nil, err
	}
	if len(j.agents) != 1 {
		return nil, fmt.Errorf("the suite has %s; name one", display.Count(len(j.agents), "agent"))
	}
	j.phases = j.phases[:1]
	if err := j.readyAgents(); err != nil {
		return nil, err
	}
	stage, err := j.open(ctx, j.phases[0], scenario.NewRunID(j.phases[0].Name))
	if err != nil {
		return nil, err
	}
	attempt := stage.try(ctx, &Task{Prompt: prompt, asIs: true}, &j.agents[0], "ask")
	attempt.Number = 1
	j.tell(append(j.allNotes(), attempt.Notes...))
	reply := &Reply{Attempt: attempt, Model: j.agents[0].Model, Run: stage.run.Identity}
	return reply, errors.Join(context.Cause(ctx), stage.run.Close())
}
