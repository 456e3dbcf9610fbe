package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/internal/evidence/witness"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
)

func newLedger() *cobra.Command {
	command := &cobra.Command{
		Use:   "ledger",
		Short: "Keep evidence that a third party can verify",
		Long: `A ledger is a folder that holds an append-only log of an audit: the harness that
was frozen, each run, each finding's stages and the report. Anyone can check it
offline with ledger verify. docs/ledger.md is the manual.`,
		Example: `  mcpwitness ledger init evidence
  mcpwitness ledger freeze evidence harness/
  mcpwitness audit --ledger evidence -- node server.js
  mcpwitness ledger checkpoint evidence
  mcpwitness ledger verify evidence`,
		RunE: needsSubcommand,
	}
	command.AddCommand(newLedgerInit(), newLedgerFreeze(), newLedgerAdd(), newLedgerReport(), newLedgerCheckpoint(),
		newLedgerVerify(), newLedgerLog(), newLedgerExport(), newLedgerKey(), newLedgerAnchor())
	return command
}

// argsAsUsed requires the arguments that a command's Use line shows: its words
// in capitals, of which one in brackets is optional and one with dots repeats.
func argsAsUsed(command *cobra.Command, args []string) error {
	least, most := 0, 0
	for _, word := range strings.Fields(command.Use)[1:] {
		if word == "[flags]" {
			continue
		}
		if most++; !strings.HasPrefix(word, "[") {
			least++
		}
		if strings.Contains(word, "...") {
			most += len(args)
		}
	}
	if len(args) < least || len(args) > most || len(args) > 0 && args[0] == "" {
		return fmt.Errorf("usage: %s\n  See: %s --help", command.UseLine(), command.CommandPath())
	}
	return nil
}

// onLedger runs a command whose first argument is a ledger, and passes on the rest.
func onLedger(run func(command *cobra.Command, book *ledger.Ledger, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		book, err := ledger.Open(args[0])
		if err != nil {
			return err
		}
		return run(command, book, args[1:])
	}
}

func newLedgerInit() *cobra.Command {
	return &cobra.Command{
		Use:     "init DIR",
		Short:   "Make a ledger, and print the public key that verifies it",
		Example: "  mcpwitness ledger init evidence > auditor.pub",
		Args:    argsAsUsed,
		RunE: func(command *cobra.Command, args []string) error {
			key, err := ledger.SigningKey(command.Context(), args[0], true)
			if err == nil {
				_, err = ledger.Init(command.Context(), args[0], key.Public)
			}
			if err == nil {
				tell(command, "Made the ledger %s. Those who verify it need your public key.", args[0])
				_, err = fmt.Fprintln(command.OutOrStdout(), key.Public)
			}
			return err
		},
	}
}

func newLedgerKey() *cobra.Command {
	return &cobra.Command{
		Use:     "key",
		Short:   "Print your public key, for those who verify your ledgers",
		Example: "  mcpwitness ledger key > auditor.pub",
		Args:    argsAsUsed,
		RunE: func(command *cobra.Command, _ []string) error {
			key, err := ledger.SigningKey(command.Context(), "", true)
			if err == nil {
				_, err = fmt.Fprintln(command.OutOrStdout(), key.Public)
			}
			return err
		},
	}
}

