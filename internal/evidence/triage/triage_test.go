package triage

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/tracker"
	"github.com/mcpwitness/mcpwitness/internal/secret"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// passing returns a move for each half of each stage, in order.
func passing() []Move {
	build := ledger.Target{Digest: "abc", Of: "stated"}
	return []Move{
		{Step: Reproduce, Outcome: Present, Note: "seen"},
		{Step: Refute, Outcome: Confirmed, By: Party{Name: "second"}},
		{Step: Retest, Build: Audited, Outcome: Present, Target: build, Note: "seen"},
		{Step: Retest, Build: Latest, Outcome: Present, Target: build, Note: "seen"},
		{Step: Search, Outcome: Unique, Searched: &Searched{}},
		{Step: Draft, Outcome: Issue},
	}
}

func TestNoOrderOfMovesSkipsAGateAndTheFunnelAddsUp(t *testing.T) {
	moves := append(passing(),
		Move{Step: Reproduce, Outcome: Absent, Note: "gone"}, Move{Step: Close, Note: "withdrawn"},
		Move{Step: Refute, Outcome: Refuted, By: Party{Name: "second"}}, Move{Step: Refute, Outcome: Narrowed, Conditions: "rarely", By: Party{Name: "second"}},
		Move{Step: Search, Outcome: Undecided, Searched: &Searched{}}, Move{Step: Search, Outcome: Duplicate, Existing: "#1"}, Move{Step: Draft, Outcome: Comment})
	drafted := 0
	testenv.Property(t, func(t *rapid.T) {
		board := new(Board)
		apply := func(move Move) error {
			return board.Apply(&ledger.Event{Kind: ledger.KindMoved, Data: must.Get(json.Marshal(move))})
		}
		for range 3 {
			id := board.nextID()
			must.Get(0, apply(Move{Finding: id, Step: Open, Claim: &Claim{Text: "a claim", Track: Target}}))
			for _, move := range slices.Concat(passing()[:rapid.IntRange(0, 5).Draw(t, "start")], rapid.SliceOfN(rapid.SampledFrom(moves), 0, 20).Draw(t, "moves")) {
				move.Finding = id
				_ = apply(move) // most are out of turn
			}
		}
		for _, finding := range board.Findings {
			if finding.last(Draft, "") == nil {
				continue
			}
			drafted++
			for _, half := range passing() {
				last := finding.last(half.Step, half.Build)
				if last == nil || last.Outcome == Absent || last.Outcome == Refuted || last.Outcome == Undecided {
					t.Fatalf("drafted without passing %s %s", half.Step, half.Build)
				}
			}
		}
		entering := len(board.Findings)
		for _, c := range board.Funnel().Tracks[0].Stages {
			if c.Entered != entering {
				t.Fatalf("%d went on to %s, and %d entered", entering, c.Stage, c.Entered)
			}
			entering -= c.Stopped + c.Closed + c.Waiting
		}
	})
	if drafted == 0 {
		t.Error("no finding got as far as a draft")
	}
}

func newLedger(t *testing.T) (*ledger.Ledger, ledger.Key) {
	key := must.Get(ledger.EnsureKey(t.Context(), filepath.Join(t.TempDir(), "key"), "mcpwitness"))
	return must.Get(ledger.Init(t.Context(), t.TempDir(), key.Public)), key
}

func TestVerifyCatchesAWriterWhoIgnoresTheRules(t *testing.T) {
	for want, last := range map[string]ledger.Data{
		"no stage can be skipped": Move{Finding: "F1", Step: Draft, Outcome: Issue},
		"held back":               ledger.Issued{Runs: []string{"phase-1/2"}},
	} {
		book, key := newLedger(t)
		harness := filepath.Join(t.TempDir(), "suite.yaml")
		must.Get(0, os.WriteFile(harness, nil, 0o600))
		_, _, err := book.Freeze(t.Context(), ledger.Freeze{Paths: []string{harness}})
		must.Get(0, must.Get(book.Start(t.Context(), must.Get("eval", err))).Finish(t.Context(), ledger.Result{Tokens: 900}))
		must.Get(book.Append(t.Context(), Move{Finding: "F1", Step: Open, Tokens: 100, Claim: &Claim{Text: "a claim", Track: Toolkit, Blocking: true}}))
		if tokens := must.Get(Read(t.Context(), book)).Funnel().Tokens; tokens != (Tokens{Target: 900, Toolkit: 100, Share: 20, Cap: 200}) {
			t.Errorf("the tokens are %+v", tokens)
		}
		must.Get(book.Append(t.Context(), last))
		must.Get(book.Sign(t.Context(), key))
		result := must.Get(ledger.Verify(t.Context(), book.Dir(), ledger.Trust{Rules: new(Board).Apply}))
		if result.Verdict != ledger.Broken || *result.Fault.Event != 5 || !strings.Contains(result.Fault.Problem, want) {
			t.Errorf("got %s, %v; want %q", result.Verdict, result.Fault, want)
		}
	}
}

