package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/base/retry"
	"github.com/mcpwitness/mcpwitness/internal/base/version"
	"github.com/mcpwitness/mcpwitness/internal/mcp/mcphttp"
	"github.com/mcpwitness/mcpwitness/record"
)

// web makes and records the HTTP exchanges of both HTTP transports.
type web struct {
	conn   *Conn
	client *http.Client
	// given are the user's headers, whose values are never recorded.
	given http.Header
}

func newWeb(conn *Conn, client *http.Client, given http.Header) web {
	return web{conn: conn, client: mcphttp.Confine(client, http.ErrUseLastResponse), given: given}
}

// exchange is a response whose body has still to be read and closed.
type exchange struct {
	Response
	body   io.ReadCloser
	number int
}

func (e exchange) streams() bool { return mcphttp.Streams(e.Header) && e.Status == http.StatusOK }

// peek returns the start of a refusal's body, and closes it unrecorded.
func (e exchange) peek() string {
	defer e.body.Close()
	start, _ := io.ReadAll(io.LimitReader(e.body, longestRefusal)) // the status says enough
	return string(start)
}

const longestRefusal = 64 << 10

// do makes a request, and makes it again after a transient failure if there is time.
// Later headers override earlier ones.
func (w web) do(ctx context.Context, method, address string, message Message, headers ...http.Header) (exchange, error) {
	for attempt := 1; ; attempt++ {
		if err := w.conn.pause.wait(ctx); err != nil {
			return exchange{}, err
		}
		response, err := w.once(ctx, method, address, message.Data, append(headers, message.Header))
		if err != nil && attempt > 1 {
			return response, fmt.Errorf("%w: it was turned away, and the next try did not end", ErrUndelivered)
		} else if err != nil || !mcphttp.Transient(response.Status) {
			return response, err
		}
		pause, again := mcphttp.Backoff(response.Status, response.Header, attempt, !message.Writes)
		if _, asked := retry.After(response.Header, time.Now()); asked {
			w.conn.pause.begin(pause)
		}
		if deadline, bounded := ctx.Deadline(); !again || bounded && time.Until(deadline) < pause {
			return response, nil
		}
		response.body.Close()
		if err := sleep(ctx, pause); err != nil {
			return exchange{}, err
		}
	}
}

func (w web) once(ctx context.Context, method, address, body string, headers []http.Header) (exchange, error) {
	ours := http.Header{"User-Agent": {"mcpwitness/" + version.String()}}
	if w.conn.local {
		ours.Set("User-Agent", "node")
	}
	request, err := mcphttp.NewRequest(ctx, method, address, body, append([]http.Header{ours, w.given}, headers...)...)
	if err != nil {
		return exchange{}, err
	}
	var number int
	w.conn.log.update(func(c *record.Connection) {
		c.Exchanges = append(c.Exchanges, record.Exchange{Method: method, URL: address, RequestHeader: w.recordable(request.Header)})
		number = len(c.Exchanges)
	})
	if body != "" {
		w.conn.log.sent(body, number)
	}
	response, err := w.client.Do(request)
	if err != nil {
		return exchange{}, err
	}
	w.conn.log.update(func(c *record.Connection) {
		c.Exchanges[number-1].Status, c.Exchanges[number-1].ResponseHeader = response.StatusCode, w.recordable(response.Header)
		if last := response.Request; last != nil && last.Response != nil {
			c.Exchanges[number-1].RedirectedTo = last.URL.RequestURI()
		}
	})
	return exchange{Response: Response{Status: response.StatusCode, Header: response.Header}, body: response.Body, number: number}, nil
}

// recordable copies headers without the values of credentials, however short.
func (w web) recordable(header http.Header) record.Header {
	copied := header.Clone()
	for name := range copied {
		if name == "Set-Cookie" {
			copied.Set(name, record.Secret{Kind: record.Shaped, Name: "cookie"}.Placeholder(""))
		} else if given := w.given.Get(name); given != "" && given == header.Get(name) {
			copied.Set(name, record.Secret{Kind: record.Forwarded, Name: name}.Placeholder(""))
		}
	}
	return record.Header(copied)
}

// readBody reads and receives a body that is not a stream. Its JSON is absent
// if it is anything else.
func (w web) readBody(response exchange) (body string, payload record.JSON, err error) {
	defer response.body.Close()
	body, err = limit.ReadMessage(response.body, w.conn.limits.MessageBytes)
	if exceeded, ok := errors.AsType[*limit.Error](err); ok && exceeded.Flag == limit.MessageFlag {
		w.conn.log.omit()
		return "", "", err
	}
	if body != "" {
		payload = w.conn.receive(record.Frame{Data: record.Bytes(body), Exchange: response.number})
	}
	return body, payload, cmp.Or(w.conn.Err(), err)
}

// conclude reads a POST's response that is not a stream. An error body answers
// the request whatever its id, since the exchange ties the two together.
func (w web) conclude(response exchange, mustAnswer bool) (Response, error) {
	if mcphttp.Transient(response.Status) {
		return response.Response, &StatusError{Status: response.Status, Header: response.Header, Body: response.peek()}
	}
	body, payload, err := w.readBody(response)
	refusal := &StatusError{Status: response.Status, Header: response.Header, Body: body}
	switch {
	case err != nil:
		return response.Response, err
	case refusal.Denied():
		return response.Response, refusal
	case payload.Get("error", "code").Exists():
		response.Message = payload
	case mustAnswer || response.Status >= http.StatusMultipleChoices:
		return response.Response, refusal
	}
	return response.Response, nil
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
