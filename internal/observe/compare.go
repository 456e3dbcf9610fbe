package observe

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcpwitness/mcpwitness/record"
)

// compareHost lists once more on this machine, and calls nothing, to catch a
// server that shows a sandbox something else.
func (l lister) compareHost(ctx context.Context) {
	if !l.options.Sandbox.CompareHost {
		return
	}
	if l.Sandbox == nil {
		l.Skipped(record.FamilySurface, "there was no sandbox to compare the host with")
		return
	}
	if l.Record.Target.ServerURL != "" {
		l.Skipped(record.FamilySurface, "a server that opens a port is not started outside the sandbox")
		return
	}
	// Only the sandbox knows what a launcher would install.
	if err := l.vet(&record.Record{Target: l.Record.Target, Inventory: l.Sandbox.Inventory()}); err != nil {
		l.Skipped(record.FamilySurface, "it was not started outside the sandbox: "+err.Error())
		return
	}
	l.Progress("listing outside the sandbox")
	listed, err := l.listOnHost(ctx)
	if err != nil {
		l.Failed(record.FamilySurface, "cannot list outside the sandbox: "+err.Error())
		return
	}
	for _, section := range slices.Concat(listed.Partial, l.Record.Partial) {
		*listed.List(section) = slices.Clone(*l.Record.List(section))
	}
	if len(listed.Partial) > 0 {
		l.Skipped(record.FamilySurface, "not every list could be had outside the sandbox")
	}
	l.Record.OnHost = &listed.Catalog
}

// listOnHost leaves what it cannot clean up to [Session.Unfinished].
func (l lister) listOnHost(ctx context.Context) (listed *record.Record, err error) {
	options := l.options
	options.NoSandbox, options.Sandbox = true, SandboxOptions{}
	host, err := newSession(ctx, supplier(l).onHost(), options)
	if err != nil {
		return nil, err
	}
	if err = host.Open(ctx); err == nil {
		err = lister{host}.listCatalog(ctx)
	}
	var leftOver error
	if err != nil {
		err = host.Explain(err)
		leftOver = host.Abort()
	} else {
		listed = host.Finish()
		leftOver = host.Unfinished()
	}
	if leftOver != nil {
		l.unfinished = fmt.Errorf("cannot clean up after the listing outside the sandbox: %w", leftOver)
	}
	return listed, err
}
