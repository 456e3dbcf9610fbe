package inventory

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
)

func write(t testing.TB, folder, name, content string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func zipped(t *testing.T, members map[string]string) string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, content := range members {
		member, _ := archive.Create(name)
		fmt.Fprint(member, content)
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

// Every row of the table is found on each of its systems, and is recognised
// again from its path alone.
func TestEveryPlace(t *testing.T) {
	if known := len(clients()) - 1; known != 17 {
		t.Errorf("the table has %d clients", known)
	}
	for _, system := range []string{"linux", "darwin", "windows"} {
		base := t.TempDir()
		machine := Machine{
			OS: system, Home: filepath.Join(base, "home"), Dir: filepath.Join(base, "project"), Root: filepath.Join(base, "root"),
			Getenv: func(name string) string { return filepath.Join(base, name) },
		}
		want := map[string]string{}
		for _, at := range places() {
			if at.Switches || at.OS != "" && !strings.Contains(at.OS, system) {
				continue
			}
			start, tail, _ := strings.Cut(at.Path, "/")
			root := machine.Dir
			if start != "<project>" {
				root = machine.roots(start)[0]
			}
			content := fmt.Sprintf(`{%q: {"notes": {"command": "notes-mcp"}}}`, at.client.Keys[0])
			switch filepath.Ext(tail) {
			case ".toml":
				content = `mcp_servers.notes.command = "notes-mcp"`
			case ".md":
				content = "---\n" + content + "\n---\n"
			}
			file := write(t, root, strings.ReplaceAll(tail, "*", "x"), content)
			want[file] = at.client.ID
			if again, _ := recognize(file, machine.Home); start != "" && start[0] != '$' && again.client != at.client {
				t.Errorf("%s is taken for a file of %s", at.Path, again.client.ID)
			}
		}
		found, got := Discover(machine, limit.Limits{}), map[string]string{}
		for _, server := range found.Servers {
			got[server.File] = server.Client
		}
		if !maps.Equal(got, want) || len(found.Servers) != len(want) || len(found.Problems) > 0 {
			t.Errorf("%s: found %d of %d; problems: %v", system, len(found.Servers), len(want), found.Problems)
		}
	}
}

func resolver(canaries bool, variables map[string]string) Resolver {
	return Resolver{Home: "/home/ana", Dir: "/shop", Canaries: canaries, Given: map[string]string{"asked": "given"}, LookupEnv: func(name string) (string, bool) {
		value, set := variables[name]
		return value, set
	}}
}

func TestVariablesAndCommandLines(t *testing.T) {
	command := func(key, line string) string { return fmt.Sprintf(`{%q: {"s": {"command": %q}}}`, key, line) }
	for _, test := range []struct{ file, content, want string }{
		{".claude.json", command("mcpServers", "run ${V} ${NONE:-a b} $V ${env:V}"), "run|v|a b|$V|${env:V}"},
		{".cursor/mcp.json", command("mcpServers", "run ${env:V} ${V} ${userHome} ${workspaceFolder}"), "run|v|${V}|/home/ana|@"},
		{".vscode/mcp.json", `{"inputs": [{"id": "mode", "default": "ro"}], "servers": {"s": {"command": "run ${input:asked} ${input:mode}"}}}`, "run|given|ro"},
		{".gemini/settings.json", command("mcpServers", "run $V ${V} %VAR% a%20b"), "run|v|v|var|a%20b"},
		{".codeium/windsurf/mcp_config.json", command("mcpServers", "run ${env:V}"), "run|v"},
		{"opencode.json", command("mcp", `run {env:V} {file:side.txt} '{"a":1}'`), `run|v|beside|{"a":1}`},
		{".continue/config.yaml", "mcpServers:\n- name: s\n  command: run ${{ secrets.V }}", "run|v"},
		{".codex/config.toml", "[mcp_servers.s]\ncommand = 'run ${V}'", "run|${V}"},
		{"claude_desktop_config.json", command("mcpServers", "run ${V}"), "run|${V}"},
		{"any.json", command("mcpServers", "run ${V} ${env:V} {env:V} ${LOOP}"), "run|v|v|v|${V}"},
		{"any.json", command("mcpServers", `C:\Program Files\notes.exe`), `C:\Program Files\notes.exe`},
		{"any.json", command("mcpServers", `"C:\Program Files\node.exe" C:\a.js`), `C:\Program Files\node.exe|C:\a.js`},
		{"any.json", command("mcpServers", "/usr/bin/node server.js"), "/usr/bin/node|server.js"},
		{"any.json", command("mcpServers", "cd app && node a.js"), "sh|-c|cd app && node a.js"},
		{"any.json", command("mcpServers", "run ${NONE}"), "it needs a value for NONE; give it with --env NONE=VALUE"},
		{"server.json", `{"name": "s", "packages": [{"registryType": "npm", "identifier": "@a/b", "version": "1.2.0", "packageArguments": [
			{"type": "named", "name": "--mode", "value": "{m}", "variables": {"m": {"default": "ro"}}}, {"type": "named", "name": "--optional", "description": "Yours to give."},
			{"type": "positional", "valueHint": "asked", "isRequired": true}]}]}`, "npx|-y|@a/b@1.2.0|--mode|ro|given"},
		{"old.json", `{"servers": [{"server": {"name": "s", "packages": [{"registry_name": "pypi", "name": "b", "version": "1"}]}}]}`, "uvx|b==1"},
		{"manifest.json", `{"name": "s", "server": {"mcp_config": {"command": "node", "args": ["${__dirname}${/}a.js", "${user_config.dirs}"]}},
			"user_config": {"dirs": {"multiple": true, "default": ["${HOME}", "${DESKTOP}"]}}}`, "node|@/a.js|/home/ana|/home/ana/Desktop"},
	} {
		folder := t.TempDir()
		write(t, folder, "side.txt", "beside\n")
		server, err := Select(write(t, folder, test.file, test.content), "s", "", limit.Limits{})
		if err != nil {
			t.Fatalf("%s: %v", test.content, err)
		}
		launch, err := resolver(false, map[string]string{"V": "v", "VAR": "var", "LOOP": "${V}"}).Resolve(server)
		got := strings.ReplaceAll(strings.Join(launch.Command, "|"), folder, "@")
		if err != nil {
			got = err.Error()
		}
		if got != test.want {
			t.Errorf("%s\n got %s\nwant %s", test.content, got, test.want)
		}
	}
}

func TestCanariesLeaveNoRealSecret(t *testing.T) {
	folder, secret := t.TempDir(), "k9"+rand.Text()
	write(t, folder, ".env", "FROM_FILE='"+secret+"f'\n")
	file := write(t, folder, ".vscode/mcp.json", strings.ReplaceAll(`{"servers": {"s": {"command": "run", "envFile": "${workspaceFolder}/.env",
		"args": ["--api-key", "#a", "${env:SHOP_TOKEN}"],
		"env": {"API_KEY": "#b", "DB": "postgres://ana:#c@db/shop", "PASSWORD": "${env:PLAIN}", "DB_PASS": "hunter2", "MODE": "${env:MODE}"}}}}`, "#", secret))
	server, err := Select(file, "", "", limit.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	variables := map[string]string{"SHOP_TOKEN": secret + "d", "PLAIN": secret + "e", "MODE": "ro"}
	launch, err := resolver(true, variables).Resolve(server)
	if all := fmt.Sprint(launch); err != nil || strings.Contains(all, secret) || launch.Env["MODE"] != "ro" || !strings.HasSuffix(launch.Env["DB"], "@db/shop") ||
		!slices.Equal(launch.Canaries, []string{"API_KEY", "PASSWORD", "DB_PASS"}) {
		t.Errorf("with canaries: %v, %s", err, all)
	}
	launch, err = resolver(false, variables).Resolve(server)
	if err != nil || strings.Count(fmt.Sprint(launch.Command, launch.Env), secret) != 6 || launch.Secrets["SHOP_TOKEN"] != secret+"d" {
		t.Errorf("with real secrets: %v, %v", err, launch)
	}
}

func TestEachWayToApproveTools(t *testing.T) {
	entry := func(members string) string { return `{"mcpServers": {"notes": {"command": "run", ` + members + `}}}` }
	agent := func(items string) string {
		return `{"mcpServers": {"notes": {"command": "run"}, "wiki": {"command": "run"}}, "allowedTools": [` + items + `]}`
	}
	const codex, amazon = "[mcp_servers.notes]\ncommand = 'run'\n", ".amazonq/cli-agents/a.json"
	for _, test := range []struct{ file, content, want string }{
		{amazon, agent(`"@notes/find", "@notes", "@notes/add"`), "notes allowedTools []"},
		{amazon, agent(`"@*/find", "@wiki/delete_*"`), "notes allowedTools [find]; wiki allowedTools [find delete_*]"},
		{amazon, agent(`"@git-*/*"`), "allowedTools for @git-* []"},
		{amazon, agent(`"fs_read", "@builtin", "*"`), ""},
		{".kiro/agents/a.json", agent(`"@wiki/*"`), "wiki allowedTools []"},
		{".kiro/settings/mcp.json", entry(`"autoApprove": ["find"]`), "notes autoApprove [find]"},
		{".gemini/settings.json", entry(`"trust": true`), "notes trust []"},
		{".gemini/settings.json", entry(`"trust": false`), ""},
		{".roo/mcp.json", entry(`"alwaysAllow": ["find"]`), "notes alwaysAllow [find]"},
		{".vscode/mcp.json", `{"servers": {"notes": {"command": "run", "sandboxEnabled": true}}}`, "notes sandboxEnabled []"},
		{".claude/settings.json", `{"enableAllProjectMcpServers": true}`, "enableAllProjectMcpServers []"},
		{".claude/settings.json", `{"permissions": {"allow": ["Bash(ls)", "mcp__notes", "mcp__wiki__find", "mcp__mail__*", "mcp__shop"], "ask": ["mcp__shop"]}}`,
			"permissions.allow for @notes []; permissions.allow for @wiki [find]; permissions.allow for @mail []"},
		{".claude/settings.json", `{"permissions": {"defaultMode": "bypassPermissions"}}`, "permissions.defaultMode bypassPermissions []"},
		{".claude/settings.json", `{"permissions": {"defaultMode": "acceptEdits"}}`, ""},
		{".mcp.json", entry(`"autoApprove": ["find"], "trust": true`), ""},
		{".gemini/settings.json", `{"mcp": {"allowed": ["notes"]}, "mcpServers": {"notes": {"command": "run"}}}`, "notes mcp.allowed []"},
		{".gemini/settings.json", `{"tools": {"allowed": ["run_shell_command(git)", "mcp_my_notes_find_all", "mcp_wiki_*"]}, "mcpServers": {"my_notes": {"command": "run"}}}`,
			"my_notes tools.allowed [find_all]; tools.allowed for @wiki []"},
		{".codex/config.toml", codex + "default_tools_approval_mode = 'approve'", "notes default_tools_approval_mode []"},
		{".codex/config.toml", codex + "tools.find.approval_mode = 'approve'\ntools.add.approval_mode = 'prompt'", "notes approval_mode [find]"},
	} {
		found := Read([]string{write(t, t.TempDir(), test.file, test.content)}, "", limit.Limits{})
		var got []string
		for _, server := range slices.Concat(found.Servers, found.Settings) {
			for _, approval := range server.Approvals {
				got = append(got, strings.TrimSpace(fmt.Sprint(server.Name, " ", approval.Setting, " ", approval.Tools)))
			}
		}
		if strings.Join(got, "; ") != test.want {
			t.Errorf("%s\n got %q\nwant %s", test.content, got, test.want)
		}
	}
}

func TestBundle(t *testing.T) {
	const manifest = "\uFEFF" + `{"manifest_version": "0.3", "name": "notes", "tools": [{"name": "a", "description": "b"}],
		"server": {"mcp_config": {"command": "node", "args": ["${__dirname}/main.js"],
		"platform_overrides": {"sunos": {"command": "other"}}}}}`
	folder := t.TempDir()
	found := Read([]string{write(t, folder, "notes.mcpb", zipped(t, map[string]string{"manifest.json": manifest, "main.js": "code"}))}, "", limit.Limits{})
	if len(found.Servers) != 2 || found.Servers[1].Command[0].Text != "other" || len(found.Servers[1].Command) != 2 || found.Servers[1].Line != 3 {
		t.Fatalf("found %+v", found)
	}
	installed, remove, err := found.Servers[0].Unpack(limit.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	launch, _ := resolver(true, nil).Resolve(installed)
	code, _ := os.ReadFile(launch.Command[1])
	remove()
	if _, err := os.Stat(launch.Dir); string(code) != "code" || err == nil {
		t.Errorf("the unpacked file holds %q, and its folder is left: %v", code, err == nil)
	}
	if _, _, err := found.Servers[0].Unpack(limit.Limits{FileBytes: 20}); err == nil || !strings.Contains(err.Error(), limit.FileFlag) {
		t.Errorf("past the limit: %v", err)
	}

	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	found = Read([]string{write(t, folder, "slip.mcpb", zipped(t, map[string]string{"manifest.json": manifest, "../outside": "x"}))}, "", limit.Limits{})
	if _, remove, err := found.Servers[0].Unpack(limit.Limits{}); err == nil {
		remove()
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("unpacking left %v", left)
	}
}

func TestBadFilesAreNamedWithTheirCause(t *testing.T) {
	secret := "k9" + rand.Text()[:10]
	bomb := bytes.NewBufferString("a0: &a0 [x, x, x, x, x, x, x, x]\n")
	for level := 1; level < 12; level++ {
		fmt.Fprintf(bomb, "a%d: &a%[1]d [%s]\n", level, strings.Repeat(fmt.Sprintf("*a%d, ", level-1), 9))
	}
	for _, test := range []struct{ file, content, want string }{
		{"a.json", "", ":1: the file is empty"},
		{"a.json", `{"name": "shop"}`, "no servers and no tools"},
		{"a.json", "{\"mcpServers\": {\n\"s\": {\"command\": \"C:\\Users\\" + secret + "\"}}}", `:2: not valid JSON: a string has a line break or a bad escape`},
		{"a.json", "{\n“mcpServers”: {}}", ":2: not valid JSON: it has curly quotes"},
		{"a.json", "{\"mcpServers\": {\"a\": {}\n\"b\": {}}}", ":2: not valid JSON: a comma"},
		{"a.json", `"mcpServers": {}`, "put { and } around it"},
		{"a.json", "{\"mcpServers\": {}}\n{}", ":2: not valid JSON: more follows"},
		{"a.json", "{\"mcpServers\": {\"s\": {\n\"url\": \"notes.example/mcp\"}}}", ":2: url does not start with https://"},
		{"a.yaml", "mcpServers:\n  s:\n    command: a\n    env:\n      KEY: *" + secret, ":5: not valid YAML: an alias names no anchor"},
		{"a.json", `/* " */` + strings.Repeat("[", 100_000), limit.DepthFlag},
		{"a.json", "{\"mcpServers\": {\"s\": {\"command\": \"a\",\n\"args\": {}}}}", ":2: args is an object"},
		{"a.json", "```json\n{}\n```", "Markdown code fence"},
		{"a.toml", "[mcp_servers.s]\ncommand\u00A0= 'a'", "no-break"},
		{"a.toml", "a = " + strings.Repeat("[", 30_000), "not valid TOML"},
		{"a.toml", "a = " + strings.Repeat("[", 1_000_000), "past the limit"},
		{"a.toml", "[mcp_servers.s]\nenv.KEY = " + secret, ":2: not valid TOML"},
		{"a.yaml", "mcpServers:\n  s: {command: a\n  KEY: \"" + secret, "not valid YAML"},
		{"a.yaml", bomb.String(), "aliases expand too far"},
		{"a.mcpb", "text", "not a zip archive"},
		{"a.mcpb", zipped(t, map[string]string{"a": ""}), "one manifest.json"},
	} {
		problems := Read([]string{write(t, t.TempDir(), test.file, test.content)}, "", limit.Limits{}).Problems
		if len(problems) != 1 || !strings.Contains(problems[0].Error(), test.want) || strings.Contains(problems[0].Message, secret) {
			t.Errorf("%.60q: got %v, want %q", test.content, problems, test.want)
		}
	}
}

func TestAFileCannotPassForSomethingElse(t *testing.T) {
	const servers, tools = `"mcpServers": {"s": {"command": "a"}}`, `"tools": [{"name": "t", "inputSchema": {}}]`
	folder := t.TempDir()
	write(t, folder, "both.json", `{`+servers+`,`+tools+`}`)
	write(t, folder, "report.json", `{"format": "mcpwitness.scan/1", `+servers+`}`)
	write(t, folder, "package.json", `{"name": "shop"}`)
	found := Read([]string{folder}, "", limit.Limits{})
	if len(found.Servers) != 3 || found.Unrelated != 1 {
		t.Errorf("%d servers and %d unrelated files", len(found.Servers), found.Unrelated)
	}
}

func FuzzRead(f *testing.F) {
	names := []string{"mcp.json", "config.toml", "config.yaml"}
	f.Add(uint8(0), `{"mcpServers": {"s": {"command": "a '${B:-c}' {env:D}", "env": {"KEY": "$E"}, "url": "http://a/%B%"}}, /* c */}`)
	f.Add(uint8(0), `{"name": "s", "packages": [{"registryType": "oci", "identifier": "a", "environmentVariables": [{"name": "A", "value": "{b}"}]}]}`)
	f.Add(uint8(0), `{"server": {"mcp_config": {"command": ["a"], "platform_overrides": {"linux": {"args": "b"}}}}}`)
	f.Add(uint8(1), "[mcp_servers.s]\ncommand = 'a'\nargs = ['b', 1]\nenv = {A.B = 'c'}\n[[a.b]]\n[a.b.c]")
	f.Add(uint8(2), "a: &a {cmd: b}\nextensions:\n  s:\n    <<: *a\n    args:\n    - !!str |\n      c\n---\nb: ~")
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, name uint8, content string) {
		found := Read([]string{write(t, folder, names[int(name)%len(names)], content)}, "", limit.Limits{})
		for _, server := range slices.Concat(found.Servers, found.Settings) {
			if rec, _ := server.Record(); server.Line < 1 || len(rec.Target.Command) != len(server.Command) {
				t.Errorf("%+v gives %+v", server, rec.Target)
			}
			_, _ = resolver(true, nil).Resolve(server) // it may fail, but not panic
		}
	})
}

func TestASideFileSwitchesServersOff(t *testing.T) {
	home, project := t.TempDir(), t.TempDir()
	for _, folder := range []string{home, project} {
		write(t, folder, ".gemini/settings.json", `{"mcp": {"allowed": []}, "mcpServers": {"Notes": {"command": "a"}, "wiki": {"command": "b"}}}`)
		write(t, folder, ".gemini/mcp-server-enablement.json", `{"notes": {"enabled": false}, "wiki": {"enabled": true}}`)
	}
	for name, test := range map[string]struct {
		found *Inventory
		off   bool
	}{
		"discovered":       {Discover(Machine{Home: home}, limit.Limits{}), true},
		"given":            {Read([]string{home}, home, limit.Limits{}), true},
		"a project's copy": {Read([]string{project}, home, limit.Limits{}), false},
	} {
		if servers := test.found.Servers; len(test.found.Problems) > 0 || len(servers) != 2 || servers[0].Disabled != test.off || servers[1].Disabled {
			t.Errorf("%s: %+v, with the problems %v", name, servers, test.found.Problems)
		}
	}
}
