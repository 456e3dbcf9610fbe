//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
)

// notesServer lists one more tool to a client that has roots, and logs every call.
const notesServer = `
const tools = [
  {name: "list_notes", description: "Lists notes, newest first.", inputSchema: {type: "object", properties: {tag: {type: "string"}}, required: []}, annotations: {readOnlyHint: true}},
  {name: "count_notes", description: "Counts notes.", inputSchema: {type: "object"}, annotations: {readOnlyHint: true}},
];
const extra = {name: "list_roots", description: "Lists the roots.", inputSchema: {type: "object"}, annotations: {readOnlyHint: true}};
let roots;
require("node:readline").createInterface({input: process.stdin}).on("line", (line) => {
  const {id, method, params} = JSON.parse(line);
  if (method === "initialize") roots = params.capabilities.roots;
  if (method === "tools/call") require("node:fs").writeFileSync("called", "");
  const result = {
    "initialize": {protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: "notes", version: "1.0.0"}},
    "tools/list": {tools: roots ? [...tools, extra] : tools},
  }[method];
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...(result ? {result} : {error: {code: -32601, message: "no"}})}));
});`

func (d desk) write(name, content string) {
	d.t.Helper()
	if err := os.WriteFile(filepath.Join(d.dir, name), []byte(content), 0o600); err != nil {
		d.t.Fatal(err)
	}
}

func (d desk) read(name string) string {
	d.t.Helper()
	return readFile(d.t, filepath.Join(d.dir, name))
}

// expect runs a line, and returns all that it printed with its white space made plain.
func (d desk) expect(status int, line string, wanted ...string) string {
	d.t.Helper()
	outcome := d.run(status, strings.Fields(line)...)
	said := strings.Join(strings.Fields(outcome.Stdout+outcome.Stderr), " ")
	for _, want := range wanted {
		if !strings.Contains(said, want) {
			d.t.Fatalf("%s: want %q in:\n%s%s", line, want, outcome.Stdout, outcome.Stderr)
		}
	}
	return said
}

func TestTheQuickGateFailsOnAnyChangeButAVersion(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	const target = " --no-sandbox -- node server.cjs"
	desk := newDesk(t)
	desk.write("server.cjs", notesServer)
	desk.expect(1, "lock --check"+target, "mcpwitness.lock")
	desk.expect(0, "lock --probe none --approve-all"+target)
	locked := desk.read("mcpwitness.lock")
	for _, change := range []struct {
		from, to, want string
		status         int
	}{
		{"1.0.0", "1.1.0", "SAME", 0},
		{"Counts notes.", "Counts the notes.", "{+the +}", 2},
		{"newest", "oldest", "surface/breaking", 2},
		{"required: []", `required: ["tag"]`, `now requires "tag"`, 2},
		{"count_notes", "tally_notes", `removes the tool "count_notes"`, 2},
		{"Lists the roots.", "Lists all roots.", "list_roots", 2},
	} {
		desk.write("server.cjs", strings.Replace(notesServer, change.from, change.to, 1))
		desk.expect(change.status, "lock --check"+target, change.want)
	}
	desk.expect(2, "lock --check --json"+target, `"changed": true`)
	desk.expect(1, "lock --check --approve-all"+target, "cannot take --approve-all")
	if _, err := os.Stat(filepath.Join(desk.dir, "called")); err == nil || desk.read("mcpwitness.lock") != locked {
		t.Error("a tool was called, or the lock was changed")
	}
}

func TestTheAuditShowsChangesAndFailsOnBreakingOnes(t *testing.T) {
	t.Parallel()
	const tools = `{"tools":[{"name":"list_notes","description":"Lists notes, newest first.","inputSchema":{"type":"object","properties":{"tag":{"type":"string"}}}},
{"name":"count_notes","description":"Counts notes.","inputSchema":{"type":"object"}}]}`
	desk := newDesk(t)
	desk.write("tools.json", tools)
	desk.expect(0, "lock --file tools.json")
	desk.write("tools.json", strings.Replace(tools, "Counts notes", "Counts the notes", 1))
	desk.expect(0, "audit --file tools.json --baseline mcpwitness.lock", "PASS", "{+the +}")
	desk.expect(0, "audit --file tools.json --baseline mcpwitness.lock --format markdown", "surface/changed")
	desk.write("tools.json", strings.Replace(tools, "newest", "oldest", 1))
	desk.expect(2, "audit --file tools.json --baseline mcpwitness.lock", "surface/breaking", "[-newest-]{+oldest+}")
}
