// Package wire is a raw MCP client for every revision and transport.
//
// SDK clients drop or die on the traffic that an audit most needs to see, such
// as a banner on stdout or a duplicate key. This one records whatever arrives,
// uses what it can and goes on.
package wire

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/record"
)

// transport moves bytes. It hands what arrives to [Conn.receive].
type transport interface {
	// send delivers a message. It returns a head only over HTTP.
	send(ctx context.Context, message Message, answered <-chan struct{}) (Response, error)
	// end releases the transport, and returns when nothing more can arrive.
	end(how Ending)
}

// Message is something to send, which need not be valid.
type Message struct {
	Data string
	// ID is the id of the response to wait for. Without one nothing is awaited.
	ID record.JSON
	// Header overrides the usual HTTP headers. An empty list removes one.
	Header http.Header
	// Writes is set if the server must not get the message twice.
	Writes bool
}

// Response is the server's answer to a message.
type Response struct {
	// Message is the whole JSON-RPC response. It is absent if none was awaited.
	Message record.JSON
	// Omitted is set if the record's budget had no room for the message. The
	// caller must not keep it either.
	Omitted bool
	// Status and Header are the head of the HTTP response, if there was one.
	Status int
	Header http.Header
}

// Result returns the response's result, if it has one.
func (r Response) Result() record.JSON { return r.Message.Get("result") }

// Fault returns the response's error object. A null counts as none.
func (r Response) Fault() record.JSON {
	if fault := r.Message.Get("error"); fault.Kind() != record.Null {
		return fault
	}
	return ""
}

// Code returns the response's error code, or 0.
func (r Response) Code() int64 {
	code, _ := r.Fault().Get("code").Int()
	return code
}

// Conn is one server process or one HTTP session. It is safe for concurrent use.
type Conn struct {
	// Server and Instructions are set by the handshake.
	Server       record.Server
	Instructions string

	// capable is set if it declares roots, sampling and elicitation.
	capable bool
	// local is [Dialer.Local].
	local     bool
	transport transport
	// server is the process behind an HTTP session, if we started it.
	server *served
	limits limit.Limits
	log    *log
	pause  *pause
	lastID atomic.Int64
	// replying bounds the replies to the server's own requests that are in flight.
	replying chan struct{}
	// alive ends, with the cause, when the connection can no longer be used.
	alive context.Context
	fail  context.CancelCauseFunc
	ended sync.Once

	mu      sync.Mutex
	waiting map[string]*waiter
	// noise weighs what has arrived since the last awaited response.
	noise int64
}

type waiter struct {
	answered chan struct{}
	response Response
}

func newConn(purpose string, limits limit.Limits, budget *budget) *Conn {
	conn := &Conn{
		limits:   limits,
		log:      &log{budget: budget, connection: record.Connection{Purpose: purpose}},
		pause:    new(pause),
		replying: make(chan struct{}, 64),
		waiting:  map[string]*waiter{},
	}
	conn.alive, conn.fail = context.WithCancelCause(context.Background())
	return conn
}

// Err returns why the connection can no longer be used, or nil.
func (c *Conn) Err() error { return context.Cause(c.alive) }

// Traffic returns what has been recorded so far.
func (c *Conn) Traffic() record.Connection { return c.log.snapshot() }

// NoteInterruption adds to the connection's traffic why it ended early.
func (c *Conn) NoteInterruption(interruption record.Interruption) {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	c.log.connection.Interruption = &interruption
}

// NextID returns a request id that this connection has not used.
func (c *Conn) NextID() record.JSON { return record.JSON(strconv.FormatInt(c.lastID.Add(1), 10)) }

