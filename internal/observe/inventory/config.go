package inventory

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/document"
	"github.com/mcpwitness/mcpwitness/record"
)

// readConfig reads a client's file, and reports whether it has a list of servers.
func (r *reader) readConfig(from source, root *document.Node) bool {
	first, listed := len(r.Servers), false
	isNamedSo := strings.Contains(filepath.Base(from.file), "mcp")
	for _, key := range from.client.Keys {
		for _, list := range follow(root, key) {
			// Keys such as "servers" and "extensions" mean other things in other files.
			if from.client.ID != Unknown || strings.HasSuffix(key, "ervers") && key != "servers" || holdsEntries(list, key == "servers" && (from.named || isNamedSo && isPlain(list) || isBareList(list))) {
				listed = true
				r.readList(from, list)
			}
		}
	}
	for _, project := range root.Get("projects").Members() {
		listed = r.readProject(from, project) || listed
	}
	if !listed && from.Bare && (isBareList(root) || (from.wanted || isNamedSo) && holdsEntries(root, from.wanted || isPlain(root))) {
		listed = true
		r.readList(from, root)
	}
	if !listed && from.client.ID != Unknown {
		r.checkKeys(from, root)
	}
	r.readSettings(from, root, r.Servers[first:])
	inputs := readInputs(cmp.Or(root.Get("inputs", "userConfig"), root.Get("mcp").Get("inputs")))
	for _, server := range r.Servers[first:] {
		server.inputs = inputs
	}
	return listed
}

// follow returns every value at a dotted path. Editors' settings may write
// several steps as one key.
func follow(node *document.Node, path string) []*document.Node {
	var found []*document.Node
	for _, member := range node.Members() {
		if member.Key == path {
			found = append(found, member)
		} else if rest, ok := strings.CutPrefix(path, member.Key+"."); ok {
			found = append(found, follow(member, rest)...)
		}
	}
	return found
}

// holdsEntries reports whether a map has an MCP server in it. A lone url is
// too common to count, unless the file is expected to list servers.
func holdsEntries(list *document.Node, expected bool) bool {
	return slices.ContainsFunc(list.Members(), func(entry *document.Node) bool {
		_, typed := transportOf(entry.Get("type").Scalar())
		return entry.Get("command", "cmd") != nil || entry.Get(addressKeys...) != nil && (expected || typed)
	})
}

// isPlain reports whether the members of a map have only keys that a server's entry has.
func isPlain(list *document.Node) bool {
	known := append(strings.Fields("command args env envFile cwd type transport headers timeout disabled enabled description name tools"), addressKeys...)
	return !slices.ContainsFunc(list.Members(), func(entry *document.Node) bool {
		return !isComment(entry) && (!entry.Is(document.Map) || slices.ContainsFunc(entry.Members(), func(member *document.Node) bool { return !slices.Contains(known, member.Key) }))
	})
}

// isBareList knows a map of servers in a file whose name says nothing. Build tools have
// maps of lone commands too, and many files have one of addresses.
func isBareList(root *document.Node) bool {
	return isPlain(root) && slices.ContainsFunc(root.Members(), func(entry *document.Node) bool {
		_, typed := transportOf(entry.Get("type").Scalar())
		target := entry.Get(append([]string{"command"}, addressKeys...)...).Scalar()
		return target != "" && (typed || entry.Get("args", "headers") != nil || strings.Contains(target, "mcp") || strings.HasSuffix(target, "/sse"))
	})
}

// checkKeys notices servers under another client's key, where they would
// otherwise go unmentioned.
func (r *reader) checkKeys(from source, root *document.Node) {
	for _, member := range root.Members() {
		key := strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(member.Key))
		if (key == "servers" || key == "mcpservers" || key == "mcpserver") && holdsEntries(member, true) {
			first := len(r.Servers)
			r.readList(from, member)
			for _, server := range r.Servers[first:] {
				server.Note = "it is under " + member.Key + ", and this client reads " + from.client.Keys[0]
			}
		}
	}
}

// readProject reads what Claude Code keeps for one project in the user's file.
func (r *reader) readProject(from source, project *document.Node) bool {
	list := project.Get("mcpServers")
	if list == nil && from.client.ID != "claude-code" {
		return false
	}
	if filepath.IsAbs(project.Key) {
		r.projects = append(r.projects, project.Key)
	}
	from.Scope, from.root = projectScope, project.Key
	if list != nil {
		r.readList(from, list)
	}
	// Claude Code obeys this list only here.
	r.switchOff(from.client.ID, project.Key, project.Get("disabledMcpServers"), false)
	r.readSettings(from, project, nil)
	return list != nil
}

