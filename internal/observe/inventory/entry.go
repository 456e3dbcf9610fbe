package inventory

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/document"
	"github.com/mcpwitness/mcpwitness/record"
)

var (
	addressKeys = []string{"httpUrl", "serverUrl", "url", "uri", "serverURL", "baseUrl"}
	helperKeys  = []string{"headersHelper", "http_headers_helper"}
)

// transportOf reads every spelling of a transport.
func transportOf(spelling string) (record.Transport, bool) {
	switch strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(spelling)) {
	case "stdio", "local":
		return record.Stdio, true
	case "http", "https", "streamablehttp", "streamable", "httpstream", "remote":
		return record.StreamableHTTP, true
	case "sse", "http+sse":
		return record.LegacySSE, true
	case "ws", "websocket":
		return "ws", true
	}
	return "", false
}

// entryReader reads one entry. It carries on past a fault, so that a secret
// beside a mistake is still found.
type entryReader struct {
	*Server
	faults []Problem
}

func (e *entryReader) fault(at *document.Node, format string, args ...any) {
	e.faults = append(e.faults, Problem{Line: at.Line, Message: fmt.Sprintf(format, args...)})
}

// readEntry returns the entry if it was added to the inventory.
func (r *reader) readEntry(from source, name string, node *document.Node) *Server {
	if !node.Is(document.Map) {
		r.fail(from.file, node.Line, name, "the entry is %s, not an object", node.Kind)
		return nil
	}
	e := entryReader{Server: from.server(name, node.Line)}
	e.readLaunch(node, from.client)
	e.readPermissions(node, from.client)
	e.readOthers(node)
	e.Misspelt = misspelt(node)
	for _, fault := range e.faults {
		r.fail(from.file, fault.Line, name, "%s", fault.Message)
		e.Note = "its entry has an error"
	}
	if len(e.faults) > 0 && len(e.Command) == 0 && e.URL.Text == "" {
		// It is no server, but a secret in it is still in the file.
		r.Settings = append(r.Settings, e.Server)
		return nil
	}
	r.Servers = append(r.Servers, e.Server)
	return e.Server
}

func (e *entryReader) readLaunch(node *document.Node, owner *client) {
	kind := node.Get("type", "transportType", "transport")
	if kind.Is(document.Map) {
		node = &document.Node{Kind: document.Map, Line: node.Line, Children: slices.Concat(node.Children, kind.Children)}
		kind = kind.Get("type")
	}
	command, args, env := node.Get("command", "cmd"), node.Get("args"), node.Get("env", "envs", "environment")
	if command.Is(document.Map) {
		command, args, env = cmp.Or(command.Get("path"), command), command.Get("args"), cmp.Or(command.Get("env"), env)
	}
	e.readCommand(command, args)
	e.Env = e.readPairs(env, "=")
	for _, passed := range node.Get("env_vars", "env_keys").Items() {
		if name := cmp.Or(passed.Text, passed.Get("name").Scalar()); name != "" {
			e.Env = append(e.Env, Value{Name: name, From: name, Line: passed.Line})
		}
	}
	e.dir, e.envFile = e.scalar(node.Get("cwd")).Text, e.scalar(node.Get("envFile")).Text

	address := node.Get(addressKeys...)
	e.URL = e.scalar(address)
	// Both are read, so that one cannot hide the other from a scan of a file that may be any client's.
	for _, key := range helperKeys {
		if helper := e.scalar(node.Get(key)); e.Helper.Text == "" {
			e.Helper = helper
		} else if helper.Text != "" {
			e.Helper.Text += " ; " + helper.Text
		}
	}
	e.URL.Text = strings.TrimSpace(e.URL.Text)
	e.Headers = e.readPairs(cmp.Or(node.Get("headers", "http_headers"), node.Get("requestOptions").Get("headers")), ":")
	for _, header := range e.readPairs(node.Get("env_http_headers"), ":") {
		e.Headers = append(e.Headers, Value{Name: header.Name, From: header.Text, Line: header.Line})
	}
	if token := e.scalar(node.Get("bearer_token_env_var")); token.Text != "" {
		e.Headers = append(e.Headers, Value{Name: "Authorization", Text: "Bearer ", From: token.Text, Line: token.Line})
	}

	declared, known := transportOf(kind.Scalar())
	switch {
	case len(e.Command) > 0 && (e.URL.Text == "" || !known || declared == record.Stdio):
		e.Transport = record.Stdio
	case e.URL.Text == "":
		e.explainAbsence(node, kind)
	case known && declared != record.Stdio:
		e.Transport = declared
	case address.Key == "url":
		e.Transport = cmp.Or(owner.BareURL, record.StreamableHTTP)
	default:
		e.Transport = record.StreamableHTTP
	}
	switch scheme, _, found := strings.Cut(e.URL.Text, "://"); {
	case e.Transport == record.Stdio || e.URL.Text == "":
	case slices.Contains([]string{"ws", "wss", "unix", "pipe"}, scheme):
		e.Note = "an audit cannot reach a " + scheme + ":// address"
	case !found && !strings.ContainsAny(e.URL.Text, "${%"):
		e.fault(address, "%s does not start with https:// or http://", address.Key)
	}
}

