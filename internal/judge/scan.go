package judge

import (
	"fmt"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/judge/config"
	"github.com/mcpwitness/mcpwitness/internal/judge/cross"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/judge/write"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Documented returns every built-in family: those of an audit, and then those
// that only a scan or a probe file has the evidence for.
func Documented() []family.Family {
	return append(Families(Options{}), config.Family(), cross.Family(), write.Family())
}

// Select returns the built-in rules that have one of the ids or families, or all
// of them if none is given.
func Select(names ...string) (rules []*rule.Rule) {
	for _, group := range Documented() {
		rules = append(rules, selected(group, names)...)
	}
	return rules
}

// Apply runs some rules under the settings, which may be nil. It is for a part of
// a scan, which has no report of its own. Each failure names a rule that broke.
func Apply(rec *record.Record, settings *report.Settings, rules []*rule.Rule) (findings []rule.Finding, failures []string) {
	findings, lapses := rule.Try(rec, enabled(settings, rules)...)
	for _, lapse := range lapses {
		if lapse.Failed {
			failures = append(failures, lapse.Rule+": "+lapse.Reason)
		}
	}
	return reweigh(settings, findings), failures
}

// UnmetByEntry says why a server of which only the entry was read, by these rules,
// falls short of the required coverage. It returns "" if it does not.
func UnmetByEntry(settings *report.Settings, applied []*rule.Rule, known []report.Coverage, whyNoAudit string) string {
	if settings == nil {
		return ""
	}
	covered := slices.Clone(known)
	for _, name := range settings.Require {
		if name != "launch" {
			covered = append(covered, report.Coverage{Family: name, Status: report.Skipped, Reason: whyNoAudit})
		}
	}
	for _, ran := range enabled(settings, applied) {
		covered = append(covered, report.Coverage{Family: rule.Family(ran.ID), Status: report.Ran})
	}
	return unmet(settings, covered)
}

// DecideScan gives a scan its verdict.
func DecideScan(result *report.Scan) {
	verdict := &result.Verdict
	verdict.Scope = scanScope(result.Servers)
	for finding := range result.All() {
		if verdict.Blocks(finding.Finding) {
			verdict.Result = report.Fail
			return
		}
	}
	verdict.Result = report.Incomplete
	switch {
	case len(result.Errors) > 0:
		verdict.Reason = display.Count(len(result.Errors), "error") + " kept part of it from being checked"
	case len(result.Servers) == 0 && result.Shard != nil && result.Shard.Servers > 0:
		verdict.Reason = "this part is empty, because there are more parts than servers to share out; it can still be merged"
	case len(result.Servers) == 0:
		verdict.Reason = "no MCP server was found"
	case !slices.ContainsFunc(result.Servers, func(server report.ScanServer) bool {
		return server.Transport != "" || server.Catalog != nil && (server.Catalog.Tools > 0 || server.Note == "")
	}):
		verdict.Reason = "no server has a command, an address or tools to check"
	default:
		verdict.Result = report.Pass
	}
}

// scanScope says what a scan's verdict covers, unless every server's tools were seen at work.
func scanScope(servers []report.ScanServer) string {
	listed, watched := 0, 0
	for _, server := range servers {
		if server.Catalog != nil {
			listed++
		}
		if slices.ContainsFunc(server.Coverage, func(coverage report.Coverage) bool {
			return coverage.Family == "behavior" && coverage.Status == report.Ran && !coverage.Shallow
		}) {
			watched++
		}
	}
	switch {
	case watched == len(servers):
		return ""
	case listed == 0:
		return "the entries only; no server was started"
	}
	return fmt.Sprintf("the definitions of %s and the behaviour of %s", display.Count(listed, "server"), display.Number(watched))
}
