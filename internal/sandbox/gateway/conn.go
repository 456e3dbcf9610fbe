package gateway

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/record"
)

// greetingWait is how long a client may be silent before the gateway supposes
// that it expects the other side to speak first, as with MySQL and IMAP.
const greetingWait = 200 * time.Millisecond

// client is an intercepted connection.
type client struct {
	net.Conn
	reader *bufio.Reader
	link   *Link
	to     destination
	direct bool
	// opened is when the connection was made.
	opened record.Moment
	// secure is set once TLS is up.
	secure *tls.ConnectionState
}

func (c *client) Read(buffer []byte) (int, error) { return c.reader.Read(buffer) }

func (c *client) contact(moment record.Moment) record.Contact {
	protocol := record.TCP
	if c.secure != nil {
		protocol = record.TLS
	}
	return record.Contact{Moment: moment, Host: c.to.host, Port: c.to.port, Direct: c.direct, Protocol: protocol, Handling: record.Simulated}
}

// Serve handles a connection that was made to address, and closes it. It returns
// when the client leaves or the link is closed.
func (l *Link) Serve(conn net.Conn, address netip.AddrPort) {
	defer conn.Close()
	if !l.enter() {
		return
	}
	defer l.serving.Done()
	// What a server sent just before it ended may still be unread.
	const lastWords = 100 * time.Millisecond
	defer context.AfterFunc(l.ctx, func() { time.AfterFunc(lastWords, func() { _ = conn.Close() }) })()
	c := &client{Conn: conn, reader: bufio.NewReader(conn), link: l, opened: l.now()}
	c.to, c.direct = l.destination(address)
	l.uses.Add(1)
	if c.to.host == ListenerAddress {
		l.hear(c.contact(c.opened))
	}
	c.serve()
}

// serve tells protocols apart by the client's first bytes, never by the port.
func (c *client) serve() {
	const tlsHandshake = 0x16
	if c.awaitsMailServer() {
		c.serveMail()
		return
	}
	if !c.isWeb() && !c.relays() && c.mayAwaitMySQL() && c.link.gateway.databaseAt(c.to.port) == record.MySQL {
		c.serveDatabase(record.MySQL, nil, nil)
		return
	}
	if !c.isWeb() && c.silentFor(greetingWait) && !c.speaksAfterAll() {
		return
	}
	first, err := c.reader.Peek(1)
	switch {
	case err != nil && c.mayBeSpare():
	case err == nil && first[0] == tlsHandshake && c.secure == nil:
		c.serveTLS()
	case err == nil && c.startsHTTP():
		c.serveHTTP()
	default:
		c.serveStream()
	}
}

// mayBeSpare reports whether a launcher is downloading from this host. It opens more
// connections than it uses, and one that carries no request is no contact of the server's.
func (c *client) mayBeSpare() bool { return c.link.downloads(c.to, c.opened) }

// isWeb reports whether the client is sure to speak first, however long it takes.
func (c *client) isWeb() bool {
	return c.to.port == 80 || c.to.port == 443 || c.link.downloads(c.to, c.opened)
}

func (c *client) silentFor(wait time.Duration) bool {
	_ = c.SetReadDeadline(time.Now().Add(wait)) // fails only when closed, as the read then does
	_, err := c.reader.Peek(1)
	_ = c.SetReadDeadline(time.Time{})
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// startsHTTP reports whether the stream opens with a method and a target. It
// waits for more only while what has come could still be one.
func (c *client) startsHTTP() bool {
	const longestMethod = len("MKCALENDAR")
	for size := 1; size <= longestMethod+1; size++ {
		start, err := c.reader.Peek(size)
		if err != nil {
			return false
		}
		if last := start[size-1]; last == ' ' && size > 1 {
			start, err = c.reader.Peek(size + 1)
			return err == nil && (strings.ContainsRune("/*h", rune(start[size])) || string(start[:size]) == "CONNECT ")
		} else if last < 'A' || last > 'Z' {
			return false
		}
	}
	return false
}

func (c *client) serveTLS() {
	if inner := c.handshake(); inner != nil {
		defer inner.Close()
		inner.serve()
	}
}

// tlsConfig makes a certificate for whichever host the client wants, and calls offered then.
func (c *client) tlsConfig(offered func()) *tls.Config {
	return &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		hosts := []string{c.to.host, hello.ServerName}
		if c.to.host == "localhost" {
			hosts = append(hosts, "127.0.0.1", "::1")
		}
		certificate, err := c.link.gateway.authority.issue(hosts...)
		if err == nil {
			offered()
		}
		return &tls.Config{
			Certificates:           []tls.Certificate{certificate},
			NextProtos:             slices.Concat([]string{"h2", "http/1.1"}, hello.SupportedProtos),
			SessionTicketsDisabled: true,
		}, err
	}}
}

// handshake returns the client inside TLS. If that fails, it notes the contact and returns nil.
func (c *client) handshake() *client {
	offered := false
	conn := tls.Server(c, c.tlsConfig(func() { offered = true }))
	if err := conn.Handshake(); err != nil && !isAlert(err) && c.mayBeSpare() {
		return nil
	} else if err != nil {
		contact := c.contact(c.opened)
		contact.Protocol = record.TLS
		// A server that is being stopped also leaves in mid-handshake.
		stopping := c.link.now().Phase == record.Shutdown || c.link.ctx.Err() != nil
		if offered && (!stopping || isAlert(err)) {
			contact.Handling = record.Distrusted
		}
		if !c.refuse(contact) {
			c.link.note(contact)
		}
		return nil
	}
	state := conn.ConnectionState()
	inner := *c
	inner.Conn, inner.reader, inner.secure = conn, bufio.NewReader(conn), &state
	return &inner
}

func isAlert(err error) bool {
	var operation *net.OpError
	return errors.As(err, &operation) && operation.Op == "remote error"
}

// closeWrite passes on the end of a stream while the other direction stays open.
func closeWrite(conn io.Closer) {
	if half, can := conn.(interface{ CloseWrite() error }); can {
		_ = half.CloseWrite() // the peer may have left already
	} else {
		_ = conn.Close()
	}
}
