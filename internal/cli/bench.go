package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/command/bench"
	"github.com/mcpwitness/mcpwitness/rule"
)

type benchFlags struct {
	adapters  []string
	noBuiltin bool
	ruleMap   string
	caseID    string
	jobs      int
	limits    limit.Limits
	output    outputFlags
}

func newBench() *cobra.Command {
	flags := benchFlags{jobs: runtime.GOMAXPROCS(0), limits: limit.Limits{}.OrDefault()}
	command := &cobra.Command{
		Use:   "bench [flags] CORPUS...",
		Short: "Score any detector on a labelled corpus",
		Long: `Bench scores the built-in rules, and any program that an adapter file
describes, on labelled cases. A CORPUS is a JSON Lines file, a case file or a
folder of either. docs/bench.md describes cases and adapters.

An adapter's program runs on this machine, unconfined, once for each case.

Exit status: 0 every detector gave a verdict on every case; 1 otherwise.`,
		Example: `  mcpwitness bench cases.jsonl
  mcpwitness bench cases/ --adapter scanner.yaml --json
  mcpwitness bench cases/ --adapter scanner.yaml --case notes/3`,
		RunE: flags.run,
	}
	set := command.Flags()
	set.StringArrayVar(&flags.adapters, "adapter", nil, "also score the program that `FILE` describes (repeatable)")
	set.StringVar(&flags.ruleMap, "rule-map", "", "translate the built-in rules' ids into the corpus's names, as `FILE` says")
	set.BoolVar(&flags.noBuiltin, "no-builtin", false, "score only the adapters")
	set.StringVar(&flags.caseID, "case", "", "stage the case with this `ID`, and show each command and its raw output")
	set.Var(countValue(&flags.jobs), "jobs", "how many cases to run at once")
	set.BoolVarP(&flags.output.verbose, "verbose", "v", false, "add the scores by source, kind and rule, and list every mistake")
	set.Var(sizeValue(&flags.limits.FileBytes), limit.FileFlag, "limit on one input file")
	set.Var(countValue(&flags.limits.Depth), limit.DepthFlag, "limit on the nesting of a fixture, for the built-in rules")
	set.Var(countValue(&flags.limits.Tools), limit.ToolsFlag, "limit on the tools of a fixture, for the built-in rules")
	flags.output.declareFormats(command, textFormat, jsonFormat, htmlFormat)
	return command
}

func (f *benchFlags) run(command *cobra.Command, paths []string) error {
	if err := cmp.Or(f.check(paths), f.output.check(command)); err != nil {
		return err
	}
	// Scoring makes much garbage and keeps little; the memory limit still holds.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	if !f.noBuiltin {
		go bench.PrepareBuiltin()
	}
	corpus, err := bench.Load(paths, f.limits)
	if err != nil {
		return err
	}
	corpus.Claim(append([]string{f.ruleMap}, f.adapters...)...)
	detectors, err := f.detectors(corpus)
	if err != nil {
		return err
	}
	if command.Flags().Changed("case") {
		return f.inspect(command, corpus, detectors)
	}
	line := progress{stderr: command.ErrOrStderr()}
	result, err := bench.Run(command.Context(), corpus, detectors, f.jobs, line.show)
	line.clear()
	if err != nil {
		return err
	}
	noteLeftovers(command.ErrOrStderr(), result.Leftovers)
	if err := f.output.writeFigures(command, result, func(out io.Writer) error { return result.WriteText(out, f.output.verbose) }, result.WriteHTML); err != nil {
		return err
	}
	if !result.Complete() {
		return errors.New("some cases got no verdict and are in no score; see why with --case ID")
	}
	return nil
}

func noteLeftovers(stderr io.Writer, leftovers []error) {
	for _, err := range leftovers {
		fmt.Fprintln(stderr, "mcpwitness: a temporary folder is left behind; remove it by hand:", rule.Visible(err.Error()))
	}
}

func (f *benchFlags) check(paths []string) error {
	switch {
	case len(paths) == 0:
		return errors.New("name a corpus: a JSON Lines file, a case file or a folder of either")
	case f.caseID != "" && f.output.wants(htmlFormat):
		return errors.New("--case shows raw output, as text or JSON; HTML is for the scores")
	case f.noBuiltin && f.ruleMap != "":
		return errors.New("--rule-map is for the built-in rules; an adapter has its own, under rules")
	case f.noBuiltin && len(f.adapters) == 0:
		return errors.New("--no-builtin leaves nothing to score; add --adapter FILE")
	}
	return nil
}

func (f *benchFlags) detectors(corpus *bench.Corpus) ([]bench.Detector, error) {
	var detectors []bench.Detector
	var ruleMap bench.Vocabulary
	if f.ruleMap != "" {
		var err error
		if ruleMap, err = bench.ReadRuleMap(f.ruleMap); err != nil {
			return nil, err
		}
	}
	if !f.noBuiltin {
		detectors = append(detectors, bench.NewBuiltin(corpus, ruleMap, f.limits))
	}
	for _, path := range f.adapters {
		adapter, err := bench.LoadAdapter(path)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(detectors, func(other bench.Detector) bool { return other.Name() == adapter.Name() }) {
			return nil, fmt.Errorf("%s: another detector is already named %q; give this one its own name", path, adapter.Name())
		}
		detectors = append(detectors, adapter)
	}
	return detectors, nil
}

func (f *benchFlags) inspect(command *cobra.Command, corpus *bench.Corpus, detectors []bench.Detector) error {
	chosen, err := corpus.Find(f.caseID)
	if err != nil {
		return err
	}
	inspection := bench.Inspect(command.Context(), chosen, detectors)
	noteLeftovers(command.ErrOrStderr(), inspection.Leftovers)
	if err := f.output.writeFigures(command, inspection, inspection.WriteText, nil); err != nil {
		return err
	}
	if !inspection.Complete() {
		return errors.New("a detector gave no verdict")
	}
	return nil
}
