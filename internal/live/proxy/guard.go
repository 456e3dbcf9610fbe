package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

// Policy says what may reach the server. The zero value lets everything through;
// any field but HideBlocked, which alone has nothing to hide, turns the guard on.
type Policy struct {
	// Allow names what may be used, as [lock.Subject.String] does. If it is not nil,
	// even if it is empty, or if there is a Baseline, all else that
	// [lock.NeedsApproval] is blocked.
	Allow []string
	// Baseline allows what it approves. Anything that it holds is blocked, whoever
	// allowed it, once the server defines it otherwise, and text that it does not hold
	// is taken out of listings.
	Baseline *lock.Lock
	// Current, if set, returns the lock as it stands now. An approval must be in both.
	Current func() *lock.Lock
	// HideBlocked takes what is blocked out of listings.
	HideBlocked bool
	// MaxCalls, if not 0, caps the tool calls that are forwarded.
	MaxCalls int
	// BlockResources stops resources/read, and BlockPrompts prompts/get.
	BlockResources, BlockPrompts bool
	// Screen has results judged. To warn changes no message, so that alone turns on no guard.
	Screen Screening
}

func (p *Policy) restricts() bool { return p.Allow != nil || p.Baseline != nil }

func (p *Policy) guards() bool {
	return p.restricts() || p.MaxCalls > 0 || p.BlockResources || p.BlockPrompts || p.Screen == Block
}

// objection is why a message is not forwarded.
type objection struct {
	cause  capture.Cause
	reason string
	// subject is set if approving it would have let the message through.
	subject lock.Subject
}

func object(cause capture.Cause, format string, args ...any) *objection {
	return &objection{cause: cause, reason: fmt.Sprintf(format, args...)}
}

func unreadable(err error) *objection {
	return object(capture.Unreadable, "the message cannot be read in exactly one way: %v", err)
}

func notApproved(subject lock.Subject) *objection {
	problem := object(capture.NotAllowed, "the %s %s is not on the list of allowed %[1]ss", subject.Noun(), quote(subject.Name))
	problem.subject = subject
	return problem
}

func hasChanged(subject lock.Subject) *objection {
	return object(capture.Changed, "the definition of the %s %s has changed since it was locked, and must be reviewed", subject.Noun(), quote(subject.Name))
}

type guard struct {
	Policy
	catalog *definitions
	calls   atomic.Int64
	awaited *awaited
	// restrictions holds the compiled ones, by their schemas.
	restrictions sync.Map
}

// lister has the server list a subject's section in full, which the guard then knows,
// and reports whether the subject was there.
type lister func(lock.Subject) (shown bool, err error)

// allows goes by the name alone. A tool's hints grant nothing.
func (g *guard) allows(subject lock.Subject) bool {
	if !g.restricts() || g.names(subject) || g.approves(subject) {
		return true
	}
	// The prefix may be left out, unless that is how a tool is named.
	tool := lock.Tool(subject.Name)
	return slices.ContainsFunc(g.Allow, subject.MayBe) && !g.catalog.needsApproval(tool) && (g.Baseline == nil || !g.Baseline.Holds(tool))
}

func (g *guard) approves(subject lock.Subject) bool {
	return g.Baseline != nil && g.Baseline.Approves(subject) && (g.Current == nil || g.Current().Approves(subject))
}

func (g *guard) names(subject lock.Subject) bool {
	return slices.ContainsFunc(g.Allow, func(word string) bool { return lock.ParseSubject(word) == subject })
}

// survey lists a section if the proxy has not. A server that refuses has none of it.
func (g *guard) survey(section record.Section, list lister) error {
	return g.catalog.survey(section, func() error {
		if _, err := list(lock.Subject{Section: section}); !errors.Is(err, errNoList) {
			return err
		}
		return nil
	})
}

