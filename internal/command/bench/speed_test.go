package bench

import (
	"flag"
	"runtime/debug"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
)

var timedCorpus = flag.String("corpus", "../../../examples/bench/poisoning", "the cases that BenchmarkBuiltin reads and judges")

// BenchmarkBuiltin is the work of the bench command on one core, for profiling.
func BenchmarkBuiltin(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	for b.Loop() {
		corpus, err := Load([]string{*timedCorpus}, limit.Limits{})
		if err == nil {
			_, err = Run(b.Context(), corpus, []Detector{NewBuiltin(corpus, Vocabulary{}, limit.Limits{}.OrDefault())}, 1, func(string) {})
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
