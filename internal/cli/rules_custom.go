package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/command/rules"
	"github.com/mcpwitness/mcpwitness/internal/command/settings/custom"
	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

func newRulesTest(source *settingsFlags) *cobra.Command {
	var limits limit.Limits
	command := &cobra.Command{
		Use:   "test [RULE...]",
		Short: "Check mcpwitness.yaml, and run its custom rules' examples",
		Long: `Test checks mcpwitness.yaml, and runs each custom rule on its examples. A rule
passes if it fires on all its firing examples and on none of its clean ones, and
has one of each.

Exit status: 0 the file is valid and no rule failed; 2 one did; 1 the file has a
mistake, or no such rule.`,
		Example:           "  mcpwitness rules test\n  mcpwitness rules test --settings policy.yaml custom/no-delete",
		ValidArgsFunction: source.completeRules(judge.Custom + "/"),
		RunE: func(command *cobra.Command, ids []string) error {
			file, err := source.read(command)
			switch {
			case err != nil:
				return err
			case file == nil:
				return errors.New("there is no mcpwitness.yaml here; name one with --settings")
			case file.FailOn == "" && len(file.Require)+len(file.Rules)+len(file.Custom)+len(file.Targets) == 0:
				return fmt.Errorf("%s sets nothing", file.Path)
			case len(file.Custom) == 0 && len(ids) == 0:
				_, err := fmt.Fprintf(command.OutOrStdout(), "%s is valid, and has no custom rule to test.\n", rule.Visible(file.Path))
				return err
			case len(file.Custom) == 0:
				return fmt.Errorf("%s has no custom rule", file.Path)
			}
			// Each is made alone, so that its examples run no other.
			var declared []*rule.Rule
			for index := range file.Custom {
				declared = append(declared, custom.Rules(command.Context(), file.Custom[index:index+1], limits)...)
			}
			chosen := declared
			if len(ids) > 0 {
				chosen = nil
			}
			for _, id := range ids {
				found, err := rules.Find(judge.WithCustom(nil, declared), id)
				if err != nil {
					return err
				}
				chosen = append(chosen, found...)
			}
			return testRules(command, chosen)
		},
	}
	limits = limits.OrDefault()
	command.Flags().Var(durationValue(&limits.Call), limit.CallFlag, "limit on one rule's run on one example")
	return command
}

func testRules(command *cobra.Command, rules []*rule.Rule) (verdict error) {
	out := command.OutOrStdout()
	page := &display.Page{Color: wantsColor(out)}
	for _, tested := range rules {
		faults := rule.Verify(tested)
		if len(tested.Fires) == 0 || len(tested.Clean) == 0 {
			faults = errors.New("it needs an example under fires and one under clean")
		}
		if err := command.Context().Err(); err != nil {
			return context.Cause(command.Context())
		}
		if faults == nil {
			page.Line("%s %s, %s", page.Paint(display.Green, "PASS"), tested.ID, display.Count(len(tested.Fires)+len(tested.Clean), "example"))
			continue
		}
		verdict = errGate
		page.Line("%s %s", page.Paint(display.Red, "FAIL"), tested.ID)
		for fault := range strings.SplitSeq(faults.Error(), "\n") {
			page.Item(4, "  - %s", rule.Visible(strings.TrimPrefix(fault, tested.ID+": ")))
		}
	}
	if _, err := page.WriteTo(out); err != nil {
		return err
	}
	return verdict
}

func newRulesWorker() *cobra.Command {
	return &cobra.Command{
		Use:    custom.WorkerCommand,
		Short:  "Run custom rules, within limits, for the process that started this one",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return custom.Serve(command.InOrStdin(), command.OutOrStdout())
		},
	}
}