func TestADraftKeepsTextAsTextAndSecretsOut(t *testing.T) {
	book, _ := newLedger(t)
	token := must.Get(secret.Canary(rand.Reader, "GITHUB_TOKEN"))
	odd := "@someone ![x](https://x.example) \x1b[31m\n```\n::error::" + token
	var text []byte
	must.Get(Update(t.Context(), book, func(change *Change) error {
		_, err := change.Open(Move{Claim: &Claim{Text: odd, Track: Target, Source: &Source{Rule: "desc/ansi", Evidence: odd}}},
			ledger.Attach(ledger.ReportName, []byte(`{"format":"`+report.Format+`"}`)))
		return err
	}))
	must.Get(Update(t.Context(), book, func(change *Change) (err error) {
		finding := must.Get(change.Find("F1"))
		for _, move := range passing()[:5] {
			move.Finding = finding.ID
			must.Get(0, change.Record(move))
		}
		text, err = change.Draft(book, finding)
		return err
	}))
	fence := ""
	for line := range strings.Lines(string(text)) {
		switch opening := line[:len(line)-len(strings.TrimLeft(line, "`"))]; {
		case strings.Contains(line, token), strings.Contains(line, "\x1b"), strings.HasPrefix(line, "::"):
			t.Errorf("unsafe: %q", line)
		case fence == "" && len(opening) >= 3:
			fence = opening
		case fence != "" && len(opening) >= len(fence):
			fence = ""
		case fence == "" && strings.Contains(line, "@someone") && !strings.Contains(line, "`@someone` `![x](https://x.example)`"):
			t.Errorf("outside code: %q", line)
		}
	}
	if fence != "" || !strings.Contains(string(text), "[redacted:") {
		t.Errorf("%s", text)
	}
}

