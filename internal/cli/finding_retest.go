package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	findings "github.com/mcpwitness/mcpwitness/internal/command/finding"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/record"
)

// testerFlags say how to make the fresh runs that stages need.
type testerFlags struct {
	audit     targetFlags
	probeFile string
}

func (f *testerFlags) declare(command *cobra.Command) {
	command.Flags().StringVar(&f.probeFile, "probe-file", "", "run a finding's probe from the probe file `FILE`")
	f.audit.declare(command)
	f.audit.declareChecks(command)
	limitFlags(command, &f.audit.job.Options.Limits)
}

// takeCommand takes the words after --.
func (f *testerFlags) takeCommand(words []string) error {
	switch {
	case len(words) == 0:
	case f.audit.command != "":
		return errors.New("more than one target; give --command or a command after --, not both")
	default:
		f.audit.command, f.audit.args = words[0], words[1:]
	}
	return nil
}

func (f *testerFlags) hasTarget(command *cobra.Command) bool {
	return f.audit.command != "" || slices.ContainsFunc([]string{"url", "file", "config", "target"}, command.Flags().Changed)
}

// prepare readies a tester for the probe file, if there is one, and for audits if asked to.
func (f *testerFlags) prepare(command *cobra.Command, tester *findings.Tester, audits bool) error {
	tester.Seen = func(rec *record.Record) { tellIfUnconfined(command, rec) }
	if tester.Probes.Path = f.probeFile; f.probeFile != "" {
		forProbes := f.audit
		if err := forProbes.resolveProbes(command, &tester.Probes); err != nil {
			return err
		}
		tester.ProbeAs = &forProbes.job
	}
	if !audits {
		return nil
	}
	tester.Audit = &f.audit.job
	return f.audit.resolve(command, nil)
}

// testFlags serve the two stages that ask whether a finding is there.
type testFlags struct {
	moveFlags
	testerFlags
}

func newFindingTest(step triage.Step) *cobra.Command {
	flags := &testFlags{moveFlags: moveFlags{move: triage.Move{Step: step}}}
	command := &cobra.Command{
		Use:   "reproduce [flags] DIR ID [TARGET...]",
		Short: "Stage 1: see a finding again, on a clean fixture",
		Example: `  mcpwitness finding reproduce evidence F1 -- node server.js
  mcpwitness finding reproduce evidence F2 --probe-file harness/races.yaml
  mcpwitness finding reproduce evidence F3 --outcome present \
      --note 'Two overlapping calls, one label left'`,
	}
	if step == triage.Retest {
		command = &cobra.Command{
			Use:   "retest [flags] DIR ID [TARGET...]",
			Short: "Stage 3: test the audited release, and the latest build",
			Example: `  mcpwitness finding retest evidence F1 --build audited \
      -- npx -y some-server@1.2.0
  mcpwitness finding retest evidence F1 --build latest \
      -- node checkout/server.js
  mcpwitness finding retest evidence F2 --build latest \
      --probe-file harness/races.yaml -- node checkout/server.js
  mcpwitness finding retest evidence F3 --build latest --outcome absent \
      --digest 4f1c2ab --note 'Both labels kept'`,
		}
		choiceFlag(command, &flags.move.Build, "build", "which `BUILD` this is", triage.Audited, triage.Latest)
	}
	command.Long = command.Short + `.

For an audit's finding give a TARGET. For a probe's give --probe-file, and a
command or --url to test another server than the file's. That makes a fresh run
in the ledger, from which the outcome and the digest are read; --run takes one
that you have made since. With none of these, a probe's own re-run counts as its
reproduction. For any other finding, say what you saw with --outcome. A finding
that is absent stops here.

` + targetHelp
	command.Args = argsAsUsed
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) > 2 && command.ArgsLenAtDash() != 2 {
			return misplaced(args[2])
		}
		if err := flags.takeCommand(args[2:]); err != nil {
			return err
		}
		return onFinding(flags.run)(command, args)
	}
	set := command.Flags()
	set.StringVar(&flags.move.Run, "run", "", "read the outcome from the run with this `ID`, or from the last")
	choiceFlag(command, &flags.move.Outcome, "outcome", "the `OUTCOME` of your own test", step.Outcomes()...)
	set.StringVar(&flags.move.Target.Digest, "digest", "", "the `DIGEST` or commit of the build that you tested yourself; the start of one in the ledger will do")
	flags.testerFlags.declare(command)
	flags.moveFlags.declare(command)
	return command
}

func (f *testFlags) run(command *cobra.Command, finding subject) (err error) {
	f.screen.MaxBytes = f.audit.job.Options.Limits.FileBytes
	byHand, fresh := f.move.Outcome != "", f.hasTarget(command) || f.probeFile != ""
	ways := countTrue(fresh, f.move.Run != "", byHand)
	byRerun := ways == 0 && f.move.Step == triage.Reproduce && finding.FromProbe()
	switch {
	case f.move.Step == triage.Retest && f.move.Build == "":
		return errors.New("say which build this is, with --build audited or --build latest; the stage needs both")
	case ways != 1 && !byRerun:
		return errors.New("give one of a TARGET to audit, --probe-file, --run and --outcome")
	case !byHand && f.move.Target.Digest != "":
		return errors.New("--digest goes with --outcome; a run records its own")
	case !byHand && finding.Claim.Source == nil:
		return fmt.Errorf("%s was written by hand, so no run can judge it; say what you saw with --outcome and --note", finding.ID)
	case fresh && f.probeFile == "" && finding.FromProbe():
		return fmt.Errorf("%s was found by a probe; give its file with --probe-file", finding.ID)
	case f.probeFile != "" && !finding.FromProbe():
		return fmt.Errorf("%s was found by an audit; give a TARGET", finding.ID)
	}
	if err := finding.board.CheckWork(finding.Finding, f.move.Step, f.move.Build); err != nil {
		return err
	}
	switch {
	case byRerun:
		f.move, err = finding.board.Rerun(finding.book, finding.Finding, f.move)
	case !byHand:
		err = f.readRun(command, finding, fresh)
	default:
		f.move, err = finding.board.Stated(finding.Finding, f.move)
	}
	if err != nil {
		return err
	}
	return f.record(command, finding)
}

// readRun takes the outcome from a run, which it first makes if that is to be fresh.
func (f *testFlags) readRun(command *cobra.Command, finding subject, fresh bool) (err error) {
	if fresh {
		if f.move.Run, err = f.makeRun(command, finding); err != nil {
			return err
		}
	}
	board, err := triage.Read(command.Context(), finding.book)
	if err == nil {
		f.move, err = board.Judge(finding.book, finding.Finding, f.move)
	}
	return err
}

func (f *testFlags) makeRun(command *cobra.Command, finding subject) (string, error) {
	var tester findings.Tester
	var probes []string
	var other findings.Server
	if finding.FromProbe() {
		if probes, other.URL = []string{finding.Claim.Source.Probe}, f.audit.url; f.audit.command != "" {
			other.Command = append([]string{f.audit.command}, f.audit.args...)
		}
		if err := refuseFlags(command, "does not go with --probe-file, which takes only another command or --url", "file", "config", "server", "target", "env", "header-env"); err != nil {
			return "", err
		}
	}
	if err := f.prepare(command, &tester, !finding.FromProbe()); err != nil {
		return "", err
	}
	return tester.Run(command.Context(), finding.book.Dir(), f.move.Step, probes, other)
}

func countTrue(conditions ...bool) (count int) {
	for _, holds := range conditions {
		if holds {
			count++
		}
	}
	return count
}
