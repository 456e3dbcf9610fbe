package proxy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

// inquiries are the proxy's own open requests: a channel for the answer, by id.
type inquiries struct{ sync.Map }

// sender delivers a request of the proxy's own. The answer comes through review.
type sender func(ctx context.Context, request frame) error

func (p *Proxy) inquiryPrefix() string { return "mcpwitness-list-" + p.run }

// claim takes a response that is the proxy's and not the client's, even a late one.
func (p *Proxy) claim(id, response record.JSON) bool {
	if !strings.HasPrefix(id.Text(), p.inquiryPrefix()) {
		return false
	}
	waiting, _ := p.asked.LoadAndDelete(id.Text())
	if answer, ok := waiting.(chan record.JSON); ok {
		answer <- response
	}
	return true
}

// errNoList is the answer of a server that has no such list.
var errNoList = fmt.Errorf("%w the request", wire.ErrRefused)

// list asks for every page of a subject's section, for a client that uses it without
// having listed it, and reports whether it was there.
func (s session) list(ctx context.Context, subject lock.Subject, call *message, send sender) (shown bool, err error) {
	limits, method := s.config.Limits, wire.ListMethod(subject.Section)
	ctx, cancel := context.WithTimeoutCause(ctx, limits.Startup,
		limit.Exceeded(limit.StartupFlag, "the server did not answer %s within %s", method, limits.Startup))
	defer cancel()
	params := record.JSON("{}")
	if call.revision() != "" {
		var meta record.JSON
		for _, key := range []string{"protocolVersion", "clientCapabilities", "clientInfo"} {
			meta = meta.With(wire.MetaPrefix+key, call.params.Get("_meta", wire.MetaPrefix+key))
		}
		params = params.With("_meta", meta.Compact())
	}
	ask := func(cursor record.JSON) (record.JSON, error) {
		return s.ask(ctx, method, params.With("cursor", cursor), send)
	}
	for result, err := range wire.Pages(subject.Section, limits, ask) {
		if err != nil {
			return false, err
		}
		for entry := range catalog.Listed(result, subject.Section) {
			shown = shown || lock.SubjectOf(subject.Section, entry) == subject
		}
	}
	return shown, nil
}

func (s session) ask(ctx context.Context, method string, params record.JSON, send sender) (record.JSON, error) {
	id, answer := "mcpwitness-list-"+s.unique(), make(chan record.JSON, 1)
	s.asked.Store(id, answer)
	defer s.asked.Delete(id)
	request := string(jsonrpc.Request(record.Quote(id), method, params))
	if !s.write(capture.Entry{Direction: capture.ProxyToServer}, request) {
		return "", s.Err()
	}
	if err := send(ctx, readFrame(request)); err != nil {
		return "", err
	}
	select {
	case response := <-answer:
		if fault := response.Get("error"); IsOwnError(fault) {
			return "", errors.New(strings.TrimPrefix(fault.Get("message").Text(), "mcpwitness: "))
		} else if !response.Get("result").Exists() {
			return "", errNoList
		}
		return response.Get("result"), nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}
