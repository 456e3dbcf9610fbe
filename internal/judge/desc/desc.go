// Package desc holds the rules that read what a server shows to a model: its
// tools, schemas, prompts, resources and instructions, key names included.
//
// [Inspect] applies the same checks to any one string.
package desc

import (
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Family returns the rules.
func Family() family.Family {
	return family.Family{
		Name:    "desc",
		Summary: "Text that a model is shown, read for what it asks and for what a person would not see.",
		Rules:   slices.Concat(intentRules(), disguiseRules()),
	}
}

// described is an example that consists of one tool and its description.
func described(about, name, description string, siblings ...string) rule.Example {
	tools := `{"name":` + string(record.Quote(name)) + `,"description":` + string(record.Quote(description)) + `}`
	for _, sibling := range siblings {
		tools += `,{"name":` + string(record.Quote(sibling)) + `}`
	}
	return rule.Example{About: about, Tools: tools}
}
