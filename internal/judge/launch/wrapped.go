package launch

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/rule"
)

// arguments reads those of a program that is not known. It may be the server, or a
// wrapper such as a secret manager, whose command follows -- or starts at a launcher.
func (r *reader) arguments(args []word) (result effect) {
	isFlag := func(arg word) bool { return strings.HasPrefix(arg.text, "-") }
	for at, arg := range args {
		flag := ""
		if at > 0 && isFlag(args[at-1]) && !strings.Contains(args[at-1].text, "=") {
			flag = args[at-1].text
		}
		if arg.text == "--" && at+1 < len(args) && !isFlag(args[at+1]) && launcher.Reach(args[at+1].text) == "" {
			return result.with(r.commandOrLine(args[at+1:]))
		}
		if name, value, joined := strings.Cut(arg.text, "="); joined && isFlag(arg) {
			flag, arg.text = name, value
		}
		kind := kindOf(arg.text)
		// A version manager is told which runtime to use, as in node@22.
		if kind == launcher.Runtime && (strings.Contains(arg.text, "@") || at+1 < len(args) && args[at+1].text == "--") {
			continue
		}
		switch {
		case isScript(arg.text):
			result = result.with(r.line([]word{arg}))
		// A flag's value may only name a program, as in --runtime node.
		case kind != launcher.Unknown && (flag == "" || kind == launcher.Shell || kind == launcher.PackageManager || kind == launcher.Container),
			isElevator(arg.text) && (!slices.ContainsFunc(args[:at], isFlag) || at+1 < len(args) && kindOf(args[at+1].text) != launcher.Unknown):
			return result.with(r.command(append([]word{arg}, args[at+1:]...)))
		default:
			r.served(flag, arg)
		}
	}
	return result
}

// commandOrLine reads a command that may have been given as one argument.
func (r *reader) commandOrLine(words []word) effect {
	if isScript(words[0].text) {
		return r.line(words)
	}
	return r.command(words)
}

// kindOf is [launcher.Unknown] for all but the programs that run code: an argument such as
// "start" or "time" is more often a plain word than a wrapper.
func kindOf(text string) launcher.Kind {
	name := programName(text)
	_, interprets := interpreterFor(name)
	switch kind := launcher.Of(name).Kind; {
	case isAddress(text), kind == launcher.Wrapper && name != "cmd", kind == launcher.VersionManager:
		return launcher.Unknown
	case name == "cmd", name == "powershell", name == "pwsh":
		return launcher.Shell
	case name == "mcpwitness", name == "dnx":
		return launcher.PackageManager
	case interprets:
		return launcher.Runtime
	default:
		return kind
	}
}

// isScript tells a command line in one argument from a sentence, or a path with spaces in it.
func isScript(text string) bool {
	words := strings.Fields(text)
	if len(words) < 2 {
		return false
	}
	words = slices.DeleteFunc(words, func(word string) bool { return strings.Contains(word, "=") })
	if len(words) == 0 || words[0] != strings.ToLower(words[0]) && !strings.Contains(words[0], "/") {
		return false
	}
	first := programName(words[0])
	isPlumbed := strings.ContainsAny(text, "|;&") && (isDownloader(first) || listed("cd . source export set echo eval", first))
	return isPlumbed || isElevator(first) || listed("env exec", first) || kindOf(words[0]) != launcher.Unknown
}

// programName also drops the version that corepack, npx and others take after a name.
func programName(text string) string {
	name, _, _ := strings.Cut(launcher.Name(text), "@")
	// These are how npm, pnpm and yarn are run where their shims do not work.
	if stem, isScript := strings.CutSuffix(strings.TrimSuffix(strings.TrimSuffix(name, ".js"), ".cjs"), "-cli"); isScript && listed("npx npm", stem) || listed("pnpm pnpx yarn", stem) {
		return stem
	}
	return name
}

// isVariable matches a program, a package or a script that is nothing but a variable.
var isVariable = pattern(`^(?:\$\w+|\$\{\{?[^}]*\}\}?|\{(?:env|file):[^}]*\}|%\w+%)$`)

func (r *reader) notUnderstood(severity rule.Severity, at word, format string, args ...any) {
	r.report(unread, severity, at, format, args...)
}

// unreadLauncher notes the launchers that fetch code in ways of their own.
func (r *reader) unreadLauncher(program word, name string, args []word) {
	has := func(verbs string) bool {
		return slices.ContainsFunc(args[:min(len(args), 3)], func(arg word) bool { return listed(verbs, arg.text) })
	}
	if listed("pkgx jbang cpx nix-shell", name) || name == "nix" && has("run shell") || name == "gem" && has("exec") || name == "cargo" && has("install") {
		r.notUnderstood(rule.Low, program, "what %s fetches was not checked", name)
	}
}
