package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/base/listen"
	"github.com/mcpwitness/mcpwitness/internal/evidence/anchor"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/witness"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

func newLedgerCheckpoint() *cobra.Command {
	witnesses := witness.Witnesses{Client: &http.Client{
		Timeout:       limit.Limits{}.OrDefault().Call,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	var output outputFlags
	command := &cobra.Command{
		Use:   "checkpoint [flags] DIR",
		Short: "Sign the log, and have it stamped or countersigned",
		Long: `Checkpoint verifies the ledger, signs it, and prints the signed note. Whoever
keeps that note can later show, with ledger verify --against, that nothing
before it was rewritten.

An authority is sent one hash; an anchor, the first event and the checkpoint. If
one does not answer, the checkpoint stands, the status is 1, and the same
command asks again.`,
		Example: `  mcpwitness ledger checkpoint evidence
  mcpwitness ledger checkpoint evidence --tsa https://tsa.example.com \
      --anchor https://anchor.example.org -o frozen.note`,
		Args: argsAsUsed,
		RunE: onLedger(func(command *cobra.Command, book *ledger.Ledger, _ []string) error {
			return signCheckpoint(command, book, witnesses, &output)
		}),
	}
	flags := command.Flags()
	flags.StringArrayVar(&witnesses.Authorities, "tsa", nil, "get an RFC 3161 timestamp from `URL` (repeatable)")
	flags.StringArrayVar(&witnesses.Anchors, "anchor", nil, "get a countersignature from the anchor at `URL` (repeatable)")
	flags.Var(durationValue(&witnesses.Client.Timeout), limit.CallFlag, "limit on one call")
	output.declareFile(command)
	return command
}

func signCheckpoint(command *cobra.Command, book *ledger.Ledger, witnesses witness.Witnesses, output *outputFlags) error {
	key, err := ledger.SigningKey(command.Context(), book.Dir(), false)
	if err := cmp.Or(err, output.check(command)); err != nil {
		return err
	}
	result, err := witness.Checkpoint(command.Context(), book, key, witnesses)
	if err != nil {
		return err
	}
	tell(command, "Signed a checkpoint of %s.", display.Count(int(result.Size), "event"))
	for _, witnessed := range result.Recorded {
		tell(command, "Recorded: %s.", witnessed.Summary())
	}
	if result.Missed != nil && !errors.Is(result.Missed, anchor.ErrInconsistent) {
		result.Missed = fmt.Errorf("%w\n  The checkpoint stands; run this command again to have it witnessed", result.Missed)
	}
	return errors.Join(result.Missed, output.writeBytes(command, result.Note))
}

func newLedgerAnchor() *cobra.Command {
	options := anchor.Options{Ledgers: 100_000, PerMinute: 60}
	var address, state string
	var signers []string
	command := &cobra.Command{
		Use:   "anchor [flags]",
		Short: "Serve countersignatures for other people's ledgers",
		Long: `Anchor countersigns a checkpoint only if it extends the last one that it saw of
the same ledger, so not even a ledger's owner can rewrite what was
countersigned. It is worth as much as its operator is independent of that owner.

It prints its address and its public key, and serves plain HTTP until
interrupted.`,
		Example: `  mcpwitness ledger anchor
  mcpwitness ledger anchor --listen 0.0.0.0:8417 --state /var/lib/anchor \
      --key auditor.pub`,
		Args: argsAsUsed,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if state == "" {
				if state, err = ledger.ConfigPath("anchor"); err != nil {
					return err
				}
			}
			if options.Signers, err = readPublicKeys("--key", signers); err != nil {
				return err
			}
			service, err := anchor.Open(command.Context(), state, options)
			if err != nil {
				return err
			}
			defer service.Close()
			listener, err := listen.Open(address)
			if err != nil {
				return err
			}
			if _, err := fmt.Fprintf(command.OutOrStdout(), "http://%s\n%s\n", listener.Addr(), service.Key()); err != nil {
				return errors.Join(err, listener.Close())
			}
			return service.Serve(command.Context(), listener)
		},
	}
	flags := command.Flags()
	flags.StringVar(&address, "listen", "8417", "serve HTTP on `[HOST:]PORT`; the default host is loopback")
	flags.StringVar(&state, "state", "", "keep the key and the checkpoints in `DIR` (the default is in your configuration folder)")
	flags.StringArrayVar(&signers, "key", nil, "serve only ledgers signed by this public `KEY`, or the one in this file (repeatable)")
	flags.Var(countValue(&options.PerMinute), "max-rate", "limit on the requests of one address in a minute")
	flags.Var(countValue(&options.Ledgers), "max-ledgers", "limit on the ledgers remembered")
	return command
}

func readPublicKeys(flag string, given []string) ([]ledger.PublicKey, error) {
	var keys []ledger.PublicKey
	for _, keyOrPath := range given {
		key, err := ledger.ReadPublicKey(keyOrPath)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		keys = append(keys, key)
	}
	return keys, nil
}
