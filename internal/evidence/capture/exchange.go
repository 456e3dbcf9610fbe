package capture

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

// Exchange is a request to the server, and how it ended.
type Exchange struct {
	// Line is the request's line in the capture.
	Line   int
	Time   time.Time
	Method string
	Params record.JSON
	// Own is set for a request that the proxy made itself.
	Own bool
	// Blocked is empty for a request that was forwarded.
	Blocked Cause

	// Result and Error are the server's. Both are absent if it did not answer.
	Result, Error record.JSON
	// Cancelled is set if the client withdrew the request before any answer.
	Cancelled bool
	// Failure says how the server or the way to it broke while it owed the answer.
	// Deserted is set if it was the server that ended the session.
	Failure  string
	Deserted bool
	// Latency runs from the request to the server's answer.
	Latency time.Duration
	// RequestBytes and ResponseBytes are the messages' sizes before redaction.
	// Within a batch they are the sizes in the log.
	RequestBytes, ResponseBytes int
}

// Name returns the tool's or prompt's name, or the resource's URI.
func (e *Exchange) Name() string {
	if e.Method == record.ReadResource {
		return e.Params.Get("uri").Text()
	}
	return e.Params.Get("name").Text()
}

// Acts reports whether the request calls a tool, reads a resource or gets a prompt.
func (e *Exchange) Acts() bool {
	return e.Method == record.CallTool || e.Method == record.ReadResource || e.Method == record.GetPrompt
}

// Undelivered reports whether a gateway, a rate limit or an expired session kept the answer away.
func (e *Exchange) Undelivered() bool {
	return strings.HasPrefix(e.Failure, wire.ErrUndelivered.Error())
}

// Answered reports whether the server sent a result or an error.
func (e *Exchange) Answered() bool { return e.Result.Exists() || e.Error.Exists() }

// Failed reports whether the server answered with an error of either kind.
func (e *Exchange) Failed() bool { return e.Error.Exists() || e.Result.Get("isError").IsTrue() }

// Exchanges shows visit each request once it has ended, and last those that never
// did. Entries, if not nil, is shown every entry first. Only open requests are
// held in memory. A call that became a task ends with the task, whose outcome it then has.
func Exchanges(reader *Reader, entries func(Entry), visit func(*Exchange)) error {
	pairs := pairing{open: map[requestKey][]*Exchange{}, tasks: map[requestKey]*Exchange{}, visit: visit}
	err := reader.Each(func(entry Entry) error {
		if entries != nil {
			entries(entry)
		}
		pairs.add(entry, reader.Line)
		return nil
	})
	if err == nil {
		pairs.abandon("", func(requestKey) bool { return true })
		pairs.abandonTasks()
	}
	return err
}

type requestKey struct{ session, id string }

// IDKey makes equal the ways of writing one request id: 7 and 7.0, "a" and "\u0061".
func IDKey(id record.JSON) string {
	if number, ok := id.Int(); ok && number < 1<<53 && number > -1<<53 {
		return strconv.FormatInt(number, 10)
	}
	if id.Kind() == record.String {
		return `"` + id.Text()
	}
	return string(id)
}

type pairing struct {
	// open holds a queue for each id, because a client may use one twice.
	open map[requestKey][]*Exchange
	// tasks holds the calls whose tasks have not been seen to end.
	tasks map[requestKey]*Exchange
	visit func(*Exchange)
}

func (p *pairing) add(entry Entry, line int) {
	switch {
	case entry.Event == Ended:
		p.abandon(entry.Reason, func(key requestKey) bool { return key.session == entry.Session })
		return
	case entry.Direction == ClientToProxy:
		method, params := entry.Message.Get("method").Text(), entry.Message.Get("params")
		p.visit(&Exchange{Line: line, Time: entry.Time, Method: method, Params: params, Blocked: entry.Cause, RequestBytes: entry.Size})
		return
	}
	for message := range wire.Messages(entry.Message) {
		size := entry.Size
		if entry.Message.Kind() == record.Array {
			size = len(message)
		}
		p.addMessage(entry, line, message, size)
	}
}

func (p *pairing) addMessage(entry Entry, line int, message record.JSON, size int) {
	var id, method, params, result, fault record.JSON
	for name, value := range message.Members() {
		switch name {
		case "id":
			id = value
		case "method":
			method = value
		case "params":
			params = value
		case "result":
			result = value
		case "error":
			fault = value
		}
	}
	if fault.Kind() == record.Null {
		fault = "" // some servers write both members
	}
	key := requestKey{entry.Session, IDKey(id)}
	switch toServer := entry.Direction == ClientToServer || entry.Direction == ProxyToServer; {
	case toServer && method.Text() == "notifications/cancelled":
		// It stays open, since the answer may already be on its way.
		for _, exchange := range p.open[requestKey{entry.Session, IDKey(params.Get("requestId"))}] {
			exchange.Cancelled = true
		}
	case toServer && method.Exists():
		exchange := &Exchange{Line: line, Time: entry.Time, Method: method.Text(), Params: params, Own: entry.Direction == ProxyToServer, RequestBytes: size}
		if id.Exists() {
			p.open[key] = append(p.open[key], exchange)
		} else if exchange.Acts() {
			p.visit(exchange) // the server may have acted, and will not say
		}
	case entry.Direction.FromServer() && (result.Exists() || fault.Exists()):
		if exchange := p.take(key); exchange != nil {
			exchange.Result, exchange.Error, exchange.Cancelled = result, fault, false
			exchange.Latency, exchange.ResponseBytes = max(entry.Time.Sub(exchange.Time), 0), size
			p.answered(exchange, entry)
		}
	case entry.Direction.FromServer() && method.Text() == wire.TaskNotice:
		result, fault := wire.TaskOutcome(params)
		p.endTask(requestKey{id: params.Get("taskId").Text()}, result, fault, entry, size)
	case entry.Direction == ProxyToClient && entry.Reason != "":
		if exchange := p.take(key); exchange != nil {
			exchange.Failure = entry.Reason
			p.visit(exchange)
		}
	}
}

func (p *pairing) take(key requestKey) *Exchange {
	queue := p.open[key]
	if len(queue) == 0 {
		return nil
	}
	if p.open[key] = queue[1:]; len(queue) == 1 {
		delete(p.open, key)
	}
	return queue[0]
}

// abandon ends the chosen requests, in the order that they were made.
func (p *pairing) abandon(failure string, chosen func(requestKey) bool) {
	var left []*Exchange
	maps.DeleteFunc(p.open, func(key requestKey, queue []*Exchange) bool {
		if chosen(key) {
			left = append(left, queue...)
		}
		return chosen(key)
	})
	slices.SortFunc(left, func(a, b *Exchange) int { return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Params, b.Params)) })
	for _, exchange := range left {
		if !exchange.Cancelled {
			exchange.Failure, exchange.Deserted = failure, failure != ""
		}
		p.visit(exchange)
	}
}

// ModelText returns the text that a model is given of a call's answer: its text
// blocks and embedded text, or failing those its structured content, or the error's
// message. Images and sounds are not text.
func (e *Exchange) ModelText() string {
	if e.Error.Exists() {
		return e.Error.Get("message").Text()
	}
	var texts []string
	for _, block := range e.Result.Get("content").Elements() {
		if text := cmp.Or(block.Get("text"), block.Get("resource", "text"), block.Get("uri")).Text(); text != "" {
			texts = append(texts, text)
		}
	}
	if len(texts) == 0 {
		return string(e.Result.Get("structuredContent").Compact())
	}
	return strings.Join(texts, "\n")
}
