package source

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/files"
	"github.com/mcpwitness/mcpwitness/record"
)

// Locate returns the folder of the package that a command runs, if that is on
// this machine: the package of its script, or of the program that npm linked.
func Locate(command []string) (folder string, found bool) {
	if len(command) == 0 {
		return "", false
	}
	if program, err := exec.LookPath(command[0]); err == nil {
		if target, err := filepath.EvalSymlinks(program); err == nil && isScript(target) && !isLauncher(command[0]) {
			return packageOf(target)
		}
	}
	for at, argument := range command {
		if argument == "--directory" && at+1 < len(command) && isPackage(command[at+1]) {
			return command[at+1], true
		}
		if at > 0 && isScript(argument) {
			if script, err := filepath.EvalSymlinks(argument); err == nil {
				return packageOf(script)
			}
		}
	}
	return "", false
}

func isScript(path string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".mts", ".py"}, filepath.Ext(path))
}

// isLauncher recognises programs that are scripts in a package of their own,
// whose README says nothing about the server.
func isLauncher(program string) bool {
	name, _, _ := strings.Cut(filepath.Base(program), ".")
	return slices.Contains([]string{"npm", "npx", "pnpm", "pnpx", "yarn", "corepack", "tsx", "ts-node", "nodemon", "dotenv", "cross-env"}, name)
}

// packageOf looks a few folders up from a script, but never in the home folder,
// where a stray manifest would claim everything below it.
func packageOf(script string) (string, bool) {
	const levels = 4
	home, _ := os.UserHomeDir()
	folder, err := filepath.Abs(script)
	for range levels {
		if folder = filepath.Dir(folder); err != nil || folder == home {
			break
		}
		if isPackage(folder) {
			return folder, true
		}
	}
	return "", false
}

func isPackage(folder string) bool {
	isFile := func(name string) bool {
		info, err := os.Stat(filepath.Join(folder, name))
		return err == nil && info.Mode().IsRegular()
	}
	if !isFile("package.json") {
		return isFile("pyproject.toml")
	}
	// A build folder may have a nameless package.json, only to set the module type.
	manifest, _ := files.Read(filepath.Join(folder, "package.json"), 1<<20)
	return record.JSON(manifest).Get("name").Exists()
}
