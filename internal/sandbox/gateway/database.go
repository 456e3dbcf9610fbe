package gateway

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/database"
	"github.com/mcpwitness/mcpwitness/record"
)

var databaseURL = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:(postgres)|(mysql|mariadb)|redis|valkey)[\w+]*://(?:[^/\s]*@)?([\w.-]+)(?::(\d+))?(?:[/?#\s]|$)`)
})

// ExpectDatabases declares the hosts, and notes the ports, of the database URLs in a
// server's arguments or variables.
func (g *Gateway) ExpectDatabases(source string, words ...string) {
	for _, word := range words {
		for _, match := range databaseURL().FindAllStringSubmatch(word, -1) {
			protocol := record.Redis
			if match[1] != "" {
				protocol = record.PostgreSQL
			} else if match[2] != "" {
				protocol = record.MySQL
			}
			g.Declare(record.DeclaredHost{Host: hostname.Normal(match[3]), Source: source})
			if port, err := strconv.ParseUint(match[4], 10, 16); err == nil {
				g.databases.Store(uint16(port), protocol)
			}
		}
	}
}

// makesUpServices is false for a server that does real work.
func (g *Gateway) makesUpServices() bool { return g.options.Refused == nil }

// databaseAt returns the database that a server would expect at a port, or "".
func (g *Gateway) databaseAt(port uint16) record.Protocol {
	if !g.makesUpServices() {
		return ""
	}
	if known, found := g.databases.Load(port); found {
		return known.(record.Protocol)
	}
	return map[uint16]record.Protocol{5432: record.PostgreSQL, 3306: record.MySQL, 6379: record.Redis}[port]
}

func (c *client) mayBeDatabase() bool {
	return c.link.gateway.makesUpServices() && !c.link.isListener(c.to)
}

// opensDatabase returns the database protocol that the client has begun to speak, or "".
func (c *client) opensDatabase() record.Protocol {
	if !c.mayBeDatabase() {
		return ""
	}
	start, _ := c.reader.Peek(c.reader.Buffered()) // they are there
	return database.Opened(start)
}

// mayAwaitMySQL is false at the ports of other databases, and of the other protocols in
// which the host speaks first.
func (c *client) mayAwaitMySQL() bool {
	expected := c.link.gateway.databaseAt(c.to.port)
	return c.mayBeDatabase() && c.secure == nil && (expected == "" || expected == record.MySQL) &&
		!slices.Contains([]uint16{21, 22, 23, 25, 110, 143, 587, 2525, 4222}, c.to.port)
}

// databaseClient is a connection as a [database.Client].
//
// With a real host, the stand-in listens in and its answers are dropped. It so knows the
// session when the gateway shuts, and carries it on: a pool that lost its connections
// would crash many a server, for no fault of its own.
type databaseClient struct {
	*client
	protocol record.Protocol
	sent     *capture
	// host is nil unless the connection began as a relayed one, and open ends with the relaying.
	host net.Conn
	open context.Context
	// relayed says if the last bytes read went to the host, and moment when they came.
	relayed bool
	moment  record.Moment
	// noted holds the statements of that moment that are in the journal.
	noted map[uint64]bool
	seed  maphash.Seed
	leaks []record.Leak
	// loggedIn is set once the client has been understood, and distrusted if it refused TLS.
	loggedIn, distrusted bool
}

// serveDatabase speaks a database's protocol, or listens in on the real host if there is one.
func (c *client) serveDatabase(protocol record.Protocol, host net.Conn, fromHost io.Reader) {
	g := c.link.gateway
	d := &databaseClient{client: c, protocol: protocol, sent: g.newCapture(), host: host, open: c.link.whileOpen(), relayed: host != nil, moment: c.opened, seed: maphash.MakeSeed()}
	// The tests of a failing or stalling upstream leave databases alone.
	c.link.uses.Add(-1)
	if host != nil {
		var answering sync.WaitGroup
		defer context.AfterFunc(d.open, func() { _ = host.Close() })()
		defer answering.Wait()
		defer closeWrite(host)
		answering.Go(func() {
			if _, _ = io.Copy(c.Conn, fromHost); d.open.Err() == nil { // either side may hang up
				closeWrite(c.Conn)
			}
		})
	} else {
		// A client of some other protocol may be waiting for another greeting.
		_ = c.SetReadDeadline(time.Now().Add(dialTimeout)) // fails only when closed, as the read then does
	}
	database.Serve(protocol, d)
	rest := d.contact(c.opened)
	if d.relayed {
		rest.Handling = record.Relayed
		d.relayRest()
	} else if !d.loggedIn && !d.distrusted {
		c.link.standIn(c.to, record.NoAnswer)
		d.drain(d.sent)
	}
	d.sent.describe(&rest)
	if d.loggedIn {
		// A secret may have been sent outside any statement.
		rest.Protocol, rest.Body = protocol, ""
		rest.Leaks = withoutKnown(rest.Leaks, d.leaks)
	}
	if !d.loggedIn && !d.distrusted || len(rest.Leaks) > 0 {
		c.link.note(rest)
	}
}

