package cli

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	findings "github.com/mcpwitness/mcpwitness/internal/command/finding"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/internal/live/eval"
)

type refuteFlags struct {
	moveFlags
	suite, agent string
	eval         evalFlags
}

func newFindingRefute() *cobra.Command {
	flags := &refuteFlags{moveFlags: moveFlags{move: triage.Move{Step: triage.Refute}}}
	command := &cobra.Command{
		Use:   "refute [flags] DIR ID...",
		Short: "Stage 2: have a second party try to refute the claim",
		Long: `The refuter gets the claim alone, as finding claim prints it, and returns a
verdict. Record a person's with --verdict, or ask an agent of an eval suite with
--suite.

A refuted finding stops here; a narrowed one is restated with its conditions.
The finder, and the finder's own model, are refused. Several findings get the
same verdict, or are put to the agent in turn.`,
		Example: `  mcpwitness finding refute evidence F1 --by second-reviewer \
      --verdict narrowed --conditions 'two processes share one store'
  mcpwitness finding refute evidence F2 --suite harness/refuter.yaml \
      --agent local`,
		Args: argsAsUsed,
		RunE: func(command *cobra.Command, args []string) error {
			for _, id := range args[1:] {
				if err := onFinding(flags.run)(command, []string{args[0], id}); err != nil {
					return err
				}
				flags.move.Tokens = 0 // they were spent once
			}
			return nil
		},
	}
	set := command.Flags()
	choiceFlag(command, &flags.move.Outcome, "verdict", "the refuter's `VERDICT`", triage.Refute.Outcomes()...)
	set.StringVar(&flags.move.Conditions, "conditions", "", "the `TEXT` of the conditions under which a narrowed claim holds")
	set.StringVar(&flags.move.Existing, "duplicate-of", "", "the `ADDRESS` of the earlier report")
	partyFlags(command, &flags.move.By, "refuter")
	set.StringVar(&flags.suite, "suite", "", "ask an agent of the eval suite in `FILE`, behind its guard")
	set.StringVar(&flags.agent, "agent", "", "the agent's `NAME`, if the suite has several")
	set.BoolVar(&flags.eval.options.SandboxAgents, "sandbox-agents", false, "confine the agent's program, and hide the ledger from it")
	sandboxFlags(command, &flags.eval.sandbox)
	tlsFlags(command, &flags.eval.tls)
	flags.declare(command)
	return command
}

func (f *refuteFlags) run(command *cobra.Command, finding subject) error {
	switch err := finding.board.CheckWork(finding.Finding, triage.Refute, ""); {
	case err != nil:
		return err
	case f.suite != "":
		return f.ask(command, finding)
	case f.move.Outcome == "":
		return errors.New("give a person's --verdict, or an agent's --suite; finding claim prints what to send a person")
	}
	if err := refuseFlags(command, "goes with --suite", "agent", "sandbox-agents", "sandbox"); err != nil {
		return err
	}
	return f.record(command, finding)
}

// ask records the agent's run whatever comes of it, so that a refuter cannot be
// asked again unseen.
func (f *refuteFlags) ask(command *cobra.Command, finding subject) error {
	err := refuseFlags(command, "cannot be used with --suite, where the agent answers", "verdict", "conditions", "duplicate-of", "by", "note", "evidence", "tokens")
	if err != nil {
		return err
	}
	if err := f.eval.prepare(command); err != nil {
		return err
	}
	suite, err := eval.Load(f.suite, f.eval.options.Limits)
	if err != nil {
		return err
	}
	second, err := findings.NewRefuter(suite, f.agent, f.move.By.Model, finding.Finding)
	if err != nil {
		return err
	}
	evidence, err := filepath.Abs(finding.book.Dir())
	if err != nil {
		return err
	}
	f.eval.options.Hidden = []string{evidence}
	run := ledger.Recorder{Dir: finding.book.Dir(), Notify: teller(command)}
	if err := run.Start(command.Context(), "refute", f.suite); err != nil {
		return err
	}
	move, words, askErr := second.Ask(command.Context(), f.eval.options)
	err = errors.Join(askErr, run.Finish(command.Context(), ledger.Result{Err: askErr, Target: move.Target, Attachments: words}))
	if err == nil {
		move.Run = run.Run
		if err = finding.record(command, move); err == nil || errors.Is(err, errGate) {
			return err
		}
	}
	if move.Tokens > 0 {
		spent := triage.Move{Step: triage.Spend, Tokens: move.Tokens, Note: "Run " + run.Run + " gave no verdict that counts."}
		if spendErr := finding.record(command, spent); !errors.Is(spendErr, errGate) {
			err = errors.Join(err, spendErr)
		}
	}
	return err
}
