package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	findings "github.com/mcpwitness/mcpwitness/internal/command/finding"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

// boardView makes a command print what view makes of a ledger's board.
func boardView[T interface{ Show(*display.Page) }](command *cobra.Command, view func(*triage.Board) T) *cobra.Command {
	var output outputFlags
	output.declare(command, textFormat, jsonFormat)
	command.Args = argsAsUsed
	command.RunE = onLedger(func(command *cobra.Command, book *ledger.Ledger, _ []string) error {
		board, err := triage.Read(command.Context(), book)
		if err := cmp.Or(err, output.check(command)); err != nil {
			return err
		}
		shown := view(board)
		return output.writePage(command, shown, shown.Show)
	})
	return command
}

func newFindingList() *cobra.Command {
	return boardView(&cobra.Command{
		Use:     "list [flags] DIR",
		Short:   "List the findings and where each stands",
		Example: "  mcpwitness finding list evidence",
	}, func(board *triage.Board) triage.List { return triage.NewList(board.Findings...) })
}

func newFindingFunnel() *cobra.Command {
	return boardView(&cobra.Command{
		Use:     "funnel [flags] DIR",
		Short:   "Count what each stage confirmed, narrowed and stopped",
		Example: "  mcpwitness finding funnel evidence",
	}, (*triage.Board).Funnel)
}

func newFindingShow() *cobra.Command {
	var output outputFlags
	command := &cobra.Command{
		Use:     "show [flags] DIR ID",
		Short:   "Show one finding and its history",
		Example: "  mcpwitness finding show evidence F1",
		Args:    argsAsUsed,
		RunE: onFinding(func(command *cobra.Command, finding subject) error {
			if err := output.check(command); err != nil {
				return err
			}
			return output.writePage(command, triage.NewList(finding.Finding), finding.Show)
		}),
	}
	output.declare(command, textFormat, jsonFormat)
	return command
}

func newFindingClaim() *cobra.Command {
	var output outputFlags
	command := &cobra.Command{
		Use:     "claim [flags] DIR ID",
		Short:   "Print what a refuter is given: the claim alone",
		Example: "  mcpwitness finding claim evidence F1 -o for-the-refuter.md",
		Args:    argsAsUsed,
		RunE: onFinding(func(command *cobra.Command, finding subject) error {
			return output.writeBytes(command, []byte(finding.Brief()))
		}),
	}
	output.declareFile(command)
	return command
}

func newFindingDraft() *cobra.Command {
	var output outputFlags
	command := &cobra.Command{
		Use:   "draft [flags] DIR ID",
		Short: "Stage 5: write the upstream issue, in Markdown",
		Long: `Draft writes the issue, or for a duplicate a comment that reproduces it, with
its secrets removed. It is refused until the other four stages are passed.
Nothing is posted.`,
		Example: "  mcpwitness finding draft evidence F1 -o issue.md",
		Args:    argsAsUsed,
		RunE: onFinding(func(command *cobra.Command, finding subject) error {
			if err := output.check(command); err != nil {
				return err
			}
			text, _, err := findings.Draft(command.Context(), finding.book, finding.ID)
			if err != nil {
				return err
			}
			return output.writeBytes(command, text)
		}),
	}
	output.declareFile(command)
	return command
}
