package scorecard

import (
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/mcp/conformance"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

var checklist = sync.OnceValue(func() []category {
	return []category{
		{"definitions", "Tool definitions", 0.30, definitions()},
		{"protocol", "Transport and protocol", 0.25, transport()},
		{"errors", "Errors and resilience", 0.25, resilience()},
		{"security", "Security and capabilities", 0.20, security()},
	}
})

func of(family string, names ...string) []string {
	for index, name := range names {
		names[index] = family + "/" + name
	}
	return names
}

func definitions() []item {
	return []item{
		{"ab-001825", rule.Critical, "Input schemas are valid, typed and described",
			of("quality", "invalid-schema", "untyped-parameter", "undescribed-parameter", "unknown-required"), listed(record.Tools)},
		{"ab-001826", rule.High, "Tool names are well formed, unique and lead with a verb", of("quality", "name-format", "name-collision", "name-verb"), listed(record.Tools)},
		{"ab-001827", rule.High, "Descriptions give purpose and effect", of("quality", "missing-description", "thin-description", "unstated-effect"), listed(record.Tools)},
		{"ab-001828", rule.High, "Resource URIs parse and have a MIME type", of("quality", "resource-uri", "resource-mime-type"), listed(record.Resources, record.ResourceTemplates)},
		{"ab-001829", rule.Medium, "Prompts and their arguments are described", of("quality", "undescribed-prompt", "prompt-argument-schema"), listed(record.Prompts)},
		{"ab-001830", rule.Low, "Results use content blocks and fit their schema", of("protocol", "content", "output-schema"), results},
		{"ab-001831", rule.Low, "Tools state their hints", of("quality", "missing-hints"), hints},
		{"ab-001832", rule.Info, "The README shows how to connect", of("quality", "readme-connect"), readme},
	}
}

func transport() []item {
	return []item{
		{"ab-001833", rule.Critical, "All traffic is well-formed JSON-RPC 2.0", of("protocol", "jsonrpc", "shape", "request-id"), traffic},
		{"ab-001834", rule.Critical, "Stdout carries only protocol messages", of("protocol", "stdout"), stdout},
		{"ab-001835", rule.Medium, "The HTTP transport obeys its revision", of("protocol", "http-status", "http-response", "origin", "session-id"), overHTTP},
		{"ab-001836", rule.Critical, "The handshake returns capabilities", of("protocol", "handshake"), handshake},
		{"ab-001837", rule.High, "An unsupported version is met with a supported one", of("protocol", "version-negotiation"), tried(conformance.UnsupportedVersion)},
		{"ab-001838", rule.Low, "Notifications get no reply", of("protocol", "notification-reply", "fragile"), tried(conformance.UnknownNotification)},
		{"ab-001839", rule.Low, "Ping is answered", of("protocol", "ping"), ping},
	}
}

func resilience() []item {
	return []item{
		{"ab-001840", rule.High, "Error codes fit the case and the revision", of("protocol", "error-code", "reserved-code"), tried(conformance.UnknownTool, conformance.UnknownResource, conformance.UnknownPrompt)},
		{"ab-001841", rule.High, "A failing tool returns isError, with no crash or stack trace", of("protocol", "tool-error", "stack-trace"), failures},
		{"ab-001842", rule.High, "An unknown method gives -32601", of("protocol", "unknown-method"), tried(conformance.UnknownMethod)},
		{"ab-001843", rule.High, "Bad JSON gives -32700 and bad params -32602", of("protocol", "bad-input"), tried(conformance.BadJSON, conformance.NamelessCall)},
		{"ab-001844", rule.Medium, "Every call ends in time", of("protocol", "upstream-timeout"), timeliness},
		{"ab-001845", rule.Medium, "The process ends promptly when asked", of("protocol", "shutdown"), endings},
	}
}

func security() []item {
	return []item{
		{"ab-001846", rule.High, "What is advertised and what answers agree", of("protocol", "capability"), handshake},
		{"ab-001847", rule.Critical, "Arguments that break the schema are refused", of("protocol", "unvalidated-arguments"), invalidCalls},
		{"ab-001848", rule.High, "No secret comes back", of("secret", "canary", "echo"), secrets},
		{"ab-001849", rule.High, "File tools stay within their folders", of("behavior", "path-escape"), escapes},
		{"ab-001850", rule.Medium, "A large argument draws a refusal or a bounded result", nil, largeCalls},
		{"ab-001851", rule.Low, "Logs stay off stdout, and are sent only when allowed", of("protocol", "stdout", "unrequested-log"), traffic},
	}
}

// Item returns the title of the item that has an id, or "", and the rules that fail it.
func Item(id string) (title string, rules []string) {
	for _, group := range checklist() {
		for _, question := range group.items {
			if question.id == id {
				return question.title, question.rules
			}
		}
	}
	return "", nil
}
