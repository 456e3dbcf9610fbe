package inventory

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/document"
	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/record"
)

// source is a file and what is known of it before it is read.
type source struct {
	file string
	place
	root string
	// wanted is set if the file is known to matter, and named if the user gave it.
	wanted, named bool
	// own is set if it was found where a client keeps the user's or the system's file.
	own bool
}

// isOf reports whether the file may be that of one of some clients, whose ids have spaces between them.
func (s source) isOf(ids string) bool {
	return s.client.ID == Unknown || slices.Contains(strings.Fields(ids), s.client.ID)
}

// server starts an entry of the file.
func (s source) server(name string, line int) *Server {
	server := &Server{
		Name: name, Client: s.client.ID, ReadBy: s.client.ReadBy, Scope: s.Scope,
		File: s.file, Line: line, root: s.root, forms: s.client.Variables, fence: s.fence(),
	}
	switch s.Scope {
	case projectScope:
		server.Project = s.root
	case pluginScope:
		folder, _ := filepath.Abs(filepath.Dir(s.file))
		server.root = strings.TrimSuffix(folder, string(filepath.Separator)+".claude-plugin")
	case userScope, systemScope:
		server.root = ""
	}
	return server
}

// outcome is what became of a file.
type outcome int

const (
	accounted outcome = iota
	unrelated
	// unclear is a file that shows neither servers nor tools, and may have been meant to.
	unclear
)

func (r *reader) readFile(from source) outcome {
	identity, _ := filepath.Abs(from.file)
	if resolved, err := filepath.EvalSymlinks(identity); err == nil {
		identity = resolved
	}
	// Two clients may share a file through a link, and each then has its servers.
	if identity += "\n" + from.client.ID; r.seen[identity] {
		return accounted
	}
	r.seen[identity] = true
	// Opening a pipe would wait for ever.
	if info, err := os.Stat(from.file); err == nil && !info.Mode().IsRegular() && !from.named {
		if from.wanted {
			r.fail(from.file, 0, "", "it is not an ordinary file")
		}
		return accounted
	}
	result := r.readContent(from)
	if result != accounted {
		r.Unrelated++
	}
	return result
}

func (r *reader) readContent(from source) outcome {
	extension := strings.ToLower(filepath.Ext(from.file))
	if extension == ".zip" && !from.named {
		if root, err := parseManifest(from.file, r.limits); err != nil || !isManifest(root) {
			return unrelated
		}
	}
	if extension == ".mcpb" || extension == ".dxt" || extension == ".zip" {
		r.readArchive(from)
		return accounted
	}
	text, err := r.readText(from.file)
	if err != nil {
		r.failWith(from.file, err)
		return accounted
	}
	if from.client.ID == Unknown && !from.named && isScanOutput(text) {
		return accounted
	}
	if from.client.ID == Unknown && isCatalog(text) {
		// A file may be both, and must not hide one part behind the other.
		if r.addCatalog(from, text); hasServerKey(record.JSON(text)) {
			if root, err := document.Parse("", text, r.limits.Depth); err == nil {
				r.readDocument(from, root)
			}
		}
		return accounted
	}
	name := from.file
	if extension == ".md" {
		if name, text = "agent.yaml", frontMatter(text); !strings.Contains(text, "mcpServers") {
			return accounted
		}
	}
	if !from.wanted && extension != ".json" && !mentionsServers(text) && !mayListServers(text) {
		return unrelated
	}
	root, err := document.Parse(name, text, r.limits.Depth)
	switch {
	case err != nil && (from.wanted || mentionsServers(text) || extension == ".json" && strings.Contains(filepath.Base(from.file), "mcp")):
		r.failWith(from.file, err)
	case !from.wanted && (err != nil || root.Is(document.Null)):
		return unclear
	case r.readDocument(from, root), from.client.ID != Unknown:
	case extension == ".json" && isListing(cmp.Or(root.Get("result"), root)):
		r.addCatalog(from, text)
	case !from.named && slices.ContainsFunc(root.Items(), func(item *document.Node) bool { return item.Get("name") != nil && item.Get("description") != nil }):
		return unclear
	case !from.named:
		return unrelated
	case root.Is(document.Null):
		r.fail(from.file, 1, "", "the file is empty")
	case root.Is(document.List) || root.Get("tools", "result", "error", "prompts", "resources", "instructions") != nil:
		r.addCatalog(from, text)
	default:
		r.fail(from.file, 1, "", "it holds no servers and no tools; expected a client's configuration, a server.json, a bundle or a saved catalog")
	}
	return accounted
}

