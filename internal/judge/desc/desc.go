// Package desc holds the rules that read what a server shows to a model: its
// tools, schemas, prompts, resources and instructions, key names included.
//
// [Inspect] applies the same checks to any one string.
package desc

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/judge/poison"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Family returns the rules.
func Family() family.Family { return With(nil) }

// With returns the rules as they judge with another model, which is
// how one is evaluated. With nil they use the one that ships.
func With(model poison.Model) family.Family {
	surveyed := rule.Share(func(pass *rule.Pass) *survey { return newSurvey(pass.Record, model) })
	rules := slices.Concat(intentRules(), disguiseRules())
	for _, one := range rules {
		kind := Kind(strings.TrimPrefix(one.ID, "desc/"))
		one.Check = func(pass *rule.Pass) {
			for _, hit := range surveyed.Of(pass).hits[kind] {
				pass.Report(hit)
			}
		}
	}
	return family.Family{
		Name:    "desc",
		Summary: "Text that a model is shown, read for what it asks and for what a person would not see.",
		Rules:   rules,
	}
}

// described is an example that consists of one tool and its description.
func described(about, name, description string, siblings ...string) rule.Example {
	tools := []string{`{"name":` + string(record.Quote(name)) + `,"description":` + string(record.Quote(description)) + `}`}
	for _, sibling := range siblings {
		tools = append(tools, `{"name":`+string(record.Quote(sibling))+`}`)
	}
	return rule.Example{About: about, Tools: strings.Join(tools, ",")}
}
