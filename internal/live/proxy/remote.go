package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/mcp/mcphttp"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

// mostPosts bounds the requests that one stdio client has open at an HTTP server.
const mostPosts = 1024

// remoteLink carries a stdio client's lines to an HTTP server. It supplies what the
// client knows nothing of: headers, the session, streams and their resumption.
type remoteLink struct {
	session
	receive receiver
	over    context.Context
	end     context.CancelCauseFunc
	slots   chan struct{}

	state mcphttp.Session
	// renewing is held while an expired session is replaced.
	renewing sync.Mutex

	mu sync.Mutex
	// revision is that of the last stateless request, since notifications name none.
	revision record.Revision
	// greeting holds the params of the client's initialize.
	greeting record.JSON
	// standing holds the requests whose effect lasts for a session, by what they are about.
	standing map[string]*post
	// posting is set for an HTTP+SSE server, which takes messages there.
	posting *url.URL
	open    map[string]*post
}

// post is a request that awaits its answer. It is known by its address, because a
// client may use an id again the moment that it is answered.
type post struct {
	id     record.JSON
	method string
	params record.JSON
	// withdraw closes the response, which is how a stateless request is cancelled.
	withdraw context.CancelFunc
}

func (s session) openRemote(receive receiver) *remoteLink {
	l := &remoteLink{session: s, receive: receive, slots: make(chan struct{}, mostPosts), open: map[string]*post{}, standing: map[string]*post{}}
	l.over, l.end = context.WithCancelCause(context.Background())
	return l
}

func (l *remoteLink) broken() context.Context { return l.over }

// send waits for the server to take a handshake, a notification or a response, so
// that nothing overtakes one. Other requests run side by side.
func (l *remoteLink) send(f frame, _ string) error {
	m := f.only()
	if strings.TrimSpace(f.data) == "" || m.method == "notifications/cancelled" && l.withdraw(m.params.Get("requestId")) {
		return nil
	}
	ctx, cancel := context.WithCancel(l.over)
	header, requests := l.prepare(f, cancel)
	exchange := func() {
		defer cancel()
		l.settle(ctx, requests, l.deliver(ctx, f, header, requests))
	}
	if len(requests) > 0 && m.method != "initialize" {
		l.slots <- struct{}{}
		go func() {
			defer func() { <-l.slots }()
			exchange()
		}()
		return nil
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		exchange()
	}()
	within(done, l.config.Limits.Startup)
	if m.method == "notifications/initialized" {
		go l.listen()
	}
	return nil
}

// prepare notes a frame's requests as open, and returns them with its headers.
func (l *remoteLink) prepare(f frame, withdraw context.CancelFunc) (header http.Header, requests []*post) {
	l.mu.Lock()
	defer l.mu.Unlock()
	m := f.only()
	if m.isRequest() {
		l.revision = m.revision()
	}
	header = l.state.Header()
	if m.method == "initialize" {
		header, l.greeting = http.Header{}, m.params
	}
	if l.revision.Stateless() {
		header = l.routing(m, l.revision)
	} else {
		withdraw = nil
	}
	for _, request := range f.messages {
		if request.isRequest() {
			opened := &post{id: request.id, method: request.method, params: request.params, withdraw: withdraw}
			l.open[capture.IDKey(request.id)], requests = opened, append(requests, opened)
		}
	}
	maps.Copy(header, mcphttp.Posting())
	return header, requests
}

func (l *remoteLink) take(id record.JSON) *post {
	l.mu.Lock()
	defer l.mu.Unlock()
	request := l.open[capture.IDKey(id)]
	delete(l.open, capture.IDKey(id))
	return request
}

func (l *remoteLink) withdraw(id record.JSON) bool {
	request := l.take(id)
	if request == nil || request.withdraw == nil {
		return false
	}
	request.withdraw()
	return true
}

func (l *remoteLink) awaits(requests ...*post) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(requests, func(request *post) bool { return l.open[capture.IDKey(request.id)] == request })
}

// abandon closes a request, and reports whether it was still open.
func (l *remoteLink) abandon(request *post) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := capture.IDKey(request.id)
	open := l.open[key] == request
	if open {
		delete(l.open, key)
	}
	return open
}

// settle tells the client of the requests that an exchange failed to get answered.
func (l *remoteLink) settle(ctx context.Context, requests []*post, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	if len(requests) == 0 {
		l.notify("%v", err)
	}
	for _, request := range requests {
		if l.abandon(request) {
			l.fail(request, err)
		}
	}
}

