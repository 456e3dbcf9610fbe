package protocol

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

const metaPrefix = "io.modelcontextprotocol/"

// talk is one connection's traffic, with each response tied to its request.
type talk struct {
	*record.Connection
	pointer   record.Pointer
	transport record.Transport
	// revision is empty if the connection never settled on one.
	revision record.Revision
	// ours and theirs are the capabilities of the client and of the server.
	ours, theirs record.JSON
	// requests are the client's, and said is all that the server said.
	requests []*request
	said     []*message
	// junk is what the server sent that is no message at all.
	junk []junk
	// Of the HTTP exchanges, by number, asked carried a well-formed request, notices
	// carried a notification, and bodies drew a body.
	asked, bodies map[int]bool
	notices       []int
}

type junk struct {
	*record.Frame
	// last is set if no message followed it.
	last bool
}

type request struct {
	id, params record.JSON
	method     string
	exchange   int
	answer     *message
	// number counts from 1, and cancelledAt is the number of the last request before
	// this one's cancellation, or 0.
	number, cancelledAt int
}

// message is one thing that the server said.
type message struct {
	talk  *talk
	frame *record.Frame
	// The members are read once, since a message can be very large.
	version, id, name, params, result, fault record.JSON
	method                                   string

	// request is what a response answers, and repeated is set if that had been answered.
	request  *request
	repeated bool
	// cause is what a response that names no request is taken to answer.
	cause cause
	// suspects are the latest requests before a response that seems to answer a notification.
	suspects []*request
	// early is set before the client has said that the handshake is over.
	early bool
	// idle is set before the client has called a tool, read a resource or got a prompt.
	idle bool
	// about is the request whose token a progress notification bears, and late is
	// set if that had been answered on the same stream.
	about *request
	late  bool
}

type cause int

const (
	noCause cause = iota
	unreadableInput
	notification
)

var talks = rule.Share(func(pass *rule.Pass) []*talk {
	var found []*talk
	for index := range pass.Record.Connections {
		connection := &pass.Record.Connections[index]
		t := &talk{
			Connection: connection, pointer: "/connections", transport: pass.Record.Target.Transport,
			revision: connection.Revision, asked: map[int]bool{}, bodies: map[int]bool{},
		}
		// How many connections were opened for other purposes can depend on timing.
		if connection.Purpose == "" {
			t.pointer = t.pointer.Index(index)
		}
		if connection.Purpose != "detection" {
			found = append(found, transcribe(t))
		}
	}
	return found
})

// scribe follows a connection frame by frame.
type scribe struct {
	*talk
	byID, byToken map[string]*request
	unreadable    int
	initializing  bool
	working       bool
}

func transcribe(t *talk) *talk {
	s := scribe{talk: t, byID: map[string]*request{}, byToken: map[string]*request{}}
	spoken := 0
	for index := range t.Frames {
		frame := &t.Frames[index]
		s.bodies[frame.Exchange] = s.bodies[frame.Exchange] || frame.From == record.FromServer
		payload := frame.Message()
		bodies := []record.JSON{payload}
		if payload.Kind() == record.Array && payload.At("/0/jsonrpc").Exists() {
			bodies = nil
			for _, body := range payload.Elements() {
				bodies = append(bodies, body)
			}
		}
		if frame.From == record.FromClient && payload.Kind() == record.Array {
			s.unreadable++ // to a server that takes no batches
		}
		for _, body := range bodies {
			switch {
			case frame.From == record.FromClient:
				s.hearClient(frame, body)
			case s.hearServer(frame, body):
				spoken = len(s.junk)
			default:
				s.junk = append(s.junk, junk{Frame: frame})
			}
		}
	}
	for index := spoken; index < len(s.junk); index++ {
		s.junk[index].last = true
	}
	// An error with a null id may be all that a request ever got.
	for _, m := range s.said {
		if slices.ContainsFunc(m.suspects, func(r *request) bool { return r.answer == nil && r.method != "" && r.method != "subscriptions/listen" }) {
			m.cause = noCause
		}
	}
	return t
}

// idKey ignores an id's type, so that an answer of "7" is still tied to 7.
func idKey(id record.JSON) string {
	if number, ok := id.Int(); ok {
		return strconv.FormatInt(number, 10)
	}
	return cmp.Or(id.Text(), string(id))
}

func isID(id record.JSON) bool { return id.Kind() == record.String || id.Kind() == record.Number }

func (s *scribe) hearClient(frame *record.Frame, body record.JSON) {
	id, method := body.Get("id"), body.Get("method").Text()
	switch {
	case method == "" && (body.Get("result").Exists() || body.Get("error").Exists()):
		return
	case method == "":
		s.unreadable++
	case !id.Exists():
		s.notices, s.initializing = append(s.notices, frame.Exchange), s.initializing && method != "notifications/initialized"
	default:
		s.asked[frame.Exchange] = true
	}
	if method == "notifications/cancelled" {
		if withdrawn := s.byID[idKey(body.Get("params", "requestId"))]; withdrawn != nil && withdrawn.answer == nil && withdrawn.cancelledAt == 0 {
			withdrawn.cancelledAt = len(s.requests)
		}
	}
	if !isID(id) {
		return
	}
	s.working = s.working || method == record.CallTool || method == record.ReadResource || method == record.GetPrompt
	asked := &request{id: id, method: method, params: body.Get("params"), exchange: frame.Exchange, number: len(s.requests) + 1}
	s.requests, s.byID[idKey(id)] = append(s.requests, asked), asked
	if token := asked.params.Get("_meta", "progressToken"); token.Exists() {
		s.byToken[idKey(token)] = asked
	}
	if method == "initialize" {
		s.ours, s.initializing = asked.params.Get("capabilities"), true
	}
}

