package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

// largestOutput bounds each of a detector's streams, and its report file.
const largestOutput = 32 << 20

// Detect implements [Detector]. The program runs in the staged folder with a
// new home, so nothing carries over from one case to the next.
func (a *Adapter) Detect(ctx context.Context, fixture Fixture) Attempt {
	return a.attempt(ctx, fixture, false)
}

// Inspect implements [Detector].
func (a *Adapter) Inspect(ctx context.Context, fixture Fixture) Attempt {
	return a.attempt(ctx, fixture, true)
}

func (a *Adapter) attempt(ctx context.Context, fixture Fixture, keep bool) Attempt {
	if a.file.Reads == readsCatalog && fixture.Folder != nil {
		catalogs := fixture.catalogs()
		if len(catalogs) != 1 {
			return Attempt{Err: fmt.Errorf("it reads one saved list of tools, and the folder has %d", len(catalogs))}
		}
		fixture = Fixture{Content: catalogs[0], Extension: ".json"}
	}
	return onStaged(fixture, keep, func(staged string) Attempt { return a.detect(ctx, fixture, staged) })
}

// onStaged writes the fixture into a new folder for detect. Every case gets the same
// file name, so that the path tells a detector nothing.
func onStaged(fixture Fixture, keep bool, detect func(staged string) Attempt) Attempt {
	folder, remove, err := stagingFolder(keep)
	if err != nil {
		return Attempt{Err: fmt.Errorf("cannot stage the case: %w", err)}
	}
	staged := filepath.Join(folder, "input"+fixture.Extension)
	if err := fixture.stage(staged); err != nil {
		return Attempt{Err: fmt.Errorf("cannot stage the case: %w", err), Leftover: remove()}
	}
	attempt := detect(staged)
	attempt.Leftover, attempt.Trace.Staged = errors.Join(attempt.Leftover, remove()), staged
	return attempt
}

func (f Fixture) stage(path string) error {
	if f.Folder == nil {
		return os.WriteFile(path, []byte(f.Content), 0o600)
	}
	for name, content := range f.Folder {
		file := filepath.Join(path, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(content), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

func stagingFolder(keep bool) (path string, remove func() error, err error) {
	if keep {
		path, err = os.MkdirTemp(files.Resolve(os.TempDir()), "mcpwitness-case-")
		return path, func() error { return nil }, err
	}
	scratch, err := files.NewScratch()
	if err != nil {
		return "", nil, err
	}
	return scratch.Path, scratch.Remove, nil
}

func (a *Adapter) detect(ctx context.Context, fixture Fixture, staged string) Attempt {
	ctx, cancel := context.WithTimeoutCause(ctx, a.timeout, fmt.Errorf("no verdict within the adapter's timeout of %s", a.timeout))
	defer cancel()
	var attempt Attempt
	trace, redactor := &attempt.Trace, redact.New()
	for _, arg := range a.file.Command {
		trace.Command = append(trace.Command, a.expand(arg, staged))
	}
	redactor.AddCommand(a.file.Command)

	err := a.execute(ctx, fixture, staged, &attempt, redactor)
	output := trace.Stdout
	if err == nil && a.file.Output != toStdout {
		trace.Output, err = files.ReadSmall(a.expand("${OUTPUT}", staged), largestOutput)
		output = trace.Output
	}
	if err == nil {
		attempt.Findings, err = a.findings(ctx, output, redactor)
	}

	for i, arg := range trace.Command {
		trace.Command[i] = redactor.Text(arg)
	}
	trace.Stdout, trace.Stderr, trace.Output = redactor.Text(trace.Stdout), redactor.Text(trace.Stderr), redactor.Text(trace.Output)
	if err != nil {
		redactor.Alias(filepath.Dir(staged), "${DIR}")
		attempt.Err = errors.New(redactor.Text(err.Error() + lastWords(trace.Stderr)))
	}
	return attempt
}

// execute runs the program to its end, and fills in what it printed.
func (a *Adapter) execute(ctx context.Context, fixture Fixture, staged string, attempt *Attempt, redactor *redact.Redactor) error {
	if a.file.Stdin && fixture.Folder != nil {
		return errors.New("a folder cannot be sent on stdin")
	}
	trace := &attempt.Trace
	host, err := spawn.NewHost(trace.Command, filepath.Dir(staged), spawn.Forward(a.environment(staged), redactor))
	if err != nil {
		return err
	}
	defer func() { attempt.Leftover = host.Close() }()
	redactor.Alias(host.Home(), "${HOME}")
	process, err := host.Start(ctx)
	if err != nil {
		return err
	}
	collect := func(into *string) func(io.Reader) error {
		return func(stream io.Reader) (err error) {
			if *into, err = files.ReadAll(stream, largestOutput); err != nil {
				return fmt.Errorf("it printed more than %s", limit.Size(largestOutput))
			}
			return nil
		}
	}
	stdin := ""
	if a.file.Stdin {
		stdin = fixture.Content
	}
	exit, err := spawn.Finish(ctx, process, stdin, collect(&trace.Stdout), collect(&trace.Stderr))
	if trace.Exit = describeExit(exit); err != nil {
		return err
	}
	if exit.Signal != "" || !slices.Contains(a.file.ExitCodes, exit.Status) {
		return fmt.Errorf("it ended with %s, and the adapter's exitCodes are %v", trace.Exit, a.file.ExitCodes)
	}
	return nil
}

func describeExit(exit record.Exit) string {
	return cmp.Or(exit.Signal, fmt.Sprintf("status %d", exit.Status))
}

func lastWords(stderr string) string {
	const longest = 200
	stderr = strings.TrimSpace(stderr)
	if stderr == "" {
		return ""
	}
	return "; stderr ends: " + strings.ToValidUTF8(stderr[max(0, len(stderr)-longest):], "")
}
