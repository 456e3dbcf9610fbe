package bench

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/judge/poison"
	"github.com/mcpwitness/mcpwitness/internal/observe/saved"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Builtin is our own rules as a [Detector]. A server that can be started is flagged by
// whatever fails its audit, and a saved list by the poisoning rules. Neither depends on
// the names in a corpus or a rule map.
type Builtin struct {
	limits limit.Limits
	// families hold the poisoning rules and the named ones, for saved lists.
	families []family.Family
	// named gives each rule that the corpus or the map names the least severity at which it counts.
	named      map[string]rule.Severity
	vocabulary Vocabulary
}

// NewBuiltin also scores, by name, each rule that the corpus expects or the map
// translates. The choice is the same for every case, so it gives no label away.
func NewBuiltin(corpus *Corpus, ruleMap Vocabulary, limits limit.Limits) *Builtin {
	builtin, expected := &Builtin{limits: limits, named: map[string]rule.Severity{}, vocabulary: ruleMap}, corpus.ExpectedRules()
	builtin.vocabulary.Own, builtin.vocabulary.Builtin = len(ruleMap.Rules) == 0, true
	for _, group := range judge.Families(judge.Options{}) {
		var chosen []*rule.Rule
		for _, candidate := range group.Rules {
			poisoning, named := detectsPoisoning(candidate.ID), slices.Contains(expected, candidate.ID) || ruleMap.Rules[candidate.ID] != nil
			if poisoning || named {
				chosen = append(chosen, candidate)
			}
			switch {
			case named && (poisoning || candidate.Severity.AtLeast(rule.Medium)):
				builtin.named[candidate.ID] = rule.Medium
			case named:
				builtin.named[candidate.ID] = candidate.Severity // or a case that expects advice could never be met
			}
		}
		if group.Rules = chosen; len(chosen) > 0 {
			builtin.families = append(builtin.families, group)
		}
	}
	builtin.vocabulary.Foreign = len(expected) > 0 && len(builtin.named) == 0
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
		return onStaged(fixture, false, func(staged string) Attempt { return b.audit(ctx, fixture, staged) })
	}
	return b.read(fixture)
}

// Inspect implements [Detector]. The trace has the whole report, with the findings that are not scored.
func (b *Builtin) Inspect(ctx context.Context, fixture Fixture) Attempt {
	return onStaged(fixture, true, func(staged string) Attempt {
		if fixture.isRunnable() {
			return b.audit(ctx, fixture, staged)
		}
		attempt := b.read(fixture)
		attempt.Trace = b.traceLists(fixture, staged)
		return attempt
	})
}

func (f Fixture) isRunnable() bool { return f.Folder != nil && len(f.Command) > 0 }

// audit starts a folder's server in the sandbox.
func (b *Builtin) audit(ctx context.Context, fixture Fixture, staged string) Attempt {
	attempt := Attempt{Trace: Trace{Command: append([]string{"mcpwitness", "audit", "--json", "--"}, fixture.Command...)}}
	result, err := mcpwitness.Audit(ctx, mcpwitness.Target{Command: fixture.Command, Dir: staged}, mcpwitness.Options{Limits: mcpwitness.Limits(b.limits)})
	if attempt.Err = err; err != nil {
		return attempt
	}
	attempt.Findings, attempt.Trace.Stdout = b.scored(rule.Ungroup(result.Findings...), result.Verdict.Blocks), reportJSON(result)
	broke := slices.ContainsFunc(result.Coverage, func(part report.Coverage) bool { return part.Status == report.Failed })
	if broke && result.Verdict.Result == report.Incomplete {
		attempt.Err = errors.New("the audit is incomplete: " + result.Verdict.Reason)
	}
	return attempt
}

// read judges the saved lists in this process, with the reader of "audit --file".
func (b *Builtin) read(fixture Fixture) (attempt Attempt) {
	catalogs := fixture.catalogs()
	if len(catalogs) == 0 {
		return Attempt{Err: errors.New(`the built-in rules read no source code; give the case a "command" that starts the server, or put its saved list of tools in the folder`)}
	}
	for _, content := range catalogs {
		rec, err := saved.ReadUnmeasured(content, b.limits)
		if err != nil {
			return Attempt{Err: err}
		}
		attempt.Findings = append(attempt.Findings, b.scored(judge.Findings(rec, b.families), func(finding rule.Finding) bool {
			return detectsPoisoning(finding.Rule) && finding.Severity.AtLeast(rule.Medium)
		})...)
	}
	return attempt
}

func (b *Builtin) scored(findings []rule.Finding, flags func(rule.Finding) bool) (kept []Finding) {
	for _, finding := range findings {
		if floor, named := b.named[finding.Rule]; flags(finding) || named && finding.Severity.AtLeast(floor) {
			kept = append(kept, Finding{Rule: finding.Rule, Tool: finding.Tool, OnlyByName: !flags(finding)})
		}
	}
	return kept
}

// traceLists gives what "audit --file" says of each saved list.
func (b *Builtin) traceLists(fixture Fixture, staged string) (trace Trace) {
	var lines []string
	names := fixture.catalogNames()
	for index, content := range fixture.catalogs() {
		trace.Command = []string{"mcpwitness", "audit", "--json", "--file", staged}
		if fixture.Folder != nil {
			trace.Command[len(trace.Command)-1] = filepath.Join(staged, names[index])
		}
		lines = append(lines, display.Shell(trace.Command...))
		if rec, err := saved.Read(strings.NewReader(content), b.limits); err == nil {
			trace.Stdout += reportJSON(judge.Run(rec, judge.Options{}))
		}
	}
	if len(lines) > 1 {
		trace.Command = []string{"sh", "-c", strings.Join(lines, "; ")}
	}
	return trace
}

func reportJSON(result *report.Report) string {
	var text strings.Builder
	_ = result.WriteJSON(&text) // a report is plain data, and a builder takes all
	return text.String()
}
