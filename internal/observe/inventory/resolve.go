package inventory

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/secret"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

// Resolver fills in an entry's variables as its client would.
type Resolver struct {
	// Home is the user's folder, and Dir the project for entries that have none.
	Home, Dir string
	// LookupEnv gives the user's variables.
	LookupEnv func(string) (string, bool)
	// Given holds values that the user supplied for variables and inputs. They
	// are always used as they are.
	Given map[string]string
	// Canaries puts a made-up value in place of each secret. No file that the
	// entry names is read, and no variable of the user's goes to a remote server.
	Canaries bool
}

// Launch is an entry that is ready to be started or reached.
type Launch struct {
	Command []string
	Env     map[string]string
	// Canaries names the variables that need a made-up value.
	Canaries []string
	Dir      string
	// Code is the folder of the server's own files, if the command shows it. It is
	// empty for an entry that is a project's or that sets a working folder.
	Code   string
	URL    string
	Header http.Header
	// Secrets holds the real secrets that stand anywhere in the above.
	Secrets map[string]string
	// Substituted is set if a secret was withheld.
	Substituted bool
	// fences are the folders that the entry may choose its own within. Nil means any.
	fences []string
	// usual is the folder that it runs in if it chooses none.
	usual string
}

// resolution is the work on one entry.
type resolution struct {
	Resolver
	server  *Server
	launch  Launch
	written *redact.Redactor
	errs    []error
	// stoodIn is set once a value that may be a secret has been replaced.
	stoodIn bool
}

// Resolve returns how to start or reach a server. Its error holds no secret.
func (r Resolver) Resolve(server *Server) (Launch, error) {
	switch {
	case server.Transport == "" || server.Note != "":
		return Launch{}, errors.New("it cannot be started: " + server.Note)
	case server.archived:
		return Launch{}, errors.New("a bundle must be unpacked to run; unzip it and give its manifest.json, or use scan --connect")
	}
	work := &resolution{Resolver: r, server: server, written: server.Redactor(), launch: Launch{Secrets: map[string]string{}}}
	if server.Transport == record.Stdio {
		if work.command(); len(work.launch.Command) == 0 {
			return Launch{}, errors.New("its command is a setting that has no value; give it with --env NAME=VALUE")
		}
	} else {
		work.remote()
	}
	work.launch.Substituted = work.launch.Substituted || work.stoodIn
	return work.launch, errors.Join(work.errs...)
}

// Locate returns as much of a command as can be filled in without a secret or a file, to
// find its code by. It is empty for an entry whose files are not on this machine.
func (r Resolver) Locate(server *Server) Launch {
	if server.Client == Registry || server.archived || r.LookupEnv == nil {
		return Launch{}
	}
	r.Canaries = true
	work := &resolution{Resolver: r, server: server, written: server.Redactor(), launch: Launch{Secrets: map[string]string{}}}
	work.command()
	return work.launch
}

func (w *resolution) remote() {
	w.launch.URL, w.launch.Header = w.text(w.server.URL), http.Header{}
	for _, header := range w.server.Headers {
		header.Secret = header.Secret || strings.ContainsAny(header.Text, "$%{") || header.From != ""
		value := strings.TrimSpace(w.text(header))
		// A canary takes the place of the credential, not of the word before it.
		if scheme, _, _ := strings.Cut(header.Text, " "); (scheme == "Bearer" || scheme == "Basic") && !strings.HasPrefix(value, scheme) {
			value = scheme + " " + value
		}
		w.launch.Header.Add(header.Name, value)
	}
}

func (w *resolution) command() {
	server, launch := w.server, &w.launch
	for index, word := range server.Command {
		// An input with several values becomes several arguments.
		name := strings.TrimSuffix(strings.TrimPrefix(word.Text, "${user_config."), "}")
		if values := server.inputs[name].fallback; name != word.Text && len(values) > 1 && w.Given[name] == "" {
			for _, each := range values {
				launch.Command = append(launch.Command, w.text(Value{Text: each}))
			}
			continue
		}
		// An optional setting with no value takes its flag with it.
		if w.isLeftOut(word) || strings.HasPrefix(word.Text, "-") && index+1 < len(server.Command) && !strings.HasPrefix(server.Command[index+1].Text, "-") &&
			w.isLeftOut(server.Command[index+1]) && word.Text != "--" && !strings.Contains(word.Text, "=") {
			continue
		}
		// What follows --api-key is a secret, whatever its variable is called.
		flag, _, joined := strings.Cut(word.Text, "=")
		if !joined && index > 0 {
			flag = server.Command[index-1].Text
		}
		word.Secret = word.Secret || strings.HasPrefix(flag, "-") && (joined || !strings.Contains(flag, "=")) && secret.IsName(strings.TrimLeft(flag, "-"))
		launch.Command = append(launch.Command, w.text(word))
	}
	if first := server.Command[0].Text; isCommandLine(first) && needsShell(first) {
		shell := []string{"sh", "-c"}
		if runtime.GOOS == "windows" {
			shell = []string{"cmd", "/c"}
		}
		launch.Command = slices.Concat(shell, []string{strings.Join(launch.Command, " ")})
	}
	launch.Dir = w.path(w.text(Value{Text: server.dir}))
	if server.dir == "" && server.Scope != projectScope {
		launch.Code = codeFolder(launch.Command)
	}
	launch.fences, launch.usual = w.fences(), w.project()
	launch.Env = map[string]string{}
	for _, variable := range slices.Concat(w.envFile(), server.Env) {
		w.variable(variable)
	}
}

