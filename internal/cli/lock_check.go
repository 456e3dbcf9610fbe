package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	lockfile "github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/record"
)

// changesLock holds the flags that mean nothing to --check.
var changesLock = []string{
	"review", "approve", "approve-all", "revoke", "waive", "reason", "expires", "unwaive", "grant-host", "grant-read", "grant-write",
	"ungrant", "restrict", "unrestrict", "fresh", "prune", "ledger",
}

func (f *lockFlags) declareCheck(command *cobra.Command) {
	command.Flags().BoolVar(&f.check, "check", false, "only list, write nothing, and exit 2 if the catalog differs from the lock")
	f.changes.format = textFormat
	choiceFlag(command, &f.changes.format, "format", "with --check, show the changes in `FORMAT`", textFormat, jsonFormat, markdownFormat)
	command.Flags().BoolVar(&f.changes.json, "json", false, "the same as --format json")
}

func (f *lockFlags) runCheck(command *cobra.Command, args []string) error {
	if at := slices.IndexFunc(changesLock, command.Flags().Changed); at >= 0 {
		return fmt.Errorf("--check writes nothing, so it cannot take --%s", changesLock[at])
	}
	const notAnOutput = "with --check, -o or --baseline names the lock to compare with, and the changes go to stdout"
	if f.output.path == "-" {
		return errors.New(notAnOutput)
	}
	if err := cmp.Or(f.resolve(command, args), f.changes.check(command)); err != nil {
		return err
	}
	f.revision.Path = f.output.path
	locked, err := lockfile.Read(f.revision.Path, limit.Limits(f.job.Options.Limits))
	if err != nil && command.Flags().Changed("output") {
		return fmt.Errorf("%w\n  Note that %s", err, notAnOutput)
	} else if err != nil {
		return err
	}
	changes, unfinished := f.revision.Check(command.Context(), locked, &f.job, func(rec *record.Record) { tellIfUnconfined(command, rec) })
	if changes == nil {
		return unfinished
	}
	if err := errors.Join(f.changes.writeDiff(command, changes), unfinished); err != nil || !changes.Changed {
		return err
	}
	complain(command.ErrOrStderr(), "if you meant these changes, run the same command without --check and commit "+f.revision.Path)
	return errGate
}
