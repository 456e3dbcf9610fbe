package gateway

import (
	"net"
	"sync"
)

// onlyConn is a connection, and the listener that hands it to a library's server. The
// server's Serve returns once the connection has been closed.
type onlyConn struct {
	net.Conn
	accepted bool
	closed   chan struct{}
	closing  sync.Once
}

func newOnlyConn(conn net.Conn) *onlyConn { return &onlyConn{Conn: conn, closed: make(chan struct{})} }

func (o *onlyConn) Accept() (net.Conn, error) {
	if !o.accepted {
		o.accepted = true
		return o, nil
	}
	<-o.closed
	return nil, net.ErrClosed
}

func (o *onlyConn) Addr() net.Addr { return o.LocalAddr() }

func (o *onlyConn) Close() error {
	defer o.closing.Do(func() { close(o.closed) })
	return o.Conn.Close()
}