func TestAbsenceNeedsARunThatCouldHaveSeenIt(t *testing.T) {
	found := func(fingerprint string) rule.Finding {
		return rule.Finding{Rule: "secret/echo", Tool: "status", Fingerprint: fingerprint}
	}
	made := func(findings ...rule.Finding) *report.Report {
		return &report.Report{
			Findings: findings, Calls: report.Calls{Policy: record.ProbeAll, Succeeded: 2},
			Coverage: []report.Coverage{{Family: "secret", Status: report.Ran}},
		}
	}
	source, original := claimOf(made(), found("a"), nil).Source, made(found("a"), found("sibling"))
	for fingerprint, want := range map[string]Outcome{"a": Present, "reworded": Present, "sibling": Absent} {
		if outcome, _, err := source.test(made(found(fingerprint)), original); outcome != want || err != nil {
			t.Errorf("%s: got %s, %v", fingerprint, outcome, err)
		}
	}
	if _, note, _ := source.test(made(found("reworded")), original); (Move{Run: "1", Note: "private " + note}).Difference() != anotherForm {
		t.Errorf("the note is %q", note)
	}
	for want, blind := range map[string]func(*report.Report){
		"did not run":       func(r *report.Report) { r.Coverage[0].Status = report.Skipped },
		"saw less":          func(r *report.Report) { r.Coverage[0].Reason = "no call was made" },
		"was not called":    func(r *report.Report) { r.Calls.Skipped = []record.Skipped{{Tool: "status"}} },
		"--probe all":       func(r *report.Report) { r.Calls.Policy = record.ProbeReadOnly },
		"no call succeeded": func(r *report.Report) { r.Calls.Succeeded = 0 },
		"did no work":       func(r *report.Report) { r.Tools = []report.Tool{{Name: "status", Depth: report.ToolFailed}} },
		"incomplete":        func(r *report.Report) { r.Verdict.Result = report.Incomplete },
		"another":           func(r *report.Report) { r.Server.Name = "another" },
	} {
		fresh := made()
		blind(fresh)
		if _, _, err := source.test(fresh, original); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFindingStaysWhileAnyPartOfItDoes(t *testing.T) {
	first, second := rule.Finding{Rule: "desc/injection", Tool: "get", Fingerprint: "a"}, rule.Finding{Rule: "desc/injection", Tool: "put", Fingerprint: "b"}
	both := first
	both.Also = []rule.Finding{second}
	of := func(finding rule.Finding) *report.Report { return &report.Report{Findings: []rule.Finding{finding}} }
	for about, test := range map[string]struct{ claimed, original, fresh rule.Finding }{
		"claimed alone, and now a part": {second, second, both},
		"fixed in one of two tools":     {first, both, second},
	} {
		if outcome, _, err := claimOf(of(test.original), test.claimed, nil).Source.test(of(test.fresh), of(test.original)); outcome != Present || err != nil {
			t.Errorf("%s: got %s, %v", about, outcome, err)
		}
	}
}

func TestAnotherServersFaultIsNotThisOne(t *testing.T) {
	shared := rule.Finding{Rule: "protocol/origin", Fingerprint: "a"}
	original := &report.Report{Server: report.Server{Name: "notes"}, Findings: []rule.Finding{shared}}
	fresh := &report.Report{Server: report.Server{Name: "mail"}, Findings: []rule.Finding{shared}}
	if outcome, _, err := claimOf(original, shared, nil).Source.test(fresh, original); err == nil {
		t.Errorf("the outcome is %s", outcome)
	}
}

func TestAProbesFindingIsAbsentOnlyIfThatProbeIsClean(t *testing.T) {
	lost := rule.Finding{Rule: "write/lost-update", Pointer: "/experiments/0", Fingerprint: "a"}
	probed := func(name string, outcome report.ProbeOutcome, attempts int, findings ...rule.Finding) *report.Report {
		return &report.Report{Findings: findings, Probes: []report.Probe{{Name: name, Outcome: outcome, Probe: report.FaultRate{Of: attempts}}}}
	}
	original := probed("race", report.ProbeServer, 30, lost)
	for fresh, want := range map[*report.Report]Outcome{
		original: Present, probed("race", report.ProbeClean, 30): Absent,
		probed("race", report.ProbeClean, 2): "", probed("race", report.ProbeInconclusive, 30): "", probed("other", report.ProbeClean, 30): "",
	} {
		if outcome, _, err := claimOf(original, lost, nil).Source.test(fresh, original); (err != nil) != (want == "") || err == nil && outcome != want {
			t.Errorf("%+v: got %s, %v", fresh.Probes, outcome, err)
		}
	}
}

func TestSameModel(t *testing.T) {
	for pair, same := range map[[2]string]bool{
		{"Qwen3", "ollama/qwen-3:latest"}: true, {"gpt-4o-2024-08-06", "openai/gpt-4o-2024-11-20"}: true, {"sonnet", "claude-sonnet-4-20250514"}: true,
		{"claude-sonnet-4", "claude-opus-4"}: false, {"qwen3", "qwen2.5"}: false, {"", "qwen3"}: false, {"", ""}: false,
	} {
		if sameModel(pair[0], pair[1]) != same || sameModel(pair[1], pair[0]) != same {
			t.Errorf("%q: want %v", pair, same)
		}
	}
}

func TestMatcher(t *testing.T) {
	finding := &Finding{Claim: Claim{Text: "add_label: concurrent calls lose acknowledged writes", Source: &Source{Rule: "write/lost-update", Tool: "add_label"}}}
	search := func(terms ...string) (numbers []int) {
		matcher := must.Get(NewMatcher(finding, terms))
		for index, title := range []string{"Add a Docker image", "Document add_label", "Lost updates: a write is dropped when called concurrently", "Update the README", "Typo in a label"} {
			matcher.Add(tracker.Item{Number: index, Title: title})
		}
		for _, candidate := range matcher.Result("").Candidates {
			numbers = append(numbers, candidate.Number)
		}
		return numbers
	}
	if own, chosen := search(), search("lost update", "dropped"); !slices.Equal(own, []int{2, 1}) || !slices.Equal(chosen, []int{2}) {
		t.Errorf("the claim's words found %v, and the chosen terms %v", own, chosen)
	}
}

func FuzzParseVerdict(f *testing.F) {
	for answer, want := range map[string]Outcome{
		"I tried {this}.\n```json\n{\"verdict\": \"Narrowed\", \"conditions\": \"with {two} writers\"}\n```": Narrowed,
		`{"verdict": "confirmed"} On reflection: {"verdict": "already reported", "existing": "#3"}`:          Reported,
		"confirmed": "", new(Finding).Brief(): "",
	} {
		if move, err := ParseVerdict(answer); move.Outcome != want || (err != nil) != (want == "") {
			f.Errorf("%q: got %q, %v", answer, move.Outcome, err)
		}
		f.Add(answer)
	}
	f.Fuzz(func(t *testing.T, answer string) {
		if move, err := ParseVerdict(answer); err == nil && !slices.Contains(Refute.Outcomes(), move.Outcome) {
			t.Fatalf("%q is no verdict", move.Outcome)
		}
	})
}
