package protocol

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/conformance"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func featureRules() []*rule.Rule { return []*rule.Rule{capability(), unstableList()} }

// declaring is an example that goes on from a handshake with these capabilities.
func declaring(about, capabilities string, lines ...string) rule.Example {
	return exchanged(about, r4, append([]string{
		`>"id":0,"method":"initialize","params":{"capabilities":{}}`, `"id":0,"result":{"capabilities":` + capabilities + `}`,
		`>"method":"notifications/initialized"`,
	}, lines...)...)
}

func capability() *rule.Rule {
	const list = `>"id":1,"method":"prompts/list"`
	return &rule.Rule{
		ID: "protocol/capability", Severity: rule.Low, Confidence: rule.Proven,
		Title:   "What the server declares and what it offers differ",
		Why:     "A client never asks for what is not declared, so a reviewer may not see it. What is declared and missing shows as an error at each start.",
		Fix:     "Declare tools, resources, prompts, logging and completions exactly when the server has them.",
		Sources: cite(r4, "basic/lifecycle", "Capability Negotiation"),
		Fires: []rule.Example{
			declaring("prompts that are not declared", `{}`, list, `"id":1,"result":{"prompts":[{"name":"a"}]}`).Draws(rule.Low, "/connections/0"),
			declaring("prompts that are only declared", `{"prompts":{}}`, list, `"id":1,"error":{"code":-32601,"message":"No"}`).Draws(rule.Low, "/connections/0"),
			declaring("logs that are not declared", `{}`, `"method":"notifications/message","params":{}`).Draws(rule.Low, "/connections/0"),
			tried("a log level that cannot be set", r4, conformance.LogLevel, refusedWith(jsonrpc.MethodNotFound)).Draws(rule.Low, "/trials/0"),
		},
		Clean: []rule.Example{declaring("an empty list of what is not declared", `{}`, list, `"id":1,"result":{"prompts":[]}`)},
		Check: all(eachTalk(func(_ *record.Record, t *talk) (hits []rule.Hit) {
			for _, m := range t.said {
				if t.theirs.Exists() {
					hits = append(hits, faults(undeclared(m), unserved(m))...)
				}
			}
			return hits
		}), eachTrial(func(t *record.Trial) string {
			if codeOf(t.Error) != jsonrpc.MethodNotFound {
				return ""
			}
			return "the server declares logging, and has no logging/setLevel"
		}, conformance.LogLevel)),
	}
}

func undeclared(m *message) string {
	used, section := listOf(m.answers())
	switch {
	case section != "" && m.result.Get(string(section)).Len() == 0:
		return ""
	case m.method == "notifications/message":
		used = "logging"
	case m.answers() == "completion/complete" && m.talk.revision >= r2 && m.result.Get("completion", "values").Len() > 0:
		used = "completions"
	case m.answers() == record.CallTool && m.talk.revision >= r3 && !m.talk.theirs.Get("resources").Exists():
		return firstOf(m.result.Get("content"), func(block record.JSON) string {
			if block.Get("type").Text() != "resource" {
				return ""
			}
			return "a result embeds a resource, and the server does not declare resources"
		})
	}
	if used == "" || m.talk.theirs.Get(used).Exists() || catalog.Declared(m.talk.theirs, section) {
		return ""
	}
	return "the server offers " + used + " without declaring that capability"
}

func unserved(m *message) string {
	if m.request == nil || codeOf(m.fault) != jsonrpc.MethodNotFound {
		return ""
	}
	// Many servers with resources have no templates, and clients expect that.
	if name, section := listOf(m.request.method); section != "" && section != record.ResourceTemplates && catalog.Declared(m.talk.theirs, section) {
		return fmt.Sprintf("the server declares %s, and has no %s", name, m.request.method)
	}
	return ""
}

func unstableList() *rule.Rule {
	twice := func(about string, revision record.Revision, second string) rule.Example {
		return exchanged(about, revision, `>"id":1,"method":"tools/list"`, `"id":1,"result":{"tools":[{"name":"a"},{"name":"b"}]}`,
			`>"id":2,"method":"tools/list"`, `"id":2,"result":{"tools":[`+second+`]}`)
	}
	return &rule.Rule{
		ID: "protocol/unstable-list", Severity: rule.Low, Confidence: rule.Likely,
		Title:   "The list of tools varies from one request or connection to the next",
		Why:     "A new order spoils the model's prompt cache, and a list that depends on the connection cannot be cached or reviewed.",
		Fix:     "Sort the tools, and let only time or the caller's authorization change the set.",
		Sources: cite(r5, "server/tools", "Capabilities"),
		Fires:   []rule.Example{twice("another order", r5, `{"name":"b"},{"name":"a"}`).Draws(rule.Low, "/tools")},
		Clean:   []rule.Example{twice("the same order", r5, `{"name":"a"},{"name":"b"}`), twice("a revision that allows it", r4, `{"name":"b"},{"name":"a"}`)},
		Check: func(pass *rule.Pass) {
			var first []string
			eachTalk(func(rec *record.Record, t *talk) (hits []rule.Hit) {
				for _, m := range t.said {
					if !t.revision.Stateless() || m.answers() != "tools/list" || m.request.params.Get("cursor").Exists() {
						continue
					}
					var names []string
					for tool := range catalog.Listed(m.result, record.Tools) {
						names = append(names, tool.Get("name").Text())
					}
					switch {
					case first == nil:
						first = names
					case slices.Equal(first, names):
					case slices.Equal(slices.Sorted(slices.Values(first)), slices.Sorted(slices.Values(names))):
						hits = append(hits, rule.Hit{Pointer: "/tools", Message: "the tools come in a different order each time"})
					case rec.Relisted == nil && !reachedUpstream(rec) && strings.HasPrefix(t.Purpose, "conformance"):
						hits = append(hits, rule.Hit{Pointer: "/tools", Message: "another connection is given a different set of tools"})
					}
				}
				return hits
			})(pass)
		},
	}
}

// reachedUpstream reports whether the first process had real answers, which those of
// the checks, started behind the shut gateway, did not.
func reachedUpstream(rec *record.Record) bool {
	return rec.Network != nil && slices.ContainsFunc(rec.Network.Contacts, func(contact record.Contact) bool {
		return contact.Handling == record.Relayed || contact.Handling == record.Replayed
	})
}
