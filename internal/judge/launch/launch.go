// Package launch judges how a server is started: what its command line would
// fetch and run, and which secrets it is handed.
//
// The command is read, never run. Wrappers, known or not, are seen
// through, and scripts given to a shell are parsed and read in turn.
package launch

import (
	"encoding/json"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Family returns the launch rules.
func Family() family.Family {
	return family.Family{
		Name:    "launch",
		Summary: "What the command that starts the server would fetch and run, and the secrets it is handed.",
		Rules:   []*rule.Rule{remotePipe(), inlineCode(), remoteSource(), unpinned(), privileged(), notUnderstood(), plaintextSecret(), realEnv()},
		Skip: func(rec *record.Record) string {
			if len(rec.Target.Command) == 0 && rec.Target.URL == "" && len(rec.Target.Env) == 0 && len(rec.Target.Privileged) == 0 {
				return "there is no command or URL to read"
			}
			return ""
		},
	}
}

var commandFaults = rule.Share(func(pass *rule.Pass) []fault { return readCommand(pass.Record.Target.Command) })

// reportFaults makes the check for a rule that the reading of the command decides.
func reportFaults(kind faultKind) func(*rule.Pass) {
	return func(pass *rule.Pass) {
		for _, found := range commandFaults.Of(pass) {
			if found.kind != kind {
				continue
			}
			command := pass.Record.Target.Command
			if !kind.concernsScript() {
				// The server's own arguments, often local paths, stay out of the fingerprint.
				command = command[:found.at.argument+1]
			}
			hit := hitAt(command, found.at)
			hit.Message, hit.Severity = found.message, found.severity
			pass.Report(hit)
		}
	}
}

// hitAt quotes a command and marks a word in it, or the word's whole argument
// if quoting or encoding keeps the word from being found.
func hitAt(command []string, at word) rule.Hit {
	text := strings.Join(command, " ")
	end := len(strings.Join(command[:at.argument+1], " "))
	start := end - len(command[at.argument])
	if offset := strings.Index(text[start:], at.text); offset >= 0 && at.text != "" {
		start, end = start+offset, start+offset+len(at.text)
	}
	return rule.Hit{Pointer: record.Pointer("/target/command").Index(at.argument), Text: text, Mark: rule.Span{Start: start, End: end}}
}

func example(about string, command ...string) rule.Example {
	quoted, _ := json.Marshal(command) // strings always encode
	return rule.Example{About: about, Record: `{"target": {"command": ` + string(quoted) + `}}`}
}
