package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcpwitness/mcpwitness/internal/base/interrupt"
	"github.com/mcpwitness/mcpwitness/internal/command/lock"
	lockfile "github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

type lockFlags struct {
	targetFlags
	output   outputFlags
	revision lock.Job
	review   bool
	grants   map[lockfile.Access]*[]string
	restrict []string
	check    bool
	// changes says how --check shows them.
	changes outputFlags
}

func newLock() *cobra.Command {
	var f lockFlags
	command := &cobra.Command{
		Use:   "lock [flags] TARGET",
		Short: "Pin a server, approve its tools and grant what they need",
		Long: `Lock audits a server and writes all that it shows, with your decisions, to one
file. audit --baseline enforces that file in CI, and proxy --baseline at run
time.

Tools need approval, and so do prompts and resource templates that take
arguments. Nothing is approved until you say so. Locking again keeps the
decisions about what did not change. With no target, only the decisions in the
file are changed.

Grants say what proxy --sandbox lets the server reach, read and change. --review
proposes the least that it was seen to need. Last, lock prints on stdout the
entry to paste into your client's configuration.

--check is the quick gate for CI: it lists, calls nothing, and shows what
differs from the lock. A new version number alone is no difference.

` + targetHelp,
		Example: `  mcpwitness lock --review -- node server.js
  mcpwitness lock --approve read_note,list_notes -o notes.lock -- node server.js
  mcpwitness lock --waive secret/canary:get_env --reason "not approved" \
      --expires 2030-06-30 -- node server.js
  mcpwitness lock --grant-write ~/notes --restrict write_note=short.json
  mcpwitness lock --revoke delete_note
  mcpwitness lock --check -- node server.js`,
		RunE: f.run,
	}
	flags := command.Flags()
	flags.StringVarP(&f.output.path, "output", "o", "mcpwitness.lock", "the lock `FILE`, also called --baseline; - is stdout")
	// As a second name, it is also what a target's baseline key sets.
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "baseline" {
			name = "output"
		}
		return pflag.NormalizedName(name)
	})
	flags.BoolVar(&f.review, "review", false, "ask about each tool and finding, with its text in view")
	flags.StringSliceVar(&f.revision.Decisions.Approve, "approve", nil, "allow the tool `NAME`, or prompt:NAME, or template:URI (repeatable)")
	flags.BoolVar(&f.revision.Decisions.ApproveAll, "approve-all", false, "allow all that is listed today, but for what is given to --revoke")
	flags.StringSliceVar(&f.revision.Decisions.Revoke, "revoke", nil, "stop allowing `NAME` (repeatable)")
	flags.StringArrayVar(&f.revision.Decisions.Waive, "waive", nil, "accept a `FINDING`: its fingerprint, RULE:TOOL or RULE (repeatable)")
	flags.StringVar(&f.revision.Decisions.Terms.Reason, "reason", "", "the `TEXT` that says why it is waived")
	flags.StringVar(&f.revision.Decisions.Terms.Expires, "expires", "", "the waiver's last `DAY`, as YYYY-MM-DD")
	flags.StringArrayVar(&f.revision.Decisions.Unwaive, "unwaive", nil, "remove the waiver of a `FINDING` (repeatable)")
	f.grants = map[lockfile.Access]*[]string{
		lockfile.HostAccess:  flags.StringSlice("grant-host", nil, "under proxy --sandbox, let the server reach `HOST[:PORT]` and its subdomains (repeatable)"),
		lockfile.ReadAccess:  flags.StringArray("grant-read", nil, "under proxy --sandbox, let the server read `DIR`, or one file (repeatable)"),
		lockfile.WriteAccess: flags.StringArray("grant-write", nil, "under proxy --sandbox, let the server read and change `DIR` (repeatable)"),
	}
	flags.StringArrayVar(&f.revision.Decisions.Ungrant, "ungrant", nil, "take away the grant of a host or a path, given as `WHAT` (repeatable)")
	flags.StringArrayVar(&f.restrict, "restrict", nil, "have a tool's arguments also satisfy a JSON Schema: `TOOL=FILE` (repeatable)")
	flags.StringArrayVar(&f.revision.Decisions.Unrestrict, "unrestrict", nil, "remove the restriction of `TOOL` (repeatable)")
	flags.BoolVar(&f.revision.Fresh, "fresh", false, "replace the lock, even a damaged one, and keep none of its decisions")
	flags.BoolVar(&f.revision.Prune, "prune", false, "accept a listing that lacks most of what was locked, and drop the decisions about that")
	f.declareCheck(command)
	ledgerFlag(command, &f.job.Ledger)
	f.declare(command)
	f.declareForAudit(command)
	flags.Lookup("fail-on").Usage = "list the findings of this `SEVERITY` or above as still to be decided"
	flags.Lookup("min-exercised").Hidden = true // a lock is written however far the calls got, and the summary says how far
	limitFlags(command, &f.job.Options.Limits)
	return command
}

