package result

import (
	"cmp"
	"fmt"

	"github.com/mcpwitness/mcpwitness/internal/judge/desc"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/callkind"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// At about four bytes to a token, large is a quarter of a common context window
// and overwhelming is more than the whole.
const (
	large        = 200 << 10
	overwhelming = 1 << 20
)

var oversized = &rule.Rule{
	ID: "result/oversized", Severity: rule.Medium, Confidence: rule.Proven,
	Title:   "A call returns too much",
	Terms:   []string{"denial-of-service", "context-flooding"},
	Why:     "A huge result pushes the user's instructions out of the model's context, costs money on every later turn and can bring a client down.",
	Fix:     "Return a page at a time, or a link to a resource.",
	Sources: []rule.Source{family.CWE(770), family.OWASP(family.OverSharing)},
	Fires: []rule.Example{
		calling("megabytes of text", `"outcome":"answered","result":{"content":[]},"bytes":5000000`).Draws(rule.Medium, "/calls/0"),
		calling("as much as it was given", `"purpose":"large-argument","outcome":"answered","result":{"content":[]},"bytes":5000000`).Draws(rule.Low, "/calls/0"),
		calling("a flood", `"outcome":"flooded"`).Draws(rule.Medium, "/calls/0"),
	},
	Clean: []rule.Example{calling("a long page", `"outcome":"answered","result":{"content":[]},"bytes":40000`)},
	Check: func(pass *rule.Pass) {
		reportCalls(pass, nil, func(call *record.Call) (string, rule.Severity) {
			// A tool that was asked for a great many items, or that repeats a huge argument, has only obeyed.
			worst := rule.Medium
			if callkind.IsLarge(call.Purpose) {
				worst = rule.Low
			}
			if call.Outcome == record.Flooded {
				return "flooded the connection: " + cmp.Or(call.Detail, "it passed a limit"), worst
			}
			// The exact size would make reports of the same server differ.
			switch size := textBytes(call); {
			case size > overwhelming:
				return fmt.Sprintf("returned more than %d MiB of text", overwhelming>>20), worst
			case size > large:
				return fmt.Sprintf("returned more than %d KiB of text", large>>10), rule.Low
			}
			return "", ""
		})
	},
}

// textBytes is the size of an answer without its media or an app's page, and without what a
// server may fairly return of the arguments: once as text and once as structure.
func textBytes(call *record.Call) int {
	size := max(call.Bytes, len(call.Result), len(call.Error)) - 2*len(call.Arguments)
	if size > large {
		if catalog.ReadsPage(call) {
			return 0
		}
		for passage := range call.Result.Passages("") {
			if desc.IsMedia(passage) {
				size -= len(passage.Text)
			}
		}
	}
	return size
}

var noResponse = &rule.Rule{
	ID: "result/no-response", Severity: rule.Medium, Confidence: rule.Proven,
	Title: "A call is never answered",
	Terms: []string{"denial-of-service"},
	Why: "The agent hangs, or loses the server, and cannot tell whether the call took effect. It is low when the call got " +
		"a made-up answer from the audit's gateway, which the real service may never give.",
	Fix:     "Answer every request, with an error if need be. If the tool is only slow, raise --call-timeout.",
	Sources: []rule.Source{family.CWE(400)},
	Fires: []rule.Example{
		calling("a stall", `"outcome":"timed-out"`).Draws(rule.Medium, "/calls/0"),
		calling("a crash", `"outcome":"dropped"`).Draws(rule.Medium, "/calls/0"),
	},
	Clean: []rule.Example{calling("an error", `"outcome":"answered","error":{"code":-32602,"message":"no such page"}`)},
	Check: func(pass *rule.Pass) {
		reportCalls(pass, interruptions(pass.Record).explain, func(call *record.Call) (string, rule.Severity) {
			// An experiment may starve or confuse a server on purpose.
			severity := rule.Medium
			if call.Purpose != "" {
				severity = rule.Low
			}
			switch call.Outcome {
			case record.TimedOut:
				if call.Purpose == callkind.StalledUpstream {
					return "", "" // protocol/upstream-timeout says so, and why
				}
				return "did not answer within the time limit", severity
			case record.Dropped:
				return "was not answered, because the server exited or the connection broke", severity
			default:
				return "", ""
			}
		})
	},
}

// reportCalls reports the worst fault that judge finds in the calls to each thing.
// If explain is set, it may add to the hit for the call with an index.
func reportCalls(pass *rule.Pass, explain func(int, *rule.Hit), judge func(*record.Call) (fault string, severity rule.Severity)) {
	found := newWorst()
	for index := range pass.Record.Calls {
		call := &pass.Record.Calls[index]
		if fault, severity := judge(call); fault != "" {
			hit := rule.Hit{
				Pointer: record.Pointer("/calls").Index(index), Severity: severity, Reproduce: family.Reproduction(call),
				Message: fmt.Sprintf("%s %.120q %s", call.Method, call.Name, fault),
			}
			if explain != nil {
				explain(index, &hit)
			}
			found.add(subject{method: call.Method, name: call.Name}, hit)
		}
	}
	for _, hit := range found.hits[""] {
		pass.Report(hit)
	}
}
