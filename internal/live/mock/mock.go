// Package mock serves a saved catalog as an MCP server that does nothing real.
//
// It speaks every revision, over stdio ([Server.ServeStdio]) and Streamable HTTP
// (a [Server] is an http.Handler). A call gets a scripted answer, or else a
// recorded one, or else one in the shape of the tool's output schema.
package mock

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
)

// Config says what to serve.
type Config struct {
	// Record gives the catalog and, in its calls, the recorded answers. It is not
	// changed, so one record can back a fresh server for each trial.
	Record *record.Record
	Script Script
	// Revision, if set, is the only one that is spoken.
	Revision record.Revision
	Limits   limit.Limits
}

// Server is a mock. It is safe for concurrent use, and all its clients share its
// place in each sequence of answers.
type Server struct {
	config    Config
	catalog   record.Catalog
	revisions []record.Revision
	tools     map[string]*tool
	// hasTasks is set if any tool can run as a task.
	hasTasks bool

	mu sync.Mutex
	// recorded holds the answers that are still to be given, by request. The last
	// of each stays.
	recorded map[string][]reply
	tasks    []*task
}

// New prepares a mock. It refuses a script that names what the catalog lacks.
func New(config Config) (*Server, error) {
	config.Limits = config.Limits.OrDefault()
	s := &Server{config: config, catalog: config.Record.Catalog, revisions: record.Revisions(), tools: map[string]*tool{}, recorded: recordings(config.Record.Calls)}
	if catalog.IsEmpty(&s.catalog) {
		return nil, errors.New("there are no tools, prompts, resources or instructions to serve")
	}
	if config.Revision != "" {
		s.revisions = []record.Revision{config.Revision}
	}
	if config.Script.Instructions != nil {
		s.catalog.Instructions = *config.Script.Instructions
	}
	s.catalog.Tools = slices.Clone(s.catalog.Tools)
	var names []string
	for index, definition := range s.catalog.Tools {
		name := definition.Get("name").Text()
		script := config.Script.Tools[name]
		definition, err := script.reword(definition)
		if err = cmp.Or(err, script.check()); err != nil {
			return nil, fmt.Errorf("tool %q: %w", name, err)
		}
		s.catalog.Tools[index], s.tools[name], names = definition, newTool(definition, script.Answers), append(names, name)
		s.hasTasks = s.hasTasks || s.tools[name].taskSupport == optional || s.tools[name].taskSupport == required
	}
	for name := range config.Script.Tools {
		if s.tools[name] == nil {
			return nil, fmt.Errorf("there is no tool named %q%s", name, suggest.Hint(name, names))
		}
	}
	return s, nil
}

func recordings(calls []record.Call) map[string][]reply {
	recorded := map[string][]reply{}
	for _, call := range calls {
		// A request for input, or a task, needs state that only the real server had.
		final := cmp.Or(call.Result.Get("resultType").Text(), "complete") == "complete" && !call.Result.Get("task").Exists()
		if call.Outcome == record.Answered && final && (call.Result.Kind() == record.Object || call.Error.Exists()) {
			key := requestKey(call.Method, call.Name, call.Arguments)
			recorded[key] = append(recorded[key], reply{result: call.Result, failure: call.Error})
		}
	}
	return recorded
}

func requestKey(method, name string, arguments record.JSON) string {
	if arguments.Len() == 0 {
		arguments = "{}"
	}
	return method + string(record.Quote(name)) + catalog.Canonical(arguments)
}

// replay returns the next recorded answer to a request. The caller holds s.mu.
func (s *Server) replay(method, name string, arguments record.JSON) (reply, bool) {
	key := requestKey(method, name, arguments)
	answers := s.recorded[key]
	if len(answers) == 0 {
		return reply{}, false
	}
	if len(answers) > 1 {
		s.recorded[key] = answers[1:]
	}
	return answers[0], true
}
