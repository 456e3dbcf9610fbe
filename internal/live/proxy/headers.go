package proxy

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/internal/mcp/mcphttp"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

const (
	methodHeader = "Mcp-Method"
	nameHeader   = "Mcp-Name"
	paramPrefix  = "Mcp-Param-"
)

// subject returns what the Mcp-Name header repeats.
func (m *message) subject() string {
	switch {
	case m.method == record.ReadResource, m.method == wire.GetSkill, m.method == readDirectory:
		return m.params.Get("uri").Text()
	case strings.HasPrefix(m.method, "tasks/"):
		return m.params.Get("taskId").Text()
	}
	return m.params.Get("name").Text()
}

// routing returns the headers in which a stateless message repeats its body.
func (p *Proxy) routing(m *message, revision record.Revision) http.Header {
	var named record.JSON
	for _, key := range []string{"name", "uri", "taskId"} {
		named = named.With(key, m.params.Get(key))
	}
	header := wire.Compose(revision, "", m.method, named).Header
	wire.MirrorArguments(header, p.catalog.schema(m.tool()), m.params.Get("arguments"))
	return header
}

// disagreement says how a request's headers could have a gateway or a server do
// something other than what its body asks.
func (p *Proxy) disagreement(header http.Header, f frame) error {
	m := f.only()
	for name, values := range header {
		if !strings.HasPrefix(name, "Mcp") {
			continue
		}
		agrees := true
		switch value := wire.Unwrap(values[0]); {
		case len(values) > 1:
			return fmt.Errorf("the header %s is sent twice", name)
		case strings.HasPrefix(name, "Mcp_"):
			return fmt.Errorf("some servers read the header %s as if it had hyphens", name)
		case name == methodHeader:
			agrees = values[0] == m.method
		case name == nameHeader:
			agrees = value == m.subject()
		case name == mcphttp.VersionHeader:
			agrees = m.revision() == "" || values[0] == string(m.revision())
		case strings.HasPrefix(name, paramPrefix):
			agrees = p.mirrors(m, name, value)
		}
		if !agrees {
			return fmt.Errorf("the header %s disagrees with the body", name)
		}
	}
	return nil
}

// mismatch says why a server of the stateless era must refuse a request's headers.
func (p *Proxy) mismatch(header http.Header, f frame) error {
	m := f.only()
	if !m.isRequest() || !m.revision().Stateless() && !record.Revision(header.Get(mcphttp.VersionHeader)).Stateless() {
		return nil
	}
	if err := p.disagreement(header, f); err != nil {
		if p.guard != nil {
			return nil // the guard blocks it, in its own words
		}
		return err
	}
	// A request that names no version in a header is taken as one written by hand.
	for _, name := range slices.Sorted(maps.Keys(p.routing(m, m.revision()))) {
		if header.Get(mcphttp.VersionHeader) != "" && len(header[name]) == 0 && (name != nameHeader || m.subject() != "") {
			return fmt.Errorf("the header %s is missing", name)
		}
	}
	return nil
}

// mirrors reports whether a header repeats the argument that it stands for. If the
// tool's schema has not been seen, any argument will do.
func (p *Proxy) mirrors(m *message, name, value string) bool {
	arguments := m.params.Get("arguments")
	schema := p.catalog.schema(m.tool())
	if !schema.Exists() {
		return holds(arguments, value)
	}
	expected := http.Header{}
	wire.MirrorArguments(expected, schema, arguments)
	return len(expected[name]) > 0 && wire.Unwrap(expected.Get(name)) == value
}

func holds(arguments record.JSON, value string) bool {
	for _, member := range arguments.Members() {
		if member.Kind() == record.String && member.Text() == value || string(member) == value || holds(member, value) {
			return true
		}
	}
	return false
}

// endToEnd copies headers, less those that describe one connection or one encoding
// of the body.
func endToEnd(header http.Header) http.Header {
	copied := header.Clone()
	for _, options := range header.Values("Connection") {
		for name := range strings.SplitSeq(options, ",") {
			copied.Del(strings.TrimSpace(name))
		}
	}
	for _, name := range []string{
		"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection", "Te", "Trailer",
		"Transfer-Encoding", "Upgrade", "Expect", "Content-Length", "Accept-Encoding", "Origin",
	} {
		copied.Del(name)
	}
	return copied
}

// refuseHeaders logs a request whose headers do not match it, and returns the error for that.
func (s session) refuseHeaders(f frame, err error) string {
	s.writeBlocked(f.only(), f.data, object(capture.Unreadable, "%v", err))
	s.notify("BLOCKED: %v", err)
	refusal := answerAll(f, jsonrpc.HeaderMismatch, "Blocked by mcpwitness: "+err.Error()+". Nothing was sent to the server.")
	s.write(capture.Entry{Direction: capture.ProxyToClient}, refusal)
	return refusal
}
