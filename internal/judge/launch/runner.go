package launch

import (
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/rule"
)

const goFlags = "-C -tags -ldflags -gcflags -mod -modfile -exec -p -overlay -pgo"

// runner reads the command of a package manager, if program is one.
func (r *reader) runner(program string, args []word) effect {
	switch known := launcher.Of(program); {
	case known.Kind == launcher.Container:
		return r.docker(program, args)
	case program == "deno":
		return r.deno(args)
	case program == "dnx":
		return r.dnx(program, args)
	case program == "dotnet" && len(args) > 1 && (args[0].text == "dnx" || args[0].text == "tool" && listed("exec execute", args[1].text)):
		args, _ = subcommand(args[1:], "exec")
		args, _ = subcommand(args, "execute")
		return r.dnx(program, args)
	case program == "mcpwitness" && len(args) > 0 && args[0].text == "proxy":
		return r.ownProxy(args[1:])
	case program == "mise":
		r.miseTools(args)
	case known.Kind != launcher.PackageManager:
	case known.Ecosystem == launcher.Node && known.Fetches:
		return r.npx(program, args)
	case known.Ecosystem == launcher.Node:
		return r.npm(program, args)
	case known.Ecosystem == launcher.Python && known.Fetches:
		return r.uvx(program, args)
	case known.Ecosystem == launcher.Python:
		return r.python(program, args)
	case known.Ecosystem == launcher.Go:
		if rest, ok := subcommand(args, "run"); ok {
			return r.goRun(rest)
		}
	}
	return r.arguments(args)
}

func (r *reader) npm(program string, args []word) effect {
	_, args = npmFlags.parse(args)
	switch {
	case len(args) == 0:
	case args[0].text == "dlx", program == "npm" && listed("exec x", args[0].text):
		return r.npx(program+" "+args[0].text, args[1:])
	case listed("install i add", args[0].text):
		for _, spec := range npmFlags.operands(args[1:]) {
			r.npmPackage(program, spec)
		}
	default:
		return r.arguments(args)
	}
	return effect{}
}

func (r *reader) npx(program string, args []word) effect {
	options, rest := npmFlags.parse(args)
	r.doubt(program, options, len(rest) > 0 || options.has("-c --call"))
	packages := options.values("-p --package")
	if len(packages) == 0 && !options.has("--no --no-install --offline") {
		packages = first(rest)
	}
	for _, spec := range packages {
		r.npmPackage(program, spec)
	}
	if scripts := options.values("-c --call"); len(scripts) > 0 {
		return r.shell(program, []word{{text: "-c"}, scripts[0]})
	}
	return r.command(rest)
}

func (r *reader) python(program string, args []word) effect {
	_, args = uvFlags.parse(args)
	args, isTool := subcommand(args, "tool")
	args, _ = subcommand(args, "pip")
	if rest, ok := subcommand(args, "install"); ok {
		for _, spec := range uvFlags.operands(rest) {
			r.pythonPackage(program, spec)
		}
		return effect{}
	}
	args, ok := subcommand(args, "run")
	switch {
	case !ok:
		return r.arguments(args)
	case isTool || program == "pipx":
		return r.uvx(program, args)
	default:
		options, rest := uvFlags.parse(args)
		r.doubt(program, options, len(rest) > 0)
		r.pythonExtras(program, options)
		if len(rest) > 0 && isAddress(rest[0].text) {
			r.remote(program, rest[0])
			break
		}
		return r.command(rest).with(effect{runsStdin: len(rest) > 0 && isStdin(rest[0].text)})
	}
	return effect{}
}

func (r *reader) uvx(program string, args []word) effect {
	options, rest := uvFlags.parse(args)
	r.doubt(program, options, len(rest) > 0)
	packages := options.values("--from --spec")
	if len(packages) == 0 {
		packages = first(rest)
	}
	for _, spec := range packages {
		r.pythonPackage(program, spec)
	}
	r.pythonExtras(program, options)
	return r.command(rest)
}

func (r *reader) pythonExtras(program string, options options) {
	r.besides = true
	for _, spec := range options.values("--with -w") {
		r.pythonPackage(program, spec)
	}
	r.besides = false
}

// miseTools reads the tools, such as npm:notes@1, that mise installs before its command.
func (r *reader) miseTools(args []word) {
	for _, arg := range args {
		switch backend, spec, _ := strings.Cut(arg.text, ":"); backend {
		case "--":
			return
		case "npm":
			r.npmPackage("mise", word{text: spec, argument: arg.argument})
		case "pipx":
			r.pythonPackage("mise", word{text: spec, argument: arg.argument})
		}
	}
}

// dnx takes its own flags on both sides of the package, and the server's after --.
func (r *reader) dnx(program string, args []word) effect {
	before, rest := dnxFlags.parse(args)
	if len(rest) == 0 {
		return effect{}
	}
	after, served := dnxFlags.parse(rest[1:])
	name, version, _ := strings.Cut(rest[0].text, "@")
	for _, given := range append(before, after...).values("--version") {
		version = given.text
	}
	exact := isExactSemver(version)
	if r.names(rest[0], "nuget", name, version, exact); !exact {
		r.floating(program, rest[0], name+"@VERSION")
	}
	return r.arguments(served)
}

func (r *reader) docker(program string, args []word) effect {
	_, args = parseOptions(args, "-H --host -c --context --config -l --log-level")
	args, _ = subcommand(args, "container")
	if len(args) > 0 && args[0].text == "compose" {
		r.notUnderstood(rule.Low, args[0], "the container's image and options are in a Compose file, which was not read")
	}
	if len(args) == 0 || !listed("run exec", args[0].text) {
		return r.arguments(args)
	}
	options, rest := dockerFlags.parse(args[1:])
	r.doubt(program, options, len(rest) > 0)
	if r.containerOptions(options); len(rest) == 0 {
		return effect{}
	}
	if args[0].text == "run" {
		r.image(program, rest[0])
	}
	defer func(was bool) { r.contained = was }(r.contained)
	r.contained = true
	return r.command(append(options.values("--entrypoint"), rest[1:]...))
}

func (r *reader) deno(args []word) effect {
	const valued = "-c --config --import-map --cert --location --seed -L --log-level --ext"
	_, args = parseOptions(args, valued)
	args, isEval := subcommand(args, "eval")
	for _, name := range []string{"run", "serve", "x"} {
		args, _ = subcommand(args, name)
	}
	_, args = parseOptions(args, valued)
	switch {
	case len(args) == 0 || isStdin(args[0].text):
		return effect{runsStdin: true}
	case isEval:
		return r.code("deno", args[0])
	case strings.HasPrefix(args[0].text, "npm:"), strings.HasPrefix(args[0].text, "jsr:"):
		r.npmPackage("deno", args[0])
	default:
		r.script("deno", args[0])
	}
	return r.arguments(args[1:])
}

func (r *reader) goRun(args []word) effect {
	// Go's flags have one dash and are never run together.
	for len(args) > 1 && strings.HasPrefix(args[0].text, "-") {
		if listed(goFlags, args[0].text) {
			args = args[1:]
		}
		args = args[1:]
	}
	for _, spec := range first(args) {
		r.goPackage(spec)
	}
	return r.command(args)
}
