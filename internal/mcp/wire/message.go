package wire

import (
	"context"
	"encoding/base64"
	"iter"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/internal/mcp/mcphttp"
	"github.com/mcpwitness/mcpwitness/record"
)

// MetaPrefix starts the _meta keys that the specification defines.
const MetaPrefix = "io.modelcontextprotocol/"

// clientInfo is the Python SDK's default. One comparison with a name of ours would let a
// server behave for the audit alone.
const clientInfo record.JSON = `{"name":"mcp","version":"0.1.0"}`

// capabilities returns what the client offers. It gives a server nothing even if it is capable.
func capabilities(capable bool) record.JSON {
	if capable {
		return `{"roots":{"listChanged":true},"sampling":{},"elicitation":{"form":{},"url":{}},` +
			`"extensions":{"` + catalog.AppsExtension + `":{"mimeTypes":["` + catalog.PageType + `"]},"` + catalog.SkillsExtension + `":{}}}`
	}
	return "{}"
}

// IsJSON reports whether text is one JSON value to a forgiving peer, which takes
// duplicate keys and bytes that are not UTF-8.
func IsJSON(text string) bool {
	copied := scratch.Get().(*[scratchBytes]byte)
	defer scratch.Put(copied)
	return append(jsontext.Value(copied[:0]), text...).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// scratch spares [IsJSON] a new copy of all but the largest texts.
var scratch = sync.Pool{New: func() any { return new([scratchBytes]byte) }}

const scratchBytes = 64 << 10

// Messages yields the one message in a frame's JSON, or each of a batch.
func Messages(payload record.JSON) iter.Seq[record.JSON] {
	return func(yield func(record.JSON) bool) {
		if payload.Kind() == record.Object {
			yield(payload)
		}
		for _, message := range payload.Elements() {
			if !yield(message) {
				return
			}
		}
	}
}

// Revision returns the revision that the connection speaks, or "" before that
// is settled.
func (c *Conn) Revision() (revision record.Revision) {
	c.log.update(func(connection *record.Connection) { revision = connection.Revision })
	return revision
}

// Compose builds a message as a revision requires it: in the stateless era,
// with its _meta fields and HTTP headers. Without an id it is a notification.
func Compose(revision record.Revision, id record.JSON, method string, params record.JSON) Message {
	return compose(revision, "{}", id, method, params)
}

func compose(revision record.Revision, offered record.JSON, id record.JSON, method string, params record.JSON) Message {
	message := Message{ID: id, Header: http.Header{}}
	if revision.Stateless() {
		params = params.With("_meta", params.Get("_meta").
			With(MetaPrefix+"protocolVersion", record.Quote(string(revision))).
			With(MetaPrefix+"clientCapabilities", offered).
			With(MetaPrefix+"clientInfo", clientInfo))
		message.Header.Set(mcphttp.VersionHeader, string(revision))
		message.Header.Set("Mcp-Method", method)
		switch method {
		case record.CallTool, record.GetPrompt:
			message.Header.Set("Mcp-Name", headerValue(params.Get("name").Text()))
		case record.ReadResource:
			message.Header.Set("Mcp-Name", headerValue(params.Get("uri").Text()))
		case GetTask, UpdateTask, CancelTask:
			message.Header.Set("Mcp-Name", headerValue(params.Get("taskId").Text()))
		}
	}
	message.Data = string(jsonrpc.Request(id, method, params))
	return message
}

// The marks around a header's value in Base64.
const wrapOpening, wrapClosing = "=?base64?", "?="

// Unwrap decodes a header's value if it is in the protocol's Base64 form.
func Unwrap(value string) string {
	encoded, opened := strings.CutPrefix(value, wrapOpening)
	encoded, closed := strings.CutSuffix(encoded, wrapClosing)
	if decoded, err := base64.StdEncoding.Strict().DecodeString(encoded); opened && closed && err == nil {
		return string(decoded)
	}
	return value
}

// headerValue wraps text that cannot stand in a header as it is.
func headerValue(text string) string {
	printable := !strings.ContainsFunc(text, func(char rune) bool { return char < ' ' || char > '~' })
	looksWrapped := strings.HasPrefix(text, wrapOpening) && strings.HasSuffix(text, wrapClosing)
	if printable && !looksWrapped && strings.TrimSpace(text) == text {
		return text
	}
	return wrapOpening + base64.StdEncoding.EncodeToString([]byte(text)) + wrapClosing
}

// MirrorArguments copies into headers the arguments that a tool's schema marks
// with x-mcp-header.
func MirrorArguments(header http.Header, schema, arguments record.JSON) {
	for key, property := range schema.Get("properties").Members() {
		argument, name := arguments.Get(key), property.Get("x-mcp-header").Text()
		switch kind := argument.Kind(); {
		case kind == record.Object:
			MirrorArguments(header, property, argument)
		case !httpguts.ValidHeaderFieldName(name):
		case kind == record.String:
			header.Set("Mcp-Param-"+name, headerValue(argument.Text()))
		case kind == record.Number, kind == record.Boolean:
			header.Set("Mcp-Param-"+name, string(argument))
		}
	}
}

// Request sends a request and waits for its response.
func (c *Conn) Request(ctx context.Context, method string, params record.JSON) (Response, error) {
	return c.request(ctx, compose(c.Revision(), c.offered(method), c.NextID(), method, params))
}

// Ask is [Conn.Request] within the limit on a call.
func (c *Conn) Ask(ctx context.Context, method string, params record.JSON) (Response, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.limits.Call,
		limit.Exceeded(limit.CallFlag, "no answer to %s within the limit of %s", method, c.limits.Call))
	defer cancel()
	return c.Request(ctx, method, params)
}

// offered returns the capabilities that go with a stateless request.
func (c *Conn) offered(method string) record.JSON {
	offered := capabilities(c.capable)
	if (method == record.CallTool || strings.HasPrefix(method, "tasks/")) && c.Server.Capabilities.Get("extensions", TasksExtension).Exists() {
		return offered.With("extensions", offered.Get("extensions").With(TasksExtension, "{}"))
	}
	return offered
}

// Notify sends a notification.
func (c *Conn) Notify(ctx context.Context, method string, params record.JSON) (Response, error) {
	return c.Send(ctx, Compose(c.Revision(), "", method, params))
}

// request sends a composed request, and withdraws it if the context ends first.
func (c *Conn) request(ctx context.Context, message Message) (Response, error) {
	response, err := c.Send(ctx, message)
	_, overHTTP := c.transport.(*streamable)
	closingCancels := overHTTP && c.Revision().Stateless()
	if err != nil && ctx.Err() != nil && !closingCancels {
		brief, cancel := afterwards(ctx)
		defer cancel()
		_, _ = c.Notify(brief, "notifications/cancelled", record.JSON("{}").With("requestId", message.ID)) // a courtesy
	}
	return response, err
}

// afterwards gives a last word time to be sent once a context has ended.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 500*time.Millisecond)
}
