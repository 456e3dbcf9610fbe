package mock

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

// reply is a result or an error, and how long to wait before sending it.
type reply struct {
	result, failure record.JSON
	delay           time.Duration
	// resultType is empty for a complete result.
	resultType string
}

func fail(code int, format string, args ...any) reply {
	return reply{failure: jsonrpc.Error(code, fmt.Sprintf(format, args...))}
}

func (r reply) to(id record.JSON) record.JSON {
	if r.failure.Exists() {
		return jsonrpc.Failure(id, r.failure)
	}
	return jsonrpc.Result(id, r.result)
}

// respond answers one message or batch. The response is absent if none is owed.
func (s *Server) respond(text string) (response record.JSON, delay time.Duration) {
	if err := limit.CheckDepth(text, s.config.Limits.Depth); err != nil {
		return fail(jsonrpc.Parse, "%v", err).to(""), 0
	}
	payload := record.JSON(text)
	if !json.Valid([]byte(text)) {
		return fail(jsonrpc.Parse, "The message is not JSON").to(""), 0
	}
	if payload.Kind() != record.Array || payload.Len() == 0 {
		return s.respondToOne(payload)
	}
	if payload.Len() > limit.Batch {
		return fail(jsonrpc.InvalidRequest, "The batch has more than %d messages", limit.Batch).to(""), 0
	}
	var responses []record.JSON
	for _, message := range payload.Elements() {
		if one, wait := s.respondToOne(message); one.Exists() {
			responses, delay = append(responses, one), max(delay, wait)
		}
	}
	if len(responses) == 0 {
		return "", 0
	}
	return record.ArrayOf(responses...), delay
}

func (s *Server) respondToOne(message record.JSON) (record.JSON, time.Duration) {
	id, method := message.Get("id"), message.Get("method").Text()
	identified := id.Kind() == record.String || id.Kind() == record.Number
	switch {
	case method != "" && !id.Exists(), method == "" && (message.Get("result").Exists() || message.Get("error").Exists()):
		return "", 0
	case !identified:
		return fail(jsonrpc.InvalidRequest, "A request needs a method, and an id that is a string or a number").to(""), 0
	case method == "" || message.Get("jsonrpc").Text() != "2.0":
		return fail(jsonrpc.InvalidRequest, `A request needs a method, and "jsonrpc": "2.0"`).to(id), 0
	}
	answer := s.answer(method, message.Get("params"))
	return answer.to(id), answer.delay
}

func statedRevision(params record.JSON) record.Revision {
	return record.Revision(params.Get("_meta", wire.MetaPrefix+"protocolVersion").Text())
}

// answer serves a request in the era that the request itself belongs to.
func (s *Server) answer(method string, params record.JSON) reply {
	stated := statedRevision(params)
	speaksLegacy, speaksStateless := !s.revisions[0].Stateless(), s.revisions[len(s.revisions)-1].Stateless()
	stateless := speaksStateless && (stated.Stateless() || method == "server/discover" || !speaksLegacy)
	switch {
	case !stateless:
	case method == "initialize" && stated == "":
		return s.refuseRevision(params.Get("protocolVersion").Text())
	case stated == "" || !params.Get("_meta", wire.MetaPrefix+"clientCapabilities").Exists():
		return fail(jsonrpc.InvalidParams, "_meta needs the protocol version and the client's capabilities")
	case !slices.Contains(s.revisions, stated):
		return s.refuseRevision(string(stated))
	}
	return s.dress(s.dispatch(method, params, stateless), method, stateless)
}

// dress gives a result the members that its era requires.
func (s *Server) dress(answer reply, method string, stateless bool) reply {
	if !answer.result.Exists() {
		return answer
	}
	// A recorded result may be of the other era.
	result := answer.result.With("resultType", "").With("cacheScope", "")
	ofTask := answer.resultType != "" || strings.HasPrefix(method, "tasks/")
	if !ofTask {
		result = result.With("ttlMs", "")
	}
	if stateless {
		result = result.With("resultType", record.Quote(cmp.Or(answer.resultType, "complete"))).With("_meta", result.Get("_meta").With(wire.MetaPrefix+"serverInfo", s.info()))
		if method != record.CallTool && method != record.GetPrompt && !ofTask {
			result = result.With("ttlMs", "0").With("cacheScope", `"private"`)
		}
	}
	answer.result = result
	return answer
}

