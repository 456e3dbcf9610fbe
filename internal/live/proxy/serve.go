package proxy

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/listen"
	"github.com/mcpwitness/mcpwitness/internal/mcp/mcphttp"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
)

// Serve takes Streamable HTTP clients, of either era, on a listener from
// [listen.Open]. It returns nil when the context has ended and so have the servers
// that it started, and an error if the log or the listener fails first.
func (p *Proxy) Serve(parent context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancel(parent)
	defer stop()
	// The client whose request the log refused is told so before the listener closes.
	defer context.AfterFunc(p.alive, func() { time.AfterFunc(200*time.Millisecond, stop) })()
	var next handler
	if p.url != nil {
		next = &reverse{Proxy: p}
		defer p.client.CloseIdleConnections()
	} else {
		p.bridges.Store(true)
		processes := &bridge{Proxy: p, sessions: map[string]*backend{}}
		defer processes.close()
		next = processes
	}
	err := listen.Serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method {
		case http.MethodGet, http.MethodDelete:
			next.handle(w, r, frame{})
		case http.MethodPost:
			body, status, err := listen.ReadBody(r, p.config.Limits.MessageBytes)
			if err != nil {
				writeJSON(w, status, p.newSession().refuse("", err))
				return
			}
			next.handle(w, r, readFrame(body))
		default:
			refuseMethod(w, "GET, POST, DELETE")
		}
	}))
	return cmp.Or(p.Err(), err)
}

// handler answers a GET, a DELETE, or a POST whose body has been read.
type handler interface {
	handle(w http.ResponseWriter, r *http.Request, body frame)
}

func refuseMethod(w http.ResponseWriter, allowed string) {
	w.Header().Set("Allow", allowed)
	http.Error(w, "method not allowed", http.StatusMethodNotAllowed)
}

func writeJSON(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", mcphttp.JSON)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // the client has gone
}

// writeRefusal answers a request with 200, since clients take 401 and 403 as a call
// to log in and show the text of no other status to the model.
func writeRefusal(w http.ResponseWriter, f frame, refusal string) {
	if len(f.requests()) > 0 && wire.IsJSON(f.data) && refusal != "" {
		writeJSON(w, http.StatusOK, refusal)
		return
	}
	writeJSON(w, http.StatusBadRequest, cmp.Or(refusal, string(errorResponse("", BlockedCode, "Blocked by mcpwitness. Nothing was sent to the server."))))
}

// push writes part of a stream at once. A client that has stopped reading is given
// up, so that it cannot hold back others.
func push(w http.ResponseWriter, text string) error {
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(time.Minute)) // without one, the write only waits longer
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	if _, err := io.WriteString(w, text); err != nil {
		return err
	}
	return control.Flush()
}
