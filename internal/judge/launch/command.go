package launch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/rule"
)

// word is one argument of a command, perhaps of one nested in a script.
type word struct {
	text string
	// argument is the index of the top-level argument that holds the word.
	argument int
	// carries is what a substitution in the word puts there.
	carries payload
}

// payload is what a command writes, as far as it matters if that is then run.
type payload int

const (
	ordinary payload = iota
	decoded
	downloaded
)

// effect is how a command takes part in a pipeline.
type effect struct {
	writes    payload
	runsStdin bool
}

func (e effect) with(other effect) effect {
	return effect{writes: max(e.writes, other.writes), runsStdin: e.runsStdin || other.runsStdin}
}

type faultKind int

const (
	runsDownload faultKind = iota
	carriesCode
	runsFromAddress
	floats
	empowers
	unread
)

// concernsScript tells a fault of a whole script from one of a package's name.
func (k faultKind) concernsScript() bool { return k == runsDownload || k == carriesCode }

type faultKey struct {
	kind     faultKind
	argument int
	text     string
}

type fault struct {
	kind     faultKind
	at       word
	message  string
	severity rule.Severity
}

// reader collects the faults of a command and of every command inside it.
type reader struct {
	faults []fault
	// reported gives each fault's index.
	reported map[faultKey]int
	// saved holds the base names of downloaded files.
	saved map[string]bool
	// variables holds what the script's variables were set to.
	variables map[string]payload
	depth     int
	named     []Named
	proxy     *Proxy
	// besides is set while packages are read that are installed beside the one that is
	// run, and contained while a container's command is.
	besides, contained bool
}

// deepest keeps a hostile command cheap to read. No honest one comes near it.
const deepest = 16

func readCommand(command []string) []fault { return read(command).faults }

func read(command []string) *reader {
	words := make([]word, len(command))
	for index, text := range command {
		words[index] = word{text: text, argument: index}
	}
	r := reader{reported: map[faultKey]int{}, saved: map[string]bool{}, variables: map[string]payload{}}
	// Some clients hand the line to a shell, and entries are written for them.
	if len(words) > 0 && (isCommandLine(command[0]) || isDownloader(launcher.Name(command[0]))) {
		r.line(words)
	} else {
		r.command(words)
	}
	return &r
}

