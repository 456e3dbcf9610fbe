package capture

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

// taskKey leaves out the session of a stateless request, since any other may ask for its task.
func taskKey(exchange *Exchange, session string, id record.JSON) requestKey {
	if exchange.Params.Get("_meta", wire.MetaPrefix+"protocolVersion").Exists() {
		session = ""
	}
	return requestKey{session, id.Text()}
}

// answered ends an exchange, or holds it until the task that it started has ended.
func (p *pairing) answered(exchange *Exchange, entry Entry) {
	switch result, fault := exchange.Result, exchange.Error; exchange.Method {
	case record.CallTool:
		if id := wire.TaskOf(result); id.Exists() {
			key := taskKey(exchange, entry.Session, id)
			if exchange, p.tasks[key] = p.tasks[key], exchange; exchange == nil {
				return
			}
		}
	case wire.GetTask:
		if result, fault = wire.TaskOutcome(result); exchange.Result.Get("resultType").Exists() {
			p.endTask(taskKey(exchange, entry.Session, exchange.Params.Get("taskId")), result, fault, entry, exchange.ResponseBytes)
		}
	case wire.TaskResult:
		p.endTask(taskKey(exchange, entry.Session, exchange.Params.Get("taskId")), result, fault, entry, exchange.ResponseBytes)
	}
	p.visit(exchange)
}

func (p *pairing) endTask(key requestKey, result, fault record.JSON, entry Entry, size int) {
	if call := p.tasks[key]; call != nil && (result.Exists() || fault.Exists()) {
		delete(p.tasks, key)
		call.Result, call.Error, call.Latency, call.ResponseBytes = result, fault, max(entry.Time.Sub(call.Time), 0), size
		p.visit(call)
	}
}

// abandonTasks ends, with their handles, the calls whose outcomes nobody fetched.
func (p *pairing) abandonTasks() {
	for _, call := range slices.SortedFunc(maps.Values(p.tasks), func(a, b *Exchange) int { return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Result, b.Result)) }) {
		p.visit(call)
	}
}
