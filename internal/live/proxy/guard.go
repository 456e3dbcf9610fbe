package proxy

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/record"
)

// Policy says what may reach the server. The zero value lets everything through;
// any field but HideBlocked, which alone has nothing to hide, turns the guard on.
type Policy struct {
	// Allow names tools that may be called. If it is not nil, even if it is empty,
	// or if there is a Baseline, every other tool is blocked.
	Allow []string
	// Baseline allows its approved tools. Any tool that it holds is blocked, whoever
	// allowed it, while the server defines it otherwise.
	Baseline *lock.Lock
	// HideBlocked takes the blocked tools out of listings.
	HideBlocked bool
	// MaxCalls, if not 0, caps the tool calls that are forwarded.
	MaxCalls int
	// BlockResources stops resources/read, and BlockPrompts prompts/get.
	BlockResources, BlockPrompts bool
}

func (p *Policy) restrictsTools() bool { return p.Allow != nil || p.Baseline != nil }

func (p *Policy) guards() bool {
	return p.restrictsTools() || p.MaxCalls > 0 || p.BlockResources || p.BlockPrompts
}

// allows goes by the name alone. A tool's hints grant nothing.
func (p *Policy) allows(tool string) bool {
	return !p.restrictsTools() || slices.Contains(p.Allow, tool) || p.Baseline != nil && p.Baseline.Approved(tool)
}

// objection is why a message is not forwarded.
type objection struct {
	cause  capture.Cause
	reason string
}

func object(cause capture.Cause, format string, args ...any) *objection {
	return &objection{cause, fmt.Sprintf(format, args...)}
}

func unreadable(err error) *objection {
	return object(capture.Unreadable, "the message cannot be read in exactly one way: %v", err)
}

type guard struct {
	Policy
	tools *definitions
	calls atomic.Int64
}

func newGuard(policy Policy, tools *definitions) *guard { return &guard{Policy: policy, tools: tools} }

// check judges a message that has only one reading. List has the server show its
// tools, and reports whether the named one was among them.
func (g *guard) check(m *message, list func(*message) (bool, error)) *objection {
	switch m.method {
	case record.CallTool:
		return g.checkCall(m, list)
	case record.ReadResource:
		if g.BlockResources {
			return object(capture.Method, "reading resources is switched off")
		}
	case record.GetPrompt:
		if g.BlockPrompts {
			return object(capture.Method, "getting prompts is switched off")
		}
	case "initialize", "ping", "server/discover", "logging/setLevel", "completion/complete",
		"tools/list", "prompts/list", "resources/list", "resources/templates/list",
		"subscriptions/listen", "resources/subscribe", "resources/unsubscribe",
		// A task can only have come from a call that was allowed.
		"tasks/get", "tasks/result", "tasks/list", "tasks/update", "tasks/cancel":
	default:
		if !m.answers && (m.id.Exists() || !isNotification(m.method)) {
			return object(capture.Method, "the method %s is not one that the guard knows", quote(m.method))
		}
	}
	return nil
}

func (g *guard) checkCall(m *message, list func(*message) (bool, error)) *objection {
	name := m.tool()
	if !g.allows(name) {
		return object(capture.NotAllowed, "the tool %s is not on the list of allowed tools", quote(name))
	}
	if g.Baseline == nil || !g.Baseline.Has(name) {
		return nil
	}
	shown, err := g.tools.standing(name) != unseen, error(nil)
	if !shown {
		shown, err = list(m)
	}
	switch {
	case g.tools.standing(name) == changed:
		return object(capture.Changed, "the definition of the tool %s has changed since it was locked, and must be reviewed", quote(name))
	case err != nil:
		return object(capture.Unverified, "the tool %s cannot be compared with the lock: %v", quote(name), err)
	case !shown:
		return object(capture.Unverified, "the tool %s is locked, but the server does not list it", quote(name))
	}
	return nil
}

// spend takes a frame's calls from the budget, all or none.
func (g *guard) spend(calls int64) *objection {
	for g.MaxCalls > 0 && calls > 0 {
		spent := g.calls.Load()
		if spent+calls > int64(g.MaxCalls) {
			return object(capture.OverBudget, "this run has reached its cap on tool calls (--max-calls %d)", g.MaxCalls)
		}
		if g.calls.CompareAndSwap(spent, spent+calls) {
			break
		}
	}
	return nil
}

// shows reports whether a tool stays in a listing under HideBlocked.
func (g *guard) shows(definition record.JSON) bool {
	names := spelled(definition, "name")
	return len(names) > 0 && !slices.ContainsFunc(names, func(name record.JSON) bool {
		return !g.allows(name.Text()) || g.tools.standing(name.Text()) == changed
	})
}

// quote leaves out a very long name. Cutting it could leave part of a secret,
// which redaction would then miss.
func quote(name string) string {
	const longest = 256
	if len(name) > longest {
		return "with a very long name"
	}
	return string(record.Quote(name))
}
