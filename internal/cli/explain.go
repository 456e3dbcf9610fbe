package cli

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/command/rules"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

func newExplain() *cobra.Command {
	var output outputFlags
	var source settingsFlags
	command := &cobra.Command{
		Use:               "explain RULE|TERM",
		Short:             "Say what a rule means and how to satisfy it",
		Example:           "  mcpwitness explain desc/steering\n  mcpwitness explain path-traversal\n  mcpwitness explain CWE-918\n  mcpwitness explain ab-001827",
		ValidArgsFunction: source.completeRules(""),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("explain takes one rule id or search term; mcpwitness rules lists them")
			}
			families, err := source.families(command)
			if err != nil {
				return err
			}
			term := strings.Join(args, " ")
			heading, found := rules.FindItem(families, term)
			if heading == "" {
				if found, err = rules.Find(families, term); err != nil {
					return err
				}
			}
			if err := output.check(command); err != nil {
				return err
			}
			return output.write(command, func(out io.Writer) error {
				switch {
				case output.format == jsonFormat && len(found) == 1:
					return display.JSON(out, rules.EntryOf(found[0]))
				case output.format == jsonFormat:
					return display.JSON(out, rules.Index([]family.Family{{Rules: found}}))
				}
				if _, err := io.WriteString(out, heading); err != nil {
					return err
				}
				return rules.WriteExplanations(out, found, wantsColor(out))
			})
		},
	}
	output.declare(command, textFormat, jsonFormat)
	source.declare(command.Flags())
	return command
}
