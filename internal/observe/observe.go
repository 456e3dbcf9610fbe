// Package observe does all of an audit's I/O with its target, and writes down
// what happened. It judges nothing.
package observe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/source"
	"github.com/mcpwitness/mcpwitness/internal/observe/saved"
	"github.com/mcpwitness/mcpwitness/internal/sandbox"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

// Options mirrors the part of the library's options that observing needs.
type Options struct {
	Sandbox      SandboxOptions
	NoSandbox    bool
	Probe        record.Policy
	CatalogOnly  bool
	OtherClients bool
	AllRevisions bool
	StallTimeout time.Duration
	Limits       limit.Limits
	Progress     func(string)
	Random       io.Reader
	HTTPClient   *http.Client
	FS           fs.FS
	Screen       saved.Screen
	Source       string
	Calls        string
	// Vet, if set, returns an error if the record so far shows known malware.
	Vet func(*record.Record) error
	// Grants is set only for the proxy.
	Grants *sandbox.Grants
}

// Run observes a target and returns the redacted record. The error, whose text
// is redacted too, means that no catalog could be had or, beside a record,
// that something could not be removed or saved.
func Run(ctx context.Context, target Target, options Options) (*record.Record, error) {
	if err := target.check(options); err != nil {
		return nil, err
	}
	options.Limits = options.Limits.OrDefault()
	readme, err := source.Find(options.Source, target.Command, target.Dir)
	if err != nil {
		return nil, err
	}
	if target.File != "" || target.Reader != nil {
		rec, err := readSaved(target, options)
		if err == nil && readme != nil {
			readme.Readme, rec.Source = redact.New().Text(readme.Readme), readme
		}
		return rec, err
	}

	bounded, cancel := context.WithTimeoutCause(ctx, options.Limits.Audit,
		limit.Exceeded(limit.AuditFlag, "the audit reached its time limit of %s", options.Limits.Audit))
	defer cancel()
	session, err := newSession(bounded, target, options)
	if err != nil {
		return nil, err
	}
	session.Record.Source, session.Record.Package = readme, source.Installed(target.Command, target.Dir)
	code := digestCode(target, options)
	err = audit(bounded, session)
	session.Record.Code = <-code
	if ctx.Err() != nil {
		return nil, errors.Join(context.Cause(ctx), session.Abort())
	}
	if locked := (authorizer{session}).lockedOut(bounded, err); locked != nil {
		return nil, locked
	}
	if err != nil {
		return nil, session.giveUp(err)
	}
	rec := session.Finish()
	return rec, session.Unfinished()
}

// audit runs the steps in order. Once there is a catalog, a step that goes wrong
// leaves a gap in the record and the audit goes on.
func audit(ctx context.Context, s *Session) error {
	catalog := lister{s}
	if err := (starter{s}).start(ctx); errors.Is(err, errSingleUse) {
		s.Record.Probe.Policy, s.Record.Probe.Reason = record.ProbeNone, "the server can take no call"
		s.Failed(record.FamilyProtocol, err.Error())
		processOf(s.conn).WaitForIdle()
		endpoint{s}.surveyListeners(ctx)
		return nil
	} else if err != nil {
		return err
	}
	if err := s.script.Check(&s.Record.Catalog); err != nil {
		return err
	}
	if s.Sandbox != nil {
		s.Sandbox.Gateway().DeclareCatalog(&s.Record.Catalog)
	}
	catalog.compareHost(ctx)
	s.choosePolicy()
	if s.options.CatalogOnly {
		if s.options.OtherClients {
			catalog.listVariants(ctx)
		}
		s.Skipped(record.FamilyProtocol, "only the catalog was asked for, so no conformance check was run")
		return nil
	}
	calls := s.exercise(ctx)
	s.second = calls.startSecond(ctx)
	calls.sampleContent(ctx)
	badInput{calls}.callWithBadInput(ctx)
	catalog.relist(ctx)
	authorizer{s}.surveyAuthorization(ctx)
	finishStall := staller{calls}.begin(ctx)
	repeater{calls}.repeatAndProbe(ctx) // late, since it blocks egress
	badInput{calls}.callLarge(ctx)
	s.checkConformance(ctx)
	finishStall()
	// Another session may end the first, so over HTTP these come last.
	if s.Dialer.Transport != record.Stdio {
		catalog.listVariants(ctx)
	}
	return nil
}

func readSaved(target Target, options Options) (*record.Record, error) {
	reader, name := target.Reader, target.File
	if name == "" {
		name = "input"
	}
	if reader == nil {
		file, err := open(options.FS, name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		reader = file
	}
	rec, err := saved.ReadScreened(reader, options.Limits, options.Screen)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return rec, nil
}

func open(system fs.FS, name string) (io.ReadCloser, error) {
	if system != nil {
		return system.Open(name)
	}
	return files.Open(name)
}
