// Package cli is the command line. Each command has a file of its own, and does
// no more than read flags, make one call and write the output.
//
// Data goes to stdout, and progress and messages go to stderr.
package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/interrupt"
	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/internal/base/version"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

// errGate ends a command with status 2 and no message: its output has said what
// was found. Any other error ends it with status 1.
var errGate = errors.New("the gate was tripped")

// Run runs a command line and returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		prepareCompletion(root)
	}
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletionCommand(root)
	files.WaitUntil(ctx)
	err := checkCommandComesFirst(root, args)
	if err == nil {
		err = execute(ctx, root)
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errGate):
		return 2
	case interrupt.Caused(ctx, err):
		complain(stderr, "interrupted"+afterFirstLine(err))
	default:
		complain(stderr, err.Error())
	}
	return 1
}

// execute also fails on help that could not be written, which cobra lets pass.
func execute(ctx context.Context, root *cobra.Command) error {
	var helpErr error
	help := root.HelpFunc()
	root.SetHelpFunc(func(command *cobra.Command, args []string) {
		var text bytes.Buffer
		stdout := command.OutOrStdout()
		command.SetOut(&text)
		help(command, args)
		_, helpErr = text.WriteTo(stdout)
	})
	err := root.ExecuteContext(ctx)
	return cmp.Or(err, helpErr)
}

// afterFirstLine keeps what was joined to an interruption, such as a list of
// what could not be cleaned up.
func afterFirstLine(err error) string {
	if _, rest, found := strings.Cut(err.Error(), "\n"); found {
		return "\n" + rest
	}
	return ""
}

// complain writes a message, which may quote a server or a file, to stderr.
func complain(stderr io.Writer, message string) {
	var page display.Page
	prefix := "mcpwitness: "
	for line := range strings.Lines(strings.ReplaceAll(message, "\t", "  ")) {
		line = rule.Visible(strings.TrimRight(line, "\n"))
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			prefix = "  | " // or a CI system would take it for a command
		}
		page.Line("%s%s", prefix, line)
		prefix = ""
	}
	_, _ = page.WriteTo(stderr) // there is nowhere left to report a failure
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "mcpwitness",
		Short: "Audit MCP servers: watch what they do, keep the record, judge it locally",
		Long: `mcpwitness audits MCP servers. It watches what a server does, keeps the record,
judges it on this machine and lets anyone check.

Exit status: 0 nothing at or above the gate; 2 something is; 1 the job could not
be done.`,
		Example: `  mcpwitness demo
  mcpwitness audit -- npx -y @modelcontextprotocol/server-memory
  mcpwitness audit --url https://mcp.example.com/mcp`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          cobra.ArbitraryArgs,
		RunE:          needsSubcommand,
		PersistentPreRunE: func(command *cobra.Command, args []string) error {
			warnOfStrayFlags(command, args)
			spawn.Sweep()
			return cmp.Or(checkNoneEmpty(command), checkOutputs(command))
		},
	}
	root.SetVersionTemplate("mcpwitness {{.Version}}\n")
	root.SetFlagErrorFunc(explainFlagError)
	addGroup(root, "Audit", newAudit(), newScan(), newDemo(), newTokens(), newDB(), newLogin(), newLogout())
	addGroup(root, "Approve and guard", newLock(), newDiff(), newProxy(), newStats(), newMock())
	addGroup(root, "Experiment", newProbe(), newEval(), newBench())
	addGroup(root, "Keep evidence", newLedger(), newFinding(), newReport())
	root.AddCommand(newRules(), newExplain(), newDoctor(), newDemoServer(), newRulesWorker())
	sectionFlags(root)
	return root
}

// needsSubcommand makes a command that only groups others fail when run alone,
// since having checked nothing is never status 0.
func needsSubcommand(command *cobra.Command, args []string) error {
	if len(args) > 0 {
		return unknownCommand(command, args[0])
	}
	fmt.Fprint(command.ErrOrStderr(), command.UsageString())
	return errors.New("no command was given")
}

func unknownCommand(parent *cobra.Command, word string) error {
	var names []string
	if parent.Version != "" {
		names = append(names, "--version")
	}
	for _, child := range parent.Commands() {
		if !child.Hidden {
			names = append(names, child.Name())
		}
	}
	return fmt.Errorf("unknown command %q%s", word, cmp.Or(suggest.Hint(word, names), "; see "+parent.CommandPath()+" --help"))
}
