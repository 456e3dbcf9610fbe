package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/command/audit"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/report"
)

// destination is a format and the file that it goes to.
type destination struct {
	format format
	path   string
}

// declareFormats adds the flags of a command that writes any formats in one run.
func (o *outputFlags) declareFormats(command *cobra.Command, formats ...format) {
	o.declare(command, formats...)
	var names, prefixes []string
	for _, choice := range formats {
		names, prefixes = append(names, string(choice)), append(prefixes, string(choice)+"=")
	}
	command.Flags().Var(parsed[[]destination]{&o.extra, "FORMAT=FILE", func(text string) ([]destination, error) {
		name, path, _ := strings.Cut(text, "=")
		if name = strings.ToLower(name); path == "" || !slices.Contains(names, name) {
			return nil, fmt.Errorf("use FORMAT=FILE, such as html=report.html, with one of %s", strings.Join(names, ", "))
		}
		return append(o.extra, destination{format(name), path}), nil
	}, func([]destination) string { return "" }}, "report", "also write this format to this file (repeatable)")
	_ = command.RegisterFlagCompletionFunc("report", cobra.FixedCompletions(prefixes, cobra.ShellCompDirectiveNoSpace)) // the flag exists
}

func reportFormats() []format {
	return []format{textFormat, jsonFormat, sarifFormat, junitFormat, markdownFormat, htmlFormat, sbomFormat}
}

// declareForReport adds the flags of a command that writes a report.
func (o *outputFlags) declareForReport(command *cobra.Command) {
	o.declareFormats(command, reportFormats()...)
	command.Flags().StringVar(&o.location, "sarif-location", "", "place SARIF results in the repository's `FILE` (the default is the target's own)")
	command.Flags().BoolVarP(&o.verbose, "verbose", "v", false, "show low and info findings too, and every repeat")
}

// checkExtra refuses a --sarif-location that is no file, and a second use of stdout.
func (o *outputFlags) checkExtra() error {
	if info, err := os.Stat(o.location); o.location != "" && (err != nil || info.IsDir()) {
		return fmt.Errorf("--sarif-location: there is no file %s", o.location)
	}
	stdoutTaken := cmp.Or(o.path, "-") == "-"
	for _, extra := range o.extra {
		if extra.path == "-" && stdoutTaken {
			return fmt.Errorf("--report %s needs a file, because stdout is in use; --format chooses what goes there", extra.format)
		}
		stdoutTaken = stdoutTaken || extra.path == "-"
	}
	return nil
}

// paths returns the files that the command writes its output to.
func (o *outputFlags) paths() []string {
	paths := []string{o.path}
	for _, extra := range o.extra {
		paths = append(paths, extra.path)
	}
	return paths
}

// writeEach writes every format that was asked for, even after one has failed.
// Files come first, since a closed pipe on stdout ends the process.
func (o *outputFlags) writeEach(command *cobra.Command, render func(io.Writer, format) error) error {
	var failures []error
	for _, to := range append(slices.Clip(o.extra), destination{o.format, o.path}) {
		one := outputFlags{path: to.path}
		failures = append(failures, one.writeShareable(command, func(out io.Writer) error { return render(out, to.format) }))
	}
	return errors.Join(failures...)
}

// wants reports whether any output is in a format.
func (o *outputFlags) wants(chosen format) bool {
	return o.format == chosen || slices.ContainsFunc(o.extra, func(to destination) bool { return to.format == chosen })
}

// writeFigures writes a result as text, JSON or HTML. A command that refuses HTML
// gives nil for it.
func (o *outputFlags) writeFigures(command *cobra.Command, value any, asText, asHTML func(io.Writer) error) error {
	return o.writeEach(command, func(out io.Writer, chosen format) error {
		switch chosen {
		case jsonFormat:
			return display.JSON(out, value)
		case htmlFormat:
			return asHTML(out)
		default:
			return asText(out)
		}
	})
}

// writable has the formats that a report and a scan write alike.
type writable interface {
	WriteText(io.Writer, report.TextOptions) error
	WriteJSON(io.Writer) error
	WriteSARIF(io.Writer, report.SARIFOptions) error
	WriteJUnit(io.Writer) error
	WriteMarkdown(io.Writer) error
	WriteCycloneDX(io.Writer) error
}

func (o *outputFlags) writeResult(command *cobra.Command, value writable, place func() report.SARIFOptions, asHTML func(io.Writer) error) error {
	return o.writeEach(command, func(out io.Writer, chosen format) error {
		switch chosen {
		case jsonFormat:
			return value.WriteJSON(out)
		case sarifFormat:
			return value.WriteSARIF(out, place())
		case junitFormat:
			return value.WriteJUnit(out)
		case markdownFormat:
			return value.WriteMarkdown(out)
		case sbomFormat:
			return value.WriteCycloneDX(out)
		case htmlFormat:
			return asHTML(out)
		default:
			return value.WriteText(out, report.TextOptions{Color: wantsColor(out), Verbose: o.verbose})
		}
	})
}

// writeReport writes an audit's result, if there is one, and turns its verdict into
// the exit status unless something was left unfinished.
func (o *outputFlags) writeReport(command *cobra.Command, result *audit.Result, unfinished error, target mcpwitness.Target, hints mcpwitness.SourceHints) error {
	if result == nil {
		return unfinished
	}
	hints.File = o.location
	err := o.writeResult(command, result.Report, func() report.SARIFOptions { return mcpwitness.LocateSource(target, hints) },
		func(out io.Writer) error {
			return result.Report.WriteHTML(out, report.HTMLOptions{Record: result.Record})
		})
	if result.Warning != "" {
		complain(command.ErrOrStderr(), result.Warning)
	}
	return cmp.Or(errors.Join(err, unfinished), verdictError(result.Report.Verdict))
}

func (o *outputFlags) writeScan(command *cobra.Command, scanned *report.Scan) error {
	inRepository := func() report.SARIFOptions {
		return mcpwitness.LocateSource(mcpwitness.Target{}, mcpwitness.SourceHints{})
	}
	return o.writeResult(command, scanned, inRepository, scanned.WriteHTML)
}
