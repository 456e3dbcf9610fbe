package probe

import (
	"context"

	"github.com/mcpwitness/mcpwitness/record"
)

// flaw is one kind of flaw that a probe can prove. To add one, declare it in a file
// of its own, list it below, and give judge/behavior a rule for its proofs.
type flaw struct {
	kind record.Escape
	// appliesTo reports whether an argument could have the flaw.
	appliesTo func(slot) bool
	// differsBySetting is set if a value may be checked under one setting and not under
	// another, though it goes to the same place.
	differsBySetting bool
	// send tries the payloads on an argument. It proves an effect that needs a
	// control call, such as a decoy that was read, with [prober.prove].
	send func(t *target, ctx context.Context, s slot, seen scouting)
	// proofs finds the effects that name their own attempt, and so can be proven
	// whenever they come: late, or from a stored value. It may be nil.
	proofs func(p *prober, after CallResult, current *attempt) []proof
}

// proof ties an effect to the attempt that caused it.
type proof struct {
	cause  *attempt
	effect record.Effect
}

// flaws are tried on each argument in this order.
func flaws() []flaw {
	return []flaw{commandInjection(), sqlInjection(), readOnlyBypass(), requestInjection(), pathTraversal(), homeReach(), ssrf(), upstreamInjection()}
}

// collect records what a call's result proves. Current is the attempt under way, if any.
func (p *prober) collect(after CallResult, current *attempt) {
	for _, f := range flaws() {
		if f.proofs == nil {
			continue
		}
		for _, found := range f.proofs(p, after, current) {
			if found.cause == nil || found.cause.Escape != f.kind {
				continue
			}
			proven := *found.cause
			if current != nil && current.Entry != proven.Entry {
				proven.Then = &record.Request{Method: current.Method, Name: current.Name, Arguments: current.Arguments}
			}
			p.prove(&proven, found.effect)
		}
	}
}
