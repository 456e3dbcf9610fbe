package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

// session is one conversation, within which request ids are unique.
type session struct {
	*Proxy
	name string
}

func (p *Proxy) newSession() session { return session{p, p.unique()} }

// write logs an entry before its message goes anywhere. If it returns false the
// proxy has stopped, and the message must not be sent.
func (s session) write(entry capture.Entry, data string) bool {
	if s.log == nil {
		return true
	}
	entry.Time, entry.Session = time.Now(), s.name
	if data != "" {
		entry = entry.Carrying(data)
	}
	err := s.log.Write(entry)
	if err != nil {
		s.halt(fmt.Errorf("cannot write the log, so nothing more is forwarded: %w", err))
	}
	return err == nil
}

// admit decides on a client's frame and logs it. If the frame may not be forwarded,
// it returns what to answer, which is "" if the client expects nothing. The header
// is nil for a line of stdio.
func (s session) admit(ctx context.Context, f frame, header http.Header, send sender) (refusal string, admitted bool) {
	if offender, problem := s.judge(ctx, f, header, send); problem != nil {
		return s.block(f, offender, problem), false
	}
	if !s.write(capture.Entry{Direction: capture.ClientToServer}, f.data) {
		return answerAll(f, jsonrpc.Internal, "mcpwitness "+s.Err().Error()), false
	}
	if s.remember(f); f.only().method == "initialize" {
		s.catalog.forget(record.Sections()...) // this may be a new process, or a new release
	}
	return "", true
}

// everyMessage is the offender when a frame is refused as a whole.
const everyMessage = -1

func (s session) judge(ctx context.Context, f frame, header http.Header, send sender) (offender int, problem *objection) {
	if s.guard == nil {
		return everyMessage, nil
	}
	if header == nil && splitsAtCR(f.data) {
		return everyMessage, unreadable(errors.New("it has a carriage return, at which some servers end a line"))
	}
	if err := f.ambiguity(s.config.Limits.Depth); err != nil {
		return everyMessage, unreadable(err)
	}
	if err := s.disagreement(header, f); err != nil {
		return everyMessage, unreadable(err)
	}
	var calls int64
	for index := range f.messages {
		m := &f.messages[index]
		if problem := s.guard.check(m, func(subject lock.Subject) (bool, error) { return s.list(ctx, subject, m, send) }); problem != nil {
			return index, problem
		}
		if m.method == record.CallTool && !s.guard.awaited.continues(m) {
			calls++
		}
	}
	if problem = s.guard.spend(calls); problem == nil {
		s.expectAnswers(f)
	}
	return everyMessage, problem
}

var errNotListed = errors.New("no listing was asked for")

// block logs a line for each message of a frame, and returns the refusal. Nothing
// of a batch is forwarded if any of it is blocked.
func (s session) block(f frame, offender int, problem *objection) string {
	if !f.isBatch() || len(f.messages) == 0 || !wire.IsJSON(f.data) {
		s.writeBlocked(f.only(), f.data, problem)
	} else {
		for index := range f.messages {
			m, own := &f.messages[index], problem
			if offender != everyMessage && offender != index {
				// It may deserve its own objection, but is not worth a listing.
				own = s.guard.check(m, func(lock.Subject) (bool, error) { return false, errNotListed })
				if own != nil && own.cause == capture.Unverified {
					own = nil
				}
				own = cmp.Or(own, object(capture.Batch, "it shares a batch with a blocked message"))
			}
			s.writeBlocked(m, string(m.raw), own)
		}
	}
	hint := ""
	if problem.subject.Name != "" {
		hint = s.guard.nearMiss(problem.subject)
	}
	s.notify("BLOCKED: %s%s", problem.reason, hint)
	text := "Blocked by mcpwitness: " + problem.reason + ". Nothing was sent to the server."
	refusal := answerAll(f, BlockedCode, text)
	if refusal == "" && (len(f.messages) == 0 || f.messages[0].method == "" && !f.messages[0].answers) {
		refusal = string(errorResponse(f.only().id, BlockedCode, text))
	}
	if refusal != "" {
		s.write(capture.Entry{Direction: capture.ProxyToClient}, refusal)
	}
	return refusal
}

func (s session) writeBlocked(m *message, data string, problem *objection) {
	s.write(capture.Entry{Direction: capture.ClientToProxy, Event: capture.Blocked, Cause: problem.cause, Tool: m.tool(), Reason: problem.reason}, data)
}

// refuse blocks, with or without the guard, what could not be taken in or passed on.
func (s session) refuse(data string, err error) string {
	return cmp.Or(s.block(readFrame(data), everyMessage, object(capture.Unreadable, "%v", err)), string(errorResponse("", BlockedCode, err.Error())))
}

