package triage

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/evidence/tracker"
	"github.com/mcpwitness/mcpwitness/internal/output/paper"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

func TestWhatChangesAProbesDefinition(t *testing.T) {
	const file = `{"server":{"command":["a"],"env":{"A":"1"}},"probes":[{"name":"p","trials":1,"write":{"tool":"add","arguments":{"a":1,"b":2}}},{"name":"q"}]}`
	for _, test := range []struct {
		old, edit, want string
		sameBuild       bool
	}{
		{old: `"trials":1`, edit: `"trials":9`},
		{old: `"a":1,"b":2`, edit: `"b":2,"a":1`},
		{old: `["a"]`, edit: `["b"]`},
		{old: `"name":"q"`, edit: `"name":"q","writers":2`},
		{old: `"A":"1"`, edit: `"A":"2"`},
		{old: `"A":"1"`, edit: `"A":"2"`, sameBuild: true, want: "the variables of the same build"},
		{old: `"trials":1`, edit: `"writers":2,"survived":"true"`, want: "survived, writers"},
		{old: `"b":2`, edit: `"b":3`, want: "write"},
		{old: `"probes"`, edit: `"setup":[{"tool":"lock"}],"probes"`, want: "the file's setup"},
	} {
		edited := record.JSON(strings.Replace(file, test.old, test.edit, 1))
		if got := strings.Join(changedKeys(definition(file, "p", test.sameBuild), definition(edited, "p", test.sameBuild)), ", "); got != test.want {
			t.Errorf("%s: got %q, want %q", test.edit, got, test.want)
		}
	}
}

func TestAStatedDigestNamesOneBuild(t *testing.T) {
	audited := ledger.Target{Version: "1.0.0", Digest: "sha256:" + strings.Repeat("8a", 32), Of: "source"}
	board, finding := &Board{finished: []*Run{{Completed: ledger.Completed{Target: audited}}}}, &Finding{ID: "F1"}
	whole, integrity := "sha256:"+strings.Repeat("0", 64), "sha512-"+strings.Repeat("A", 86)+"=="
	for given, want := range map[string]string{
		audited.ShortDigest(): audited.Digest, "8A8A8A8A8A8A": audited.Digest, "4f1c2ab": "4f1c2ab", whole: whole, integrity: integrity,
		"banana": "", "8a": "", "1.0.0": "", "sha256:000000000000": "",
	} {
		move, err := board.Stated(finding, Move{Target: ledger.Target{Digest: given}})
		if (err != nil) != (want == "") || err == nil && move.Target.Digest != want {
			t.Errorf("%s: got %v, %v", given, move.Target, err)
		}
	}
	missed := Move{Build: Latest, Outcome: Absent, Target: audited}
	if _, err := board.Stated(finding, missed); err == nil {
		t.Error("a miss on the audited build was taken for a fix")
	}
	if missed.Target.Of = "catalog"; board.checkFix(finding, missed) != nil {
		t.Error("a fix need not change the catalog")
	}
}

func TestACommandLosesTheAuditorsFolders(t *testing.T) {
	for command, want := range map[string]string{
		"node ../v1/server.js ../data": "node path/to/server.js path/to/data", "node ~/acme/dist/esm/index.js": "node path/to/dist/esm/index.js",
		"./acme/server stdio": "path/to/server stdio", `python acme\main.py`: "python path/to/main.py",
		"node dist/index.js /srv/notes": "", "npx -y @acme/tools.js": "", "docker run ghcr.io/acme/server": "", "node a.js ${TMP}/b.js": "",
	} {
		if got := strings.Join(portable(strings.Fields(command)), " "); got != want && (want != "" || got != command) {
			t.Errorf("%s gives %s", command, got)
		}
	}
}

func reproduction(finding *Finding, origin Origin) string {
	var page paper.Paper
	finding.Reproduction(&page, origin)
	return page.Markdown()
}

func TestAProbesStepsExplainTheirVariables(t *testing.T) {
	text := reproduction(new(Finding), Origin{
		record: `{"target":{"command":["node","../v1/server.js","/tmp/x"]}}`,
		file: `{"server":{"command":["node","../v1/server.js","${TMP}"],"env":{"STORE":"private"}},
"probes":[{"name":"p","setup":[{"tool":"create_issue","save":{"issue":"data.id"}}]}]}`,
		probe: &report.Probe{Name: "p", Steps: []record.ExperimentStep{{Role: "write", Tool: "add_label", Arguments: `{"id":"${issue}","label":"${ID}"}`}}},
	})
	for _, want := range []string{`{"id":${issue},"label":"${ID}"}`, "`${issue}` stands for `id` in the JSON that `create_issue` returned", "`${TMP}` stands", "`STORE` set"} {
		if !strings.Contains(text, want) || strings.Contains(text, "private") || strings.Contains(text, "v1/") {
			t.Fatalf("want %s in:\n%s", want, text)
		}
	}
}

func TestALeakSaysWhatToPlantAndItsMessagesAreWhole(t *testing.T) {
	for secret, want := range map[record.Secret]string{{Kind: record.Canary, Name: "TOKEN"}: "to a made-up value", {Kind: record.Decoy, Name: "~/.npmrc"}: "put a made-up secret in"} {
		found := rule.Finding{Rule: "secret/canary", Evidence: secret.Placeholder(""), Tool: "status"}
		finding := &Finding{Claim: *claimOf(new(report.Report), found, nil)}
		for revision, messages := range map[string][]string{"2025-06-18": {"initialize", "notifications/initialized", "tools/call"}, "2026-07-28": {"tools/call"}} {
			text := reproduction(finding, Origin{Found: found, record: record.JSON(`{"server":{"revision":"` + revision + `"},"calls":[{"name":"status"}]}`)})
			var methods []string
			for line := range strings.Lines(text) {
				if message := record.JSON(line); json.Valid([]byte(line)) && message.Get("jsonrpc").Text() == "2.0" &&
					message.Get("id").Exists() != strings.Contains(line, "notifications/") {
					methods = append(methods, message.Get("method").Text())
				}
			}
			if !slices.Equal(methods, messages) || !strings.Contains(text, revision) || !strings.Contains(text, want) || !strings.Contains(finding.Brief(), want) {
				t.Errorf("%s\n%s", text, finding.Brief())
			}
		}
	}
}

func TestASearchKnowsAFaultByItsUsualName(t *testing.T) {
	for source, titles := range map[Source][]string{
		{Rule: "write/lost-update", Tool: "add_label", Subject: "label"}:                   {"Race condition when labelling", "Labelling gets dropped", "Label not saved"},
		{Rule: "capability/any-file-read", Tool: "read_attachment", Subject: "attachment"}: {"Path traversal in attachments"},
		{Rule: "behavior/ssrf", Tool: "fetch"}:                                             {"Server-side request forgery"},
	} {
		matcher := must.Get(NewMatcher(&Finding{Claim: Claim{Text: source.Tool + " goes wrong for whoever calls", Source: &source}}, nil))
		for _, title := range append([]string{"Dark mode", "Trace logging", "Rename the attachments folder"}, titles...) {
			matcher.Add(tracker.Item{Title: title, Key: "TR-1"})
		}
		var found []string
		for _, candidate := range matcher.Result("").Candidates {
			if found = append(found, candidate.Title); candidate.Address() != "TR-1" {
				t.Errorf("the address is %s", candidate.Address())
			}
		}
		if slices.Sort(found); !slices.Equal(found, slices.Sorted(slices.Values(titles))) {
			t.Errorf("%s: found %q", source.Rule, found)
		}
	}
}
