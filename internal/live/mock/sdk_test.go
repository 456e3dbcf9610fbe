//go:build linux

package mock

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
	"github.com/mcpwitness/mcpwitness/record"
)

const everything = "Counts. New. 4 1 note://7"

// serve locks a catalog, and returns the mock's command and the URL of a running one.
func serve(t *testing.T, flags ...string) (command []string, url string) {
	t.Helper()
	locked := filepath.Join(t.TempDir(), "notes.lock")
	if outcome := testenv.Run(t, "lock", "-o", locked, "--file", must.Get(filepath.Abs("testdata/notes.json"))); outcome.Status != 0 {
		t.Fatal(outcome.Stderr)
	}
	command = append([]string{testenv.Binary(t), "mock", locked, "--description", "count=New."}, flags...)
	port := testenv.FreePort(t)
	testenv.Serve(t, port, append(slices.Clone(command), "--listen", strconv.Itoa(port)))
	return command, fmt.Sprintf("http://127.0.0.1:%d/mcp", port)
}

func TestGoClient(t *testing.T) {
	for _, revision := range record.Revisions() {
		command, url := serve(t, "--revision", string(revision))
		for _, transport := range []mcp.Transport{&mcp.CommandTransport{Command: exec.Command(command[0], command[1:]...)}, &mcp.StreamableClientTransport{Endpoint: url}} {
			t.Run(fmt.Sprintf("%s %T", revision, transport), func(t *testing.T) {
				ctx := t.Context()
				session := must.Get(mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(ctx, transport, nil))
				defer session.Close()
				got := fmt.Sprintln(session.InitializeResult().Instructions, must.Get(session.ListTools(ctx, nil)).Tools[0].Description,
					must.Get(session.CallTool(ctx, &mcp.CallToolParams{Name: "count", Arguments: map[string]string{"label": "a"}})).StructuredContent.(map[string]any)["total"],
					len(must.Get(session.GetPrompt(ctx, &mcp.GetPromptParams{Name: must.Get(session.ListPrompts(ctx, nil)).Prompts[0].Name})).Messages),
					must.Get(session.ReadResource(ctx, &mcp.ReadResourceParams{URI: "note://7"})).Contents[0].URI)
				if spoken := session.InitializeResult().ProtocolVersion; got != everything+"\n" || spoken != string(revision) {
					t.Errorf("got %q in %s", got, spoken)
				}
			})
		}
	}
}

func TestTypeScriptClient(t *testing.T) {
	node, modules := testenv.Program(t, "node"), testenv.NPM(t, "servers")
	testenv.Binary(t)
	if !testenv.Isolate(t) {
		return
	}
	command, url := serve(t)
	for _, target := range [][]string{command, {url}} {
		client := exec.CommandContext(t.Context(), node, append([]string{"testdata/client.cjs"}, target...)...)
		client.Env = []string{"NODE_PATH=" + modules, "HOME=" + t.TempDir()}
		if out, err := client.CombinedOutput(); err != nil || strings.TrimSpace(string(out)) != everything {
			t.Errorf("%s: %v: %s", target[0], err, out)
		}
	}
}

func TestTypeScriptClientRunsAndCancelsTasks(t *testing.T) {
	node, modules, binary := testenv.Program(t, "node"), testenv.NPM(t, "servers"), testenv.Binary(t)
	if !testenv.Isolate(t) {
		return
	}
	client := exec.CommandContext(t.Context(), node, "testdata/tasks.cjs", binary, "mock", "testdata/notes.json", "--script", "testdata/tasks.yaml")
	client.Env = []string{"NODE_PATH=" + modules, "HOME=" + t.TempDir()}
	if out, err := client.CombinedOutput(); err != nil || string(out) != "working\nCounted.\ncancelled cancelled\n" {
		t.Errorf("%v: %s", err, out)
	}
}
