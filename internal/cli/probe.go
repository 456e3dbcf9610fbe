package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/command/probe"
	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/internal/observe"
)

type probeFlags struct {
	targetFlags
	output outputFlags
	draft  bool
	probes probe.Job
}

func newProbe() *cobra.Command {
	flags := probeFlags{targetFlags: targetFlags{runsForReal: true}}
	command := &cobra.Command{
		Use:   "probe [flags] FILE",
		Short: "Test whether a server loses or corrupts writes",
		Long: `Probe runs the scripted experiments in FILE: concurrent writes, retries,
failures part-way and more, each beside a control. No model takes part. The
writes are real, and the server runs on this machine unless --sandbox is given.

With --init it drafts such a file from a TARGET's tools. It calls them only in a
sandbox that lets nothing out, to see which read shows which write.

` + targetHelp,
		Example: `  mcpwitness probe --init -o races.yaml -- node server.js
  mcpwitness probe races.yaml
  mcpwitness probe races.yaml --name "concurrent adds" --json \
      --record races.record.json`,
		RunE: flags.run,
	}
	command.Flags().BoolVar(&flags.draft, "init", false, "draft a probe file for TARGET")
	command.Flags().StringArrayVar(&flags.probes.Names, "name", nil, "run only the probe with this `NAME` (repeatable)")
	recordFlag(command, &flags.job.RecordFile)
	command.Flags().StringVar(&flags.probes.Scenario.RawDir, "raw", "", "keep raw runs in `DIR` (default "+scenario.DefaultRawDir+")")
	command.Flags().StringVar(&flags.probes.Scenario.Phase, "phase", "", "the `NAME` that starts the run's id (default the ledger's phase, or "+scenario.DefaultPhase+")")
	ledgerFlag(command, &flags.job.Ledger)
	gateFlag(command, &flags.job.Options.FailOn)
	flags.output.declareForReport(command)
	flags.declare(command)
	limitFlags(command, &flags.job.Options.Limits)
	return command
}

func (f *probeFlags) run(command *cobra.Command, args []string) error {
	if f.draft {
		return f.writeDraft(command, args)
	}
	if len(args) != 1 {
		return errors.New("give one probe file, or draft one with: mcpwitness probe --init -o races.yaml -- COMMAND")
	}
	f.probes.Path = args[0]
	err := refuseFlags(command, "names the TARGET of --init; a probe file names its own server", "command", "arg", "url", "file", "config", "server", "target", "env", "header-env")
	if err := cmp.Or(f.output.check(command), err, f.resolveProbes(command, &f.probes)); err != nil {
		return err
	}
	result, err := f.probes.Run(command.Context(), &f.job)
	return f.output.writeReport(command, result, err, mcpwitness.Target{Command: args}, mcpwitness.SourceHints{})
}

// resolveProbes completes both jobs for a probe file, which names its own server.
func (t *targetFlags) resolveProbes(command *cobra.Command, probes *probe.Job) (err error) {
	if t.job.Options.NoSandbox && t.job.Options.Sandbox.Mode != "" {
		return errors.New("--sandbox and --no-sandbox cannot both hold")
	}
	attach(command, &t.job)
	probes.Scenario.Notify = func(notice string) {
		t.job.Options.Progress("")
		complain(command.ErrOrStderr(), notice)
	}
	if t.job.Options.Advisories, err = openAdvisories(command); err != nil {
		return err
	}
	probes.Scenario.Vet = func(target observe.Target) error {
		return mcpwitness.RefuseMalware(mcpwitness.Target(target), t.job.Options)
	}
	// No stored login is used: the file alone says which credentials may write.
	probes.Scenario.Client, err = t.remote.tls.Client()
	return cmp.Or(t.settings.load(command, &t.job.Options, filepath.Dir(probes.Path)), err)
}

func (f *probeFlags) writeDraft(command *cobra.Command, args []string) error {
	err := refuseFlags(command, "is for running a probe file, and --init only drafts one", "name", "record", "raw", "phase", "ledger", "fail-on", "format", "json", "report")
	if err != nil {
		return err
	}
	if info, err := os.Stat(f.output.path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		return fmt.Errorf("%s exists, and a draft would replace what you wrote in it; name a new file", f.output.path)
	}
	if err := f.resolve(command, args); err != nil {
		return err
	}
	rec, pairs, unfinished := probe.Learn(command.Context(), &f.job)
	if rec == nil {
		return unfinished
	}
	tellIfUnconfined(command, rec)
	headerVariables := map[string]string{}
	for _, setting := range f.headerEnv {
		name, variable, _ := strings.Cut(setting, "=")
		headerVariables[http.CanonicalHeaderKey(name)] = variable
	}
	draft, err := probe.Draft(&f.job, rec, pairs, f.config != "", headerVariables, filepath.Dir(f.output.path))
	if err == nil {
		err = f.output.writeBytes(command, []byte(draft))
	}
	return errors.Join(err, unfinished)
}
