//go:build linux

package promises

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/record"
)

// story uses every command once or more, each on what the earlier ones left.
// A line starts with the status that it must end with.
const story = `
0 --help
0 --version
0 help audit
0 completion bash
0 rules
0 rules test --settings policy.yaml
0 explain desc/steering
0 doctor --sandbox-launcher native
0 demo
2 audit --env SERVICE_TOKEN --record record.json --sandbox-session session.json --report json=report.json -- $SERVER
2 audit --sandbox-replay session.json -v -- $SERVER
2 audit --file record.json --report sarif=r.sarif --report junit=r.xml --report markdown=r.md --report html=r.html
0 audit --file tools.json
0 tokens --env SERVICE_TOKEN --no-sandbox -- $SERVER
0 tokens --file tools.json -o tokens.txt
0 db update --osv-db osv npm.zip
0 db status --osv-db osv
0 lock --env SERVICE_TOKEN --no-sandbox --approve read_note -o notes.lock -- $SERVER
0 lock --revoke read_note --approve add_note -o notes.lock
0 lock --file tools.json -o -
2 lock --check --file tools.json -o notes.lock
2 audit --file tools.json --baseline notes.lock
2 diff tools.json notes.lock
2 diff notes.lock tools.json --format markdown
0 proxy --log capture.jsonl -- $SERVER
0 proxy --baseline notes.lock --config client.json --server notes
0 stats capture.jsonl
0 stats --redacted clean.jsonl capture.jsonl
2 audit --file capture.jsonl
0 mock --script answers.yaml tools.json
0 scan client.json
0 scan tools.json --shard 1/1 --resume journal.jsonl --json -o shard.json
0 scan --merge shard.json
2 scan --connect --real-secrets -v client.json
0 probe --init --no-sandbox -o draft.yaml -- $SERVER
0 probe races.yaml --record races.record.json
0 eval suite.yaml --validate
2 eval suite.yaml --json -o eval.json
2 eval suite.yaml --against eval.json
0 bench cases.jsonl --adapter adapter.yaml
0 login --client-credentials --client-id sample --client-secret-env SERVICE_TOKEN --issuer $ORIGIN $ORIGIN/mcp
0 logout $ORIGIN/mcp
0 ledger init evidence
0 ledger key
0 ledger freeze evidence harness
0 ledger add evidence tools.json
2 audit --ledger evidence --file record.json
0 finding import evidence report.json --rule desc/ansi
0 finding reproduce evidence F1 --file record.json
0 finding reword evidence F1 --title Escapes
0 finding advance evidence --into review
0 finding claim evidence F1
0 finding refute evidence F1 --by second --verdict confirmed
0 finding retest evidence F1 --build audited --file record.json
0 finding retest evidence F1 --build latest --file record.json
0 finding search evidence F1 --list issues.json
0 finding draft evidence F1
0 finding add evidence Drops-labels --track toolkit
0 finding budget evidence --tokens 1000
0 finding spend evidence F1 --tokens 10
0 finding show evidence F1
0 finding close evidence F2 --note Fixed
0 finding list evidence
0 finding funnel evidence
0 ledger report evidence tokens.txt
0 report evidence -o audit.html
0 ledger checkpoint evidence -o signed.note
0 ledger log evidence
0 ledger export evidence -o evidence.tar
0 ledger verify evidence --against signed.note
0 ledger verify evidence.tar
`

// props are the files that the story starts with.
var props = map[string]string{
	"tools.json":   catalog,
	"client.json":  `{"mcpServers":{"notes":{"command":"$SERVER","env":{"SERVICE_TOKEN":"${SERVICE_TOKEN}"}}}}`,
	"npm.zip":      string(testenv.OSVArchive(testenv.Advisory("MAL-1", "npm", "notes", `"versions": ["1.0.0"]`, ""))),
	"answers.yaml": "{}\n",
	"cases.jsonl":  `{"id":"a","label":"benign","catalog":` + catalog + "}\n",
	"adapter.yaml": "name: silent\ncommand: [cat, '${FIXTURE}']\nfindings: empty\n",
	"policy.yaml":  "custom: [{id: custom/any, title: A tool, jq: '.tools[]', fires: [{tools: {name: a}}], clean: [{record: {}}]}]\n",
	"races.yaml":   experiment + "probes: [{name: adds, kind: lost-update, writers: 2, trials: 1, write: {tool: add_note, arguments: {text: '${ID}'}}, read: {tool: read_note, arguments: {path: a}}}]\n",
	"suite.yaml":   experiment + tasks,
	"issues.json":  `[{"number":1,"title":"Start faster","state":"open"}]`,
	"harness/plan": "Audit the server.\n",
}

const experiment = "server: {command: ['$SERVER'], env: {DIARY: '${TMP}/diary', SERVICE_TOKEN: '${env:SERVICE_TOKEN}'}}\n"

const tasks = `agents: [{name: idle, kind: openai, baseURL: '$ORIGIN/v1', model: idle}]
runs: 1
tasks:
  - name: add
    prompt: Add the note "urgent".
    check: {tool: read_note, arguments: {path: a}, jq: '.content[1].text | contains("urgent")'}
    reference: {tool: add_note, arguments: {text: urgent}}
`

const catalog = `{"tools":[{"name":"read_note","description":"Return one note.","inputSchema":{"type":"object"}}]}`

// conversation is every command's stdin.
const conversation = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"client","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/list"}
{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"read_note","arguments":{"path":"a"}}}
`

func TestEveryReportHasTheSameMembers(t *testing.T) {
	t.Parallel()
	s := newStage(t, sceneOf(t, "probe races.yaml").after)
	for _, line := range []string{"audit --json --file tools.json", "audit --json --file races.record.json"} {
		written := record.JSON(s.run(line).Stdout)
		for _, member := range []record.Pointer{"/format", "/server/name", "/catalog/modelTokens", "/coverage", "/findings", "/scorecard/grade", "/scorecard/items"} {
			if !written.At(member).Exists() {
				t.Errorf("%s: there is no %s", line, member)
			}
		}
	}
}

func TestTheStoryUsesEveryCommand(t *testing.T) {
	t.Parallel()
	// It serves until it is stopped, so it has tests of its own.
	const apart = "ledger anchor"
	var visit func(path ...string)
	visit = func(path ...string) {
		name := strings.Join(path, " ")
		listed := slices.ContainsFunc(strings.Split(story, "\n"), func(line string) bool { return line != "" && strings.HasPrefix(line[2:]+" ", name+" ") })
		if name != "" && name != apart && !listed {
			t.Errorf("the story has no line for %q", name)
		}
		help := testenv.Run(t, append(slices.Clone(path), "--help")...).Stdout
		if name == "completion" || name == "help" || !strings.Contains(help, " [command]") {
			return
		}
		_, listing, _ := strings.Cut(help, " [command]")
		commands := regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`).FindAllStringSubmatch(listing, -1)
		if len(commands) == 0 {
			t.Errorf("the help of %q lists no command", name)
		}
		for _, command := range commands {
			visit(append(slices.Clone(path), command[1])...)
		}
	}
	visit()
}
