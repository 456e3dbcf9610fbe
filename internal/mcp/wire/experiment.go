package wire

import (
	"context"
	"net/http"

	"github.com/mcpwitness/mcpwitness/record"
)

// OpenWith dials and leaves the opening to greet, which runs within the start-up
// limit. If that fails, the connection is ended.
func (d *Dialer) OpenWith(ctx context.Context, purpose string, greet func(context.Context, *Conn) error) (*Conn, error) {
	return d.open(ctx, purpose, false, greet)
}

// Offer shakes hands in the legacy era with any version at all, and returns the
// answer. If the server names no known revision, it is spoken to in fallback.
func (c *Conn) Offer(ctx context.Context, version, fallback record.Revision) (Response, error) {
	response, err := c.Send(ctx, initialize(c.NextID(), version, c.capable))
	if err != nil {
		return response, err
	}
	return response, c.initialized(ctx, fallback, response)
}

// Head makes a request with no body to the server's URL, within the connection's
// session, and reads only the head of the response.
func (d *Dialer) Head(ctx context.Context, conn *Conn, method string, header http.Header) (Response, error) {
	var state http.Header
	if overHTTP, ok := conn.transport.(*streamable); ok {
		state = overHTTP.session.Header()
		overHTTP.deleted.CompareAndSwap(false, method == http.MethodDelete)
	}
	response, err := newWeb(conn, d.Client, d.Header).do(ctx, method, d.URL, Message{Header: header}, state)
	if err != nil {
		return Response{}, err
	}
	response.body.Close()
	return response.Response, nil
}

// InSession reports whether the server gave the connection an HTTP session id.
func (c *Conn) InSession() bool {
	overHTTP, ok := c.transport.(*streamable)
	return ok && overHTTP.session.HasID()
}
