package inventory

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
)

// The answers are what "mcp list" gave in the versions that clients.json names as checked.
// Gemini CLI lists "case" as blocked, but its code that starts servers compares exactly.
func TestEachClientsMeaningOfDisabled(t *testing.T) {
	home := t.TempDir()
	project := filepath.Join(home, "shop")
	const entries = `"disabled": {"command": "a", "disabled": true}, "enabled": {"command": "a", "enabled": false}, "listed": {"command": "a"}, "wild": {"command": "a"}`
	write(t, home, ".claude.json", fmt.Sprintf(`{"disabledMcpServers": ["wild"], "projects": {%q: {"disabledMcpServers": ["listed", "wil*"], "mcpServers": {%s}}}}`, project, entries))
	write(t, project, ".mcp.json", `{"mcpServers": {`+entries+`}}`)
	write(t, project, ".claude/settings.local.json", `{"disabledMcpjsonServers": ["listed", "wil*"], "disabledMcpServers": ["wild"], "mcp": {"allowed": ["none"]}}`)
	write(t, home, ".gemini/settings.json", `{"mcp": {"excluded": ["listed", "wil*", "CASE"]}, "mcpServers": {"case": {"command": "a"}, `+entries+`}}`)
	write(t, home, ".codex/config.toml", "[mcp_servers]\ndisabled = {command = 'a', disabled = true}\nenabled = {command = 'a', enabled = false}")
	var off []string
	found := Discover(Machine{Home: home, Dir: project}, limit.Limits{})
	for _, server := range found.Servers {
		if server.Disabled {
			off = append(off, server.Client+":"+server.Name)
		}
	}
	if got, want := strings.Join(off, " "), "claude-code:listed codex:enabled gemini-cli:listed shared:listed"; got != want || len(found.Servers) != 15 {
		t.Errorf("of %d servers, %q are off; want %q", len(found.Servers), got, want)
	}
}

// outlineOf gives each server's command or address, as it would be used, and each problem.
func outlineOf(found *Inventory, folder string) string {
	var lines []string
	for _, server := range found.Servers {
		launch, err := resolver(false, nil).Resolve(server)
		line := strings.Join(launch.Command, " ")
		switch {
		case server.Client == Catalog:
			line = "catalog"
		case err != nil:
			line = err.Error()
		case launch.URL != "":
			line = strings.TrimSpace(fmt.Sprint(server.Transport, " ", launch.URL, " ", server.Helper.Text))
		case len(launch.Env) > 0:
			line += fmt.Sprint(" ", launch.Env)
		}
		lines = append(lines, strings.ReplaceAll(line, folder, "@"))
	}
	for _, problem := range found.Problems {
		lines = append(lines, problem.Message)
	}
	return strings.Join(lines, "; ")
}

