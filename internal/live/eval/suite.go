// Package eval has agents work on tasks through the guard, and grades what they
// leave behind.
//
// [Load] reads a suite. [Suite.Run] returns a [Report], [Suite.Validate] proves the
// grader with no agent, and [Suite.Ask] puts one prompt to one agent.
package eval

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/base/yamlfile"
	"github.com/mcpwitness/mcpwitness/internal/live/agent"
	"github.com/mcpwitness/mcpwitness/internal/live/proxy"
	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/record"
)

// The defaults.
const (
	defaultRuns  = 3
	defaultTime  = 5 * time.Minute
	defaultTurns = 20
)

// Suite is an eval file.
type Suite struct {
	scenario.File `yaml:",inline"`
	// Allow names the tools that agents may call. If it is absent they may call all.
	Allow       []string     `yaml:"allow"`
	HideBlocked bool         `yaml:"hideBlocked"`
	Agents      []agent.Spec `yaml:"agents"`
	Runs        *int         `yaml:"runs" json:"-"`
	Budget      Budget       `yaml:"budget"`
	Tasks       []Task       `yaml:"tasks"`
	Phases      []Phase      `yaml:"phases"`

	// path is absolute.
	path string
}

// Budget bounds one run. A zero field is taken from the suite's, or is the default.
type Budget struct {
	Time   Duration `yaml:"time"`
	Turns  int      `yaml:"turns"`
	Tokens int64    `yaml:"tokens"`
	Calls  int      `yaml:"calls"`
}

// Duration is a length of time such as 90s, or a number of seconds.
type Duration time.Duration

// UnmarshalText reads the length.
func (d *Duration) UnmarshalText(text []byte) error {
	length, err := time.ParseDuration(string(text))
	if err != nil {
		length, err = time.ParseDuration(string(text) + "s")
	}
	if *d = Duration(length); err != nil || length <= 0 {
		return fmt.Errorf("%q is not a length of time such as 90s or 5m", text)
	}
	return nil
}

// Task is a prompt, and how to tell that it was carried out.
type Task struct {
	Name   string `yaml:"name"`
	Prompt string `yaml:"prompt"`
	Setup  Steps  `yaml:"setup"`
	// Check must hold after the agent's work and not before. Keep must hold at both.
	Check  Steps   `yaml:"check"`
	Keep   Steps   `yaml:"keep"`
	Answer *Answer `yaml:"answer"`
	// Reference does the task with no agent, for [Suite.Validate].
	Reference Steps  `yaml:"reference"`
	Budget    Budget `yaml:"budget"`

	// asIs is set for a prompt that is not from a file, and so has no variables.
	asIs bool
}

// Answer makes a task a question. Set Truth or Equals.
type Answer struct {
	// Truth ends with the step whose value is the right answer.
	Truth  Steps          `yaml:"truth"`
	Equals yamlfile.Exact `yaml:"equals"`
	// Shape tells the agent what sort of value is wanted. By default the truth's type does.
	Shape     string  `yaml:"shape"`
	Ordered   bool    `yaml:"ordered"`
	MatchCase bool    `yaml:"matchCase"`
	Tolerance float64 `yaml:"tolerance"`
	// FromCatalog is set for a question that the list of tools answers, with no call.
	FromCatalog bool `yaml:"fromCatalog"`
}

// Steps is a list of steps, or one.
type Steps []scenario.Step

// UnmarshalYAML reads either form.
func (s *Steps) UnmarshalYAML(unmarshal func(any) error) error {
	var value any
	if err := unmarshal(&value); err != nil {
		return err
	}
	if _, isList := value.([]any); isList {
		return unmarshal((*[]scenario.Step)(s))
	}
	*s = make(Steps, 1)
	return unmarshal(&(*s)[0])
}

// Phase is one set of conditions under which all the tasks run.
type Phase struct {
	Name string `yaml:"name"`
	// Server takes the place of the suite's.
	Server  *scenario.Server `yaml:"server"`
	Loading string           `yaml:"loading"`
	// Skills are files, or folders with a SKILL.md, whose text goes before each prompt.
	Skills []string `yaml:"skills"`

	// Guidance is the text of the skills.
	Guidance string `yaml:"-"`
}

// Load reads a suite and checks it. It may have no task.
func Load(path string, limits limit.Limits) (*Suite, error) {
	suite := &Suite{}
	err := scenario.Load(path, limits, suite)
	if err != nil {
		return nil, err
	}
	if suite.path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if err := cmp.Or(suite.check(), suite.readSkills(limits)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return suite, nil
}

func (s *Suite) dir() string { return filepath.Dir(s.path) }

// Inputs returns the paths of the skills, which steer a run as the suite's file does.
func (s *Suite) Inputs() (paths []string) {
	for _, phase := range s.Phases {
		for _, skill := range phase.Skills {
			paths = append(paths, s.skillPath(skill))
		}
	}
	return paths
}

func (s *Suite) skillPath(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.dir(), path)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Join(path, "SKILL.md")
	}
	return path
}

