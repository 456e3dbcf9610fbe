package wire

import (
	"context"
	"fmt"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
)

// Call makes a tools/call, resources/read or prompts/get request and sees it
// through to its final response. The definition is the tool's, if it is known.
func (c *Conn) Call(ctx context.Context, call *record.Call, definition record.JSON) (Response, error) {
	response, err := c.begin(ctx, call, definition)
	if err != nil {
		return response, err
	}
	return c.awaitTask(ctx, response)
}

// taskPatience is how many calls' time a task gets. A server makes one because the work outlasts a call.
const taskPatience = 4

// CallWithin is [Conn.Call] with a limit on the answer, and a longer one on a task.
func (c *Conn) CallWithin(ctx context.Context, patience time.Duration, call *record.Call, definition record.JSON) (Response, error) {
	bounded, cancel := context.WithTimeoutCause(ctx, patience, limit.Exceeded(limit.CallFlag, "no answer within the limit of %s", patience))
	defer cancel()
	response, err := c.begin(bounded, call, definition)
	if err != nil {
		return response, err
	}
	patience *= taskPatience
	longer, cancel := context.WithTimeoutCause(ctx, patience, limit.Exceeded(limit.CallFlag, "no result within %s, the limit for a task", patience))
	defer cancel()
	return c.awaitTask(longer, response)
}

// begin makes a call up to the response that may be the handle of a task.
func (c *Conn) begin(ctx context.Context, call *record.Call, definition record.JSON) (Response, error) {
	const maxRounds = 4
	key := "name"
	if call.Method == record.ReadResource {
		key = "uri"
	}
	params := record.JSON("{}").With(key, record.Quote(call.Name)).With("arguments", call.Arguments)
	if c.Revision() == record.Revision20251125 && definition.Get("execution", "taskSupport").Text() == "required" &&
		c.Server.Capabilities.Get("tasks", "requests", "tools", "call").Exists() {
		params = params.With("task", record.JSON(fmt.Sprintf(`{"ttl":%d}`, 2*taskPatience*c.limits.Call.Milliseconds())))
	}
	for round := 1; ; round++ {
		id := c.NextID()
		message := compose(c.Revision(), c.offered(call.Method), id, call.Method, params.With("_meta", record.JSON("{}").With("progressToken", id)))
		message.Writes = call.Method == record.CallTool && !toolname.ReadOnly(definition)
		if c.Revision().Stateless() {
			MirrorArguments(message.Header, definition.Get("inputSchema"), call.Arguments)
		}
		response, err := c.request(ctx, message)
		result := response.Result()
		if err != nil || result.Get("resultType").Text() != "input_required" || round == maxRounds {
			return response, err
		}
		answers, possible := decline(result.Get("inputRequests"))
		if !possible {
			return response, nil
		}
		params = params.With("inputResponses", answers).With("requestState", result.Get("requestState"))
	}
}

// decline answers a stateless server's requests for input without giving it
// anything. A request for sampling has no such answer.
func decline(requests record.JSON) (answers record.JSON, possible bool) {
	const maxRequests = 100
	if requests.Len() > maxRequests {
		return "", false
	}
	for key, request := range requests.Members() {
		switch request.Get("method").Text() {
		case "elicitation/create":
			answers = answers.With(key, `{"action":"decline"}`)
		case "roots/list":
			answers = answers.With(key, `{"roots":[]}`)
		default:
			return "", false
		}
	}
	return answers, true
}
