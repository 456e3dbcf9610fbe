package scan_test

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/command/scan"
	"github.com/mcpwitness/mcpwitness/internal/observe/inventory"
	"github.com/mcpwitness/mcpwitness/report"
)

func write(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func newSecret() string { return "q7" + strings.ToLower(rand.Text()[:12]) + rand.Text()[:12] + "4z" }

// untidyHome writes the made-up home, each file saved in the given way.
func untidyHome(t *testing.T, save func(string) string) (home string, secrets []string) {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/home.txtar")
	if err != nil {
		t.Fatal(err)
	}
	home = t.TempDir()
	for _, file := range archive.Files {
		text := strings.NewReplacer("@HOME@", filepath.ToSlash(home), "@MARK@", filepath.ToSlash(home)+"/started").Replace(string(file.Data))
		for strings.Contains(text, "@SECRET@") {
			secrets = append(secrets, newSecret())
			text = strings.Replace(text, "@SECRET@", secrets[len(secrets)-1], 1)
		}
		write(t, filepath.Join(home, file.Name), save(text))
	}
	return home, secrets
}

func run(t testing.TB, found *inventory.Inventory, options scan.Options) *report.Scan {
	t.Helper()
	result, err := scan.Run(t.Context(), found, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func rendered(t testing.TB, result *report.Scan) (asJSON, asText string) {
	t.Helper()
	var data, text bytes.Buffer
	if err := result.WriteJSON(&data); err != nil {
		t.Fatal(err)
	}
	if err := result.WriteText(&text, report.TextOptions{Verbose: true}); err != nil {
		t.Fatal(err)
	}
	return data.String(), text.String()
}

// outline gives a line for each server, each finding outside one, and each error.
func outline(result *report.Scan) []string {
	var lines []string
	for _, server := range result.Servers {
		words := strings.Fields(fmt.Sprintf("%s %s %s", server.Client, server.Name, server.Transport))
		if server.Disabled {
			words = append(words, "off")
		}
		for _, finding := range server.Findings {
			words = append(words, fmt.Sprintf("%s:%s:%d", finding.Rule, finding.Severity, finding.Line))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	for _, finding := range result.Findings {
		lines = append(lines, fmt.Sprintf("finding %s:%d %s", filepath.Base(finding.File), finding.Line, finding.Rule))
	}
	for _, fault := range result.Errors {
		lines = append(lines, fmt.Sprintf("error %s:%d %s", filepath.Base(fault.File), fault.Line, fault.Message))
	}
	slices.Sort(lines)
	return lines
}

const wantOfHome = `amazon-q q-notes stdio
claude-code code-agent stdio
claude-code code-local stdio off launch/plaintext-secret:medium:6 launch/real-env:low:6
claude-code code-plugin stdio
claude-code code-wiki http launch/remote-pipe:high:4 config/helper-command:low:4
claude-desktop desktop-bridge stdio protocol/plain-http:high:6 launch/plaintext-secret:medium:7 launch/plaintext-secret:low:6 config/bridge:low:6
claude-desktop desktop-bundle stdio
claude-desktop desktop-notes stdio launch/plaintext-secret:medium:4
cline cline-wiki http config/auto-approve:low:1
codex codex-notes stdio launch/plaintext-secret:medium:7 launch/plaintext-secret:medium:11
codex codex-wiki http off
continue acme/continue-block
continue continue-notes stdio launch/remote-pipe:high:7 launch/inline-code:low:7 launch/real-env:low:9
copilot-cli copilot-notes stdio
cursor cursor-dev http
cursor cursor-wiki http protocol/plain-http:high:2 launch/plaintext-secret:medium:2
error claude_desktop_config.json:8 the entry is a number or a boolean, not an object
error cut.json:2 not valid JSON: a word is not in double quotes
error mcp.json:2 the entry has neither a command nor a url
finding mcp.json:2 launch/plaintext-secret
finding settings.json:1 config/auto-approve
gemini-cli gemini-extension stdio launch/real-env:low:1
gemini-cli gemini-old http off
gemini-cli gemini-wiki http launch/plaintext-secret:medium:5 config/auto-approve:medium:4
goose developer
goose goose-notes stdio launch/plaintext-secret:medium:10
goose goose-wiki http off
junie junie-notes stdio
kiro kiro-notes stdio config/auto-approve:medium:1
kiro kiro-override off
opencode opencode-notes stdio launch/real-env:low:2
roo-code roo-files stdio config/auto-approve:medium:2
shared shop-notes stdio launch/inline-code:medium:1
vscode vscode-old stdio launch/unpinned:low:1
vscode vscode-wiki http
windsurf windsurf-wiki http launch/plaintext-secret:medium:2
zed zed-extension launch/plaintext-secret:medium:4
zed zed-old stdio launch/plaintext-secret:medium:3`

func inUTF16(order binary.AppendByteOrder) func(string) string {
	return func(text string) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
}

func TestUntidyHome(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"plain":          func(text string) string { return text },
		"BOM and CRLF":   func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16LE":       inUTF16(binary.LittleEndian),
		"UTF-16BE":       inUTF16(binary.BigEndian),
		"no final break": strings.TrimSpace,
	} {
		t.Run(name, func(t *testing.T) {
			home, secrets := untidyHome(t, save)
			for way, found := range map[string]*inventory.Inventory{
				"discovered":  inventory.Discover(inventory.Machine{Home: home}, limit.Limits{}),
				"as a folder": inventory.Read([]string{home}, home, limit.Limits{}),
			} {
				result := run(t, found, scan.Options{})
				if diff := cmp.Diff(strings.Split(wantOfHome, "\n"), outline(result)); diff != "" {
					t.Fatalf("%s (-want +got):\n%s", way, diff)
				}
				asJSON, asText := rendered(t, result)
				for _, secret := range secrets {
					if strings.Contains(asJSON+asText, secret[:12]) {
						t.Errorf("%s: a secret is shown in:\n%s", way, asText)
					}
				}
			}
			if _, err := os.Stat(filepath.Join(home, "started")); err == nil {
				t.Error("a server was started")
			}
		})
	}
}

func TestNothingFoundIsNotAPass(t *testing.T) {
	home := t.TempDir()
	result := run(t, inventory.Discover(inventory.Machine{Home: home, Dir: home}, limit.Limits{}), scan.Options{})
	if _, text := rendered(t, result); result.Verdict.Result != report.Incomplete || !strings.Contains(text, filepath.Join(home, ".cursor", "mcp.json")) {
		t.Errorf("the report is:\n%s", text)
	}
}
