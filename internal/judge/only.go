package judge

import (
	"fmt"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// CheckOnly refuses a name in options.Only that would select nothing.
func CheckOnly(options Options) error {
	if len(options.Only) == 0 {
		return nil
	}
	families := WithCustom(Families(options), options.Rules)
	for _, name := range options.Only {
		if !slices.ContainsFunc(families, func(group family.Family) bool {
			return group.Name == name || slices.ContainsFunc(group.Rules, func(candidate *rule.Rule) bool { return candidate.ID == name })
		}) {
			return fmt.Errorf("there is no rule or family named %q", name)
		}
	}
	return nil
}

func selected(group family.Family, only []string) []*rule.Rule {
	if len(only) == 0 || slices.Contains(only, group.Name) {
		return group.Rules
	}
	return slices.DeleteFunc(slices.Clone(group.Rules), func(candidate *rule.Rule) bool { return !slices.Contains(only, candidate.ID) })
}

// narrow returns the family's selected rules, and has its coverage say what
// was left out.
func narrow(group family.Family, only []string, coverage *report.Coverage) []*rule.Rule {
	rules := selected(group, only)
	switch {
	case len(rules) == len(group.Rules):
	case len(rules) == 0:
		coverage.Status, coverage.Reason = report.Skipped, "not selected"
	case coverage.Status != report.Skipped:
		coverage.Reason = Join(coverage.Reason, fmt.Sprintf("only %d of its %d rules were selected", len(rules), len(group.Rules)))
	}
	return rules
}
