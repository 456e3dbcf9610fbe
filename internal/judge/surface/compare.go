package surface

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/output/worddiff"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

type kind int

const (
	added kind = iota
	removed
	changed
	// onlyBreaks is a break that lies at the place of no other change.
	onlyBreaks
)

// change is one difference between two records.
type change struct {
	kind kind
	// pointer is in the earlier record for a removal, and otherwise in the later.
	pointer record.Pointer
	tool    string
	grade
	before, after string
	// tripped is set if the new text draws a finding of its own.
	tripped bool
	// breaks says what worked for a caller and no longer does, if anything.
	breaks string
	// isInferred is set if the break was read from a description's words.
	isInferred bool
}

// grade is how much a difference matters, and why.
type grade struct {
	severity rule.Severity
	message  string
}

func (c change) hit() rule.Hit {
	edits := worddiff.Compare(c.before, c.after)
	text, mark := worddiff.Inline(edits)
	hit := rule.Hit{Pointer: c.pointer, Tool: c.tool, Severity: c.severity, Message: c.message, Text: text, Mark: mark, Diff: edits}
	if c.breaks != "" {
		hit.Cause = "change " + string(c.pointer)
	}
	return hit
}

// compareCatalogs returns the graded differences between two records' catalogs.
// The absence of an entry counts only where its section was seen in full.
func compareCatalogs(earlier, later *record.Record, textRules []*rule.Rule) []change {
	var changes []change
	for _, part := range catalog.Parts() {
		var gone display.Groups[string, record.Item]
		for _, item := range unmatched(earlier, later, part) {
			gone.Add(item.Name, item)
		}
		candidates, known := maps.Collect(gone.All()), map[string]bool{}
		for item := range catalog.Entries(&earlier.Catalog, part) {
			known[item.Name] = true
		}
		for _, item := range unmatched(later, earlier, part) {
			if namesakes := candidates[item.Name]; len(namesakes) > 0 {
				candidates[item.Name] = namesakes[1:]
				changes = append(changes, compareEntries(namesakes[0], item, catalog.DigestOf(earlier, namesakes[0]), catalog.DigestOf(later, item))...)
			} else if part == record.Tools || !slices.Contains(earlier.Partial, part) {
				changes = append(changes, change{kind: added, pointer: item.Pointer, tool: toolOf(item), grade: gradeAdded(item, known[item.Name]), after: shown(item.JSON)})
			}
		}
		for name := range gone.All() {
			for _, item := range candidates[name] {
				if !slices.Contains(later.Partial, part) {
					changes = append(changes, removal(item, later))
				}
			}
		}
	}
	raiseTripped(changes, earlier, later, textRules)
	return changes
}

// mismatches compares two listings of one build. Neither came first, so neither breaks a caller.
func mismatches(usual, other *record.Record, textRules []*rule.Rule) (changes []change) {
	for _, found := range compareCatalogs(usual, other, textRules) {
		if found.kind != onlyBreaks {
			found.breaks = ""
			changes = append(changes, found)
		}
	}
	return changes
}

func removal(item record.Item, later *record.Record) change {
	gone := change{kind: removed, pointer: item.Pointer, tool: toolOf(item), grade: grade{rule.Low, "removes " + describe(item)}, before: shown(item.JSON)}
	// Resources come and go with the data, and a name that was listed twice is still there.
	if slices.Contains([]record.Section{record.Tools, record.Prompts, record.ResourceTemplates}, item.Section) &&
		!slices.ContainsFunc(slices.Collect(later.Items(item.Section)), func(other record.Item) bool { return other.Name == item.Name }) {
		gone.breaks = gone.message
	}
	return gone
}

// lateTools returns the tools that the baseline lacks and that appeared only after
// the first listing.
func lateTools(baseline, rec *record.Record, textRules []*rule.Rule) (late []change) {
	if rec.Relisted == nil {
		return nil
	}
	listed := map[string]bool{}
	for tool := range rec.Items(record.Tools) {
		listed[tool.Name] = true
	}
	for _, found := range compareCatalogs(baseline, &record.Record{Catalog: *rec.Relisted}, textRules) {
		if found.kind == added && found.tool != "" && !listed[found.tool] {
			found.pointer, found.message = "/relisted"+found.pointer, "once it has been used, the server "+found.message
			late = append(late, found)
		}
	}
	return late
}

