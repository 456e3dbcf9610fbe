package proxy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/internal/mcp/mcphttp"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

// deliver makes an exchange, and makes it again after a transient failure or in a new session.
// A client that speaks stdio knows of neither.
func (l *remoteLink) deliver(ctx context.Context, f frame, header http.Header, requests []*post) error {
	safe := !slices.ContainsFunc(f.messages, func(m message) bool { return m.method == record.CallTool })
	bound := mcphttp.BoundToSession(f.only().raw)
	for attempt := 1; ; attempt++ {
		if header.Get(mcphttp.SessionHeader) != "" && !bound {
			l.join(header)
		}
		err := l.exchange(ctx, f, header, requests)
		refusal, refused := errors.AsType[*wire.StatusError](err)
		// A stream that could not be resumed has no header here, and its request was taken.
		if !refused || refusal.Header == nil {
			return err
		}
		if !refusal.Expired {
			pause, again := mcphttp.Backoff(refusal.Status, refusal.Header, attempt, safe)
			if !again || pause > l.config.Limits.Call || within(ctx.Done(), pause) {
				return err
			}
			continue
		}
		if attempt == mcphttp.Attempts || bound {
			return err
		}
		if failure := l.renew(header.Get(mcphttp.SessionHeader)); failure != nil {
			return fmt.Errorf("%w, and another could not be started: %w", err, failure)
		}
		if problem := l.recheck(ctx, f); problem != nil {
			return fmt.Errorf("%w, and in the new one %s", err, problem.reason)
		}
	}
}

// join puts a request in the current session, once any handshake of the proxy's is over.
func (l *remoteLink) join(header http.Header) {
	l.renewing.Lock()
	defer l.renewing.Unlock()
	header.Del(mcphttp.SessionHeader)
	maps.Copy(header, l.state.Header())
}

// renew repeats the client's handshake, unless another request has already replaced the
// expired session.
func (l *remoteLink) renew(expired string) error {
	l.renewing.Lock()
	defer l.renewing.Unlock()
	if l.state.Header().Get(mcphttp.SessionHeader) != expired {
		return nil
	}
	ctx, cancel := context.WithTimeout(l.over, l.config.Limits.Startup)
	defer cancel()
	l.mu.Lock()
	greeting := l.greeting
	l.mu.Unlock()
	l.catalog.forget(record.Sections()...) // this may be a new release
	if _, err := l.ask(ctx, "initialize", greeting, l.sendOwn); err != nil {
		return err
	}
	notice := string(jsonrpc.Request("", "notifications/initialized", ""))
	if !l.write(capture.Entry{Direction: capture.ProxyToServer}, notice) {
		return l.Err()
	}
	l.notify("the server's session expired, so a new one was started")
	if err := l.send(readFrame(notice), ""); err != nil {
		return err
	}
	l.restore(ctx)
	return nil
}

// remember notes the lasting effect of a request that the server has granted.
func (l *remoteLink) remember(request *post) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch about := request.params.Get("uri").Text(); request.method {
	case subscribe, "logging/setLevel":
		l.standing[about] = request
	case "resources/unsubscribe":
		delete(l.standing, about)
	}
}

// restore gives a new session the client's subscriptions and log level. Each has one try,
// since another would wait for this renewal to end.
func (l *remoteLink) restore(ctx context.Context) {
	once := func(ctx context.Context, f frame) error {
		header, requests := l.prepare(f, nil)
		l.settle(ctx, requests, l.exchange(ctx, f, header, requests))
		return nil
	}
	l.mu.Lock()
	standing := slices.Collect(maps.Values(l.standing))
	l.mu.Unlock()
	for _, request := range standing {
		if _, err := l.ask(ctx, request.method, request.params.With("_meta", ""), once); err != nil {
			l.notify("the new session did not take the client's %s", request.method)
		}
	}
}

func (l *remoteLink) sendOwn(_ context.Context, request frame) error { return l.send(request, "") }

// recheck holds a frame that was admitted in one session to what the next one lists.
func (l *remoteLink) recheck(ctx context.Context, f frame) *objection {
	for index := range f.messages {
		if m := &f.messages[index]; l.guard != nil {
			if problem := l.guard.check(m, func(subject lock.Subject) (bool, error) { return l.list(ctx, subject, m, l.sendOwn) }); problem != nil {
				return problem
			}
		}
	}
	return nil
}

// lackedHeaders handles the refusal of a call whose tool copies arguments into headers, from
// a client that has not listed it. It reports whether the header has gained any.
func (l *remoteLink) lackedHeaders(ctx context.Context, m *message, header http.Header, answer string) bool {
	if code, _ := record.JSON(answer).Get("error", "code").Int(); code != jsonrpc.HeaderMismatch || m.tool() == "" || !m.revision().Stateless() {
		return false
	}
	if _, err := l.list(ctx, lock.Tool(m.tool()), m, l.sendOwn); err != nil {
		return false
	}
	before := len(header)
	maps.Copy(header, l.routing(m, m.revision()))
	return len(header) > before
}
