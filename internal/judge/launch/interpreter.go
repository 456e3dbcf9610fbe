package launch

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/rule"
)

// interpreter lists a language's flags by what their values are.
type interpreter struct {
	code, module, other string
}

func interpreterFor(program string) (interpreter, bool) {
	switch strings.TrimRight(program, "0123456789.") {
	case "node", "nodejs", "tsx", "ts-node", "bun":
		return interpreter{
			code:   "-e --eval -p --print -pe",
			module: "-r --require --import --loader --experimental-loader --preload",
			other:  "-C --conditions --env-file --input-type --cwd",
		}, true
	case "python", "pythonw", "py", "pypy":
		return interpreter{code: "-c", module: "-m", other: "-W -X"}, true
	case "perl":
		return interpreter{code: "-e -E", other: "-I -M -m"}, true
	case "ruby":
		return interpreter{code: "-e", other: "-I -r -C -E"}, true
	case "php":
		return interpreter{code: "-r", module: "-f", other: "-d -c"}, true
	case "osascript", "lua", "rscript", "julia":
		return interpreter{code: "-e", other: "-l"}, true
	}
	return interpreter{}, false
}

func (r *reader) interpret(program string, language interpreter, args []word) effect {
	// What follows "python -m name" belongs to the module.
	if at := slices.IndexFunc(args, func(arg word) bool { return arg.text == "-m" }); language.module == "-m" && at >= 0 {
		if before, rest := parseOptions(args[:at], language.code+" "+language.other); len(rest) == 0 && !before.has(language.code) {
			if module := args[at+1:]; len(module) > 0 {
				return r.runner(module[0].text, module[1:])
			}
		}
	}
	options, rest := parseOptions(args, language.code+" "+language.module+" "+language.other)
	if packages, ok := subcommand(rest, "x"); ok && program == "bun" {
		return r.runner("bunx", packages)
	}
	var result effect
	for _, code := range options.values(language.code) {
		result = result.with(r.code(program, code))
	}
	for _, module := range options.values(language.module) {
		r.script(program, module)
	}
	switch {
	case options.has(language.code):
	case len(rest) == 0 || isStdin(rest[0].text):
		result.runsStdin = !options.has("-f -m")
	case launcher.Of(programName(rest[0].text)).Kind == launcher.PackageManager:
		return result.with(r.command(rest))
	default:
		r.script(program, rest[0])
		result = result.with(r.arguments(rest[1:]))
	}
	return result
}

// script reads the name of a file that an interpreter will run.
func (r *reader) script(program string, name word) {
	switch {
	case strings.HasPrefix(name.text, "data:"):
		r.code(program, name)
	case isAddress(name.text):
		r.remote(program, name)
	default:
		r.runFile(name)
	}
}

// Code in other languages is not parsed. These are the names that scripts in
// any of them, PowerShell included, use to evaluate, fetch and decode text.
var (
	evaluates = pattern(`(?:^|[^.\w-])(?:eval|exec|iex|invoke-expression|new function)\b|runin(?:this|new)context|scriptblock\]::create`)
	fetches   = pattern(`\b(?:urlopen|fetch|downloadstring|downloaddata|iwr|irm|invoke-webrequest|invoke-restmethod|curl|wget)\b|` +
		`\b(?:requests|httpx|axios|https?)['")]*\.get\b|net::http|open-uri|lwp::|file_get_contents\(.http`)
	decodes     = pattern(`b64decode|\batob\b|frombase64string|base64_decode|decode64|fromhex|fromcharcode|['"](?:base64|hex)['"]`)
	readsStdin  = pattern(`stdin|readfilesync\(0|\$input\b`)
	pipesToCode = pattern(`\b(?:curl|wget)\b[^|;&\n]*\|\s*(?:sudo\s+)?(?:ba|z|da)?sh\b`)
)

func pattern(source string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + source) })
	return func(text string) bool { return compiled().MatchString(text) }
}

// code reads a script that was given to an interpreter on the command line.
func (r *reader) code(program string, code word) effect {
	r.report(carriesCode, rule.Medium, code, "%s is given code on the command line", program)
	return r.foreignCode(code)
}

func (r *reader) foreignCode(code word) effect {
	switch {
	case evaluates(code.text) && fetches(code.text), pipesToCode(code.text):
		code.carries = downloaded
	case evaluates(code.text) && decodes(code.text):
		code.carries = max(code.carries, decoded)
	}
	r.run(code.carries, code)
	return effect{runsStdin: evaluates(code.text) && readsStdin(code.text)}
}
