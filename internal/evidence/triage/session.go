package triage

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/internal/output/paper"
	"github.com/mcpwitness/mcpwitness/record"
)

// session writes messages whole, so that a reader can paste them to a server, one after another.
type session struct {
	page     *paper.Paper
	revision record.Revision
	// hasVariables is set for the steps of a probe file.
	hasVariables bool
	lastID       int
	// sent is the text of the steps so far.
	sent string
}

const client = `{"name":"reader","version":"1"}`

// send adds requests, after the handshake if they are the first.
func (s *session) send(lead paper.Text, requests ...record.Request) {
	if len(requests) == 0 {
		return
	}
	if s.lastID == 0 && !s.revision.Stateless() {
		hello := record.JSON("{}").With("protocolVersion", record.Quote(string(s.revision))).With("capabilities", "{}").With("clientInfo", client)
		s.page.Paragraph("Open a session:")
		s.page.Listing("json", s.message("initialize", hello)+`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	}
	var lines strings.Builder
	for _, request := range requests {
		params := record.JSON("{}")
		if request.Method == record.ReadResource {
			params = params.With("uri", record.Quote(request.Name))
		} else if request.Name != "" {
			params = params.With("name", record.Quote(request.Name)).With("arguments", cmp.Or(request.Arguments, "{}"))
		}
		if s.revision.Stateless() {
			params = params.With("_meta", record.JSON("{}").With(wire.MetaPrefix+"protocolVersion", record.Quote(string(s.revision))).
				With(wire.MetaPrefix+"clientCapabilities", "{}").With(wire.MetaPrefix+"clientInfo", client))
		}
		lines.WriteString(s.message(request.Method, params))
	}
	s.page.Paragraph("%s", lead)
	if s.hasVariables {
		s.page.Listing("json", unquoteSaved(lines.String()))
	} else {
		s.page.Listing("json", lines.String())
	}
	s.sent += lines.String()
}

func (s *session) message(method string, params record.JSON) string {
	s.lastID++
	message := record.JSON(`{"jsonrpc":"2.0"}`).With("id", record.JSON(strconv.Itoa(s.lastID))).With("method", record.Quote(method)).With("params", params)
	return string(message.Compact()) + "\n"
}
