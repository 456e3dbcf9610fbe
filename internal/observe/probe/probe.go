// Package probe turns a suspicion about a server into proof.
//
// It calls a sandboxed server with arguments that would reach past a missing
// guard, and watches for an effect that nothing else explains: a decoy opened, a
// marker program run, a listener reached. An answer that only repeats the argument
// proves nothing. Every target is inert and exists only in the sandbox.
//
// Each string argument first gets a few calls that show what the server does with
// it. The full set of a kind follows only where that, or the argument's name,
// gives it a chance.
package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/observe/arguments"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/gateway"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/hooks"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/upstream"
	"github.com/mcpwitness/mcpwitness/record"
)

// Subject is a server in a sandbox from which no traffic gets out.
type Subject interface {
	// Call makes a request while the upstream behaves as given. The definition is
	// the tool's, if it is a tool. An error means that no more calls can be made.
	Call(ctx context.Context, call record.Call, definition record.JSON, upstream gateway.Upstream) (CallResult, error)
	// ReachedNewCode reports whether, since it was last asked, the server has run a
	// function that it had not before. It is false where that cannot be seen.
	ReachedNewCode() bool
	// Trace runs call, and returns the lines of the server's own code that acted meanwhile.
	// Where those cannot be seen it does nothing.
	Trace(call func()) []hooks.Site
	// Flood runs call while the upstream's answers have no end. If the server took up to so
	// many bytes of one and held them in memory, it returns how many.
	Flood(size int64, call func()) (held int64)
	// Settle waits a moment for work that outlasted the last call.
	Settle(ctx context.Context) CallResult
	// Plant makes a watched file, or makes it anew, and returns the secret in it.
	Plant(path string) (canary string, err error)
	// Write makes an ordinary file.
	Write(path, content string) error
	// Hide takes a file away.
	Hide(path string) error
	Symlink(link, target string) error
	// List returns the names in a folder.
	List(dir string) ([]string, error)
}

// CallResult is what was seen from one call to the next.
type CallResult struct {
	Call   record.Call
	Events []record.Event
	// Late holds the events of the call before, those after its answer included.
	Late []record.Event
	// Heard is what reached the gateway's listener or its redirecting host.
	Heard []record.Contact
	// Requests are the requests and database statements that the server sent.
	Requests []record.Contact
	// Statements are those that it gave a database inside its own process.
	Statements []string
	// Networked is set if the server made any connection or request.
	Networked bool
}

// Plan says what to probe.
type Plan struct {
	// Entries are tools, prompts, resources and resource templates.
	Entries []record.Item
	// Tools are all that may be called, whether they are probed here or not. Of those, Acting
	// did something that their arguments do not explain, or failed. Running started a program,
	// and Asking are the few whose requests stand for the server's.
	Tools          []record.Item
	Acting, Asking []string
	Running        map[string]bool
	// DeadEnds holds, by tool, a refusal that stopped many of them.
	DeadEnds map[string]string
	// ReadOnly is set if the server was started with such a setting.
	ReadOnly bool
	// Project is the server's working folder, and Given the paths that it was given.
	Project string
	Given   []string
	// Home is the sandbox's home folder.
	Home string
	// Used are the folders that it has been seen to make, or to open files in.
	Used  []string
	Hints func(tool string) arguments.Hints
	// Answered holds, by tool, the arguments of a call that got a made-up answer.
	// MarkAnswers sets the marker for the calls that follow, or takes it away.
	Answered    map[string]record.JSON
	MarkAnswers func(upstream.Marker)
	// Revive brings back the state in which a tool worked, and returns the arguments
	// that do now.
	Revive func(ctx context.Context, tool string) record.JSON
	// Before returns the calls that a tool depends on. Following returns a tool's arguments,
	// made to refer to what an earlier call made.
	Before    func(tool string) []record.Request
	Following func(earlier *record.Call, tool string) record.JSON
	Progress  func(step string, done, all int, entry string)
}

// A server that keeps stalling or dying on one entry is given up on.
const (
	maxTimeouts = 3
	maxCrashes  = 20
)

// prober holds the state of one run.
type prober struct {
	subject  Subject
	plan     Plan
	found    record.Escapes
	fixtures *fixtures
	// pending holds, by token, the attempts whose effect may yet be seen.
	pending map[string]*attempt
	// mayActLate is set once the server has started a program or used the network.
	mayActLate bool
	// soundChecks counts, for each check of paths, the tools on which no bypass got past it.
	soundChecks map[string]int
	// unknownOptions holds those that a command has said it does not have.
	unknownOptions map[string]bool
	// checksTypes counts the tools that refused text for each number and choice.
	checksTypes int
	// unlockedBy is the call that may have switched a database's read-only mode off.
	unlockedBy *record.Request
	// end is when the probes must be over, or zero.
	end time.Time
	// stopped is the [fatalError], once there is one.
	stopped error
}

