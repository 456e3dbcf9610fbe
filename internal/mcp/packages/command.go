package packages

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
)

func (c Command) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.Dir, name)
}

// flag returns the value of the first of the flags that the command has.
func (c Command) flag(names ...string) string {
	for at, arg := range c.Args {
		if name, value, joined := strings.Cut(arg, "="); joined && slices.Contains(names, name) {
			return value
		} else if slices.Contains(names, arg) && at+1 < len(c.Args) {
			return c.Args[at+1]
		}
	}
	return ""
}

func (c *Closure) readCommand(command Command) {
	if len(command.Args) == 0 {
		return
	}
	program, _ := spawn.FindProgram(command.Args[0], command.Dir) // a script can be read without its runtime
	switch known := launcher.Of(command.Args[0]); {
	case launcher.Name(command.Args[0]) == "mcpwitness" && slices.Contains(command.Args, "proxy"): // it is never the server
	case known.Kind == launcher.Unknown && program != "":
		c.readProgram(program, command)
	case known.Kind == launcher.Runtime && known.Ecosystem == launcher.Python:
		c.readPython(program, command)
	case known.Kind == launcher.PackageManager:
		c.readProject(known, command)
	case known.Ecosystem == launcher.Node && !launcher.Downloads(command.Args):
		c.readNode(nodeScript(command))
	case known.Kind == launcher.Wrapper && !launcher.IsRemote(command.Args[0]):
		// The first word that is a program starts the command.
		for command.Args = command.Args[1:]; len(command.Args) > 0; command.Args = command.Args[1:] {
			if _, err := spawn.FindProgram(command.Args[0], command.Dir); err == nil {
				c.readCommand(command)
				return
			}
		}
	}
}

// wrapped returns the command that follows --, if a command has one. The program before it
// is then a wrapper, such as a secret manager.
func (c Command) wrapped() (inner Command, found bool) {
	at := slices.Index(c.Args, "--")
	if at <= 0 || at+1 == len(c.Args) || launcher.IsRemote(c.Args[0]) || launcher.Of(c.Args[0]).Kind == launcher.Container {
		return c, false
	}
	c.Args = c.Args[at+1:]
	_, err := spawn.FindProgram(c.Args[0], c.Dir)
	return c, err == nil || launcher.Of(c.Args[0]).Kind != launcher.Unknown
}

// shimTarget matches the script that a shim of npm's or pnpm's hands to Node.
var shimTarget = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:\$basedir|%~?dp0%?)[/\\]([^"]+)"\s+(?:"\$@"|%\*|\$args)`)
})

// readProgram is for a command that names no runtime.
func (c *Closure) readProgram(program string, command Command) {
	target := realPath(program)
	start := c.text(target, 8<<10)
	shebang, _, _ := strings.Cut(start, "\n")
	if !strings.HasPrefix(start, "#!") && c.readGo(target) {
		return
	}
	if shim := shimTarget().FindStringSubmatch(start); shim != nil {
		c.readNode(filepath.Join(filepath.Dir(target), strings.ReplaceAll(shim[1], `\`, "/")))
		return
	}
	interpreter, isPython := pythonOf(shebang, command.Dir)
	c.python = newEnvironment(command, target, interpreter)
	switch distInfo := c.distributionOfScript(target); {
	case distInfo != "":
		c.addDistribution(distInfo, nil)
	case isPython:
		c.readPythonScript(target)
	case strings.Contains(shebang, "node") || isJavaScript(target) || installedFolder(target) != "":
		c.readNode(target)
	}
}

// readProject is for a package manager that runs the project in a folder. What one
// would download is not there to be read.
func (c *Closure) readProject(known launcher.Program, command Command) {
	command.Dir = command.path(command.flag("--directory", "--project", "--prefix", "--dir", "--cwd", "-C"))
	switch {
	case known.Fetches:
		// npx runs a program of the project's, such as tsx, if there is one.
		if at := slices.IndexFunc(command.Args[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") }) + 1; at > 0 && known.Ecosystem == launcher.Node {
			command.Args = slices.Clone(command.Args[at:])
			if command.Args[0] = filepath.Join(command.Dir, modules, ".bin", command.Args[0]); isFile(command.Args[0]) {
				c.readCommand(command)
			}
		}
	case known.Ecosystem == launcher.Node && !launcher.Downloads(command.Args):
		c.readNode(command.Dir)
	case known.Ecosystem == launcher.Python && slices.Contains(command.Args, "run") && !slices.Contains(command.Args, "tool") && launcher.Name(command.Args[0]) != "pipx":
		c.python = newEnvironment(command, filepath.Join(command.Dir, ".venv", "bin", "python"))
		c.readPythonProject(realPath(command.Dir))
	}
}

// nodeScript returns the first argument that Node could run: a file, perhaps named
// without its extension, or a package's folder.
func nodeScript(command Command) string {
	valued := strings.Fields("-r --require --import --loader --experimental-loader --preload --env-file --tsconfig --config -c -e -P --project")
	for at, arg := range command.Args[1:] {
		if slices.Contains([]string{"-e", "--eval", "-p", "--print"}, arg) && launcher.Of(command.Args[0]).Kind == launcher.Runtime {
			break
		}
		if strings.HasPrefix(arg, "-") || slices.Contains(valued, command.Args[at]) {
			continue
		}
		for _, ending := range []string{"", ".js", string(os.PathSeparator) + "package.json", string(os.PathSeparator) + "index.js"} {
			if isFile(command.path(arg) + ending) {
				return command.path(arg) + ending
			}
		}
	}
	return ""
}

// realPath returns "" for a path that leads nowhere.
func realPath(path string) string {
	if path == "" {
		return ""
	}
	resolved, _ := filepath.EvalSymlinks(path)
	return resolved
}

// nearest returns the first of a few folders from path upwards that matches, but never
// the home folder, where a stray manifest would claim everything below it.
func nearest(path string, matches func(folder string) bool) string {
	const levels = 6
	home, _ := os.UserHomeDir()
	for range levels {
		if path == home {
			break
		}
		if matches(path) {
			return path
		}
		path = filepath.Dir(path)
	}
	return ""
}
