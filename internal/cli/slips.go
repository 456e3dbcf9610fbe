package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// checkCommandComesFirst refuses a line such as "-v demo", which would print the version.
func checkCommandComesFirst(root *cobra.Command, args []string) error {
	if len(args) == 0 || !strings.HasPrefix(args[0], "-") || args[0] == "-h" || args[0] == "--help" {
		return nil
	}
	if found, _, _ := root.Find(args); found != root {
		return nil
	}
	for _, arg := range args[1:] {
		if slices.ContainsFunc(root.Commands(), func(command *cobra.Command) bool { return command.Name() == arg }) {
			return fmt.Errorf("the command comes before its flags, as in: mcpwitness %s [flags]", arg)
		}
	}
	return nil
}

// checkNoneEmpty refuses a path or an address that is empty, as an unset variable
// leaves it. The command would take it for a flag that was not given.
func checkNoneEmpty(command *cobra.Command) (err error) {
	command.Flags().Visit(func(flag *pflag.Flag) {
		kind, _ := pflag.UnquoteUsage(flag)
		if flag.Value.String() == "" && flag.Value.Type() == "string" && slices.Contains([]string{"FILE", "DIR", "URL", "[HOST:]PORT"}, kind) {
			err = fmt.Errorf("--%s is empty; is a variable unset?", flag.Name)
		}
	})
	return err
}

// warnOfStrayFlags points at a flag of ours that stands in the server's command.
// It passes over those that servers commonly have too, such as --config.
func warnOfStrayFlags(command *cobra.Command, args []string) {
	const ours = "allow approve approve-all baseline budget fail-on hide-blocked json ledger max-calls output probe record report review sandbox-mount"
	dash := command.ArgsLenAtDash()
	// The server may be this program, as in: audit -- mcpwitness proxy --baseline F.
	if dash < 0 || dash == len(args) || strings.TrimSuffix(filepath.Base(args[dash]), ".exe") == command.Root().Name() {
		return
	}
	for _, arg := range args[dash:] {
		word, _, _ := strings.Cut(arg, "=")
		name, long := strings.CutPrefix(word, "--")
		if word == "-o" {
			name, long = "output", true
		}
		if flag := command.Flags().Lookup(name); long && flag != nil && !flag.Changed && slices.Contains(strings.Fields(ours), name) {
			complain(command.ErrOrStderr(), word+" stands after --, so the server gets it; if it is meant for mcpwitness, put it before --")
		}
	}
}

// warnOfExtension points at a file that is named for one format and would get the default.
func (o *outputFlags) warnOfExtension(command *cobra.Command) {
	named := map[string]format{
		".html": htmlFormat, ".htm": htmlFormat, ".json": jsonFormat, ".sarif": sarifFormat, ".xml": junitFormat, ".md": markdownFormat,
	}[strings.ToLower(filepath.Ext(o.path))]
	if named != o.format && slices.Contains(o.formats, named) && !o.json && !command.Flags().Changed("format") {
		complain(command.ErrOrStderr(), fmt.Sprintf("%s gets the %s format, whatever its name; add --format %s", o.path, o.format, named))
	}
}

// checkNoAssignment refuses a command that starts as a shell's line may, with NAME=VALUE.
// It does not repeat the value, which may be a secret.
func checkNoAssignment(command []string) error {
	if len(command) == 0 {
		return nil
	}
	if name, _, found := strings.Cut(command[0], "="); found && name != "" && !strings.ContainsAny(name, `/\ .-`) {
		return fmt.Errorf("no shell runs the command, so it cannot start by setting %s; put --env %[1]s=VALUE before --", name)
	}
	return nil
}
