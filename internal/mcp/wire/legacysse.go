package wire

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/mcpwitness/mcpwitness/internal/mcp/mcphttp"
	"github.com/mcpwitness/mcpwitness/internal/mcp/sse"
)

// legacySSE is the HTTP+SSE transport: one long GET for all that the server
// says, and a POST for each message of ours.
type legacySSE struct {
	web
	endpoint string
	ended    chan struct{}
}

// overSSE opens the stream and waits for the event that says where to POST.
func overSSE(ctx context.Context, w web, address string) (*legacySSE, error) {
	s := &legacySSE{web: w, ended: make(chan struct{})}

	announced := make(chan string, 1)
	go func() {
		defer close(s.ended)
		w.conn.fail(w.conn.orExit(w.conn.alive, cmp.Or(s.read(address, announced), ErrHungUp)))
	}()
	select {
	case endpoint := <-announced:
		base, _ := url.Parse(address) // the GET has parsed it
		resolved, err := mcphttp.Endpoint(base, endpoint)
		if err != nil {
			return s, err
		}
		s.endpoint = resolved.String()
		return s, nil
	case <-s.ended:
		return s, w.conn.Err()
	case <-ctx.Done():
		return s, context.Cause(ctx)
	}
}

func (s *legacySSE) read(address string, announced chan<- string) error {
	stream, err := s.do(s.conn.alive, http.MethodGet, address, Message{}, mcphttp.Listening(""))
	if err != nil {
		return err
	}
	if !stream.streams() {
		body, _, err := s.readBody(stream)
		return cmp.Or[error](err, &StatusError{Status: stream.Status, Header: stream.Header, Body: body})
	}
	return s.readEvents(stream, func(event sse.Event) bool {
		if event.Name == "endpoint" && announced != nil {
			announced <- event.Data
			announced = nil
		}
		return true
	})
}

func (s *legacySSE) send(ctx context.Context, message Message, _ <-chan struct{}) (Response, error) {
	response, err := s.do(ctx, http.MethodPost, s.endpoint, message, http.Header{"Content-Type": {"application/json"}})
	if err != nil {
		return Response{}, err
	}
	// The session is the stream's, so the next one needs a new connection.
	if response.Status == http.StatusNotFound && s.conn.Revision() != "" {
		expired := &StatusError{Status: response.Status, Header: response.Header, Body: response.peek(), Expired: true}
		s.conn.fail(expired)
		return response.Response, expired
	}
	return s.conclude(response, false)
}

func (s *legacySSE) end(Ending) {
	s.conn.fail(ErrClosed)
	<-s.ended
}
