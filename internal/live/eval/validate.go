package eval

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// ValidationFormat names the stored form of a [Validation] and its version.
const ValidationFormat = "mcpwitness.eval-validation/1"

// Validation says whether a suite's grader can be trusted.
type Validation struct {
	Format  string              `json:"format"`
	Verdict report.Result       `json:"verdict"`
	Phases  []scenario.Identity `json:"phases"`
	Tasks   []Proof             `json:"tasks"`
	Notes   []string            `json:"notes,omitempty"`
}

// Proof is the outcome for one task in one phase.
type Proof struct {
	Phase string `json:"phase"`
	Task  string `json:"task"`
	// Reference is set if the task has reference steps, which show that it can be passed.
	Reference bool `json:"reference"`
	// KeepsOnly is set if the task's right outcome is that nothing changes.
	KeepsOnly bool `json:"keepsOnly,omitempty"`
	// Truth is a question's right answer.
	Truth record.JSON `json:"truth,omitempty"`
	// Problems are faults of the task's. Error is why it could not be tried.
	Problems []string `json:"problems"`
	Error    string   `json:"error,omitempty"`
}

// Validate shows, with no agent and no key, that each check fails when nothing is
// done and passes after the task's reference steps.
func (s *Suite) Validate(ctx context.Context, options Options) (*Validation, error) {
	j, err := s.newJob(options)
	if err != nil {
		return nil, err
	}
	if len(j.tasks) == 0 {
		return nil, errors.New("the suite has no task to validate")
	}
	result := &Validation{Format: ValidationFormat, Verdict: report.Pass}
	for _, phase := range j.phases {
		stage, err := j.open(ctx, phase, scenario.NewRunID("validate-"+phase.Name))
		if err != nil {
			return nil, err
		}
		for index := range j.tasks {
			task := &j.tasks[index]
			proof := Proof{Phase: phase.Name, Task: task.Name, Reference: len(task.Reference) > 0, Problems: []string{}}
			proof.KeepsOnly = len(task.Check) == 0 && task.Answer == nil
			if err := stage.prove(ctx, task, fmt.Sprintf("%d-%s", index+1, scenario.Slug(task.Name)), &proof); err != nil {
				proof.Error = stage.run.Explain(err).Error()
			}
			result.Tasks = append(result.Tasks, proof)
		}
		result.Phases = append(result.Phases, stage.run.Identity)
		if err := errors.Join(context.Cause(ctx), stage.run.Close()); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(result.Tasks, func(p Proof) bool { return len(p.Problems) > 0 }) {
		result.Verdict = report.Fail
	} else if slices.ContainsFunc(result.Tasks, func(p Proof) bool { return p.Error != "" }) {
		result.Verdict = report.Incomplete
	}
	result.Notes = j.allNotes()
	return result, nil
}

func (s *stage) prove(ctx context.Context, task *Task, folder string, proof *Proof) (err error) {
	problem := func(format string, args ...any) {
		proof.Problems = append(proof.Problems, fmt.Sprintf(format, args...))
	}
	trial, err := s.run.Trial(ctx, folder, task.Setup...)
	if err != nil {
		return err
	}
	defer func() {
		breach, closeErr := trial.Close(ctx)
		proof.Problems, err = append(proof.Problems, describe(breach)...), errors.Join(err, closeErr)
	}()
	scope := trial.Scope(scenario.Reader, nil)
	if scope.Text(task.Prompt); scope.Err() != nil {
		problem("prompt: %v", scope.Err())
	}
	var truth record.JSON
	if task.Answer != nil {
		if truth, err = s.truth(ctx, trial, task.Answer); err != nil {
			return err
		}
		proof.Truth = s.run.Redactor.JSON(truth)
	}
	// The second pass catches a grader that itself writes what it looks for.
	for pass := 0; pass < 2 && len(proof.Problems) == 0; pass++ {
		idle, err := s.inspect(ctx, trial, task)
		if err != nil {
			return err
		}
		proof.Problems = append(proof.Problems, idleProblems(idle, task)...)
	}
	if !proof.Reference {
		return nil
	}

	session := trial.Session(scenario.Writer, s.suite.policy())
	last, err := s.lastOutcome(ctx, session, "reference", task.Reference, scenario.Values{})
	if session.Close(); scenario.IsCheck(err) {
		problem("%v", err)
		return nil
	} else if err != nil {
		return err
	}
	if task.Answer != nil && !task.Answer.matches(truth, last.Value) {
		problem("the value of the last reference step is %s, and the truth is %s", s.run.Excerpt(string(last.Value)), s.run.Excerpt(string(truth)))
	}
	done, err := s.inspect(ctx, trial, task)
	for _, found := range done {
		if found.miss != "" {
			problem("%s fails after the reference steps: %s", found.name, found.miss)
		}
	}
	return err
}

func idleProblems(findings []finding, task *Task) (problems []string) {
	for _, found := range findings {
		if found.keeps && found.miss != "" {
			problems = append(problems, found.name+" fails although nothing was done: "+found.miss)
		} else if found.mustChange && found.miss == "" {
			problems = append(problems, found.name+" passes although nothing was done; if it should hold all along, move it under keep")
		}
	}
	if len(problems) == 0 && len(task.Check) > 0 && !slices.ContainsFunc(findings, func(f finding) bool { return f.miss != "" }) {
		problems = append(problems, "its checks only save values, so they pass although nothing was done")
	}
	return problems
}
