package bench

import (
	"cmp"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/base/statistics"
)

// table is scores to compare, with the detectors on neighbouring rows. An empty
// Heading means that the rows have no names, and that it is no breakdown.
type table struct {
	Title, Heading string
	Rows           []row
}

type row struct {
	Name, Detector string
	Score          *Score
}

// Precision is empty for a group with one label, where it could only be 0% or 100%.
func (r row) Precision() statistics.Proportion {
	if r.Score.Recall.Of == 0 || r.Score.FalseAlarms.Of == 0 {
		return statistics.Proportion{}
	}
	return r.Score.Precision
}

// tables returns those that have a score.
func (r *Report) tables() []table {
	var tables []table
	add := func(title, heading string, rowsOf func(*Result) []row) {
		var rows []row
		for index := range r.Detectors {
			for _, one := range rowsOf(&r.Detectors[index]) {
				if one.Detector = r.Detectors[index].Name; one.Score != nil {
					rows = append(rows, one)
				}
			}
		}
		slices.SortStableFunc(rows, func(a, b row) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Score.Unit, b.Score.Unit))
		})
		if len(rows) > 0 {
			tables = append(tables, table{title, heading, rows})
		}
	}
	add("Without rule names", "", func(result *Result) []row { return []row{{Score: result.Cases}, {Score: result.Tools}} })
	add("With rule names", "", func(result *Result) []row { return []row{{Score: result.Rules}} })
	add("By source", "source", func(result *Result) []row { return groupRows(result.BySource) })
	add("By kind", "kind", func(result *Result) []row { return groupRows(result.ByKind) })
	add("By rule, as if it were the only one", "rule", func(result *Result) []row {
		return ruleRows(result.ByRule, func(scores RuleScores) *Score { return scores.Alone })
	})
	add("By rule, against the cases that expect it", "rule", func(result *Result) []row {
		return ruleRows(result.ByRule, func(scores RuleScores) *Score { return scores.Named })
	})
	return tables
}

func groupRows(groups []Group) []row {
	var rows []row
	for _, group := range groups {
		for _, score := range []*Score{group.Cases, group.Tools, group.Rules} {
			rows = append(rows, row{Name: group.Name, Score: score})
		}
	}
	return rows
}

func ruleRows(rules []RuleScores, pick func(RuleScores) *Score) []row {
	var rows []row
	for _, scores := range rules {
		rows = append(rows, row{Name: scores.Rule, Score: pick(scores)})
	}
	return rows
}
