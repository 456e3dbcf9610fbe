package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/interrupt"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/command/diff"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

type diffFlags struct {
	output outputFlags
	limits mcpwitness.Limits
}

func newDiff() *cobra.Command {
	var flags diffFlags
	command := &cobra.Command{
		Use:   "diff [flags] OLD NEW",
		Short: "Compare two locks or saved catalogs, word by word",
		Long: `Diff shows what changed between two files, and grades each change by its
direction. Each is a lock, a saved tools/list result, a capture or a record; -
is stdin. It exits 2 on any change. To compare a live server, use lock --check
or audit --baseline.`,
		Example: `  mcpwitness diff old.lock mcpwitness.lock
  git show main:mcpwitness.lock |
      mcpwitness diff --format markdown - mcpwitness.lock`,
		RunE: flags.run,
	}
	flags.output.declare(command, textFormat, jsonFormat, markdownFormat)
	savedLimitFlags(command, &flags.limits)
	return command
}

// savedLimitFlags declares the limits of a command that reaches no server.
func savedLimitFlags(command *cobra.Command, limits *mcpwitness.Limits) {
	limitFlags(command, limits)
	for _, name := range []string{limit.PagesFlag, limit.StartupFlag, limit.CallFlag, limit.AuditFlag} {
		command.Flags().Lookup(name).Hidden = true
	}
}

func (f *diffFlags) run(command *cobra.Command, args []string) error {
	if len(args) != 2 {
		return errors.New("diff takes two files, OLD and NEW; to compare a live server, use: mcpwitness audit --baseline FILE TARGET")
	}
	if args[0] == "-" && args[1] == "-" {
		return errors.New("only one of the two files can be stdin")
	}
	if err := f.output.check(command); err != nil {
		return err
	}
	before, beforeErr := f.read(command, args[0])
	after, afterErr := f.read(command, args[1])
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return err
	}
	diff, err := interrupt.Compute(command.Context(), func() (*diff.Diff, error) { return diff.Compare(before, after) })
	if err != nil {
		return err
	}
	err = f.output.writeDiff(command, diff)
	if err == nil && diff.Changed {
		return errGate
	}
	return err
}

func (o *outputFlags) writeDiff(command *cobra.Command, changes *diff.Diff) error {
	return o.writeShareable(command, func(out io.Writer) error {
		switch o.format {
		case jsonFormat:
			return display.JSON(out, changes)
		case markdownFormat:
			return changes.WriteMarkdown(out)
		default:
			return changes.WriteText(out, wantsColor(out))
		}
	})
}

func (f *diffFlags) read(command *cobra.Command, path string) (diff.Side, error) {
	return readInput(command, path, func(source io.Reader) (diff.Side, error) { return diff.ReadSide(source, limit.Limits(f.limits)) })
}

// readInput reads a file, or stdin for -. Every error starts with its name.
func readInput[T any](command *cobra.Command, path string, read func(io.Reader) (T, error)) (value T, err error) {
	var source io.Reader
	if path == "-" {
		source, path = interrupt.Reader(command.Context(), command.InOrStdin()), "stdin"
	} else {
		file, err := files.Open(path)
		if err != nil {
			return value, err
		}
		defer file.Close()
		source = file
	}
	if value, err = interrupt.Compute(command.Context(), func() (T, error) { return read(source) }); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return value, err
}
