package saved

import (
	"slices"

	"github.com/mcpwitness/mcpwitness/record"
)

// outline is a value with the members found that tell what it is. They take one
// pass, where [record.JSON.Get] would read a whole catalog for each.
type outline struct {
	whole                                record.JSON
	format, name, inputSchema, result    record.JSON
	nextCursor, instructions, serverInfo record.JSON
	// lists holds each value that stands under a section's name, in order.
	lists map[record.Section][]record.JSON
}

func outlineOf(value record.JSON) outline {
	o, sections := outline{whole: value, lists: map[record.Section][]record.JSON{}}, record.Sections()
	for key, member := range value.Members() {
		switch key {
		case "format":
			o.format = member
		case "name":
			o.name = member
		case "inputSchema":
			o.inputSchema = member
		case "result":
			o.result = member
		case "nextCursor":
			o.nextCursor = member
		case "instructions":
			o.instructions = member
		case "serverInfo":
			o.serverInfo = member
		default:
			if section := record.Section(key); slices.Contains(sections, section) {
				o.lists[section] = append(o.lists[section], member)
			}
		}
	}
	return o
}

// list returns the last value under a section's name.
func (o outline) list(section record.Section) record.JSON {
	if lists := o.lists[section]; len(lists) > 0 {
		return lists[len(lists)-1]
	}
	return ""
}

func (o outline) looksLikeTool() bool { return o.name.Exists() && o.inputSchema.Exists() }

// unwrapped returns the result of a JSON-RPC response, and anything else as it is.
func (o outline) unwrapped() outline {
	if o.result.Exists() {
		return outlineOf(o.result)
	}
	return o
}
