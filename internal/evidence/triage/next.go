package triage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

// needs says what a finding lacks for its next step, and the command or flag that gives it. dir
// is the ledger's folder, and ids name the findings that lack the same. It is "" if it needs nothing.
func (f *Finding) needs(dir, ids string) string {
	command := func(step Step) string {
		return fmt.Sprintf("mcpwitness finding %s %s %s", step, display.Shell(dir), ids)
	}
	test := Move{Step: f.Stage}
	if f.Stage == Retest {
		if test.Build = Audited; f.Retested(Audited) != nil {
			test.Build = Latest
		}
	}
	switch {
	case f.State != Waiting, f.Stage == Draft:
		return ""
	case f.Stage == Refute:
		return "a second party's verdict:\n" + command(Refute) + " --by NAME --verdict VERDICT"
	case f.NeedsDecision():
		return "a decision on the candidates:\n" + command(Search) + " --no-duplicate\n" + command(Search) + " --duplicate-of NUMBER"
	case f.Stage == Search:
		return "a place to search for earlier reports: --repo OWNER/NAME or --list FILE"
	case f.Claim.Source == nil:
		return "a test of your own, since no run can judge a claim written by hand:\n" + byHandCommand(dir, "ID", test, "DIGEST")
	case test.Build == Latest && f.FromProbe():
		return "a run of the probe on the latest build: --probe-file FILE and --latest 'COMMAND'"
	case test.Build == Latest:
		return "an audit of the latest build: --latest 'COMMAND', beside the audited release's TARGET"
	case f.FromProbe():
		return "a run of the probe: --probe-file FILE"
	}
	return "an audit of the audited release: its TARGET, such as -- node server.js"
}

// byHandCommand returns the command that records a person's own test.
func byHandCommand(dir, id string, test Move, digest string) string {
	words := []string{"mcpwitness", "finding", string(test.Step), dir, id}
	if test.Step == Retest {
		words = append(words, "--build", string(test.Build), "--digest", digest)
	}
	return display.Shell(words...) + " --outcome OUTCOME --note 'what you saw'"
}

// ShowNeeds adds to a page the candidates that wait for a decision, and what each waiting finding needs.
func (l List) ShowNeeds(page *display.Page, dir string) {
	var alike display.Groups[string, *Finding]
	for _, finding := range l.Findings {
		if finding.NeedsDecision() {
			page.Line("\n%s may repeat:", finding.ID)
			finding.candidates().Show(page)
		}
		if needs := finding.needs(dir, ""); needs != "" {
			alike.Add(needs, finding)
		}
	}
	for _, findings := range alike.All() {
		var ids []string
		for _, finding := range findings {
			ids = append(ids, finding.ID)
		}
		what, commands, _ := strings.Cut(findings[0].needs(dir, strings.Join(ids, " ")), "\n")
		page.Line("")
		page.Item(2, "For %s, give %s", strings.Join(ids, ", "), what)
		for line := range strings.Lines(commands) {
			page.Line("  %s", strings.TrimSpace(line))
		}
	}
}

// candidates returns the last search that had any: a later one without them does not settle the matter.
func (f *Finding) candidates() *Searched {
	for _, entry := range slices.Backward(f.History) {
		if entry.Searched != nil && entry.Searched.Matched > 0 {
			return entry.Searched
		}
	}
	return new(Searched)
}
