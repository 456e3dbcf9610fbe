package wire

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/record"
)

const (
	newestLegacy    = record.Revision20251125
	newestStateless = record.Revision20260728
	// discoverPatience is how long a process may be silent on server/discover
	// before it is sent initialize too. Some legacy servers ignore a method that
	// they do not know.
	discoverPatience = 2 * time.Second
	// overtaking is how far the answer to initialize may run ahead of the answer
	// to the server/discover that was sent before it.
	overtaking = 300 * time.Millisecond
)

// Handshake opens the conversation in one revision. A legacy server may settle
// on another, which [Conn.Revision] then gives.
func (c *Conn) Handshake(ctx context.Context, revision record.Revision) error {
	if revision.Stateless() {
		response, err := c.Send(ctx, c.discover(revision))
		if err != nil {
			return err
		}
		if !offers(response, revision) {
			return &AnswerError{Method: "server/discover", Response: response}
		}
		c.discovered(revision, response)
		return nil
	}
	_, err := c.Offer(ctx, revision, revision)
	return err
}

// Initialize builds the legacy era's opening request. It declares no capability,
// so the server is shown nothing of ours.
func Initialize(id record.JSON, revision record.Revision) Message {
	return initialize(id, revision, false)
}

func initialize(id record.JSON, revision record.Revision, capable bool) Message {
	params := record.JSON("{}").With("protocolVersion", record.Quote(string(revision))).With("capabilities", capabilities(capable)).With("clientInfo", clientInfo)
	return Compose("", id, "initialize", params)
}

func (c *Conn) discover(revision record.Revision) Message {
	return compose(revision, capabilities(c.capable), c.NextID(), "server/discover", "")
}

// offers decides from the list of versions: a stateful server can answer
// server/discover and still serve only the legacy era.
func offers(discovery Response, revision record.Revision) bool {
	return slices.Contains(supportedVersions(discovery), revision)
}

func supportedVersions(discovery Response) []record.Revision {
	var revisions []record.Revision
	for _, version := range discovery.Result().Get("supportedVersions").Elements() {
		revisions = append(revisions, record.Revision(version.Text()))
	}
	return revisions
}

func (c *Conn) discovered(revision record.Revision, response Response) {
	result := response.Result()
	c.settle(revision, result, cmp.Or(result.Get("_meta", MetaPrefix+"serverInfo"), result.Get("serverInfo")))
}

func (c *Conn) initialized(ctx context.Context, offered record.Revision, response Response) error {
	result := response.Result()
	if !result.Get("protocolVersion").Exists() && !result.Get("capabilities").Exists() && !result.Get("serverInfo").Exists() {
		return &AnswerError{Method: "initialize", Response: response}
	}
	// An unknown version is recorded, and spoken to as the one that was offered.
	named := record.Revision(result.Get("protocolVersion").Text())
	spoken := offered
	if slices.Contains(record.Revisions(), named) && !named.Stateless() {
		spoken = named
	}
	c.settle(spoken, result, result.Get("serverInfo"))
	link, overHTTP := c.transport.(*streamable)
	if overHTTP {
		link.session.Speak(string(spoken))
	}
	_, err := c.Notify(ctx, "notifications/initialized", "")
	if refusal, ok := errors.AsType[*StatusError](err); ok && !refusal.Denied() {
		err = nil // it is in the record, and the next request may well work
	}
	if overHTTP {
		link.listen()
	}
	return err
}

func (c *Conn) settle(revision record.Revision, result, info record.JSON) {
	c.log.update(func(connection *record.Connection) { connection.Revision = revision })
	c.Instructions = strings.ToValidUTF8(result.Get("instructions").Text(), "\uFFFD")
	c.Server = record.Server{
		Name:         info.Get("name").Text(),
		Version:      info.Get("version").Text(),
		Revision:     revision,
		Capabilities: result.Get("capabilities").Compact(),
		Info:         info.Compact(),
	}
}

type attempt struct {
	done     chan struct{}
	response Response
	err      error
}

func (c *Conn) attempt(ctx context.Context, message Message) *attempt {
	a := &attempt{done: make(chan struct{})}
	go func() {
		defer close(a.done)
		a.response, a.err = c.Send(ctx, message)
	}()
	return a
}

func (a *attempt) endsWithin(patience time.Duration) bool {
	select {
	case <-a.done:
		return true
	case <-time.After(patience):
		return false
	}
}

// detect opens the conversation in the newest era that the server has. If the
// attempt has spoiled the connection, it returns the revision in which to open
// a fresh one.
func (c *Conn) detect(ctx context.Context) (retry record.Revision, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	discovery := c.attempt(ctx, c.discover(newestStateless))
	if _, overHTTP := c.transport.(*streamable); overHTTP {
		discovery.endsWithin(c.limits.Startup / 2)
	} else {
		discovery.endsWithin(min(discoverPatience, c.limits.Startup/2))
	}
	if isClosed(discovery.done) {
		if offers(discovery.response, newestStateless) {
			c.discovered(newestStateless, discovery.response)
			return "", nil
		}
		if refusal, ok := errors.AsType[*StatusError](discovery.err); ok && refusal.Status == http.StatusUnauthorized {
			return "", refusal
		}
	}

	greeting := c.attempt(ctx, Initialize(c.NextID(), newestLegacy))
	select {
	case <-greeting.done:
		discovery.endsWithin(overtaking)
	case <-discovery.done:
	}
	if isClosed(discovery.done) && offers(discovery.response, newestStateless) {
		return newestStateless, nil // it was slow, not silent, and has now seen both eras
	}
	<-greeting.done
	if err = greeting.err; err == nil {
		err = c.initialized(ctx, newestLegacy, greeting.response)
	}
	_, exited := errors.AsType[*ExitError](err)
	_, refused := errors.AsType[*AnswerError](err)
	if exited || refused || errors.Is(err, ErrHungUp) {
		return cmp.Or(namedLegacy(greeting.response), newestLegacy), err // some servers insist on initialize first
	}
	return "", err
}

// namedLegacy returns the newest legacy revision that a refusal says it supports.
func namedLegacy(refusal Response) (newest record.Revision) {
	for _, version := range refusal.Fault().Get("data", "supported").Elements() {
		if revision := record.Revision(version.Text()); slices.Contains(record.Revisions(), revision) && !revision.Stateless() {
			newest = max(newest, revision)
		}
	}
	return newest
}
