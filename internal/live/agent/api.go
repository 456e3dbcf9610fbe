package agent

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/record"
)

// api is one vendor's way to ask a model.
type api struct {
	// home is the default address. Paths start with version, if it is set, so a
	// baseURL may end with that or not.
	home, version        string
	keyHeader, keyPrefix string
	// read takes a whole response, or the events of a stream.
	read func(events []record.JSON) reply
}

func (s *Spec) api() api {
	switch s.Kind {
	case Anthropic, ClaudeCode:
		return api{home: "https://api.anthropic.com", version: "/v1", keyHeader: "X-Api-Key", read: readMessages}
	case GeminiCLI:
		return api{home: "https://generativelanguage.googleapis.com", version: "/v1beta", keyHeader: "X-Goog-Api-Key", read: readGemini}
	}
	openAI := api{home: "https://api.openai.com/v1", keyHeader: "Authorization", keyPrefix: "Bearer ", read: readChat}
	if s.Kind == Codex {
		openAI.read = readResponses
	}
	return openAI
}

func isJSON(text string, limits limit.Limits) bool {
	return limit.CheckDepth(text, limits.Depth) == nil && json.Valid([]byte(text))
}

// events returns a body that is JSON, or else each of its lines that is, after any
// "data:". That reads both a model's event stream and an app's JSON Lines.
func events(body string, limits limit.Limits) (found []record.JSON) {
	if isJSON(body, limits) {
		return []record.JSON{record.JSON(strings.TrimSpace(body))}
	}
	for line := range strings.Lines(body) {
		if line = strings.TrimSpace(strings.TrimPrefix(line, "data:")); isJSON(line, limits) {
			found = append(found, record.JSON(line))
		}
	}
	return found
}

const notAReply = "its answer is not a whole reply of this API; check baseURL and kind"

func count(value record.JSON) int64 {
	number, _ := value.Int()
	return max(number, 0)
}

// inclusive reads the usage of an API whose input count includes the cached tokens.
func inclusive(input, cached record.JSON, output int64) *Tokens {
	if input.Kind() != record.Number {
		return nil
	}
	return &Tokens{Input: max(count(input)-count(cached), 0), Cached: count(cached), Output: output}
}

func first(array record.JSON) record.JSON {
	for _, element := range array.Elements() {
		return element
	}
	return ""
}

func complaint(event record.JSON) string {
	return cmp.Or(event.Get("error", "message").Text(), event.Get("error").Text())
}

// readChat is lenient, since the servers that copy this API differ: it goes by the
// calls and not by finish_reason, and takes arguments as text or as an object.
func readChat(events []record.JSON) (got reply) {
	if len(events) != 1 {
		return reply{failure: notAReply}
	}
	choice, usage := first(events[0].Get("choices")), events[0].Get("usage")
	message := choice.Get("message")
	if got.stop = choice.Get("finish_reason").Text(); message.Kind() != record.Object {
		return reply{failure: cmp.Or(complaint(events[0]), notAReply), stop: got.stop}
	}
	got.text = message.Get("content").Text()
	for _, part := range message.Get("content").Elements() {
		got.text += part.Get("text").Text()
	}
	for _, call := range message.Get("tool_calls").Elements() {
		arguments := call.Get("function", "arguments")
		if arguments.Kind() != record.Object {
			arguments = record.JSON(cmp.Or(strings.TrimSpace(arguments.Text()), "{}"))
		}
		got.calls = append(got.calls, toolCall{call.Get("id").Text(), call.Get("function", "name").Text(), arguments})
	}
	got.tokens = inclusive(usage.Get("prompt_tokens"), usage.Get("prompt_tokens_details", "cached_tokens"), count(usage.Get("completion_tokens")))
	return got
}

func readMessages(events []record.JSON) (got reply) {
	var usage record.JSON
	block := func(block record.JSON) {
		if got.text += block.Get("text").Text(); strings.HasSuffix(block.Get("type").Text(), "tool_use") {
			got.calls = append(got.calls, toolCall{block.Get("id").Text(), block.Get("name").Text(), cmp.Or(block.Get("input"), "{}")})
		}
	}
	got.failure = notAReply
	for _, event := range events {
		// A stream's counts are running totals.
		for name, value := range cmp.Or(event.Get("usage"), event.Get("message", "usage")).Members() {
			if value.Kind() == record.Number {
				usage = usage.With(name, value)
			}
		}
		got.stop = cmp.Or(event.Get("stop_reason").Text(), event.Get("delta", "stop_reason").Text(), got.stop)
		block(event.Get("content_block"))
		for _, whole := range event.Get("content").Elements() {
			block(whole)
		}
		if event.Get("type").Text() == "message_stop" || event.Get("content").Kind() == record.Array {
			got.failure = ""
		}
		got.failure = cmp.Or(complaint(event), got.failure)
	}
	if usage.Exists() {
		got.tokens = &Tokens{
			Input:  count(usage.Get("input_tokens")) + count(usage.Get("cache_creation_input_tokens")),
			Cached: count(usage.Get("cache_read_input_tokens")), Output: count(usage.Get("output_tokens")),
		}
	}
	return got
}

// readResponses names a call that has no name, such as a web search, by its type.
func readResponses(events []record.JSON) (got reply) {
	got.failure = notAReply
	for _, event := range events {
		switch item, whole := event.Get("item"), event.Get("response"); event.Get("type").Text() {
		case "response.output_item.done":
			if kind := item.Get("type").Text(); strings.HasSuffix(kind, "_call") {
				name := cmp.Or(item.Get("name").Text(), strings.TrimSuffix(kind, "_call"))
				if space := item.Get("namespace").Text(); strings.HasPrefix(space, "mcp__") {
					name = strings.TrimSuffix(space, "__") + "__" + name
				}
				got.calls = append(got.calls, toolCall{name: name, arguments: item.Get("input")})
			}
		case "response.completed", "response.incomplete":
			usage := whole.Get("usage")
			got.tokens = inclusive(usage.Get("input_tokens"), usage.Get("input_tokens_details", "cached_tokens"), count(usage.Get("output_tokens")))
			got.failure, got.stop = "", whole.Get("incomplete_details", "reason").Text()
		case "response.failed", "error":
			got.failure = cmp.Or(complaint(whole), complaint(event), event.Get("message").Text(), notAReply)
		}
	}
	return got
}

func readGemini(events []record.JSON) (got reply) {
	got.failure = notAReply
	for _, event := range events {
		got.stop = cmp.Or(event.Get("promptFeedback", "blockReason").Text(), got.stop)
		for _, candidate := range event.Get("candidates").Elements() {
			got.failure, got.stop = "", cmp.Or(candidate.Get("finishReason").Text(), got.stop)
			for _, part := range candidate.Get("content", "parts").Elements() {
				if call := part.Get("functionCall"); call.Exists() {
					got.calls = append(got.calls, toolCall{name: call.Get("name").Text()})
				}
			}
		}
		usage := event.Get("usageMetadata")
		output := count(usage.Get("candidatesTokenCount")) + count(usage.Get("thoughtsTokenCount"))
		got.tokens = cmp.Or(inclusive(usage.Get("promptTokenCount"), usage.Get("cachedContentTokenCount"), output), got.tokens)
		got.failure = cmp.Or(complaint(event), got.failure)
	}
	return got
}
