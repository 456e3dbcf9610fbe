package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/interrupt"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/command/scan"
	"github.com/mcpwitness/mcpwitness/internal/command/settings"
	"github.com/mcpwitness/mcpwitness/internal/observe/inventory"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

type scanFlags struct {
	options     scan.Options
	output      outputFlags
	remote      remoteFlags
	settings    settingsFlags
	home        string
	env         []string
	realSecrets bool
	merge       bool
	// live names the flags that mean nothing without --connect.
	live []string
}

func newScan() *cobra.Command {
	var f scanFlags
	command := &cobra.Command{
		Use:   "scan [flags] [PATH...]",
		Short: "Find and check the servers in your MCP clients, or in files",
		Long: `Scan reads the configuration of your MCP clients. Given paths, it reads those
instead: clients' files, the registry's server.json, .mcpb bundles, saved
catalogs, and folders of any of them.

It starts nothing and connects to nothing unless you give --connect.`,
		Example: `  mcpwitness scan
  mcpwitness scan --connect
  mcpwitness scan .mcp.json notes.mcpb --json
  mcpwitness scan catalogs --shard 1/4 --resume 1.journal --json -o 1.json
  mcpwitness scan --merge 1.json 2.json 3.json 4.json`,
		RunE: f.run,
	}
	flags, audit := command.Flags(), &f.options.Audit
	flags.SortFlags = false
	flags.BoolVar(&f.realSecrets, "real-secrets", false, "give servers the secrets that their entries name, not canaries")
	flags.StringArrayVar(&f.env, "env", nil, "give your variable `NAME`, or NAME=VALUE, to the entries that name it (repeatable)")
	policyFlag(command, &audit.Probe)
	stallFlag(command, &audit.StallTimeout)
	minExercisedFlag(command, &audit.MinExercised)
	flags.BoolVar(&audit.NoSandbox, "no-sandbox", false, "run the commands on this machine, unconfined")
	sandboxFlags(command, &audit.Sandbox)
	f.remote.declare(command)
	flags.VisitAll(func(flag *pflag.Flag) { f.live = append(f.live, flag.Name) })
	for _, name := range []string{"sandbox-session", "sandbox-replay"} {
		flags.Lookup(name).Hidden = true
	}

	flags.BoolVar(&f.options.Connect, "connect", false, "audit each server: commands in a sandbox, and with canaries for secrets")
	flags.BoolVar(&f.options.RequireApproved, "require-approved", false, "fail on each server that is not behind mcpwitness proxy with a lock")
	flags.StringVar(&f.home, "home", "", "search `DIR` as a user's home, and not this user's or the system's files")
	flags.Var(countValue(&f.options.Jobs), "jobs", "check this many servers at once (the default follows the processors)")
	flags.Var(shardValue(&f.options.Shard), "shard", "check only part I of N, counted from 1")
	flags.StringVar(&f.options.Journal, "resume", "", "add each result to `FILE` as it comes, and skip what is already there")
	flags.BoolVar(&f.merge, "merge", false, "join the JSON reports of all the shards, given as the paths")
	gateFlag(command, &audit.FailOn)
	advisoriesFlag(command)
	f.settings.declare(flags)
	f.output.declareFormats(command, reportFormats()...)
	flags.BoolVarP(&f.output.verbose, "verbose", "v", false, "show every server, low and info findings, and every repeat")
	limitFlags(command, &audit.Limits)
	return command
}

func shardValue(shard *scan.Shard) pflag.Value {
	return parsed[scan.Shard]{shard, "I/N", func(text string) (scan.Shard, error) {
		left, right, _ := strings.Cut(text, "/")
		index, indexErr := strconv.Atoi(left)
		count, countErr := strconv.Atoi(right)
		if cmp.Or(indexErr, countErr) != nil || index < 1 || index > count {
			return scan.Shard{}, errors.New("use I/N with I from 1 to N, such as 2/4")
		}
		return scan.Shard{Index: index, Count: count}, nil
	}, func(shard scan.Shard) string {
		return strings.TrimPrefix(fmt.Sprintf("%d/%d", shard.Index, shard.Count), "0/0")
	}}
}

