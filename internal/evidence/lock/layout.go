package lock

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/record"
)

// deepestIndent bounds the layout: indenting all of a value that a server nested
// on purpose would make it hundreds of times larger.
const deepestIndent = 16

type line struct {
	key   string
	value record.JSON
}

// layOut writes compact JSON with one member or element to a line, so that a
// line-by-line diff shows just what changed.
func layOut(out *strings.Builder, value record.JSON, depth int, inDefinition bool) {
	var lines []line
	if depth < deepestIndent {
		for key, member := range value.Members() {
			lines = append(lines, line{key, member})
		}
		for _, element := range value.Elements() {
			lines = append(lines, line{value: element})
		}
	}
	if len(lines) == 0 {
		out.WriteString(string(value))
		return
	}
	if inDefinition {
		slices.SortStableFunc(lines, func(a, b line) int { return prominence(b.key) - prominence(a.key) })
	}
	indent := "\n" + strings.Repeat("  ", depth)
	separator := string(value[:1])
	for _, line := range lines {
		out.WriteString(separator + indent + "  ")
		if value.Kind() == record.Object {
			out.WriteString(string(record.Quote(line.key)) + ": ")
		}
		layOut(out, line.value, depth+1, inDefinition || line.key == "definition")
		separator = ","
	}
	out.WriteString(indent + string(value[len(value)-1:]))
}

// prominence lifts what a reviewer reads first above the alphabetical rest.
func prominence(key string) int {
	return slices.Index([]string{"description", "type", "title", "name"}, key)
}
