package observe

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/base/tokenizer"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/internal/observe/variables"
	"github.com/mcpwitness/mcpwitness/record"
)

// What can name a variable, besides a document.
const (
	startupError = "its start-up error"
	toolError    = "a tool's error"
)

// starter gets a server to start and list its catalog. In a sandbox it supplies the
// variables that the server wants.
type starter struct{ *Session }

func (s starter) start(ctx context.Context) error {
	err := s.openAndList(ctx)
	if s.Sandbox != nil {
		err = s.persist(ctx, err)
	}
	if err != nil || s.options.CatalogOnly || s.isSecond {
		return err
	}
	if s.Dialer.Transport == record.Stdio {
		lister(s).listVariants(ctx)
	}
	// With a made-up key, a real or a recorded service would refuse what it serves to anyone.
	if s.Sandbox != nil && s.blocksEgress() && s.options.Sandbox.Replay == "" {
		s.plantDocumented(ctx)
		s.resume(ctx)
	}
	return nil
}

// persist gives a sandboxed server what it lacked in order to start, or to list anything.
func (s starter) persist(ctx context.Context, err error) error {
	const mostStarts = 12
	for starts := 1; err != nil && starts < mostStarts && ctx.Err() == nil && s.repair(ctx, err); starts++ {
		s.forget(0)
		err = s.openAndList(ctx)
	}
	if err != nil && s.listSingleUse(ctx, err) {
		return errSingleUse
	}
	if err == nil && len(s.Record.Tools) == 0 {
		err = s.fillEmptyCatalog(ctx)
	}
	if err == nil && len(slices.Collect(s.Record.Items())) == 0 && s.Sandbox.Intervention() == record.EmptyAnswer {
		s.Failed(record.FamilyDesc, "the server listed nothing, after "+record.EmptyAnswer.Clause()+"; give --upstream or --allow-host")
	}
	return err
}

func (s starter) openAndList(ctx context.Context) error {
	go tokenizer.LoadCL100K() // while the server starts
	if err := s.Open(ctx); err != nil {
		return err
	}
	return lister(s).listCatalog(ctx)
}

// forget drops all but the first connections, since a start that failed for want of
// something says nothing of the server's conformance.
func (s starter) forget(keep int) {
	s.Dialer.Forget(keep)
	if keep == 0 {
		s.conn, s.Record.Partial = nil, nil
	}
}

// repair reports whether it changed something that may let the server start.
func (s starter) repair(ctx context.Context, err error) bool {
	variables := len(s.supplied)
	repaired := endpoint(s).presentCanary(err) || s.repairStart(err) || s.supplyForStart(ctx, err)
	s.startNeedsWorld = s.startNeedsWorld || len(s.supplied) == variables
	return repaired
}

// supplyForStart tries the surest evidence first: what the server asks for, then its
// upstream's answer, then what it mentions, and then what its documents say.
func (s starter) supplyForStart(ctx context.Context, err error) bool {
	given, said := supplier(s), s.said(err)
	if asked := variables.Asked(said, given.documented(), given.has); len(given.supply(asked, startupError)) > 0 || given.reshape(said) {
		return true
	}
	// Another guess is not worth another wait, and a server that answers HTTP has started.
	if errors.As(err, new(*limit.Error)) || errors.As(err, new(*wire.StatusError)) {
		return s.Sandbox.ServeRefused()
	}
	return s.repairUpstreamAtStart(ctx, said) ||
		len(given.supply(variables.Mentioned(said, given.documented(), given.has), startupError)) > 0 ||
		len(given.supply(given.lacking(func(v variables.Variable) bool { return v.Required }), "")) > 0 ||
		len(given.supply(given.lacking(variables.Variable.IsServiceSecret), "")) > 0
}

// said returns what the server wrote before a failure, other than MCP's messages.
func (s starter) said(err error) string {
	traffic := trafficOf(err)
	if !errors.As(err, new(*wire.OpenError)) && s.conn != nil {
		traffic = s.conn.Traffic()
	}
	text := printed(traffic)
	if answer, ok := errors.AsType[*wire.AnswerError](err); ok {
		text += "\n" + answer.Response.Fault().Get("message").Text()
	}
	return s.Redactor.Text(text)
}

func printed(traffic record.Connection) string {
	var text strings.Builder
	for _, frame := range traffic.Frames {
		if frame.From == record.FromServer && !frame.Message().Get("jsonrpc").Exists() {
			text.WriteString(string(frame.Data) + "\n")
		}
	}
	return text.String() + string(traffic.Stderr)
}

// fillEmptyCatalog is for a server that offers tools only for what it has been given.
func (s starter) fillEmptyCatalog(ctx context.Context) error {
	given := supplier(s)
	added := given.supply(given.lacking(func(v variables.Variable) bool { return v.Required && v.Kind() != record.SettingVariable }), "")
	if len(added) == 0 {
		added = given.supply(variables.Asked(s.said(nil), given.documented(), given.has), startupError)
	}
	if len(added) == 0 {
		return nil
	}
	s.forget(0)
	if s.openAndList(ctx) == nil {
		return nil
	}
	given.withdraw(added, noStart)
	s.forget(0)
	return s.openAndList(ctx)
}

// errSingleUse comes with a catalog, and with nothing more to be had.
var errSingleUse = errors.New("the server answers only the first request after each start, so no tool was called")

// listSingleUse lists a server of HTTP that breaks after one request, as one does that reuses
// the SDK's stateless transport. Whoever comes first can still call its tools.
func (s starter) listSingleUse(ctx context.Context, failure error) bool {
	if refusal, ok := errors.AsType[*wire.StatusError](failure); !ok || refusal.Status != http.StatusInternalServerError || s.Record.Target.ServerURL == "" {
		return false
	}
	s.forget(0)
	s.Dialer.Transport = record.StreamableHTTP
	greeted, err := s.Dialer.Open(ctx, wire.Detection, record.Revision20251125)
	if err != nil {
		return false
	}
	s.forget(0)
	if s.conn, err = s.Dialer.Dial(ctx, wire.Detection); err != nil {
		return false
	}
	s.conn.Instructions = greeted.Instructions
	s.Record.Server, s.Record.Target.Transport = greeted.Server, record.StreamableHTTP
	return lister(s).listCatalog(ctx) == nil
}
