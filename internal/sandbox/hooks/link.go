package hooks

import (
	"bufio"
	"encoding/json"
	"net"
	"sync"
	"time"
)

const (
	// patience is for a server that is too busy to answer an order.
	patience = 2 * time.Second
	// longPatience allows for the report of start-up, and for parsing a large bundle.
	longPatience   = 20 * time.Second
	longestMessage = 1 << 20
)

// order is a line to a script, which reports what has run and ends with Done.
type order struct {
	// Learn says whether marked answers are lenient from now on.
	Learn bool `json:"learn"`
	// Count names files whose functions are to be counted.
	Count []string `json:"count,omitempty"`
	// Settled asks for no more counting, where that slows the server down.
	Settled bool `json:"settled,omitempty"`
	// Rest asks for no more noting of sites.
	Rest bool `json:"rest,omitempty"`
	// Timers says whether timers are watched from now on, so that they can be skipped.
	Timers bool `json:"timers,omitempty"`
	// Skip is the seconds by which to move the clock on, out of Within in all.
	Skip   float64 `json:"skip,omitempty"`
	Within float64 `json:"within,omitempty"`
	// Trace says whether every site is reported from now on, and followed through callbacks.
	Trace bool `json:"trace,omitempty"`
	// Search is a pattern to find in the server's own files.
	Search string `json:"search,omitempty"`
	// Quick spares the report of functions.
	Quick bool `json:"quick,omitempty"`
}

// message is a line from a script.
type message struct {
	Read *Read
	// File is one of the server's own. It comes with the ids of functions that ran, or
	// with the number of all its functions.
	File      string
	Ran       []int
	Functions *int
	// Skipped is set if everything that the server waits for went by the moved clock.
	Skipped bool
	Site    *Site
	// Statement is SQL that went to a database inside the process.
	Statement string
	Matches   []string
	Done      bool
}

// Link is the host's end of the hooks of one process. All its methods do nothing if
// no script connects. It is safe for concurrent use.
type Link struct {
	coverage *Coverage
	sites    *Sites
	// tool returns the one that is being called.
	tool func() string
	// ordering is held from an order until its answer.
	ordering sync.Mutex

	mu     sync.Mutex
	script *script
	// ordered is set by the first order, and started by its answer, which covers start-up.
	ordered, started bool
	learning         bool
	reads            []Read
	// uncounted holds true for the files that the script has yet to be asked to count.
	uncounted  map[string]bool
	reachedNew bool
	// timers is set while they are watched, and skipped by the answer to a skip.
	timers, skipped bool
	// traced holds the sites of the call that is being traced, and is otherwise nil.
	tracing             bool
	traced              []Site
	statements, matches []string
}

type script struct {
	conn net.Conn
	// answered gets a token for each answer, and is closed when the script has gone.
	answered chan struct{}
	// overdue is set while an answer that was given up on has not come.
	overdue bool
}

// NewLink returns a link that adds to coverage and to sites.
func NewLink(coverage *Coverage, sites *Sites, tool func() string) *Link {
	return &Link{coverage: coverage, sites: sites, tool: tool, uncounted: map[string]bool{}}
}

// Serve hears a script until it ends. During start-up a later script replaces an
// earlier one, which was a wrapper's.
func (l *Link) Serve(conn net.Conn) {
	s := &script{conn: conn, answered: make(chan struct{}, 1)}
	defer close(s.answered)
	l.mu.Lock()
	late := l.ordered
	if !late {
		l.script = s
	}
	l.mu.Unlock()
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, longestMessage)
	for !late && lines.Scan() {
		var m message
		if json.Unmarshal(lines.Bytes(), &m) != nil {
			return
		}
		l.take(s, &m)
	}
}

func (l *Link) take(s *script, m *message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.script != s:
	case m.Skipped:
		l.skipped = true
	case m.Read != nil:
		if l.learning && len(l.reads) < mostReads && m.Read.plausible() {
			l.reads = append(l.reads, *m.Read)
		}
	case m.Site != nil:
		l.takeSite(*m.Site)
	case m.Statement != "":
		if l.sites.hasDatabase.Store(true); len(l.statements) < mostSites {
			l.statements = append(l.statements, m.Statement[:min(len(m.Statement), longestTarget)])
		}
	case m.Matches != nil:
		l.matches = m.Matches
	case m.Functions != nil:
		l.coverage.count(m.File, *m.Functions)
	case m.File != "":
		if l.coverage.add(m.File, m.Ran, l.started) && l.started {
			l.reachedNew = true
		}
		if _, known := l.uncounted[m.File]; !known && !l.coverage.isCounted(m.File) {
			l.uncounted[m.File] = true
		}
	case m.Done && len(s.answered) == 0:
		l.started = true
		s.answered <- struct{}{}
	}
}

