package lock

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/document"
	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	lockfile "github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/observe/inventory"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

// Entry is what to paste into a client's configuration, so that it starts a server behind the guard.
type Entry struct {
	Text string
	// Remarks say what the user has yet to do or to know.
	Remarks []string
}

// Origin is how the server that was locked was named.
type Origin struct {
	Target  mcpwitness.Target
	Sandbox mcpwitness.SandboxOptions
	// Configured is the client's own entry, if it came from one.
	Configured *inventory.Server
}

// Entry writes the entry for a lock, in the syntax of the client that the server came from.
// It holds no secret.
func (j *Job) Entry(locked *lockfile.Lock, origin Origin) (*Entry, error) {
	e := &entryWriter{origin: origin, redactor: redact.New(), node: &document.Node{Kind: document.Map}}
	root, file := object(&document.Node{Kind: document.Map, Key: "mcpServers", Children: []*document.Node{e.node}}), ""
	if server := origin.Configured; server != nil {
		text, err := files.Read(server.File, j.Limits.OrDefault().FileBytes)
		if err != nil {
			return nil, err
		}
		// An entry may also come from a bundle or a Markdown file, whose syntax no client pastes.
		if whole, err := document.Parse(server.File, text, limit.Limits{}.OrDefault().Depth); err == nil {
			if pruned, found := isolate(whole, server); found != nil {
				root, e.node, file = pruned, found, server.File
			}
		}
		e.fromClient(server, root)
	} else {
		e.fromFlags(locked)
	}
	if j.Seen != nil {
		e.askFor(j.Seen.Target.Supplied)
	}
	e.guard(j.Path)
	if e.conceal(e.node) {
		e.Remarks = append(e.Remarks, "put your own secrets in place of each [redacted:…]")
	}
	text, err := document.Write(file, root)
	e.Text = text
	if filepath.Ext(file) != ".toml" && !strings.HasPrefix(filepath.Ext(file), ".y") {
		e.Text = display.SafeJSON(text)
	}
	return &e.Entry, err
}

// blank stands for a value that only the user has.
const blank = "[fill in]"

type entryWriter struct {
	Entry
	origin   Origin
	redactor *redact.Redactor
	node     *document.Node
	// family is the key under which the client keeps its servers, which tells how it spells an entry.
	family string

	// These are the server as it is to be written, and the guard's further flags.
	command, flags []string
	url            string
	headers, env   []*document.Node
}

func object(members ...*document.Node) *document.Node {
	return &document.Node{Kind: document.Map, Children: members}
}

func text(key, value string) *document.Node {
	return &document.Node{Kind: document.String, Key: key, Text: value}
}

func list(key string, words []string) *document.Node {
	node := &document.Node{Kind: document.List, Key: key}
	for _, word := range words {
		node.Children = append(node.Children, text("", word))
	}
	return node
}

// isolate returns a document less all but one server's entry, and that entry.
func isolate(node *document.Node, server *inventory.Server) (pruned, entry *document.Node) {
	isNamed := node.Key == server.Name || node.Get("name").Scalar() == server.Name
	if isNamed && node.Line == server.Line && node.Get("command", "cmd", "url", "httpUrl", "serverUrl", "uri", "transport") != nil {
		return node, node
	}
	for _, child := range node.Children {
		if inner, found := isolate(child, server); found != nil {
			return &document.Node{Kind: node.Kind, Key: node.Key, Children: []*document.Node{inner}}, found
		}
	}
	return nil, nil
}

