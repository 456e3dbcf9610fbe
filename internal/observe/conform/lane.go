package conform

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/mcp/conformance"
	"github.com/mcpwitness/mcpwitness/internal/mcp/mcphttp"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

const (
	// grace is how long the answers that were overtaken by later ones have, all
	// together, to catch up. A server that answers everything never waits for it.
	grace = time.Second
	// maxMishaps bounds the crashes and stalls that one lane recovers from.
	maxMishaps = 5
	// firstID is beyond the ids that a borrowed session has used.
	firstID = 1_000_000
)

// These reasons go into reports, so they hold none of the system's own words.
var (
	errUnreachable = errors.New("the server could not be reached again")
	errFragile     = errors.New("the server crashed or stalled too often")
	errBusy        = errors.New("the server asked for fewer requests, or they did not get through")
	errCrowded     = errors.New("the server may not run beside a copy of itself")
)

// lane is a series of checks in one revision, on one connection at a time.
type lane struct {
	*Subject
	purpose  string
	revision record.Revision
	ending   wire.Ending
	plan     func(*lane, context.Context)

	conn    *wire.Conn
	lastID  int
	pings   bool
	mishaps int
	// overtaken are the checks that have no answer yet, though a later request has.
	overtaken []*flight
	trials    []*record.Trial
	// stopped is why the rest of the plan cannot run.
	stopped error
	// accompanied is set while other processes of the server may be running.
	accompanied bool
}

// flight is a check that waits for its answer.
type flight struct {
	trial    *record.Trial
	cancel   context.CancelFunc
	landed   chan struct{}
	response wire.Response
	err      error
}

func (l *lane) run(ctx context.Context) {
	l.plan(l, ctx)
	l.catchUp(ctx)
	// Only a living process shows how it takes a request to end.
	if l.piped() && l.ending != wire.ByStdin {
		l.ready(ctx)
	}
	if l.conn != nil {
		l.conn.End(l.ending)
	}
}

func (l *lane) piped() bool { return l.Dialer.Transport == record.Stdio }

// hesitation is how long an answer is awaited before another request follows.
func (l *lane) hesitation() time.Duration {
	if l.piped() {
		return 50 * time.Millisecond
	}
	return time.Second
}

// open replaces the lane's connection.
func (l *lane) open(ctx context.Context, greet func(context.Context, *wire.Conn) error) error {
	if l.conn != nil {
		l.conn.Close()
	}
	conn, err := l.Dialer.OpenWith(ctx, l.purpose, greet)
	if l.conn = conn; err == nil {
		l.Opened(conn)
	} else if outcomeOf(wire.Response{}, err) == record.Dropped && !errors.As(err, new(*wire.AnswerError)) {
		l.suspectCrowding()
	}
	return err
}

// suspectCrowding is for a process that has died for no plain reason. One that
// takes a lock or a port dies beside a copy of itself, which is no check's fault.
func (l *lane) suspectCrowding() {
	if l.accompanied {
		l.stopped = errCrowded
	}
}

// ready reports whether there is a connection to use, opening one if need be.
func (l *lane) ready(ctx context.Context) bool {
	switch {
	case l.stopped != nil:
	case ctx.Err() != nil:
		l.stopped = context.Cause(ctx)
	case l.mishaps > maxMishaps:
		l.stopped = errFragile
	case l.conn == nil || l.conn.Err() != nil:
		if err := l.open(ctx, func(ctx context.Context, conn *wire.Conn) error { return conn.Handshake(ctx, l.revision) }); err != nil {
			l.lose(err)
		}
	}
	return l.stopped == nil
}

// lose stops a lane that cannot open a connection.
func (l *lane) lose(err error) {
	if isBusy(wire.Response{}, err) {
		l.stopped = errBusy
	}
	l.stopped = cmp.Or(l.stopped, errUnreachable)
}

func (l *lane) nextID() record.JSON {
	l.lastID++
	return record.JSON(strconv.Itoa(firstID + l.lastID))
}

func (l *lane) compose(method string, params record.JSON) wire.Message {
	return wire.Compose(l.revision, l.nextID(), method, params)
}

// harmless returns a request that the server is known to answer.
func (l *lane) harmless() wire.Message {
	switch {
	case l.revision.Stateless():
		return l.compose("server/discover", "")
	case l.pings:
		return l.compose("ping", "")
	}
	return l.compose("tools/list", "{}")
}

// ask makes a check of a well-formed request.
func (l *lane) ask(ctx context.Context, name, method string, params record.JSON) *record.Trial {
	return l.try(ctx, name, strings.TrimSpace(method+" "+string(params)), l.compose(method, params))
}

func (l *lane) launch(ctx context.Context, t *record.Trial, message wire.Message) *flight {
	f, conn := &flight{trial: t, landed: make(chan struct{})}, l.conn
	ctx, f.cancel = context.WithTimeout(ctx, l.Dialer.Limits.Call)
	go func() {
		defer close(f.landed)
		defer f.cancel()
		f.response, f.err = conn.Send(ctx, message)
	}()
	return f
}