func (f *lockFlags) run(command *cobra.Command, args []string) error {
	if f.check {
		return f.runCheck(command, args)
	} else if f.changes.json || command.Flags().Changed("format") {
		return errors.New("a lock has one format; --format and --json are for --check")
	}
	ctx, stderr := command.Context(), command.ErrOrStderr()
	f.revision.Now = time.Now()
	if f.review && f.file == "-" {
		return errors.New("--review reads your answers from stdin, so --file cannot")
	}
	if err := cmp.Or(f.resolve(command, args), f.readLimits(), f.revision.Decisions.Check(f.revision.Now)); err != nil {
		return err
	}
	if f.revision.Path = f.output.path; f.review {
		f.revision.Review = &lockfile.Review{In: interrupt.Reader(ctx, command.InOrStdin()), Out: stderr, Color: wantsColor(stderr)}
	}
	origin := lock.Origin{Target: f.job.Target, Sandbox: f.job.Options.Sandbox, Configured: f.entry}
	draft, unfinished := f.revision.Run(ctx, &f.job)
	if draft == nil {
		return unfinished
	}
	if f.output.path == "-" {
		if err := f.output.write(command, draft.Write); err != nil {
			return errors.Join(err, unfinished)
		}
	}
	page := &display.Page{Color: wantsColor(stderr)}
	f.revision.Summarize(page, draft, origin.Target)
	entry := new(lock.Entry)
	if f.output.path != "-" && (len(origin.Target.Command) > 0 || origin.Target.URL != "") {
		var err error
		if entry, err = f.revision.Entry(draft.Lock, origin); err != nil {
			entry, unfinished = new(lock.Entry), errors.Join(unfinished, fmt.Errorf("cannot write the client's entry: %w", err))
		} else {
			page.Item(0, "\nTo enforce it, put this entry in your client's configuration%s:", strings.Join(append([]string{""}, entry.Remarks...), "; "))
		}
	}
	_, _ = page.WriteTo(stderr) // the lock is written, and there is nowhere left to complain
	_, err := io.WriteString(command.OutOrStdout(), entry.Text)
	return errors.Join(unfinished, err)
}

// readLimits turns the flags for grants and restrictions into decisions.
func (f *lockFlags) readLimits() error {
	decisions := &f.revision.Decisions
	for _, access := range slices.Sorted(maps.Keys(f.grants)) {
		for _, typed := range *f.grants[access] {
			grant, err := lock.ParseGrant(access, typed)
			if err != nil {
				return err
			}
			decisions.Grant = append(decisions.Grant, grant)
		}
	}
	for _, value := range f.restrict {
		restriction, err := lock.ReadRestriction(value)
		if err != nil {
			return err
		}
		decisions.Restrict = append(decisions.Restrict, restriction)
	}
	return nil
}
