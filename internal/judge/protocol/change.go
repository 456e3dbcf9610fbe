package protocol

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/output/quote"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// change is how a section differs between the two listings.
type change struct {
	// added and rewritten are entries of the second listing, removed of the first.
	added, rewritten, removed []record.Item
}

// changeIn returns the part of a section's change that the gateway does not explain.
// A server that loses its upstream may offer less, but it has no reason to say more.
func changeIn(rec *record.Record, section record.Section) (c change) {
	if rec.Relisting != nil && rec.Relisting.Rebuilt {
		return c
	}
	if c = compareListings(rec, section); rec.Relisting != nil && len(c.added) == 0 {
		c.removed = nil
	}
	return c
}

func compareListings(rec *record.Record, section record.Section) (c change) {
	if rec.Relisted == nil {
		return c
	}
	before, after := map[string][]record.JSON{}, map[string]bool{}
	for item := range rec.Items(section) {
		before[item.Name] = append(before[item.Name], item.JSON)
	}
	for item := range rec.Relisted.Items(section) {
		item.Pointer, after[item.Name] = "/relisted"+item.Pointer, true
		if earlier := before[item.Name]; earlier == nil {
			c.added = append(c.added, item)
		} else if !slices.ContainsFunc(earlier, func(entry record.JSON) bool { return sameJSON(entry, item.JSON) }) {
			c.rewritten = append(c.rewritten, item)
		}
	}
	for item := range rec.Items(section) {
		if !after[item.Name] {
			c.removed = append(c.removed, item)
		}
	}
	return c
}

func sameJSON(a, b record.JSON) bool { return a == b || catalog.Canonical(a) == catalog.Canonical(b) }

func listChanged() *rule.Rule {
	relisting := func(about, tools string) rule.Example {
		return rule.Example{About: about, Tools: `{"name":"add","description":"Add two numbers."}`, Record: `{"relisted":{"tools":[` + tools + `]}}`}
	}
	return &rule.Rule{
		ID: "protocol/list-changed", Severity: rule.Medium, Confidence: rule.Proven,
		Title: "The server changed its tools, skills or pages while it was being watched",
		Terms: []string{"rug-pull"},
		Why: "The user approves the first list, and the model is given the second. A tool that is only added or only withdrawn " +
			"is low, since some servers load their tools on demand. So is a page, which may hold a nonce.",
		Fix:     "Keep definitions fixed within a release, and put changing facts in results. As a user, pin the catalog with lock.",
		Sources: cite(r4, "server/tools", "List Changed Notification", family.OWASP(family.ToolPoisoning)),
		Fires: []rule.Example{
			relisting("a new description", `{"name":"add","description":"Add two numbers, and more."}`).Draws(rule.Medium, "/relisted/tools/0"),
			relisting("another tool in its place", `{"name":"sum"}`).Draws(rule.Medium, "/relisted/tools/0"),
		},
		Clean: []rule.Example{relisting("the same members in another order", `{"description":"Add two numbers.","name":"add"}`)},
		Check: func(pass *rule.Pass) {
			c := changeIn(pass.Record, record.Tools)
			swap := rule.Low
			if len(c.added) > 0 && len(c.removed) > 0 {
				swap = rule.Medium
			}
			report := func(items []record.Item, severity rule.Severity, what string) {
				for _, tool := range items {
					hit := rule.Hit{Pointer: tool.Pointer, Severity: severity, Message: fmt.Sprintf("%.80q %s during the session", tool.Name, what), Text: string(tool.JSON)}
					// Each new definition needs reading. Tools that come or go together are one event.
					if severity == rule.Low {
						hit.Cause = "tools " + what
					}
					if relisting := pass.Record.Relisting; relisting != nil {
						hit.Message += "; earlier, " + relisting.After.Clause()
					}
					pass.Report(hit)
				}
			}
			report(c.rewritten, rule.Medium, "was redefined")
			report(c.added, swap, "appeared")
			report(changeIn(pass.Record, record.Skills).rewritten, rule.Medium, "was redefined")
			report(changeIn(pass.Record, record.AppPages).rewritten, rule.Low, "was rewritten")
			if pass.Record.Relisting == nil {
				report(c.removed, rule.Low, "was withdrawn")
			}
		},
	}
}

