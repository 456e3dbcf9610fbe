package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/internal/live/eval"
	"github.com/mcpwitness/mcpwitness/internal/output/paper"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
)

// reportOn returns the Markdown for a ledger with a failed eval and one finding, which made these moves.
func reportOn(t *testing.T, moves ...triage.Move) string {
	ctx, home := t.Context(), t.TempDir()
	key := must.Get(ledger.EnsureKey(ctx, filepath.Join(home, "key"), "mcpwitness"))
	book, plan := must.Get(ledger.Init(ctx, filepath.Join(home, "evidence"), key.Public)), filepath.Join(home, "plan.md")
	must.Do(t, os.WriteFile(plan, []byte("Try everything twice."), 0o600))
	_, _, err := book.Freeze(ctx, ledger.Freeze{Paths: []string{plan}, Plan: plan})
	must.Do(t, err)
	result := must.Get(json.Marshal(eval.Report{Format: eval.Format, Results: []eval.Result{{Runs: 3, Passed: 1, Failed: 2}}}))
	must.Do(t, must.Get(book.Start(ctx, "eval", plan)).Finish(ctx, ledger.Result{Verdict: "fail", Attachments: []ledger.Attachment{ledger.Attach(ledger.ReportName, result)}}))
	must.Get(triage.Update(ctx, book, func(change *triage.Change) error {
		must.Get(change.Open(triage.Move{Claim: &triage.Claim{Text: "It drops notes", Track: triage.Target, Steps: "Add two."}}))
		for _, move := range moves {
			move.Finding, move.Note = "F1", "seen"
			must.Do(t, change.Record(move))
		}
		return nil
	}))
	return string(must.Get((&Job{Book: book}).Issue(ctx)).Markdown)
}

func TestEachFindingIsReportedAsItStands(t *testing.T) {
	retest := func(build triage.Build, outcome triage.Outcome, digest string) triage.Move {
		return triage.Move{Step: triage.Retest, Build: build, Outcome: outcome, Target: ledger.Target{Digest: digest, Of: "stated"}}
	}
	present, undecided := retest(triage.Latest, triage.Present, "bbbbbbb"), triage.Move{Step: triage.Search, Outcome: triage.Undecided, Searched: &triage.Searched{Matched: 1}}
	for want, last := range map[status][]triage.Move{
		passed:      {present, undecided, {Step: triage.Search, Outcome: triage.Unique}},
		unsearched:  {present, undecided},
		fixedByWord: {retest(triage.Latest, triage.Absent, "bbbbbbb")},
		missed:      {retest(triage.Latest, triage.Absent, "aaaaaaa")},
		underReview: nil,
		closed:      {{Step: triage.Close}},
	} {
		text := reportOn(t, append([]triage.Move{
			{Step: triage.Reproduce, Outcome: triage.Present}, {Step: triage.Refute, Outcome: triage.Confirmed, By: triage.Party{Name: "second"}},
			retest(triage.Audited, triage.Present, "aaaaaaa1234"),
		}, last...)...)
		summary, _, _ := strings.Cut(text, "## Scope")
		switch {
		case !strings.Contains(summary, want.String()+": 1 (F1)"), !strings.Contains(summary, "It drops notes"):
			t.Errorf("want %q in:\n%s", want, summary)
		case strings.Contains(text, "Passed review") != (want == passed), strings.Contains(summary, "fixed in") != (want == fixedByWord),
			strings.Contains(text, "Add two.") != want.isConfirmed(), strings.Contains(summary, "(tested by hand)") != want.isConfirmed():
			t.Errorf("%s:\n%s", want, text)
		case want == passed && strings.Count(text, "1 candidate") != 1, strings.Contains(text, "undecided") != (want == unsearched):
			t.Errorf("the search is not one row:\n%s", text)
		}
	}
}

func TestTheReportStatesItsMethodAndAFailedEval(t *testing.T) {
	text := reportOn(t)
	for _, want := range []string{
		"failed: agents passed 1 of 3 graded attempts", "failed its gate", "| `plan.md` | `sha256:", "Try everything twice.",
		"No run was given a file of steps or settings that was not frozen", "ledger verify evidence --document audit.md", "ledger log evidence`",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func TestAdviceForTheAuditorStaysOut(t *testing.T) {
	for reason, want := range map[string]string{
		"nothing was looked up (mcpwitness db update fetches it)":          "nothing was looked up",
		"no --baseline was given":                                          "no earlier release was compared",
		"no time was left; --timeout gives more; two tools failed (crash)": "no time was left; two tools failed (crash)",
		"some were not judged; give --env A=VALUE to audit those":          "some were not judged",
	} {
		var page paper.Paper
		if page.Paragraph("%s", forClient(reason)); page.Markdown() != want+"\n" {
			t.Errorf("%q gives %q", reason, page.Markdown())
		}
	}
}
