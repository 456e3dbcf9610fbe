package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
)

type refuteFlags struct {
	moveFlags
}

func newFindingRefute() *cobra.Command {
	flags := &refuteFlags{moveFlags: moveFlags{move: triage.Move{Step: triage.Refute}}}
	command := &cobra.Command{
		Use:   "refute [flags] DIR ID",
		Short: "Gate 2: have a second party try to refute the claim",
		Long: `The refuter gets the claim alone, as finding claim prints it, and returns a verdict.
A refuted finding stops here; a narrowed one is restated with its conditions. The
finder, and the finder's own model, are refused.`,
		Example: `  mcpwitness finding refute evidence F1 --by second-reviewer --verdict narrowed --conditions 'two processes share one store'`,
		Args:    argsAsUsed,
		RunE:    onFinding(flags.run),
	}
	set := command.Flags()
	choiceFlag(command, &flags.move.Outcome, "verdict", "the refuter's `VERDICT`", triage.Refute.Outcomes()...)
	set.StringVar(&flags.move.Conditions, "conditions", "", "the `TEXT` of the conditions under which a narrowed claim holds")
	set.StringVar(&flags.move.Existing, "duplicate-of", "", "the `ADDRESS` of the earlier report")
	partyFlags(command, &flags.move.By, "refuter")
	flags.declare(command)
	return command
}

func (f *refuteFlags) run(command *cobra.Command, finding subject) error {
	if err := finding.board.CheckWork(finding.Finding, triage.Refute, ""); err != nil {
		return err
	}
	if f.move.Outcome == "" {
		return errors.New("give the refuter's --verdict; finding claim prints what to send them")
	}
	return f.record(command, finding)
}