// explainAbsence tells the entries that rightly have no command and no address
// from those that have lost theirs.
func (e *entryReader) explainAbsence(node, kind *document.Node) {
	switch {
	case len(e.faults) > 0:
	case kind.Says("builtin"), kind.Says("platform"), kind.Says("frontend"), kind.Says("sdk"):
		e.Note = "it is built into the client"
	case node.Get("settings") != nil, node.Get("source").Says("extension"):
		e.Note = "an extension starts it, so its command is not in the file"
	case node.Get("uses") != nil:
		e.Note = "it refers to a hosted block, so its command is not in the file"
	case kind == nil && node.Get("args") == nil && node.Get("disabled", "enabled", "autoApprove", "disabledTools") != nil:
		e.Note = "it only adjusts an entry in another file"
	default:
		e.fault(node, "the entry has neither a command nor a url")
	}
}

func (e *entryReader) scalar(node *document.Node) Value {
	if node == nil {
		return Value{}
	}
	if !node.IsScalar() || node.Is(document.Literal) && slices.Contains(addressKeys, node.Key) {
		e.fault(node, "%s is %s, not a string", cmp.Or(node.Key, "an argument"), node.Kind)
		return Value{}
	}
	return Value{Name: node.Key, Text: node.Text, Line: node.Line}
}

func (e *entryReader) readCommand(command, args *document.Node) {
	for _, node := range []*document.Node{command, args} {
		words := []string{strings.TrimSpace(node.Scalar())}
		switch {
		case node == nil || node.Is(document.String) && words[0] == "":
			words = nil
		case node.Is(document.List):
			words = nil
			for _, item := range node.Children {
				e.Command = append(e.Command, e.scalar(item))
			}
		case !node.Is(document.String):
			words = nil
			e.fault(node, "%s is %s, not a string or a list", node.Key, node.Kind)
		case node == args, isCommandLine(words[0]) && !needsShell(words[0]):
			words = splitWords(words[0])
		}
		for _, word := range words {
			e.Command = append(e.Command, Value{Text: word, Line: node.Line})
		}
		if len(e.Command) == 0 {
			return
		}
	}
}

// readPairs reads a map of strings, or a list of NAME=VALUE.
func (e *entryReader) readPairs(node *document.Node, separator string) []Value {
	if node.IsScalar() && node.Text != "" {
		e.fault(node, "%s is %s, not an object", node.Key, node.Kind)
	}
	var pairs []Value
	for _, member := range node.Members() {
		if !member.Is(document.Null) {
			pairs = append(pairs, e.scalar(member))
		}
	}
	for _, item := range node.Items() {
		name, text, found := strings.Cut(item.Text, separator)
		if item.Get("name") != nil {
			name, text, found = item.Get("name").Text, item.Get("value").Scalar(), true
		}
		if !found {
			e.fault(item, "%s is a list, not an object", node.Key)
			break
		}
		pairs = append(pairs, Value{Name: name, Text: strings.TrimSpace(text), Line: item.Line})
	}
	return pairs
}

func (e *entryReader) readPermissions(node *document.Node, owner *client) {
	for _, setting := range [][2]string{{"disabled", "true"}, {"enabled", "false"}} {
		if key := setting[0]; node.Get(key).Says(setting[1]) && slices.Contains(owner.Off, key) {
			e.Disabled = true
		} else if node.Get(key).Says(setting[1]) {
			e.Ignored = key
		}
	}
	obeys := func(key string) bool { return owner.Approves == nil || slices.Contains(owner.Approves, key) }
	e.Only = node.Get("includeTools", "enabled_tools", "available_tools", "tools").Strings()
	e.Except = node.Get("excludeTools", "disabled_tools", "disabledTools").Strings()
	for _, key := range []string{"trust", "autoApprove", "alwaysAllow", "sandboxEnabled", "default_tools_approval_mode"} {
		switch setting := node.Get(key); {
		case !obeys(key):
		case setting.Says("true"), setting.Says("approve"), setting.Says("*"), slices.Contains(setting.Strings(), "*"):
			e.Approvals = append(e.Approvals, Approval{Setting: key, Line: setting.Line})
		case len(setting.Strings()) > 0:
			e.Approvals = append(e.Approvals, Approval{Setting: key, Tools: setting.Strings(), Line: setting.Line})
		}
	}
	for _, tool := range node.Get("tools").Members() {
		if mode := tool.Get("approval_mode"); mode.Says("approve") && obeys(mode.Key) {
			e.Approvals = append(e.Approvals, Approval{Setting: mode.Key, Tools: []string{tool.Key}, Line: mode.Line})
		}
	}
}

// readOthers collects the named strings that the entry has not already taken.
func (e *entryReader) readOthers(node *document.Node) {
	for _, child := range node.Children {
		value := Value{Name: child.Key, Text: child.Text, Line: child.Line}
		switch {
		case child.Key == "platform_overrides", len(e.Command) > 0 && slices.Contains([]string{"command", "cmd", "args"}, child.Key) && child.Kind != document.Map:
		case !child.Is(document.String):
			e.readOthers(child)
		case child.Key != "" && node.Key != "env_http_headers" && !slices.Contains(helperKeys, child.Key) && !slices.Contains(addressKeys, child.Key) &&
			!slices.Contains(e.Env, value) && !slices.Contains(e.Headers, value):
			e.others = append(e.others, value)
		}
	}
}

// Offers reports whether the client passes one of the server's tools to its model.
func (s *Server) Offers(tool string) bool {
	return (len(s.Only) == 0 || matchesAny(s.Only, tool)) && !matchesAny(s.Except, tool)
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched || pattern == name || pattern == "*"
	})
}
