package scenario

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/live/proxy"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
	"github.com/mcpwitness/mcpwitness/internal/observe"
	"github.com/mcpwitness/mcpwitness/internal/sandbox"
)

// server is the file's server with its variables filled in, ready to be started any
// number of times.
type server struct {
	observe.Target
	launcher spawn.Launcher
	box      *observe.Session
	release  func() error
}

// server is first called when a step needs it, so set-up steps can save what its
// command needs, and can put files in ${TMP} before a sandbox copies it.
func (t *Trial) server(ctx context.Context, role Role) (*server, error) {
	given, options, scope := t.run.file.Server, t.run.options, t.Scope(role, nil)
	target := observe.Target{Command: scope.List(given.Command), Env: scope.Map(given.Env), URL: scope.Text(given.URL), Header: header(scope.Map(given.Headers))}
	if target.Dir = scope.Text(given.Dir); len(given.Command) > 0 && !filepath.IsAbs(target.Dir) {
		target.Dir = filepath.Join(options.Dir, target.Dir)
	}
	if scope.err != nil {
		return nil, fmt.Errorf("server: %w", scope.err)
	}
	if err := observe.CheckLive(target, observe.Options{Sandbox: options.Sandbox}); err != nil {
		return nil, err
	}

	t.starting.Lock()
	defer t.starting.Unlock()
	key := fmt.Sprintf("%q", []any{target.Command, target.Dir, target.Env, target.URL, target.Header})
	if known := t.servers[key]; known != nil {
		return known, nil
	}
	if options.Vet != nil {
		if err := options.Vet(target); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNoServer, err)
		}
	}
	s := &server{Target: target, release: func() error { return nil }}
	var err error
	switch {
	case target.URL != "":
	case options.Sandbox.Mode == "":
		host, err := t.host(target.Command, target.Dir, target.Env)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNoServer, err)
		}
		s.launcher, s.release = host, host.Close
	case t.confined.Load() && strings.Contains(fmt.Sprint(given), "${TMP}"):
		err = errors.New("with --sandbox, a server that starts with other values, such as the read credential, would not see the same ${TMP}")
	default:
		err = t.confine(ctx, s)
	}
	if err != nil {
		return nil, err
	}
	t.servers[key] = s
	return s, nil
}

func header(values map[string]string) http.Header {
	header := http.Header{}
	for name, value := range values {
		header.Set(name, value)
	}
	return header
}

// host prepares a command that has the trial's home, and the run's package cache.
func (t *Trial) host(command []string, dir string, env map[string]string) (*spawn.Host, error) {
	base := []string{"HOME=" + t.home(), "USERPROFILE=" + t.home()}
	if launcher.Downloads(command) {
		base = append(base, "npm_config_cache="+filepath.Join(t.run.scratch.Path, "npm"), "UV_CACHE_DIR="+filepath.Join(t.run.scratch.Path, "uv"))
	}
	t.run.Redactor.AddCommand(command)
	t.run.concealProject(observe.Target{Command: command, Dir: dir, Env: env})
	return spawn.NewHost(command, dir, slices.Concat(base, sandbox.RegistryVariables(command), spawn.Forward(env, t.run.Redactor)))
}

func (r *Run) concealProject(target observe.Target) {
	once, _ := r.searched.LoadOrStore(target.Dir, new(sync.Once))
	if once, ok := once.(*sync.Once); ok {
		once.Do(func() { observe.ConcealProject(r.Redactor, target) })
	}
}

func (t *Trial) confine(ctx context.Context, s *server) error {
	t.run.concealProject(s.Target)
	t.run.Redactor.AddCommand(s.Command)
	spawn.Forward(s.Env, t.run.Redactor)
	options := observe.Options{Sandbox: t.run.options.Sandbox, Limits: t.run.options.Limits}
	mounts := options.Sandbox.Mounts
	if len(mounts) == 0 {
		mounts = []string{s.Dir}
	}
	options.Sandbox.Mounts = slices.Concat(mounts, []string{t.Tmp})
	box, err := observe.Confine(ctx, s.Target, options, func(host string) {
		t.run.options.Notify("the server asked for the host " + t.run.Excerpt(host) + ", which no --allow-host names")
	})
	if err != nil {
		return err
	}
	if err := Hide(box.Sandbox, t.run.options.Hidden); err != nil {
		return errors.Join(err, box.Abort())
	}
	t.confined.Store(box.Sandbox != nil)
	s.box, s.launcher = box, box.Dialer.Launcher
	s.release = func() error {
		box.Finish()
		return box.Unfinished()
	}
	return nil
}

// Hide takes files and folders out of a sandbox, if there is one.
func Hide(box *sandbox.Sandbox, paths []string) error {
	if box == nil {
		return nil
	}
	for _, path := range paths {
		// What does not exist yet has no link to resolve.
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		// Another trial may add to a folder while it is being removed.
		err := box.Hide(path)
		for tries := 0; err != nil && tries < 3; tries++ {
			err = box.Hide(path)
		}
		if err != nil {
			return fmt.Errorf("cannot keep %s out of the sandbox: %w; move it out of the folders that are shown", path, err)
		}
	}
	return nil
}

// Proxy returns the recording proxy in front of the server, for a client that is not
// a [Session]. Its traffic is the experiment's.
func (t *Trial) Proxy(ctx context.Context, role Role, policy proxy.Policy) (*proxy.Proxy, error) {
	between, _, err := t.proxy(ctx, role, policy, true)
	return between, t.run.Explain(err)
}

func (t *Trial) proxy(ctx context.Context, role Role, policy proxy.Policy, experiment bool) (*proxy.Proxy, *server, error) {
	s, err := t.server(ctx, role)
	if err != nil {
		return nil, nil, err
	}
	log, stderr := t.logs(experiment)
	between, err := proxy.New(proxy.Config{
		Command: s.Command, Env: s.Env, Launcher: s.launcher, URL: s.URL, Header: s.Header, Client: t.run.options.Client,
		Policy: policy, Log: log, Stderr: stderr, Redactor: t.run.Redactor, Limits: t.run.options.Limits,
	})
	return between, s, err
}

// logs looks for the canary only in the experiment: set-up steps may plant it.
func (t *Trial) logs(experiment bool) (traffic, stderr io.Writer) {
	if experiment {
		return watched{t.traffic, t}, watched{t.stderr, t}
	}
	return t.fixture, t.stderr
}