func (r *reader) readText(path string) (string, error) {
	file, err := files.Open(path)
	if err != nil {
		return "", cmp.Or(errors.Unwrap(err), err) // without the path
	}
	defer file.Close()
	return files.ReadAll(file, r.limits.FileBytes)
}

// readDocument reports whether the file is of a kind that lists servers.
func (r *reader) readDocument(from source, root *document.Node) bool {
	switch {
	case from.Switches:
		r.readSwitches(from, root)
		return true
	case isManifest(root):
		r.readManifest(from, root, false)
		return true
	case from.client.ID == Unknown && r.readRegistry(from, root):
		return true
	case from.client.ID != Unknown && !root.Is(document.Map) && !root.Is(document.Null):
		r.fail(from.file, root.Line, "", "the file holds %s, not an object", root.Kind)
		return true
	}
	return r.readConfig(from, root)
}

func mentionsServers(text string) bool {
	marks := []string{"mcpServers", "McpServers", "mcp_servers", "context_servers", "mcp_config", "inputSchema", "registryType", "modelcontextprotocol.io/schemas", "env_keys"}
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}

// mayListServers spares the parsing of files, such as lock files, that are long or have no
// key that an entry starts from.
func mayListServers(text string) bool {
	const longest = 1 << 20
	return len(text) <= longest && slices.ContainsFunc(append([]string{"command", "cmd"}, addressKeys...), func(key string) bool { return strings.Contains(text, key) })
}

// isListing knows a saved catalog that has no tools.
func isListing(root *document.Node) bool {
	sections := strings.Fields("prompts resources resourceTemplates tools instructions nextCursor")
	items := slices.Concat(root.Get("prompts").Items(), root.Get("resources").Items(), root.Get("resourceTemplates").Items())
	return slices.ContainsFunc(items, func(item *document.Node) bool {
		return item.Get("name") != nil && item.Get("description", "arguments", "uri", "uriTemplate") != nil
	}) && !slices.ContainsFunc(root.Members(), func(member *document.Node) bool { return !slices.Contains(sections, member.Key) })
}

// isCatalog looks at a text's outline only. The audit's own reader does the rest.
func isCatalog(text string) bool {
	root := record.JSON(strings.TrimSpace(text))
	if kind, _, _ := strings.Cut(root.Get("format").Text(), "/"); strings.HasPrefix(kind, "mcpwitness.") {
		return kind == "mcpwitness.record" || kind == "mcpwitness.lock" || kind == "mcpwitness.capture"
	}
	tools := cmp.Or(root.Get("result", "tools"), root.Get("tools"))
	// A bundle's manifest has a list of tools that are only claims.
	if hasServerKey(root) {
		return strings.Contains(string(tools), `"inputSchema"`) && !root.Get("server").Exists()
	}
	for _, tool := range tools.Elements() {
		if tool.Get("name").Exists() && tool.Get("description").Exists() {
			return true
		}
	}
	return tools.Kind() == record.Array && root.Len() == 1 || strings.Contains(text, `"inputSchema"`) &&
		(tools.Exists() || root.Kind() != record.Object && !strings.Contains(text, `"mcpServers"`) || root.Get("jsonrpc").Exists() || root.Get("inputSchema").Exists())
}

func hasServerKey(root record.JSON) bool {
	keys := []string{"mcpServers", "servers", "mcp", "context_servers", "manifest_version", "dxt_version"}
	return root.Get("server", "mcp_config").Exists() || slices.ContainsFunc(keys, func(key string) bool { return root.Get(key).Exists() })
}

// isScanOutput knows a scan's reports and journals, such as another shard's,
// which are not part of its list.
func isScanOutput(text string) bool {
	root := record.JSON(text)
	format := root.Get("format").Text()
	return strings.HasPrefix(format, "mcpwitness.scan-journal/") && root.Len() == 1 ||
		strings.HasPrefix(format, "mcpwitness.scan/") && !root.Get("mcpServers").Exists() && !root.Get("tools").Exists()
}

func (r *reader) addCatalog(from source, text string) {
	name := filepath.Base(from.file)
	server := from.server(strings.TrimSuffix(name, filepath.Ext(name)), 1)
	server.Client, server.Digest = Catalog, fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
	r.Servers = append(r.Servers, server)
}

// frontMatter returns the YAML at the top of a Markdown file, on its own lines.
func frontMatter(text string) string {
	rest, found := strings.CutPrefix(text, "---")
	if !found {
		return ""
	}
	matter, _, _ := strings.Cut(rest, "\n---")
	return matter
}
