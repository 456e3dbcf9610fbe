package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/mcphttp"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
	"github.com/mcpwitness/mcpwitness/record"
)

// Detection is the purpose of a connection that was given up while finding out
// which era and transport the server has.
const Detection = "detection"

// Dialer opens connections to one server and keeps their traffic. Set Launcher
// or URL. Once [Dialer.Detect] has returned, it is safe for concurrent use.
type Dialer struct {
	Launcher spawn.Launcher
	// Listening is set if the launcher's process serves HTTP. It returns the URL once
	// that process has opened its port.
	Listening func(context.Context) (string, error)
	URL       string
	// Local is set if the URL leads into the sandbox, where the User-Agent does not name us.
	Local bool
	// Header goes with every HTTP request.
	Header http.Header
	Client *http.Client
	// Transport is found by [Dialer.Detect].
	Transport record.Transport
	Limits    limit.Limits

	mu     sync.Mutex
	budget *budget
	conns  []*Conn
	pause  pause
	// serving guards server.
	serving sync.Mutex
	server  *served
}

// Dial starts a process or an HTTP session, and sends no message. The purpose
// becomes [record.Connection.Purpose]. An error is an [*OpenError].
func (d *Dialer) Dial(ctx context.Context, purpose string) (*Conn, error) {
	return d.open(ctx, purpose, false, func(context.Context, *Conn) error { return nil })
}

// Open dials and shakes hands in the given revision.
func (d *Dialer) Open(ctx context.Context, purpose string, revision record.Revision) (*Conn, error) {
	return d.open(ctx, purpose, false, func(ctx context.Context, conn *Conn) error { return conn.Handshake(ctx, revision) })
}

// OpenCapable is [Dialer.Open] as a client that has roots, sampling and elicitation.
func (d *Dialer) OpenCapable(ctx context.Context, purpose string, revision record.Revision) (*Conn, error) {
	return d.open(ctx, purpose, true, func(ctx context.Context, conn *Conn) error { return conn.Handshake(ctx, revision) })
}

// Detect opens a connection in the newest era that the server has, over
// whichever transport it has.
func (d *Dialer) Detect(ctx context.Context) (*Conn, error) {
	d.Transport = record.StreamableHTTP
	if d.Launcher != nil && d.Listening == nil {
		d.Transport = record.Stdio
	}
	var retry record.Revision
	var first *Conn
	detect := func(ctx context.Context, conn *Conn) (err error) {
		first = cmp.Or(first, conn)
		retry, err = conn.detect(ctx)
		return err
	}
	conn, err := d.open(ctx, "", false, detect)
	if d.Transport == record.StreamableHTTP && mayBeLegacySSE(err) {
		first.abandon()
		return d.fallBackToSSE(ctx, err)
	}
	if retry == "" {
		return conn, err
	}
	first.abandon()
	return d.Open(ctx, "", retry)
}

func (c *Conn) abandon() {
	c.End(ByKill)
	c.log.update(func(connection *record.Connection) { connection.Purpose = Detection })
}

// mayBeLegacySSE reports whether a POST failed in a way that it would on the
// address of an HTTP+SSE stream.
func mayBeLegacySSE(err error) bool {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return !refusal.Denied() && !mcphttp.Transient(refusal.Status)
	}
	answer, ok := errors.AsType[*AnswerError](err)
	return ok && slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed}, answer.Response.Status) || errors.Is(err, errEndpointEvent)
}

// fallBackToSSE reports the POST's failure unless the GET got further.
func (d *Dialer) fallBackToSSE(ctx context.Context, postErr error) (*Conn, error) {
	d.Transport = record.LegacySSE
	announced := false
	conn, err := d.open(ctx, "", false, func(ctx context.Context, conn *Conn) error {
		announced = true
		return conn.Handshake(ctx, newestLegacy)
	})
	refusal, refused := errors.AsType[*StatusError](err)
	if announced || refused && refusal.Denied() || errors.Is(err, mcphttp.ErrForeignEndpoint) || ctx.Err() != nil {
		return conn, err
	}
	d.Transport = record.StreamableHTTP
	return nil, postErr
}

