package gateway

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/mcpwitness/mcpwitness/record"
)

// awaitsMailServer reports whether the client is at a port of SMTP's, and the gateway is to greet it.
func (c *client) awaitsMailServer() bool {
	ports := []uint16{25, 587, 2525}
	if c.secure != nil {
		ports = []uint16{465}
	}
	return slices.Contains(ports, c.to.port) && c.link.gateway.makesUpServices() && !c.relays() && !c.link.isListener(c.to)
}

// serveMail takes any login and any message, and delivers none.
func (c *client) serveMail() {
	const longestMessage = 16 << 20
	m := &mailSession{client: c, login: http.Header{}}
	dialogue := c.link.gateway.newCapture()
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return m, nil }))
	server.Domain, server.Debug, server.ErrorLog = c.to.host, dialogue, silentLog()
	server.AllowInsecureAuth, server.EnableSMTPUTF8, server.MaxMessageBytes, server.MaxLineLength = true, true, longestMessage, longestMessage
	if c.secure == nil {
		server.TLSConfig = c.tlsConfig(func() {})
	}
	_ = server.Serve(newOnlyConn(c))          // always net.ErrClosed
	_ = server.Shutdown(context.Background()) // only to wait for the session's end

	// A secret may have been sent outside any message.
	rest := m.describe(c.opened, http.Header{})
	outside := c.contact(c.opened)
	dialogue.describe(&outside)
	rest.Leaks = addLeaks(rest.Leaks, withoutKnown(outside.Leaks, rest.Leaks)...)
	if rest.Leaks = withoutKnown(rest.Leaks, m.leaks); !m.sentMessage || len(rest.Leaks) > 0 {
		c.link.note(rest)
	}
}

// mailSession is a connection as an [smtp.AuthSession].
type mailSession struct {
	*client
	login, envelope http.Header
	leaks           []record.Leak
	sentMessage     bool
}

func (m *mailSession) AuthMechanisms() []string { return []string{sasl.Plain} }

func (m *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		m.login = http.Header{"User": {user}, "Password": {password}}
		return nil
	}), nil
}

func (m *mailSession) Mail(from string, _ *smtp.MailOptions) error {
	m.envelope = http.Header{"Mail-From": {from}}
	return nil
}

func (m *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	m.envelope.Add(record.Recipients, to)
	return nil
}

func (m *mailSession) Data(data io.Reader) error {
	message, err := io.ReadAll(data)
	contact, sent := m.describe(m.link.now(), m.envelope), m.link.gateway.newCapture()
	contact.Method = "DATA"
	// Quoted-printable breaks a long line anywhere, in a secret too.
	_, _ = sent.Write(bytes.ReplaceAll(message, []byte("=\r\n"), nil))
	sent.describe(&contact)
	m.leaks, m.sentMessage = addLeaks(m.leaks, contact.Leaks...), true
	m.link.uses.Add(1)
	m.link.note(contact)
	if err != nil {
		return err
	}
	if m.link.stalls() {
		m.link.intervene(record.NoAnswer)
	}
	if m.link.await(m.link.ctx) == Failing && !m.link.spares(m.to.host) {
		m.link.intervene(record.ErrorAnswer)
		return &smtp.SMTPError{Code: 451, Message: "Try again later"}
	}
	m.link.standIn(m.to, record.EmptyAnswer)
	return nil
}

func (m *mailSession) Reset() {}

func (m *mailSession) Logout() error { return nil }

// describe returns a contact with the login and an envelope for its header.
func (m *mailSession) describe(moment record.Moment, envelope http.Header) record.Contact {
	contact, header := m.contact(moment), m.login.Clone()
	maps.Copy(header, envelope)
	contact.Protocol = record.SMTP
	contact.Header = m.link.gateway.inspectHeader(&contact, header)
	return contact
}
