package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	findings "github.com/mcpwitness/mcpwitness/internal/command/finding"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

func newFinding() *cobra.Command {
	command := &cobra.Command{
		Use:   "finding",
		Short: "Take findings through five stages before they are filed",
		Long: `A finding is reproduced, put to a refuter, retested and searched for, in that
order, and only then drafted as an issue. Each step is an event in a ledger.
Nothing is ever posted. docs/findings.md is the manual.`,
		Example: `  mcpwitness finding import evidence
  mcpwitness finding advance evidence --into review -- node server.js
  mcpwitness finding refute evidence F1 --by second-reviewer --verdict confirmed
  mcpwitness finding advance evidence --into review --repo OWNER/NAME \
      --latest 'node next/server.js' -- node server.js`,
		RunE: needsSubcommand,
	}
	command.AddCommand(newFindingImport(), newFindingAdd(), newFindingList(), newFindingShow(),
		newFindingTest(triage.Reproduce), newFindingClaim(), newFindingRefute(), newFindingTest(triage.Retest), newFindingSearch(), newFindingDraft(),
		newFindingAdvance(), newFindingReword(), newFindingClose(), newFindingSpend(), newFindingBudget(), newFindingFunnel())
	return command
}

// subject is the finding that a command is about.
type subject struct {
	*triage.Finding
	book  *ledger.Ledger
	board *triage.Board
}

// onFinding runs a command whose first arguments are a ledger and a finding.
func onFinding(run func(*cobra.Command, subject) error) func(*cobra.Command, []string) error {
	return onLedger(func(command *cobra.Command, book *ledger.Ledger, args []string) error {
		board, err := triage.Read(command.Context(), book)
		if err != nil {
			return err
		}
		finding, err := board.Find(args[0])
		if err != nil {
			return err
		}
		return run(command, subject{finding, book, board})
	})
}

// record appends a move, and says where it leaves the finding.
func (s subject) record(command *cobra.Command, move triage.Move, attachments ...ledger.Attachment) error {
	move.Finding = s.ID
	board, err := triage.Update(command.Context(), s.book, func(change *triage.Change) error { return change.Record(move, attachments...) })
	if err != nil {
		return err
	}
	moved, err := board.Find(s.ID)
	if err != nil {
		return err
	}
	tell(command, "%s", moved.History[len(moved.History)-1].Summary())
	tell(command, "%s: %s.", moved.ID, moved.Standing())
	if over := board.Spending.CheckCap(); over != nil && move.Tokens > 0 && s.Claim.Track == triage.Toolkit {
		complain(command.ErrOrStderr(), "recorded, but "+over.Error())
		return errGate
	}
	return nil
}

// moveFlags are those of every command that a person's own work goes into.
type moveFlags struct {
	move     triage.Move
	evidence []string
	screen   ledger.Screen
}

func (f *moveFlags) declare(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.move.Note, "note", "", "record this `TEXT`: what was done and seen")
	flags.StringArrayVar(&f.evidence, "evidence", nil, "store `FILE` with this step (repeatable)")
	flags.Int64Var(&f.move.Tokens, "tokens", 0, "count `N` model tokens against this finding's track")
	screenFlags(command, &f.screen)
}

func (f *moveFlags) record(command *cobra.Command, finding subject) error {
	attachments, err := f.screen.Read(f.evidence)
	if err != nil {
		return err
	}
	return finding.record(command, f.move, attachments...)
}

func partyFlags(command *cobra.Command, party *triage.Party, role string) {
	command.Flags().StringVar(&party.Name, "by", "", "the "+role+"'s `NAME`")
	command.Flags().StringVar(&party.Model, "model", "", "the "+role+"'s `MODEL`, if one did the work")
}