// answerAll returns an error for each of a frame's requests, or "" if it has none.
func answerAll(f frame, code int, text string) string {
	var responses []record.JSON
	for _, id := range f.requests() {
		responses = append(responses, errorResponse(id, code, text))
	}
	switch {
	case len(responses) == 0:
		return ""
	case f.isBatch():
		return string(record.ArrayOf(responses...))
	}
	return string(responses[0])
}

// review logs a server's frame, and returns what the client is to get of it, which
// is "" for nothing.
func (s session) review(f frame) string {
	if s.guard.filters() && (f.overfull || strings.Contains(f.data, "{") && !wire.IsJSON(f.data)) {
		return s.withhold(f.data)
	}
	s.watch(f)
	s.config.denials.watch(f)
	m, shown, reason, read := f.only(), f.data, "", s.takeAnswers(f)
	if s.guard.filters() {
		shown, reason = s.guard.filter(f, read)
	}
	original := capture.Entry{Direction: capture.ServerToProxy}
	if reason != "" {
		original.Event, original.Cause, original.Reason = capture.Withheld, capture.Changed, reason
		s.notify("WITHHELD: %s; review the change with: %s", reason, cmp.Or(s.config.reviewCommand, "mcpwitness lock --review"))
	}
	if m.isResponse() && strings.HasPrefix(m.id.Text(), s.inquiryPrefix()) {
		s.write(original, f.data)
		s.claim(m.id, m.raw)
		return ""
	}
	passed := capture.Entry{Direction: capture.ServerToClient}
	switch screened, found := s.screenResults(shown); {
	case screened != shown:
		shown, original.Event, original.Cause, original.Reason = screened, capture.Withheld, capture.Screened, found
		s.notify("WITHHELD: %s", found)
	case found != "":
		passed.Event, passed.Cause, passed.Reason = capture.Flagged, capture.Screened, found
		s.notify("FLAGGED: %s", found)
	}
	if shown != f.data {
		s.write(original, f.data)
		passed.Direction = capture.ProxyToClient
	}
	if !s.write(passed, shown) {
		return ""
	}
	return shown
}

func (s session) watch(f frame) {
	if s.guard == nil && s.url == nil && !s.bridges.Load() {
		return
	}
	for index := range f.messages {
		m := &f.messages[index]
		if s.catalog.watch(m); s.guard != nil && len(s.guard.Allow) > 0 {
			s.warnOfMisspelt("the server lists", lastPageOf(m))
		}
	}
}

// skip logs a server's message that was too large to take in. It returns the errors
// that the client gets in place of any answers, and that the server gets for any requests.
func (s session) skip(large *oversizedError) (toClient []string, toServer string) {
	s.write(capture.Entry{Direction: capture.ServerToProxy, Event: capture.Blocked, Cause: capture.TooLarge, Reason: large.Error()}, "")
	s.notify("BLOCKED: from the server, %v", large)
	for _, m := range large.envelope.messages {
		if !m.isResponse() {
			continue
		}
		if response := s.giveUp(m.id, fmt.Errorf("the server answered, but %w", large)); response != "" {
			toClient = append(toClient, response)
		}
	}
	if toServer = answerAll(large.envelope, jsonrpc.Internal, "mcpwitness: "+large.Error()); toServer != "" && !s.write(capture.Entry{Direction: capture.ProxyToServer}, toServer) {
		toServer = ""
	}
	return toClient, toServer
}

// withhold keeps back output in which a forgiving client could find a definition
// that the guard never saw.
func (s session) withhold(data string) string {
	const reason = "the server sent output that looks like a message but is not one JSON value on one line"
	s.write(capture.Entry{Direction: capture.ServerToProxy, Event: capture.Blocked, Cause: capture.Unreadable, Reason: reason}, data)
	s.notify("BLOCKED: %s", reason)
	return ""
}

// giveUp returns the error that tells a client that its request will get no answer
// from the server, or "" if the request was the proxy's own.
func (s session) giveUp(id record.JSON, cause error) string {
	reason := s.explain(cause).Error()
	response := errorResponse(id, jsonrpc.Internal, "mcpwitness: "+reason)
	if s.claim(id, response) {
		return ""
	}
	s.write(capture.Entry{Direction: capture.ProxyToClient, Reason: reason}, string(response))
	return string(response)
}

// ended notes that one side left the session.
func (s session) ended(cause error) {
	s.write(capture.Entry{Event: capture.Ended, Reason: cause.Error()}, "")
}
