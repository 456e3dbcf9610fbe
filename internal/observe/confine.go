package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/internal/sandbox"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/gateway"
	"github.com/mcpwitness/mcpwitness/record"
)

// The values of [SandboxOptions].Mode. The empty one means Require.
const (
	Require = "require"
	Auto    = "auto"
)

// SandboxOptions has the same fields as the library's, which documents them.
type SandboxOptions struct {
	Mode          string
	Mounts        []string
	AllowHosts    []string
	AllowDeclared bool
	Offline       bool
	NoLogin       bool
	Session       string
	Replay        string
	Upstream      string
	CompareHost   bool
	ServerURL     string
	Launcher      string
	Image         string
	Processes     int
	MemoryBytes   int64
	DiskBytes     int64
	CacheBytes    int64
}

// firstFlag names one of the options that are set, or returns "".
func (o SandboxOptions) firstFlag() string {
	for _, flag := range []struct {
		name string
		set  bool
	}{
		{"--sandbox", o.Mode != ""}, {"--sandbox-mount", len(o.Mounts) > 0},
		{"--allow-host", len(o.AllowHosts) > 0}, {"--allow-declared", o.AllowDeclared}, {"--offline", o.Offline},
		{"--sandbox-session", o.Session != ""}, {"--sandbox-replay", o.Replay != ""}, {"--compare-host", o.CompareHost},
		{"--sandbox-launcher", o.Launcher != ""}, {"--sandbox-image", o.Image != ""}, {"--upstream", o.Upstream != ""},
		{"--server-url", o.ServerURL != ""},
	} {
		if flag.set {
			return flag.name
		}
	}
	return ""
}

// check refuses options that cannot hold together, or that the target has no use for.
func (o SandboxOptions) check(target Target, noSandbox bool) error {
	switch flag := o.firstFlag(); {
	case flag == "":
		return nil
	case o.Mode != "" && o.Mode != Require && o.Mode != Auto:
		return fmt.Errorf("%q is not a sandbox mode; use %s or %s", o.Mode, Require, Auto)
	case target.URL != "":
		return fmt.Errorf("%s cannot be used with --url: only a command runs in the sandbox", flag)
	case len(target.Command) == 0:
		return fmt.Errorf("%s cannot be used with --file: only a command runs in the sandbox", flag)
	case noSandbox:
		return fmt.Errorf("%s cannot be used with --no-sandbox; leave out one of them", flag)
	case o.ServerURL != "" && checkServerURL(o.ServerURL) != nil:
		return checkServerURL(o.ServerURL)
	case o.Session != "" && o.Replay != "":
		return errors.New("--sandbox-session cannot be used with --sandbox-replay; record in one run and replay in another")
	case o.Upstream != "" && o.Replay != "":
		return errors.New("--upstream cannot be used with --sandbox-replay, which answers every request; leave out one of them")
	case o.Offline && o.CompareHost:
		return errors.New("--offline cannot be used with --compare-host: nothing holds traffic back outside the sandbox")
	case o.Offline && o.allowsHosts():
		return errors.New("--offline cannot be used with --allow-host or --allow-declared; leave out one of them")
	case o.Session != "":
		return errors.Join(files.CheckWritable(o.Session), gateway.CheckAllow(o.AllowHosts))
	}
	return gateway.CheckAllow(o.AllowHosts)
}

func (o SandboxOptions) allowsHosts() bool { return len(o.AllowHosts) > 0 || o.AllowDeclared }

// mayFallBack is false where the host could not do what was asked for.
func (o SandboxOptions) mayFallBack() bool {
	return o.Mode == Auto && !o.Offline && o.Session == "" && o.Replay == "" && o.Upstream == "" && o.ServerURL == ""
}

