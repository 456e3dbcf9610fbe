package cli

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	findings "github.com/mcpwitness/mcpwitness/internal/command/finding"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

type advanceFlags struct {
	testerFlags
	trackerFlags
	advance findings.Advance
	latest  string
}

func newFindingAdvance() *cobra.Command {
	var flags advanceFlags
	command := &cobra.Command{
		Use:   "advance [flags] DIR [ID...] [TARGET...]",
		Short: "Take many findings through the stages that need no judgement",
		Long: `Advance reproduces, retests, searches for and drafts each finding, or those that
you name, as far as its flags allow. One fresh run serves all that wait for it.
A finding stops where it needs a refuter, or a decision on a duplicate.
Advance says what each still needs; run it again afterwards.

TARGET is the audited release, for the findings of an audit. Those of a probe
need --probe-file. The status is 2 if a search needs a decision.

` + targetHelp,
		Example: `  mcpwitness finding advance evidence --into review -- node server.js
  mcpwitness finding advance evidence --into review --probe-file races.yaml \
      --latest 'node checkout/server.js' --repo OWNER/NAME -- node server.js`,
		Args: argsAsUsed,
		RunE: func(command *cobra.Command, args []string) (err error) {
			named := len(args)
			if command.ArgsLenAtDash() > 0 {
				named = command.ArgsLenAtDash()
			}
			if err := flags.takeCommand(args[named:]); err != nil {
				return err
			}
			return onLedger(flags.run)(command, args[:named])
		},
	}
	set := command.Flags()
	set.StringVar(&flags.latest, "latest", "", "the latest build's command line or URL, as one `TEXT`")
	set.StringVar(&flags.advance.Into, "into", "", "write the refuters' claims and the drafts in `DIR`")
	flags.trackerFlags.declare(command)
	flags.testerFlags.declare(command)
	return command
}

func (f *advanceFlags) run(command *cobra.Command, book *ledger.Ledger, ids []string) (err error) {
	job := &f.advance
	if job.Latest, err = findings.ParseServer(f.latest); err != nil {
		return errors.New("--latest is not a command line: " + err.Error())
	}
	limits := f.audit.job.Options.Limits
	f.search.GitHub.Limits.Pages, f.search.GitHub.Limits.Call = limits.Pages, limits.Call
	if err := cmp.Or(f.trackerFlags.prepare(command), f.testerFlags.prepare(command, &job.Tester, f.hasTarget(command))); err != nil {
		return err
	}
	job.Book, job.IDs, job.Search, job.MaxBytes = book, ids, f.search, limits.FileBytes
	job.Moved = func(entry triage.Entry) { tell(command, "%s", entry.Summary()) }
	moved, err := job.Run(command.Context())
	if moved == nil && err != nil {
		return err
	}
	show := func(page *display.Page) {
		triage.NewList(moved...).Show(page)
		// After a test that went wrong, its error says what is needed.
		triage.NewList(slices.DeleteFunc(slices.Clone(moved), func(finding *triage.Finding) bool {
			return err != nil && (finding.Stage == triage.Reproduce || finding.Stage == triage.Retest)
		})...).ShowNeeds(page, book.Dir())
	}
	if err := errors.Join(err, asPage(show)(command.OutOrStdout())); err != nil {
		return err
	}
	if slices.ContainsFunc(moved, (*triage.Finding).NeedsDecision) {
		return errGate
	}
	return nil
}
