package supplychain

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func TestRules(t *testing.T) {
	if err := rule.Verify(Family().Rules...); err != nil {
		t.Error(err)
	}
}

func TestLookalikes(t *testing.T) {
	for want, names := range map[rule.Severity]string{
		rule.High: "npm:@modelcontextprotocol1/anything npm:@model-context-protocol/server-memory npm:@rnodelcontextprotocol/sdk npm:@playwrigth/mcp " +
			"npm:@upstach/context7-mcp npm:@mcp/playwright npm:@mоdelcontextprotocol/sdk npm:tavi1y-mcp pypi:mcp-server-fеtch",
		rule.Medium: "npm:mcp_remote npm:mcpremote npm:mcp-remtoe npm:mcp-remot npm:mcp-reemote npm:mpc-remote npm:upstash-context7-mcp " +
			"npm:@modelcontextprotocol-server/memory pypi:mcp-server-gti pypi:fastmpc pypi:fasmcp pypi:mcp-server-gitt pypi:mcp-sever-time pypi:mcpserver-git",
		rule.Low: "npm:playwright-mcp",
		"": "npm:@alice/mcp-remote npm:@alice/context7-mcp npm:@cloudflare/playwright-mcp npm:@stripo/editor npm:mcp-server-git pypi:mcp_server_time " +
			"pypi:mcp-server-tide pypi:fastmap npm:express go:fastmcq",
	} {
		for spec := range strings.FieldsSeq(names) {
			kind, name, _ := strings.Cut(spec, ":")
			if got, _ := imitates(kind, name); got.severity != want {
				t.Errorf("%s: got %+v, want %q", spec, got, want)
			}
		}
	}
}

func TestTheCommandCompletesTheInventory(t *testing.T) {
	installed := &record.Inventory{Packages: []record.Dependency{{Package: record.Package{Kind: "npm", Name: "notes", Version: "1.0.0"}, Own: true}}}
	for _, test := range []struct {
		command string
		rec     record.Record
		want    string
	}{
		{"uvx --with extra notes>=2", record.Record{}, "notes>=2! extra*"},
		{"npx notes", record.Record{Package: installed.Packages[0].Package}, "notes@1.0.0!"},
		{"npx notes-cli", record.Record{Inventory: installed}, "notes@1.0.0!"},
		{"npx dotenv-cli@8.0.0 -- npx notes", record.Record{Inventory: installed}, "notes@1.0.0! dotenv-cli@8.0.0"},
		{"npx wrapper -- node notes.js", record.Record{Inventory: installed}, "notes@1.0.0! wrapper*"},
		{"docker run notes", record.Record{}, ""},
	} {
		test.rec.Target.Command = strings.Fields(test.command)
		var got []string
		if inventory := Prepare(&test.rec, nil).Inventory; inventory != nil {
			for _, of := range inventory.Packages {
				got = append(got, label(&of)+of.Range+map[bool]string{true: "!"}[of.Own])
			}
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q, want %q", test.command, got, test.want)
		}
	}
}

func TestAnAdvisoryIsShownWithItsProof(t *testing.T) {
	rec, err := example("", helper, `{"ids": ["CVE-1"], "cwes": [77]}, {"ids": ["CVE-2"], "summary": "Command Injection in notes"},
		{"ids": ["CVE-3"], "cwes": [22]}, {"package": 1, "ids": ["CVE-4"], "cwes": [78]}`).Load()
	if err != nil {
		t.Fatal(err)
	}
	proved := &rule.Rule{ID: "behavior/command-injection", Sources: []rule.Source{family.CWE(78)}}
	findings := append(rule.Run(rec, vulnerable()), rule.Finding{Rule: proved.ID, Severity: rule.High, Confidence: rule.Proven, Tool: "run"})
	Connect(rec, findings, map[string]*rule.Rule{proved.ID: proved, vulnerableID: vulnerable()})
	var links []int
	for _, finding := range findings {
		links = append(links, len(finding.Related))
	}
	if want := []int{1, 1, 0, 0, 2}; !slices.Equal(links, want) || findings[3].Evidence != "notes-mcp@1.0.0 > helper@2.0.0" {
		t.Errorf("the findings have %v related places, want %v: %+v", links, want, findings)
	}
}