func (s *Server) dispatch(method string, params record.JSON, stateless bool) reply {
	for _, section := range catalog.Lists() {
		if method != wire.ListMethod(section) {
			continue
		}
		if params.Get("cursor").Text() != "" {
			return fail(jsonrpc.InvalidParams, "There is no such cursor")
		}
		return reply{result: record.JSON("{}").With(string(section), record.ArrayOf(*s.catalog.List(section)...))}
	}
	switch {
	case method == "server/discover" && stateless:
		return reply{result: s.introduction(stateless).With("supportedVersions", s.supported())}
	case method == "initialize" && !stateless:
		return reply{result: s.introduction(stateless).With("serverInfo", s.info()).With("protocolVersion", record.Quote(string(s.negotiate(params))))}
	case method == "ping" && !stateless:
		return reply{result: "{}"}
	case method == record.CallTool:
		return s.call(params, stateless)
	case s.runsTasks(stateless) && (method == wire.GetTask || method == wire.CancelTask || method == wire.TaskResult && !stateless || method == wire.UpdateTask && stateless):
		return s.aboutTask(method, params.Get("taskId").Text(), stateless)
	case method == wire.GetSkill:
		return s.getSkill(params.Get("uri").Text())
	case method == record.GetPrompt:
		return s.getPrompt(params.Get("name").Text(), params.Get("arguments"))
	case method == record.ReadResource:
		return s.readResource(params.Get("uri").Text(), stateless)
	}
	return fail(jsonrpc.MethodNotFound, "Method not found")
}

// negotiate returns the revision that was offered, or else the newest with a handshake.
func (s *Server) negotiate(params record.JSON) (newest record.Revision) {
	for _, revision := range s.revisions {
		if revision.Stateless() {
			break
		}
		if newest = revision; string(revision) == params.Get("protocolVersion").Text() {
			break
		}
	}
	return newest
}

func (s *Server) supported() record.JSON {
	var versions []record.JSON
	for _, revision := range slices.Backward(s.revisions) {
		versions = append(versions, record.Quote(string(revision)))
	}
	return record.ArrayOf(versions...)
}

func (s *Server) refuseRevision(requested string) reply {
	refusal := fail(jsonrpc.UnsupportedVersion, "Unsupported protocol version")
	refusal.failure = refusal.failure.With("data", record.JSON("{}").With("supported", s.supported()).With("requested", record.Quote(requested)))
	return refusal
}

func (s *Server) info() record.JSON {
	server := s.config.Record.Server
	return record.JSON("{}").With("name", record.Quote(cmp.Or(server.Name, "mcpwitness-mock"))).With("version", record.Quote(cmp.Or(server.Version, "0.0.0")))
}

// introduction declares what the mock can serve, which is less than the real
// server may have declared.
func (s *Server) introduction(stateless bool) record.JSON {
	capabilities := record.JSON(`{"tools":{}}`)
	if len(s.catalog.Prompts) > 0 {
		capabilities = capabilities.With("prompts", "{}")
	}
	if len(s.catalog.Resources)+len(s.catalog.ResourceTemplates)+len(s.catalog.Skills)+len(s.catalog.AppPages) > 0 {
		capabilities = capabilities.With("resources", "{}")
	}
	var extensions record.JSON
	if len(s.catalog.Skills) > 0 {
		extensions = extensions.With(catalog.SkillsExtension, "{}")
	}
	if s.runsTasks(stateless) && stateless {
		extensions = extensions.With(wire.TasksExtension, "{}")
	} else if s.runsTasks(stateless) {
		capabilities = capabilities.With("tasks", `{"cancel":{},"requests":{"tools":{"call":{}}}}`)
	}
	capabilities = capabilities.With("extensions", extensions)
	result := record.JSON("{}").With("capabilities", capabilities)
	if s.catalog.Instructions != "" {
		result = result.With("instructions", record.Quote(s.catalog.Instructions))
	}
	return result
}