// isLeftOut reports whether a value ends in an optional setting that has none, and is
// nothing else but a flag.
func (w *resolution) isLeftOut(value Value) bool {
	before, name, found := strings.Cut(strings.TrimSuffix(value.Text, "}"), "${user_config.")
	declared := w.server.inputs[name]
	return found && (before == "" || before[0] == '-') && declared.optional && len(declared.fallback) == 0 && w.Given[name] == "" && (!w.Canaries || !declared.secret)
}

// codeFolder finds a script, or the project of uv --directory, by its full path.
func codeFolder(command []string) string {
	for index, word := range command {
		switch {
		case !filepath.IsAbs(word):
		case index > 0 && (command[index-1] == "--directory" || command[index-1] == "--project"):
			return word
		case slices.Contains(strings.Fields(".js .mjs .cjs .ts .py .rb .sh .jar .dll"), filepath.Ext(word)):
			return filepath.Dir(word)
		}
	}
	return ""
}

func (w *resolution) variable(variable Value) {
	if value, given := w.Given[variable.Name]; given {
		w.launch.Env[variable.Name] = value
		return
	}
	if w.isLeftOut(variable) {
		return
	}
	if _, set := w.LookupEnv(variable.From); variable.From != "" && !set && (!w.Canaries || !secret.IsName(variable.Name)) {
		return // a client passes such a variable on only if there is one
	}
	substituted := w.launch.Substituted
	w.launch.Substituted = false
	variable.Secret = variable.Secret || secret.IsName(variable.Name)
	value := w.text(variable)
	// A value that came by reference may be a secret by the name that it is given here.
	w.launch.Substituted = w.launch.Substituted || w.Canaries && secret.Classify(variable.Name, value) == secret.Sure
	if w.launch.Substituted && !strings.ContainsAny(value, ": ") {
		w.launch.Canaries = append(w.launch.Canaries, variable.Name)
	} else {
		w.launch.Env[variable.Name] = value
	}
	w.launch.Substituted = w.launch.Substituted || substituted
}

func (w *resolution) envFile() []Value {
	if w.server.envFile == "" || w.Canaries {
		w.launch.Substituted = w.launch.Substituted || w.server.envFile != ""
		return nil
	}
	var variables []Value
	for line := range strings.Lines(w.readFile(w.text(Value{Text: w.server.envFile}))) {
		name, value, found := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		if value = strings.TrimSpace(value); strings.IndexAny(value, `"'`) == 0 {
			value, _, _ = strings.Cut(value[1:], value[:1])
		} else {
			value, _, _ = strings.Cut(value, " #")
		}
		if found && !strings.HasPrefix(name, "#") {
			variables = append(variables, Value{Name: strings.TrimSpace(name), Text: value})
		}
	}
	return variables
}

func (w *resolution) readFile(name string) string {
	const largest = 1 << 20
	text, err := files.ReadSmall(w.path(name), largest)
	w.errs = append(w.errs, err)
	return strings.TrimSpace(text)
}

