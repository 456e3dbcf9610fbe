package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/rule"
)

func newFindingReword() *cobra.Command {
	var words triage.Rewording
	command := &cobra.Command{
		Use:   "reword [flags] DIR ID [CLAIM]",
		Short: "Give a finding other words, on the record",
		Long: `Reword changes the claim, title, steps or severity of a finding that has not
been drafted. The ledger keeps both wordings. If the claim changes after its
refuter has answered, the draft and the report also give what the refuter saw.`,
		Example: `  mcpwitness finding reword evidence F1 \
      --title 'Updating an issue wipes its labels'`,
		Args: argsAsUsed,
		RunE: onFinding(func(command *cobra.Command, finding subject) error {
			words.Finding, words.Text = finding.ID, strings.TrimSpace(command.Flags().Arg(2))
			if words.Severity != "" && words.Text+words.Steps == "" {
				words.Title = cmp.Or(words.Title, finding.Title()) // the ledger's format requires one of the texts
			}
			_, err := triage.Update(command.Context(), finding.book, func(change *triage.Change) error { return change.Record(words) })
			if err == nil {
				tell(command, "Reworded %s.", finding.ID)
			}
			return err
		}),
	}
	flags := command.Flags()
	flags.StringVar(&words.Title, "title", "", "the issue's `TITLE`")
	flags.StringVar(&words.Steps, "steps", "", "further `TEXT` on how to reproduce it")
	flags.StringVar(&words.Note, "note", "", "record this `TEXT`: why it was reworded")
	choiceFlag(command, &words.Severity, "severity", "your own grade, as a `SEVERITY`", rule.Severities()...)
	partyFlags(command, &words.By, "editor")
	return command
}
