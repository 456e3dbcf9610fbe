package probe

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/command/audit"
	experiments "github.com/mcpwitness/mcpwitness/internal/live/probe"
	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/internal/observe"
	"github.com/mcpwitness/mcpwitness/internal/secret"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

// Learn lists a job's target. A command's tools are also tried, if it can be given a sandbox that
// lets nothing out. An error beside a record is what could not be removed.
func Learn(ctx context.Context, of *audit.Job) (*record.Record, []observe.Pair, error) {
	options := &of.Options
	asked := options.Sandbox.Mode
	if len(of.Target.Command) > 0 && !options.NoSandbox {
		confined := observe.Options{Sandbox: observe.SandboxOptions(options.Sandbox), Limits: limit.Limits(options.Limits), Progress: options.Progress}
		confined.Sandbox.Mode = observe.Require
		rec, pairs, err := observe.FindPairs(ctx, observe.Target(of.Target), confined)
		if options.Progress(""); rec != nil || ctx.Err() != nil || asked == observe.Require {
			return rec, pairs, err
		}
		// It is listed where its probes will run.
		options.NoSandbox = asked == ""
	}
	options.CatalogOnly = true
	rec, err := of.Observe(ctx)
	return rec, nil, err
}

// Draft returns a probe file for what was learnt, to be saved in dir. headerVariables
// names the variable behind each header, where that is known. No value of a
// configured entry is copied.
func Draft(of *audit.Job, rec *record.Record, pairs []observe.Pair, configured bool, headerVariables map[string]string, dir string) (string, error) {
	return experiments.Draft(&rec.Catalog, pairs, draftServer(of, rec, configured, headerVariables, dir))
}

// draftServer describes the target with no secret in it: those stay in variables.
func draftServer(of *audit.Job, rec *record.Record, configured bool, headerVariables map[string]string, dir string) scenario.Server {
	target := of.Target
	server := scenario.Server{Command: rec.Target.Command, URL: rec.Target.URL, Env: map[string]string{}, Headers: map[string]string{}}
	// The draft is to be run, so it gets back the paths in the home folder.
	server.Command = slices.Clone(server.Command)
	for index, word := range target.Command[:min(len(target.Command), len(server.Command))] {
		if redact.UserHome().Text(word) == server.Command[index] {
			server.Command[index] = word
		}
	}
	for name, value := range target.Env {
		server.Env[name] = "${env:" + name + "}"
		if os.Getenv(name) != value && !configured && secret.Classify(name, value) == secret.None {
			server.Env[name] = value
		}
	}
	for name := range target.Header {
		server.Headers[name] = "${env:" + cmp.Or(headerVariables[name], strings.ToUpper(strings.ReplaceAll(name, "-", "_"))) + "}"
	}
	if server.URL != "" {
		return server
	}
	// A file's paths are taken from its own folder.
	from, fromErr := filepath.Abs(dir)
	to, toErr := filepath.Abs(target.Dir)
	if dir, err := filepath.Rel(from, to); errors.Join(fromErr, toErr, err) == nil && dir != "." {
		server.Dir = filepath.ToSlash(dir)
	}
	return server
}
