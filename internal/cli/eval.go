package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/live/eval"
	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/internal/mcp/transport"
	"github.com/mcpwitness/mcpwitness/internal/observe"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/report"
)

type evalFlags struct {
	options   eval.Options
	sandbox   mcpwitness.SandboxOptions
	limits    mcpwitness.Limits
	tls       transport.Options
	maxTokens int
	against   string
	validate  bool
	output    outputFlags
	ledger    ledger.Recorder
}

func newEval() *cobra.Command {
	var flags evalFlags
	command := &cobra.Command{
		Use:   "eval [flags] FILE",
		Short: "Have real agents work on tasks, and grade the end state",
		Long: `Eval gives each task of a suite to each of its agents several times, with the
server behind the recording proxy, and grades what they leave behind.

The server runs on this machine unless --sandbox is given, and gets only the
variables that the file names. Each run spends the model's tokens.

Exit status: 0 every run passed; 2 a run failed or was unsafe; 1 none did, but
some were harness errors or were not made.`,
		Example: `  mcpwitness eval --validate suite.yaml
  mcpwitness eval --json -o before.json suite.yaml
  mcpwitness eval --phase after --against before.json --parallel 4 suite.yaml
  mcpwitness eval --resume suite.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one suite file, as in: mcpwitness eval suite.yaml")
			}
			return nil
		},
		RunE: flags.run,
	}
	set, options := command.Flags(), &flags.options
	set.BoolVar(&flags.validate, "validate", false, "run no agent, and prove that each check can fail and can pass")
	set.StringArrayVar(&options.Agents, "agent", nil, "run only the agent `NAME` (repeatable)")
	set.StringArrayVar(&options.Tasks, "task", nil, "run only the task `NAME` (repeatable)")
	set.StringVar(&options.Phase, "phase", "", "run only the suite's phase `NAME` or, if it has none, call this run's so")
	set.Var(countValue(&options.Runs), "runs", "runs of each task by each agent (the default is the suite's, or 3)")
	options.Parallel = 1
	set.Var(countValue(&options.Parallel), "parallel", "how many runs go on at once")
	set.Var(countValue(&options.Parallel), "jobs", "the same as --parallel")
	set.Var(countValue(&flags.maxTokens), eval.MaxTokensFlag, "start no further run once this many tokens are spent")
	set.BoolVar(&options.Resume, "resume", false, "go on with this suite's latest run, and repeat nothing that was graded")
	set.StringVar(&flags.against, "against", "", "compare with the earlier JSON report in `FILE`")
	set.StringVar(&options.RawDir, "raw", "", "keep the raw runs in `DIR` (default "+scenario.DefaultRawDir+")")
	set.BoolVar(&options.SandboxAgents, "sandbox-agents", false, "confine the agents' programs, as --sandbox does, and not the server")
	sandboxFlags(command, &flags.sandbox)
	tlsFlags(command, &flags.tls)
	advisoriesFlag(command)
	ledgerFlag(command, &flags.ledger)
	flags.output.declareFormats(command, textFormat, jsonFormat, htmlFormat)
	limitFlags(command, &flags.limits)
	set.Lookup(limit.AuditFlag).DefValue = "" // an eval has no such limit unless it is given one
	for _, unused := range []string{"allow-declared", "sandbox-session"} {
		_ = set.MarkHidden(unused) // the flag exists
	}
	return command
}

func (f *evalFlags) run(command *cobra.Command, args []string) error {
	if err := f.prepare(command); err != nil {
		return err
	}
	suite, err := eval.Load(args[0], f.options.Limits)
	if err == nil {
		err = checkOutputs(command, inputFiles("a skill of the suite", "", suite.Inputs()...)...)
	}
	if err != nil {
		return err
	}
	ctx := command.Context()
	if command.Flags().Changed(limit.AuditFlag) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, f.limits.Audit, limit.Exceeded(limit.AuditFlag, "the eval reached its time limit of %s", f.limits.Audit))
		defer cancel()
	}
	inputs := slices.Concat(args, suite.Inputs())
	if err := f.ledger.Start(command.Context(), "eval", inputs...); err != nil {
		return err
	}
	if len(suite.Phases) == 0 {
		f.options.Phase = cmp.Or(f.options.Phase, f.ledger.Phase)
	}
	if f.validate {
		result, err := suite.Validate(ctx, f.options)
		if err != nil {
			return errors.Join(err, f.ledger.Finish(command.Context(), ledger.Result{Err: err}))
		}
		return f.conclude(command, result, result.Show, nil, ledger.Result{Verdict: string(result.Verdict), Target: result.Phases[0].Target})
	}

	result, err := suite.Run(ctx, f.options)
	var evidence []ledger.Attachment
	if err == nil && f.ledger.Dir != "" {
		evidence, err = scenario.Evidence(result.Runs, inputs...)
	}
	if err != nil {
		recorded := f.ledger.Finish(command.Context(), ledger.Result{Err: err, Tokens: result.Spent})
		if len(result.Phases) > 0 {
			err = fmt.Errorf("%w\n  The finished runs are kept; go on with --resume", err)
		}
		return errors.Join(err, recorded)
	}
	entry := ledger.Result{Verdict: string(result.Verdict), Target: result.Phases[len(result.Phases)-1].Target, Tokens: result.Spent, Attachments: evidence}
	for _, row := range result.Results {
		if row.Model != "" && !slices.Contains(entry.Models, row.Model) {
			entry.Models = append(entry.Models, row.Model)
		}
	}
	return f.conclude(command, result, result.Show, result.WriteHTML, entry)
}

func (f *evalFlags) prepare(command *cobra.Command) (err error) {
	for _, name := range []string{"agent", "runs", "parallel", eval.MaxTokensFlag, "resume", "against", "sandbox-agents"} {
		if f.validate && command.Flags().Changed(name) {
			return fmt.Errorf("--%s cannot be used with --validate, which runs no agent", name)
		}
	}
	if f.validate && f.output.wants(htmlFormat) {
		return errors.New("--validate writes text or JSON; HTML is for the agents' results")
	}
	if f.sandbox.Session != "" {
		return errors.New("--sandbox-session does not apply: each run has a sandbox of its own, and would overwrite the file")
	}
	if err := f.output.check(command); err != nil {
		return err
	}
	advisories, err := openAdvisories(command)
	if err != nil {
		return err
	}
	f.options.Vet = func(target observe.Target) error {
		return mcpwitness.RefuseMalware(mcpwitness.Target(target), mcpwitness.Options{Advisories: advisories})
	}
	var telling sync.Mutex
	f.options.Notify = func(line string) {
		telling.Lock()
		defer telling.Unlock()
		tell(command, "%s", line)
	}
	f.ledger.Notify = f.options.Notify
	f.options.Sandbox, f.options.Limits, f.options.MaxTokens = observe.SandboxOptions(f.sandbox), limit.Limits(f.limits), int64(f.maxTokens)
	if f.options.Client, err = f.tls.Client(); err == nil && command.Flags().Changed("against") {
		f.options.Against, err = eval.ReadReport(f.against)
	}
	return err
}

// conclude records a result, writes it, and turns its verdict into the exit status.
func (f *evalFlags) conclude(command *cobra.Command, result any, show func(*display.Page), asHTML func(io.Writer) error, entry ledger.Result) error {
	var stored bytes.Buffer
	err := display.JSON(&stored, result)
	entry.Attachments = slices.Insert(entry.Attachments, 0, ledger.Attach(ledger.ReportName, stored.Bytes()))
	if err := errors.Join(err, f.ledger.Finish(command.Context(), entry), f.output.writeFigures(command, result, asPage(show), asHTML)); err != nil {
		return err
	}
	switch report.Result(entry.Verdict) {
	case report.Fail:
		return errGate
	case report.Incomplete:
		return errors.New("the eval is incomplete: something could not be run or graded, and the output says why")
	}
	return nil
}
