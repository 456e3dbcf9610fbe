// Package probe is the work of the probe command: it runs a probe file's experiments,
// and judges and stores their record as an audit's.
package probe

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/command/audit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/judge/launch"
	experiments "github.com/mcpwitness/mcpwitness/internal/live/probe"
	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/internal/observe"
)

// Job is one run of a probe file.
type Job struct {
	Path string
	// Names, if set, are the probes to run.
	Names []string
	// Command or URL, if set, takes the place of the file's. A command runs in the working folder.
	Command []string
	URL     string
	// Scenario gives the phase, the raw runs' folder, the HTTP client and Notify.
	Scenario scenario.Options
}

// Run takes the target from the file, and all else from the audit. An error beside
// a result is what could not be finished or saved.
func (j Job) Run(ctx context.Context, as *audit.Job) (*audit.Result, error) {
	options := j.Scenario
	options.Dir, options.Sandbox, options.Limits = filepath.Dir(j.Path), observe.SandboxOptions(as.Options.Sandbox), limit.Limits(as.Options.Limits)
	file, err := experiments.Load(j.Path, options.Limits)
	if err == nil {
		err = file.Select(j.Names)
	}
	if err == nil {
		err = j.replaceServer(&file.Server)
	}
	if err == nil {
		err = as.Ledger.Start(ctx, "probe", j.Path, as.SettingsFile())
	}
	if err != nil {
		return nil, err
	}
	options.Phase = cmp.Or(options.Phase, as.Ledger.Phase)
	measured, unfinished := experiments.Run(ctx, file, experiments.Options{Progress: as.Options.Progress, Options: options})
	as.Options.Progress("")
	if measured == nil {
		return nil, errors.Join(unfinished, as.Ledger.Finish(ctx, ledger.Result{Err: unfinished}))
	}
	as.Ledger.Notify("The traffic of each trial is in " + measured.Run.Dir + ".")
	if as.Ledger.Dir != "" {
		if as.Evidence, err = scenario.Evidence([]*scenario.Run{measured.Run}, j.Path); err != nil {
			return nil, errors.Join(err, unfinished, as.Ledger.Finish(ctx, ledger.Result{Err: err}))
		}
	}

	rec := measured.Record
	as.Target = mcpwitness.Target{Command: rec.Target.Command, Dir: file.Server.Dir}
	if !filepath.IsAbs(as.Target.Dir) {
		as.Target.Dir = filepath.Join(options.Dir, as.Target.Dir)
	}
	if rec.Package.Name == "" && rec.Target.Command != nil {
		rec.Package = launch.Package(rec.Target.Command)
	}
	result, err := as.Judge(context.WithoutCancel(ctx), rec) // what was measured before Ctrl-C is still reported
	return result, errors.Join(err, unfinished)
}

// replaceServer keeps the file's variables and headers.
func (j Job) replaceServer(server *scenario.Server) (err error) {
	switch {
	case j.URL != "":
		*server = scenario.Server{URL: j.URL, Headers: server.Headers}
	case len(j.Command) > 0:
		*server = scenario.Server{Command: j.Command, Env: server.Env}
		server.Dir, err = os.Getwd()
	}
	return err
}
