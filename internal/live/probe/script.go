package probe

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
)

// script returns what one writer does after the file's own set-up, for a reader who lacks the file.
func (p *Probe) script(shared []scenario.Step) (script []record.ExperimentStep) {
	add := func(role string, steps ...scenario.Step) {
		for _, step := range slices.DeleteFunc(slices.Clone(steps), func(step scenario.Step) bool { return !step.Exists() }) {
			next := record.ExperimentStep{Role: role, Tool: step.Tool, Arguments: record.JSON(step.Arguments), Check: step.JQ}
			if step.Tool == "" {
				next.Other = step.String()
			}
			script = append(script, next)
		}
	}
	add("setup", slices.Concat(shared, p.Setup)...)
	add("seed", p.Seed)
	add("before", p.Before...)
	add("write", p.Write)
	add("steps", p.Steps...)
	add("read", p.Read)
	return script
}

// subject names what the write stores: the argument that holds its ${ID} or, where that
// name would fit anything, what the tool is named for.
func (p *Probe) subject() string {
	const general toolname.Vocabulary = "id name title key value text content body item items data input"
	for passage := range record.JSON(p.Write.Arguments).Passages("") {
		for _, name := range slices.Backward(passage.Pointer.Steps()) {
			words := toolname.Words(name)
			if strings.Contains(passage.Text, "${ID}") && strings.Trim(name, "0123456789") != "" && !general.HasLast(words) {
				return strings.Join(words, " ")
			}
		}
	}
	return strings.Join(slices.DeleteFunc(toolname.Words(p.Write.Tool), toolname.IsVerb), " ")
}