// hearServer reports whether the body is meant as a message.
func (s *scribe) hearServer(frame *record.Frame, body record.JSON) bool {
	m := &message{talk: s.talk, frame: frame, early: s.initializing, idle: !s.working}
	for key, value := range body.Members() {
		switch key {
		case "jsonrpc":
			m.version = value
		case "id":
			m.id = value
		case "method":
			m.name, m.method = value, value.Text()
		case "params":
			m.params = value
		case "result":
			m.result = value
		case "error":
			m.fault = value
		}
	}
	if m.name == "" && isID(m.id) {
		m.request = s.byID[idKey(m.id)]
	}
	// A structured log line may well have an id, a method or an error.
	if !m.version.Exists() && (m.request == nil || m.result+m.fault == "") {
		return false
	}
	s.said = append(s.said, m)
	switch {
	case m.request != nil:
		if m.repeated = m.request.answer != nil; !m.repeated {
			m.request.answer = m
		}
		s.learn(m)
	case m.method == "notifications/progress":
		m.about = s.byToken[idKey(m.params.Get("progressToken"))]
		m.late = m.about != nil && m.about.answer != nil && m.about.answer.frame.Exchange == frame.Exchange
	case m.name != "" || isID(m.id):
	case s.unreadable > 0:
		m.cause = unreadableInput
		s.unreadable--
	case len(s.notices) > 0:
		m.cause, m.suspects = notification, s.requests[max(0, len(s.requests)-2):]
	}
	return true
}

// learn takes the revision and the server's capabilities from a response.
func (s *scribe) learn(m *message) {
	if !m.result.Exists() {
		return
	}
	named := m.request.revision()
	switch m.request.method {
	case "initialize":
		named, s.revision = record.Revision(m.result.Get("protocolVersion").Text()), s.Revision
		s.theirs = m.result.Get("capabilities")
	case "server/discover":
		s.theirs = m.result.Get("capabilities")
	}
	if s.revision == "" && slices.Contains(record.Revisions(), named) {
		s.revision = named
	}
}

// revision returns the version that a stateless request names.
func (r *request) revision() record.Revision {
	return record.Revision(r.params.Get("_meta", metaPrefix+"protocolVersion").Text())
}

// tool returns the name in a tools/call. It is "" for any other request, and for nil.
func (r *request) tool() string {
	if r == nil || r.method != record.CallTool {
		return ""
	}
	return r.params.Get("name").Text()
}

// exchange returns the HTTP exchange that carried a frame, if the record has it.
func (t *talk) exchange(number int) *record.Exchange {
	if number < 1 || number > len(t.Exchanges) {
		return nil
	}
	return &t.Exchanges[number-1]
}

// refusal reports whether a message is the body of an HTTP error, which may be
// anything. A capture has no statuses, so there an error with no id passes for one.
func (m *message) refusal() bool {
	if exchange := m.talk.exchange(m.frame.Exchange); exchange != nil {
		return exchange.Status >= firstRefusal
	}
	return m.talk.transport != record.Stdio && m.fault.Exists() && m.request == nil
}

func (m *message) isRequest() bool { return m.method != "" && m.id.Exists() }

// answers returns the method that a message is the result of. It is empty for
// anything else, and for the result of a request from the connection's other era.
func (m *message) answers() string {
	if m.request == nil || !m.result.Exists() || m.fault.Kind() == record.Object || m.talk.revision == "" ||
		m.request.revision().Stateless() != m.talk.revision.Stateless() && (m.request.revision() != "" || m.request.method == "initialize") {
		return ""
	}
	return m.request.method
}

// what names a message in a finding.
func (m *message) what() string {
	switch {
	case m.method != "":
		return fmt.Sprintf("the server's %.80s", m.method)
	case m.request == nil:
		return "a response"
	case m.request.method == record.CallTool && m.result.Exists():
		return fmt.Sprintf("the result of %.80q", m.request.params.Get("name").Text())
	}
	return fmt.Sprintf("the answer to %.80s", cmp.Or(m.request.method, "a malformed request"))
}

// eachTalk makes a check of a function that returns a connection's faults.
func eachTalk(find func(*record.Record, *talk) []rule.Hit) func(*rule.Pass) {
	return func(pass *rule.Pass) {
		var hits []rule.Hit
		for _, t := range talks.Of(pass) {
			for _, hit := range find(pass.Record, t) {
				hit.Pointer = cmp.Or(hit.Pointer, t.pointer)
				hits = append(hits, hit)
			}
		}
		reportSorted(pass, hits)
	}
}

// eachMessage makes a check of a function that says what is wrong with a message,
// in words that follow its name, or returns "".
func eachMessage(find func(*message) string) func(*rule.Pass) {
	return eachTalk(func(_ *record.Record, t *talk) (hits []rule.Hit) {
		for _, m := range t.said {
			if fault := find(m); fault != "" {
				hit := rule.Hit{Message: m.what() + " " + fault}
				if m.answers() == record.CallTool {
					hit.Tool = m.request.params.Get("name").Text()
				}
				hits = append(hits, hit)
			}
		}
		return hits
	})
}

// faults makes hits of the messages that are not empty.
func faults(messages ...string) (hits []rule.Hit) {
	for _, text := range messages {
		if text != "" {
			hits = append(hits, rule.Hit{Message: text})
		}
	}
	return hits
}

// listOf returns the capability and the section that a list method belongs to.
func listOf(method string) (capability string, section record.Section) {
	if method == "resources/templates/list" {
		return "resources", record.ResourceTemplates
	}
	if name, lists := strings.CutSuffix(method, "/list"); lists && slices.Contains(catalog.Lists(), record.Section(name)) {
		return name, record.Section(name)
	}
	return "", ""
}
