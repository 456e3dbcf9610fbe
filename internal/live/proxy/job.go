package proxy

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/base/listen"
	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/observe"
	"github.com/mcpwitness/mcpwitness/internal/sandbox"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
)

// Job is the work of the proxy command.
type Job struct {
	Target  observe.Target
	Options observe.Options
	Policy  Policy
	// BaselineFile is the lock to enforce, and LogFile the capture to add to.
	BaselineFile, LogFile string
	// Listen, if set, is the address on which to serve HTTP instead of stdio.
	Listen string
	Notify func(string)
}

// Run stands in for the server until the client leaves or the context ends.
func (j *Job) Run(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) (err error) {
	target, options := j.Target, j.Options
	if j.BaselineFile != "" {
		if j.Policy.Current, err = lock.Follow(j.BaselineFile, options.Limits); err != nil {
			return err
		}
		j.Policy.Baseline = j.Policy.Current()
		if len(j.Policy.Allow) == 0 && !slices.ContainsFunc(j.Policy.Baseline.Tools, func(tool lock.Item) bool { return tool.Approved }) {
			j.Notify(j.BaselineFile + " approves no tool, so every call will be blocked; approve some with mcpwitness lock --approve NAME")
		}
	}
	config := Config{
		Command: target.Command, Dir: target.Dir, Env: ownEnvironment(), URL: target.URL, Header: target.Header, Client: options.HTTPClient,
		Policy: j.Policy, Stderr: stderr, Notify: j.Notify, Limits: options.Limits, Redactor: redact.New(), reviewCommand: j.reviewCommand(),
	}
	maps.Copy(config.Env, target.Env)
	if j.LogFile != "" {
		file, openErr := capture.Append(j.LogFile)
		if openErr != nil {
			return openErr
		}
		defer func() { err = cmp.Or(err, file.Close()) }()
		config.Log = file
	}
	checkCode := sync.OnceValues(j.checkCode)
	if options.Sandbox.Mode != "" {
		// The files are read while the sandbox is built, but nothing is downloaded until its name has been checked.
		if !launcher.Downloads(target.Command) {
			go checkCode() //nolint:errcheck // its result is taken below
		} else if _, err := checkCode(); err != nil {
			return err
		}
		grants := j.grants()
		box, openErr := j.confine(ctx, grants, &config)
		if openErr != nil {
			return openErr
		}
		defer func() {
			if box.Sandbox != nil {
				err = cmp.Or(j.explainRefusal(box.Sandbox, grants), err)
			}
			box.Finish()
			err = errors.Join(err, box.Unfinished())
		}()
	}
	if unchecked, err := checkCode(); err != nil {
		return err
	} else if unchecked != "" && (config.Launcher == nil || !sandbox.FetchesPackage(target.Command)) {
		j.Notify(unchecked)
	}
	config.Redactor.AddAll(target.Secrets)
	if (j.LogFile != "" || j.Policy.Screen != "") && len(target.Command) > 0 {
		observe.ConcealProject(config.Redactor, observe.Target{Command: target.Command, Dir: target.Dir, Env: target.Env})
	}
	return j.serve(ctx, config, stdin, stdout)
}

func ownEnvironment() map[string]string {
	env := map[string]string{}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); name != "" {
			env[name] = value
		}
	}
	return env
}

func (j *Job) serve(ctx context.Context, config Config, stdin io.Reader, stdout io.Writer) error {
	between, err := New(config)
	if err != nil {
		return err
	}
	if j.Listen == "" {
		// A call costs the proxy less work than waking a second thread does.
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		in, restore := Polled(stdin)
		defer restore()
		return between.Relay(ctx, in, stdout)
	}
	listener, err := listen.Open(j.Listen)
	if err != nil {
		return err
	}
	config.Notify("listening on " + listen.URL(listener))
	if !listen.IsPrivate(listener) {
		config.Notify("this address is open to other machines, and the proxy asks nobody for a credential")
	}
	return between.Serve(ctx, listener)
}