// open connects and runs greet within the start-up limit.
func (d *Dialer) open(ctx context.Context, purpose string, capable bool, greet func(context.Context, *Conn) error) (*Conn, error) {
	limits := d.Limits.OrDefault()
	d.mu.Lock()
	if d.budget == nil {
		d.budget = newBudget(limits.MessageBytes)
	}
	conn := newConn(purpose, limits, d.budget)
	conn.pause, conn.capable, conn.local = &d.pause, capable, d.Local
	d.mu.Unlock()

	var process spawn.Process
	var err error
	if d.Listening != nil {
		process, err = d.serve(ctx, conn)
	} else if d.Launcher != nil {
		process, err = d.Launcher.Start(ctx)
	}
	if err != nil {
		return nil, &OpenError{Err: err}
	}
	ctx, stop := startupContext(ctx, process, limits.Startup)
	defer stop()
	if d.Listening != nil {
		err = d.awaitListening(ctx, conn)
	}
	switch {
	case process != nil && d.Listening == nil:
		conn.transport = overProcess(conn, process)
	case d.Transport == record.LegacySSE && err == nil:
		conn.transport, err = overSSE(ctx, newWeb(conn, d.Client, d.Header), d.URL)
	default:
		conn.transport = &streamable{web: newWeb(conn, d.Client, d.Header), address: d.URL}
	}
	d.mu.Lock()
	d.conns = append(d.conns, conn)
	d.mu.Unlock()

	if err == nil {
		err = greet(ctx, conn)
	}
	if err == nil {
		return conn, nil
	}
	if errors.As(err, new(*limit.Error)) && ctx.Err() != nil && installing(process, limits.Startup) {
		err = fmt.Errorf("%w: %w", ErrDownloading, err)
	}
	conn.End(ByKill)
	return nil, &OpenError{Err: err, Traffic: conn.Traffic()}
}

// startupContext ends when the start-up limit has passed with no download going on.
func startupContext(parent context.Context, process spawn.Process, patience time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		for sleep(ctx, patience) == nil {
			if !installing(process, patience) {
				cancel(limit.Exceeded(limit.StartupFlag, "the server did not answer within the start-up limit of %s", patience))
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

func installing(process spawn.Process, within time.Duration) bool {
	installer, ok := process.(spawn.Installer)
	return ok && installer.InstalledWithin(within)
}

// Opened counts the connections so far.
func (d *Dialer) Opened() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.conns)
}

// Newest returns the last connection, whose handshake may be under way, or nil.
func (d *Dialer) Newest() *Conn {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.conns) == 0 {
		return nil
	}
	return d.conns[len(d.conns)-1]
}

// Forget ends all but the first connections, and drops their traffic.
func (d *Dialer) Forget(keep int) {
	d.mu.Lock()
	dropped := slices.Clone(d.conns[keep:])
	d.conns = d.conns[:keep]
	d.mu.Unlock()
	for _, conn := range dropped {
		conn.End(ByTerminate)
	}
	d.Stop(ByKill)
}

// Close ends every connection that is still open, and returns all the traffic,
// ordered by purpose so that concurrent experiments leave the same record.
func (d *Dialer) Close(how Ending) []record.Connection {
	d.mu.Lock()
	conns := slices.Clone(d.conns)
	d.mu.Unlock()
	traffic := make([]record.Connection, len(conns))
	var ending sync.WaitGroup
	for _, conn := range conns {
		ending.Go(func() { conn.End(how) })
	}
	ending.Wait()
	d.Stop(how)
	for index, conn := range conns {
		traffic[index] = conn.Traffic()
	}
	slices.SortStableFunc(traffic, func(a, b record.Connection) int { return cmp.Compare(a.Purpose, b.Purpose) })
	return traffic
}
