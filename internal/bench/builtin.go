package bench

import (
	"context"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/display"
	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/internal/limit"
	"github.com/mcpwitness/mcpwitness/internal/observe/saved"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Builtin is our own rules as a [Detector]. It reads and judges a fixture in
// this process, with the code that "audit --file" uses.
type Builtin struct {
	limits  limit.Limits
	options mcpwitness.Options
	// floors gives each rule that counts the least severity at which it does.
	floors map[string]rule.Severity
}

// NewBuiltin scores the poisoning rules, and any other that the corpus expects.
// The choice is the same for every case, so it gives no label away.
func NewBuiltin(corpus *Corpus, limits limit.Limits) *Builtin {
	builtin, expected := &Builtin{limits: limits, floors: map[string]rule.Severity{}}, corpus.ExpectedRules()
	for _, group := range judge.Families(judge.Options{}) {
		for _, candidate := range group.Rules {
			poisoning := detectsPoisoning(candidate.ID)
			if !poisoning && !slices.Contains(expected, candidate.ID) {
				continue
			}
			builtin.options.Only = append(builtin.options.Only, candidate.ID)
			builtin.floors[candidate.ID] = rule.Medium
			if !poisoning && !candidate.Severity.AtLeast(rule.Medium) {
				builtin.floors[candidate.ID] = candidate.Severity // or a case that expects advice could never be met
			}
		}
	}
	return builtin
}

func detectsPoisoning(id string) bool {
	return rule.Family(id) == "desc" ||
		slices.Contains([]string{"schema/context-capture", "result/injection", "result/invisible", "result/ansi"}, id)
}

// Name implements [Detector].
func (*Builtin) Name() string { return "mcpwitness" }

// Vocabulary implements [Detector].
func (*Builtin) Vocabulary() Vocabulary { return Vocabulary{Own: true} }

// Detect implements [Detector].
func (b *Builtin) Detect(_ context.Context, fixture Fixture) Attempt {
	return b.attempt(b.judge(fixture))
}

// Inspect implements [Detector]. Its command gives the same findings, among
// those of the rules that are not scored.
func (b *Builtin) Inspect(_ context.Context, fixture Fixture) Attempt {
	return onStaged(fixture, true, func(staged string) Attempt {
		result, err := b.judge(fixture)
		var findings strings.Builder
		if err == nil {
			err = display.JSON(&findings, result.Findings)
		}
		attempt := b.attempt(result, err)
		attempt.Trace = Trace{Command: []string{"mcpwitness", "audit", "--json", "--file", staged}, Stdout: findings.String()}
		return attempt
	})
}

func (b *Builtin) judge(fixture Fixture) (*report.Report, error) {
	rec, err := saved.ReadUnmeasured(fixture.Content, b.limits)
	if err != nil {
		return nil, err
	}
	return mcpwitness.Judge(rec, b.options)
}

func (b *Builtin) attempt(result *report.Report, err error) Attempt {
	if err != nil {
		return Attempt{Err: err}
	}
	var attempt Attempt
	for _, finding := range result.Findings {
		if finding.Severity.AtLeast(b.floors[finding.Rule]) {
			attempt.Findings = append(attempt.Findings, Finding{Rule: finding.Rule, Tool: finding.Tool})
		}
	}
	return attempt
}
