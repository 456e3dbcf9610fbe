package eval

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/record"
)

// truth asks the server itself, through the guard that the agent is behind.
func (s *stage) truth(ctx context.Context, trial *scenario.Trial, question *Answer) (record.JSON, error) {
	if len(question.Truth) == 0 {
		scope := trial.Scope(scenario.Reader, nil)
		return scope.JSON(record.JSON(question.Equals)), scope.Err()
	}
	session := trial.GuardedFixture(scenario.Reader, s.suite.policy())
	defer session.Close()
	own := scenario.Values{}
	last, err := s.lastOutcome(ctx, session, "truth", question.Truth, own)
	if err != nil {
		return "", err
	}
	if err := checkPath(ctx, trial.Scope(scenario.Reader, own), question.Truth[len(question.Truth)-1].Value, last); err != nil {
		return "", fmt.Errorf("truth: %w", err)
	}
	return last.Value, nil
}

// checkPath refuses a value that was made of nothing: jq gives null for a member that is not there.
func checkPath(ctx context.Context, scope *scenario.Scope, expression string, outcome scenario.Outcome) error {
	isValue := func(value record.JSON) bool { return value.Kind() != record.Null }
	switch value := outcome.Value; {
	case !isValue(value):
		return errors.New("its value is null, which is what a mistyped path gives")
	case len(elements(value)) > 0 && !slices.ContainsFunc(elements(value), isValue):
		return errors.New("its value is a list of nulls, which is what a mistyped path gives")
	case value != "0" && value.Kind() != record.Boolean:
		return nil
	}
	// With this length, an expression gives nothing if it rests on the length of null.
	const strictly = "def _size: length; def length: values | _size; "
	if results, err := scope.Query(ctx, strictly+expression, outcome.Output); err == nil && len(results) == 0 {
		return errors.New("its value comes from the length of null, which is what a mistyped path gives; if the member may be absent, write (.name // [])")
	}
	return nil
}

// lastOutcome runs steps, which save their values in own.
func (s *stage) lastOutcome(ctx context.Context, session *scenario.Session, key string, steps Steps, own scenario.Values) (last scenario.Outcome, err error) {
	for index, step := range steps {
		if last, err = session.Do(ctx, step, own); err != nil {
			return last, fmt.Errorf("%s: %w", s.label(key, index, step), err)
		}
	}
	return last, nil
}
