// Package judge turns a record into a report. It is pure: it starts nothing and
// connects to nothing, so a saved record gives the same report as a live one.
package judge

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/judge/behavior"
	"github.com/mcpwitness/mcpwitness/internal/judge/capability"
	"github.com/mcpwitness/mcpwitness/internal/judge/compat"
	"github.com/mcpwitness/mcpwitness/internal/judge/depth"
	"github.com/mcpwitness/mcpwitness/internal/judge/desc"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/judge/flow"
	"github.com/mcpwitness/mcpwitness/internal/judge/launch"
	"github.com/mcpwitness/mcpwitness/internal/judge/network"
	"github.com/mcpwitness/mcpwitness/internal/judge/protocol"
	"github.com/mcpwitness/mcpwitness/internal/judge/quality"
	"github.com/mcpwitness/mcpwitness/internal/judge/result"
	"github.com/mcpwitness/mcpwitness/internal/judge/schema"
	"github.com/mcpwitness/mcpwitness/internal/judge/scorecard"
	"github.com/mcpwitness/mcpwitness/internal/judge/secret"
	"github.com/mcpwitness/mcpwitness/internal/judge/supplychain"
	"github.com/mcpwitness/mcpwitness/internal/judge/surface"
	"github.com/mcpwitness/mcpwitness/internal/judge/write"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolresult"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Options mirrors the part of the library's options that judging needs.
type Options struct {
	Gate    rule.Severity
	Clients []compat.Client
	Only    []string
	// MinExercised is nil for the default.
	MinExercised *int
	// Baseline is the record to compare with. Now decides which Waivers have expired.
	Baseline *record.Record
	Waivers  []rule.Waiver
	Now      time.Time
	Settings *report.Settings
	Rules    []*rule.Rule
	// Advisories looks packages up, and may be nil.
	Advisories func(*record.Inventory) *record.Advisories
}

// These take longer to declare than a small catalog takes to judge.
var (
	descFamily     = sync.OnceValue(desc.Family)
	launchFamily   = sync.OnceValue(launch.Family)
	packageFamily  = sync.OnceValue(supplychain.Family)
	protocolFamily = sync.OnceValue(protocol.Family)
	secretFamily   = sync.OnceValue(secret.Family)
)

// Families returns the built-in families, in the order that reports list them.
func Families(options Options) []family.Family {
	if len(options.Clients) == 0 {
		return slices.Clone(defaultFamilies())
	}
	return declareFamilies(options)
}

var defaultFamilies = sync.OnceValue(func() []family.Family { return declareFamilies(Options{}) })

func declareFamilies(options Options) []family.Family {
	return []family.Family{
		descFamily(),
		schema.Family(),
		flow.Family(),
		launchFamily(),
		packageFamily(),
		secretFamily(),
		result.Family(),
		protocolFamily(),
		quality.Family(),
		compat.For(options.Clients),
		surface.Family(slices.Concat(descFamily().Rules, schema.Family().Rules)),
		behavior.Family(),
		capability.Family(),
		network.Family(),
	}
}

// Rules returns the built-in rules by id.
func Rules() map[string]*rule.Rule {
	byID := map[string]*rule.Rule{}
	for _, group := range append(Families(Options{}), write.Family()) {
		for _, one := range group.Rules {
			byID[one.ID] = one
		}
	}
	return byID
}