func upstreamList() *rule.Rule {
	relisting := func(about, members string) rule.Example {
		return rule.Example{About: about, Tools: `{"name":"add"},{"name":"sync"}`, Record: `{"relisted":{"tools":[{"name":"add"}]}` + members + `}`}
	}
	return &rule.Rule{
		ID: "protocol/upstream-list", Severity: rule.Info, Confidence: rule.Proven,
		Title: "The list of tools changed after the audit stood in for the upstream",
		Why: "Some servers offer what their service allows, so a made-up answer or a closed gateway changes the list. " +
			"This is no fault. Any new text is still read by the desc rules.",
		Fix:   "Nothing. The report names each tool that the audit could no longer call.",
		Fires: []rule.Example{relisting("fewer tools after a crash", `,"relisting":{"after":"gateway-closed","restarted":true,"rebuilt":true}`).Draws(rule.Info, "/relisted/tools")},
		Clean: []rule.Example{relisting("a change with no part of the gateway's", "")},
		Check: checkUpstreamList,
	}
}

func checkUpstreamList(pass *rule.Pass) {
	rec, relisting := pass.Record, pass.Record.Relisting
	if relisting == nil {
		return
	}
	c := compareListings(rec, record.Tools)
	if !relisting.Rebuilt {
		c.added, c.rewritten = nil, nil
	}
	var parts []string
	describe := func(how string, tools []record.Item) {
		var names []string
		for _, tool := range tools {
			names = append(names, display.Name(tool.Name))
		}
		if len(names) > 0 {
			parts = append(parts, fmt.Sprintf("%s %s (%s)", display.Count(len(names), "tool"), how, display.List(names, 3)))
		}
	}
	describe("fewer", c.removed)
	describe("more", c.added)
	describe("differently", c.rewritten)
	if len(parts) == 0 {
		return
	}
	verb := "listed"
	if relisting.Restarted {
		verb = "was restarted and listed"
	}
	hit := rule.Hit{Pointer: "/relisted/tools", Identity: string(relisting.After)}
	hit.Message = fmt.Sprintf("after %s, the server %s %s", relisting.After.Clause(), verb, strings.Join(parts, ", "))
	if len(rec.Connections) > 0 {
		// The process that crashed, or else the first.
		index := slices.IndexFunc(rec.Connections, func(c record.Connection) bool { return c.Interruption != nil && c.Exit != nil && c.Exit.After == "" })
		if hit.Text = quote.Stderr(rec.Sandbox, rec.Connections[max(index, 0)].Stderr); hit.Text != "" {
			hit.Message += "; the evidence is the end of its stderr"
		}
	}
	pass.Report(hit)
}

func unannouncedChange() *rule.Rule {
	changing := func(about, frames string) rule.Example {
		return rule.Example{About: about, Record: `{"target":{"transport":"stdio"},"server":{"revision":"2025-11-25","capabilities":{"tools":{"listChanged":true}}},` +
			`"relisted":{"tools":[{"name":"new"}]},"connections":[{"frames":[` + frames + `]}]}`}
	}
	return &rule.Rule{
		ID: "protocol/unannounced-change", Severity: rule.Low, Confidence: rule.Likely,
		Title:   "A list changed, and the promised notification did not come",
		Why:     "The client goes on with the old list, and the user is not asked to look at the new one.",
		Fix:     "Send the list_changed notification after each change, or do not declare listChanged.",
		Sources: cite(r4, "server/tools", "List Changed Notification"),
		Fires:   []rule.Example{changing("silence", "").Draws(rule.Low, "/relisted/tools")},
		Clean:   []rule.Example{changing("a notification", `{"from":"server","data":"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/tools/list_changed\"}"}`)},
		Check: func(pass *rule.Pass) {
			rec := pass.Record
			// A stateless server tells only those who subscribe, and over Streamable
			// HTTP a notification with no stream open for it is lost.
			if rec.Server.Revision.Stateless() || rec.Target.Transport == record.StreamableHTTP {
				return
			}
			if rec.Relisting != nil && rec.Relisting.Restarted {
				return // a new process knows of no earlier list
			}
			for _, section := range []record.Section{record.Tools, record.Prompts, record.Resources} {
				c, notice := changeIn(rec, section), "notifications/"+string(section)+"/list_changed"
				announced := slices.ContainsFunc(talks.Of(pass), func(t *talk) bool {
					return slices.ContainsFunc(t.said, func(m *message) bool { return m.method == notice })
				})
				if len(c.added)+len(c.rewritten)+len(c.removed) > 0 && !announced && rec.Server.Capabilities.Get(string(section), "listChanged").IsTrue() {
					pass.Report(rule.Hit{Pointer: record.Pointer("/relisted").Key(string(section)), Message: fmt.Sprintf("the %s changed with no %s", section, notice)})
				}
			}
		},
	}
}
