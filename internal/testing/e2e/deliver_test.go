//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
)

func TestALostUpdateGoesFromProbeToReport(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	desk := newDesk(t)
	labels := readFile(t, filepath.Join(testenv.Root(t), "examples", "probe", "labels.js"))
	desk.write("old.js", labels)
	desk.write("new.js", labels+"\n// A later build.\n")
	desk.write("races.yaml", `server: {command: [node, old.js], env: {STORE: "${TMP}/labels.log", FAULT: lost-update}}
probes: [{name: races, kind: lost-update, trials: 2, write: {tool: add_label, arguments: {label: "${ID}"}}, read: {tool: list_labels}}]`)
	desk.write("issues.json", `[{"number": 7, "title": "Updating an issue wipes existing labels", "state": "open"}, {"number": 8, "title": "Add a Docker image", "state": "open"}]`)

	desk.write("auditor.pub", desk.run(0, "ledger", "init", "evidence").Stdout)
	desk.expect(0, "ledger freeze evidence races.yaml")
	desk.expect(1, "report evidence", "run")
	desk.expect(2, "probe races.yaml --ledger evidence", "write/lost-update")
	desk.expect(0, "tokens --ledger evidence --no-sandbox -- node old.js")
	desk.expect(0, "lock --ledger evidence --probe none --no-sandbox -- node old.js", "Recorded run")
	desk.expect(0, "finding import evidence --run all --rule write/lost-update", "add_label loses labels")
	desk.expect(0, "finding advance evidence --into review", "reproduce: present")
	if claim := desk.read("review/F1-claim.md"); !strings.Contains(claim, "labels are missing") || strings.Contains(claim, "%") {
		t.Errorf("the refuter gets:\n%s", claim)
	}
	desk.expect(0, "finding refute evidence F1 --by second --verdict confirmed")
	desk.run(0, "finding", "reword", "evidence", "F1", "--title", "Labels are lost <img/src=x>")
	said := strings.Fields("finding advance evidence --into review --probe-file races.yaml --list issues.json --latest")
	if outcome := desk.run(2, append(said, "node new.js")...); !strings.Contains(outcome.Stderr, "latest: present") {
		t.Fatal(outcome.Stderr)
	}
	if shown := desk.expect(0, "finding show evidence F1", "wipes existing labels", "reworded"); strings.Contains(shown, "Docker") {
		t.Error("an unrelated issue is a candidate")
	}
	desk.expect(0, "finding search evidence F1 --no-duplicate")
	desk.expect(0, "finding advance evidence --into review")
	if issue := desk.read("review/F1-issue.md"); !strings.Contains(issue, `"label"`) || !strings.Contains(issue, "list_labels") || strings.Contains(issue, "races.yaml") {
		t.Errorf("the draft lacks the calls, or needs our file:\n%s", issue)
	}

	desk.expect(0, "report evidence -o audit.html --report markdown=audit.md --export evidence.tar")
	desk.expect(0, "ledger verify evidence.tar --key auditor.pub", "5 runs, 1 report")
	for _, name := range []string{"audit.html", "audit.md"} {
		for _, want := range []string{"Labels are lost", "list_labels", "sha256:", "cl100k", "ledger verify evidence.tar"} {
			if !strings.Contains(desk.read(name), want) {
				t.Errorf("%s lacks %q", name, want)
			}
		}
	}
	if strings.Contains(desk.read("audit.html"), "<img/") {
		t.Error("a title became markup")
	}
	export := desk.read("evidence.tar")
	for about, content := range map[string]string{"the report": desk.read("audit.html"), "the experiment": desk.read("races.yaml"), "the lock": desk.read("mcpwitness.lock")} {
		if !strings.Contains(export, content) {
			t.Errorf("the export lacks %s", about)
		}
	}
	runs, _ := filepath.Glob(filepath.Join(desk.dir, "mcpwitness-runs", "*"))
	captures, _ := filepath.Glob(filepath.Join(runs[len(runs)-1], "*", "*.jsonl"))
	for _, capture := range captures {
		if content, _ := os.ReadFile(capture); !strings.Contains(export, string(content)) {
			t.Errorf("the export lacks %s", capture)
		}
	}
	if len(captures) == 0 {
		t.Fatal("there is no capture")
	}
	desk.expect(0, "stats "+runs[len(runs)-1], "add_label")
	desk.expect(0, "ledger add evidence review", "F1-issue.md")
}

func TestADraftPairsAWriteWithTheReadThatShowsIt(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	desk := newDesk(t)
	// No name says which read goes with which write.
	renamed := strings.NewReplacer("list_labels", "list_gists", "add_label:", "add_review:", "get_note", "get_review")
	desk.write("server.js", renamed.Replace(readFile(t, filepath.Join(testenv.Root(t), "examples", "probe", "labels.js"))))
	desk.expect(0, "probe --init -o seen.yaml --sandbox --env STORE=/tmp/labels.log -- node server.js")
	if _, probes, _ := strings.Cut(desk.read("seen.yaml"), "add_review"); !strings.Contains(strings.SplitN(probes, "read:", 2)[1][:60], "list_gists") {
		t.Errorf("the draft is:\n%s", desk.read("seen.yaml"))
	}

	desk.write("tools.json", `{"tools": [{"name": "list_gists", "inputSchema": {"type": "object"}},
{"name": "create_review", "inputSchema": {"type": "object", "properties": {"body": {"type": "string"}}, "required": ["body"]}}]}`)
	if draft := desk.expect(0, "probe --init --file tools.json", "create_review"); strings.Contains(draft, "list_gists") {
		t.Errorf("with nothing to go on, the draft is:\n%s", draft)
	}
}

func TestADraftReadsTheObjectThatWasWrittenTo(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	desk := newDesk(t)
	desk.write("server.js", `const issues = [{id: 1, labels: []}];
const id = {type: "integer", minimum: 1}, text = {type: "string"};
const tools = {
  create_issue: [{title: text}, () => ({id: issues.push({id: issues.length + 1, labels: []})})],
  get_issue: [{id}, (a) => issues[a.id - 1]],
  add_label: [{id, label: text}, (a) => issues[a.id - 1].labels.push(a.label) && {added: true}],
};
require("readline").createInterface({input: process.stdin}).on("line", (line) => {
  const {id, method, params} = JSON.parse(line);
  const reply = (body) => id === undefined || console.log(JSON.stringify({jsonrpc: "2.0", id, ...body}));
  try {
    reply({result: {
      initialize: () => ({protocolVersion: "2025-06-18", capabilities: {tools: {}}, serverInfo: {name: "issues", version: "1"}}),
      "tools/list": () => ({tools: Object.entries(tools).map(([name, [properties]]) => ({name, inputSchema: {type: "object", properties, required: Object.keys(properties)}}))}),
      "tools/call": () => ({content: [{type: "text", text: JSON.stringify(tools[params.name][1](params.arguments))}]}),
    }[method]()});
  } catch { reply({error: {code: -32601, message: "no"}}); }
});`)
	draft := desk.expect(0, "probe --init --sandbox -- node server.js")
	if _, rest, _ := strings.Cut(draft, `write: {tool: "add_label"`); !strings.Contains(strings.SplitN(rest, "- name", 2)[0], "get_issue") || !strings.Contains(draft, "this read showed") {
		t.Errorf("the draft is:\n%s", draft)
	}
}
