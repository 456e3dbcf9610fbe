package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/internal/sandbox"
	"github.com/mcpwitness/mcpwitness/record"
)

// listVariants lists as a client with capabilities, and in the legacy era too if the server
// has both. A server can show each of them other words.
func (l lister) listVariants(ctx context.Context) {
	first := record.Client{Revision: l.Record.Server.Revision}
	clients := []record.Client{{Revision: first.Revision, Capable: true}}
	if first.Revision.Stateless() {
		clients = append(clients, record.Client{Revision: record.Revision20251125}, record.Client{Revision: record.Revision20251125, Capable: true})
	}
	l.Progress("listing as other clients")
	listed, errs := make([]*record.Catalog, len(clients)), make([]error, len(clients))
	defer l.varyStarts(ctx, sandbox.Variation{Unhooked: true})()
	defer l.Dialer.Forget(l.Dialer.Opened())
	// Some servers of HTTP hold one session at a time.
	if l.Dialer.Transport == record.Stdio {
		var listing sync.WaitGroup
		for index, client := range clients {
			listing.Go(func() { listed[index], errs[index] = l.listAs(ctx, client) })
		}
		listing.Wait()
	}
	for index, client := range clients {
		if listed[index] == nil && (errs[index] == nil || l.makeRoom(errs[index])) {
			listed[index], errs[index] = l.listAs(ctx, client)
		}
		lacksEra := client.Revision != first.Revision && errors.Is(errs[index], wire.ErrRefused)
		if errs[index] == nil {
			l.keepVariant(client, listed[index])
		} else if !lacksEra {
			l.gap(record.Gap{Family: record.FamilyDesc, Failed: errors.Is(errs[index], wire.ErrUndelivered), Reason: fmt.Sprintf("cannot list as %s: %v", client, errs[index])})
		}
	}
	// Words that differ at each start, such as a temporary folder's name, say nothing of clients.
	if slices.ContainsFunc(l.Record.Variants, func(variant record.Variant) bool { return !catalog.IsEmpty(&variant.Catalog) }) {
		again, err := l.listAs(ctx, first)
		for index := range l.Record.Variants {
			l.Record.Variants[index].Unsteady = err == nil && !catalog.IsEmpty(new(catalog.Without(again, &l.Record.Catalog)))
		}
	}
}

func (l lister) listAs(ctx context.Context, client record.Client) (*record.Catalog, error) {
	open := l.Dialer.Open
	if client.Capable {
		open = l.Dialer.OpenCapable
	}
	conn, err := open(ctx, "listing", client.Revision)
	if err != nil {
		return nil, err
	}
	defer conn.End(wire.ByTerminate)
	return l.listAll(ctx, conn)
}

// listAll lists the tools, and each other section that the server declares and answers for.
func (l lister) listAll(ctx context.Context, conn *wire.Conn) (*record.Catalog, error) {
	listed := &record.Catalog{Instructions: conn.Instructions}
	for _, section := range catalog.Lists() {
		if section != record.Tools && !catalog.Declared(conn.Server.Capabilities, section) {
			continue
		}
		entries, err := listOn(ctx, conn, section)
		if errors.Is(err, wire.ErrUndelivered) || err != nil && section == record.Tools && !absent(err, catalog.Declared(conn.Server.Capabilities, section)) {
			return nil, err
		}
		*listed.List(section) = entries
	}
	if l.options.Probe != record.ProbeNone {
		if err := conn.ReadShown(ctx, listed); errors.Is(err, wire.ErrUndelivered) {
			return nil, err
		}
	}
	catalog.Compact(listed)
	return listed, nil
}

func (l lister) keepVariant(client record.Client, listed *record.Catalog) {
	known := []*record.Catalog{&l.Record.Catalog}
	for index := range l.Record.Variants {
		known = append(known, &l.Record.Variants[index].Catalog)
	}
	if client.Later {
		// By then the audit has made things, which a server may list, and seen it change.
		listed.Resources = nil
		if l.Record.Relisted != nil {
			known = append(known, l.Record.Relisted)
		}
	}
	l.Record.Variants = append(l.Record.Variants, record.Variant{Client: client, Catalog: catalog.Without(listed, known...)})
}

// varyStarts has the next processes start so, until undo is called. A server of HTTP is one
// process for all its sessions, so it is stopped first.
func (s *Session) varyStarts(ctx context.Context, variation sandbox.Variation) (undo func()) {
	if s.Sandbox != nil {
		s.Dialer.Launcher = s.Sandbox.With(variation)
	}
	wasOpen := s.conn.Err() == nil
	if s.Record.Target.ServerURL != "" {
		starter{s}.stop()
	}
	return func() {
		if s.Sandbox != nil {
			s.Dialer.Launcher = s.Sandbox
		}
		if s.Dialer.Stop(wire.ByTerminate); wasOpen {
			starter{s}.resume(ctx)
		}
	}
}

// makeRoom stops the session's own process if another could not start beside it, as where each
// wants the same port or lock. It reports whether another try may go better.
func (s *Session) makeRoom(err error) bool {
	crowded := errors.As(err, new(*wire.ExitError)) && s.Dialer.Transport == record.Stdio
	if crowded && s.conn.Err() == nil {
		starter{s}.stop()
	}
	return crowded
}

// openBeside opens a connection to a new process.
func (s *Session) openBeside(ctx context.Context, purpose string) (*wire.Conn, error) {
	keep := s.Dialer.Opened()
	conn, err := s.Dialer.Open(ctx, purpose, s.Record.Server.Revision)
	if err != nil && s.makeRoom(err) {
		s.Dialer.Forget(keep)
		conn, err = s.Dialer.Open(ctx, purpose, s.Record.Server.Revision)
	}
	if err != nil {
		s.Dialer.Forget(keep)
	}
	return conn, err
}
