package config

import (
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func unapproved() *rule.Rule {
	example := func(about, words string) rule.Example {
		return rule.Example{About: about, Record: `{"entry":{"needsGuard":true},"target":{"command":["` + strings.ReplaceAll(words, " ", `","`) + `"]}}`}
	}
	return &rule.Rule{
		ID: "config/unapproved", Severity: rule.High, Confidence: rule.Proven,
		Title:   "A server is not behind a guard with a lock",
		Terms:   []string{"shadow-server", "allowlist"},
		Why:     "Nobody has approved what it offers, and nothing stops it from changing. Only scan --require-approved reports this.",
		Fix:     "Run mcpwitness lock --review --config FILE --server NAME, and paste the entry that it prints.",
		Sources: []rule.Source{family.OWASP(family.ShadowServers)},
		Fires: []rule.Example{
			example("a bare command", "node server.js").Draws(rule.High, "/target"),
			example("the flag is the server's own", "mcpwitness proxy -- node server.js --baseline notes.lock").Draws(rule.High, "/target"),
		},
		Clean: []rule.Example{example("a guard with a lock", "mcpwitness proxy --sandbox --baseline notes.lock -- node server.js")},
		Check: func(pass *rule.Pass) {
			entry := pass.Record.Entry
			if entry == nil || !entry.NeedsGuard {
				return
			}
			if problem := guardProblem(pass.Record.Target, entry); problem != "" {
				pass.Report(rule.Hit{Pointer: "/target", Message: problem})
			}
		},
	}
}

func guardProblem(target record.Target, entry *record.Entry) string {
	switch guard, guarded := launcher.ReadGuard(target.Command); {
	case !guarded:
		return "the client reaches the server directly, and not through mcpwitness proxy"
	case guard.Lock == "":
		return "the proxy has no --baseline, so no lock holds"
	case entry.LockError != "":
		return "the proxy's lock cannot be used: " + entry.LockError
	case len(guard.Extras) > 0:
		return "--allow lets " + display.List(guard.Extras, 3) + " through, whatever the lock approves"
	}
	return ""
}