func (r *reader) readList(from source, list *document.Node) {
	switch {
	case list.Is(document.Null):
	case list.IsScalar() && from.Scope == pluginScope:
		r.readLinked(from, list)
	case list.IsScalar():
		r.fail(from.file, list.Line, "", "%s is %s, not an object of servers", list.Key, list.Kind)
	}
	for _, entry := range list.Members() {
		if isComment(entry) || list.Key == "mcp" && entry.Key == "servers" && holdsEntries(entry, true) ||
			list.Key == "mcp" && entry.Key == "inputs" && entry.Is(document.List) {
			continue
		}
		r.readEntry(from, entry.Key, entry)
	}
	for _, entry := range list.Items() {
		switch name := entry.Get("name", "uses").Scalar(); {
		case entry.IsScalar() && from.Scope == pluginScope:
			r.readLinked(from, entry)
		case entry.IsScalar() && strings.HasSuffix(from.file, ".md"): // the name of a server defined elsewhere
		case name == "" && holdsEntries(entry, true):
			r.readList(from, entry)
		default:
			r.readEntry(from, cmp.Or(name, "unnamed"), entry)
		}
	}
}

// isComment knows the members that people add where JSON has no comments.
func isComment(entry *document.Node) bool {
	return entry.IsScalar() && (strings.IndexAny(entry.Key, "_/#$") == 0 || strings.EqualFold(entry.Key, "comment"))
}

// readLinked reads the file that a plugin's manifest names for its servers.
func (r *reader) readLinked(from source, link *document.Node) {
	name := strings.TrimPrefix(link.Text, "${CLAUDE_PLUGIN_ROOT}/")
	if address, err := url.Parse(name); err == nil && address.Host != "" {
		bundle := from.server(strings.TrimSuffix(path.Base(address.Path), path.Ext(address.Path)), link.Line)
		bundle.Transport, bundle.Command = record.Stdio, []Value{{Text: name, Line: link.Line}}
		bundle.Note = "it is a bundle that the client downloads; download it and scan the file"
		r.Servers = append(r.Servers, bundle)
		return
	}
	if !filepath.IsLocal(name) {
		r.fail(from.file, link.Line, "", "its servers are in a file outside the plugin, which was not read")
		return
	}
	from.file, from.Bare, from.named = filepath.Join(from.server("", 0).root, name), true, false
	r.readFile(from)
}

// readSettings reads what a file says of its servers outside their entries.
func (r *reader) readSettings(from source, root *document.Node, servers []*Server) {
	all := from.server("", root.Line)
	if from.isOf("claude-code") {
		r.switchOff("shared", all.Project, root.Get("disabledMcpjsonServers"), false)
	}
	if from.isOf("gemini-cli") {
		r.switchOff(all.Client, all.Project, root.Get("mcp").Get("excluded"), false)
		r.switchOff(all.Client, all.Project, root.Get("mcp").Get("allowed"), true)
	}
	all.Approvals = readApprovals(from, root, servers)
	if len(all.Approvals) > 0 {
		r.Settings = append(r.Settings, all)
	}
	if line := root.Get("mcp").Get("serverCommand"); line.Is(document.String) {
		command := *line
		command.Key = "command"
		r.readEntry(from, "serverCommand", &document.Node{Kind: document.Map, Line: line.Line, Children: []*document.Node{&command}})
	}
}

func (r *reader) switchOff(client, project string, names *document.Node, allow bool) {
	// An empty list of allowed servers restricts nothing.
	if len(names.Items()) > 0 {
		r.switches = append(r.switches, switchOff{client: client, project: project, names: names.Strings(), allow: allow})
	}
}

// readSwitches reads a map from names to {"enabled": false}. A copy in a project is
// not the one that the client reads, and must not hide that project's servers.
func (r *reader) readSwitches(from source, root *document.Node) {
	if !from.own && from.root != r.home {
		return
	}
	list := switchOff{client: from.client.ID, anyCase: true}
	for _, state := range root.Members() {
		if state.Get("enabled").Says("false") {
			list.names = append(list.names, state.Key)
		}
	}
	r.switches = append(r.switches, list)
}

// input is a value that a client asks its user for.
type input struct {
	fallback []string
	secret   bool
	// optional is set if the client goes on without a value.
	optional bool
}

// readInputs reads a list of inputs with ids, or a map of them.
func readInputs(declared *document.Node) map[string]input {
	inputs := map[string]input{}
	for _, node := range slices.Concat(declared.Items(), declared.Members()) {
		fallback := node.Get("default")
		one := input{fallback: fallback.Strings(), secret: node.Get("password", "sensitive", "isSecret", "is_secret").Says("true")}
		// The settings of a bundle or a plugin are optional unless they say otherwise.
		one.optional = strings.HasPrefix(declared.Key, "user") && !node.Get("required").Says("true")
		if fallback.IsScalar() {
			one.fallback = []string{fallback.Text}
		}
		inputs[cmp.Or(node.Key, node.Get("id").Scalar())] = one
	}
	return inputs
}
