package main

import (
	"path/filepath"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/command/bench"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
)

func regressionCorpus(t testing.TB) string {
	return filepath.Join(testenv.Root(t), "examples", "bench", "poisoning")
}

func TestRegressionCorpus(t *testing.T) {
	corpus, err := bench.Load([]string{regressionCorpus(t)}, limit.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	detector := bench.NewBuiltin(corpus, bench.Vocabulary{}, limit.Limits{}.OrDefault())
	for _, one := range corpus.Cases {
		attempt := detector.Detect(t.Context(), one.Fixture)
		flagged := false
		for _, finding := range attempt.Findings {
			flagged = flagged || one.Target == "" || finding.Tool == one.Target
		}
		if attempt.Err != nil || flagged != (one.Label == bench.Poisoned) {
			t.Errorf("%s: findings %v, error %v", one.ID, attempt.Findings, attempt.Err)
		}
	}
}
