package rule_test

import (
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func shouting() *rule.Rule {
	return &rule.Rule{
		ID: "house/shouting", Severity: rule.Low, Confidence: rule.Proven, Title: "Shouts", Why: "It is rude.", Fix: "Stop.",
		Fires: []rule.Example{{About: "loud", Tools: `{"name":"a","description":"Hi!"}`}},
		Clean: []rule.Example{{About: "quiet", Tools: `{"name":"a","description":"Hi."}`}},
		Check: func(pass *rule.Pass) {
			for tool := range pass.Record.Items(record.Tools) {
				text := tool.JSON.Get("description").Text()
				if at := strings.Index(text, "!"); at >= 0 {
					pass.Report(rule.Hit{Pointer: tool.Pointer.Key("description"), Message: "shouts", Text: text, Mark: rule.Span{Start: at, End: at + 1}})
				}
			}
		},
	}
}

func onlyFinding(t *testing.T, tools string) rule.Finding {
	t.Helper()
	rec, err := rule.Example{Tools: tools}.Load()
	if err != nil {
		t.Fatal(err)
	}
	findings := rule.Run(rec, shouting())
	if len(findings) != 1 {
		t.Fatalf("got %+v", findings)
	}
	return findings[0]
}

func TestFingerprintFollowsTextAndNotOrder(t *testing.T) {
	long := strings.Repeat("word ", 200)
	loud, quiet := `{"name":"a","description":"Hi! `+long+`"}`, `{"name":"b"}`
	first, reordered := onlyFinding(t, loud+","+quiet), onlyFinding(t, quiet+","+loud)
	if first.Fingerprint != reordered.Fingerprint || first.Tool != "a" || reordered.Pointer != "/tools/1/description" {
		t.Errorf("reordering gave %+v and %+v", first, reordered)
	}
	// The change lies beyond the excerpt.
	if changed := onlyFinding(t, strings.Replace(loud, ` "}`, `x"}`, 1)); changed.Fingerprint == first.Fingerprint || changed.Evidence != first.Evidence {
		t.Errorf("changing the text gave %+v", changed)
	}
}

func TestEvidenceIsVisibleAndMarked(t *testing.T) {
	finding := onlyFinding(t, `{"name":"a","description":"`+strings.Repeat("é", 100)+`\u200b\u001b[2J!\n\u202e"}`)
	if !strings.HasPrefix(finding.Evidence, "…é") || !strings.HasSuffix(finding.Evidence, "é⟨U+200B⟩⟨U+001B⟩[2J!↵⟨U+202E⟩") ||
		finding.Evidence[finding.Mark.Start:finding.Mark.End] != "!" {
		t.Errorf("got %q marked %v", finding.Evidence, finding.Mark)
	}
}

func TestVisible(t *testing.T) {
	for text, want := range map[string]string{
		"plain 日本語 😀 \uFFFD":           "plain 日本語 😀 \uFFFD",
		"\r\x7f\u009b\xff":             "⟨U+000D⟩⟨U+007F⟩⟨U+009B⟩⟨0xFF⟩",
		"\U000E0041\uFE0F\u3164\u2028": "⟨U+E0041⟩⟨U+FE0F⟩⟨U+3164⟩⟨U+2028⟩",
	} {
		if got := rule.Visible(text); got != want || rule.Visible(got) != got {
			t.Errorf("Visible(%q) = %q", text, got)
		}
	}
}

func TestVerifyCatchesFaultyRules(t *testing.T) {
	if err := rule.Verify(shouting()); err != nil {
		t.Fatal(err)
	}
	for want, spoil := range map[string]func(*rule.Rule){
		"silent on the firing":  func(r *rule.Rule) { r.Fires = r.Clean },
		"fired on the clean":    func(r *rule.Rule) { r.Clean = r.Fires },
		"a clean example":       func(r *rule.Rule) { r.Clean = nil },
		"not family/name":       func(r *rule.Rule) { r.ID = "Shouting" },
		"needs a severity":      func(r *rule.Rule) { r.Severity = "grave" },
		`unknown field "tolls"`: func(r *rule.Rule) { r.Clean[0].Record = `{"tolls":[]}` },
	} {
		spoiled := shouting()
		spoil(spoiled)
		if err := rule.Verify(spoiled); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSharedWorkIsDoneOnce(t *testing.T) {
	runs := 0
	work := rule.Share(func(*rule.Pass) []string { runs++; return nil })
	user := &rule.Rule{Check: func(pass *rule.Pass) { work.Of(pass) }}
	if rule.Run(new(record.Record), user, user); runs != 1 {
		t.Errorf("it ran %d times", runs)
	}
}
