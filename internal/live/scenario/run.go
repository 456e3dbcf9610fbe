package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/source"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/internal/observe"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

const (
	// RunFormat is the format of a run's run.json.
	RunFormat = "mcpwitness.run/1"
	// DefaultRawDir is the folder, within the working one, that holds raw runs.
	DefaultRawDir = "mcpwitness-runs"
	// DefaultPhase is the phase of a run that was given none.
	DefaultPhase = "baseline"
)

// Options say where and how an experiment runs.
type Options struct {
	// Dir is the experiment file's folder, from which its paths are taken.
	Dir string
	// Phase, RawDir and ID have defaults. An ID goes on with that run's folder.
	Phase, RawDir, ID string
	// Sandbox confines the server if its Mode is set.
	Sandbox observe.SandboxOptions
	// Hidden are files and folders that a confined server must not find.
	Hidden []string
	Limits limit.Limits
	// Getenv answers ${env:NAME}. By default it is [os.Getenv].
	Getenv func(string) string
	Client *http.Client
	// Vet, if set, may refuse to have the server started.
	Vet func(observe.Target) error
	// Notify is told what a person should know. It may be called concurrently.
	Notify func(string)
}

// Identity says what a run was made on.
type Identity struct {
	ID     string        `json:"id"`
	Phase  string        `json:"phase"`
	Target ledger.Target `json:"target"`
}

// Run is one phase of an experiment. Its trials may run concurrently.
type Run struct {
	Identity
	// Dir holds the run's raw logs.
	Dir string
	// Record holds the server, its package and its tools, redacted.
	Record *record.Record
	// Redactor knows the run's secrets. Whatever is shown or stored goes through it.
	Redactor *redact.Redactor

	file    File
	options Options
	// vacate lets another process resume the run.
	vacate func()
	// scratch holds the trials' temporary folders.
	scratch     *files.Scratch
	values      Values
	credentials [2]record.JSON
	// tools are as the server sent them.
	tools map[string]record.JSON
	// searched holds the folders whose secrets the redactor knows.
	searched sync.Map
}

// Open sets a fixture up, identifies the server and proves the seal, and tears the
// fixture down again. The caller must call [Run.Close].
func Open(ctx context.Context, file File, options Options) (_ *Run, err error) {
	options.Limits, options.Phase = options.Limits.OrDefault(), cmp.Or(options.Phase, DefaultPhase)
	options.Client = cmp.Or(options.Client, &http.Client{})
	if options.Getenv == nil {
		options.Getenv = os.Getenv
	}
	if options.Notify == nil {
		options.Notify = func(string) {}
	}
	if options.Dir, err = filepath.Abs(options.Dir); err != nil {
		return nil, err
	}
	if err := file.Check(); err != nil {
		return nil, err
	}
	if options.Sandbox.AllowDeclared {
		return nil, errors.New("--allow-declared would let the server choose where real data goes; use --allow-host")
	}
	r := &Run{
		Identity: Identity{ID: cmp.Or(options.ID, NewRunID(options.Phase)), Phase: options.Phase},
		Record:   &record.Record{Format: record.Format, Kind: record.OfExperiments}, Redactor: redact.New(), file: file, options: options,
	}
	r.values = Values{"RUN": record.Quote(r.ID)}
	if err := r.readSeal(); err != nil {
		return nil, err
	}
	if r.Dir, err = RawFolder(options.RawDir, r.ID); err != nil {
		return nil, err
	}
	if r.vacate, err = files.Occupy(r.Dir); err != nil {
		return nil, err
	}
	if r.scratch, err = files.NewScratch(); err != nil {
		r.vacate()
		return nil, err
	}
	if err := r.survey(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close removes what is temporary. The raw logs stay.
func (r *Run) Close() error {
	r.vacate()
	return r.scratch.Remove()
}

// NoteLeftover tells the user why a temporary folder was not removed, if err is not
// nil. That is no reason to fail the work that was done in it.
func (r *Run) NoteLeftover(err error) {
	if err != nil {
		r.options.Notify("a temporary folder is left behind; remove it by hand: " + r.Excerpt(err.Error()))
	}
}

func (r *Run) survey(ctx context.Context) error {
	trial, err := r.begin(ctx, "preflight", nil)
	if err != nil {
		return err
	}
	if err = r.identify(ctx, trial); err == nil {
		err = trial.preflight(ctx)
	}
	if err := errors.Join(err, trial.End(ctx)); err != nil {
		return err
	}
	path := filepath.Join(r.Dir, "run.json")
	var earlier Identity
	switch err := Restore(path, RunFormat, &earlier); {
	case err == nil && earlier.Target != r.Target:
		return fmt.Errorf("the run %s was made on %s, and the server is now %s; start a new run", r.ID, earlier.Target, r.Target)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return Store(path, struct {
		Format string `json:"format"`
		Identity
	}{RunFormat, r.Identity})
}

func (r *Run) identify(ctx context.Context, trial *Trial) error {
	session := trial.Fixture(Writer)
	defer session.Close()
	conn, err := session.Conn(ctx)
	if err != nil {
		return err
	}
	rec := r.Record
	rec.Server, rec.Instructions = conn.Server, conn.Instructions
	for _, section := range record.Sections() {
		if section != record.Tools && !catalog.Declared(conn.Server.Capabilities, section) {
			continue
		}
		entries, err := conn.List(ctx, section)
		if *rec.List(section) = entries; err != nil && (section == record.Tools || !errors.As(err, new(*wire.AnswerError))) {
			return r.Explain(fmt.Errorf("cannot list the %s: %w", section, err))
		}
	}
	rec.Measures, rec.ToolBytes = catalog.Measure(&rec.Catalog), catalog.ToolBytes(&rec.Catalog)
	catalog.Compact(&rec.Catalog)
	r.tools = map[string]record.JSON{}
	for tool := range rec.Items(record.Tools) {
		r.tools[tool.Name] = tool.JSON
	}

	server := session.server
	rec.Target = record.Target{Transport: record.StreamableHTTP, URL: server.URL, Command: server.Command}
	if len(server.Command) > 0 {
		rec.Target.Transport, rec.Package = record.Stdio, source.Installed(server.Command, server.Dir)
	}
	if server.box != nil && server.box.Sandbox != nil {
		rec.Package = cmp.Or(server.box.Sandbox.Package(), rec.Package)
	} else if server.box != nil {
		rec.Target.Unconfined = server.box.Record.Target.Unconfined
		r.options.Notify("the server runs on this machine, unconfined, because no sandbox could start (" + rec.Target.Unconfined + ")")
	}
	r.Redactor.Record(rec)
	r.Target = ledger.TargetOf(ctx, rec, server.Command, server.Dir)
	return nil
}
