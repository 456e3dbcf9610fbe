package wire

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/mcphttp"
	"github.com/mcpwitness/mcpwitness/internal/mcp/sse"
	"github.com/mcpwitness/mcpwitness/record"
)

// errEndpointEvent comes from an HTTP+SSE server that opens its stream whatever
// the request's method.
var errEndpointEvent = errors.New("the server answered a POST as the HTTP+SSE transport answers a GET")

// streamable is the Streamable HTTP transport, in both eras.
type streamable struct {
	web
	address   string
	listening sync.WaitGroup
	session   mcphttp.Session

	// renewing is held while a session is replaced, and deleted is set once we have ended it.
	renewing sync.Mutex
	deleted  atomic.Bool
}

func (s *streamable) send(ctx context.Context, message Message, answered <-chan struct{}) (Response, error) {
	response, err := s.post(ctx, message)
	if err != nil {
		return response.Response, err
	}
	if response.Status == http.StatusOK && !s.session.HasID() && record.JSON(message.Data).Get("method").Text() == "initialize" {
		s.session.Begin(response.Header)
	}
	if !response.streams() {
		// A few servers accept a request with 202 and answer on the GET stream.
		answersElsewhere := response.Status == http.StatusAccepted && s.session.HasID()
		return s.conclude(response, answered != nil && !answersElsewhere)
	}
	if answered == nil {
		response.body.Close()
		return response.Response, nil
	}
	return response.Response, s.follow(ctx, response, answered)
}

// follow reads a stream until the request is answered.
func (s *streamable) follow(ctx context.Context, first exchange, answered <-chan struct{}) error {
	read := func(stream exchange, resume *mcphttp.Resume) (bool, error) {
		announced := false
		err := s.readEvents(stream, func(event sse.Event) bool {
			resume.Note(event)
			announced = event.Name == "endpoint"
			return !isClosed(answered) && !announced
		})
		switch _, flooded := errors.AsType[*limit.Error](err); {
		case announced:
			return true, errEndpointEvent
		case flooded || isClosed(answered):
			return true, err
		}
		return s.conn.Revision().Stateless(), cmp.Or(err, ErrHungUp)
	}
	return mcphttp.Follow(ctx, first, read, func(after string) (exchange, error) { return s.get(ctx, after) })
}

// get opens a stream, from after an event if one is named.
func (s *streamable) get(ctx context.Context, after string) (exchange, error) {
	stream, err := s.do(ctx, http.MethodGet, s.address, Message{}, s.session.Header(), mcphttp.Listening(after))
	if err == nil && !stream.streams() {
		stream.body.Close()
		// A 404 may also mean that the server has no such route, but then it gave no event id.
		if err = (&StatusError{Status: stream.Status, Expired: stream.Status == http.StatusNotFound}); !errors.Is(err, ErrUndelivered) {
			err = ErrHungUp
		}
	}
	return stream, err
}

// listen opens the stream on which a legacy server speaks unasked. Offering one
// is optional, so a failure is only recorded.
func (s *streamable) listen() {
	s.listening.Go(func() {
		stream, err := s.get(s.conn.alive, "")
		if err != nil {
			return
		}
		err = s.readEvents(stream, func(sse.Event) bool { return true })
		if flooded, ok := errors.AsType[*limit.Error](err); ok {
			s.conn.fail(flooded)
		}
	})
}

func (s *streamable) end(how Ending) {
	if s.session.HasID() && how != ByKill {
		ctx, cancel := context.WithTimeout(context.Background(), exitGrace)
		defer cancel()
		if response, err := s.do(ctx, http.MethodDelete, s.address, Message{}, s.session.Header()); err == nil {
			response.body.Close()
		}
	}
	s.conn.fail(ErrClosed)
	s.renewing.Lock()
	defer s.renewing.Unlock()
	s.listening.Wait()
}

// readEvents receives a stream's events while more returns true, and closes it.
// The stream's own end is not an error.
func (w web) readEvents(stream exchange, more func(sse.Event) bool) error {
	defer stream.body.Close()
	events := sse.NewReader(stream.body, w.conn.limits.MessageBytes)
	for w.conn.Err() == nil {
		event, err := events.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		w.conn.receive(record.Frame{Data: record.Bytes(event.Data), Exchange: stream.number, Event: event.Name, EventID: event.ID})
		if !more(event) {
			return nil
		}
	}
	return w.conn.Err()
}
