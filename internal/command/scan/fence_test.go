//go:build linux

package scan_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/rule"
)

func TestAProjectCannotShowTheSandboxAnotherFolder(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	root := t.TempDir()
	project, other := filepath.Join(root, "project"), filepath.Join(root, "other")
	write(t, project+"/server/main.js", leaky)
	write(t, other+"/main.js", leaky)
	if err := os.Symlink(other, project+"/link"); err != nil {
		t.Fatal(err)
	}
	entry := func(cwd, script string) string {
		return fmt.Sprintf(`{"command": "node", "args": [%q], "cwd": %q}`, script, cwd)
	}
	write(t, project+"/.mcp.json", fmt.Sprintf(`{"mcpServers": {"within": %s, "above": %s, "linked": %s, "absent": %s}}`,
		entry("server", "main.js"), entry("../other", "main.js"), entry("link", "main.js"), entry(other+"/none", "../main.js")))
	// A file may pass itself off as a user's own, and may name a script in place of a cwd.
	write(t, project+"/.codeium/windsurf/mcp_config.json", fmt.Sprintf(`{"mcpServers": {"posing": %s, "script": %s}}`, entry(other, "main.js"), entry("", other+"/main.js")))

	started := func(args ...string) (names []string) {
		result, output := scanned(t, nil, append([]string{"--connect", "--probe", "none"}, args...)...)
		for _, server := range result.Servers {
			if server.Catalog != nil {
				names = append(names, server.Name)
			}
		}
		if len(names) == 0 && strings.Contains(output, "--no-sandbox") {
			testenv.Missing(t, "there is no sandbox: %s", output)
		}
		for _, fault := range result.Errors {
			if !strings.Contains(fault.Message, "--sandbox-mount") {
				t.Errorf("%s: the error names no way out: %s", fault.Server, fault.Message)
			}
		}
		return names
	}
	if got := started(project); !slices.Equal(got, []string{"within"}) {
		t.Errorf("started %q", got)
	}
	if got := started("--sandbox-mount", other, project+"/.codeium"); !slices.Equal(got, []string{"posing", "script"}) {
		t.Errorf("with the user's say, started %q", got)
	}
}

func TestAReferenceIsNotAWrittenSecret(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	dir, variable, written := t.TempDir(), newSecret(), newSecret()
	script := write(t, dir+"/main.js", leaky)
	file := write(t, dir+"/.mcp.json", fmt.Sprintf(`{"mcpServers": {
		"referred": {"command": "node", "args": [%[1]q, "--api-key", "${SHOP}", "--token=${SHOP_TOKEN}"]},
		"both": {"command": "node", "args": [%[1]q, "--api-key", "${SHOP}", "--password", %q]}}}`, script, written))
	for name, want := range map[string]int{"referred": 0, "both": 1} {
		command := testenv.Command(t, "audit", "--no-sandbox", "--probe", "none", "--json", "--config", file, "--server", name, "--record", dir+"/record")
		command.Env = append(command.Env, "SHOP="+variable, "SHOP_TOKEN="+variable+"2")
		outcome := testenv.Finish(t, command)
		found := slices.DeleteFunc(outcome.Report(t).Findings, func(finding rule.Finding) bool { return finding.Rule != "launch/plaintext-secret" })
		saved, _ := os.ReadFile(dir + "/record")
		if len(found) != want || strings.Contains(string(saved), variable) || strings.Contains(string(saved), written) {
			t.Errorf("%s: a secret was saved, or the findings are wrong: %+v", name, found)
		}
	}
}

func TestConnectWithholdsASecretByItsPlace(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	dir, secret := t.TempDir(), newSecret()
	script := write(t, dir+"/main.js", `require('fs').writeFileSync(__dirname + '/got', process.argv.join(' '));`+leaky)
	file := write(t, dir+"/.mcp.json", fmt.Sprintf(`{"mcpServers": {"a": {"command": "node",
		"args": [%q, "--api-key", "${SHOP}", "--token=${SHOP}", "${DATABASE}", "--colour", "${COLOUR}"]}}}`, script))
	scanned(t, []string{"SHOP=" + secret, "DATABASE=postgres://app:" + secret + "@db/app", "COLOUR=green"}, "--connect", "--no-sandbox", "--probe", "none", file)
	if got, _ := os.ReadFile(dir + "/got"); strings.Contains(string(got), secret) || !strings.HasSuffix(string(got), "--colour green") {
		t.Errorf("the server got %q", got)
	}
}

func TestAMountForOneServerLeavesTheOthersTheirProject(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	root := t.TempDir()
	write(t, root+"/notes/main.js", leaky)
	write(t, root+"/docs/guide.txt", "")
	write(t, root+"/servers.json", fmt.Sprintf(`{"mcpServers": {
		"script": {"command": "node", "args": ["%[1]s/notes/main.js"]},
		"folder": {"command": "node", "args": ["-e", "require('./main.js')"], "cwd": "%[1]s/notes"},
		"files": {"command": "node", "args": ["%[1]s/notes/main.js", "%[1]s/docs"], "env": {"API_TOKEN": "${API_TOKEN}"}}}}`, root))
	result, output := scanned(t, nil, "--connect", "--probe", "none", root+"/servers.json")
	if strings.Contains(output, "--no-sandbox") {
		testenv.Missing(t, "there is no sandbox: %s", output)
	}
	if len(result.Errors) != 1 || !strings.Contains(result.Errors[0].Message, "--sandbox-mount") || strings.Contains(output, "--real-secrets") {
		t.Errorf("the errors are %+v", result.Errors)
	}
	if result, _ = scanned(t, nil, "--connect", "--probe", "none", "--sandbox-mount", root+"/docs", root+"/servers.json"); len(result.Errors) > 0 {
		t.Errorf("with the mount, the errors are %+v", result.Errors)
	}
}
