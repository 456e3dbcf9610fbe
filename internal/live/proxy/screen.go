package proxy

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/judge/result"
	"github.com/mcpwitness/mcpwitness/internal/judge/secret"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Screening is what the proxy does about a result that trips a rule. The zero value judges none.
type Screening string

// The ways to screen.
const (
	Warn  Screening = "warn"
	Block Screening = "block"
)

// mostRemembered bounds the calls that await an answer. One that is forgotten is still screened.
const mostRemembered = 4096

// screen judges results as they pass, with the result and secret rules.
type screen struct {
	rules []*rule.Rule

	mu    sync.Mutex
	asked map[string]record.Call
}

func newScreen() *screen {
	return &screen{rules: slices.Concat(result.Family().Rules, secret.Family().Rules), asked: map[string]record.Call{}}
}

// remember notes a client's calls, so that an argument which comes back is not held against the server.
func (s session) remember(f frame) {
	if s.screen == nil {
		return
	}
	s.screen.mu.Lock()
	defer s.screen.mu.Unlock()
	for _, m := range f.messages {
		if !m.isRequest() || !slices.Contains([]string{record.CallTool, record.ReadResource, record.GetPrompt}, m.method) {
			continue
		}
		if len(s.screen.asked) == mostRemembered {
			clear(s.screen.asked)
		}
		name := cmp.Or(m.params.Get("name"), m.params.Get("uri")).Text()
		s.screen.asked[s.key(m.id)] = record.Call{Method: m.method, Name: name, Arguments: m.params.Get("arguments")}
	}
}

func (s session) recall(id record.JSON) (call record.Call, known bool) {
	s.screen.mu.Lock()
	defer s.screen.mu.Unlock()
	key := s.key(id)
	call, known = s.screen.asked[key]
	delete(s.screen.asked, key)
	return call, known
}

// screenResults returns what the client is to get of a server's output, and what was found in it.
func (s session) screenResults(data string) (shown, reason string) {
	if s.screen == nil {
		return data, ""
	}
	f := readFrame(data)
	messages := make([]record.JSON, len(f.messages))
	var reasons []string
	for index := range f.messages {
		m := &f.messages[index]
		findings := s.judgeResult(m)
		if messages[index] = m.raw; len(findings) == 0 {
			continue
		}
		var ids []string
		for _, finding := range findings {
			ids = append(ids, finding.Rule)
			reasons = append(reasons, finding.Rule+" in the answer"+strings.TrimSuffix(" of "+finding.Tool, " of ")+": "+finding.Message)
		}
		// The model reads this, so it quotes nothing of the result.
		messages[index] = errorResponse(m.id, BlockedCode, "Withheld by mcpwitness: the answer trips "+strings.Join(slices.Compact(ids), ", ")+". The server did act on the request.")
		if m.method == wire.TaskNotice {
			failed := record.JSON(`{"status":"failed"}`).With("error", messages[index].Get("error"))
			for _, key := range []string{"_meta", "taskId", "createdAt", "lastUpdatedAt", "ttlMs"} {
				failed = failed.With(key, m.params.Get(key))
			}
			messages[index] = jsonrpc.Request("", m.method, failed)
		}
	}
	switch reason = strings.Join(reasons, "; "); {
	case reason == "" || s.config.Policy.Screen != Block:
		return data, reason
	case f.isBatch():
		return string(record.ArrayOf(messages...)), reason
	}
	return string(messages[0]), reason
}

// judgeResult goes by shape, since clients differ on which ids and which keys are equal.
func (s session) judgeResult(m *message) []rule.Finding {
	results, faults := spelled(m.raw, "result"), spelled(m.raw, "error")
	if m.method == wire.TaskNotice {
		results = append(results, m.params) // it holds what tasks/get would answer
	}
	if len(results)+len(faults) == 0 {
		return nil
	}
	call, known := s.recall(m.id)
	redactor, rec := s.config.Redactor, &record.Record{}
	call.Outcome, call.Arguments = record.Answered, redactor.JSON(call.Arguments)
	for index, value := range slices.Concat(results, faults) {
		if !known {
			// A listing or a handshake is the lock's to judge, and speaks in another voice.
			value = rewrite(value, func(key string, member record.JSON) record.JSON {
				if partOf(key) != "" || key == "serverInfo" || key == "skills" {
					return ""
				}
				return member
			})
		}
		answered := call
		if answered.Bytes = len(value); index < len(results) {
			answered.Result = redactor.JSON(value)
		} else {
			answered.Error = redactor.JSON(value)
		}
		rec.Calls = append(rec.Calls, answered)
	}
	rec.Secrets = redactor.Secrets()
	return slices.DeleteFunc(rule.Run(rec, s.screen.rules...), func(finding rule.Finding) bool { return !finding.Severity.AtLeast(rule.Medium) })
}
