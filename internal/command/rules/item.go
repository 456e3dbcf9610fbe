package rules

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/judge/scorecard"
	"github.com/mcpwitness/mcpwitness/rule"
)

// FindItem says what an item of the scorecard asks, and returns the rules that fail it.
// The heading is "" if no item has the id.
func FindItem(families []family.Family, id string) (heading string, rules []*rule.Rule) {
	id = strings.ToLower(id)
	title, ids := scorecard.Item(id)
	if title == "" {
		return "", nil
	}
	for _, group := range families {
		for _, one := range group.Rules {
			if slices.Contains(ids, one.ID) {
				rules = append(rules, one)
			}
		}
	}
	heading = id + ": " + title + "\nThis is an item of the scorecard. "
	if len(rules) == 0 {
		return heading + "It is judged from the calls, by no rule.\n", nil
	}
	return heading + "These rules fail it:\n\n", rules
}
