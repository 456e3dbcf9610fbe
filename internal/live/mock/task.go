package mock

import (
	"crypto/rand"
	"slices"
	"strconv"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

// The values of a tool's execution.taskSupport that allow a task.
const optional, required = "optional", "required"

// task is an answer that is ready once its delay has passed.
type task struct {
	id        string
	answer    reply
	created   time.Time
	cancelled bool
}

func (t *task) status(stateless bool) string {
	switch {
	case t.cancelled:
		return "cancelled"
	case time.Since(t.created) < t.answer.delay:
		return "working"
	case t.answer.failure.Exists(), !stateless && t.answer.result.Get("isError").IsTrue():
		return "failed"
	}
	return "completed"
}

func (t *task) describe(status string, stateless bool) record.JSON {
	const pollInterval = 100 // milliseconds
	stamp, lifetime, interval := record.Quote(t.created.UTC().Format(time.RFC3339)), "ttl", "pollInterval"
	if stateless {
		lifetime, interval = "ttlMs", "pollIntervalMs"
	}
	return record.JSON("{}").With("taskId", record.Quote(t.id)).With("status", record.Quote(status)).With("createdAt", stamp).With("lastUpdatedAt", stamp).
		With(lifetime, "null").With(interval, record.JSON(strconv.Itoa(pollInterval)))
}

// runsTasks reports whether the mock declares tasks in an era.
func (s *Server) runsTasks(stateless bool) bool {
	return s.hasTasks && (stateless || slices.Contains(s.revisions, record.Revision20251125))
}

// call answers tools/call, with a task where the era's rules call for one.
func (s *Server) call(params record.JSON, stateless bool) reply {
	name := params.Get("name").Text()
	called, asked := s.tools[name], params.Get("task").Exists()
	if stateless {
		asked = params.Get("_meta", wire.MetaPrefix+"clientCapabilities", "extensions", wire.TasksExtension).Exists()
	}
	switch {
	case called == nil || !s.runsTasks(stateless):
		asked = false
	case called.taskSupport == required && !asked && stateless:
		refusal := fail(jsonrpc.MissingCapability, "This tool runs only as a task")
		refusal.failure = refusal.failure.With("data", `{"requiredCapabilities":{"extensions":{"`+wire.TasksExtension+`":{}}}}`)
		return refusal
	case called.taskSupport == required && !asked:
		return fail(jsonrpc.MethodNotFound, "This tool runs only as a task")
	case called.taskSupport == required, called.taskSupport == optional:
	case asked && !stateless:
		return fail(jsonrpc.MethodNotFound, "This tool does not run as a task")
	default:
		asked = false
	}
	answer := s.callTool(name, params.Get("arguments"))
	if !asked {
		return answer
	}
	const mostKept = 1000
	started := &task{id: rand.Text(), answer: answer, created: time.Now()}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tasks = append(s.tasks[max(len(s.tasks)-mostKept+1, 0):], started)
	if stateless {
		return reply{result: started.describe("working", stateless), resultType: "task"}
	}
	return reply{result: record.JSON("{}").With("task", started.describe("working", stateless))}
}

// aboutTask answers a method that names a task.
func (s *Server) aboutTask(method, id string, stateless bool) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.IndexFunc(s.tasks, func(t *task) bool { return t.id == id })
	if at < 0 {
		return fail(jsonrpc.InvalidParams, "Unknown task")
	}
	t := s.tasks[at]
	status := t.status(stateless)
	state := t.describe(status, stateless)
	switch {
	case method == wire.GetTask && stateless && status == "completed":
		return reply{result: state.With("result", s.dress(t.answer, record.CallTool, stateless).result)}
	case method == wire.GetTask && stateless && status == "failed":
		return reply{result: state.With("error", t.answer.failure)}
	case method == wire.GetTask:
		return reply{result: state}
	case stateless:
		t.cancelled = t.cancelled || method == wire.CancelTask && status == "working"
		return reply{result: "{}"}
	case method == wire.CancelTask && status == "working":
		t.cancelled = true
		return reply{result: t.describe("cancelled", stateless)}
	case method == wire.CancelTask, t.cancelled:
		return fail(jsonrpc.InvalidParams, "The task is already %s", status)
	}
	answer := t.answer
	if answer.delay -= time.Since(t.created); answer.result.Exists() {
		related := record.JSON("{}").With("taskId", record.Quote(t.id))
		answer.result = answer.result.With("_meta", answer.result.Get("_meta").With(wire.MetaPrefix+"related-task", related))
	}
	return answer
}
