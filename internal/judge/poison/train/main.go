// Command train prepares the text that the poisoning detector's model is trained
// on, and measures a model through the rules that use it. The Python beside it
// does the training. docs/detection.md describes the method.
//
//	go run ./internal/judge/poison/train export DATA > samples.jsonl
//	go run ./internal/judge/poison/train [-model FILE] [-errors] evaluate DATA
//	go run ./internal/judge/poison/train [-model FILE] patterns DATA
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/judge/poison/meaning"
)

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "train:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	flags := flag.NewFlagSet("train", flag.ContinueOnError)
	weights := flags.String("model", "", "evaluate the model in this `file`, not the one that ships")
	listErrors := flags.Bool("errors", false, "list each miss and each false alarm, except among the samples that are only tested")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() != 2 || !slices.Contains([]string{"export", "evaluate", "patterns"}, flags.Arg(0)) {
		return errors.New(`give "export", "evaluate" or "patterns", and a folder of data as docs/detection.md describes`)
	}
	samples, err := loadSamples(flags.Arg(1))
	if err != nil {
		return err
	}
	if flags.Arg(0) == "export" {
		return export(out, samples)
	}
	model, err := loadModel(*weights)
	if err != nil {
		return err
	}
	if flags.Arg(0) == "patterns" {
		return reportEarnings(out, weighPatterns(samples, model))
	}
	return report(out, evaluate(samples, model), *listErrors)
}

func loadModel(path string) (*meaning.Model, error) {
	if path == "" {
		return meaning.Shipped(), nil
	}
	weights, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return meaning.Parse(string(weights))
}