// check judges a message that has only one reading.
func (g *guard) check(m *message, list lister) *objection {
	switch {
	case g.BlockResources && (m.method == record.ReadResource || m.method == readDirectory):
		return object(capture.Method, "reading resources is switched off")
	case m.method == record.GetPrompt && g.BlockPrompts:
		return object(capture.Method, "getting prompts is switched off")
	}
	switch m.method {
	case record.CallTool, record.GetPrompt, record.ReadResource, complete, subscribe, listenFor, wire.GetSkill, readDirectory:
		if g.restricts() {
			return g.checkApproval(m, list)
		}
	case "initialize", "ping", "server/discover", "logging/setLevel",
		"tools/list", "prompts/list", "resources/list", "resources/templates/list",
		"resources/unsubscribe", "skills/list",
		// A task can only have come from a call that was allowed.
		"tasks/get", "tasks/result", "tasks/list", "tasks/update", "tasks/cancel":
	default:
		if !m.answers && (m.id.Exists() || !isNotification(m.method)) {
			return object(capture.Method, "the method %s is not one that the guard knows", quote(m.method))
		}
	}
	return nil
}

// checkApproval judges a request that can hand the server a caller's values.
func (g *guard) checkApproval(m *message, list lister) *objection {
	switch m.method {
	case record.CallTool:
		return cmp.Or(g.checkUse(lock.Tool(m.tool()), true, list), g.checkArguments(m))
	case record.GetPrompt:
		return g.checkPrompt(m, list)
	case complete:
		subject := lock.Subject{Section: record.Prompts, Name: m.params.Get("ref", "name").Text()}
		if m.params.Get("ref", "type").Text() == "ref/resource" {
			subject = lock.Subject{Section: record.ResourceTemplates, Name: m.params.Get("ref", "uri").Text()}
		}
		return g.checkUse(subject, true, list)
	case listenFor:
		for _, uri := range m.params.Get("notifications", "resourceSubscriptions").Elements() {
			if problem := g.checkURI(uri.Text(), list); problem != nil {
				return problem
			}
		}
		return nil
	}
	return g.checkURI(m.params.Get("uri").Text(), list)
}

func (g *guard) checkPrompt(m *message, list lister) *objection {
	prompt := lock.Subject{Section: record.Prompts, Name: m.params.Get("name").Text()}
	// A server may read arguments that it does not declare.
	hasArguments := m.params.Get("arguments").Len() > 0
	if !hasArguments && g.Baseline == nil && !g.names(prompt) && g.catalog.standing(prompt) == unseen {
		if err := g.survey(record.Prompts, list); err != nil {
			return object(capture.Unverified, "the prompt %s may take arguments: %v", quote(prompt.Name), err)
		}
	}
	return g.checkUse(prompt, hasArguments || slices.Contains(g.catalog.takingArguments(record.Prompts), prompt), list)
}

func (g *guard) checkUse(subject lock.Subject, needsApproval bool, list lister) *objection {
	if subject.Section != record.Tools && slices.Contains(g.Allow, subject.Name) {
		if err := g.survey(record.Tools, list); err != nil {
			return object(capture.Unverified, "%s may be the name of a tool: %v", quote(subject.Name), err)
		}
	}
	locked := g.Baseline != nil && g.Baseline.Holds(subject)
	if (needsApproval || g.Baseline != nil && !locked) && !g.allows(subject) {
		return notApproved(subject)
	}
	shown, err := !locked || g.catalog.standing(subject) != unseen, error(nil)
	if !shown {
		shown, err = list(subject)
	}
	switch {
	case g.catalog.standing(subject) == changed:
		return hasChanged(subject)
	case err != nil:
		return object(capture.Unverified, "the %s %s cannot be compared with the lock: %v", subject.Noun(), quote(subject.Name), err)
	case !shown:
		return object(capture.Unverified, "the %s %s is locked, but the server does not list it", subject.Noun(), quote(subject.Name))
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

// quote leaves out a very long name. Cutting it could leave part of a secret,
// which redaction would then miss.
func quote(name string) string {
	const longest = 256
	if len(name) > longest {
		return "with a very long name"
	}
	return string(record.Quote(name))
}
