package proxy

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/observe"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/sandbox"
	"github.com/mcpwitness/mcpwitness/record"
)

// confine has the server start in a sandbox that holds it to the lock's grants.
func (j *Job) confine(ctx context.Context, grants *sandbox.Grants, config *Config) (*observe.Session, error) {
	options, baseline := j.Options, j.Policy.Baseline
	if baseline != nil && !options.Sandbox.Offline {
		options.Sandbox.AllowHosts = append(baseline.Hosts(j.Policy.Allow...), options.Sandbox.AllowHosts...)
	}
	denied := &denials{hosts: options.Sandbox.AllowHosts}
	if baseline != nil {
		denied.lockFile, _ = filepath.Abs(j.BaselineFile) // it has just been read
		denied.closed = cmp.Or(baseline.Grants, new(lock.Grants)).DeniedHosts
	}
	options.Grants, grants.Denied = grants, denied.add
	if err := j.providePackages(ctx, grants); err != nil {
		return nil, err
	}
	env := ownEnvironment()
	maps.DeleteFunc(env, func(name, _ string) bool { return observe.DescribesMachine(name) })
	maps.Copy(env, j.Target.Env)
	box, err := observe.Confine(ctx, observe.Target{Command: j.Target.Command, Dir: j.Target.Dir, Env: env}, options, func(host string) {
		denied.add(sandbox.Denial{Action: record.Connect, Object: host, Grant: host})
	})
	switch {
	case err != nil:
		return nil, err
	case box.Sandbox == nil:
		j.Notify("the server runs on this machine, unconfined, because no sandbox could start (" + box.Record.Target.Unconfined + ")")
	default:
		config.Launcher, config.Redactor, config.denials = box.Sandbox, box.Redactor, denied
		denied.missed = box.Sandbox.Missed
		j.Notify(box.Redactor.Text(describeGrants(options, box.Sandbox)))
	}
	return box, nil
}

func (j *Job) grants() *sandbox.Grants {
	grants := &sandbox.Grants{Project: true}
	if baseline := j.Policy.Baseline; baseline != nil && baseline.Grants != nil {
		grants.Project = false
		for _, path := range baseline.Grants.Read {
			grants.Read = append(grants.Read, lock.RealPath(path))
		}
		for _, path := range baseline.Grants.Write {
			grants.Write = append(grants.Write, lock.RealPath(path))
		}
	}
	// A server that could change these would choose its own grants, or its own history.
	self, _ := os.Executable()
	for _, file := range []string{j.BaselineFile, j.LogFile, self} {
		if path, err := filepath.Abs(file); err == nil && file != "" {
			grants.Protected = append(grants.Protected, path)
		}
	}
	return grants
}

func describeGrants(options observe.Options, box *sandbox.Sandbox) string {
	const most = 8
	read := slices.Concat([]string{"its own code"}, box.Ungranted(), options.Grants.Read)
	for _, mount := range options.Sandbox.Mounts {
		if info, err := os.Stat(mount); err == nil && !info.IsDir() {
			read = append(read, mount)
		}
	}
	change := options.Grants.Write
	if box.KeepsPackages() {
		change = append(slices.Clip(change), "its launcher's cache")
	}
	return strings.Join([]string{
		"the server is confined: it may reach " + cmp.Or(display.List(options.Sandbox.AllowHosts, most), "no host"),
		"read " + display.List(read, most),
		"and change " + cmp.Or(display.List(change, most), "no folder"),
	}, "; ")
}
