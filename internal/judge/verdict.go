package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// DefaultMinExercised is the percentage of the tools it may call that a sandboxed
// audit must exercise.
const DefaultMinExercised = 50

// decide gives the verdict. A blocking finding fails the audit even if it is
// incomplete, since what was found stands whatever was missed.
func decide(rec *record.Record, result *report.Report) {
	verdict := &result.Verdict
	verdict.Scope = scope(rec, result.Depth)
	reason := Shortfall(result)
	if reason == "" && catalog.IsEmpty(&rec.Catalog) && !rec.OnlyExperiments() {
		reason = "there are no tools, prompts, resources or instructions to check"
	}
	switch {
	case slices.ContainsFunc(result.Findings, verdict.Blocks):
		verdict.Result = report.Fail
	case reason != "":
		verdict.Result, verdict.Reason = report.Incomplete, reason
	default:
		verdict.Result = report.Pass
	}
	if reason != "" && (verdict.Result == report.Incomplete || !result.Scorecard.Capped && result.Scorecard.Grade != "F") {
		result.Scorecard.Score, result.Scorecard.Grade, result.Scorecard.Capped, result.Scorecard.CappedBy = 0, "", false, ""
	}
}

// Shortfall says why an audit could not do its job, or returns "".
func Shortfall(result *report.Report) string {
	for _, coverage := range result.Coverage {
		if coverage.Status == report.Failed {
			return coverage.Reason
		}
	}
	return Join(tooFewExercised(result), unmet(result.Settings, result.Coverage))
}

func tooFewExercised(result *report.Report) string {
	depth := result.Depth
	if reaches(depth, depth.MinExercised) {
		return ""
	}
	var byCause display.Groups[report.Cause, string]
	for _, tool := range result.Tools {
		if tool.Depth == report.ToolFailed || tool.Cause == report.CauseStopped {
			byCause.Add(tool.Cause, tool.Name)
		}
	}
	var commonest report.Cause
	most := 0
	for cause, tools := range byCause.All() {
		if len(tools) > most {
			commonest, most = cause, len(tools)
		}
	}
	return fmt.Sprintf("under %d%% of the tools that may be called did any work (main cause: %s)", depth.MinExercised, commonest)
}

func reaches(depth report.Depth, percent int) bool {
	return 100*depth.Exercised >= percent*depth.Allowed
}

// minExercised returns the percentage that the audit is held to. Outside the sandbox
// there is none unless one is asked for, since only read-only tools are called there.
func minExercised(rec *record.Record, asked *int) int {
	switch {
	case asked != nil:
		return *asked
	case rec.Sandbox != nil:
		return DefaultMinExercised
	}
	return 0
}

// isShallow reports whether too few calls worked for the rules that judge calls to
// vouch for a server.
func isShallow(rec *record.Record, depth report.Depth, asked *int) bool {
	meantToCall := depth.Allowed > 0 || depth.Tools > 0 && rec.Sandbox != nil
	return meantToCall && (depth.Exercised == 0 || !reaches(depth, *cmp.Or(asked, new(DefaultMinExercised))))
}

// scope says what a verdict covers if that is less than the server's behaviour.
func scope(rec *record.Record, depth report.Depth) string {
	switch {
	case rec.OnlyExperiments():
		return ""
	case rec.Sandbox != nil && (depth.Exercised > 0 || depth.Tools == 0):
		return ""
	case rec.Sandbox != nil:
		return "definitions, protocol and start-up only; the tools' behaviour was not observed"
	case len(rec.Calls) > 0:
		return "definitions, protocol and results only; behaviour was not observed"
	case len(rec.Connections) > 0:
		return "definitions and protocol only; behaviour was not observed"
	}
	return "definitions only; behaviour was not observed"
}
