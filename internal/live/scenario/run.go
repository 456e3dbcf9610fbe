package scenario

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/catalog"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/files"
	"github.com/mcpwitness/mcpwitness/internal/limit"
	"github.com/mcpwitness/mcpwitness/internal/observe"
	"github.com/mcpwitness/mcpwitness/internal/observe/source"
	"github.com/mcpwitness/mcpwitness/internal/observe/wire"
	"github.com/mcpwitness/mcpwitness/internal/redact"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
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
	// scratch holds the trials' temporary folders.
	scratch     string
	values      Values
	credentials [2]record.JSON
	// tools are as the server sent them.
	tools map[string]record.JSON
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
		Record:   &record.Record{Format: record.Format}, Redactor: redact.New(), file: file, options: options,
	}
	r.values = Values{"RUN": record.Quote(r.ID)}
	if err := r.readSeal(); err != nil {
		return nil, err
	}
	if r.Dir, err = RawFolder(options.RawDir, r.ID); err != nil {
		return nil, err
	}
	if r.scratch, err = NewScratch(); err != nil {
		return nil, err
	}
	if err := r.survey(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// NewRunID returns an id that starts with the phase, and sorts by time within it.
func NewRunID(phase string) string {
	return Slug(phase) + time.Now().UTC().Format("-20060102-150405-") + strings.ToLower(rand.Text()[:4])
}

// Slug makes a name fit to be part of a file's.
func Slug(name string) string {
	const longest = 40
	slug := strings.Join(strings.FieldsFunc(name, func(char rune) bool { return !isName(string(char)) }), "-")
	return cmp.Or(strings.ToValidUTF8(slug[:min(len(slug), longest)], ""), "x")
}

// RawFolder makes a private folder within raw that git ignores. The default raw
// folder is ignored as a whole; one that the user named may hold other things.
func RawFolder(raw, name string) (string, error) {
	dir := filepath.Join(cmp.Or(raw, DefaultRawDir), name)
	ignored := dir
	if raw == "" {
		ignored = DefaultRawDir
	}
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = os.WriteFile(filepath.Join(ignored, ".gitignore"), []byte("*\n"), 0o600)
	}
	if err != nil {
		return "", fmt.Errorf("cannot make the folder for raw runs: %w; name another with --raw", err)
	}
	return dir, nil
}

// NewScratch makes a private temporary folder whose path holds no link.
func NewScratch() (string, error) {
	parent, err := filepath.EvalSymlinks(os.TempDir())
	if err != nil {
		return "", err
	}
	dir := filepath.Join(parent, "mcpwitness-"+NewID())
	return dir, os.Mkdir(dir, 0o700)
}

// Close removes what is temporary. The raw logs stay.
func (r *Run) Close() error { return os.RemoveAll(r.scratch) }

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

// Restore reads a JSON file of ours, and refuses a newer format.
func Restore(path, format string, into any) error {
	text, err := files.Read(path, limit.Limits{}.OrDefault().FileBytes)
	if err != nil {
		return err
	}
	if err := cmp.Or(files.CheckFormat(record.JSON(strings.TrimSpace(text)).Get("format").Text(), format), json.Unmarshal([]byte(text), into)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Store replaces a private JSON file.
func Store(path string, value any) error {
	return files.Replace(path, 0o600, func(out io.Writer) error {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	})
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
		capability := strings.Replace(string(section), "Templates", "s", 1)
		if section != record.Tools && !conn.Server.Capabilities.Get(capability).Exists() {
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

// Excerpt makes a server's text fit to quote in one line. It redacts before it cuts.
func (r *Run) Excerpt(text string) string {
	const longest = 400
	if text = strings.Join(strings.Fields(r.Redactor.Text(text)), " "); len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return rule.Visible(text)
}

func (r *Run) miss(format string, args ...any) error {
	return &CheckError{Problem: r.Redactor.Text(fmt.Sprintf(format, args...))}
}

// redacted is an error whose text is safe to print.
type redacted struct {
	text  string
	cause error
}

func (e *redacted) Error() string { return e.text }

func (e *redacted) Unwrap() error { return e.cause }

// Explain takes the secrets out of an error's text, and adds the last words of a
// server that would not start.
func (r *Run) Explain(err error) error {
	if err == nil {
		return nil
	}
	text := r.Redactor.Text(err.Error())
	if answer, ok := errors.AsType[*wire.AnswerError](err); ok && answer.Response.Fault().Exists() {
		text += ": " + r.Excerpt(answer.Response.Fault().Get("message").Text())
	}
	if opening, ok := errors.AsType[*wire.OpenError](err); ok {
		const most = 10
		lines := strings.FieldsFunc(r.Redactor.Text(string(opening.Traffic.Stderr)), func(char rune) bool { return char == '\n' })
		quoted := []string{text}
		for _, line := range lines[max(len(lines)-most, 0):] {
			quoted = append(quoted, r.Excerpt(line))
		}
		text = strings.Join(quoted, "\n  | ")
	}
	// Only the causes that callers tell apart are kept, so none is explained twice.
	if check, ok := errors.AsType[*CheckError](err); ok {
		return &redacted{text, check}
	}
	for _, cause := range []error{context.Canceled, ErrNoServer} {
		if errors.Is(err, cause) {
			return &redacted{text, cause}
		}
	}
	return &redacted{text: text}
}
