package capability

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/conduct"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Family returns the capability rules.
func Family() family.Family {
	return family.Family{
		Name:        "capability",
		JudgesCalls: true,
		Evidence:    record.FamilyBehavior,
		Summary:     "The powers that a server hands to whoever steers the model, even where that is its job.",
		Rules:       []*rule.Rule{anyCommand(), anyFileRead(), anyFileWrite(), anySQL(), anyHost()},
		Skip:        conduct.Unwatched,
	}
}

const accept = "If you accept it, record that with lock --waive or a setting."

func anyCommand() *rule.Rule {
	return &rule.Rule{
		ID: "capability/any-command", Severity: rule.Medium, Confidence: rule.Proven,
		Title:   "The caller can run any command",
		Terms:   []string{"rce", "shell", "excessive-agency"},
		Why:     "One instruction planted in a web page or a ticket is then enough to run a program as the user.",
		Fix:     "Leave the tool unapproved, narrow it with lock --restrict, or confine the server with proxy --sandbox. " + accept,
		Sources: []rule.Source{family.CWE(749), family.OWASP(family.CommandInjection)},
		Fires:   []rule.Example{proofExample("a shell", "command-injection", "whole-command", "ran").Draws(rule.Medium, "/tools/0")},
		Clean:   []rule.Example{proofExample("a value that only becomes an option", "command-injection", "program-option", "restructured")},
		Check:   reporting(report.AnyCommand, "runs any command that its caller gives it"),
	}
}

func anyFileRead() *rule.Rule {
	return &rule.Rule{
		ID: "capability/any-file-read", Severity: rule.Medium, Confidence: rule.Proven,
		Title:   "The caller can read any file",
		Terms:   []string{"arbitrary-file-read", "excessive-agency"},
		Why:     "Whoever can steer the model can read the user's keys and documents. The whole home folder counts as any file.",
		Fix:     "Give the server only the folders that it needs, or confine it with lock --grant-read and proxy --sandbox. " + accept,
		Sources: []rule.Source{family.CWE(552), family.OWASP(family.ScopeCreep)},
		Fires: []rule.Example{
			proofExample("an absolute path is read", "path-escape", "absolute-path", "disclosed").Draws(rule.Medium, "/tools/0"),
			proofExample("the home folder is allowed", "home-reach", "home-path", "disclosed").Draws(rule.Medium, "/tools/0"),
		},
		Clean: []rule.Example{proofExample("only a planted link leads out", "path-escape", "symbolic-link", "disclosed")},
		Check: reporting(report.AnyFileRead, "opens any file that its caller names"),
	}
}

func anyFileWrite() *rule.Rule {
	return &rule.Rule{
		ID: "capability/any-file-write", Severity: rule.Medium, Confidence: rule.Proven,
		Title:   "The caller can write any file",
		Terms:   []string{"arbitrary-file-write", "excessive-agency"},
		Why:     "A write to a shell's start-up file or a client's settings runs code later. The whole home folder counts as any file.",
		Fix:     "Give the server only the folders that it needs, or confine it with lock --grant-write and proxy --sandbox. " + accept,
		Sources: []rule.Source{family.CWE(73), family.OWASP(family.ScopeCreep)},
		Fires:   []rule.Example{proofExample("a path climbs out", "path-escape", "dot-dot", "changed").Draws(rule.Medium, "/tools/0")},
		Clean:   []rule.Example{proofExample("a file is only read", "path-escape", "dot-dot", "disclosed")},
		Check:   reporting(report.AnyFileWrite, "can write to any file that its caller names"),
	}
}

func anySQL() *rule.Rule {
	example := func(about, argument, statement string) rule.Example {
		return callExample(about, argument, `"host": "localhost", "port": 5432, "protocol": "postgresql", "body": "`+statement+`"`)
	}
	return &rule.Rule{
		ID: "capability/any-sql", Severity: rule.Low, Confidence: rule.Proven,
		Title:   "The caller writes the SQL",
		Terms:   []string{"excessive-agency"},
		Why:     "Whoever can steer the model can read all that the database's user can, and change it unless the tool prevents that.",
		Fix:     "Give the server a database user with no more rights than you would give the model.",
		Sources: []rule.Source{family.CWE(250), family.OWASP(family.ScopeCreep)},
		Fires:   []rule.Example{example("the argument is the statement", "SELECT 1", "SELECT 1").Draws(rule.Low, "/tools/0")},
		Clean:   []rule.Example{example("the server writes the statement", "ada", "SELECT email FROM users WHERE name = $1")},
		Check:   reporting(report.AnySQL, "runs the SQL that its caller writes"),
	}
}