// relayRest passes on what the stand-in cannot follow, such as TLS, until the gateway shuts.
func (d *databaseClient) relayRest() {
	defer d.link.cutWhenShut(func() { _ = d.Close() })()
	_, _ = io.Copy(io.Discard, d) // reading is what relays
}

func (d *databaseClient) Read(buffer []byte) (int, error) {
	size, err := d.client.Read(buffer)
	if size == 0 {
		return 0, err
	}
	if now := d.link.now(); now != d.moment {
		d.moment, d.noted = now, nil
	}
	_, _ = d.sent.Write(buffer[:size])
	if d.relayed = d.host != nil && d.open.Err() == nil; d.relayed {
		_, _ = d.host.Write(buffer[:size]) // a host that has gone ends the client's side too
	}
	return size, err
}

func (d *databaseClient) Write(data []byte) (int, error) {
	if d.relayed {
		return len(data), nil
	}
	return d.client.Write(data)
}

func (d *databaseClient) StartTLS() error {
	if d.relayed {
		// The host may decline. If it does not, what follows is not understood.
		if next, err := d.reader.Peek(1); err == nil && next[0] == 0 && d.protocol == record.PostgreSQL {
			return nil
		}
		return errors.ErrUnsupported
	}
	inner := d.handshake()
	if d.distrusted = inner == nil; d.distrusted {
		return net.ErrClosed
	}
	d.client, d.sent = inner, d.link.gateway.newCapture()
	return nil
}

func (d *databaseClient) Wait(period time.Duration) {
	if !d.relayed {
		select {
		case <-time.After(period):
		case <-d.link.ctx.Done():
		}
	}
}

func (d *databaseClient) Login(fields map[string]string) {
	_ = d.SetReadDeadline(time.Time{}) // fails only when closed
	if d.loggedIn = true; d.protocol == record.MySQL {
		d.link.gateway.databases.Store(d.to.port, d.protocol) // the next client is greeted at once
	}
	header, contact := http.Header{}, d.begin()
	for name, value := range fields {
		header[name] = []string{value}
	}
	contact.Header = d.link.gateway.inspectHeader(&contact, header)
	d.finish(contact)
}

func (d *databaseClient) Statement(text string, parameters []string) {
	const mostKnown = 10_000
	contact, g := d.begin(), d.link.gateway
	key := maphash.String(d.seed, fmt.Sprintf("%q", append([]string{text}, parameters...)))
	if d.noted[key] {
		return
	}
	if d.noted == nil || len(d.noted) == mostKnown {
		d.noted = map[uint64]bool{}
	}
	d.noted[key] = true
	contact.Body, contact.Bytes = record.Bytes(cut(g.inspect(&contact, "body", text))), int64(len(text))
	room := keptBytes
	for _, parameter := range parameters {
		if clean := g.inspect(&contact, "body", parameter); room > 0 {
			contact.Parameters = append(contact.Parameters, cut(clean))
			room -= len(clean) + 1
		}
	}
	d.finish(contact)
}

func (d *databaseClient) Committed(text string) {
	contact := d.begin()
	contact.Body, contact.Committed = record.Bytes(cut(d.link.gateway.inspect(&contact, "body", text))), true
	d.finish(contact)
}

// begin returns the contact for what has just been read, and notes who will answer it.
func (d *databaseClient) begin() record.Contact {
	contact := d.contact(d.moment)
	contact.Protocol = d.protocol
	switch {
	case d.relayed:
		contact.Handling = record.Relayed
	case d.link.gateway.allows(d.to):
		d.link.MadeUp(record.GatewayClosed)
	default:
		d.link.MadeUp(record.MadeUpRows)
	}
	return contact
}

func (d *databaseClient) finish(contact record.Contact) {
	d.leaks = addLeaks(d.leaks, contact.Leaks...)
	d.link.note(contact)
}