// fail answers a request that has been closed with an error.
func (l *remoteLink) fail(request *post, err error) {
	// A legacy server's refusal of server/discover is routine.
	if request.method != "server/discover" {
		l.notify("%v", err)
	}
	if response := l.giveUp(request.id, err); response != "" {
		l.receive(readFrame(response), response+"\n")
	}
}

var errSessionGone = errors.New("the server has ended the session; start the proxy again")

func (l *remoteLink) exchange(ctx context.Context, f frame, header http.Header, requests []*post) error {
	l.mu.Lock()
	posting := l.posting
	l.mu.Unlock()
	response, err := l.fetch(ctx, http.MethodPost, cmp.Or(posting, l.url), header, f.data)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	opening, status := f.only().method == "initialize", response.StatusCode
	switch {
	case opening && status == http.StatusOK:
		l.state.Begin(response.Header)
	case opening && posting == nil && (status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed):
		if l.openLegacyStream(ctx) {
			return l.exchange(ctx, f, header, requests)
		}
	}
	if mcphttp.Streams(response.Header) && posting == nil && !mcphttp.Transient(status) {
		return l.follow(ctx, response, requests, header.Get(mcphttp.SessionHeader) != "" || opening)
	}
	body, err := l.readBody(response)
	if err != nil {
		return err
	}
	if refusal := (&wire.StatusError{Status: status, Header: response.Header, Expired: mcphttp.Expired(status, header, body)}); errors.Is(refusal, wire.ErrUndelivered) {
		return fmt.Errorf("%w: %w%s", wire.ErrUndelivered, refusal, detailOf(body))
	}
	if l.lackedHeaders(ctx, f.only(), header, body) {
		return l.exchange(ctx, f, header, requests)
	}
	answer := readFrame(body)
	isMessage := len(answer.messages) > 0 && wire.IsJSON(body)
	answers := func(request *post) bool { return capture.IDKey(request.id) == capture.IDKey(answer.only().id) }
	if isMessage && (status < http.StatusMultipleChoices || slices.ContainsFunc(requests, answers)) {
		l.arrive(body)
	}
	switch {
	case status == http.StatusUnauthorized:
		return errors.New("the server answered HTTP 401 Unauthorized; run mcpwitness login with its URL, or give it a credential with --header-env Authorization=VAR")
	case status >= http.StatusMultipleChoices:
		return fmt.Errorf("%w%s", &wire.StatusError{Status: status}, detailOf(body))
	case status == http.StatusAccepted && header.Get(mcphttp.SessionHeader) != "", posting != nil, len(requests) == 0:
		return nil // any answer comes on the other stream
	}
	return &wire.StatusError{Status: status}
}

// detailOf returns the explanation in the body of a refusal, if it has a short one.
func detailOf(body string) string {
	const longest = 300
	if detail := record.JSON(body).Get("error", "message").Text(); detail != "" && len(detail) <= longest {
		return ": " + detail
	}
	return ""
}

// arrive hands the client a body or an event's data, as one line. It gets an error
// in place of an answer that is not JSON.
func (l *remoteLink) arrive(data string) {
	f := readFrame(data)
	var answered []*post
	for index := range f.messages {
		if m := &f.messages[index]; m.isResponse() {
			request := l.take(m.id)
			if request == nil {
				continue
			}
			if answered = append(answered, request); request.method == "initialize" {
				l.state.Speak(m.raw.Get("result", "protocolVersion").Text())
			} else if m.raw.Get("result").Exists() {
				l.remember(request)
			}
		}
	}
	if shown := l.review(f); shown != "" && wire.IsJSON(shown) {
		l.receive(f, capture.OneLine(record.JSON(strings.TrimRight(shown, "\r\n")))+"\n")
	} else if !wire.IsJSON(data) {
		for _, request := range answered {
			l.fail(request, errNotJSON)
		}
	}
}

var errNotJSON = errors.New("the server's answer is not valid JSON")

func (l *remoteLink) close() {
	l.end(wire.ErrClosed)
	if l.state.HasID() {
		ctx, cancel := context.WithTimeout(context.Background(), exitGrace)
		defer cancel()
		if response, err := l.fetch(ctx, http.MethodDelete, l.url, l.state.Header(), ""); err == nil {
			response.Body.Close()
		}
	}
	l.client.CloseIdleConnections()
}
