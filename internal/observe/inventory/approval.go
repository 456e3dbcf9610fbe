package inventory

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/document"
)

// blanketApprovals are the settings that let every tool of every server run unasked.
var blanketApprovals = []struct{ key, value string }{
	{"enableAllProjectMcpServers", "true"},
	{"permissions.defaultMode", "bypassPermissions"},
	{"permissionMode", "bypassPermissions"},
	{"mcp.autoAllowInHeadless", "true"},
	{"chat.tools.autoApprove", "true"},
	{"chat.tools.global.autoApprove", "true"},
	{"agent.always_allow_tool_actions", "true"},
}

// allowLists are the lists whose items let a server's tools run unasked. Their other
// items, for which split gives no server, are the client's own tools.
var allowLists = []struct {
	key, clients string
	split        func(item string, servers []*Server) (server, tool string)
}{
	{"allowedTools", "amazon-q kiro", splitAgentRule},
	{"allowedTools", "claude-code", splitClaudeRule},
	{"permissions.allow", "claude-code", splitClaudeRule},
	{"tools.allowed", "gemini-cli", splitGeminiRule},
	{"mcp.allowed", "gemini-cli", func(item string, _ []*Server) (string, string) { return item, "" }},
}

// splitAgentRule reads @server or @server/tool, with wildcards in either.
func splitAgentRule(item string, _ []*Server) (server, tool string) {
	if reference, found := strings.CutPrefix(item, "@"); found {
		server, tool, _ = strings.Cut(reference, "/")
	}
	if server == "builtin" {
		return "", ""
	}
	return server, tool
}

// splitClaudeRule reads mcp__server or mcp__server__tool.
func splitClaudeRule(item string, _ []*Server) (server, tool string) {
	if reference, found := strings.CutPrefix(item, "mcp__"); found {
		server, tool, _ = strings.Cut(reference, "__")
	}
	return server, tool
}

// splitGeminiRule reads mcp_server_tool, in which a server's name may have an underscore
// too, the older server__tool, and *.
func splitGeminiRule(item string, servers []*Server) (server, tool string) {
	reference, isPrefixed := strings.CutPrefix(item, "mcp_")
	if !isPrefixed {
		if server, tool, found := strings.Cut(item, "__"); found || item == "*" {
			return server, tool
		}
		return "", ""
	}
	for _, known := range servers {
		if tool, found := strings.CutPrefix(reference, known.Name+"_"); found {
			return known.Name, tool
		}
	}
	server, tool, _ = strings.Cut(reference, "_")
	return server, tool
}

// readApprovals reads what a file allows outside its entries. Each approval goes to the
// servers of the file that it names; those that name another file's, or all, are returned.
func readApprovals(from source, root *document.Node, servers []*Server) (elsewhere []Approval) {
	for _, blanket := range blanketApprovals {
		for _, setting := range follow(root, blanket.key) {
			if setting.Says(blanket.value) {
				elsewhere = append(elsewhere, Approval{Setting: strings.TrimSuffix(blanket.key+" "+blanket.value, " true"), Line: setting.Line})
			}
		}
	}
	overruled := slices.Concat(root.Get("permissions").Get("ask").Strings(), root.Get("permissions").Get("deny").Strings())
	for _, allow := range allowLists {
		for _, list := range follow(root, allow.key) {
			for _, item := range list.Items() {
				pattern, tool := allow.split(item.Scalar(), servers)
				if pattern == "" || !from.isOf(allow.clients) || slices.Contains(overruled, item.Scalar()) {
					continue
				}
				placed := false
				for _, server := range servers {
					if matchesAny([]string{pattern}, server.Name) {
						server.Approvals, placed = approve(server.Approvals, Approval{Setting: allow.key, Line: item.Line}, tool), true
					}
				}
				if !placed {
					elsewhere = approve(elsewhere, Approval{Setting: allow.key + " for @" + pattern, Line: item.Line}, tool)
				}
			}
		}
	}
	return elsewhere
}

// approve adds a tool to the approval that has the same setting, or starts one.
func approve(approvals []Approval, approval Approval, tool string) []Approval {
	if tool != "" && tool != "*" {
		approval.Tools = []string{tool}
	}
	switch index := slices.IndexFunc(approvals, func(known Approval) bool { return known.Setting == approval.Setting }); {
	case index < 0:
		return append(approvals, approval)
	case approval.Tools == nil:
		approvals[index] = approval
	case approvals[index].Tools != nil:
		approvals[index].Tools = append(approvals[index].Tools, tool)
	}
	return approvals
}
