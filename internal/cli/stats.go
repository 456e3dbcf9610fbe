package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/interrupt"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/command/stats"
	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
)

type statsFlags struct {
	output   outputFlags
	secrets  bool
	redacted string
	limits   limit.Limits
}

func newStats() *cobra.Command {
	var flags statsFlags
	command := &cobra.Command{
		Use:   "stats [flags] CAPTURE...",
		Short: "Summarise captures from the proxy, or check them for secrets",
		Long: `Stats counts the calls, errors, blocked calls, bytes, result tokens and latency
of each tool, over all the captures. CAPTURE is a log from mcpwitness proxy, a
folder of them, or the folder of a probe's or an eval's run; - is stdin.

With --secrets it looks instead for what has a credential's shape, and for the
values of your own secret variables, and exits 2 if it finds any.`,
		Example: `  mcpwitness stats traffic.jsonl
  mcpwitness stats --secrets --redacted shareable.jsonl traffic.jsonl`,
		RunE: flags.run,
	}
	command.Flags().BoolVar(&flags.secrets, "secrets", false, "check the capture for secrets before it is shared")
	command.Flags().StringVar(&flags.redacted, "redacted", "", "check for secrets, and write a copy without them to `FILE`")
	flags.output.declare(command, textFormat, jsonFormat)
	flags.limits = flags.limits.OrDefault()
	command.Flags().Var(sizeValue(&flags.limits.MessageBytes), limit.MessageFlag, "limit on one message")
	return command
}

func (f *statsFlags) run(command *cobra.Command, args []string) error {
	checking := f.secrets || f.redacted != ""
	names, err := stats.Captures(args, checking)
	switch err := cmp.Or(err, f.output.check(command)); {
	case err != nil:
		return err
	case len(names) == 0:
		return errors.New("stats takes a capture; make one with: mcpwitness proxy --log FILE TARGET")
	case f.redacted == "-":
		return errors.New("--redacted needs a file, because stdout carries the findings")
	case f.redacted != "" && len(names) > 1:
		return errors.New("--redacted copies one capture; name it alone")
	}
	if err := checkOutputs(command, inputFiles("a capture", "", slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(args, name) })...)...); err != nil {
		return err
	}
	if checking {
		return f.checkSecrets(command, names)
	}
	tally := stats.NewTally()
	if err := f.readEach(command, names, tally.Add); err != nil {
		return err
	}
	summary := tally.Finish()
	return f.output.writePage(command, summary, summary.Show)
}

// readEach gives read no name if there is only one capture.
func (f *statsFlags) readEach(command *cobra.Command, names []string, read func(name string, reader *capture.Reader) error) error {
	for _, name := range names {
		source, label := io.NopCloser(command.InOrStdin()), ""
		if name != "-" {
			var err error
			if source, err = files.Open(name); err != nil {
				return err
			}
		}
		if len(names) > 1 {
			label = name
		}
		err := read(label, capture.NewReader(interrupt.Reader(command.Context(), source), f.limits))
		if source.Close(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (f *statsFlags) checkSecrets(command *cobra.Command, names []string) error {
	redactor, all := redact.ForEnvironment(), &stats.Secrets{Format: stats.SecretsFormat, Found: []stats.Leak{}, Copy: f.redacted}
	var readErr, err error
	check := func(clean io.Writer) error {
		readErr = f.readEach(command, names, func(name string, reader *capture.Reader) error {
			found, err := stats.FindSecrets(reader, redactor, clean)
			all.Add(name, found)
			return err
		})
		return readErr
	}
	if f.redacted == "" {
		err = check(io.Discard)
	} else {
		err = files.Replace(f.redacted, 0o600, check)
	}
	if err := cmp.Or(readErr, err); err != nil {
		return err
	}
	if err := f.output.writePage(command, all, all.Show); err != nil || len(all.Found) == 0 {
		return err
	}
	return errGate
}
