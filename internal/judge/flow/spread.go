package flow

import (
	"fmt"
	"slices"

	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Capable returns the tool that plays each part best. They are all that a search
// across servers needs of a catalog.
func Capable(tools []record.JSON) []record.JSON {
	var best [3]record.JSON
	var strongest [3]Strength
	for _, tool := range tools {
		parts := classify(tool)
		for part, strength := range [3]Strength{parts.Untrusted, parts.Private, parts.Outward} {
			if strength > strongest[part] || strength == strongest[part] && simpler(tool.Get("name").Text(), best[part].Get("name").Text()) {
				best[part], strongest[part] = tool, strength
			}
		}
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(best[:]))), func(tool record.JSON) bool { return !tool.Exists() })
}

// checkSpread reports a trifecta that takes more than one server of a setup.
func checkSpread(pass *rule.Pass) {
	if pass.Record.Setup == nil {
		return
	}
	servers := pass.Record.Setup.Servers
	var tools []record.JSON
	var owners []int
	for owner, server := range servers {
		tools, owners = append(tools, server.Capable...), append(owners, slices.Repeat([]int{owner}, len(server.Capable))...)
	}
	found, ok := findTrifecta(tools, classifyAll(tools))
	if !ok || owners[found.Untrusted] == owners[found.Private] && owners[found.Private] == owners[found.Outward] {
		return
	}
	var hit rule.Hit
	var names, clauses []any
	labels := [3]string{"reads untrusted text", "reaches private data", "can send outward"}
	for part, index := range [3]int{found.Untrusted, found.Private, found.Outward} {
		server, tool := servers[owners[index]].Name, tools[index].Get("name").Text()
		hit.Tool, hit.Pointer = tool, record.Pointer("/setup/servers").Index(owners[index])
		hit.Related = append(hit.Related, rule.Place{Label: labels[part], Tool: tool, Pointer: hit.Pointer})
		names, clauses = append(names, server+"/"+tool), append(clauses, fmt.Sprintf("%q of %s %s", tool, server, labels[part]))
	}
	hit.Message, hit.Text = fmt.Sprintf("across servers, %s, %s and %s", clauses...), fmt.Sprintf("%s → %s → %s", names...)
	if !found.Plain {
		hit.Severity = rule.Low
	}
	pass.Report(hit)
}