// Send delivers a message as it is and, if it has an ID, waits for the response.
// A JSON-RPC error is a response; the error returned means that none came.
func (c *Conn) Send(ctx context.Context, message Message) (Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.alive, func() { cancel(c.Err()) })()
	if err := c.Err(); err != nil {
		return Response{}, err
	}
	if !message.ID.Exists() {
		head, err := c.transport.send(ctx, message, nil)
		return head, causeOr(ctx, err)
	}

	pending := c.await(message.ID)
	defer c.forget(message.ID)
	head, err := c.transport.send(ctx, message, pending.answered)
	if err == nil && !head.Message.Exists() {
		select {
		case <-pending.answered:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if isClosed(pending.answered) {
		head.Message, head.Omitted, err = pending.response.Message, pending.response.Omitted, nil
	}
	return head, causeOr(ctx, c.orExit(ctx, err))
}

// causeOr explains an error by why the context ended, if it did and the time was the server's.
func causeOr(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil && !errors.Is(err, ErrUndelivered) {
		return context.Cause(ctx)
	}
	return err
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// idKey ignores an id's type: a server that answers 7 with "7" is at fault, but
// it has answered.
func idKey(id record.JSON) string {
	if number, ok := id.Int(); ok {
		return strconv.FormatInt(number, 10)
	}
	return strings.Trim(string(id), `"`)
}

func (c *Conn) await(id record.JSON) *waiter {
	pending := &waiter{answered: make(chan struct{})}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting[idKey(id)] = pending
	return pending
}

func (c *Conn) forget(id record.JSON) *waiter {
	c.mu.Lock()
	defer c.mu.Unlock()
	pending := c.waiting[idKey(id)]
	delete(c.waiting, idKey(id))
	return pending
}

// receive records a frame and acts on the messages in it. It returns the frame's
// JSON, if it has any.
func (c *Conn) receive(frame record.Frame) record.JSON {
	frame.From = record.FromServer
	payload, err := c.parse(string(frame.Data))
	if err != nil {
		c.log.omit()
		c.fail(err)
		return ""
	}
	answers := map[*waiter]record.JSON{}
	var requests []record.JSON
	for message := range Messages(payload) {
		switch id := message.Get("id"); {
		case !id.Exists():
		case message.Get("method").Exists() && !message.Get("result").Exists():
			requests = append(requests, message)
		default:
			if pending := c.forget(id); pending != nil {
				answers[pending] = message
			}
		}
	}
	kept := c.log.frame(frame, len(answers) > 0)
	c.weigh(len(frame.Data), len(answers) > 0)
	for pending, message := range answers {
		pending.response = Response{Message: message, Omitted: !kept}
		close(pending.answered)
	}
	for _, request := range requests {
		c.reply(request)
	}
	return payload
}

// parse returns the JSON in a frame. A banner with no newline runs into the
// message after it, so a message is also looked for behind other text.
func (c *Conn) parse(data string) (record.JSON, error) {
	const attempts = 4
	for attempt := 0; attempt < attempts && data != ""; attempt++ {
		if kind := record.JSON(data).Kind(); kind == record.Object || kind == record.Array {
			if err := limit.CheckDepth(data, c.limits.Depth); err != nil {
				return "", err
			}
			if json.Valid([]byte(data)) {
				return record.JSON(data), nil
			}
		}
		next := strings.Index(data[1:], `{"`)
		if next < 0 {
			break
		}
		data = data[1+next:]
	}
	return "", nil
}

// weigh ends a connection on which the server talks without ever answering.
func (c *Conn) weigh(size int, answers bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if answers {
		c.noise = 0
	} else if c.noise += int64(size) + frameCost; c.noise > c.limits.MessageBytes {
		c.fail(limit.Exceeded(limit.MessageFlag, "a flood of output that answers nothing passed the limit of %s", limit.Size(c.limits.MessageBytes)))
	}
}

// reply answers a ping and declines every other request, since a server may
// wait for ever on one that is ignored.
func (c *Conn) reply(request record.JSON) {
	response := jsonrpc.Failure(request.Get("id"), jsonrpc.Error(jsonrpc.MethodNotFound, "Method not found"))
	switch method := request.Get("method").Text(); {
	case method == "ping":
		response = jsonrpc.Result(request.Get("id"), "{}")
	case method == "roots/list" && c.capable:
		response = jsonrpc.Result(request.Get("id"), `{"roots":[]}`)
	}
	select {
	case c.replying <- struct{}{}:
		go func() {
			defer func() { <-c.replying }()
			_, _ = c.Send(c.alive, Message{Data: string(response)}) // a failure shows in the next request
		}()
	default:
	}
}

// Close ends the connection as a client usually does.
func (c *Conn) Close() { c.End(ByStdin) }

// End ends the connection. Only the first call has an effect.
func (c *Conn) End(how Ending) {
	c.ended.Do(func() {
		c.noteExit()
		c.transport.end(how)
		c.fail(ErrClosed)
	})
}