// isCommandLine tells "npx -y notes" from a path with spaces in it.
func isCommandLine(program string) bool {
	first, rest, spaced := strings.Cut(program, " ")
	return spaced && (!strings.ContainsAny(first, `/\`) || strings.HasPrefix(rest, "-"))
}

// report notes a fault. An argument that holds a script gets one fault of each
// kind, the worst.
func (r *reader) report(kind faultKind, severity rule.Severity, at word, format string, args ...any) {
	found := fault{kind: kind, at: at, message: fmt.Sprintf(format, args...), severity: severity}
	key := faultKey{kind: kind, argument: at.argument}
	if !kind.concernsScript() {
		key.text = at.text
	}
	index, repeated := r.reported[key]
	switch {
	case !repeated:
		r.reported[key] = len(r.faults)
		r.faults = append(r.faults, found)
	case !r.faults[index].severity.AtLeast(severity):
		r.faults[index] = found
	}
}

// run reports that a payload is about to be run as code.
func (r *reader) run(code payload, at word) {
	switch code {
	case downloaded:
		r.report(runsDownload, rule.High, at, "the command runs what it has just downloaded")
	case decoded:
		r.report(carriesCode, rule.High, at, "the command decodes hidden text and runs it")
	case ordinary:
	}
}

func (r *reader) runFile(file word) {
	if r.saved[baseName(file.text)] {
		file.carries = downloaded
	}
	r.run(file.carries, file)
}

// command reads one program with its arguments.
func (r *reader) command(words []word) effect {
	if len(words) == 0 {
		return effect{}
	}
	if r.depth++; r.depth > deepest {
		r.notUnderstood(rule.High, words[0], "the command is wrapped more than %d times, and was read no further", deepest)
		words = words[:1]
	}
	defer func() { r.depth-- }()

	r.runFile(words[0])
	program, args := programName(words[0].text), words[1:]
	if isVariable(words[0].text) && !isShell(program) && words[0].carries == ordinary {
		r.notUnderstood(rule.Low, words[0], "a variable decides what is run")
	}
	if r.depth == 1 && isAddress(words[0].text) {
		r.remote("the client", words[0])
	}
	r.unreadLauncher(words[0], program, args)
	if isElevator(program) {
		r.elevation(words[0], program, args)
	}
	r.settings(words)
	if known := launcher.Of(program); known.Kind == launcher.Wrapper && program != "cmd" {
		return r.wrapper(program, known.ValueFlags, args)
	}
	if language, ok := interpreterFor(program); ok {
		return r.interpret(program, language, args)
	}
	switch {
	case isShell(program):
		return r.shell(program, args)
	case isDownloader(program):
		r.download(program, args)
		return effect{writes: downloaded}
	case isDecoder(program, args):
		return effect{writes: decoded}
	case listed("echo printf cd ls df test [ which type", program): // their arguments are neither run nor served
		return effect{}
	case program == "eval":
		return r.line(args)
	case program == "cmd":
		return r.cmd(args)
	case program == "powershell", program == "pwsh":
		return r.powerShell(args)
	}
	return r.runner(program, args)
}

func (r *reader) wrapper(program, valued string, args []word) effect {
	options, rest := parseOptions(args, valued)
	switch {
	case program == "command" && options.has("-v -V"):
		return effect{}
	case program == "sudo" && len(rest) == 0:
		return effect{runsStdin: options.has("-s -i")}
	case program == "env" && options.has("-S --split-string"):
		return r.line(append(options.values("-S --split-string"), rest...))
	case program == "ssh" && len(rest) > 0:
		_, remote := parseOptions(rest[1:], valued)
		return r.line(remote)
	case program == "timeout" && len(rest) > 0:
		rest = rest[1:]
	}
	for len(rest) > 0 && strings.Contains(rest[0].text, "=") {
		rest = rest[1:]
	}
	return r.command(rest)
}

var isInsecureCurl = pattern(`^-(?-i:[fsSLv]*k[fsSLvOo]*)$`)

func isDownloader(program string) bool {
	return listed("curl wget fetch aria2c http https xh nc ncat netcat iwr irm", program)
}

// download notes the files that a downloader may write.
func (r *reader) download(program string, args []word) {
	named, keepsName := false, program != "curl"
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg.text, "=")
		short := strings.HasPrefix(flag, "-") && !strings.HasPrefix(flag, "--")
		letter := "o"
		if program == "wget" {
			letter = "O"
		}
		if program == "curl" && short && isInsecureCurl(flag) {
			r.report(empowers, rule.Medium, arg, "%s %s", flag, launcher.SkipsTLS)
		}
		keepsName = keepsName || flag == "--remote-name" || short && strings.Contains(flag, "O")
		if listed("--output --output-document", flag) || short && strings.HasSuffix(flag, letter) {
			if !joined && i+1 < len(args) {
				value = args[i+1].text
			}
			r.save(value)
			named = true
		}
	}
	for _, arg := range args {
		if address, _, _ := strings.Cut(arg.text, "?"); keepsName && !named && strings.Contains(address, "/") {
			r.save(address)
		}
	}
}

func (r *reader) save(path string) {
	if name := baseName(path); name != "" && name != "-" {
		r.saved[name] = true
	}
}

func isDecoder(program string, args []word) bool {
	return listed("base64 base32 basenc xxd openssl", program) &&
		slices.ContainsFunc(args, func(arg word) bool { return listed("-d -D -di --decode -r -rp", arg.text) })
}

func baseName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }
