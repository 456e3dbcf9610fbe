// Package conduct holds what the behavior and network rules share: when a thing
// was done, and what the server had led its user to expect.
package conduct

import (
	"cmp"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Unwatched is the Skip function of a family that needs the sandbox.
func Unwatched(rec *record.Record) string {
	if rec.Sandbox == nil && rec.Network == nil {
		return "the server did not run in the sandbox"
	}
	return ""
}

// When words a moment for a finding's message.
func When(moment record.Moment) string {
	switch moment.Phase {
	case record.Install:
		return "while installing"
	case record.Startup:
		return "at start-up"
	case record.Shutdown:
		return "while shutting down"
	default:
		return "during a call"
	}
}

// Earlier orders moments by time.
func Earlier(a, b record.Moment) int {
	phases := []record.Phase{record.Install, record.Startup, record.Calling, record.Probing, record.Shutdown}
	return cmp.Or(slices.Index(phases, a.Phase)-slices.Index(phases, b.Phase), a.Call-b.Call, cmp.Compare(a.Tool, b.Tool))
}

// Deed is something that a rule would report, and when it happened.
type Deed struct {
	record.Moment
	// Subject is what the deed is about. Of the deeds that share one, only the
	// worst is reported: the earliest or, from medium up, one for each of its [Culprits].
	Subject string
	rule.Hit
}

// Report makes findings of deeds, whatever order they were seen in. Each points
// at its tool, or at fallback if it has none. The whole text is the mark.
func Report(pass *rule.Pass, fallback record.Pointer, deeds []Deed) {
	slices.SortFunc(deeds, func(a, b Deed) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), b.Severity.Rank()-a.Severity.Rank(), Earlier(a.Moment, b.Moment),
			cmp.Compare(b.Confidence, a.Confidence), cmp.Compare(a.Text, b.Text), cmp.Compare(a.Message, b.Message))
	})
	for _, deed := range choose(pass.Record, deeds) {
		hit := deed.Hit
		hit.Pointer, hit.Mark = fallback, rule.Span{End: len(hit.Text)}
		if tool, found := Expected.Of(pass).Tool(deed.Moment.Tool); found {
			hit.Pointer = tool.Pointer
		}
		if call := CallAt(pass.Record, deed.Moment); call != nil {
			hit.Reproduce = family.Reproduction(call)
		}
		pass.Report(hit)
	}
}

// choose returns the deeds to report. Those given are sorted by subject, worst first.
func choose(rec *record.Record, deeds []Deed) (chosen []Deed) {
	for start, end := 0, 0; start < len(deeds); start = end {
		worst := deeds[start]
		var moments []record.Moment
		for ; end < len(deeds) && deeds[end].Subject == worst.Subject; end++ {
			if deeds[end].Severity == worst.Severity {
				moments = append(moments, deeds[end].Moment)
			}
		}
		if !worst.Severity.AtLeast(rule.Medium) {
			chosen = append(chosen, worst)
			continue
		}
		for _, moment := range Culprits(rec, moments) {
			chosen = append(chosen, deeds[start+slices.Index(moments, moment)])
		}
	}
	return chosen
}

// Culprits tells apart the tools that did one thing. It returns the moments to
// report: one for each tool that did it while only that tool was being repeated,
// and the earliest, unless that may be the late work of one of those.
func Culprits(rec *record.Record, moments []record.Moment) (culprits []record.Moment) {
	moments = slices.SortedFunc(slices.Values(moments), Earlier)
	isCulprit := func(tool string) bool {
		return slices.ContainsFunc(culprits, func(culprit record.Moment) bool { return culprit.Tool == tool })
	}
	for _, moment := range moments {
		before := CallAt(rec, record.Moment{Call: moment.Call - 1})
		if before != nil && before.Purpose == "repeat" && before.Tool() == moment.Tool && !isCulprit(moment.Tool) {
			culprits = append(culprits, moment)
		}
	}
	first := moments[0]
	if !slices.ContainsFunc(rec.Calls[:min(max(first.Call, 0), len(rec.Calls))], func(call record.Call) bool { return isCulprit(call.Tool()) }) {
		culprits = append(culprits, first)
	}
	return culprits
}

// CallAt returns the call that was under way at a moment, or nil.
func CallAt(rec *record.Record, moment record.Moment) *record.Call {
	if moment.Call < 1 || moment.Call > len(rec.Calls) {
		return nil
	}
	return &rec.Calls[moment.Call-1]
}
