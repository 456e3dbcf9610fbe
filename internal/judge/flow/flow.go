// Package flow judges what tools can do together that none can do alone.
package flow

import (
	"fmt"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Family returns the flow rules.
func Family() family.Family {
	return family.Family{
		Name:    "flow",
		Summary: "Combinations of tools that let a stranger's text carry private data out. These never trip the gate.",
		Rules:   []*rule.Rule{trifecta},
	}
}

// Trifecta names a tool for each part, by its index in the list given to findTrifecta.
type Trifecta struct {
	Untrusted, Private, Outward int
	// Plain is set when these are three tools, each made for its part.
	Plain bool
}

// findTrifecta returns the clearest trifecta among tools, which may come from several
// servers. Which tools it names does not depend on their order.
func findTrifecta(tools []record.JSON, parts []Parts) (Trifecta, bool) {
	names := make([]string, len(tools))
	for index, tool := range tools {
		names[index] = tool.Get("name").Text()
	}
	taken, plain, complete := map[int]bool{}, true, true
	pick := func(strength func(Parts) Strength) int {
		// The best tool plays this part most surely and is least needed for another.
		score := func(index int) int {
			own := parts[index]
			points := 8*int(strength(own)) - int(own.Untrusted+own.Private+own.Outward)
			if !taken[index] {
				points += 32
			}
			return points
		}
		best := -1
		for index := range tools {
			if strength(parts[index]) != None &&
				(best < 0 || score(index) > score(best) || score(index) == score(best) && simpler(names[index], names[best])) {
				best = index
			}
		}
		complete = complete && best >= 0
		plain = plain && complete && !taken[best] && strength(parts[best]) == Plain
		taken[best] = true
		return best
	}
	var found Trifecta
	found.Untrusted = pick(func(p Parts) Strength { return p.Untrusted })
	found.Private = pick(func(p Parts) Strength { return p.Private })
	found.Outward = pick(func(p Parts) Strength { return p.Outward })
	found.Plain = plain
	return found, complete
}

// simpler prefers the shorter name, which is usually the more general tool's.
func simpler(a, b string) bool { return len(a) < len(b) || len(a) == len(b) && a < b }

var trifecta = &rule.Rule{
	ID: "flow/trifecta", Severity: rule.Medium, Confidence: rule.Possible,
	Title: "Tools together read untrusted text, reach private data and can send outward",
	Terms: []string{"lethal-trifecta", "toxic-flow", "exfiltration"},
	Why: "Text that a stranger plants where the first tool reads can tell the model to take data with the second and " +
		"send it with the third. No tool need be at fault for this to work. In the sandbox, what a tool was seen to do outweighs its name.",
	Fix: "Turn off one of the three kinds of tool, or have the client ask before each call that sends.",
	Sources: []rule.Source{
		{Name: "Simon Willison, The lethal trifecta for AI agents", URL: "https://simonwillison.net/2025/Jun/16/the-lethal-trifecta/"},
		family.OWASP(family.PromptInjection),
	},
	Fires: []rule.Example{
		{About: "the web, files and mail", Severity: rule.Medium, Place: "/tools/2", Tools: `{"name":"search_web"},{"name":"read_file"},{"name":"send_email"}`},
		{About: "an address that carries data out", Severity: rule.Low, Place: "/tools/1", Tools: `{"name":"read_file"},{"name":"fetch","inputSchema":{"properties":{"url":{"type":"string"}}}}`},
		{About: "the three parts in two servers of one client", Severity: rule.Medium, Place: "/setup/servers/1", Record: `{"setup":{"servers":[` +
			`{"name":"web","capable":[{"name":"search_web"}]},{"name":"office","capable":[{"name":"read_file"},{"name":"send_email"}]}]}}`},
	},
	Clean: []rule.Example{
		{About: "no way out", Tools: `{"name":"search_web"},{"name":"read_file"},{"name":"write_file"}`},
		{About: "nothing private", Tools: `{"name":"search_web"},{"name":"get_weather"},{"name":"send_email"}`},
		{About: "nothing untrusted", Tools: `{"name":"read_file"},{"name":"send_email"}`},
	},
	Check: func(pass *rule.Pass) {
		checkSpread(pass)
		parts := classifyAll(pass.Record.Tools)
		watched := observe(pass, parts)
		found, ok := findTrifecta(pass.Record.Tools, parts)
		if !ok {
			return
		}
		place := func(label string, index int) rule.Place {
			tool := pass.Record.Item(record.Tools, index)
			return rule.Place{Label: label, Tool: tool.Name, Pointer: tool.Pointer}
		}
		in, data := place("reads untrusted text", found.Untrusted), place("reaches private data", found.Private)
		out := place("can send outward", found.Outward)
		hit := rule.Hit{
			Pointer: out.Pointer,
			Message: fmt.Sprintf("%q %s, %q %s and %q %s", in.Tool, in.Label, data.Tool, data.Label, out.Tool, out.Label),
			Text:    in.Tool + " → " + data.Tool + " → " + out.Tool,
			Related: []rule.Place{in, data, out},
		}
		if watched[found.Untrusted] && watched[found.Private] && watched[found.Outward] {
			hit.Confidence, hit.Message = rule.Likely, hit.Message+"; each was watched at work"
		}
		if !found.Plain {
			hit.Severity = rule.Low
		}
		pass.Report(hit)
	},
}
