package cli

import (
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	findings "github.com/mcpwitness/mcpwitness/internal/command/finding"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/tracker"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
)

// trackerFlags say where earlier reports are.
type trackerFlags struct {
	search   findings.Search
	tokenEnv string
}

func (f *trackerFlags) declare(command *cobra.Command) {
	f.search.GitHub = tracker.GitHub{Limits: limit.Limits{}.OrDefault(), Patience: 2 * time.Minute}
	set := command.Flags()
	set.StringVar(&f.search.Repository, "repo", "", "search the GitHub repository `OWNER/NAME`")
	set.StringArrayVar(&f.search.Lists, "list", nil, "search the JSON or CSV export in `FILE` (repeatable)")
	set.StringVar(&f.search.GitHub.API, "api", "https://api.github.com", "the `URL` of GitHub's API")
	set.StringVar(&f.tokenEnv, "token-env", "", "send the token in the variable `VAR`")
	set.Var(durationValue(&f.search.GitHub.Patience), "max-wait", "limit on waiting for a rate limit to lift")
}

func (f *trackerFlags) prepare(command *cobra.Command) error {
	if f.search.GitHub.Token = strings.TrimSpace(os.Getenv(f.tokenEnv)); f.search.GitHub.Token == "" && f.tokenEnv != "" {
		return unsetVariable("--token-env", f.tokenEnv)
	}
	f.search.GitHub.Waiting = func(wait time.Duration) { tell(command, "GitHub's rate limit is used up; waiting %s.", wait) }
	return nil
}

type searchFlags struct {
	moveFlags
	trackerFlags
	unique bool
}

func newFindingSearch() *cobra.Command {
	flags := &searchFlags{moveFlags: moveFlags{move: triage.Move{Step: triage.Search}}}
	command := &cobra.Command{
		Use:   "search [flags] DIR ID...",
		Short: "Stage 4: search issues and pull requests for a duplicate",
		Long: `Search reads all of a repository's issues and pull requests, or an exported
list, and compares them with the claim on this machine: the claim is not sent
anywhere.

With no candidate the stage is passed. Otherwise the status is 2: read them, and
decide with --duplicate-of or --no-duplicate. Several findings get the same
decision.`,
		Example: `  mcpwitness finding search evidence F1 --repo OWNER/NAME \
      --token-env GITHUB_TOKEN
  mcpwitness finding search evidence F1 --list issues.json --list pulls.json \
      --term 'lost update'
  mcpwitness finding search evidence F1 --duplicate-of 1819
  mcpwitness finding search evidence F2 F5 --no-duplicate`,
		Args: argsAsUsed,
		RunE: onLedger(flags.run),
	}
	set := command.Flags()
	flags.trackerFlags.declare(command)
	set.StringArrayVar(&flags.search.Terms, "term", nil, "look for items that hold this `TEXT`, not for the claim's words (repeatable: all of them)")
	set.StringVar(&flags.move.Existing, "duplicate-of", "", "decide that it repeats the report at this `ADDRESS`, or the candidate of this number")
	set.BoolVar(&flags.unique, "no-duplicate", false, "decide that no candidate is the same")
	set.Var(countValue(&flags.search.GitHub.Limits.Pages), limit.PagesFlag, "limit on the pages of one list")
	set.Var(durationValue(&flags.search.GitHub.Limits.Call), limit.CallFlag, "limit on one call")
	flags.moveFlags.declare(command)
	return command
}

func (f *searchFlags) run(command *cobra.Command, book *ledger.Ledger, ids []string) error {
	board, err := triage.Read(command.Context(), book)
	if err != nil {
		return err
	}
	chosen, err := f.choose(board, ids)
	if err != nil {
		return err
	}
	results := make([]*triage.Searched, len(chosen))
	if f.search.HasPlace() {
		if err := f.prepare(command); err != nil {
			return err
		}
		if results, err = f.search.Run(command.Context(), f.screen.MaxBytes, chosen...); err != nil {
			return err
		}
	}
	var status error
	for index, finding := range chosen {
		step := f.moveFlags
		if step.move.Searched = results[index]; step.move.Searched != nil {
			if err := asPage(step.move.Searched.Show)(command.OutOrStdout()); err != nil {
				return err
			}
		}
		step.move = finding.Decide(step.move, f.unique)
		if err := step.record(command, subject{finding, book, board}); err != nil {
			return err
		}
		if f.move.Tokens = 0; step.move.Outcome == triage.Undecided { // the tokens were spent once
			status = errGate
		}
	}
	return status
}

// choose refuses all the findings if one is out of turn, so that a slip records nothing.
func (f *searchFlags) choose(board *triage.Board, ids []string) (chosen []*triage.Finding, err error) {
	if f.unique && f.move.Existing != "" {
		return nil, errors.New("--duplicate-of and --no-duplicate cannot both hold")
	}
	for _, id := range ids {
		finding, err := board.Find(id)
		if err != nil {
			return nil, err
		}
		if !f.search.HasPlace() && !f.unique && f.move.Existing == "" && finding.Existing == "" {
			return nil, errors.New("say where to search, with --repo or --list")
		}
		if err := board.CheckWork(finding, triage.Search, ""); err != nil {
			return nil, err
		}
		if !slices.Contains(chosen, finding) {
			chosen = append(chosen, finding)
		}
	}
	return chosen, nil
}
