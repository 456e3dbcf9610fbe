package cli

import (
	"cmp"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/command/lock"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

type auditFlags struct {
	targetFlags
	output outputFlags
}

func newAudit() *cobra.Command {
	var flags auditFlags
	command := &cobra.Command{
		Use:   "audit [flags] TARGET",
		Short: "Audit one server",
		Long: `Audit lists what a server offers, makes the calls that the probe policy allows,
and reports what is wrong, where, and what to do about it.

` + targetHelp,
		Example: `  mcpwitness audit -- node server.js
  mcpwitness audit --env API_TOKEN --record server.record.json \
      -- uvx some-server@1.2.0
  mcpwitness audit --url https://mcp.example.com/mcp \
      --header-env Authorization=AUTH
  mcpwitness audit --report sarif=mcp.sarif --report html=mcp.html \
      -- node server.js
  mcpwitness audit --file server.record.json --json`,
		RunE: flags.run,
	}
	flags.declare(command)
	flags.declareChecks(command)
	recordFlag(command, &flags.job.RecordFile)
	ledgerFlag(command, &flags.job.Ledger)
	flags.output.declareForReport(command)
	limitFlags(command, &flags.job.Options.Limits)
	return command
}

// declareChecks adds the flags that an audit needs to make a finding again.
func (t *targetFlags) declareChecks(command *cobra.Command) {
	t.declareForAudit(command)
	command.Flags().StringVar(&t.job.BaselineFile, "baseline", "", "compare with the lock in `FILE`, and apply its waivers")
}

// declareForAudit adds the flags that decide which findings an audit makes.
func (t *targetFlags) declareForAudit(command *cobra.Command) {
	t.judges = true
	policyFlag(command, &t.job.Options.Probe)
	command.Flags().StringVar(&t.job.Options.Calls, "calls", "", "take set-up calls and real values for arguments from `FILE`")
	command.Flags().StringVar(&t.job.Options.Source, "source", "", "compare the README in `DIR` with what is served (the default is the server's package)")
	command.Flags().StringSliceVar(&t.job.Options.Clients, "client", nil, "fail on what the MCP client `NAME` would refuse, such as cursor (repeatable)")
	command.Flags().BoolVar(&t.job.Options.Sandbox.CompareHost, "compare-host", false, "also list the tools on this machine, unconfined, and report a difference")
	command.Flags().StringVar(&t.job.Options.Sandbox.ServerURL, "server-url", "", "the `URL` in the sandbox at which the command serves HTTP, if that is not found")
	command.Flags().BoolVar(&t.job.Options.AllRevisions, "all-revisions", false, "test conformance in every protocol revision, not only the newest of each era")
	command.Flags().StringVar(&t.job.Options.Sandbox.Upstream, "upstream", "", "answer the server's HTTP requests from the OpenAPI document or HAR `FILE`")
	stallFlag(command, &t.job.Options.StallTimeout)
	gateFlag(command, &t.job.Options.FailOn)
	minExercisedFlag(command, &t.job.Options.MinExercised)
}

func (f *auditFlags) run(command *cobra.Command, args []string) error {
	if err := cmp.Or(f.resolve(command, args), f.output.check(command)); err != nil {
		return err
	}
	if len(f.job.Target.Command) > 0 && os.Getenv("GOGC") == "" {
		// Most of the time is spent waiting for the server, so collecting sooner costs little.
		defer debug.SetGCPercent(debug.SetGCPercent(30))
	}
	result, err := f.job.Run(command.Context())
	if result != nil {
		if path := lock.Unused(&f.job, result.Record); path != "" {
			// It comes last, so that a long report does not hide it.
			defer complain(command.ErrOrStderr(), path+" is a lock of this server, but changes since were not looked for; give --baseline "+display.Shell(path))
		}
	}
	return f.output.writeReport(command, result, err, f.job.Target, mcpwitness.SourceHints{Config: f.config, Server: f.server, Fallback: f.job.BaselineFile})
}