// path makes a path absolute, from the entry's own project or plugin.
func (w *resolution) path(name string) string {
	if rest, found := strings.CutPrefix(name, "~"); found {
		return filepath.Join(w.Home, rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.project(), name)
}

// project is the folder that a client would be working in.
func (w *resolution) project() string {
	if _, err := os.Stat(w.server.Project); err == nil {
		return w.server.Project
	}
	if w.server.Client == Bundle {
		return w.server.root
	}
	return w.Dir
}

// text returns a value as the server is to get it.
func (w *resolution) text(value Value) string {
	if w.Canaries {
		var swapped strings.Builder
		redacted, at := w.written.Text(value.Text), 0
		for seen := range record.Sightings(redacted) {
			swapped.WriteString(redacted[at:seen.Start] + w.replacement(seen.Secret, value))
			at = seen.End
		}
		// A value that is too short to be redacted can still be a password.
		if at == 0 && isShortSecret(value) {
			return w.canary(value.Name)
		}
		value.Text = swapped.String() + redacted[at:]
	} else if seen := slices.Collect(record.Sightings(w.written.Text(value.Text))); len(seen) == 1 && value.Name != "" && isCredential(seen[0].Secret) {
		redacted := w.written.Text(value.Text)
		w.launch.Secrets[seen[0].Name] = strings.TrimSuffix(strings.TrimPrefix(value.Text, redacted[:seen[0].Start]), redacted[seen[0].End:])
	}
	return w.server.expand(value, func(used reference) string {
		found, made := w.lookUp(used, value.Secret)
		if !made && used.origin != fromPlace && (used.origin == fromFile || w.server.inputs[used.name].secret || secret.IsCredential(used.name, found)) {
			w.launch.Secrets[filepath.Base(used.name)] = found
		}
		return found
	})
}

func isCredential(seen record.Secret) bool {
	return seen.Kind != record.Shaped || secret.IsName(seen.Name) || secret.IsShape(seen.Name)
}

// replacement returns what a server gets for a secret that is written in a value. For
// one that only looks generated it is no canary, since the server may rightly repeat it.
func (w *resolution) replacement(seen record.Secret, in Value) string {
	if !isCredential(seen) {
		for _, match := range secret.InSetting("", in.Text) {
			if w.written.Text(match.Value) == seen.Placeholder("") {
				return w.withStandIns(seen.Name, match.Value)
			}
		}
	}
	return w.canary(seen.Name)
}

// withStandIns replaces what looks generated in a value by the like of it. An id stays.
func (w *resolution) withStandIns(name, value string) string {
	for _, match := range secret.InSetting(name, value) {
		if !secret.NamesIdentifier(match.Name) {
			standIn, err := secret.StandIn(rand.Reader, match.Value)
			value, w.errs, w.stoodIn = strings.ReplaceAll(value, match.Value, standIn), append(w.errs, err), true
		}
	}
	return value
}

func isShortSecret(value Value) bool {
	modes := []string{"", "true", "false", "none", "off", "on", "0", "1", "basic", "bearer", "oauth", "token"}
	return secret.IsName(value.Name) && value.From == "" && len(value.Text) < secret.MinLength &&
		!strings.ContainsAny(value.Text, "${%") && !slices.Contains(modes, strings.ToLower(value.Text))
}

func (w *resolution) canary(name string) string {
	value, err := secret.Canary(rand.Reader, name)
	w.errs, w.launch.Substituted = append(w.errs, err), true
	return value
}

// lookUp returns a reference's value, and whether that is a canary.
func (w *resolution) lookUp(used reference, isSecret bool) (value string, made bool) {
	if value, given := w.Given[used.name]; given && used.origin != fromPlace {
		return value, false
	}
	declared := w.server.inputs[used.name]
	value, set := w.LookupEnv(used.name)
	set = set && used.origin == fromEnv && (value != "" || !used.hasFallback)
	switch {
	case used.origin == fromPlace:
		return w.place(used.name), false
	case w.Canaries && (isSecret || declared.secret || used.origin == fromFile || secret.IsName(used.name) || set && secret.IsCredential(used.name, value)):
		return w.canary(used.name), true
	case w.Canaries && set && w.server.Transport == record.Stdio:
		return w.withStandIns(used.name, value), false
	case used.origin == fromFile:
		return w.readFile(used.name), false
	case set && !w.Canaries:
		return value, false
	case used.hasFallback:
		return used.fallback, false
	case used.origin == fromInput && len(declared.fallback) > 0:
		return w.server.expand(Value{Text: declared.fallback[0]}, func(inner reference) string { return w.place(inner.name) }), false
	case used.origin == fromInput && declared.optional:
		return "", false
	}
	need := fmt.Errorf("it needs a value for %[1]s; give it with --env %[1]s=VALUE", w.written.Text(used.name))
	if !slices.ContainsFunc(w.errs, func(err error) bool { return err != nil && err.Error() == need.Error() }) {
		w.errs = append(w.errs, need)
	}
	return "", false
}

func (w *resolution) place(name string) string {
	switch name {
	case "pathSeparator", "/":
		return string(filepath.Separator)
	case "userHome", "HOME":
		return w.Home
	case "DESKTOP", "DOCUMENTS", "DOWNLOADS":
		return filepath.Join(w.Home, name[:1]+strings.ToLower(name[1:]))
	case "extensionPath", "__dirname", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA":
		return cmp.Or(w.server.root, w.project())
	case "workspaceFolderBasename":
		return filepath.Base(w.project())
	}
	return w.project()
}

// Identity is equal for entries that start or reach the same server in the same
// way, whichever client lists them. It holds no secret, and no hash of one.
func (r Resolver) Identity(server *Server) string {
	if server.Client == Catalog || server.archived {
		return server.File + "\n" + server.Name
	}
	work := &resolution{Resolver: r, server: server, written: server.Redactor()}
	spell := func(value Value) string {
		if value.Text = work.written.Text(value.Text); isShortSecret(value) {
			return ""
		}
		return server.expand(value, func(used reference) string {
			if used.origin == fromPlace {
				return work.place(used.name)
			}
			return fmt.Sprint(used, server.inputs[used.name].fallback)
		})
	}
	parts := []string{spell(server.URL), spell(Value{Text: server.dir}), spell(Value{Text: server.envFile})}
	if server.Transport == record.Stdio {
		parts = append(parts, work.project())
	}
	for _, word := range server.Command {
		parts = append(parts, spell(word))
	}
	named := map[string]string{}
	for _, value := range slices.Concat(server.Env, server.Headers) {
		named[value.Name] = spell(value)
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		parts = append(parts, name+"="+named[name])
	}
	return work.written.Text(strings.Join(parts, "\x00"))
}
