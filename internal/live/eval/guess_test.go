package eval

import (
	"cmp"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/record"
)

func TestWhatCouldTellAnAnswer(t *testing.T) {
	says := func(text string) capture.Exchange {
		return capture.Exchange{Result: `{"content":[{"type":"text","text":` + record.Quote(text) + `}]}`}
	}
	fails := func(text string) capture.Exchange {
		return capture.Exchange{Result: says(text).Result.With("isError", "true")}
	}
	for name, c := range map[string]struct {
		tool             string
		arguments, truth record.JSON
		exchange         capture.Exchange
		task             Task
		tells            bool
	}{
		"a read":                  {tool: "list_tasks", exchange: says("[]"), tells: true},
		"a tool that may read":    {tool: "run_sql", exchange: says("0 rows"), tells: true},
		"no answer":               {tool: "list_tasks"},
		"against the schema":      {tool: "get_task", arguments: `{"id":"x"}`, exchange: fails("ungültig")},
		"refused in words":        {tool: "get_task", exchange: fails("Invalid arguments for tool get_task")},
		"refused by code":         {tool: "get_task", exchange: capture.Exchange{Error: `{"code":-32602,"message":"bad"}`}},
		"refused with no flag":    {tool: "get_task", exchange: says("Error: id is required")},
		"a broken server":         {tool: "get_task", exchange: fails("503 Service Unavailable")},
		"no such task":            {tool: "get_task", exchange: fails("no such task"), tells: true},
		"no such task, by code":   {tool: "get_task", exchange: capture.Exchange{Error: `{"code":-32602,"message":"Task 7 not found"}`}, tells: true},
		"no such task, in German": {tool: "get_task", exchange: fails("Aufgabe nicht gefunden"), tells: true},
		"no such task, no count":  {tool: "get_task", truth: `3`, exchange: fails("no such task: 31")},
		"an error that names it":  {tool: "get_task", truth: `"Ana"`, exchange: fails("locked by Ana"), tells: true},
		"an error is the truth": {
			tool: "get_task", arguments: `{"id":"x"}`, exchange: fails("bad id"), tells: true,
			task: Task{Answer: &Answer{Truth: Steps{{Tool: "get_task", Fails: true}}}},
		},
		"a write":                {tool: "add_task", truth: `true`, exchange: says(`{"ok":true}`)},
		"a write that shows it":  {tool: "add_task", truth: `2`, exchange: says(`{"id":2}`), tells: true},
		"a write that echoes it": {tool: "add_task", arguments: `{"title":"Milk"}`, truth: `"milk"`, exchange: says("Added Milk")},
		"the reference's write":  {tool: "add_task", exchange: says("not new"), task: Task{Reference: Steps{{Tool: "add_task"}}}, tells: true},
		"a write that is asked":  {tool: "add_task", exchange: says("not new"), task: Task{Check: Steps{{Tool: "list_tasks"}}}, tells: true},
	} {
		tool := record.JSON(`{"inputSchema":{"type":"object","properties":{"id":{"type":"integer"}}}}`).With("name", record.Quote(c.tool))
		c.exchange.Method, c.exchange.Params = record.CallTool, record.JSON("{}").With("name", record.Quote(c.tool)).With("arguments", c.arguments)
		c.task.Answer = cmp.Or(c.task.Answer, &Answer{})
		if got := c.task.couldTell(&c.exchange, tool, cmp.Or(c.truth, "false")); got != c.tells {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
