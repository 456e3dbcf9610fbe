package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/upstream"
	"github.com/mcpwitness/mcpwitness/record"
)

// lister lists a session's catalog, and watches it for changes.
type lister struct{ *Session }

// listCatalog takes the first listing. Without the tools there is no audit, and
// past a limit there is only a part of one, so those are errors.
func (l lister) listCatalog(ctx context.Context) error {
	listed := record.Catalog{Instructions: l.conn.Instructions}
	for _, section := range catalog.Lists() {
		// Tools are asked for even if they are not declared: many clients do so.
		declared := catalog.Declared(l.Record.Server.Capabilities, section)
		if !declared && section != record.Tools {
			continue
		}
		l.Progress("listing %s", section)
		entries, err := l.list(ctx, section)
		*listed.List(section) = entries
		if err == nil || len(entries) == 0 && absent(err, declared && section == record.Tools) {
			continue
		}
		exceeded, overLimit := errors.AsType[*limit.Error](err)
		if section == record.Tools || overLimit && exceeded.Flag != limit.CallFlag {
			return fmt.Errorf("cannot list the %s: %w", section, err)
		}
		l.Record.Partial = append(l.Record.Partial, section)
		// A list that was cut short hides text from us that a client may be shown.
		l.gap(record.Gap{Family: record.FamilyDesc, Failed: len(entries) > 0 || !errors.Is(err, wire.ErrRefused) && section == record.Skills || errors.Is(err, wire.ErrUndelivered), Reason: fmt.Sprintf("cannot list the %s: %v", section, err)})
	}
	if !l.readShown(ctx, &listed) {
		l.Record.Partial = append(l.Record.Partial, record.SkillFiles, record.AppPages)
	}
	l.Record.Measures, l.Record.ToolBytes = catalog.Measure(&listed), catalog.ToolBytes(&listed)
	catalog.Compact(&listed)
	l.Record.Catalog = listed
	return nil
}

// readShown adds the skills' files and the apps' pages to a listing, and reports whether
// it has them all.
func (l lister) readShown(ctx context.Context, listed *record.Catalog) (whole bool) {
	if !catalog.Declared(l.Record.Server.Capabilities, record.Skills) && len(catalog.Readable(listed, record.AppPages)) == 0 {
		return true
	}
	if l.options.Probe == record.ProbeNone {
		l.Skipped(record.FamilyDesc, "with --probe none, skills' files and app pages are not read")
		return false
	}
	l.Progress("reading skills and app pages")
	conn, err := l.Conn(ctx)
	if err == nil {
		err = conn.ReadShown(ctx, listed)
	}
	if err != nil {
		l.Failed(record.FamilyDesc, err.Error())
	}
	return err == nil
}

// absent reports whether an error only says that the server has no such list.
func absent(err error, promised bool) bool {
	answer, refused := errors.AsType[*wire.AnswerError](err)
	return refused && !promised && (answer.Response.Code() == jsonrpc.MethodNotFound || answer.Method == wire.ListMethod(record.Tools))
}

func (l lister) list(ctx context.Context, section record.Section) ([]record.JSON, error) {
	conn, err := l.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return listOn(ctx, conn, section)
}

// listOn lists a section, while a made-up upstream answers as it did at start-up.
func listOn(ctx context.Context, conn *wire.Conn, section record.Section) ([]record.JSON, error) {
	if process := processOf(conn); process != nil {
		defer process.Link().Vary(upstream.Variation{Listing: true})()
	}
	return conn.List(ctx, section)
}

// relist lists again, to catch a server that changes its words once it has been
// used. A section that was empty is asked for only if the server declares it.
func (l lister) relist(ctx context.Context) {
	l.Progress("listing again")
	again := l.Record.Catalog
	for _, section := range catalog.Lists() {
		before := *again.List(section)
		if len(before) == 0 && (!catalog.Declared(l.Record.Server.Capabilities, section) || section == record.ResourceTemplates) {
			continue
		}
		entries, err := l.list(ctx, section)
		if err == nil {
			*again.List(section) = entries
		} else if len(before) > 0 {
			l.gap(record.Gap{Family: record.FamilyDesc, Failed: errors.Is(err, wire.ErrUndelivered), Reason: fmt.Sprintf("cannot list the %s a second time: %v", section, err)})
		}
	}
	l.readShown(ctx, &again)
	l.keepIfChanged(&again, "")
}

// relistTools looks once more for a change of words, unless one has been seen.
func (l lister) relistTools(ctx context.Context) {
	if l.sawOwnChange() {
		return
	}
	conn, err := l.Conn(ctx)
	if err != nil {
		return
	}
	_, before := interventionsOf(conn)
	// With the gateway shut, a server that gets its tools from upstream has none, or
	// an error, which is no change.
	if tools, err := listOn(ctx, conn, record.Tools); err == nil && len(tools) > 0 {
		again := *cmp.Or(l.Record.Relisted, &l.Record.Catalog)
		again.Tools = tools
		var rebuiltAfter record.Intervention
		if last, count := interventionsOf(conn); count > before && last == record.GatewayClosed {
			rebuiltAfter = last
		}
		l.keepIfChanged(&again, rebuiltAfter)
	}
}

// sawOwnChange reports whether the server has shown new words in a tool, of its own accord.
func (l lister) sawOwnChange() bool {
	rec := l.Record
	return rec.Relisted != nil && (rec.Relisting == nil || !rec.Relisting.Rebuilt) && hasNewEntry(&record.Catalog{Tools: rec.Relisted.Tools}, &rec.Catalog)
}

// keepIfChanged keeps a listing that differs from the first. The record has room for
// one, so one that only lacks entries, or that an intervention explains, gives way to
// new words. RebuiltAfter is that intervention, if any; see [record.Relisting].
func (l lister) keepIfChanged(again *record.Catalog, rebuiltAfter record.Intervention) {
	rec := l.Record
	fingerprint := catalog.Fingerprint(again)
	reread := &record.Catalog{SkillFiles: again.SkillFiles, AppPages: again.AppPages}
	if fingerprint == rec.Measures.Fingerprint && !hasNewEntry(reread, &rec.Catalog) || fingerprint == l.suppliedListing || l.sawOwnChange() {
		return
	}
	if rec.Relisted != nil && !hasNewEntry(again, &rec.Catalog, rec.Relisted) {
		return
	}
	catalog.Compact(again)
	rec.Relisted, rec.Relisting = again, nil
	last, _ := interventionsOf(l.conn)
	if after := cmp.Or(rebuiltAfter, last, l.upstream.ended); after != "" {
		rec.Relisting = &record.Relisting{After: after, Restarted: l.upstream.restarted, Rebuilt: rebuiltAfter != ""}
	}
}

// hasNewEntry reports whether a catalog has a definition that none of the earlier ones has.
func hasNewEntry(later *record.Catalog, earlier ...*record.Catalog) bool {
	rest := catalog.Without(later, earlier...)
	rest.Instructions = ""
	return !catalog.IsEmpty(&rest)
}