func newFindingAdd() *cobra.Command {
	claim := triage.Claim{Track: triage.Target}
	flags := moveFlags{move: triage.Move{Claim: &claim}}
	command := &cobra.Command{
		Use:   "add [flags] DIR CLAIM",
		Short: "Write a finding by hand",
		Long: `Add opens a finding and prints its id. The claim is all that its refuter will
see, so it must stand alone. The toolkit track is for defects in your own
instruments; a blocking one holds back the report until it is disproved or
closed. The issue gives --steps, and never --note.`,
		Example: `  mcpwitness finding add evidence \
      'add_label drops labels when two calls overlap' --by first-reviewer
  mcpwitness finding add evidence 'The grader accepts an empty answer' \
      --track toolkit --blocking`,
		Args: argsAsUsed,
		RunE: onLedger(func(command *cobra.Command, book *ledger.Ledger, args []string) error {
			claim.Text = strings.TrimSpace(args[0])
			attachments, err := flags.screen.Read(flags.evidence)
			if err != nil {
				return err
			}
			var finding *triage.Finding
			_, err = triage.Update(command.Context(), book, func(change *triage.Change) error {
				finding, err = change.Open(flags.move, attachments...)
				return err
			})
			if err == nil {
				_, err = fmt.Fprintln(command.OutOrStdout(), finding.ID)
			}
			return err
		}),
	}
	command.Flags().StringVar(&claim.Title, "title", "", "the issue's `TITLE` (the default is the claim's first line)")
	command.Flags().StringVar(&claim.Steps, "steps", "", "how to reproduce it, as `TEXT` for the issue")
	choiceFlag(command, &claim.Severity, "severity", "its `SEVERITY`", rule.Severities()...)
	choiceFlag(command, &claim.Track, "track", "the `TRACK`", triage.Target, triage.Toolkit)
	command.Flags().BoolVar(&claim.Blocking, "blocking", false, "hold back the report while this toolkit finding is open")
	partyFlags(command, &flags.move.By, "finder")
	flags.declare(command)
	return command
}

type importFlags struct {
	runID     string
	finder    triage.Party
	selection triage.Selection
	maxBytes  int64
	output    outputFlags
}

func newFindingImport() *cobra.Command {
	flags := importFlags{selection: triage.Selection{Severity: rule.Medium}, maxBytes: limit.Limits{}.OrDefault().FileBytes}
	command := &cobra.Command{
		Use:   "import [flags] DIR [REPORT]",
		Short: "Open the findings of a run, or of a JSON report",
		Long: `Import opens a finding for each one in the ledger's last audit or probe, in the
run that --run names, or in a JSON report. --run all takes every run that was
not made for a stage. One that the ledger holds already is left.`,
		Example: "  mcpwitness finding import evidence\n  mcpwitness finding import evidence report.json --rule desc/steering",
		Args:    argsAsUsed,
		RunE:    onLedger(flags.run),
	}
	command.Flags().StringVar(&flags.runID, "run", "", "take the report of the run with this `ID`, or of all")
	command.Flags().StringArrayVar(&flags.selection.Rules, "rule", nil, "take only the findings of this `RULE` or family, of any severity (repeatable)")
	choiceFlag(command, &flags.selection.Severity, "severity", "take the findings of this `SEVERITY` or above", rule.Severities()...)
	partyFlags(command, &flags.finder, "finder")
	command.Flags().Var(sizeValue(&flags.maxBytes), limit.FileFlag, "limit on one input file")
	flags.output.declare(command, textFormat, jsonFormat)
	return command
}

func (f *importFlags) run(command *cobra.Command, book *ledger.Ledger, args []string) error {
	if err := f.output.check(command); err != nil {
		return err
	}
	sources, err := f.read(command, book, args)
	if err != nil {
		return err
	}
	f.selection.Known = judge.Rules()
	imported, err := findings.Import(command.Context(), book, sources, f.selection, f.finder)
	if err != nil {
		return err
	}
	tell(command, "Opened %s; %d in the ledger already; %d left out by severity, rule or waiver.", display.Count(len(imported.Opened), "finding"), imported.Known, imported.LeftOut)
	if len(imported.Opened) == 0 && f.output.format != jsonFormat {
		return nil
	}
	list := triage.NewList(imported.Opened...)
	return f.output.writePage(command, list, list.Show)
}

func (f *importFlags) read(command *cobra.Command, book *ledger.Ledger, args []string) ([]findings.Source, error) {
	if len(args) == 0 {
		return findings.FromRuns(command.Context(), book, cmp.Or(f.runID, "last"))
	}
	if f.runID != "" {
		return nil, errors.New("give a report's file or --run, not both")
	}
	source, err := findings.FromFile(args[0], f.maxBytes)
	return []findings.Source{source}, err
}
