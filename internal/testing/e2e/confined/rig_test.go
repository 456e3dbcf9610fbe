//go:build linux

package confined

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
)

// user is someone with a home folder and a working folder, both in root.
type user struct {
	*testing.T
	root string
	env  []string
}

func newUser(t *testing.T) *user {
	t.Helper()
	u := &user{T: t, root: t.TempDir()}
	u.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + u.path("home")}
	u.write("home/.keep", "")
	u.write("work/.keep", "")
	return u
}

func (u *user) path(name string) string { return filepath.Join(u.root, name) }

func (u *user) check(err error) {
	if u.Helper(); err != nil {
		u.Fatal(err)
	}
}

func (u *user) write(name, text string) string {
	u.Helper()
	u.check(os.MkdirAll(filepath.Dir(u.path(name)), 0o755))
	u.check(os.WriteFile(u.path(name), []byte(text), 0o755))
	return u.path(name)
}

// read returns "" for a file that does not exist.
func (u *user) read(name string) string {
	text, _ := os.ReadFile(u.path(name))
	return string(text)
}

// install puts the server of testdata/powers.cjs in a folder, and returns its script.
func (u *user) install(dir string) string {
	u.Helper()
	for _, name := range []string{"serve.cjs", "powers.cjs"} {
		text, err := os.ReadFile(filepath.Join("..", "testdata", name))
		u.check(err)
		u.write(dir+"/"+name, string(text))
	}
	return u.path(dir + "/powers.cjs")
}

func (u *user) command(args ...string) *exec.Cmd {
	command := exec.Command(testenv.Binary(u), args...)
	command.Dir, command.Env = u.path("work"), u.env
	return command
}

// run requires an exit status.
func (u *user) run(status int, stdin string, args ...string) testenv.Outcome {
	u.Helper()
	command := u.command(args...)
	command.Stdin = strings.NewReader(stdin)
	outcome := testenv.Finish(u, command)
	if outcome.Status != status {
		u.Fatalf("%q: status %d, want %d\n%s%s", args, outcome.Status, status, outcome.Stdout, outcome.Stderr)
	}
	return outcome
}

// lock approves a server without calling it, and returns the arguments of the entry that is printed.
func (u *user) lock(server []string, flags ...string) []string {
	u.Helper()
	return u.entry(u.run(0, "", slices.Concat([]string{"lock", "--approve-all", "--probe", "none"}, flags, []string{"--"}, server)...))
}

// lockListing is a quicker lock, for a test that needs no audit. It pins no code.
func (u *user) lockListing(server []string, flags ...string) []string {
	u.Helper()
	confined := append([]string{"--cwd", u.path("work"), "--sandbox", "--"}, server...)
	c := u.connect(append([]string{"proxy", "--log", u.path("listing.jsonl"), "--sandbox-mount", u.path("work"), "--sandbox-mount", u.root}, confined...))
	_, err := c.session.ListTools(u.Context(), nil)
	u.check(err)
	c.close()
	file := u.path("work/mcpwitness.lock")
	if at := slices.Index(flags, "-o"); at >= 0 {
		file = flags[at+1]
	}
	u.run(0, "", append([]string{"lock", "--approve-all", "--file", u.path("listing.jsonl")}, flags...)...)
	return append([]string{"proxy", "--baseline", file}, confined...)
}

func (u *user) entry(locked testenv.Outcome) []string {
	u.Helper()
	var pasted struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	u.check(json.Unmarshal([]byte(locked.Stdout), &pasted))
	for _, entry := range pasted.MCPServers {
		if entry.Command == testenv.Binary(u) {
			return entry.Args
		}
	}
	u.Fatalf("no entry starts the guard:\n%s", locked.Stdout)
	return nil
}

func (u *user) contains(text string, wanted ...string) {
	u.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			u.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// client is the official SDK's, connected through the proxy.
type client struct {
	*user
	session *mcp.ClientSession

	mu     sync.Mutex
	stderr strings.Builder
}

func (c *client) Write(text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stderr.Write(text)
}

// connect starts an entry as a client does, in a folder of its own choice.
func (u *user) connect(entry []string, flags ...string) *client {
	u.Helper()
	return u.connectTo(u.command(slices.Insert(slices.Clone(entry), 1, flags...)...))
}

func (u *user) connectTo(command *exec.Cmd) *client {
	u.Helper()
	c := &client{user: u}
	command.Dir, command.Stderr = "/", c
	var err error
	if c.session, err = mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(u.Context(), &mcp.CommandTransport{Command: command}, nil); err != nil {
		u.Fatalf("%v\n%s", err, &c.stderr)
	}
	u.Cleanup(func() { c.close() })
	return c
}

// close returns all that the proxy said.
func (c *client) close() string {
	err := c.session.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.Errorf("the proxy ended with %v:\n%.2000s", err, &c.stderr)
	}
	return c.stderr.String()
}

type values = map[string]any

func (c *client) call(tool string, arguments values) (text string, worked bool) {
	result, err := c.session.CallTool(c.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return err.Error(), false
	}
	for _, content := range result.Content {
		if part, isText := content.(*mcp.TextContent); isText {
			text += part.Text
		}
	}
	return text, !result.IsError
}

func (c *client) works(tool string, arguments values) string {
	c.Helper()
	text, worked := c.call(tool, arguments)
	if !worked {
		c.Errorf("%s %v failed: %s", tool, arguments, text)
	}
	return text
}

func (c *client) fails(tool string, arguments values) string {
	c.Helper()
	text, worked := c.call(tool, arguments)
	if worked {
		c.Errorf("%s %v worked: %s", tool, arguments, text)
	}
	return text
}