func (e *entryWriter) fromFlags(locked *lockfile.Lock) {
	target, box := e.origin.Target, e.origin.Sandbox
	e.node.Key = cmp.Or(strings.Join(toolname.Words(filepath.Base("/"+locked.Server.Name)), "-"), "server")
	e.command, e.url = target.Command, target.URL
	e.redactor.AddCommand(e.command)
	e.redactor.AddURL(e.url)
	for _, name := range slices.Sorted(maps.Keys(target.Env)) {
		e.redactor.AddVariable(name, target.Env[name])
		e.env = append(e.env, text(name, target.Env[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(target.Header)) {
		e.redactor.AddHeader(name, target.Header.Get(name))
		e.headers = append(e.headers, text(name, target.Header.Get(name)))
	}
	if e.url != "" {
		return
	}
	// A client starts a command in a folder of its own choice.
	dir, _ := filepath.Abs(target.Dir) // the audit ran there
	for index, mount := range box.Mounts {
		mount, _ = filepath.Abs(mount)
		if locked.Grants == nil {
			e.flags = append(e.flags, "--sandbox-mount", mount)
		} else if index == 0 && !slices.ContainsFunc(e.command, existsIn(dir)) && slices.ContainsFunc(e.command, existsIn(mount)) {
			dir = mount
		}
	}
	e.flags = append(e.flags, "--cwd", dir)
	if box.Image != "" {
		e.flags = append(e.flags, "--sandbox-image", box.Image)
	}
}

func existsIn(dir string) func(word string) bool {
	return func(word string) bool {
		_, err := os.Stat(filepath.Join(dir, word))
		return err == nil && !filepath.IsAbs(word)
	}
}

// fromClient keeps all that the client's entry says, but for how the server is reached.
func (e *entryWriter) fromClient(server *inventory.Server, root *document.Node) {
	for node := root; node != e.node; node = node.Children[0] {
		e.family = node.Key
	}
	if e.node.Children == nil {
		e.node.Key = server.Name
	}
	e.redactor, e.url = server.Redactor(), server.URL.Text
	for _, word := range server.Command {
		e.command = append(e.command, word.Text)
	}
	if guard, guarded := launcher.ReadGuard(e.command); guarded {
		e.command, e.flags = guard.Command, guard.Flags
	} else if len(e.command) > 0 {
		e.url = ""
	}
	for _, variable := range server.Env {
		if variable.From == "" {
			e.env = append(e.env, text(variable.Name, variable.Text))
		}
	}
	for _, header := range server.Headers {
		if header.From == "" {
			e.headers = append(e.headers, text(header.Name, header.Text))
		} else {
			e.headers = append(e.headers, text(header.Name, header.Text+"[redacted:forwarded:"+header.From+"]"))
		}
	}
	const reaching toolname.Vocabulary = "command cmd args env envs environment transport url httpUrl serverUrl serverURL uri baseUrl " +
		"headers http_headers env_http_headers bearer_token_env_var headersHelper requestOptions oauth"
	e.node.Children = slices.DeleteFunc(e.node.Children, func(member *document.Node) bool { return reaching.Has(member.Key) })
}

// askFor adds a blank for each variable whose lack made the server fail in the audit. One that only
// its documents name may be optional, and a blank would then do harm.
func (e *entryWriter) askFor(supplied []record.SuppliedVariable) {
	var needed, documented []string
	for _, variable := range supplied {
		switch {
		case variable.Withdrawn != "" || slices.Contains(e.node.Get("env_vars", "env_keys").Strings(), variable.Name):
		case strings.HasSuffix(variable.Source, " error"):
			needed, e.env = append(needed, variable.Name), append(e.env, text(variable.Name, blank))
		default:
			documented = append(documented, variable.Name)
		}
	}
	if len(needed) > 0 {
		e.Remarks = append(e.Remarks, "fill in "+display.Name(strings.Join(needed, ", "))+", which the server needs")
	}
	if len(documented) > 0 {
		e.Remarks = append(e.Remarks, "it may also need "+display.Name(strings.Join(documented, ", "))+", for which the audit made up values")
	}
}

// guard completes the entry with the command that starts the proxy.
func (e *entryWriter) guard(lockFile string) {
	// A client that is not started from a shell seldom has the user's PATH.
	program, err := os.Executable()
	if err != nil {
		program = "mcpwitness"
	}
	lockFile, _ = filepath.Abs(lockFile) // it has just been written
	args := append([]string{"proxy", "--baseline", lockFile}, e.flags...)
	switch {
	case e.url != "":
		args = append(args, "--url", e.url)
		for _, header := range e.headers {
			variable := "HEADER_" + strings.ToUpper(strings.ReplaceAll(header.Key, "-", "_"))
			args, e.env = append(args, "--header-env", header.Key+"="+variable), append(e.env, text(variable, header.Text))
		}
	case len(e.command) == 0: // the guard's own flags name it
	case launcher.Of(e.command[0]).Kind == launcher.Container:
		e.Remarks = append(e.Remarks, "a container engine cannot be reached from the sandbox, so the entry has the guard alone")
		args = slices.Concat(args, []string{"--"}, e.command)
	default:
		isSandbox := func(flag string) bool { return flag == "--sandbox" || strings.HasPrefix(flag, "--sandbox=") }
		args = slices.Concat(slices.DeleteFunc(args, isSandbox), []string{"--sandbox", "--"}, e.command)
	}
	launch, env, transport := []*document.Node{text("command", program), list("args", args)}, object(e.env...), "stdio"
	switch env.Key = "env"; e.family {
	case "mcp": // opencode
		launch, env.Key, transport = []*document.Node{list("command", append([]string{program}, args...))}, "environment", "local"
	case "extensions": // goose
		launch[0].Key, env.Key = "cmd", "envs"
	}
	if kind := e.node.Get("type", "transportType"); kind != nil && e.url != "" {
		kind.Text = transport
	}
	if len(e.env) > 0 {
		launch = append(launch, env)
	}
	e.node.Children = append(e.node.Children, launch...)
}

// conceal takes the secrets out of a value, and reports whether it had any. Other texts stay
// whole, since no client expands the ~ that would stand for the home folder.
func (e *entryWriter) conceal(node *document.Node) (had bool) {
	if clean := e.redactor.Text(node.Text); strings.Contains(clean, "[redacted:") {
		node.Kind, node.Text, had = document.String, clean, true
	}
	for _, child := range node.Children {
		had = e.conceal(child) || had
	}
	return had
}
