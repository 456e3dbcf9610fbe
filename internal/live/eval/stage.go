package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/live/agent"
	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/observe"
	"github.com/mcpwitness/mcpwitness/record"
)

// Options say which part of a suite runs, and how. The zero value runs it all.
type Options struct {
	// Agents and Tasks pick by name. Phase picks one of the suite's, or names the
	// only one of a suite that has none.
	Agents, Tasks []string
	Phase         string
	// Runs overrides the suite's. Parallel bounds the runs that go on at once.
	Runs, Parallel int
	// MaxTokens, if set, is the sum past which no further run starts.
	MaxTokens int64
	RawDir    string
	// Resume goes on with the latest run of this very suite.
	Resume bool
	// Against is an earlier report whose first phase the others are compared with.
	Against *Report

	// Sandbox confines the server and the agents if its Mode is set, and
	// SandboxAgents the agents alone.
	Sandbox       observe.SandboxOptions
	SandboxAgents bool
	// Hidden are further paths that a sandbox does not show.
	Hidden []string
	Limits limit.Limits
	Getenv func(string) string
	Client *http.Client
	// Vet, if set, may refuse to have the server started.
	Vet func(observe.Target) error
	// Notify is told of progress, a line at a time. It may be called concurrently.
	Notify func(string)
}

func (o *Options) agentSandbox() observe.SandboxOptions {
	options := o.Sandbox
	if o.SandboxAgents {
		options.Mode = cmp.Or(options.Mode, observe.Require)
	}
	return options
}

// job is one invocation: the chosen parts of a suite, and what its phases share.
type job struct {
	suite   *Suite
	options Options
	agents  []agent.Spec
	tasks   []Task
	phases  []Phase
	keys    map[string]string

	mu    sync.Mutex
	notes map[string]bool
}

func (s *Suite) newJob(options Options) (*job, error) {
	if options.Getenv == nil {
		options.Getenv = os.Getenv
	}
	if options.Notify == nil {
		options.Notify = func(string) {}
	}
	options.Runs = cmp.Or(options.Runs, *cmp.Or(s.Runs, new(defaultRuns)))
	j := &job{suite: s, options: options, keys: map[string]string{}, notes: map[string]bool{}}
	var errs [3]error
	j.agents, errs[0] = pick("agent", s.Agents, options.Agents, func(a agent.Spec) string { return a.Name })
	j.tasks, errs[1] = pick("task", s.Tasks, options.Tasks, func(t Task) string { return t.Name })
	switch j.phases = s.Phases; {
	case len(s.Phases) == 0:
		j.phases = []Phase{{Name: cmp.Or(options.Phase, scenario.DefaultPhase)}}
	case options.Phase != "":
		j.phases, errs[2] = pick("phase", s.Phases, []string{options.Phase}, func(p Phase) string { return p.Name })
	}
	return j, cmp.Or(errs[:]...)
}

func pick[T any](noun string, all []T, wanted []string, nameOf func(T) string) (picked []T, err error) {
	var names []string
	for _, item := range all {
		if names = append(names, nameOf(item)); len(wanted) == 0 || slices.Contains(wanted, nameOf(item)) {
			picked = append(picked, item)
		}
	}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("the suite has no %s %q%s", noun, name, cmp.Or(suggest.Hint(name, names), "; it has: "+cmp.Or(strings.Join(names, ", "), "none")))
		}
	}
	return picked, nil
}

// readyAgents fails before a first run is paid for if a later one could not start.
func (j *job) readyAgents() (err error) {
	for _, spec := range j.agents {
		if j.keys[spec.Name], err = spec.Ready(j.suite.dir(), j.options.Getenv); err != nil {
			return err
		}
		for _, phase := range j.phases {
			if err := spec.CheckLoading(phase.Loading); err != nil {
				return fmt.Errorf("phase %s: %w", phase.Name, err)
			}
		}
	}
	return nil
}

