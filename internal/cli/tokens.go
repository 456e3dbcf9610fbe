package cli

import (
	"cmp"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/command/tokens"
	"github.com/mcpwitness/mcpwitness/record"
)

type tokensFlags struct {
	targetFlags
	output outputFlags
	budget int
}

func newTokens() *cobra.Command {
	var flags tokensFlags
	command := &cobra.Command{
		Use:   "tokens [flags] TARGET",
		Short: "Count what a server's tools cost a model",
		Long: `Tokens counts what a model is shown of each tool, apart from the bytes that only
cross the wire. It calls no tool. The counts are exact for OpenAI's cl100k and
o200k encodings; other vendors' tokenizers differ.

` + targetHelp,
		Example: `  mcpwitness tokens -- node server.js
  mcpwitness tokens --budget 8000 --file mcpwitness.lock`,
		RunE: flags.run,
	}
	flags.declare(command)
	command.Flags().Var(countValue(&flags.budget), "budget", "exit 2 if the tools come to more than `N` model tokens, in cl100k")
	ledgerFlag(command, &flags.job.Ledger)
	flags.output.declare(command, textFormat, jsonFormat)
	limitFlags(command, &flags.job.Options.Limits)
	return command
}

func (f *tokensFlags) run(command *cobra.Command, args []string) error {
	if err := cmp.Or(f.resolve(command, args), f.output.check(command)); err != nil {
		return err
	}
	sheet, unfinished := tokens.Run(command.Context(), &f.job, f.budget, func(rec *record.Record) { tellIfUnconfined(command, rec) })
	if sheet == nil {
		return unfinished
	}
	err := f.output.writeValue(command, sheet, func(out io.Writer) error { return sheet.WriteText(out, wantsColor(out)) })
	switch err := errors.Join(err, unfinished); {
	case err != nil || sheet.Budget == nil:
		return err
	case sheet.Budget.Exceeded:
		return errGate
	case sheet.Notice != "":
		return errors.New("the budget cannot be checked: " + sheet.Notice)
	}
	return nil
}
