package cli

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	deliverable "github.com/mcpwitness/mcpwitness/internal/command/report"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/judge"
)

type reportFlags struct {
	output outputFlags
	export string
}

func newReport() *cobra.Command {
	var flags reportFlags
	command := &cobra.Command{
		Use:   "report [flags] LEDGER",
		Short: "Write the audit report that a client gets, from a ledger",
		Long: `Report writes one document: the scope, the method, what was exercised, each
confirmed finding with its reproduction and its stages, and how to verify it
all. Every figure comes from the ledger, and the report is recorded there.

It is HTML if the file's name ends in .html, and otherwise Markdown. It is
refused before any run has finished, and while a blocking toolkit finding is
open.`,
		Example: `  mcpwitness report evidence -o audit.html
  mcpwitness report evidence -o audit.html --report markdown=audit.md \
      --export evidence.tar`,
		Args: argsAsUsed,
		RunE: onLedger(flags.run),
	}
	flags.output.declareFormats(command, markdownFormat, htmlFormat)
	_ = command.Flags().MarkHidden("json") // the flag exists
	command.Flags().StringVar(&flags.export, "export", "", "then sign the ledger, and export it to `FILE`")
	return command
}

func (f *reportFlags) run(command *cobra.Command, book *ledger.Ledger, _ []string) error {
	ctx, output := command.Context(), &f.output
	if output.json {
		return errors.New("the report is HTML or Markdown; finding list and ledger log write JSON")
	}
	if !command.Flags().Changed("format") && slices.Contains([]string{".html", ".htm"}, strings.ToLower(filepath.Ext(output.path))) {
		output.format = htmlFormat
	}
	job := deliverable.Job{Book: book, Rules: judge.Rules(), Export: f.export}
	for _, to := range append(slices.Clip(output.extra), destination{output.format, output.path}) {
		switch {
		case to.path == "" || to.path == "-":
		case to.format == htmlFormat:
			job.HTMLFile = to.path
		default:
			job.MarkdownFile = to.path
		}
	}
	var key ledger.Key
	err := output.check(command)
	if err == nil && f.export != "" {
		key, err = ledger.SigningKey(ctx, book.Dir(), false)
	}
	if err != nil {
		return err
	}
	issued, err := job.Issue(ctx)
	if err != nil {
		return err
	}
	err = output.writeEach(command, func(out io.Writer, chosen format) error {
		_, err := out.Write(map[format][]byte{htmlFormat: issued.HTML, markdownFormat: issued.Markdown}[chosen])
		return err
	})
	if err != nil || f.export == "" {
		tell(command, "Recorded the report. Sign it with: mcpwitness ledger checkpoint %s", book.Dir())
		return err
	}
	if _, err := book.Sign(ctx, key); err != nil {
		return err
	}
	if err := files.Replace(f.export, 0o666, func(out io.Writer) error { return book.Export(ctx, out) }); err != nil {
		return err
	}
	tell(command, "Recorded the report, signed the ledger and exported it to %s.", f.export)
	return nil
}
