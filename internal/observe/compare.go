package observe

import (
	"context"
	"errors"
	"slices"
)

// compareHost lists once more on this machine, and calls nothing, to catch a
// server that shows a sandbox something else.
func (s *Session) compareHost(ctx context.Context) {
	if !s.options.Sandbox.CompareHost {
		return
	}
	if s.Sandbox == nil {
		s.Skipped("surface", "there was no sandbox to compare the host with")
		return
	}
	s.Progress("listing outside the sandbox")
	options := s.options
	options.NoSandbox, options.Sandbox = true, SandboxOptions{}
	host, err := NewSession(ctx, s.target, options)
	if err == nil {
		if err = host.Open(ctx); err == nil {
			err = host.listCatalog(ctx)
		}
		if err != nil {
			err = errors.Join(host.Explain(err), host.Abort())
		}
	}
	if err != nil {
		s.Failed("surface", "cannot list outside the sandbox: "+err.Error())
		return
	}
	listed := host.Finish()
	for _, section := range slices.Concat(listed.Partial, s.Record.Partial) {
		*listed.List(section) = slices.Clone(*s.Record.List(section))
	}
	if len(listed.Partial) > 0 {
		s.Skipped("surface", "not every list could be had outside the sandbox")
	}
	s.Record.OnHost = &listed.Catalog
}