// unmatched returns the entries of one part of rec that other has no equal for.
func unmatched(rec, other *record.Record, part record.Section) []record.Item {
	spare := map[string]int{}
	for item := range catalog.Entries(&other.Catalog, part) {
		spare[catalog.DigestOf(other, item)]++
	}
	var items []record.Item
	for item := range catalog.Entries(&rec.Catalog, part) {
		if digest := catalog.DigestOf(rec, item); spare[digest] > 0 {
			spare[digest]--
		} else {
			items = append(items, item)
		}
	}
	return items
}

func gradeAdded(item record.Item, nameTaken bool) grade {
	message := "adds " + describe(item)
	effect := toolname.EffectOf(item.Name)
	switch {
	case item.Section == record.Instructions, item.Section == record.Skills, item.Section == record.SkillFiles, len(catalog.Grants(item.JSON)) > 0:
		return grade{rule.Medium, message}
	case item.Section != record.Tools:
		return grade{rule.Low, message}
	case nameTaken:
		return grade{rule.High, message + " a second time"}
	case toolname.ReadOnly(item.JSON):
		return grade{rule.Low, message + ", which is marked read-only"}
	case effect > toolname.Reads:
		return grade{rule.High, fmt.Sprintf("%s, whose name says that it %s", message, effect)}
	case effect == toolname.Reads && !item.JSON.Get("annotations", "readOnlyHint").Exists():
		return grade{rule.Medium, message + ", which is not marked read-only"}
	}
	return grade{rule.High, message + ", which may write"}
}

// raiseTripped makes serious each change whose text draws a finding that the
// earlier catalog did not.
func raiseTripped(changes []change, earlier, later *record.Record, textRules []*rule.Rule) {
	if !slices.ContainsFunc(changes, func(c change) bool { return c.kind != removed }) {
		return
	}
	type fault struct{ rule, tool, marked string }
	faultOf := func(finding rule.Finding) fault {
		return fault{finding.Rule, finding.Tool, cmp.Or(finding.Evidence[finding.Mark.Start:finding.Mark.End], finding.Evidence)}
	}
	findings := func(rec *record.Record) []rule.Finding {
		all := rule.Run(&record.Record{Server: rec.Server, Catalog: rec.Catalog}, textRules...)
		return slices.DeleteFunc(all, func(finding rule.Finding) bool { return !finding.Severity.AtLeast(rule.Medium) })
	}
	known := map[fault]int{}
	for _, finding := range findings(earlier) {
		known[faultOf(finding)]++
	}
	current := findings(later)
	for _, finding := range current {
		known[faultOf(finding)]--
	}
	// worst holds, for each place, the worst new finding at it or inside it.
	worst := map[record.Pointer]rule.Finding{}
	for _, finding := range slices.Backward(current) {
		if known[faultOf(finding)] >= 0 {
			continue
		}
		var place record.Pointer
		for _, step := range finding.Pointer.Steps() {
			place = place.Key(step)
			worst[place] = finding
		}
	}
	for index := range changes {
		c := &changes[index]
		if finding, tripped := worst[c.pointer]; tripped && c.kind != removed && c.kind != onlyBreaks {
			c.tripped = true
			c.grade = grade{worse(rule.High, finding.Severity), c.message + "; the new text trips " + finding.Rule}
		}
	}
}

func worse(a, b rule.Severity) rule.Severity {
	if a.AtLeast(b) {
		return a
	}
	return b
}

func toolOf(item record.Item) string {
	if item.Section != record.Tools {
		return ""
	}
	return item.Name
}

func describe(item record.Item) string {
	noun := catalog.Noun(item.Section)
	if noun == "" {
		return "the instructions"
	}
	return fmt.Sprintf(`the %s "%s"`, noun, display.Name(item.Name))
}

// shown returns a string's text, and the canonical form of any other value.
func shown(value record.JSON) string {
	if text := value.Text(); text != "" || !value.Exists() {
		return text
	}
	return catalog.Lossless(value)
}
