package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

// BlockedCode answers whatever the guard refuses.
const BlockedCode = -32001

// The requests, beside the three that act, that can hand a server a caller's values.
const (
	complete  = "completion/complete"
	subscribe = "resources/subscribe"
	listenFor = "subscriptions/listen"
	// readDirectory is of the skills extension.
	readDirectory = "resources/directory/read"
)

// message is the envelope of one JSON-RPC message.
type message struct {
	raw, id, params record.JSON
	method          string
	// answers is set if it has a result or an error.
	answers bool
}

func (m *message) isRequest() bool { return m.method != "" && m.id.Exists() }

func (m *message) isResponse() bool { return m.answers && m.method == "" }

// tool returns the name in a tools/call, or "".
func (m *message) tool() string {
	if m.method != record.CallTool {
		return ""
	}
	return m.params.Get("name").Text()
}

// revision returns the revision that a stateless request names, or "".
func (m *message) revision() record.Revision {
	return record.Revision(m.params.Get("_meta", wire.MetaPrefix+"protocolVersion").Text())
}

// frame is one line, body or event: a message, a batch, or anything else.
type frame struct {
	data     string
	messages []message
	// overfull is set for a batch that has too many messages for any to be read.
	overfull bool
}

// readFrame reads as most peers would, and never fails. The guard relies on it
// only after [frame.ambiguity] has found nothing.
func readFrame(data string) frame {
	f := frame{data: data}
	for raw := range wire.Messages(record.JSON(data)) {
		if len(f.messages) == limit.Batch {
			return frame{data: data, overfull: true}
		}
		m := message{raw: raw}
		for name, value := range raw.Members() {
			switch name {
			case "id":
				m.id = value
			case "method":
				m.method = value.Text()
			case "params":
				m.params = value
			case "result", "error":
				m.answers = true
			}
		}
		f.messages = append(f.messages, m)
	}
	return f
}

func (f frame) isBatch() bool { return record.JSON(f.data).Kind() == record.Array }

// only returns the frame's message, or an empty one if it is not a single message.
func (f frame) only() *message {
	if len(f.messages) != 1 || f.isBatch() {
		return new(message)
	}
	return &f.messages[0]
}

func (f frame) requests() (ids []record.JSON) {
	for _, m := range f.messages {
		if m.isRequest() {
			ids = append(ids, m.id)
		}
	}
	return ids
}

// splitsAtCR reports whether a reader that ends lines at a carriage return, as
// Python's does, would see more than one line in this one.
func splitsAtCR(line string) bool { return strings.Contains(strings.TrimRight(line, "\r"), "\r") }

// ambiguity says why two parsers might read different things in the frame.
func (f frame) ambiguity(depth int) error {
	if f.overfull {
		return fmt.Errorf("it is a batch of more than %d messages", limit.Batch)
	}
	if err := limit.CheckDepth(f.data, depth); err != nil {
		return err
	}
	if value := jsontext.Value(f.data); !value.IsValid() {
		switch {
		case value.IsValid(jsontext.AllowDuplicateNames(true)):
			return errors.New("it has a key twice")
		case wire.IsJSON(f.data):
			return errors.New("it has text that is not valid Unicode")
		}
		return errors.New("it is not one JSON value")
	}
	if len(f.messages) == 0 {
		return errors.New("it is not a JSON-RPC message")
	}
	for index := range f.messages {
		if err := f.messages[index].ambiguity(); err != nil {
			return err
		}
	}
	return nil
}

func (m *message) ambiguity() error {
	if err := checkSpelling(m.raw, "jsonrpc", "id", "method", "params", "result", "error"); err != nil {
		return err
	}
	id, params := m.id.Kind(), m.params.Kind()
	switch {
	case m.answers && (m.params.Exists() || m.raw.Get("method").Exists()):
		return errors.New("it is both a request and a response")
	case m.answers:
		return nil
	case m.method == "":
		return errors.New("it is not a JSON-RPC message")
	case id != record.Absent && id != record.String && id != record.Number:
		return errors.New("its id is neither a string nor a number")
	case id == record.Absent && !isNotification(m.method):
		return errors.New("it is a request with no id, which some servers run and others ignore")
	case params != record.Absent && params != record.Null && params != record.Object:
		return errors.New("its params are not an object")
	case m.method == record.ReadResource, m.method == subscribe, m.method == wire.GetSkill, m.method == readDirectory:
		return cmp.Or(checkSpelling(m.params, "uri"), checkText(m.params, "uri"))
	case m.method == complete:
		ref := m.params.Get("ref")
		return cmp.Or(checkSpelling(m.params, "ref"), checkSpelling(ref, "type", "name", "uri"), checkText(ref, "type", "name", "uri"))
	case m.method == listenFor:
		return cmp.Or(checkSpelling(m.params, "notifications"), checkSpelling(m.params.Get("notifications"), "resourceSubscriptions"))
	case m.method != record.CallTool && m.method != record.GetPrompt:
		return nil
	case m.params.Get("name").Kind() != record.String:
		return errors.New("it does not name a tool or a prompt")
	}
	if kind := m.params.Get("arguments").Kind(); kind != record.Absent && kind != record.Null && kind != record.Object {
		return errors.New("its arguments are not an object")
	}
	return checkSpelling(m.params, "name", "arguments")
}

// checkText refuses a member that a server might turn into text, such as ["a"].
func checkText(object record.JSON, names ...string) error {
	for _, name := range names {
		if kind := object.Get(name).Kind(); kind != record.String && kind != record.Absent && kind != record.Null {
			return fmt.Errorf("its %s is not a string", name)
		}
	}
	return nil
}

// checkSpelling refuses a key that a forgiving decoder would take for one of the
// given names, or that JavaScript would let supply one.
func checkSpelling(object record.JSON, names ...string) error {
	for key := range object.Members() {
		if key == "__proto__" {
			return errors.New("it has the key __proto__")
		}
		folded := fold(key)
		for _, name := range names {
			if folded == fold(name) && key != name {
				return fmt.Errorf("it has a key that some servers read as %q and others do not", name)
			}
		}
	}
	return nil
}

// fold reduces a key to what the most forgiving decoders compare: Go ignores case,
// even that of ſ and K; some ignore punctuation too; and C stops at a NUL.
func fold(key string) string {
	if !strings.ContainsFunc(key, func(char rune) bool { return char < 'a' || char > 'z' }) {
		return key
	}
	key, _, _ = strings.Cut(key, "\x00")
	return strings.Map(func(char rune) rune {
		if !unicode.IsLetter(char) && !unicode.IsDigit(char) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(char))
	}, key)
}

func isNotification(method string) bool {
	rest, found := strings.CutPrefix(method, "notifications/")
	return found && !strings.ContainsFunc(rest, func(char rune) bool {
		return char > unicode.MaxASCII || !unicode.IsLetter(char) && !unicode.IsDigit(char) && !strings.ContainsRune("_-/", char)
	})
}

// errorResponse answers with null in place of an id that is not usable.
func errorResponse(id record.JSON, code int, text string) record.JSON {
	if kind := id.Kind(); kind != record.String && kind != record.Number || !wire.IsJSON(string(id)) {
		id = "null"
	}
	return jsonrpc.Failure(id, jsonrpc.Error(code, text))
}

// IsOwnError reports whether an error object is the proxy's word that no answer came.
func IsOwnError(fault record.JSON) bool {
	code, _ := fault.Get("code").Int()
	return code == jsonrpc.Internal && strings.HasPrefix(fault.Get("message").Text(), "mcpwitness: ")
}
