// Package launcher is the one table of the programs that stand before a server on a
// command line: runtimes, package managers and wrappers.
package launcher

import (
	"slices"
	"strings"
)

// Kind is a program's part in starting a server.
type Kind int

// The kinds.
const (
	// Unknown is any other program, which may be the server itself.
	Unknown Kind = iota
	// Runtime runs the code that its arguments name.
	Runtime
	Shell
	// PackageManager finds, fetches or builds a package, and runs it.
	PackageManager
	// VersionManager chooses among the installed versions of a runtime.
	VersionManager
	// Wrapper only starts the command that follows it.
	Wrapper
	// Loader is a package of its own that runs a script of the server's.
	Loader
	Container
)

// Ecosystem says whose registry and runtime a program uses.
type Ecosystem int

// The ecosystems that the sandbox knows. The zero value is any other.
const (
	Node Ecosystem = iota + 1
	Python
	Go
)

// Program is a row of the table.
type Program struct {
	Kind      Kind
	Ecosystem Ecosystem
	// Fetches is set if the program always downloads what it runs. Otherwise it does
	// so with the subcommands in FetchesWith.
	Fetches     bool
	FetchesWith string
	// ValueFlags are a wrapper's flags that take a value.
	ValueFlags string
}

// Name returns a program's name from its path on any system, in lower case and with
// no Windows extension.
func Name(path string) string {
	name := strings.ToLower(path[strings.LastIndexAny(path, `/\`)+1:])
	for _, extension := range []string{".exe", ".cmd", ".bat", ".ps1"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}

// Of returns the row for a program's name or path. A version is ignored, as in python3.12.
func Of(path string) Program { return row(strings.TrimRight(Name(path), "0123456789.")) }

// IsShell reports whether a program can run a line of shell commands.
func IsShell(path string) bool { return Of(path).Kind == Shell || Name(path) == "busybox" }

// IsRemote reports whether a wrapper runs its command on another system's files.
func IsRemote(path string) bool { return Name(path) == "ssh" || Name(path) == "wsl" }

func row(name string) Program {
	switch name {
	case "node", "nodejs":
		return Program{Kind: Runtime, Ecosystem: Node}
	case "bun":
		return Program{Kind: Runtime, Ecosystem: Node, FetchesWith: "x"}
	case "deno":
		return Program{Kind: Runtime, Ecosystem: Node, FetchesWith: "run"}
	case "python", "py":
		return Program{Kind: Runtime, Ecosystem: Python}
	case "dotnet", "java", "ruby":
		return Program{Kind: Runtime}
	case "sh", "bash", "dash", "zsh", "ash", "ksh", "mksh", "fish", "csh", "tcsh":
		return Program{Kind: Shell}

	case "npx", "pnpx", "bunx":
		return Program{Kind: PackageManager, Ecosystem: Node, Fetches: true}
	case "npm":
		return Program{Kind: PackageManager, Ecosystem: Node, FetchesWith: "exec x"}
	case "pnpm", "yarn":
		return Program{Kind: PackageManager, Ecosystem: Node, FetchesWith: "dlx"}
	case "uvx":
		return Program{Kind: PackageManager, Ecosystem: Python, Fetches: true}
	case "uv":
		return Program{Kind: PackageManager, Ecosystem: Python, FetchesWith: "run tool"}
	case "pipx":
		return Program{Kind: PackageManager, Ecosystem: Python, FetchesWith: "run"}
	case "pip", "poetry":
		return Program{Kind: PackageManager, Ecosystem: Python}
	case "go":
		return Program{Kind: PackageManager, Ecosystem: Go, FetchesWith: "run"}
	case "cargo":
		return Program{Kind: PackageManager}
	case "corepack", "pyenv", "rbenv", "nodenv", "asdf", "mise":
		return Program{Kind: VersionManager}
	case "tsx", "ts-node", "nodemon", "dotenv":
		return Program{Kind: Loader, Ecosystem: Node}
	case "docker", "podman", "nerdctl":
		return Program{Kind: Container}

	case "env":
		return Program{Kind: Wrapper, ValueFlags: "-u --unset -C --chdir -S --split-string"}
	case "sudo", "doas":
		return Program{Kind: Wrapper, ValueFlags: "-u --user -g --group -h --host -p --prompt -C -D --chdir -R -T -U"}
	case "timeout":
		return Program{Kind: Wrapper, ValueFlags: "-s --signal -k --kill-after"}
	case "nice", "ionice", "stdbuf", "xargs", "exec":
		return Program{Kind: Wrapper, ValueFlags: "-n -c -i -o -e -I -P -a"}
	case "wsl":
		return Program{Kind: Wrapper, ValueFlags: "-d --distribution -u --user --cd --shell-type"}
	case "ssh":
		return Program{Kind: Wrapper, ValueFlags: "-b -c -D -E -F -i -J -L -l -m -o -p -R -S -W"}
	case "cmd", "command", "nohup", "setsid", "time", "busybox", "cross-env", "caffeinate", "call", "start":
		return Program{Kind: Wrapper}
	}
	return Program{}
}

// Downloads reports whether a command fetches its server before running it.
func Downloads(command []string) bool {
	program := Of(command[0])
	return program.Fetches || slices.ContainsFunc(strings.Fields(program.FetchesWith), func(subcommand string) bool { return slices.Contains(command[1:], subcommand) })
}
