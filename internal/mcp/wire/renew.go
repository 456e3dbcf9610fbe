package wire

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/mcphttp"
	"github.com/mcpwitness/mcpwitness/record"
)

// post sends a message in the session. If that has expired, it starts another and sends
// the message again.
func (s *streamable) post(ctx context.Context, message Message) (exchange, error) {
	_, choosesSession := message.Header[mcphttp.SessionHeader]
	for attempt := 1; ; attempt++ {
		session := s.session.Header()
		response, err := s.do(ctx, http.MethodPost, s.address, message, mcphttp.Posting(), session)
		if err != nil || response.Status != http.StatusNotFound || choosesSession || s.deleted.Load() {
			return response, err
		}
		body := response.peek()
		if response.body = io.NopCloser(strings.NewReader(body)); !mcphttp.Expired(response.Status, session, body) {
			return response, nil
		}
		if attempt == mcphttp.Attempts || mcphttp.BoundToSession(record.JSON(message.Data)) {
			return response, &StatusError{Status: response.Status, Header: response.Header, Body: body, Expired: true}
		}
		if err := s.renew(ctx, session.Get(mcphttp.SessionHeader)); err != nil {
			return exchange{}, fmt.Errorf("%w: the session expired, and another could not be started", ErrUndelivered)
		}
	}
}

// renew shakes hands again, unless another request has already replaced the expired session.
func (s *streamable) renew(ctx context.Context, expired string) error {
	s.renewing.Lock()
	defer s.renewing.Unlock()
	if s.session.Header().Get(mcphttp.SessionHeader) != expired {
		return nil
	}
	conn := s.conn
	opening := initialize(conn.NextID(), conn.Revision(), conn.capable)
	opening.Header = http.Header{mcphttp.SessionHeader: nil, mcphttp.VersionHeader: nil}
	response, err := conn.Send(ctx, opening)
	if err != nil {
		return err
	}
	if !response.Result().Exists() {
		return ErrRefused
	}
	s.session.Begin(response.Header)
	s.session.Speak(string(conn.Revision()))
	if _, err := conn.Notify(ctx, "notifications/initialized", ""); err == nil {
		s.listen()
	}
	return nil // if this session is gone too, the next attempt finds out
}
