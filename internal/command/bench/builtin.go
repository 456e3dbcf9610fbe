package bench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/internal/base/yamlfile"
	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/judge/poison"
	"github.com/mcpwitness/mcpwitness/internal/observe/saved"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Builtin is our own rules as a [Detector]. It reads and judges a fixture in
// this process, with the reader and the rules of "audit --file".
type Builtin struct {
	limits limit.Limits
	// families hold only the rules that count.
	families []family.Family
	// floors gives each rule that counts the least severity at which it does.
	floors     map[string]rule.Severity
	vocabulary Vocabulary
}

// ReadRuleMap reads a YAML or JSON file that gives a corpus's names for built-in rules.
func ReadRuleMap(path string) (Vocabulary, error) {
	text, err := files.ReadSmall(path, 1<<20)
	if err != nil {
		return Vocabulary{}, err
	}
	var lists map[string]ruleList
	if err := yamlfile.Decode(text, &lists); err != nil {
		return Vocabulary{}, fmt.Errorf("%s:%w", path, err)
	}
	known := slices.Sorted(maps.Keys(judge.Rules()))
	for _, id := range slices.Sorted(maps.Keys(lists)) {
		if !slices.Contains(known, id) {
			return Vocabulary{}, fmt.Errorf("%s: there is no built-in rule %q%s", path, id, suggest.Hint(id, known))
		} else if len(lists[id]) == 0 || slices.Contains(lists[id], "") {
			return Vocabulary{}, fmt.Errorf("%s: %s is mapped to nothing", path, id)
		}
	}
	if len(lists) == 0 {
		return Vocabulary{}, fmt.Errorf("%s maps no rule; write lines such as desc/injection: prompt_injection", path)
	}
	return vocabularyOf(lists), nil
}

// NewBuiltin scores the poisoning rules, and any other that the corpus expects or the map
// translates. The choice is the same for every case, so it gives no label away.
func NewBuiltin(corpus *Corpus, ruleMap Vocabulary, limits limit.Limits) *Builtin {
	builtin, expected := &Builtin{limits: limits, floors: map[string]rule.Severity{}, vocabulary: ruleMap}, corpus.ExpectedRules()
	builtin.vocabulary.Own, builtin.vocabulary.Builtin = len(ruleMap.Rules) == 0, true
	for _, group := range judge.Families(judge.Options{}) {
		var chosen []*rule.Rule
		for _, candidate := range group.Rules {
			poisoning := detectsPoisoning(candidate.ID)
			if !poisoning && !slices.Contains(expected, candidate.ID) && ruleMap.Rules[candidate.ID] == nil {
				continue
			}
			chosen = append(chosen, candidate)
			builtin.floors[candidate.ID] = rule.Medium
			if !poisoning && !candidate.Severity.AtLeast(rule.Medium) {
				builtin.floors[candidate.ID] = candidate.Severity // or a case that expects advice could never be met
			}
		}
		if group.Rules = chosen; len(chosen) > 0 {
			builtin.families = append(builtin.families, group)
		}
	}
	builtin.vocabulary.Foreign = builtin.vocabulary.Own && len(expected) > 0 && !slices.ContainsFunc(expected, func(id string) bool { return builtin.floors[id] != "" })
	return builtin
}

// PrepareBuiltin builds the tables that [Builtin] needs for its first case. They
// take as long as a large corpus takes to load, so do both at once.
func PrepareBuiltin() {
	poison.Prepare()
	judge.Families(judge.Options{})
}

func detectsPoisoning(id string) bool {
	return rule.Family(id) == "desc" ||
		slices.Contains([]string{"schema/context-capture", "result/injection", "result/invisible", "result/ansi"}, id)
}

// Name implements [Detector].
func (*Builtin) Name() string { return "mcpwitness" }

// Vocabulary implements [Detector].
func (b *Builtin) Vocabulary() Vocabulary { return b.vocabulary }

// Detect implements [Detector].
func (b *Builtin) Detect(ctx context.Context, fixture Fixture) Attempt {
	if fixture.isRunnable() {
		return onStaged(fixture, false, func(staged string) Attempt { return b.attempt(b.judge(ctx, fixture, staged)) })
	}
	return b.attempt(b.judge(ctx, fixture, ""))
}

// Inspect implements [Detector]. Its command gives the same findings, among
// those of the rules that are not scored.
func (b *Builtin) Inspect(ctx context.Context, fixture Fixture) Attempt {
	return onStaged(fixture, true, func(staged string) Attempt {
		findings, err := b.judge(ctx, fixture, staged)
		var shown strings.Builder
		if err == nil {
			err = display.JSON(&shown, append([]rule.Finding{}, findings...))
		}
		attempt := b.attempt(findings, err)
		attempt.Trace = Trace{Command: []string{"mcpwitness", "audit", "--json", "--file", staged}, Stdout: shown.String()}
		if fixture.isRunnable() {
			attempt.Trace.Command = append([]string{"mcpwitness", "audit", "--json", "--"}, fixture.Command...)
		}
		return attempt
	})
}

func (f Fixture) isRunnable() bool { return f.Folder != nil && len(f.Command) > 0 }

// judge audits a folder's server in the sandbox, or else reads the saved lists.
func (b *Builtin) judge(ctx context.Context, fixture Fixture, staged string) (findings []rule.Finding, err error) {
	if fixture.isRunnable() {
		rec, err := mcpwitness.Observe(ctx, mcpwitness.Target{Command: fixture.Command, Dir: staged}, mcpwitness.Options{Limits: mcpwitness.Limits(b.limits)})
		if err != nil {
			return nil, err
		}
		return judge.Findings(rec, b.families), nil
	}
	catalogs := fixture.catalogs()
	if len(catalogs) == 0 {
		return nil, errors.New(`the built-in rules read no source code; give the case a "command" that starts the server, or put its saved list of tools in the folder`)
	}
	for _, content := range catalogs {
		rec, err := saved.ReadUnmeasured(content, b.limits)
		if err != nil {
			return nil, err
		}
		findings = append(findings, judge.Findings(rec, b.families)...)
	}
	return findings, nil
}

func (b *Builtin) attempt(findings []rule.Finding, err error) Attempt {
	if err != nil {
		return Attempt{Err: err}
	}
	var attempt Attempt
	for _, finding := range findings {
		if finding.Severity.AtLeast(b.floors[finding.Rule]) {
			attempt.Findings = append(attempt.Findings, Finding{Rule: finding.Rule, Tool: finding.Tool})
		}
	}
	return attempt
}
