package eval

import "testing"

func resultOf(runs, passed, leastCalls, mostCalls int) *Result {
	result := &Result{}
	for index := range runs {
		attempt := Attempt{Outcome: Failed, Calls: leastCalls}
		if index < passed {
			attempt.Outcome = Passed
		}
		result.Attempts = append(result.Attempts, attempt)
	}
	result.Attempts[0].Calls = mostCalls
	result.Attempts = append(result.Attempts, Attempt{Outcome: HarnessError, Calls: 99})
	result.tally()
	return result
}

func TestGaps(t *testing.T) {
	for name, c := range map[string]struct {
		before, after *Result
		measure       string
		hint          bool
	}{
		"ranges touch":          {before: resultOf(10, 10, 2, 4), after: resultOf(10, 9, 4, 9)},
		"all or none, of three": {before: resultOf(3, 3, 1, 1), after: resultOf(3, 0, 1, 1)},
		"few runs":              {resultOf(10, 10, 2, 4), resultOf(9, 9, 5, 9), "calls", true},
		"enough runs":           {resultOf(10, 10, 5, 9), resultOf(10, 10, 2, 4), "calls", false},
		"passes":                {resultOf(10, 10, 1, 1), resultOf(10, 1, 1, 1), passes, false},
	} {
		found := gaps(c.before, c.after)
		if c.measure == "" && len(found) > 0 || c.measure != "" && (len(found) != 1 || found[0].Measure != c.measure || found[0].Hint != c.hint) {
			t.Errorf("%s: %+v", name, found)
		}
	}
}