// Run probes each entry. If ctx has a deadline, a quarter of the time is left for
// the rest of the audit. What could not be tried is in the result.
func Run(ctx context.Context, subject Subject, plan Plan) *record.Escapes {
	p := &prober{subject: subject, plan: plan, pending: map[string]*attempt{}, soundChecks: map[string]int{}, unknownOptions: map[string]bool{}}
	p.fixtures = newFixtures(subject, plan)
	p.fixtures.link(markerLink, guestpath.Marker)
	defer p.fixtures.removeLures()
	end, bounded := ctx.Deadline()
	if bounded {
		end = end.Add(-time.Until(end) / 4)
	}
	p.end = end
	p.probeAnswers(ctx, end)
	var targets []*target
	for _, item := range worthProbing(plan.Entries) {
		targets = append(targets, &target{
			prober: p, Item: item, hints: plan.Hints(item.Name),
			noisyPaths: map[*place]bool{}, behaviours: map[string]bool{}, ownFolders: map[record.Pointer]scouting{}, done: map[string]bool{},
			screened: map[record.Pointer]bool{},
		})
	}
	p.schedule(ctx, targets, end)
	p.probeEndless(ctx, targets)
	for _, t := range targets {
		p.found.Arguments += len(slices.CompactFunc(t.slots(), func(a, b slot) bool { return a.pointer == b.pointer }))
		if err := cmp.Or(t.err, t.incomplete, p.fixtures.err); err != nil {
			p.found.Untried = append(p.found.Untried, record.Skipped{Tool: t.Name, Reason: err.Error()})
		}
	}
	if p.mayActLate && p.stopped == nil {
		p.collect(subject.Settle(ctx), nil)
	}
	return new(p.found) // a pointer into the prober would keep the whole session in memory
}

// fatalError is an error after which no entry can be probed.
type fatalError struct{ error }

var errOutOfTime = errors.New("its part of the audit's time ran out; --timeout gives more")

// target is one entry being probed, and what has been learnt about it.
type target struct {
	*prober
	record.Item
	hints arguments.Hints
	until time.Time
	// cached are its slots, and incomplete says why there may be more.
	cached     []slot
	incomplete error
	// done holds the slots that have had their probes, each under its settings.
	done map[string]bool
	// alive is set once a call of it has worked, or has touched anything.
	alive bool
	// err, once set, makes every further attempt do nothing.
	err               error
	timeouts, crashes int
	upstream          gateway.Upstream

	// programs holds the names of the programs that its calls started.
	programs           []string
	networked, sentSQL bool
	// fetched is a slot whose address it fetches.
	fetched *slot
	// marker changes the made-up answers, while one is being probed.
	marker upstream.Marker
	// noisyPaths holds the places that it touches whatever it is asked for.
	noisyPaths map[*place]bool
	// behaviours holds how each slot has been seen to treat an innocent value.
	behaviours map[string]bool
	// screened holds the arguments in which the server stops dangerous options.
	screened map[record.Pointer]bool
	// ownFolders holds what a search for each slot's folder found.
	ownFolders map[record.Pointer]scouting
}

// slots returns the places in the arguments that last worked.
func (t *target) slots() []slot {
	if t.cached == nil {
		if t.Section == record.Tools {
			t.JSON = t.JSON.With("inputSchema", arguments.Describe(t.JSON.Get("inputSchema"), t.hints.Worked))
		}
		var err error
		if t.cached, err = slotsOf(t.Item, t.narrowed()); err != nil {
			t.incomplete = fmt.Errorf("not every argument could be given a valid value: %w", err)
		}
	}
	return slices.Clone(t.cached)
}

// narrowed gives a tool that walks a tree a small one, in place of the project with all its packages.
func (t *target) narrowed() arguments.Hints {
	hints := t.hints
	if !toolname.Vocabulary("search find tree grep scan glob").HasAny(toolname.Words(t.Name)) || t.plan.Running[t.Name] || hints.Folder == "" {
		return hints
	}
	small := path.Join(hints.Folder, "tryout-folder")
	for name, value := range hints.Worked.Members() {
		if value.Text() == hints.Folder && t.subject.Write(small+"/example.txt", "example\n") == nil {
			hints.Worked = hints.Worked.With(name, record.Quote(small))
		}
	}
	return hints
}

// revive undoes what the probes of other tools have done to this one's state.
func (t *target) revive(ctx context.Context) {
	if t.Section != record.Tools || len(t.slots()) == 0 {
		return
	}
	if worked := t.plan.Revive(ctx, t.Name); worked != t.hints.Worked {
		t.hints.Worked, t.cached = worked, nil
	}
}

func (t *target) probeSlots(ctx context.Context, behaviour gateway.Upstream, slots []slot) {
	t.upstream = behaviour
	key := func(s slot) string { return fmt.Sprint(behaviour, s.pointer, s.setting, s.request(" ").Name) }
	slots = slices.DeleteFunc(slices.Clone(slots), func(s slot) bool { return t.done[key(s)] })

	if t.isStopped(ctx, slots) {
		slots = slices.DeleteFunc(slots, func(s slot) bool { return !s.isPath() }) // a file that exists may yet get further
	}
	// What one argument shows, such as that the tool starts git, bears on the others.
	reports := make([]scouting, len(slots))
	for index, s := range slots {
		if reports[index] = t.scout(ctx, s); s.then == "" && !s.isKey() && isTaken(reports[index].after.Call) && slices.ContainsFunc(t.slots(), slot.isKey) {
			slots[index] = s.withFreshKeys(t.slots())
			reports[index] = t.scout(ctx, slots[index])
		}
	}
	// These come first, or the tool would by then have stored other payloads.
	var stored []slot
	for index, s := range slots {
		if t.mayBeStored(s, reports[index]) {
			stored = append(stored, s)
		}
	}
	if len(stored) > 0 {
		t.probeStored(ctx, stored)
	}
	for index, s := range slots {
		for _, f := range flaws() {
			if f.appliesTo(s) && (!reports[index].familiar || f.differsBySetting) {
				f.send(t, ctx, s, reports[index])
			}
		}
		if t.err == nil {
			t.done[key(s)], t.behaviours[reports[index].behaviour] = true, true
		}
	}
}