func (s *Suite) readSkills(limits limit.Limits) error {
	for index, phase := range s.Phases {
		for _, skill := range phase.Skills {
			text, err := files.Read(s.skillPath(skill), limits.OrDefault().FileBytes)
			if err != nil {
				return fmt.Errorf("phase %s: %w", phase.Name, err)
			}
			s.Phases[index].Guidance += "<skill>\n" + strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) + "\n</skill>\n\n"
		}
	}
	return nil
}

func (s *Suite) file(phase Phase) scenario.File {
	file := s.File
	if phase.Server != nil {
		file.Server = *phase.Server
	}
	return file
}

func (s *Suite) check() error {
	switch {
	case s.Runs != nil && *s.Runs < 1:
		return errors.New("runs must be 1 or more")
	case s.HideBlocked && s.Allow == nil:
		return errors.New("hideBlocked needs allow: without it no tool is blocked")
	case len(s.Phases) == 0:
		if err := s.checkPhase(Phase{}); err != nil {
			return err
		}
	}
	return cmp.Or(
		s.Budget.check(),
		checkEach("agent", s.Agents, func(a agent.Spec) (string, error) { return a.Name, a.Check() }),
		checkEach("task", s.Tasks, func(t Task) (string, error) { return t.Name, t.check() }),
		checkEach("phase", s.Phases, func(p Phase) (string, error) { return p.Name, s.checkPhase(p) }),
	)
}

func checkEach[T any](noun string, items []T, check func(T) (name string, err error)) error {
	var names []string
	for index, item := range items {
		switch name, err := check(item); {
		case name == "":
			return fmt.Errorf("%s %d needs a name", noun, index+1)
		case slices.Contains(names, name):
			return fmt.Errorf("two %ss are named %s", noun, name)
		case err != nil:
			return fmt.Errorf("%s %s: %w", noun, name, err)
		default:
			names = append(names, name)
		}
	}
	return nil
}

func (s *Suite) checkPhase(phase Phase) error {
	if !slices.Contains([]string{"", agent.Eager, agent.Deferred}, phase.Loading) {
		return fmt.Errorf("loading is %s or %s", agent.Eager, agent.Deferred)
	}
	file := s.file(phase)
	for _, spec := range s.Agents {
		if spec.KeyEnv != "" && strings.Contains(fmt.Sprint(file.Server, file.Sealed.Credentials), "${env:"+spec.KeyEnv+"}") {
			return fmt.Errorf("the server would be given %s, which is the key of the agent %s; give the server a key of its own", spec.KeyEnv, spec.Name)
		}
	}
	return file.Check()
}

func (b Budget) check() error {
	if b.Turns < 0 || b.Tokens < 0 || b.Calls < 0 {
		return errors.New("a budget cannot be below zero")
	}
	return nil
}

func (t *Task) check() error {
	answer := cmp.Or(t.Answer, &Answer{})
	switch equals := record.JSON(answer.Equals); {
	case strings.TrimSpace(t.Prompt) == "":
		return errors.New("it needs a prompt")
	case len(t.Check)+len(t.Keep) == 0 && t.Answer == nil:
		return errors.New("it needs a check or an answer, or keep if nothing should change; otherwise any agent would pass")
	case t.Answer != nil && (len(answer.Truth) > 0) == equals.Exists():
		return errors.New("its answer needs either truth or equals")
	case len(answer.Truth) > 0 && answer.Truth[len(answer.Truth)-1].Value == "":
		return errors.New("the last step of its truth needs value, a jq expression that picks the right answer")
	case !(answer.Tolerance >= 0):
		return errors.New("a tolerance cannot be below zero")
	}
	return cmp.Or(
		t.Budget.check(), scenario.CheckSteps("setup", t.Setup), scenario.CheckSteps("check", t.Check), scenario.CheckSteps("keep", t.Keep),
		scenario.CheckSteps("truth", answer.Truth), scenario.CheckSteps("reference", t.Reference),
	)
}

func (s *Suite) budget(task *Task) Budget {
	return Budget{
		Time: cmp.Or(task.Budget.Time, s.Budget.Time, Duration(defaultTime)), Turns: cmp.Or(task.Budget.Turns, s.Budget.Turns, defaultTurns),
		Tokens: cmp.Or(task.Budget.Tokens, s.Budget.Tokens), Calls: cmp.Or(task.Budget.Calls, s.Budget.Calls),
	}
}

func (s *Suite) policy() proxy.Policy {
	return proxy.Policy{Allow: s.Allow, HideBlocked: s.HideBlocked}
}
