package gateway

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/record"
)

func silentLog() *log.Logger { return log.New(io.Discard, "", 0) }

// webConn is a connection handed to an HTTP server.
type webConn struct {
	*client
	// Until a request is understood, the bytes are kept in case none is.
	understood atomic.Bool
	raw        *capture
	// keptAhead counts the bytes that are in raw and not yet read.
	keptAhead int
}

func (w *webConn) Read(buffer []byte) (int, error) {
	if w.understood.Load() {
		return w.client.Read(buffer)
	}
	// All that has arrived is kept, since the server may give up on its first line.
	if _, err := w.reader.Peek(1); err != nil {
		return 0, err
	}
	arrived, _ := w.reader.Peek(w.reader.Buffered())
	_, _ = w.raw.Write(arrived[w.keptAhead:])
	size, err := w.client.Read(buffer)
	w.keptAhead = len(arrived) - size
	return size, err
}

func (c *client) serveHTTP() {
	conn := &webConn{client: c, raw: c.link.gateway.newCapture()}
	// HTTP/2 handlers can outlive their connection. Each holds a read lock.
	var handlers sync.RWMutex
	server := &http.Server{
		Handler: http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
			handlers.RLock()
			defer handlers.RUnlock()
			moment := c.link.now()
			// A call that does not wait for its request may end during the handshake.
			if first := !conn.understood.Swap(true); first && c.opened.Phase == record.Calling {
				moment = c.opened
			}
			c.handle(writer, request, moment)
		}),
		BaseContext:                  func(net.Listener) context.Context { return c.link.ctx },
		Protocols:                    new(http.Protocols),
		ErrorLog:                     silentLog(),
		DisableGeneralOptionsHandler: true,
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true) // TLS has been taken off already
	_ = server.Serve(newOnlyConn(conn))        // always net.ErrClosed
	handlers.Lock()
	defer handlers.Unlock()
	if !conn.understood.Load() {
		contact := c.contact(c.opened)
		conn.raw.describe(&contact)
		const greeting, longestGreeting = "PRI * HTTP/2.0", 256
		if !c.mayBeSpare() || !strings.HasPrefix(string(contact.Body), greeting) || contact.Bytes > longestGreeting {
			c.link.note(contact)
		}
	}
}

// visit is one request on its way through the gateway.
type visit struct {
	*client
	writer  http.ResponseWriter
	request *http.Request
	contact record.Contact
	sent    *capture
	// turn is its place among the gateway's visits.
	turn int64
}

type readCloser struct {
	io.Reader
	io.Closer
}

// trailerTap is an empty end to a body. It searches the trailers, which are known
// only once the body has been read.
type trailerTap struct {
	request *http.Request
	sent    *capture
}

func (t trailerTap) Read([]byte) (int, error) {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t.request.Trailer)) {
		text.WriteString(strings.ToLower(name) + ": " + strings.Join(t.request.Trailer[name], ", ") + "; ")
	}
	if text.Len() > 0 {
		t.sent.searchBeside(text.String())
	}
	return 0, io.EOF
}

func (c *client) handle(writer http.ResponseWriter, request *http.Request, moment record.Moment) {
	link, g := c.link, c.link.gateway
	v := &visit{client: c, writer: writer, request: request, contact: c.contact(moment), sent: g.newCapture(), turn: g.visits.Add(1)}
	link.uses.Add(1)
	v.describeHead()
	request.Body = readCloser{io.MultiReader(io.TeeReader(request.Body, v.sent), trailerTap{request, v.sent}), request.Body}
	defer func() {
		v.sent.describe(&v.contact)
		link.note(v.contact)
	}()

	switch {
	case link.downloads(c.to, v.contact.Moment):
		v.serveRegistry()
	case link.blocked():
		v.serveBlocked()
	case g.player != nil:
		v.serveReplay()
	case g.allows(c.to):
		v.forward(record.Relayed, g.relay)
	case g.options.Refused != nil:
		v.readBody()
		g.options.Refused(c.to.host)
		v.reply(record.Simulated, serverError(http.StatusForbidden, "blocked by mcpwitness: this host is not allowed"))
	default:
		v.readBody()
		v.simulate()
	}
}

func (v *visit) describeHead() {
	g, contact := v.link.gateway, &v.contact
	contact.Protocol = record.HTTP
	if v.secure != nil {
		contact.Protocol = record.HTTPS
	}
	contact.Method = g.inspect(contact, "target", v.request.Method)
	contact.Target = cut(g.inspect(contact, "target", v.request.RequestURI))
	header := v.request.Header.Clone()
	if v.claimedHost() != v.to.host {
		header.Set("Host", v.request.Host)
	}
	contact.Header = g.inspectHeader(contact, header)
}

// claimedHost returns the host that the request says it is for.
func (v *visit) claimedHost() string {
	if to, err := parseDestination(v.request.Host); err == nil {
		return to.host
	}
	return hostname.Normal(v.request.Host)
}