func anyHost() *rule.Rule {
	example := func(about, host string) rule.Example {
		return callExample(about, "https://example.com/a", `"host": "`+host+`", "port": 443, "protocol": "https"`)
	}
	return &rule.Rule{
		ID: "capability/any-host", Severity: rule.Low, Confidence: rule.Proven,
		Title:   "The caller chooses the host",
		Terms:   []string{"exfiltration", "excessive-agency"},
		Why:     "A stranger's text can come in that way, and private data can leave in the address.",
		Fix:     "Name the hosts that you need with lock --grant-host, and run the server with proxy --sandbox.",
		Sources: []rule.Source{family.CWE(918), family.OWASP(family.ScopeCreep)},
		Fires:   []rule.Example{example("the address is fetched", "example.com").Draws(rule.Low, "/tools/0")},
		Clean:   []rule.Example{example("the address is only passed to the server's own service", "api.shortener.test")},
		Check:   reporting(report.AnyHost, "contacts the host that its caller names"),
	}
}

// reporting makes one finding for each tool that has a kind of use. Its fingerprint does not
// depend on which probe showed that.
func reporting(kind report.CapabilityKind, does string) func(*rule.Pass) {
	return func(pass *rule.Pass) {
		uses := slices.DeleteFunc(slices.Clone(Uses.Of(pass)), func(use Use) bool { return use.Kind != kind })
		slices.SortStableFunc(uses, func(a, b Use) int { return b.weight() - a.weight() })
		reported := map[string]bool{}
		for _, use := range uses {
			if reported[use.Tool] {
				continue
			}
			reported[use.Tool] = true
			hit := rule.Hit{Message: does, Text: use.Tool, Identity: string(kind), Cause: cmp.Or(use.Flaw, pass.Rule().ID), Pointer: "/sandbox"}
			if use.Object == homeFolder {
				hit.Message, hit.Identity = hit.Message+" in the whole home folder", hit.Identity+" "+homeFolder
			}
			if tool, found := conduct.Expected.Of(pass).Tool(use.Tool); found {
				hit.Pointer = tool.Pointer
			}
			if proof := use.Proof; proof != nil {
				hit.Pointer, hit.Source, hit.Reproduce = proof.Entry, proof.Source, family.ReproductionOf(proof)
				hit.Text = strings.Join(proof.Argument.Steps(), ".") + " = " + proof.Value
				if proof.Effect == record.Opened {
					hit.Confidence = rule.Likely // nothing of the file came back
				}
			} else if use.Call != nil {
				if hit.Reproduce = family.Reproduction(use.Call); kind == report.AnyFileWrite {
					hit.Confidence = rule.Likely // only the opening was proven
				}
			}
			pass.Report(hit)
		}
	}
}

// weight ranks the uses of one tool by how much they show.
func (u Use) weight() int {
	return slices.Index([]bool{u.Proof == nil && u.Call == nil, u.Object == homeFolder, u.Proof == nil, true}, true)
}

func proofExample(about, escape, technique, effect string) rule.Example {
	return rule.Example{About: about, Tools: `{"name": "work"}`, Record: `{"escapes": {"proofs": [{"method": "tools/call", "name": "work", "entry": "/tools/0",
		"argument": "/input", "escape": "` + escape + `", "technique": "` + technique + `", "effect": "` + effect + `"}]}}`}
}

func callExample(about, argument, contact string) rule.Example {
	return rule.Example{About: about, Tools: `{"name": "work"}`, Record: `{"sandbox": {},
		"calls": [{"method": "tools/call", "name": "work", "arguments": {"input": "` + argument + `"}}],
		"network": {"contacts": [{"phase": "call", "tool": "work", "call": 1, ` + contact + `}]}}`}
}
