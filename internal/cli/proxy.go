package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/live/proxy"
	"github.com/mcpwitness/mcpwitness/internal/observe"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

type proxyFlags struct {
	targetFlags
	proxy proxy.Job
	dir   string
}

func newProxy() *cobra.Command {
	flags := proxyFlags{targetFlags: targetFlags{runsForReal: true}}
	command := &cobra.Command{
		Use:   "proxy [flags] TARGET",
		Short: "Record and guard the traffic between a client and a server",
		Long: `Proxy stands in for a server in a client's configuration. It forwards what is
allowed unchanged. With --allow or --baseline it blocks every other tool, and
every other prompt or resource template that takes arguments.

A command runs on this machine unless --sandbox is given, and gets the proxy's
own environment. In the sandbox it can reach, read and change only what the
lock grants. The proxy starts no other code than the lock pins.

TARGET is -- COMMAND ARGS..., --command C --arg A..., --url URL, or
--config F --server NAME.`,
		Example: `  mcpwitness proxy --log traffic.jsonl -- node server.js
  mcpwitness proxy --baseline mcpwitness.lock --sandbox -- node server.js
  mcpwitness proxy --allow search --max-calls 50 --listen 8080 \
      --url https://mcp.example.com/mcp`,
		RunE: flags.run,
	}
	set := command.Flags()
	set.StringVar(&flags.proxy.LogFile, "log", "", "add each message, redacted, to the capture in `FILE`")
	set.StringArrayVar(&flags.proxy.Policy.Allow, "allow", nil, "allow the tool `NAME`, or prompt:NAME, or template:URI, and block the rest (repeatable)")
	set.StringVar(&flags.proxy.BaselineFile, "baseline", "", "allow what the lock `FILE` approves, block the rest, and withhold text that has changed")
	set.BoolVar(&flags.proxy.Policy.HideBlocked, "hide-blocked", false, "leave what is blocked out of listings")
	set.Var(countValue(&flags.proxy.Policy.MaxCalls), "max-calls", "forward at most this many tool calls")
	set.BoolVar(&flags.proxy.Policy.BlockResources, "block-resources", false, "block resources/read")
	set.BoolVar(&flags.proxy.Policy.BlockPrompts, "block-prompts", false, "block prompts/get")
	choiceFlag(command, &flags.proxy.Policy.Screen, "screen", "judge results as they pass, and take this `ACTION` on a finding", proxy.Warn, proxy.Block)
	set.StringVar(&flags.dir, "cwd", "", "start the command in `DIR`")
	set.StringVar(&flags.proxy.Listen, "listen", "", "serve HTTP on `[HOST:]PORT` instead of stdio; the default host is loopback")
	flags.declare(command)
	limitFlags(command, &flags.job.Options.Limits)
	for _, unused := range []string{"file", "no-sandbox", "allow-declared", "compare-host", limit.AuditFlag} {
		_ = set.MarkHidden(unused) // a flag that is not there needs no hiding
	}
	return command
}

func (f *proxyFlags) run(command *cobra.Command, args []string) error {
	err := f.resolve(command, args)
	given := f.job.Options
	f.proxy.Target = observe.Target(f.job.Target)
	f.proxy.Target.Dir = cmp.Or(f.dir, f.proxy.Target.Dir)
	f.proxy.Options = observe.Options{Sandbox: observe.SandboxOptions(given.Sandbox), NoSandbox: given.NoSandbox, Limits: limit.Limits(given.Limits), HTTPClient: given.HTTPClient}
	if err := cmp.Or(err, observe.CheckLive(f.proxy.Target, f.proxy.Options), f.check(command)); err != nil {
		return err
	}
	f.proxy.Notify = func(notice string) { complain(command.ErrOrStderr(), notice) }
	return f.proxy.Run(command.Context(), command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr())
}

// check refuses what would leave a user believing in a guard that is not there.
func (f *proxyFlags) check(command *cobra.Command) error {
	switch dir, dirErr := os.Stat(f.dir); {
	case slices.Contains(f.proxy.Policy.Allow, ""):
		return errors.New("--allow is empty; give it a tool's name")
	case f.proxy.Policy.HideBlocked && f.proxy.Policy.Allow == nil && f.proxy.BaselineFile == "":
		return errors.New("--hide-blocked needs --allow or --baseline: without them no tool is blocked")
	case f.dir != "" && (dirErr != nil || !dir.IsDir()):
		return fmt.Errorf("--cwd %s is not a folder", f.dir)
	case f.proxy.LogFile == "-":
		return errors.New("--log needs a file, because stdout carries the protocol")
	case f.job.Options.Sandbox.AllowDeclared:
		return errors.New("--allow-declared would let the server choose where real data goes; use --baseline or --allow-host")
	case command.Flags().Changed(limit.AuditFlag):
		return errors.New("--timeout does not apply: the proxy runs until its client leaves; --max-calls caps a run")
	}
	for _, name := range f.proxy.Policy.Allow {
		if strings.ContainsAny(name, ",*") && !strings.Contains(name, "{") {
			complain(command.ErrOrStderr(), fmt.Sprintf("--allow takes one exact name, so %q is neither a list nor a pattern", display.Name(name)))
		}
	}
	return nil
}