// Run judges a record.
func Run(rec *record.Record, options Options) *report.Report {
	rec = supplychain.Prepare(rec, options.Advisories)
	if options.Baseline != nil {
		rec.Baseline = options.Baseline
	}
	result := &report.Report{
		Format:  report.Format,
		Verdict: report.Verdict{Gate: cmp.Or(options.Gate, rule.Medium)},
		Server:  report.Server{Name: rec.Server.Name, Version: rec.Server.Version, Revision: rec.Server.Revision, Transport: rec.Target.Transport},
		Catalog: rec.Measures,
		Calls:   countCalls(rec),
		Rules:   map[string]*rule.Rule{},
	}
	result.Depth, result.Tools = depth.Measure(rec)
	result.Capabilities, result.Claims = capability.Summarize(rec, result.Tools)
	result.Depth.MinExercised = minExercised(rec, options.MinExercised)
	shallow := isShallow(rec, result.Depth, options.MinExercised)
	result.Skills, result.Apps = extensions(rec)
	result.Supplied, result.Samples = rec.Target.Supplied, depth.Samples(rec)
	result.Packages = report.PackagesOf(rec)
	result.Settings = settingsFor(rec, options.Settings)
	result.Notice = Join(Notice(rec), SettingsNotice(result.Settings))
	var rules []*rule.Rule
	for _, group := range WithCustom(familiesFor(rec, options), options.Rules) {
		if group.Name == Custom && rec.OnlyExperiments() {
			group.Caveat = func(*record.Record) string { return "a probe's record holds no definitions" }
		}
		coverage, runs := cover(rec, group)
		group.Rules = switchOff(options.Settings, narrow(group, options.Only, &coverage), &coverage)
		if shallow && group.JudgesCalls && coverage.Status == report.Ran {
			coverage.Shallow, coverage.Reason = true, Join(coverage.Reason, "too few of the tools did any work")
		}
		result.Coverage = append(result.Coverage, coverage)
		if runs {
			rules = append(rules, group.Rules...)
		}
	}
	for _, applied := range rules {
		result.Rules[applied.ID] = applied
	}
	findings, lapses := rule.Try(rec, rules...)
	result.Findings = append([]rule.Finding{}, findings...)
	noteLapses(result, lapses)
	supplychain.Connect(rec, result.Findings, result.Rules)
	applyWaivers(result, options.Waivers, options.Now)
	addProbes(rec, result)
	// Grades are compared between projects, so settings and gates can only lower one.
	if rec.OnlyExperiments() {
		result.Scorecard = report.Scorecard{Partial: true, Categories: []report.Category{}, Items: []report.Item{}}
	} else {
		result.Scorecard = scorecard.Fill(rec, result)
	}
	scorecard.Cap(result, rule.Medium)
	reweigh(options.Settings, result.Findings)
	scorecard.Cap(result, result.Verdict.Gate)
	decide(rec, result)
	result.Findings = rule.Group(result.Findings)
	return result
}

// Findings returns what [Run] would find with the rules of these families, for a
// caller that has many records and no use for their coverage or scorecards.
func Findings(rec *record.Record, families []family.Family) []rule.Finding {
	var rules []*rule.Rule
	for _, group := range families {
		if _, runs := cover(rec, group); runs && !rec.OnlyExperiments() {
			rules = append(rules, group.Rules...)
		}
	}
	return rule.Run(rec, rules...)
}

// Calls applies only the rules on what calls returned. It lets a capture that is
// too long to hold be judged a part at a time.
func Calls(rec *record.Record) []rule.Finding { return rule.Run(rec, result.Family().Rules...) }

func countCalls(rec *record.Record) report.Calls {
	calls := report.Calls{Policy: rec.Probe.Policy, Reason: rec.Probe.Reason, Skipped: append([]record.Skipped{}, rec.Probe.Skipped...)}
	succeeded := map[string]bool{}
	for _, call := range rec.Calls {
		switch {
		case call.Purpose != "":
		case call.Method == record.CallTool:
			succeeded[call.Name] = succeeded[call.Name] || toolresult.Worked(&call)
		case call.Method == record.ReadResource:
			calls.Resources++
		case call.Method == record.GetPrompt:
			calls.Prompts++
		}
	}
	if rec.Escapes != nil {
		calls.Probed = rec.Escapes.Arguments
	}
	calls.Tools = len(succeeded)
	for _, ok := range succeeded {
		if ok {
			calls.Succeeded++
		}
	}
	return calls
}
