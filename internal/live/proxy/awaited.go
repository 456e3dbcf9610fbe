package proxy

import (
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
)

// awaited follows the requests whose answers mean something to the guard. It is safe for
// concurrent use.
type awaited struct {
	mu sync.Mutex
	// calls holds each open call's [callKey], and reads each open read's URI, by [session.key].
	calls, reads map[string]string
	// rounds counts the retries that the server has asked for, by call and state.
	rounds map[string]int
}

func newAwaited() *awaited {
	return &awaited{calls: map[string]string{}, reads: map[string]string{}, rounds: map[string]int{}}
}

// key ignores an id's type, as some clients do.
func (s session) key(id record.JSON) string {
	return s.name + " " + strings.TrimPrefix(capture.IDKey(id), `"`)
}

func callKey(m *message) string {
	return catalog.Digest(record.JSON("{}").With("name", m.params.Get("name")).With("arguments", m.params.Get("arguments")))
}

// continues reports whether a call is a further round of one that has been counted. Only the
// server's own request for input makes it so, and only once.
func (a *awaited) continues(m *message) bool {
	if !m.params.Get("inputResponses").Exists() && !m.params.Get("requestState").Exists() {
		return false
	}
	round := callKey(m) + m.params.Get("requestState").Text()
	a.mu.Lock()
	defer a.mu.Unlock()
	left := a.rounds[round]
	if a.rounds[round] = left - 1; left <= 1 {
		delete(a.rounds, round)
	}
	return left > 0
}

// expectAnswers notes the requests of a frame that the guard has let through.
func (s session) expectAnswers(f frame) {
	a := s.guard.awaited
	a.mu.Lock()
	defer a.mu.Unlock()
	for index := range f.messages {
		switch m := &f.messages[index]; {
		case m.method == record.CallTool && s.guard.MaxCalls > 0 && m.revision().Stateless():
			a.calls[s.key(m.id)] = callKey(m)
		case m.method == record.ReadResource && s.guard.Baseline != nil:
			a.reads[s.key(m.id)] = strings.Clone(m.params.Get("uri").Text())
		}
	}
}

// takeAnswers closes the requests that a server's frame answers. It returns the URIs that
// were read, by the index of the answer.
func (s session) takeAnswers(f frame) (read map[int]string) {
	if s.guard == nil {
		return nil
	}
	a := s.guard.awaited
	a.mu.Lock()
	defer a.mu.Unlock()
	for index, m := range f.messages {
		if !m.answers || len(a.calls)+len(a.reads) == 0 {
			continue
		}
		key := s.key(m.id)
		if call, open := a.calls[key]; open && m.raw.Get("result", "resultType").Text() == "input_required" {
			a.rounds[call+m.raw.Get("result", "requestState").Text()]++
		}
		if uri, open := a.reads[key]; open {
			if read == nil {
				read = map[int]string{}
			}
			read[index] = uri
		}
		delete(a.calls, key)
		delete(a.reads, key)
	}
	return read
}
