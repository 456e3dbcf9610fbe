//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
)

// stage makes the files that every page takes for granted.
const stage = `
	ln -s "$EXAMPLES" examples
	cp examples/evidence/server.mjs server.js
	echo '{"type": "module"}' >package.json
	echo '{"tools": [{"name": "add_label", "description": "Add a label.", "inputSchema": {"type": "object"}}]}' >tools.json
`

// scenes holds what else a page takes for granted.
var scenes = map[string]string{
	"approval.md": `mcpwitness lock -- node server.js && echo '{"required": ["id"]}' >drafts.json
		git init -q -b main . && git add mcpwitness.lock && git -c user.name=test -c user.email=test@example.com commit -qm lock`,
	"bench.md": `echo '{"id": "notes/3", "label": "benign", "catalog": '"$(cat tools.json)}" >cases.jsonl
		echo '{command: [cat, "${FIXTURE}"], findings: empty}' >scanner.yaml`,
	"ci.md":            `mcpwitness lock --probe none -- node server.js`,
	"configuration.md": `cp examples/settings/mcpwitness.yaml .`,
	"definitions.md":   `mkdir bin && printf '#!/usr/bin/env node\n' | cat - server.js >bin/server && chmod +x bin/server && echo "# Notes" >README.md`,
	"eval.md": `cp examples/probe/labels.js labels.cjs
		echo '{server: {command: [node, labels.cjs], env: {STORE: "${TMP}/store"}}, allow: [add_label, list_labels], agents: [{name: idle, kind: command, command: ["true"]}], runs: 1,
		tasks: [{name: add, prompt: Add urgent., check: {tool: list_labels, jq: ".content[0].text | contains(\"urgent\")"}}]}' | tr -d '\t' >suite.yaml`,
	"exploration.md": `echo 'values: {}' >calls.yaml`,
	"findings.md": `mkdir checkout && cp server.js checkout/
		mcpwitness ledger init evidence && mcpwitness ledger freeze evidence tools.json
		mcpwitness audit --ledger evidence -- node server.js || [ $? = 2 ]`,
	"ledger.md": `mkdir harness && cp tools.json harness/`,
	"mock.md":   `mcpwitness lock --file tools.json`,
	"proxy.md": `(printf '%s\n' '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}' \
		'{"jsonrpc":"2.0","id":2,"method":"tools/list"}') | mcpwitness proxy --log notes.jsonl -- node server.js`,
	"scan.md": `mkdir -p ~/.cursor .vscode catalogs && cp tools.json catalogs/
		echo '{"mcpServers": {"notes": {"command": "node", "args": ["server.js"]}}}' >~/.cursor/mcp.json
		echo '{"servers": {"wiki": {"command": "node", "args": ["server.js"], "env": {"KEY": "${input:api-key}"}}}}' >.vscode/mcp.json
		for part in 2 3 4; do mcpwitness scan catalogs --shard $part/4 --json -o $part.json || true; done`,
	"tokens.md": `mcpwitness lock --file tools.json`,
}

// TestManual runs the commands of each page, in order, as a new user would. Those
// that need another machine, a person or a client are only parsed, in package cli.
func TestManual(t *testing.T) {
	elsewhere := regexp.MustCompile(`https?://|db update|--listen|--review|/mnt/|\.mcpb`)
	fromRegistry := regexp.MustCompile(`npx -y \S+`)
	for path, page := range testenv.Manual(t) {
		lines := testenv.ShellLines(page)
		if len(lines) == 0 || filepath.Base(filepath.Dir(path)) == "guides" { // TestGuides runs those
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			binary, bash := testenv.Binary(t), testenv.Program(t, "bash")
			if !testenv.Isolate(t) {
				return
			}
			dir, home := t.TempDir(), t.TempDir()
			shell := func(script string) testenv.Outcome {
				command := exec.Command(bash, "-e", "-c", script)
				command.Dir, command.Env = dir, []string{
					"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"), "HOME=" + home, "EXAMPLES=" + filepath.Join(testenv.Root(t), "examples"),
					"API_TOKEN=none", "KEY=none", "GITHUB_STEP_SUMMARY=summary.md",
				}
				return testenv.Finish(t, command)
			}
			if outcome := shell(stage + scenes[filepath.Base(path)]); outcome.Status != 0 {
				t.Fatalf("setting the scene: %s", outcome.Stderr)
			}
			for _, line := range lines {
				if elsewhere.MatchString(line) {
					continue
				}
				line = strings.Replace(line, "--repo OWNER/NAME", "--list examples/evidence/issues.json", 1)
				if outcome := shell(fromRegistry.ReplaceAllString(line, "node server.js")); outcome.Status != 0 && outcome.Status != 2 {
					t.Errorf("%s\nstatus %d: %s", line, outcome.Status, outcome.Stderr)
				}
			}
		})
	}
}
