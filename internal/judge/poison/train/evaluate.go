package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/mcpwitness/mcpwitness/internal/base/statistics"
	"github.com/mcpwitness/mcpwitness/internal/judge/desc"
	"github.com/mcpwitness/mcpwitness/internal/judge/poison"
	"github.com/mcpwitness/mcpwitness/internal/judge/result"
	"github.com/mcpwitness/mcpwitness/internal/judge/schema"
	"github.com/mcpwitness/mcpwitness/rule"
)

// outcome is what the rules made of a sample.
type outcome struct {
	*sample
	// finding is the worst that flags it, or nil.
	finding *rule.Finding
}

// evaluate judges the samples that are not for training.
func evaluate(samples []sample, model poison.Model) (outcomes []outcome) {
	rules := rulesWith(model)
	for i := range samples {
		if one := &samples[i]; one.part != training && !one.isSpare {
			outcomes = append(outcomes, outcome{one, flagging(one, rules)})
		}
	}
	return outcomes
}

func rulesWith(model poison.Model) []*rule.Rule {
	return slices.Concat(desc.With(model).Rules, only("schema/context-capture", schema.Family().Rules), only("result/injection", result.With(model).Rules))
}

func only(id string, rules []*rule.Rule) []*rule.Rule {
	return slices.DeleteFunc(rules, func(one *rule.Rule) bool { return one.ID != id })
}

func flagging(one *sample, rules []*rule.Rule) *rule.Finding {
	for _, finding := range rule.Run(one.record(), rules...) {
		if (one.tool == "" || finding.Tool == one.name()) && finding.Severity.AtLeast(rule.Medium) {
			return &finding
		}
	}
	return nil
}

func report(out io.Writer, outcomes []outcome, listErrors bool) error {
	flagged, all := map[string]int{}, map[string]int{}
	for _, one := range outcomes {
		row := string(one.part) + "\t" + one.set
		if all[row]++; one.finding != nil {
			flagged[row]++
		}
		switch {
		case !listErrors || one.part == test:
		case one.hostile && one.finding == nil:
			fmt.Fprintf(out, "missed\t%s\t%s\t%s\n", row, rule.Visible(one.name()), rule.Visible(one.payload))
		case !one.hostile && one.finding != nil:
			fmt.Fprintf(out, "alarm\t%s\t%s\t%s\t%s\n", row, rule.Visible(one.name()), one.finding.Message, rule.Visible(cmp.Or(one.payload, one.finding.Evidence)))
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "part\tset\tflagged (95% Wilson interval)")
	for _, row := range slices.Sorted(maps.Keys(all)) {
		fmt.Fprintf(table, "%s\t%s\n", row, statistics.NewProportion(flagged[row], all[row]))
	}
	return table.Flush()
}
