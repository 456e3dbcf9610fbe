package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/display"
	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/internal/reference"
)

func newRules() *cobra.Command {
	var output outputFlags
	command := &cobra.Command{
		Use:     "rules",
		Short:   "List the rules",
		Example: "  mcpwitness rules\n  mcpwitness rules --json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := output.check(command); err != nil {
				return err
			}
			families := judge.Documented()
			return output.write(command, func(out io.Writer) error {
				switch output.format {
				case jsonFormat:
					return display.JSON(out, reference.Index(families))
				case markdownFormat:
					return reference.WriteMarkdown(out, families)
				default:
					return reference.WriteList(out, families, wantsColor(out))
				}
			})
		},
	}
	output.declare(command, textFormat, jsonFormat, markdownFormat)
	return command
}
