package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/internal/mcp/mcphttp"
	"github.com/mcpwitness/mcpwitness/internal/mcp/sse"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

// mostSessions bounds the processes that HTTP clients can have started. Many never
// end their session, so the one that has been idle longest gives way to a new one.
const mostSessions = 32

// shared is the key of the process that takes the requests that have no session.
const shared = ""

// bridge joins HTTP clients to a stdio server. Each legacy session has a process
// of its own, since the server expects one client; stateless requests share one.
type bridge struct {
	*Proxy
	mu       sync.Mutex
	sessions map[string]*backend
	running  sync.WaitGroup
}

func (b *bridge) handle(w http.ResponseWriter, r *http.Request, f frame) {
	id := r.Header.Get(mcphttp.SessionHeader)
	if r.Method == http.MethodPost && (len(f.messages) == 0 || !wire.IsJSON(f.data)) {
		// It could not be put on one line, nor its answer told from others.
		writeJSON(w, http.StatusBadRequest, b.newSession().refuse(f.data, errors.New("the body is not a JSON-RPC message")))
		return
	}
	// The process sees no header, so only the bridge can compare them with the body.
	if err := b.mismatch(r.Header, f); err != nil {
		writeJSON(w, http.StatusBadRequest, b.newSession().refuseHeaders(f, err))
		return
	}
	switch m := f.only(); {
	case r.Method != http.MethodPost && id == "":
		refuseMethod(w, http.MethodPost)
		return
	case m.method == "initialize":
		id = rand.Text()
		w.Header().Set(mcphttp.SessionHeader, id)
	case m.revision().Stateless():
		id = shared
	}
	server, status, err := b.find(r.Context(), id, id == shared || f.only().method == "initialize")
	if err != nil {
		w.Header().Del(mcphttp.SessionHeader)
		writeJSON(w, status, string(errorResponse(f.only().id, jsonrpc.Internal, "mcpwitness: "+err.Error())))
		return
	}
	defer server.leave()
	switch r.Method {
	case http.MethodDelete:
		b.retire(id, server)
		w.WriteHeader(http.StatusNoContent)
	case http.MethodGet:
		c := server.watch()
		defer server.release(c)
		server.respond(w, r, c)
	default:
		// A process that failed its opening is of no use, unless others are using it.
		opening := f.only().method == "initialize" || f.only().method == "server/discover" && server.visits.Load() == 1
		if succeeded := server.post(w, r, f); opening && !succeeded && server.visitors.Load() == 1 {
			b.retire(id, server)
		}
	}
}

// find returns a session's process, which the caller must leave.
func (b *bridge) find(ctx context.Context, id string, start bool) (*backend, int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	server := b.sessions[id]
	if server == nil && !start {
		return nil, http.StatusNotFound, errors.New("the session has ended")
	}
	if server == nil {
		if len(b.sessions) >= mostSessions && !b.evict() {
			return nil, http.StatusServiceUnavailable, fmt.Errorf("all %d sessions are in use", mostSessions)
		}
		var err error
		if server, err = b.startBackend(ctx, id == shared); err != nil {
			b.notify("%v", err)
			return nil, http.StatusBadGateway, b.explain(err)
		}
		b.sessions[id] = server
		b.running.Go(func() { b.supervise(id, server) })
	}
	server.enter()
	return server, http.StatusOK, nil
}

func (b *bridge) supervise(id string, server *backend) {
	select {
	case <-server.retired.Done():
	case <-server.link.broken().Done():
		cause := context.Cause(server.link.broken())
		server.ended(cause)
		b.notify("%v", cause)
		b.retire(id, server)
	}
	server.link.close()
	within(server.link.broken().Done(), lastWords)
}

func (b *bridge) evict() bool {
	var oldest string
	for id, server := range b.sessions {
		if id != shared && server.visitors.Load() == 0 && (oldest == "" || server.used.Load() < b.sessions[oldest].used.Load()) {
			oldest = id
		}
	}
	if oldest != "" {
		b.sessions[oldest].retire()
		delete(b.sessions, oldest)
	}
	return oldest != ""
}

func (b *bridge) retire(id string, server *backend) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sessions[id] == server {
		delete(b.sessions, id)
	}
	server.retire()
}

func (b *bridge) close() {
	b.mu.Lock()
	for _, server := range b.sessions {
		server.retire()
	}
	b.mu.Unlock()
	b.running.Wait()
}

// post passes a body on and answers it. It reports whether the server took it
// without an error.
func (s *backend) post(w http.ResponseWriter, r *http.Request, f frame) bool {
	c, f, err := s.expect(f, strings.Contains(r.Header.Get("Accept"), mcphttp.EventStream))
	if err != nil {
		writeJSON(w, http.StatusConflict, s.refuse(f.data, err))
		return false
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.link.broken(), cancel)()
	if refusal, admitted := s.admit(ctx, f, r.Header, s.sendLine); !admitted {
		s.forget(c)
		w.Header().Del(mcphttp.SessionHeader)
		writeRefusal(w, f, c.restore(refusal))
		return false
	}
	defer s.release(c)
	if err := s.sendLine(ctx, f); err != nil && len(c.ids) == 0 {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return false
	}
	if len(c.ids) == 0 {
		w.WriteHeader(http.StatusAccepted)
		return true
	}
	return s.respond(w, r, c)
}

// sendLine sends a body that is valid JSON, so its line breaks are only white space.
func (s *backend) sendLine(_ context.Context, f frame) error {
	return s.link.send(frame{data: capture.OneLine(record.JSON(strings.TrimRight(f.data, "\r\n")))}, "\n")
}

// respond writes what is routed to a caller: as one body if the answer comes first,
// and otherwise as a stream.
func (s *backend) respond(w http.ResponseWriter, r *http.Request, c *caller) (succeeded bool) {
	streaming := false
	write := func(next delivery) error {
		if next.last && !streaming {
			writeJSON(w, s.statusOf(next.data), next.data)
			return nil
		}
		if !streaming {
			streaming = true
			w.Header().Set("Content-Type", mcphttp.EventStream)
			w.Header().Set("Cache-Control", "no-cache")
			w.Header().Set("X-Accel-Buffering", "no")
		}
		if next.data == "" {
			return push(w, "")
		}
		return push(w, encodeEvent(sse.Event{Name: "message", Data: next.data}))
	}
	if len(c.ids) == 0 && write(delivery{}) != nil {
		return false
	}
	for {
		var next delivery
		select {
		case next = <-c.deliveries:
		case <-r.Context().Done():
			return false
		case <-s.link.broken().Done():
			select {
			case next = <-c.deliveries:
			default:
				if len(c.ids) == 0 {
					return false
				}
				next = delivery{data: answerAll(c.request, jsonrpc.Internal, "mcpwitness: "+context.Cause(s.link.broken()).Error()), last: true}
			}
		}
		next.data = c.restore(next.data)
		if err := write(next); err != nil || next.last {
			return err == nil && !record.JSON(next.data).Get("error").Exists()
		}
	}
}

// statusOf gives the errors of the stateless era the statuses that it requires.
func (s *backend) statusOf(response string) int {
	switch code, _ := record.JSON(response).Get("error", "code").Int(); {
	case s.stateless && code == jsonrpc.MethodNotFound:
		return http.StatusNotFound
	case s.stateless && code <= jsonrpc.HeaderMismatch && code >= jsonrpc.UnsupportedVersion:
		return http.StatusBadRequest
	}
	return http.StatusOK
}
