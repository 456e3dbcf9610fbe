package cli

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/stamp"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

type verifyFlags struct {
	keys, anchors, roots, earlier, documents []string
	output                                   outputFlags
}

func newLedgerVerify() *cobra.Command {
	var flags verifyFlags
	command := &cobra.Command{
		Use:   "verify [flags] LEDGER",
		Short: "Check a ledger or its export, offline",
		Long: `Verify checks every byte of a ledger, its signatures and the order of its
events, and says what that establishes and what it does not. Who signed, stamped
and countersigned is checked only against the keys and roots that you give.

Exit status: 0 verified; 2 changed, out of order, or not from whom you expect;
1 not all of it is signed, or it could not be read.`,
		Example: `  mcpwitness ledger verify evidence
  mcpwitness ledger verify evidence.tar --key auditor.pub --tsa-root root.pem \
      --anchor-key anchor.pub
  mcpwitness ledger verify evidence --against frozen.note --document audit.html`,
		Args: argsAsUsed,
		RunE: flags.run,
	}
	set := command.Flags()
	set.StringArrayVar(&flags.keys, "key", nil, "require the ledger to be signed by this public `KEY`, or the one in this file (repeatable: any of them)")
	set.StringArrayVar(&flags.anchors, "anchor-key", nil, "require a countersignature by this public `KEY`, or the one in this file (repeatable: all of them)")
	set.StringArrayVar(&flags.roots, "tsa-root", nil, "require a timestamp that leads to a certificate in `FILE` (repeatable: any of them)")
	set.StringArrayVar(&flags.earlier, "against", nil, "require the log to extend the earlier checkpoint in `FILE` (repeatable)")
	set.StringArrayVar(&flags.documents, "document", nil, "require `FILE` to be, to the byte, a report that the ledger records (repeatable)")
	flags.output.declare(command, textFormat, jsonFormat)
	return command
}

func (f *verifyFlags) run(command *cobra.Command, args []string) error {
	trust, err := f.trust()
	if err := cmp.Or(err, f.output.check(command)); err != nil {
		return err
	}
	result, err := ledger.Verify(command.Context(), args[0], trust)
	if err != nil {
		return err
	}
	err = f.output.writeValue(command, result, func(out io.Writer) error { return result.WriteText(out, wantsColor(out)) })
	switch {
	case err != nil:
		return err
	case result.Verdict == ledger.Broken:
		return errGate
	case result.Verdict == ledger.Unsigned:
		return errors.New("no checkpoint covers the whole log")
	}
	return nil
}

func (f *verifyFlags) trust() (trust ledger.Trust, err error) {
	trust.Rules = new(triage.Board).Apply
	var keysErr, anchorsErr, rootsErr error
	trust.Keys, keysErr = readPublicKeys("--key", f.keys)
	trust.Anchors, anchorsErr = readPublicKeys("--anchor-key", f.anchors)
	trust.Roots, rootsErr = stamp.ReadRoots(f.roots)
	for _, path := range f.earlier {
		earlier, err := ledger.ReadEarlier(path)
		if err != nil {
			return trust, err
		}
		trust.Earlier = append(trust.Earlier, earlier)
	}
	for _, path := range f.documents {
		document, err := ledger.ReadDocument(path)
		if err != nil {
			return trust, err
		}
		trust.Documents = append(trust.Documents, document)
	}
	return trust, errors.Join(keysErr, anchorsErr, rootsErr)
}

func newLedgerLog() *cobra.Command {
	var output outputFlags
	command := &cobra.Command{
		Use:   "log [flags] LEDGER",
		Short: "List the events of a ledger or its export",
		Long: `Log lists each event and its artifacts. It checks the chain of hashes as it
goes, but no signature: that is ledger verify's job.`,
		Example: "  mcpwitness ledger log evidence\n  mcpwitness ledger log evidence.tar --json",
		Args:    argsAsUsed,
		RunE: func(command *cobra.Command, args []string) error {
			if err := output.check(command); err != nil {
				return err
			}
			var readErr error
			err := output.write(command, func(out io.Writer) error {
				buffered := bufio.NewWriter(out)
				if output.format == jsonFormat {
					readErr = ledger.WriteJSON(command.Context(), buffered, args[0])
				} else {
					readErr = ledger.Events(command.Context(), args[0], func(event *ledger.Event) error {
						return event.WriteText(buffered, triage.Summary(event))
					})
				}
				return cmp.Or(buffered.Flush(), readErr)
			})
			return cmp.Or(readErr, err)
		},
	}
	output.declare(command, textFormat, jsonFormat)
	return command
}

func newLedgerExport() *cobra.Command {
	var output outputFlags
	command := &cobra.Command{
		Use:   "export [flags] DIR",
		Short: "Write a ledger as one file",
		Long: `Export verifies a ledger and writes it as one tar file, which ledger verify and
ledger log read as it is. On a terminal, with no -o, the file is named after
DIR.`,
		Example: "  mcpwitness ledger export evidence -o evidence.tar",
		Args:    argsAsUsed,
		RunE: onLedger(func(command *cobra.Command, book *ledger.Ledger, _ []string) (err error) {
			if output.path == "" && display.TerminalWidth(command.OutOrStdout()) > 0 {
				if output.path, err = filepath.Abs(book.Dir()); err != nil {
					return err
				}
				output.path += ".tar"
				if err := checkOutputs(command); err != nil {
					return err
				}
				tell(command, "Writing %s", output.path)
			}
			var exportErr error
			err = output.write(command, func(out io.Writer) error {
				exportErr = book.Export(command.Context(), out)
				return exportErr
			})
			return cmp.Or(exportErr, err)
		}),
	}
	output.declareFile(command)
	return command
}
