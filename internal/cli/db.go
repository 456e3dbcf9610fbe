package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/command/db"
	"github.com/mcpwitness/mcpwitness/internal/mcp/osv"
	"github.com/mcpwitness/mcpwitness/internal/mcp/transport"
)

const osvFlag = "osv-db"

func newDB() *cobra.Command {
	command := &cobra.Command{
		Use:   "db",
		Short: "Keep a local copy of published advisories and known malware",
		Long: `Audit and scan look a server's packages up in a local copy of OSV (osv.dev), so
nobody learns what you run. Only "db update" downloads it.`,
		Example: "  mcpwitness db update\n  mcpwitness db status",
		Args:    cobra.ArbitraryArgs,
		RunE:    needsSubcommand,
	}
	command.AddCommand(newDBUpdate(), newDBStatus())
	return command
}

func newDBUpdate() *cobra.Command {
	job := db.Update{DB: new(osv.DB), MaxBytes: db.DefaultMaxBytes}
	var tls transport.Options
	command := &cobra.Command{
		Use:   "update [flags] [SOURCE]",
		Short: "Download OSV's archives, or what has changed in them",
		Long: `Update downloads OSV's archives for npm, PyPI and Go, about 270 MB in all, and
after that only what has changed. If it fails, the copy stays as it was.

SOURCE is a mirror's address, a folder that holds ECOSYSTEM/all.zip, or one such
archive. The default is ` + db.PublicSource + ".",
		Example: `  mcpwitness db update
  mcpwitness db update https://mirror.example.com/osv --ecosystem npm
  mcpwitness db update --osv-db .osv Downloads/all.zip`,
		RunE: func(command *cobra.Command, args []string) (err error) {
			if len(args) > 1 {
				return errors.New("give one source: a mirror's address, a folder or an archive")
			} else if len(args) == 1 {
				job.Source = args[0]
			}
			if job.Client, err = tls.Client(); err != nil {
				return err
			}
			show := (&progress{stderr: command.ErrOrStderr()}).show
			job.Progress, job.DB.Progress, job.Notify = show, show, teller(command)
			return job.Run(command.Context())
		},
	}
	command.Flags().StringVar(&job.DB.Dir, osvFlag, "", "keep the copy in `DIR`, and not in your cache folder")
	command.Flags().StringSliceVar(&job.Only, "ecosystem", nil, "update only `NAME`: npm, PyPI or Go (repeatable)")
	command.Flags().Var(sizeValue(&job.MaxBytes), limit.FileFlag, "limit on one archive")
	tlsFlags(command, &tls)
	return command
}

func newDBStatus() *cobra.Command {
	var held osv.DB
	var output outputFlags
	command := &cobra.Command{
		Use:     "status [flags]",
		Short:   "Show the age of the copy, and how many records it has",
		Example: "  mcpwitness db status\n  mcpwitness db status --osv-db .osv --json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := output.check(command); err != nil {
				return err
			}
			defer held.Close()
			held.Progress = (&progress{stderr: command.ErrOrStderr()}).show
			status, err := db.Describe(command.Context(), &held, time.Now())
			return errors.Join(output.writePage(command, status, status.Show), err)
		},
	}
	command.Flags().StringVar(&held.Dir, osvFlag, "", "describe the copy in `DIR`")
	output.declare(command, textFormat, jsonFormat)
	return command
}

func advisoriesFlag(command *cobra.Command) {
	command.Flags().String(osvFlag, "", "look packages up in the copy of OSV in `DIR`, and not in your own")
}

// openAdvisories returns the copy that the command's flag names, or else the user's.
func openAdvisories(command *cobra.Command) (*mcpwitness.Advisories, error) {
	dir, _ := command.Flags().GetString(osvFlag) // "" for a command without the flag
	return mcpwitness.OpenAdvisories(dir, (&progress{stderr: command.ErrOrStderr()}).show)
}
