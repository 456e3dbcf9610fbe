package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/mcp/mcphttp"
	"github.com/mcpwitness/mcpwitness/internal/mcp/sse"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

// readStream receives a stream's messages while more returns true, and keeps in
// resume where to take it up again.
func (l *remoteLink) readStream(response *http.Response, resume *mcphttp.Resume, more func() bool) error {
	defer response.Body.Close()
	enough := errors.New("enough")
	goOn := func() error {
		if !more() {
			return enough
		}
		return nil
	}
	skip := func(large *oversizedError) error { return cmp.Or(l.skipEvent(large), goOn()) }
	err := l.eachEvent(response.Body, skip, func(event sse.Event, _ string) error {
		resume.Note(event)
		if event.IsMessage() {
			l.arrive(event.Data)
		}
		return goOn()
	})
	if errors.Is(err, enough) {
		return nil
	}
	return err
}

// skipEvent closes the requests that an event too large to take in has answered.
func (l *remoteLink) skipEvent(large *oversizedError) error {
	toClient, toServer := l.skip(large)
	for _, m := range large.envelope.messages {
		if m.isResponse() {
			l.take(m.id)
		}
	}
	for _, response := range toClient {
		l.receive(readFrame(response), response+"\n")
	}
	return l.send(readFrame(toServer), "")
}

// follow reads a POST's stream until its requests are answered.
func (l *remoteLink) follow(ctx context.Context, first *http.Response, requests []*post, resumable bool) error {
	read := func(response *http.Response, resume *mcphttp.Resume) (bool, error) {
		err := l.readStream(response, resume, func() bool { return l.awaits(requests...) })
		if err != nil && !errors.Is(err, wire.ErrHungUp) || !l.awaits(requests...) {
			return true, err
		}
		return !resumable, wire.ErrHungUp
	}
	return mcphttp.Follow(ctx, first, read, func(after string) (*http.Response, error) { return l.get(ctx, after) })
}

var errNoStream = errors.New("the server offers no event stream")

func (l *remoteLink) get(ctx context.Context, after string) (*http.Response, error) {
	header := mcphttp.Listening(after)
	maps.Copy(header, l.state.Header())
	response, err := l.fetch(ctx, http.MethodGet, l.url, header, "")
	if err == nil && (response.StatusCode != http.StatusOK || !mcphttp.Streams(response.Header)) {
		response.Body.Close()
		if mcphttp.Transient(response.StatusCode) {
			return nil, fmt.Errorf("%w: %w", wire.ErrUndelivered, &wire.StatusError{Status: response.StatusCode})
		}
		return nil, errNoStream
	}
	return response, err
}

// listen keeps open the stream on which a legacy server speaks unasked, if it has one.
func (l *remoteLink) listen() {
	l.mu.Lock()
	hasOne := l.posting != nil
	l.mu.Unlock()
	for resume := (mcphttp.Resume{Retry: time.Second}); !hasOne; {
		response, err := l.get(l.over, resume.ID)
		if errors.Is(err, errNoStream) {
			return
		}
		if err == nil {
			_ = l.readStream(response, &resume, func() bool { return true }) // it is opened again
		}
		l.catalog.forget(record.Sections()...) // a notice of change may be missed meanwhile
		if within(l.over.Done(), resume.Retry) {
			return
		}
	}
}

// openLegacyStream reports whether the URL is an HTTP+SSE server's, and if so reads
// its stream from now on.
func (l *remoteLink) openLegacyStream(ctx context.Context) bool {
	announced := make(chan bool, 2)
	streaming, stop := context.WithCancel(l.over)
	go func() {
		defer stop()
		defer func() { announced <- false }()
		response, err := l.get(streaming, "")
		if err != nil {
			return
		}
		defer response.Body.Close()
		opened := false
		err = l.eachEvent(response.Body, l.skipEvent, func(event sse.Event, _ string) error {
			if event.IsMessage() && opened {
				l.arrive(event.Data)
			}
			if event.Name != "endpoint" || opened {
				return nil
			}
			posting, err := mcphttp.Endpoint(l.url, event.Data)
			l.mu.Lock()
			defer l.mu.Unlock()
			l.posting, opened = posting, err == nil
			announced <- opened
			return err
		})
		if opened || errors.Is(err, mcphttp.ErrForeignEndpoint) {
			l.end(cmp.Or(err, errSessionGone))
		}
	}()
	select {
	case opened := <-announced:
		return opened
	case <-ctx.Done():
	case <-time.After(l.config.Limits.Call):
	}
	stop()
	return false
}
