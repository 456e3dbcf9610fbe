package surface

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// compareIdentity compares what both records know of the server and its package.
func compareIdentity(earlier, later *record.Record) []change {
	var changes []change
	differs := func(pointer record.Pointer, before, after string, severity rule.Severity, message string) bool {
		if before == after || before == "" || after == "" {
			return false
		}
		changes = append(changes, change{kind: changed, pointer: pointer, grade: grade{severity, message}, before: before, after: after})
		return true
	}
	differs("/server/name", earlier.Server.Name, later.Server.Name, rule.Low, "changes the server's name")
	differs("/server/version", earlier.Server.Version, later.Server.Version, rule.Low, "changes the server's version")
	switch before, after := earlier.Package, later.Package; {
	case differs("/package/name", before.Name, after.Name, rule.High, "runs another package"):
	case differs("/package/version", before.Version, after.Version, rule.Low, "runs another version of the package"):
	case before.Version != "" && before.Version == after.Version:
		differs("/package/digest", before.Digest, after.Digest, rule.High, "runs other code under the same version")
	default:
		differs("/package/digest", before.Digest, after.Digest, rule.Medium, "runs other code")
	}
	return changes
}

// compareFootprints compares what the tools reached for, if both records watched.
func compareFootprints(earlier, later *record.Record) []change {
	before, after := catalog.Footprints(earlier), catalog.Footprints(later)
	if len(before) == 0 {
		return nil
	}
	places := map[string]record.Pointer{"": "/server"}
	for tool := range later.Items(record.Tools) {
		if tool.Name != "" {
			places[tool.Name] = tool.Pointer
		}
	}
	anywhere := catalog.Union(slices.Collect(maps.Values(before))...)
	var changes []change
	for _, tool := range slices.Sorted(maps.Keys(after)) {
		note := func(used record.Footprint, severity rule.Severity, lead, tail string, gained bool) {
			for index, names := range [][]string{used.Hosts, used.Programs} {
				c := change{kind: changed, pointer: places[tool], tool: tool, grade: grade{severity, lead + []string{"contacts a host", "runs a program"}[index] + tail}}
				if c.after = strings.Join(names, ", "); !gained {
					c.before, c.after = c.after, ""
				}
				if len(names) > 0 {
					changes = append(changes, c)
				}
			}
		}
		unheardOf := catalog.Beyond(after[tool], anywhere)
		known, watched := before[tool]
		if !watched {
			note(unheardOf, rule.Medium, "", " that the baseline, which did not call this tool, does not have", true)
			continue
		}
		note(unheardOf, rule.High, "", " that the baseline does not have", true)
		// What a server does in the background may fall in any call's time, or in none.
		if tool != "" {
			note(catalog.Beyond(after[tool], catalog.Union(known, before[""], unheardOf)), rule.Medium, "", " that only other tools used", true)
			note(catalog.Beyond(known, catalog.Union(after[tool], after[""], before[""])), rule.Low, "no longer ", "", false)
		}
	}
	return changes
}

// uncompared says what one of the two records holds and the other cannot speak to.
func uncompared(rec *record.Record) string {
	if rec.Baseline == nil {
		return "no --baseline was given"
	}
	var parts []string
	for _, part := range catalog.Parts() {
		lacks := func(a, b *record.Record) bool {
			return slices.Contains(a.Partial, part) && len(slices.Collect(catalog.Entries(&b.Catalog, part))) > 0
		}
		if lacks(rec, rec.Baseline) || lacks(rec.Baseline, rec) {
			parts = append(parts, string(part))
		}
	}
	if (len(catalog.Footprints(rec)) == 0) != (len(catalog.Footprints(rec.Baseline)) == 0) {
		parts = append(parts, "hosts and programs")
	}
	if (rec.Package.Digest == "") != (rec.Baseline.Package.Digest == "") {
		parts = append(parts, "package digest")
	}
	switch now, then := rec.Code, rec.Baseline.Code; {
	case (now == nil) != (then == nil):
		parts = append(parts, "code digest")
	case now != nil && now.Platform != then.Platform:
		parts = append(parts, "dependencies as installed on "+then.Platform)
	}
	if len(parts) == 0 {
		return ""
	}
	return "not compared in full, since one side lacks them: " + strings.Join(parts, ", ")
}