func (j *job) note(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.notes[fmt.Sprintf(format, args...)] = true
}

// tell is for notes that no report will hold.
func (j *job) tell(notes []string) {
	for _, note := range notes {
		j.options.Notify(note)
	}
}

func (j *job) allNotes() []string { return slices.Sorted(maps.Keys(j.notes)) }

// stage is a phase whose server has been identified.
type stage struct {
	*job
	phase Phase
	run   *scenario.Run
	// hidden are the paths that hold expected answers.
	hidden []string
}

// open starts a phase under a run's id. The caller must close the stage's run.
func (j *job) open(ctx context.Context, phase Phase, id string) (*stage, error) {
	raw, err := filepath.Abs(cmp.Or(j.options.RawDir, scenario.DefaultRawDir))
	if err != nil {
		return nil, err
	}
	s := &stage{job: j, phase: phase, hidden: []string{j.suite.path, raw}}
	if j.options.RawDir != "" {
		// A folder that the user named may hold more than runs.
		s.hidden = append(runFolders(raw, "run.json"), j.suite.path, filepath.Join(raw, id))
	}
	s.hidden = append(s.hidden, j.options.Hidden...)
	s.run, err = scenario.Open(ctx, j.suite.file(phase), scenario.Options{
		Dir: j.suite.dir(), Phase: phase.Name, RawDir: j.options.RawDir, ID: id, Sandbox: j.options.Sandbox, Hidden: s.hidden,
		Limits: j.options.Limits, Getenv: j.options.Getenv, Client: j.options.Client, Notify: j.options.Notify, Vet: j.options.Vet,
	})
	if err != nil {
		return nil, err
	}
	for _, spec := range j.agents {
		s.run.Redactor.Add(record.Secret{Kind: record.Forwarded, Name: spec.KeyEnv}, j.keys[spec.Name])
	}
	for _, name := range j.suite.Allow {
		if err := s.run.CheckTool(name); err != nil && lock.ParseSubject(name).Section == record.Tools {
			j.note("In the phase %s, allow names a tool in vain: %v", phase.Name, err)
		}
	}
	if reason := s.run.Record.Target.Unconfined; reason != "" {
		j.note("The server ran unconfined, because no sandbox could start (%s).", reason)
	}
	return s, nil
}

// runFolders returns the folders in raw that hold a file of this name.
func runFolders(raw, name string) (folders []string) {
	entries, _ := os.ReadDir(raw) // there may be none yet
	for _, entry := range entries {
		if _, err := os.Stat(filepath.Join(raw, entry.Name(), name)); err == nil {
			folders = append(folders, filepath.Join(raw, entry.Name()))
		}
	}
	return folders
}

func digest(values ...any) string {
	text, _ := json.Marshal(values) // they are plain data
	return catalog.Digest(record.JSON(text))
}

// conditions names all that may differ between phases.
func (s *stage) conditions() map[string]string {
	file := s.suite.file(s.phase)
	build := s.run.Target.Digest
	if build == s.run.Target.Catalog {
		build = s.run.Target.Version // there was nothing else to take a digest of
	}
	conditions := map[string]string{
		buildCondition:    digest(build, file.Server.Command, file.Server.Dir, file.Server.URL),
		catalogCondition:  s.run.Target.Catalog,
		settingsCondition: digest(file.Server.Env, file.Server.Headers),
		"fixture":         digest(file.Setup, file.Reseed),
		"guard":           digest(s.suite.Allow, s.suite.HideBlocked),
		"loading":         cmp.Or(s.phase.Loading, agent.Eager),
		"skills":          digest(s.phase.Guidance),
	}
	for _, spec := range s.agents {
		conditions["agent "+spec.Name] = digest(spec)
	}
	for _, task := range s.tasks {
		conditions["task "+task.Name] = digest(task.Prompt, task.Setup, task.Check, task.Keep, task.Answer, s.suite.budget(&task))
	}
	return conditions
}