// useSandbox has the command run in a sandbox or, if there can be none and the
// user agreed, on the host.
func (s *Session) useSandbox(ctx context.Context, env []string) (err error) {
	asked := s.options.Sandbox
	if s.answers == nil {
		if s.answers, err = newAnswers(asked.Upstream, s.options.Limits.FileBytes); err != nil {
			return err
		}
	}
	network := gateway.Options{Answers: s.answers, Allow: asked.AllowHosts, AllowDeclared: asked.AllowDeclared, Record: asked.Session != "", Refused: s.refused}
	if asked.Replay != "" {
		if network.Replay, err = gateway.ReadSession(asked.Replay, s.options.Limits.FileBytes); err != nil {
			return err
		}
		s.replayed = network.Replay.Policy
	}
	s.Progress("building the sandbox")
	s.Sandbox, err = sandbox.Open(ctx, sandbox.Options{
		Command: s.target.Command, Dir: s.target.Dir, Env: env, Mounts: asked.Mounts,
		Launcher: asked.Launcher, Image: asked.Image, Network: network, Offline: asked.Offline, NoLogin: asked.NoLogin,
		Limits:   sandbox.Limits{Processes: asked.Processes, MemoryBytes: asked.MemoryBytes, DiskBytes: asked.DiskBytes, CacheBytes: asked.CacheBytes},
		Redactor: s.Redactor, Random: s.options.Random, Coverage: s.coverage, Digest: s.coverage != nil, Grants: s.options.Grants,
	})
	if unavailable, ok := errors.AsType[*sandbox.UnavailableError](err); ok && asked.mayFallBack() {
		s.Record.Target.Unconfined = unavailable.Brief()
		return s.useHost(env, "no sandbox could start")
	} else if err != nil {
		return err
	}
	s.Dialer.Launcher, s.release = s.Sandbox, s.Sandbox.Close
	s.concealProject(s.Sandbox.Secrets())
	s.createWorld()
	return nil
}

// blocksEgress reports whether the server is in a sandbox from which no call's traffic
// can get out.
func (s *Session) blocksEgress() bool {
	return s.Sandbox != nil && (s.options.Sandbox.Replay != "" || !s.options.Sandbox.allowsHosts())
}

// processOf returns the sandboxed process behind a connection, or nil if there is none.
func processOf(conn *wire.Conn) *sandbox.Process {
	process, _ := conn.Process().(*sandbox.Process)
	return process
}

// collect puts what a closed sandbox saw in the record.
func (s *Session) collect() error {
	box := s.Sandbox
	s.Record.Sandbox = box.Record()
	s.Record.Sandbox.Listeners, s.Record.Network = s.listeners, box.Gateway().Network(s.phrases(s.Record.Sandbox)...)
	box.Locate(s.Record.Sandbox, s.Record.Network)
	s.Record.Target.Addresses = s.sentAddresses()
	s.world.Describe(s.Record.Sandbox)
	if s.coverage != nil {
		s.Record.Sandbox.Functions = s.coverage.Functions()
	}
	s.Record.Package = cmp.Or(box.Package(), s.Record.Package)
	if downloaded, _ := box.Code(); s.Record.Code == nil {
		s.Record.Code = downloaded
	}
	// The record will have ~ for the home folder, which hides that a given folder holds it.
	if seen := s.Record.Sandbox; slices.ContainsFunc(seen.Given, func(given string) bool { return guestpath.Within(path.Dir(seen.Home), given) }) {
		seen.Given = append(slices.Clip(seen.Given), seen.Home)
	}
	if err := box.Err(); err != nil {
		s.Failed(record.FamilyBehavior, err.Error())
		s.Failed(record.FamilyNetwork, err.Error())
	}
	if s.Record.Sandbox.Omitted > 0 {
		s.Skipped(record.FamilyBehavior, "the server did more than a record holds, and some events were not judged")
	}
	if s.Record.Network.Omitted > 0 {
		s.Skipped(record.FamilyNetwork, "the server made more requests than a record holds, and some were not judged")
	}
	if len(s.Record.Sandbox.Withheld) > 0 {
		s.Skipped(record.FamilyBehavior, "a variable names a path outside the project folder, which the server saw as empty; --sandbox-mount shows it")
	}
	if s.options.Sandbox.Session == "" {
		return nil
	}
	session := box.Gateway().Session()
	session.Policy = s.Record.Probe.Policy
	if session.Omitted > 0 {
		s.Skipped(record.FamilyNetwork, fmt.Sprintf("%d exchanges were too large for the recorded session", session.Omitted))
	}
	return session.Write(s.options.Sandbox.Session)
}