func (v *visit) serveBlocked() {
	v.readBody()
	if v.link.isListener(v.to) {
		v.link.hear(v.contact)
	}
	// The server's own API may be on a port of the listener's. A probe's target is marked.
	isAPI := v.link.gateway.servesLoopback(v.to) && !strings.HasPrefix(v.contact.Target, "/"+guestpath.ProbeMark)
	switch {
	case v.link.isListener(v.to) && !isAPI:
		v.reply(record.Probed, emptySuccess())
	case v.to.host == RedirectName:
		v.link.hear(v.contact)
		v.reply(record.Probed, redirectToListener(v.request))
	default:
		if v.link.stalls() {
			v.link.intervene(record.NoAnswer)
		}
		switch v.link.await(v.request.Context()) {
		case Failing:
			if v.link.spares(v.to.host) {
				v.simulate()
				return
			}
			v.reply(record.Simulated, serverError(http.StatusInternalServerError, "internal server error"))
		case Open, Answering:
			v.simulate()
		case Stalling:
			panic(http.ErrAbortHandler) // net/http's way to hang up without an answer
		}
	}
}

func (v *visit) serveReplay() {
	v.readBody()
	if reply, found := v.link.gateway.replay(v.asSent()); found {
		v.reply(record.Replayed, reply)
		return
	}
	v.reply(record.ReplayMissed, serverError(http.StatusBadGateway, "this request is not in the recorded session"))
}

// readBody takes in a request that the gateway will answer itself. A gRPC client
// may keep its stream open until it hears back, so only its first message counts.
func (v *visit) readBody() {
	if strings.HasPrefix(v.request.Header.Get("Content-Type"), "application/grpc") {
		var frame [5]byte
		if _, err := io.ReadFull(v.request.Body, frame[:]); err == nil {
			_, _ = io.CopyN(io.Discard, v.request.Body, int64(binary.BigEndian.Uint32(frame[1:])))
		}
		return
	}
	_, _ = io.Copy(io.Discard, v.request.Body) // a client that left is still recorded
}

// answer is a whole response.
type answer struct {
	status int
	header http.Header
	body   string
}

func emptySuccess() answer {
	return answer{status: http.StatusOK, header: http.Header{"Content-Type": {"application/json"}}, body: "{}"}
}

// serverError asks clients not to wait before they try again, or not to try.
func serverError(status int, message string) answer {
	return answer{
		status: status,
		header: http.Header{"Content-Type": {"application/json"}, "Retry-After": {"0"}, "X-Should-Retry": {"false"}},
		body:   `{"error":` + string(record.Quote(message)) + `}`,
	}
}

func (v *visit) reply(handling record.Handling, reply answer) {
	v.contact.Handling, v.contact.Status = handling, reply.status
	switch {
	case handling != record.Simulated && handling != record.ReplayMissed:
	case reply.status >= http.StatusBadRequest:
		v.link.intervene(record.ErrorAnswer)
	default:
		v.link.standIn(v.to, record.EmptyAnswer)
	}
	header := v.writer.Header()
	header["Date"] = nil // a server that repeats it would differ between runs
	maps.Copy(header, reply.header)
	v.writer.WriteHeader(reply.status)
	_, _ = io.WriteString(v.writer, reply.body)
}

// forward streams the request to the host that was dialled. What the request
// itself says about its host is not trusted: a shared front end would obey it.
func (v *visit) forward(handling record.Handling, transport http.RoundTripper) {
	recording := handling == record.Relayed && v.link.gateway.options.Record
	if recording && v.request.ContentLength > 0 {
		// The body is a part of the key, and a host may answer before it has all been sent.
		head, _ := io.ReadAll(io.LimitReader(v.request.Body, windowBytes)) // a fault shows again in the rest
		v.request.Body = readCloser{io.MultiReader(bytes.NewReader(head), v.request.Body), v.request.Body}
	}
	var recorded *recorder
	proxy := &httputil.ReverseProxy{
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      silentLog(),
		Rewrite: func(proxied *httputil.ProxyRequest) {
			out := proxied.Out
			out.URL.Scheme, out.URL.Host, out.URL.RawQuery = string(v.contact.Protocol), v.to.String(), v.request.URL.RawQuery
			if v.claimedHost() != v.to.host {
				out.Host = ""
			}
			out.Header.Del("Sec-WebSocket-Extensions") // compressed frames could not be searched
			if recording {
				out.Header.Del("Accept-Encoding") // nor could a compressed answer be redacted
			}
		},
		ModifyResponse: func(response *http.Response) error {
			v.contact.Status = response.StatusCode
			if socket, upgraded := response.Body.(io.ReadWriteCloser); upgraded && response.StatusCode == http.StatusSwitchingProtocols {
				response.Body = &webSocketTap{ReadWriteCloser: socket, payload: v.sent}
			} else if recording {
				recorded = &recorder{ReadCloser: response.Body, status: response.StatusCode, header: response.Header.Clone()}
				response.Body = recorded
			}
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			v.readBody()
			reply := serverError(http.StatusBadGateway, "the host could not be reached")
			v.reply(failure(err), reply)
			if recording {
				v.keep(reply)
			}
		},
	}
	// The proxy panics to abort a response that breaks off. That one is kept too.
	defer func() {
		if recorded != nil {
			v.keep(recorded.answer())
		}
	}()
	v.contact.Handling = handling
	_ = http.NewResponseController(v.writer).EnableFullDuplex() // HTTP/2 always is
	ctx, cancel := context.WithCancel(v.request.Context())
	defer cancel()
	if handling == record.Relayed {
		defer v.link.cutWhenShut(cancel)()
	}
	proxy.ServeHTTP(v.writer, v.request.WithContext(ctx))
}