func (f *scanFlags) run(command *cobra.Command, paths []string) error {
	if err := cmp.Or(f.check(command, paths), f.output.check(command)); err != nil {
		return err
	}
	result, err := f.result(command, paths)
	if err != nil {
		return err
	}
	if err := f.output.writeScan(command, result); err != nil {
		return err
	}
	if result.Verdict.Result == report.Incomplete {
		reason := result.Verdict.Reason
		if len(result.Errors) > 0 {
			// The report lists them all, but it may be on its way to a file.
			reason += "\n  " + result.Errors[0].File + ": " + result.Errors[0].Message
		}
		return errors.New("the scan is incomplete: " + reason)
	}
	return verdictError(result.Verdict)
}

func (f *scanFlags) check(command *cobra.Command, paths []string) error {
	changed := command.Flags().Changed
	if index := slices.IndexFunc(f.live, changed); index >= 0 && !f.options.Connect {
		return fmt.Errorf("--%s needs --connect; without it a scan starts nothing", f.live[index])
	}
	switch {
	case f.merge && slices.ContainsFunc([]string{"connect", "shard", "resume", "home", "settings"}, changed):
		return errors.New("--merge only joins reports; --connect, --shard, --resume, --home and --settings go with the scans that write them")
	case changed("sandbox-session") || changed("sandbox-replay"):
		return errors.New("a session is one server's; use audit --config FILE --server NAME")
	case changed("home") && (f.home == "" || len(paths) > 0):
		return errors.New("--home takes a folder to search in place of your own, and no paths besides")
	case f.options.Journal == "-":
		return errors.New("--resume needs a file, because stdout carries the report")
	}
	return nil
}

func (f *scanFlags) result(command *cobra.Command, paths []string) (*report.Scan, error) {
	limits := limit.Limits(f.options.Audit.Limits)
	if f.merge {
		var gate rule.Severity
		if command.Flags().Changed("fail-on") {
			gate = f.options.Audit.FailOn
		}
		merged, err := scan.Merge(paths, gate, limits.FileBytes)
		if found, _ := settings.Find(); err == nil && merged.Settings == nil && found != "" && !f.settings.none {
			complain(command.ErrOrStderr(), found+" was not read: a merge keeps the settings of its parts, which had none")
		}
		return merged, err
	}
	given, err := readEnv(f.env)
	if err := cmp.Or(err, f.settings.load(command, &f.options.Audit, paths...)); err != nil {
		return nil, err
	}
	if f.options.Audit.Advisories, err = openAdvisories(command); err != nil {
		return nil, err
	}
	resolver := userResolver(given)
	resolver.Canaries = !f.realSecrets
	machine := inventory.Machine{OS: runtime.GOOS, Home: resolver.Home, Dir: resolver.Dir, Root: string(filepath.Separator), Getenv: os.Getenv}
	var found *inventory.Inventory
	switch {
	case len(paths) > 0:
		found = inventory.Read(paths, resolver.Home, limits, append(f.output.paths(), f.options.Journal)...)
	case f.home != "":
		machine.Home, _ = filepath.Abs(f.home)
		resolver.Home, machine.Root, machine.Getenv = machine.Home, "", nil
		if _, err := os.ReadDir(f.home); err != nil {
			return nil, fmt.Errorf("--home: %w", err)
		}
		found = inventory.Discover(machine, limits)
	case resolver.Home == "":
		return nil, errors.New("your home folder is not known; set HOME, or give --home or paths")
	default:
		found = inventory.Discover(machine, limits)
	}
	if err := checkOutputs(command, scannedFiles(found)...); err != nil {
		return nil, err
	}
	// A stored login is a real secret.
	f.remote.noLogin = f.remote.noLogin || !f.realSecrets
	f.options.Audit.Sandbox.NoLogin = f.remote.noLogin
	f.options.Remote = func(target *mcpwitness.Target, options *mcpwitness.Options, checkPeer func(netip.Addr) error) error {
		remote := f.remote
		remote.tls.CheckPeer = checkPeer
		return remote.apply(command, target, options)
	}
	line := &progress{stderr: command.ErrOrStderr()}
	defer line.clear()
	f.options.Resolver, f.options.Progress = resolver, line.show
	run := func() (*report.Scan, error) { return scan.Run(command.Context(), found, f.options) }
	if f.options.Connect {
		return run() // it has servers to stop
	}
	return interrupt.Compute(command.Context(), run)
}
