package eval

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
)

const (
	planFormat    = "mcpwitness.eval-plan/1"
	attemptFormat = "mcpwitness.eval-attempt/1"
	planFile      = "plan.json"
)

// plan ties the phases of one invocation together. It lies in the first one's folder.
type plan struct {
	Format string `json:"format"`
	// Suite is a digest of all that a finished run's outcome depends on, but for the
	// server's build, which each phase records for itself.
	Suite   string    `json:"suite"`
	Started time.Time `json:"started"`
	// IDs holds the run id of each phase.
	IDs map[string]string `json:"ids"`
}

type storedAttempt struct {
	Format string `json:"format"`
	Attempt
}

// plan returns the run id of each phase: new ones, or those to go on with.
func (j *job) plan() (map[string]string, error) {
	wanted := plan{
		Format: planFormat, Started: time.Now().UTC(), IDs: map[string]string{},
		Suite: digest(j.suite, j.phases, j.options.Sandbox.Mode, j.options.agentSandbox().Mode),
	}
	if j.options.Resume {
		return j.latest(wanted.Suite)
	}
	for _, phase := range j.phases {
		wanted.IDs[phase.Name] = scenario.NewRunID(phase.Name)
	}
	dir, err := scenario.RawFolder(j.options.RawDir, wanted.IDs[j.phases[0].Name])
	if err != nil {
		return nil, err
	}
	return wanted.IDs, scenario.Store(filepath.Join(dir, planFile), wanted)
}

func (j *job) latest(suite string) (map[string]string, error) {
	raw := cmp.Or(j.options.RawDir, scenario.DefaultRawDir)
	var latest plan
	for _, folder := range runFolders(raw, planFile) {
		var found plan
		if err := scenario.Restore(filepath.Join(folder, planFile), planFormat, &found); err != nil {
			return nil, err
		}
		if found.Suite == suite && found.Started.After(latest.Started) {
			latest = found
		}
	}
	for _, phase := range j.phases {
		if !filepath.IsLocal(latest.IDs[phase.Name]) {
			return nil, fmt.Errorf("%s holds no run of this suite as it is now, with this --phase and these sandbox flags; leave out --resume to start one", raw)
		}
	}
	return latest.IDs, nil
}
