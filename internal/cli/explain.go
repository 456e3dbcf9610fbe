package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/display"
	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/internal/reference"
)

func newExplain() *cobra.Command {
	var output outputFlags
	command := &cobra.Command{
		Use:     "explain RULE",
		Short:   "Say what a rule means and how to satisfy it",
		Example: "  mcpwitness explain desc/steering",
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return reference.IDs(judge.Documented()), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("explain takes one rule id; mcpwitness rules lists them")
			}
			found, err := reference.Find(judge.Documented(), args[0])
			if err != nil {
				return err
			}
			if err := output.check(command); err != nil {
				return err
			}
			return output.write(command, func(out io.Writer) error {
				if output.format == jsonFormat {
					return display.JSON(out, reference.EntryOf(found))
				}
				return reference.WriteExplanation(out, found, wantsColor(out))
			})
		},
	}
	output.declare(command, textFormat, jsonFormat)
	return command
}
