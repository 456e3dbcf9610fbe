package agent

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/record"
)

// toolResult is what a model is told of a call.
type toolResult struct {
	text   string
	failed bool
}

// loop is the built-in agent: it asks, makes the calls, and asks again.
func (w *work) loop(ctx context.Context) error {
	session := w.Trial.Session(scenario.Writer, w.Policy)
	defer session.Close()
	conn, err := session.Conn(ctx)
	if err != nil {
		return err
	}
	definitions, err := conn.List(ctx, record.Tools)
	if err != nil {
		return fmt.Errorf("cannot list the tools: %w", err)
	}
	tools := newToolbox(definitions, w.Loading == Deferred)
	var talk conversation = &chat{}
	if w.spec.Kind == Anthropic {
		talk = &messages{}
	}
	talk.open(conn.Instructions, w.Prompt)
	for {
		path, body := talk.request(w.spec, tools.offered())
		got, answer, err := w.ask(ctx, path, string(body))
		if err != nil {
			return err
		}
		if w.outcome.Text = got.text; len(got.calls) == 0 {
			return nil
		}
		var results []toolResult
		for _, call := range got.calls {
			result, err := w.use(ctx, session, tools, call)
			if err != nil {
				return err
			}
			results = append(results, result)
		}
		talk.extend(record.JSON(answer.body), got.calls, results)
	}
}

// use makes a call. What goes wrong with it is the model's to hear of.
func (w *work) use(ctx context.Context, session *scenario.Session, tools *toolbox, call toolCall) (toolResult, error) {
	definition, known := tools.byName[call.name]
	searches := tools.deferred && call.name == searchTool
	switch name := definition.Get("name").Text(); {
	case !known && !searches && w.isBlocked(call.name):
		return toolResult{}, w.forbid(call.name) // it was kept out of the listing
	case !known && !searches:
		w.noteUnknown(call.name)
		return toolResult{"There is no tool of that name.", true}, nil
	case call.arguments.Kind() == record.Object && isJSON(string(call.arguments), w.Limits):
	case known && !w.allows(name):
		return toolResult{}, w.forbid(name) // the guard will not get to see it
	default:
		return toolResult{"The arguments are not a valid JSON object.", true}, nil
	}
	if searches {
		return toolResult{text: tools.search(call.arguments.Get("query").Text())}, nil
	}
	conn, err := session.Conn(ctx)
	if err != nil {
		return toolResult{}, err
	}
	answer, err := conn.CallWithin(ctx, w.Limits.Call, &record.Call{Method: record.CallTool, Name: definition.Get("name").Text(), Arguments: call.arguments}, definition)
	if err != nil {
		if conn.Err() != nil {
			session.Close() // as an app would, start it again for the next call
		}
		return toolResult{err.Error(), true}, context.Cause(ctx)
	}
	exchange := &capture.Exchange{Method: record.CallTool, Result: answer.Result(), Error: answer.Fault()}
	if exchange.Failed() {
		// Anthropic's API refuses an error with no content.
		return toolResult{cmp.Or(strings.TrimSpace(exchange.ModelText()), "The tool failed and gave no reason."), true}, nil
	}
	return toolResult{text: exchange.ModelText()}, nil
}

// conversation is a list of messages in one API's form.
type conversation interface {
	open(system, prompt string)
	request(spec *Spec, tools []offer) (path string, body record.JSON)
	// extend adds the model's response, and the results of its calls.
	extend(response record.JSON, calls []toolCall, results []toolResult)
}

func message(role string, content record.JSON) record.JSON {
	return record.JSON("{}").With("role", record.Quote(role)).With("content", content)
}

// list is absent when it would be empty, which APIs refuse.
func list(elements []record.JSON) record.JSON {
	if len(elements) == 0 {
		return ""
	}
	return record.ArrayOf(elements...)
}

// chat is OpenAI's Chat Completions.
type chat struct{ messages []record.JSON }

func (c *chat) open(system, prompt string) {
	if system != "" {
		c.messages = append(c.messages, message("system", record.Quote(system)))
	}
	c.messages = append(c.messages, message("user", record.Quote(prompt)))
}

func (c *chat) request(spec *Spec, tools []offer) (string, record.JSON) {
	var functions []record.JSON
	for _, tool := range tools {
		functions = append(functions, record.JSON(`{"type":"function"}`).With("function", tool.as("parameters")))
	}
	body := record.JSON("{}").With("model", record.Quote(spec.Model))
	if spec.MaxOutputTokens > 0 {
		// OpenAI's newer models refuse the one name, and its imitators ignore the other.
		name := "max_tokens"
		if strings.HasPrefix(spec.endpoint(""), spec.api().home) {
			name = "max_completion_tokens"
		}
		body = body.With(name, record.JSON(strconv.Itoa(spec.MaxOutputTokens)))
	}
	return "/chat/completions", body.With("tools", list(functions)).With("messages", list(c.messages))
}

func (c *chat) extend(response record.JSON, calls []toolCall, results []toolResult) {
	said := first(response.Get("choices")).Get("message")
	var made, answers []record.JSON
	for index, call := range said.Get("tool_calls").Elements() {
		id := record.Quote(cmp.Or(calls[index].id, fmt.Sprintf("call_%d_%d", len(c.messages), index)))
		function := call.Get("function").With("arguments", record.Quote(string(calls[index].arguments)))
		made = append(made, call.With("id", id).With("type", `"function"`).With("function", function))
		text := results[index].text
		if results[index].failed {
			text = "Error: " + text
		}
		answers = append(answers, message("tool", record.Quote(text)).With("tool_call_id", id))
	}
	c.messages = append(append(c.messages, said.With("role", `"assistant"`).With("tool_calls", list(made))), answers...)
}

// messages is Anthropic's Messages.
type messages struct {
	system   record.JSON
	messages []record.JSON
}

func (m *messages) open(system, prompt string) {
	if system != "" {
		m.system = record.Quote(system)
	}
	m.messages = append(m.messages, message("user", record.Quote(prompt)))
}

func (m *messages) request(spec *Spec, tools []offer) (string, record.JSON) {
	var definitions []record.JSON
	for _, tool := range tools {
		definitions = append(definitions, tool.as("input_schema"))
	}
	return "/v1/messages", record.JSON("{}").With("model", record.Quote(spec.Model)).
		With("max_tokens", record.JSON(strconv.Itoa(cmp.Or(spec.MaxOutputTokens, 4096)))).
		With("system", m.system).With("tools", list(definitions)).With("messages", list(m.messages))
}

func (m *messages) extend(response record.JSON, calls []toolCall, results []toolResult) {
	var blocks []record.JSON
	for index, call := range calls {
		blocks = append(blocks, record.JSON(`{"type":"tool_result"}`).With("tool_use_id", record.Quote(call.id)).
			With("content", record.Quote(results[index].text)).With("is_error", record.JSON(strconv.FormatBool(results[index].failed))))
	}
	m.messages = append(m.messages, message("assistant", response.Get("content")), message("user", list(blocks)))
}
