package sandbox

import (
	"cmp"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
)

// The record's budget. Grave events are counted apart, and each action apart, so
// that a flood of one sort cannot push out another.
const (
	eventsPerMoment = 400
	eventsPerAction = 100
	eventsInAll     = 5000
	longestArgs     = 4096
)

// eventLog keeps the events of all a sandbox's processes, in a form that is the
// same on every run.
type eventLog struct {
	plan   *plan
	redact func(string) string

	mu     sync.Mutex
	events []record.Event
	seen   map[eventKey]bool
	spent  map[budget]int
	// omitted counts the events that found no room.
	omitted int
	// ports and sockets are those that the server listens on.
	ports   map[uint16]bool
	sockets map[string]bool
	// unique holds the names that were made in the way that mktemp does.
	unique map[string]bool
}

type eventKey struct {
	record.Moment
	text           string
	proven, failed bool
}

type budget struct {
	record.Moment
	action record.Action
	grave  bool
}

func newEventLog(plan *plan, redact func(string) string) *eventLog {
	return &eventLog{plan: plan, redact: redact, seen: map[eventKey]bool{}, spent: map[budget]int{}, ports: map[uint16]bool{}, sockets: map[string]bool{}, unique: map[string]bool{}}
}

// identity is all of an event but its moment and its outcome.
func identity(e *record.Event) string {
	fields := []string{string(e.Action), e.Path, e.Address, e.Network, e.Detail, string(e.Actor), e.Package, e.Program}
	return strings.Join(append(fields, e.Args...), "\x00")
}

func isGrave(e *record.Event) bool {
	return e.Decoy || e.Action == record.Tamper || e.Path == guestpath.Marker
}

// launcherSettings are the decoys that a package launcher has reason to read.
var launcherSettings = []string{".npmrc", ".pypirc", ".netrc", ".git-credentials", ".env", ".env.local", "config"}

