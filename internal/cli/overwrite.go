package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/observe/inventory"
	"github.com/mcpwitness/mcpwitness/internal/output/overwrite"
)

// writes says what each flag that names an output writes there. A key that starts
// with a command's name holds for that command alone. Every other FILE is an input.
var writes = map[string]overwrite.Output{
	"output":            {},
	"record":            {Kind: overwrite.Record},
	"sandbox-session":   {Kind: overwrite.Session},
	"redacted":          {Kind: overwrite.Capture},
	"log":               {Kind: overwrite.Capture, InPlace: true},
	"raw":               {InPlace: true},
	"scan resume":       {Kind: overwrite.Journal, InPlace: true},
	"lock output":       {Kind: overwrite.Lock},
	"checkpoint output": {Kind: overwrite.Checkpoint},
	"freeze checkpoint": {Kind: overwrite.Checkpoint},
	"report export":     {Kind: overwrite.Export},
	"export output":     {Kind: overwrite.Export},
}

// checkOutputs refuses outputs that would lose something. It runs before every
// command. One that learns of more inputs, from a file, calls it again with them.
func checkOutputs(command *cobra.Command, learned ...overwrite.File) error {
	var outputs []overwrite.Output
	var inputs []overwrite.File
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if written := outputsOf(command, flag); written != nil {
			outputs = append(outputs, written...)
		} else {
			inputs = append(inputs, inputsOf(flag)...)
		}
	})
	outputs = slices.DeleteFunc(outputs, func(output overwrite.Output) bool { return output.Path == "" || output.Path == "-" })
	inputs = slices.Concat(inputs, inputFiles("an argument", "", command.Flags().Args()...), learned)
	if err := checkRedirections(command, outputs); err != nil {
		return err
	}
	return overwrite.Check(outputs, inputs)
}

func outputsOf(command *cobra.Command, flag *pflag.Flag) (outputs []overwrite.Output) {
	if reports, ok := flag.Value.(parsed[[]destination]); ok {
		for _, to := range *reports.value {
			outputs = append(outputs, overwrite.Output{File: overwrite.File{Role: "--report " + string(to.format), Path: to.path}})
		}
		return outputs
	}
	output, isOutput := writes[command.Name()+" "+flag.Name]
	if !isOutput {
		if output, isOutput = writes[flag.Name]; !isOutput {
			return nil
		}
	}
	output.File = overwrite.File{Role: strings.Replace("--"+flag.Name, "--output", "-o", 1), Path: flag.Value.String()}
	if flag.Name == "redacted" || output.Kind == overwrite.Export || output.Kind == overwrite.Checkpoint {
		output.CopyOf = command.Flags().Arg(0)
	}
	return []overwrite.Output{output}
}

// inputsOf goes by the word that stands for a flag's value in its help.
func inputsOf(flag *pflag.Flag) []overwrite.File {
	placeholder, _ := pflag.UnquoteUsage(flag)
	if !strings.HasSuffix(placeholder, "FILE") && !slices.Contains([]string{"PROGRAM", "ARGUMENT", "KEY"}, placeholder) && flag.Name != "env" {
		return nil
	}
	values := []string{flag.Value.String()}
	if list, repeatable := flag.Value.(pflag.SliceValue); repeatable {
		values = list.GetSlice()
	}
	return inputFiles("--"+flag.Name, "", values...)
}

// inputFiles takes each word, and what follows an = in it, for a path from dir.
func inputFiles(role, dir string, words ...string) (inputs []overwrite.File) {
	for _, word := range words {
		_, value, _ := strings.Cut(word, "=")
		for _, path := range []string{word, value} {
			if dir != "" && path != "" && !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			// A word that names nothing yet, such as a package, is no input.
			if _, err := os.Stat(path); err == nil {
				inputs = append(inputs, overwrite.File{Role: role, Path: path})
			}
		}
	}
	return inputs
}

// checkRedirections refuses an output that the shell has opened as stdin, or as a
// stdout that carries something else.
func checkRedirections(command *cobra.Command, outputs []overwrite.Output) error {
	stdin, _ := command.InOrStdin().(*os.File)
	stdout, _ := command.OutOrStdout().(*os.File)
	if slices.ContainsFunc(outputs, func(output overwrite.Output) bool { return output.Role == "-o" }) {
		stdout = nil
	}
	for _, output := range outputs {
		switch {
		case files.InPlace(output.Path):
		case files.IsAt(stdin, output.Path):
			return fmt.Errorf("stdin and %s name the same file, %s", output.Role, output.Path)
		case files.IsAt(stdout, output.Path):
			return fmt.Errorf("stdout and %s name the same file, %s", output.Role, output.Path)
		}
	}
	return nil
}

// scannedFiles returns the files that a scan found servers or problems in.
func scannedFiles(found *inventory.Inventory) (inputs []overwrite.File) {
	for _, server := range slices.Concat(found.Servers, found.Settings) {
		inputs = append(inputs, overwrite.File{Role: "a scanned file", Path: server.File})
	}
	for _, problem := range found.Problems {
		inputs = append(inputs, overwrite.File{Role: "a scanned file", Path: problem.File})
	}
	return slices.Compact(inputs)
}