// Active reports whether a script has connected.
func (l *Link) Active() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.script != nil
}

// Collect fetches what has run so far, which then outlives the process. The first
// call must come when the server has started.
func (l *Link) Collect() {
	l.ordering.Lock()
	defer l.ordering.Unlock()
	if !l.send(order{}, patience) {
		return
	}
	var files []string
	l.mu.Lock()
	for file, due := range l.uncounted {
		if l.uncounted[file] = false; due {
			files = append(files, file)
		}
	}
	l.mu.Unlock()
	if len(files) > 0 {
		l.send(order{Count: files}, longPatience)
	}
}

// Sync fetches the sites, and passes on what has been switched. It is far cheaper than [Link.Collect],
// which it leaves to the first call.
func (l *Link) Sync() {
	l.mu.Lock()
	started := l.started
	l.mu.Unlock()
	if !started {
		l.Collect()
		return
	}
	l.order(order{Quick: true}, patience)
}

// send reports whether the order was answered. It does not wait again for a script
// that still owes an answer.
func (l *Link) send(next order, patience time.Duration) bool {
	l.mu.Lock()
	s := l.script
	next.Learn, next.Timers, next.Trace = l.learning, l.timers, l.tracing
	next.Settled = l.coverage != nil && l.coverage.settled.Load()
	if !l.ordered {
		l.ordered, patience = true, longPatience
	}
	l.mu.Unlock()
	if s == nil {
		return false
	}
	select {
	case <-s.answered:
	default:
		if s.overdue {
			return false
		}
	}
	s.overdue = true
	_ = s.conn.SetWriteDeadline(time.Now().Add(patience)) // the write fails if this does
	// A script that has gone takes no order, but its last words may still be unread.
	err := json.NewEncoder(s.conn).Encode(next)
	select {
	case <-s.answered:
		s.overdue = err != nil
	case <-time.After(patience):
	}
	return !s.overdue
}

// ReachedNewCode reports whether, since it was last asked, the process has run a
// function of the server's own that none had run before. Start-up does not count.
func (l *Link) ReachedNewCode() bool {
	l.Collect()
	l.mu.Lock()
	defer l.mu.Unlock()
	reached := l.reachedNew
	l.reachedNew = false
	return reached
}

// Learn returns what the server read from marked answers (see [Mark]) while call ran,
// even if it then crashed. Meanwhile a missing member is a placeholder that bears any
// use, so what the server does in that time is no evidence.
func (l *Link) Learn(call func()) []Read {
	l.setLearning(true)
	l.Sync()
	call()
	l.Sync()
	reads := l.setLearning(false)
	l.Sync()
	return merge(reads)
}

func (l *Link) setLearning(on bool) (reads []Read) {
	l.mu.Lock()
	defer l.mu.Unlock()
	reads, l.reads, l.learning = l.reads, nil, on
	return reads
}

// WatchTimers says whether the timers that the server sets from now on can be skipped.
func (l *Link) WatchTimers(on bool) {
	l.mu.Lock()
	l.timers = on
	l.mu.Unlock()
	l.Sync()
}

// Skip moves the server's clock on by one step of a longer wait, so that timers fire
// early. It reports false if the server may be waiting on a clock that was not moved.
func (l *Link) Skip(step, within time.Duration) bool {
	l.ordering.Lock()
	defer l.ordering.Unlock()
	answered := l.send(order{Skip: step.Seconds(), Within: within.Seconds()}, patience)
	l.mu.Lock()
	defer l.mu.Unlock()
	skipped := l.skipped
	l.skipped = false
	return answered && skipped
}

// Rest stops the noting of sites, which would slow every probe.
func (l *Link) Rest() { l.order(order{Rest: true}, patience) }

func (l *Link) order(next order, patience time.Duration) {
	l.ordering.Lock()
	defer l.ordering.Unlock()
	l.send(next, patience)
}

// Search returns each distinct match of a pattern in the server's own files. Both JavaScript
// and Python must understand the pattern.
func (l *Link) Search(pattern string) []string {
	l.order(order{Search: pattern}, longPatience)
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.matches
}