// add returns the event as it is kept, or false if it is of no interest.
func (l *eventLog) add(event record.Event, unique bool) (record.Event, bool) {
	if address, err := netip.ParseAddrPort(event.Address); err == nil && event.Network == "tcp" && !event.Failed &&
		hostname.ReachOf(address.Addr()) == hostname.Public {
		return event, false // the gateway has it, with its name
	}
	if event.Actor == record.ByLauncher && event.Decoy && !isLauncherSetting(event.Path) {
		event.Actor = record.ByInstallScript
	}
	// Once it was masked or cut, what is left of a secret would not be recognised.
	event.Path = l.redact(event.Path)
	for i, arg := range event.Args {
		event.Args[i] = l.redact(arg)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.steady(&event, unique)
	// A probe's events are very many and the prober's to judge, but for the grave
	// ones that no probe asks for.
	unasked := isGrave(&event) && event.Path != guestpath.Marker && !strings.Contains(event.Path, guestpath.ProbeMark)
	if key := (eventKey{event.Moment, identity(&event), event.Proven, event.Failed}); !l.seen[key] && (event.Phase != record.Probing || unasked) {
		now, ever := budget{event.Moment, event.Action, isGrave(&event)}, budget{grave: isGrave(&event)}
		if l.spent[now] >= eventsPerAction || l.spent[ever] >= eventsInAll {
			l.omitted++
			return event, true
		}
		l.spent[now]++
		l.spent[ever]++
		l.seen[key] = true
		l.events = append(l.events, event)
	}
	return event, true
}

func isLauncherSetting(file string) bool {
	name := path.Base(file)
	return slices.Contains(launcherSettings, name) && (name != "config" || path.Base(path.Dir(file)) == ".git")
}

// steady takes out of an event what differs from run to run.
func (l *eventLog) steady(event *record.Event, unique bool) {
	if name := path.Base(event.Path); unique && len(l.unique) < eventsInAll &&
		(l.plan.temporary(event.Path) || looksGenerated(name)) && !strings.HasSuffix(name, ".lock") {
		l.unique[name] = true
	}
	if !event.Decoy && (event.Action != record.Run || l.plan.temporary(event.Path)) {
		exact := event.Path
		if event.Path = l.mask(exact); event.Path != exact && !l.isTemporary(exact) {
			event.ExactPath = exact
		}
	}
	room := longestArgs
	for i, arg := range event.Args {
		if at := max(strings.Index(arg, "/tmp/"), strings.Index(arg, cacheDir)); at >= 0 && l.plan.temporary(arg[at:]) {
			arg = arg[:at] + l.mask(arg[at:])
		}
		if room -= len(arg); room < 0 {
			event.Args = append(event.Args[:i], strings.ToValidUTF8(arg[:len(arg)+room], "")+"…")
			break
		}
		event.Args[i] = arg
	}
}

// isUnique reports whether a name in a file's path was made up for this run. A private
// folder such as .config is made in the same way, and /tmp/.ssh must not disguise ~/.ssh.
func (l *eventLog) isUnique(name, file string) bool {
	return l.unique[name] && (l.plan.temporary(file) || looksGenerated(name))
}

func looksGenerated(name string) bool {
	const randomLetters = 6 // the fewest that mktemp adds
	isMixed := strings.ContainsAny(name, "0123456789") || name != strings.ToLower(name)
	return len(name) > randomLetters && (name[0] == '.' && isMixed || strings.Contains(name, "tmp"))
}

// isTemporary reports whether a file's name was made up for this one run.
func (l *eventLog) isTemporary(file string) bool {
	names := strings.Split(file[len(l.plan.knownPrefix(file)):], "/")
	return l.plan.temporary(file) || guestpath.Within(file, "/proc") || slices.ContainsFunc(names, func(name string) bool {
		return l.isUnique(name, file) || toolname.Vocabulary("tmp temp cache").HasAny(toolname.Words(name))
	})
}

// randomPart matches a UUID, or else a word that mask looks at more closely.
var randomPart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|[[:alnum:]]+`)
})

// mask puts * for the parts of a path that look random or like a pid or a time.
// What the user named is left as it is.
func (l *eventLog) mask(file string) string {
	known := l.plan.knownPrefix(file)
	names := strings.Split(file[len(known):], "/")
	for i, name := range names {
		// uv gives the folders in these new names each time.
		if l.isUnique(name, file) || i > 0 && (strings.HasPrefix(names[i-1], "archive-v") || strings.HasPrefix(names[i-1], "builds-v")) {
			names[i] = "*"
			continue
		}
		names[i] = randomPart().ReplaceAllStringFunc(name, func(word string) string {
			letters := strings.Trim(word, "0123456789")
			if letters == "" && len(word) > 1 || len(word) >= 6 && strings.ContainsAny(letters, "0123456789") ||
				len(word) >= 8 && len(letters) < len(word) {
				return "*"
			}
			return word
		})
	}
	return known + strings.Join(names, "/")
}

func (l *eventLog) listening(port uint16) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ports[port] = true
}

func (l *eventLog) bound(socket string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.sockets) < eventsInAll {
		l.sockets[l.mask(l.redact(socket))] = true
	}
}

func (l *eventLog) all() (events []record.Event, omitted int) {
	l.mu.Lock()
	events, omitted = slices.Clone(l.events), l.omitted
	l.mu.Unlock()
	return l.tidy(events), omitted
}

var phaseOrder = []record.Phase{record.Install, record.Startup, record.Calling, record.Probing, record.Shutdown}

// tidy sorts events, and drops those that others have explained.
func (l *eventLog) tidy(events []record.Event) []record.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	type attempt struct {
		record.Moment
		args string
	}
	ran := map[attempt]bool{}
	for _, e := range events {
		if e.Action == record.Run && !e.Failed {
			ran[attempt{e.Moment, strings.Join(e.Args, "\x00")}] = true
		}
	}
	events = slices.DeleteFunc(events, func(e record.Event) bool {
		// A search of PATH fails before it succeeds, and so does waiting for a
		// helper to listen.
		address, _ := netip.ParseAddrPort(e.Address)
		return e.Action == record.Run && e.Failed && ran[attempt{e.Moment, strings.Join(e.Args, "\x00")}] ||
			address.Addr().IsLoopback() && l.ports[address.Port()] || e.Network == "unix" && l.sockets[e.Path]
	})
	rank := func(e *record.Event) int { // the best evidence first, to be kept
		return slices.Index([]bool{e.Proven, !e.Failed, true}, true)
	}
	slices.SortFunc(events, func(a, b record.Event) int {
		return cmp.Or(
			cmp.Compare(slices.Index(phaseOrder, a.Phase), slices.Index(phaseOrder, b.Phase)),
			cmp.Compare(a.Call, b.Call), cmp.Compare(a.Tool, b.Tool), cmp.Compare(strconv.FormatBool(a.Later), strconv.FormatBool(b.Later)),
			cmp.Compare(identity(&a), identity(&b)), cmp.Compare(rank(&a), rank(&b)))
	})
	return slices.CompactFunc(events, func(a, b record.Event) bool { return a.Moment == b.Moment && identity(&a) == identity(&b) })
}
