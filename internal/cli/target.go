package cli

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/interrupt"
	"github.com/mcpwitness/mcpwitness/internal/command/audit"
	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/internal/observe/inventory"
	"github.com/mcpwitness/mcpwitness/internal/secret"
	"github.com/mcpwitness/mcpwitness/record"
)

// targetHelp goes in the help of every command that takes a target.
const targetHelp = `TARGET is one of:
  -- COMMAND ARGS...        a server that speaks MCP on stdio
  --command C --arg A...    the same, for scripts
  --url URL                 a Streamable HTTP or HTTP+SSE server
  --file F                  a saved tools/list result, lock, capture or record,
                            or - for stdin
  --config F --server NAME  an entry in an MCP client's configuration
  --settings F --target N   a target that is named in a mcpwitness.yaml`

// targetFlags name a target and say how to reach it.
type targetFlags struct {
	command   string
	args      []string
	url       string
	file      string
	config    string
	server    string
	env       []string
	headerEnv []string
	remote    remoteFlags
	name      string
	settings  settingsFlags
	// judges is set for a command that applies rules, and so obeys the settings.
	judges bool
	// runsForReal is set for a command that starts a server on this machine unless it
	// is given --sandbox.
	runsForReal bool

	// entry is the one that --config named, once it has been read.
	entry *inventory.Server
	// job gets the options from the flags, and its target from resolve.
	job audit.Job
}

func (t *targetFlags) declare(command *cobra.Command) {
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&t.command, "command", "", "the server's `PROGRAM`")
	flags.StringArrayVar(&t.args, "arg", nil, "an `ARGUMENT` for --command (repeatable)")
	flags.StringVar(&t.url, "url", "", "the server's `URL`")
	flags.StringVar(&t.file, "file", "", "read a saved `FILE` instead of a server")
	flags.StringVar(&t.config, "config", "", "take the server from a client's configuration `FILE`")
	flags.StringVar(&t.server, "server", "", "the `NAME` of the entry in --config")
	flags.StringVar(&t.name, "target", "", "the `NAME` of a target in --settings")
	t.settings.declare(flags)
	flags.StringArrayVar(&t.env, "env", nil, "give the server your variable `NAME`, or NAME=VALUE (repeatable)")
	flags.StringArrayVar(&t.headerEnv, "header-env", nil, "send a header whose value is in a variable: `HEADER=VAR` (repeatable)")
	t.remote.declare(command)
	flags.BoolVar(&t.job.Options.NoSandbox, "no-sandbox", false, "run the command on this machine, unconfined")
	sandboxFlags(command, &t.job.Options.Sandbox)
	advisoriesFlag(command)
}

// resolve completes the job from the flags and the command's arguments.
func (t *targetFlags) resolve(command *cobra.Command, args []string) (err error) {
	attach(command, &t.job)
	if t.job.Target, err = t.target(command, args); err != nil {
		return err
	}
	if t.job.Options.Advisories, err = openAdvisories(command); err != nil || !t.runsForReal {
		return err
	}
	return mcpwitness.RefuseMalware(t.job.Target, t.job.Options)
}

func (t *targetFlags) target(command *cobra.Command, args []string) (mcpwitness.Target, error) {
	dir, err := t.useSettings(command, args)
	target := mcpwitness.Target{Command: args, Dir: dir, URL: t.url, File: t.file}
	switch {
	case err != nil:
		return target, err
	case len(args) > 0 && command.ArgsLenAtDash() != 0:
		return target, misplaced(args[0])
	case t.command != "" && len(args) > 0:
		return target, errors.New("more than one target; give --command or a command after --, not both")
	case t.command != "":
		target.Command = append([]string{t.command}, t.args...)
	case len(t.args) > 0:
		return target, errors.New("--arg needs --command")
	case t.file == "-":
		target.File, target.Reader = "stdin", interrupt.Reader(command.Context(), command.InOrStdin())
	}
	var envErr, headerErr error
	target.Env, envErr = readEnv(t.env)
	target.Header, headerErr = readHeaders(t.headerEnv)
	if err := errors.Join(envErr, headerErr, checkNoAssignment(target.Command)); err != nil {
		return target, err
	}
	target, err = t.configured(target)
	if err == nil {
		err = checkSandboxLimits(command, target, t.job.Options.NoSandbox)
	}
	if err == nil {
		err = checkOutputs(command, inputFiles("the server's command", target.Dir, target.Command...)...)
	}
	if err == nil {
		err = t.remote.apply(command, &target, &t.job.Options)
	}
	return target, err
}

// misplaced explains a target given with no flag. It does not repeat the
// argument, which may hold a secret.
func misplaced(arg string) error {
	switch {
	case arg == "auto" || arg == "require":
		return errors.New("the sandbox's mode is joined to its flag; write --sandbox=" + arg)
	case strings.Contains(arg, "://"):
		return errors.New("an address goes after --url")
	case strings.HasPrefix(filepath.Ext(arg), ".json"), filepath.Ext(arg) == ".lock":
		return errors.New("a saved file goes after --file")
	}
	return errors.New("unexpected argument; a server's command goes last, after --, as in: -- node server.js")
}

func readEnv(settings []string) (map[string]string, error) {
	env := map[string]string{}
	for _, setting := range settings {
		name, value, given := strings.Cut(setting, "=")
		if name == "" {
			return nil, errors.New("--env takes NAME or NAME=VALUE")
		}
		if !given {
			if value, given = os.LookupEnv(name); !given {
				return nil, unsetVariable("--env", name)
			}
		}
		env[name] = value
	}
	return env, nil
}

func readHeaders(settings []string) (http.Header, error) {
	header := http.Header{}
	for _, setting := range settings {
		name, variable, _ := strings.Cut(setting, "=")
		if name == "" || variable == "" || strings.ContainsAny(name, ": ") {
			return nil, errors.New("--header-env takes HEADER=VAR, where the variable VAR holds the header's value")
		}
		value := strings.TrimSpace(os.Getenv(variable))
		if value == "" {
			return nil, unsetVariable("--header-env", variable)
		}
		header.Add(name, value)
	}
	return header, nil
}

// unsetVariable repeats the name only if it looks like one. A user may have
// written the secret itself in its place.
func unsetVariable(flag, name string) error {
	if _, shaped := secret.Shape(name); shaped || strings.ContainsAny(name, " .-/+") || len(name) >= 20 && name != strings.ToUpper(name) {
		return fmt.Errorf("%s takes the name of a variable, not its value, and no variable of that name is set", flag)
	}
	return fmt.Errorf("%s: the variable %s is not set", flag, name)
}

// tellIfUnconfined is for a command that writes no report, where this would stand.
func tellIfUnconfined(command *cobra.Command, rec *record.Record) {
	if notice := judge.Notice(rec); notice != "" {
		complain(command.ErrOrStderr(), notice)
	}
}