func TestAFileIsReadAlikeWhenNamedAndWhenFound(t *testing.T) {
	published := func(members string) string {
		return `{"name": "s", "packages": [{"identifier": "notes", "version": "1.0.0", ` + members + `}]}`
	}
	const bundle = `{"manifest_version": "0.4", "name": "s", "server": {"type": "uv", "entry_point": "src/s.py"}}`
	for _, test := range []struct{ file, content, want string }{
		{"a.json", `{"servers": {"wiki": {"url": "https://wiki.example/mcp"}}}`, "http https://wiki.example/mcp"},
		{"a.json", `{"notes": {"command": "run", "args": ["a"]}}`, "run a"},
		{"mcp.json", `{"wiki": {"url": "https://wiki.example/v1"}}`, "http https://wiki.example/v1"},
		{"a.jsonc", `{"servers": {"notes": {"command": "run"}}} // mine`, "run"},
		{"a.yaml", "extensions:\n  notes: {cmd: run}", "run"},
		{"a.toml", "[mcp.notes]\ncommand = 'run'", "run"},
		{"a.json", `{"result": {"prompts": [{"name": "a", "description": "b"}]}}`, "catalog"},
		{"a.zip", zipped(t, map[string]string{"manifest.json": bundle}), "a bundle must be unpacked to run; unzip it and give its manifest.json, or use scan --connect"},

		{".gemini/settings.json", `{"mcpServers": {"s": {"url": "https://wiki.example"}}}`, "http https://wiki.example"},
		{".codex/config.toml", "[mcp_servers.s]\nurl = 'https://wiki.example'\nhttp_headers_helper = 'get token'", "http https://wiki.example get token"},
		{"managed-settings.json", `{"managedMcpServers": {"s": {"type": "sse", "url": "https://wiki.example"}}}`, "sse https://wiki.example"},
		{".claude/plugins/p/.claude-plugin/plugin.json", `{"mcpServers": "https://example.com/notes.mcpb"}`,
			"it cannot be started: it is a bundle that the client downloads; download it and scan the file"},

		{"manifest.json", bundle, "uv run --directory @ src/s.py"},
		{"manifest.json", `{"name": "s", "user_config": {"a": {}, "b": {"default": 1}}, "server": {"mcp_config": {"command": "run",
			"args": ["--a", "${user_config.a}", "--b=${user_config.b}", "x${user_config.a}"], "env": {"A": "${user_config.a}"}}}}`, "run --b=1 x"},
		{"manifest.json", `{"name": "s", "user_config": {"a": {"required": true}}, "server": {"mcp_config": {"command": "run ${user_config.a}"}}}`,
			"it needs a value for a; give it with --env a=VALUE"},

		{"server.json", published(`"registryType": "npm", "registryBaseUrl": "https://npm.example"`), "npx -y --registry=https://npm.example notes@1.0.0"},
		{"server.json", published(`"registryType": "pypi", "registryBaseUrl": "https://py.example"`), "uvx --default-index=https://py.example/simple notes==1.0.0"},
		{"server.json", published(`"registryType": "oci", "registryBaseUrl": "https://images.example", "runtimeArguments": [
			{"type": "positional", "value": "run"}, {"type": "named", "name": "--init", "description": "Reaps."}, {"type": "named", "name": "--name", "value": "notes"}]`),
			"docker run -i --rm --init --name notes images.example/notes:1.0.0"},
		{"server.json", published(`"registryType": "pypi", "runtimeArguments": [{"type": "named", "name": "--from", "value": "notes"}, {"type": "positional", "value": "notes-mcp"}]`),
			"uvx --from notes==1.0.0 notes-mcp"},
		{"server.json", published(`"registryType": "pypi", "runtimeArguments": [{"type": "named", "name": "--from", "value": "notes[mcp]"}]`), "uvx --from notes[mcp]==1.0.0 notes"},
		{"server.json", published(`"registryType": "nuget", "packageArguments": [{"type": "positional", "value": "start"}, {"type": "named", "name": "--stdio", "isRequired": true},
			{"type": "named", "name": "--port", "format": "number"}]`), "dnx --yes notes@1.0.0 -- start --stdio"},
		{"page.json", `{"servers": [{"server": ` + published(`"registryType": "npm"`) + `, "_meta": {"io.modelcontextprotocol.registry/official": {"status": "deleted"}}}]}`,
			"it cannot be started: the registry has deleted it, so it was not started"},
		{"page.json", `{"servers": [], "metadata": {"count": 0}}`, ""},
	} {
		folder := t.TempDir()
		for _, given := range []string{write(t, folder, test.file, test.content), folder} {
			if got := outlineOf(Read([]string{given}, "", limit.Limits{}), folder); got != test.want {
				t.Errorf("%s, as %s\n got %s\nwant %s", test.content, filepath.Base(given), got, test.want)
			}
		}
	}
}

func TestOtherToolsFilesHoldNoServers(t *testing.T) {
	folder := t.TempDir()
	for name, content := range map[string]string{
		"site.toml": "[build]\ncommand = 'make'", "api.yaml": "servers:\n  live: {url: 'https://a.example', protocol: mqtt}", "a.zip": "text",
		"links.json": `{"home": {"url": "https://a.example"}}`, "compose.yaml": "services:\n  a: {command: [b]}", "mcp-chart.yaml": "url: {{ .Values.a }}: [",
	} {
		write(t, folder, name, content)
	}
	if found := Read([]string{folder}, "", limit.Limits{}); outlineOf(found, folder) != "" || found.Unrelated != 6 {
		t.Errorf("%d unrelated, and %s", found.Unrelated, outlineOf(found, folder))
	}
}

func TestAListThatGoesOnIsNoted(t *testing.T) {
	folder := t.TempDir()
	first := write(t, folder, "1.json", `{"servers": [], "metadata": {"nextCursor": "a"}}`)
	last := write(t, folder, "2.json", `{"servers": [], "metadata": {"count": 0}}`)
	if got := Read([]string{folder}, "", limit.Limits{}).Unfinished; got != "" {
		t.Errorf("the whole list is unfinished at %s", got)
	}
	must.Do(t, os.Remove(last))
	if got := Read([]string{folder}, "", limit.Limits{}).Unfinished; got != first {
		t.Errorf("the list is unfinished at %q", got)
	}
}
