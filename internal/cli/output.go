package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/interrupt"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/report"
)

type format string

const (
	textFormat     format = "text"
	jsonFormat     format = "json"
	sarifFormat    format = "sarif"
	junitFormat    format = "junit"
	markdownFormat format = "markdown"
	sbomFormat     format = "cyclonedx"
	htmlFormat     format = "html"
)

// outputFlags say in which format a command's data goes where.
type outputFlags struct {
	format  format
	formats []format
	json    bool
	path    string
	verbose bool
	// extra holds each --report, and location the --sarif-location.
	extra    []destination
	location string
}

// declare adds the flags. The first format is the default.
func (o *outputFlags) declare(command *cobra.Command, formats ...format) {
	o.format, o.formats = formats[0], formats
	choiceFlag(command, &o.format, "format", "output `FORMAT`", formats...)
	command.Flags().BoolVar(&o.json, "json", false, "the same as --format json")
	command.Flags().StringVarP(&o.path, "output", "o", "", "write to `FILE` instead of stdout")
}

// check settles the format.
func (o *outputFlags) check(command *cobra.Command) error {
	if o.json {
		if command.Flags().Changed("format") && o.format != jsonFormat {
			return fmt.Errorf("--json and --format %s cannot both hold", o.format)
		}
		o.format = jsonFormat
	}
	o.warnOfExtension(command)
	return o.checkExtra()
}

func (o *outputFlags) write(command *cobra.Command, render func(io.Writer) error) error {
	if o.path != "" && o.path != "-" {
		return files.Replace(o.path, 0o666, render)
	}
	if err := interrupt.Write(command.Context(), func() error { return render(command.OutOrStdout()) }); err != nil {
		return fmt.Errorf("cannot write the output: %w", err)
	}
	return nil
}

// verdictError turns a verdict into the command's exit status.
func verdictError(verdict report.Verdict) error {
	switch verdict.Result {
	case report.Fail:
		return errGate
	case report.Incomplete:
		return errors.New("the audit is incomplete: " + verdict.Reason)
	default:
		return nil
	}
}

// declareFile adds the flag of a command that has one format.
func (o *outputFlags) declareFile(command *cobra.Command) {
	command.Flags().StringVarP(&o.path, "output", "o", "", "write to `FILE` instead of stdout")
}

// writeValue writes a value as JSON, or as text in any other format.
func (o *outputFlags) writeValue(command *cobra.Command, value any, asText func(io.Writer) error) error {
	return o.writeFigures(command, value, asText, nil)
}

// writePage is writeValue for a value that shows itself.
func (o *outputFlags) writePage(command *cobra.Command, value any, show func(*display.Page)) error {
	return o.writeValue(command, value, asPage(show))
}

func asPage(show func(*display.Page)) func(io.Writer) error {
	return func(out io.Writer) error {
		page := &display.Page{Color: wantsColor(out)}
		show(page)
		_, err := page.WriteTo(out)
		return err
	}
}

// writeBytes writes the output of a command that has one format.
func (o *outputFlags) writeBytes(command *cobra.Command, content []byte) error {
	return o.write(command, func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	})
}