func newLedgerFreeze() *cobra.Command {
	var request ledger.Freeze
	var note outputFlags
	command := &cobra.Command{
		Use:   "freeze [flags] DIR PATH...",
		Short: "Hash the harness and start a phase",
		Long: `Freeze hashes every file under each PATH. A run with --ledger refuses to start
when one of them has changed, gone or appeared; a change needs a new phase,
which is another freeze. Only their hashes are stored, unless --plan names one.`,
		Example: `  mcpwitness ledger freeze evidence harness/ --checkpoint frozen.note
  mcpwitness ledger freeze evidence harness/ --phase retest --exclude '*.log' \
      --note 'Raised the writers to 20'`,
		Args: argsAsUsed,
		RunE: onLedger(func(command *cobra.Command, book *ledger.Ledger, paths []string) error {
			request.Paths = paths
			frozen, added, err := book.Freeze(command.Context(), request)
			if err == nil && added {
				tell(command, "Froze %s", redact.ForEnvironment().Text(frozen.Summary()))
			} else if err == nil {
				tell(command, "Nothing has changed since %s was frozen; --phase starts another phase all the same.", frozen.Phase)
			}
			if err != nil || note.path == "" {
				return err
			}
			if err := signCheckpoint(command, book, witness.Witnesses{}, &note); err != nil {
				return fmt.Errorf("%w\n  The phase stands; sign it with: mcpwitness ledger checkpoint %s", err, book.Dir())
			}
			return nil
		}),
	}
	command.Flags().StringVar(&request.Phase, "phase", "", "the phase's `NAME` (the default is phase-1, phase-2 and so on)")
	command.Flags().StringArrayVar(&request.Exclude, "exclude", nil, "leave out files and folders whose path ends in `PATTERN` (repeatable)")
	command.Flags().StringVar(&request.Plan, "plan", "", "also store this frozen Markdown `FILE`, for the client's report to quote")
	command.Flags().StringVar(&note.path, "checkpoint", "", "then sign the log, and write the note for the reader to `FILE`")
	command.Flags().StringVar(&request.Note, "note", "", "record this `TEXT` too, such as why the harness changed")
	return command
}

// screenFlags declares the flags of a command that stores a user's files.
func screenFlags(command *cobra.Command, screen *ledger.Screen) {
	screen.MaxBytes = limit.Limits{}.OrDefault().FileBytes
	command.Flags().BoolVar(&screen.Redact, "redact", false, "store a text file without its secrets, instead of refusing it")
	if command.Flags().Lookup(limit.FileFlag) == nil {
		command.Flags().Var(sizeValue(&screen.MaxBytes), limit.FileFlag, "limit on one input file")
	}
}

func newLedgerAdd() *cobra.Command {
	var screen ledger.Screen
	var note string
	command := &cobra.Command{
		Use:   "add [flags] DIR PATH...",
		Short: "Store files or folders as evidence",
		Long: `Add stores each file, and each file in a folder, under its hash and records an
event. Nothing can be taken out of a ledger, so a file that holds a secret is
refused, and the others with it.`,
		Example: "  mcpwitness ledger add evidence capture.jsonl notes.md\n  mcpwitness ledger add evidence server.log --redact",
		Args:    argsAsUsed,
		RunE: onLedger(func(command *cobra.Command, book *ledger.Ledger, paths []string) error {
			attachments, err := screen.Read(paths)
			if err != nil {
				return err
			}
			events, err := book.Add(command.Context(), note, attachments)
			if err != nil {
				return err
			}
			for index, event := range events {
				tell(command, "Added %s as event %d, %s", event.Artifacts[0].Name, event.Index, event.Artifacts[0].Digest)
				if attachments[index].Redacted {
					tell(command, "  Its secrets were removed, so its digest is not that of your file.")
				}
			}
			return nil
		}),
	}
	command.Flags().StringVar(&note, "note", "", "record this `TEXT` with each file")
	screenFlags(command, &screen)
	return command
}

func newLedgerReport() *cobra.Command {
	var screen ledger.Screen
	var note string
	var runs []string
	command := &cobra.Command{
		Use:   "report [flags] DIR FILE...",
		Short: "Record a report that you wrote yourself",
		Long: `Report stores the report that you hand over, and the runs that it rests on. It
is refused before any run has finished, and while a blocking toolkit finding is
open. mcpwitness report writes one from the ledger, and records it too.`,
		Example: "  mcpwitness ledger report evidence report.md\n  mcpwitness ledger report evidence report.md appendix.pdf --run phase-2/14",
		Args:    argsAsUsed,
		RunE: onLedger(func(command *cobra.Command, book *ledger.Ledger, paths []string) error {
			attachments, err := screen.Read(paths)
			if err != nil {
				return err
			}
			_, err = triage.Update(command.Context(), book, func(change *triage.Change) error {
				runs, err = change.Issue(runs, note, attachments)
				return err
			})
			if err == nil {
				tell(command, "Recorded the report, on %s. Sign it with: mcpwitness ledger checkpoint %s", display.Count(len(runs), "run"), book.Dir())
			}
			return err
		}),
	}
	command.Flags().StringArrayVar(&runs, "run", nil, "rest on the run with this `ID` (repeatable; the default is all that finished)")
	command.Flags().StringVar(&note, "note", "", "record this `TEXT` too")
	screenFlags(command, &screen)
	return command
}