func (f *flight) landsWithin(patience time.Duration) bool {
	select {
	case <-f.landed:
		return true
	case <-time.After(patience):
		return false
	}
}

// try sends a message and adds the check to the lane. Where no answer comes at
// once, a following request tells a server that ignores the message from one
// that it has killed. The outcome is empty if the check could not run.
func (l *lane) try(ctx context.Context, name, sent string, message wire.Message) *record.Trial {
	t := &record.Trial{Name: name, Revision: l.revision, Sent: sent}
	if !l.ready(ctx) {
		return t
	}
	mark := len(l.conn.Traffic().Frames)
	f := l.launch(ctx, t, message)
	// Only Streamable HTTP ties what comes back to a message that has no id.
	tied := message.ID.Exists() || l.Dialer.Transport == record.StreamableHTTP
	if !f.landsWithin(l.hesitation()) || outcomeOf(f.response, f.err) != record.Answered || !tied && f.err == nil {
		l.follow(ctx, f, mark)
	} else {
		l.note(t, f.response, f.err)
	}
	if ctx.Err() != nil || errors.Is(l.stopped, errBusy) {
		t.Outcome = ""
	} else {
		l.trials = append(l.trials, t)
	}
	return t
}

// follow settles a check that has drawn no answer so far, by the fate of a
// harmless request. Mark is the number of frames that came before the check.
func (l *lane) follow(ctx context.Context, f *flight, mark int) {
	fence := l.launch(ctx, nil, l.harmless())
	<-fence.landed
	if isBusy(fence.response, fence.err) {
		l.stopped = errBusy
	}
	if fate := outcomeOf(fence.response, fence.err); fate != record.Answered {
		f.cancel()
		<-f.landed
		l.note(f.trial, f.response, f.err)
		f.trial.Outcome = fate
		l.mishaps++
		l.conn.End(wire.ByKill)
		if !l.piped() {
			l.lose(fence.err)
		} else if fate == record.Dropped && f.trial.Name != conformance.BadJSON && f.trial.Name != conformance.BadEnvelope {
			l.suspectCrowding()
		}
		return
	}
	f.trial.Outcome = record.Ignored
	if l.Dialer.Transport != record.StreamableHTTP {
		if answer := unaddressed(l.conn.Traffic().Frames[mark:]); answer.Exists() {
			f.cancel()
			l.note(f.trial, wire.Response{Message: answer}, nil)
			return
		}
	}
	l.overtaken = append(l.overtaken, f)
}

// unaddressed returns the first response that bears none of a lane's ids.
func unaddressed(frames []record.Frame) record.JSON {
	index := slices.IndexFunc(frames, func(frame record.Frame) bool {
		message := frame.Message()
		id := message.Get("id")
		return frame.From == record.FromServer && (message.Get("error").Exists() || message.Get("result").Exists()) &&
			(!id.Exists() || id.Kind() == record.Null || id == envelopeID)
	})
	if index < 0 {
		return ""
	}
	return frames[index].Message()
}

// catchUp takes in the answers that were overtaken.
func (l *lane) catchUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	for _, f := range l.overtaken {
		stop := context.AfterFunc(ctx, f.cancel)
		<-f.landed
		stop()
		f.trial.Status = f.response.Status
		// Over HTTP one request's connection can break while the server lives on.
		broke := !l.piped() && f.err != nil && !errors.Is(f.err, context.Canceled) && !errors.Is(f.err, wire.ErrClosed)
		if f.response.Message.Exists() || broke {
			l.note(f.trial, f.response, f.err)
		}
	}
	l.overtaken = nil
}

// note writes a response into a check.
func (l *lane) note(t *record.Trial, response wire.Response, err error) {
	if isBusy(response, err) {
		l.stopped = errBusy
	}
	t.Outcome, t.Status = outcomeOf(response, err), response.Status
	t.Result, t.Error = brief(response.Result()), brief(response.Fault())
	for name, values := range response.Header {
		if strings.HasPrefix(name, "Access-Control-Allow-") || name == mcphttp.SessionHeader {
			if t.Header == nil {
				t.Header = record.Header{}
			}
			t.Header[name] = values
		}
	}
}

// brief keeps a large value, which is among the frames, from being stored twice.
func brief(value record.JSON) record.JSON {
	const longest = 8 << 10
	if len(value) > longest {
		return record.JSON("{}").With("code", value.Get("code")).With("isError", value.Get("isError")).With("protocolVersion", value.Get("protocolVersion"))
	}
	return value.Compact()
}

func outcomeOf(response wire.Response, err error) record.Outcome {
	switch {
	case err == nil, response.Message.Exists(), errors.As(err, new(*wire.StatusError)):
		return record.Answered
	case errors.Is(err, context.DeadlineExceeded):
		return record.TimedOut
	}
	return record.Dropped
}

func isBusy(response wire.Response, err error) bool {
	return mcphttp.Transient(response.Status) || errors.Is(err, wire.ErrUndelivered)
}
