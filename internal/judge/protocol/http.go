package protocol

import (
	"cmp"
	"fmt"
	"mime"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/conformance"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

const sessionHeader = "Mcp-Session-Id"

func httpRules() []*rule.Rule { return []*rule.Rule{httpStatus(), httpResponse(), streamHints()} }

func mediaType(exchange *record.Exchange) string {
	name, _, _ := mime.ParseMediaType(exchange.ResponseHeader.Get("Content-Type"))
	return name
}

func isStream(exchange *record.Exchange) bool { return mediaType(exchange) == "text/event-stream" }

func httpStatus() *rule.Rule {
	return &rule.Rule{
		ID: "protocol/http-status", Severity: rule.Low, Confidence: rule.Proven,
		Title: "A bad session or header does not draw the HTTP status for it",
		Why: "A client starts a new session only on 404. A gateway routes and permits by the Mcp-* headers, so a server that " +
			"does not compare them with the body can be made to run what the gateway did not see.",
		Fix: "Answer 404 for a session that has ended, and 400 for a missing session id or a bad header; from 2026-07-28, with error -32020. " +
			"The TypeScript SDK's sample code answers 400 for an unknown session: change that branch.",
		Sources: cite(r4, "basic/transports", "Session Management", cite(r5, "basic/transports/streamable-http", "Server Validation")...),
		Fires: []rule.Example{
			tried("400 for an ended session", r4, conformance.EndedSession, withStatus(badRequest)).Draws(rule.Low, "/trials/0"),
			tried("any version", r3, conformance.BadVersionHeader, withStatus(statusOK)).Draws(rule.Low, "/trials/0"),
			tried("a header that differs from the body", r5, conformance.BadHeader, withStatus(statusOK)).Draws(rule.Low, "/trials/0"),
			tried("200 for an unknown method", r5, conformance.UnknownMethod, withStatus(statusOK)).Draws(rule.Low, "/trials/0"),
			tried("a stream from a stateless server", r5, conformance.LegacyVerb, withStatus(statusOK)).Draws(rule.Low, "/trials/0"),
		},
		Clean: []rule.Example{
			tried("404 for an ended session", r4, conformance.EndedSession, withStatus(notFound)),
			tried("a session that is optional", r4, conformance.NoSession, withStatus(statusOK)),
			tried("200 for an unknown method in the older era", r4, conformance.UnknownMethod, withStatus(statusOK)),
		},
		Check: eachTrial(badStatus, conformance.NoSession, conformance.EndedSession, conformance.BadVersionHeader, conformance.BadHeader,
			conformance.WrappedHeader, conformance.UnknownMethod, conformance.LegacyVerb, conformance.StraySession),
	}
}

func badStatus(t *record.Trial) string {
	switch t.Name {
	case conformance.NoSession:
		if t.Status >= firstRefusal {
			return unlessStatus(t, "", badRequest)
		}
	case conformance.EndedSession:
		return unlessStatus(t, "", notFound)
	case conformance.BadVersionHeader:
		return unlessStatus(t, "a version header that names no revision", badRequest)
	case conformance.BadHeader:
		return cmp.Or(unlessStatus(t, "", badRequest), unlessCode(t, t.Sent, jsonrpc.HeaderMismatch, jsonrpc.UnsupportedVersion))
	case conformance.WrappedHeader:
		if codeOf(t.Error) == jsonrpc.HeaderMismatch {
			return t.Sent + " is not decoded before it is compared"
		}
	case conformance.UnknownMethod:
		if t.Revision.Stateless() {
			return unlessStatus(t, "an unknown method", notFound)
		}
	case conformance.LegacyVerb:
		return unlessStatus(t, "", methodNotAllowed)
	case conformance.StraySession:
		if t.Header.Get(sessionHeader) != "" {
			return "a server that is only stateless sends a session id"
		}
		return unlessServed(t, t.Sent)
	}
	return ""
}

func httpResponse() *rule.Rule {
	const (
		ping, pong = `>"id":1,"method":"ping"`, `"id":1,"result":{}`
		stream     = `"status":200,"responseHeader":{"Content-Type":["text/event-stream"]}`
	)
	return &rule.Rule{
		ID: "protocol/http-response", Severity: rule.Low, Confidence: rule.Proven,
		Title:   "An HTTP response or stream is not what the transport requires",
		Why:     "A client picks its parser by the content type, and looks for an answer only where the transport puts it.",
		Fix:     "Answer a POST as application/json or text/event-stream, on its own stream. Answer GET with a stream or with 405. Never repeat an event id.",
		Sources: cite(r4, "basic/transports", "Streamable HTTP", cite(r1, "basic/transports", "HTTP with SSE")...),
		Fires: []rule.Example{
			served("JSON as plain text", r5, `"method":"POST","status":200,"responseHeader":{"Content-Type":["text/plain"]}`, ping, pong).Draws(rule.Low, "/connections/0"),
			served("404 for GET", r4, `"method":"GET","status":404`).Draws(rule.Low, "/connections/0"),
			served("an answer on the GET stream", r4, `"method":"GET",`+stream, ping, pong).Draws(rule.Low, "/connections/0"),
		},
		Clean: []rule.Example{served("a stream", r4, `"method":"POST",`+stream, ping, pong), served("405 for GET", r4, `"method":"GET","status":405`)},
		Check: eachTalk(func(rec *record.Record, t *talk) []rule.Hit {
			switch rec.Target.Transport {
			case record.StreamableHTTP:
				return append(badHeads(t), badStreams(t)...)
			case record.LegacySSE:
				for _, m := range t.said {
					if m.frame.Event != "" && m.frame.Event != "message" {
						return faults(fmt.Sprintf("a message comes in an event named %.40q", m.frame.Event))
					}
				}
			case record.Stdio:
			}
			return nil
		}),
	}
}

// listens reports whether an exchange is the GET that a client keeps open, and
// not one that resumes a stream.
func listens(exchange *record.Exchange) bool {
	return exchange != nil && exchange.Method == get && exchange.RequestHeader.Get("Last-Event-Id") == ""
}

// expired reports whether a 404 is about the session and not the method: another GET drew
// something else, or a POST found the session gone too, though the client had not ended it.
func (t *talk) expired(exchange *record.Exchange) bool {
	id := exchange.RequestHeader.Get(sessionHeader)
	end := slices.IndexFunc(t.Exchanges, func(other record.Exchange) bool {
		return other.RequestHeader.Get(sessionHeader) == id && (other.Method == remove || other.Method == post && other.Status == notFound)
	})
	routed := slices.ContainsFunc(t.Exchanges, func(other record.Exchange) bool {
		return listens(&other) && other.Status != 0 && other.Status != notFound
	})
	return exchange.Status == notFound && id != "" && (routed || end >= 0 && t.Exchanges[end].Status == notFound)
}

func badHeads(t *talk) (hits []rule.Hit) {
	for index := range t.Exchanges {
		switch exchange := &t.Exchanges[index]; {
		case exchange.Status == 0, isStream(exchange):
		case listens(exchange) && !t.revision.Stateless():
			// A check's session may have been ended before its GET arrived.
			if status := exchange.Status; t.Purpose == "" && !t.expired(exchange) && (status < firstRefusal || slices.Contains([]int{badRequest, notFound, serverError, notImplemented}, status)) {
				hits = append(hits, faults(fmt.Sprintf("GET draws HTTP %d, not a stream or 405", status))...)
			}
		case t.asked[index+1] && exchange.Status < firstRefusal && mediaType(exchange) != "application/json":
			hits = append(hits, faults(fmt.Sprintf("a request draws HTTP %d with the content type %.60q", exchange.Status, mediaType(exchange)))...)
		}
	}
	return hits
}

func badStreams(t *talk) (hits []rule.Hit) {
	for _, m := range t.said {
		switch exchange := t.exchange(m.frame.Exchange); {
		case m.request == nil || exchange == nil:
		case listens(exchange):
			hits = append(hits, faults("a response comes on the stream that GET opened")...)
		case exchange.Method == post && m.request.exchange != m.frame.Exchange:
			hits = append(hits, faults("a response comes on the stream of another request")...)
		}
	}
	// An id has to be unique only within a session, and a resumed stream may replay one.
	seen := map[string]bool{}
	for _, frame := range t.Frames {
		if exchange := t.exchange(frame.Exchange); frame.EventID != "" && exchange != nil &&
			exchange.RequestHeader.Get(sessionHeader) != "" && exchange.RequestHeader.Get("Last-Event-Id") == "" {
			key := exchange.RequestHeader.Get(sessionHeader) + " " + frame.EventID
			if seen[key] {
				return append(hits, faults("an event id is used twice in one session")...)
			}
			seen[key] = true
		}
	}
	return hits
}

func streamHints() *rule.Rule {
	const stream = `"method":"POST","status":200,"responseHeader":{"Content-Type":["text/event-stream"]`
	const ping, pong = `>"id":1,"method":"ping"`, `"id":1,"result":{}`
	return &rule.Rule{
		ID: "protocol/stream-hints", Severity: rule.Info, Confidence: rule.Proven,
		Title: "A stream lacks what helps it through a proxy",
		Why:   "A proxy may hold events back, or cut a stream that the client then cannot resume.",
		Fix: "Under 2025-11-25, open each stream with an event that has only an id; the SDKs do so once they are given an event store. " +
			"From 2026-07-28, send X-Accel-Buffering: no.",
		Sources: cite(r4, "basic/transports", "Sending Messages to the Server", cite(r5, "basic/transports/streamable-http", "Receiving Messages")...),
		Fires: []rule.Example{
			served("no opening id", r4, stream+`}`, ping, pong).Draws(rule.Info, "/connections/0"),
			served("no word to proxies", r5, stream+`}`, ping, pong).Draws(rule.Info, "/connections/0"),
		},
		Clean: []rule.Example{served("the header", r5, stream+`,"X-Accel-Buffering":["no"]}`, ping, pong), served("an earlier revision", r3, stream+`}`, ping, pong)},
		Check: eachTalk(func(_ *record.Record, t *talk) (hits []rule.Hit) {
			primed := map[int]bool{}
			for _, frame := range t.Frames {
				primed[frame.Exchange] = primed[frame.Exchange] || frame.EventID != "" && frame.Data == ""
			}
			for _, m := range t.said {
				switch exchange := t.exchange(m.frame.Exchange); {
				case m.answers() == "" || m.answers() == "initialize" || exchange == nil || exchange.Method != post || !isStream(exchange):
				case t.revision == r4 && !primed[m.frame.Exchange]:
					return faults("a stream does not open with an event id to resume from")
				case t.revision.Stateless() && !strings.EqualFold(exchange.ResponseHeader.Get("X-Accel-Buffering"), "no"):
					return faults("a stream has no X-Accel-Buffering: no")
				}
			}
			return nil
		}),
	}
}
