package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/mcpwitness/mcpwitness/internal/judge/poison"
	"github.com/mcpwitness/mcpwitness/rule"
)

// earnings is what one pattern does for the samples that it matches.
type earnings struct {
	// attacks and published count the matches in attacks, and in other people's honest text.
	attacks, published int
	// caught and alarms count the attacks and the honest samples that are flagged only with it.
	caught, alarms int
	// named counts the attacks that it gets reported under another rule or in other words.
	named int
}

// weighPatterns judges each sample again without each pattern that it matches.
// Matches are counted everywhere, and verdicts only where the model was not trained.
func weighPatterns(samples []sample, model poison.Model) map[string]earnings {
	all, rules := map[string]earnings{}, rulesWith(model)
	for i := range samples {
		one := &samples[i]
		if one.isSpare || one.part == test {
			continue
		}
		flagged := sync.OnceValue(func() *rule.Finding { return flagging(one, rules) })
		for _, pattern := range one.patterns() {
			earned := all[pattern]
			switch {
			case one.hostile:
				earned.attacks++
			case !strings.HasPrefix(one.set, "own"):
				earned.published++
			}
			if one.part != training {
				with, without := flagged(), flagging(one, rulesWith(poison.Without{Model: model, Pattern: pattern}))
				switch {
				case with == nil:
				case without == nil && one.hostile:
					earned.caught++
				case without == nil:
					earned.alarms++
				case one.hostile && (with.Rule != without.Rule || with.Message != without.Message):
					earned.named++
				}
			}
			all[pattern] = earned
		}
	}
	return all
}

func (s *sample) patterns() (patterns []string) {
	for text, setting := range s.texts() {
		for passage := range poison.Passages(text, setting) {
			for _, origin := range passage.Origins {
				patterns = append(patterns, origin.Patterns()...)
			}
		}
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

func reportEarnings(out io.Writer, all map[string]earnings) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "attacks\tpublished\tcaught\talarms\tnamed\tpattern")
	for _, pattern := range poison.Patterns() {
		one := all[pattern]
		fmt.Fprintf(table, "%d\t%d\t%d\t%d\t%d\t%s\n", one.attacks, one.published, one.caught, one.alarms, one.named, pattern)
	}
	return table.Flush()
}
