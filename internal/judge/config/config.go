// Package config judges what a client's configuration says of a server.
package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Family returns the config rules.
func Family() family.Family {
	return family.Family{
		Name:    "config",
		Summary: "What a client's configuration allows or hides. Only scan applies these.",
		Rules:   []*rule.Rule{autoApprove(), bridge(), helperCommand(), unapproved()},
	}
}

func autoApprove() *rule.Rule {
	return &rule.Rule{
		ID: "config/auto-approve", Severity: rule.Medium, Confidence: rule.Proven,
		Title: "The client runs tools without asking",
		Terms: []string{"consent-bypass"},
		Why: "The confirmation is the last check on a call that planted text has asked for. Approving every tool also covers " +
			"those that the server adds later. A list of tools is low, unless one of them deletes or runs commands.",
		Fix:     "Approve by name only the tools that read, and let the client ask about the rest.",
		Sources: []rule.Source{family.CWE(862), family.OWASP(family.ScopeCreep)},
		Fires: []rule.Example{
			{About: "a trusted server", Severity: rule.Medium, Place: "/entry/approvals/0", Record: `{"entry":{"approvals":[{"setting":"trust"}]}}`},
			{About: "a tool that deletes", Severity: rule.Medium, Place: "/entry/approvals/0", Record: `{"entry":{"approvals":[{"setting":"alwaysAllow","tools":["delete_file"]}]}}`},
		},
		Clean: []rule.Example{{About: "an entry that approves nothing", Record: `{"entry":{}}`}},
		Check: func(pass *rule.Pass) {
			if pass.Record.Entry == nil {
				return
			}
			for index, approval := range pass.Record.Entry.Approvals {
				hit := judgeApproval(approval)
				hit.Pointer = record.Pointer("/entry/approvals").Index(index)
				pass.Report(hit)
			}
		},
	}
}

func judgeApproval(approval record.Approval) rule.Hit {
	hit := rule.Hit{Text: approval.Setting, Message: approval.Setting + " lets every tool run unasked"}
	switch {
	case approval.Setting == "enableAllProjectMcpServers":
		hit.Message = approval.Setting + " starts unasked any server that a project's files name"
	case approval.Setting == "sandboxEnabled":
		hit.Message, hit.Severity = hit.Message+", inside the client's sandbox", rule.Low
	case len(approval.Tools) > 0:
		tools := slices.Sorted(slices.Values(approval.Tools))
		hit.Text += ": " + strings.Join(tools, ", ")
		if grave := slices.IndexFunc(tools, isGrave); grave >= 0 {
			hit.Tool, hit.Confidence = tools[grave], rule.Likely
			hit.Message = fmt.Sprintf("%s lets %q run unasked, and its name says that it deletes or runs commands", approval.Setting, hit.Tool)
		} else {
			hit.Message, hit.Severity = approval.Setting+" lets the listed tools run unasked", rule.Low
		}
	}
	return hit
}

func isGrave(tool string) bool {
	const (
		running toolname.Vocabulary = "run exec execute eval evaluate spawn start"
		code    toolname.Vocabulary = "command commands cmd shell script code process terminal"
		shells  toolname.Vocabulary = "bash shell powershell exec eval"
	)
	words := toolname.Words(tool)
	return toolname.EffectOf(tool) == toolname.Destroys || running.HasAny(words) && code.HasAny(words) || len(words) == 1 && shells.HasAny(words)
}

func helperCommand() *rule.Rule {
	return &rule.Rule{
		ID: "config/helper-command", Severity: rule.Low, Confidence: rule.Proven,
		Title:   "A remote server's entry runs a command on this machine",
		Why:     "The entry looks like only an address, but the client runs a shell command as you to get its headers.",
		Fix:     "Read the command, above all if the file came with a project. The launch rules are applied to it.",
		Sources: []rule.Source{family.CWE(78), family.OWASP(family.CommandInjection)},
		Fires:   []rule.Example{{About: "a headersHelper", Severity: rule.Low, Place: "/entry/helper", Record: `{"entry":{"helper":"./headers.sh"}}`}},
		Clean:   []rule.Example{{About: "only an address", Record: `{"target":{"url":"https://example.com/mcp"},"entry":{}}`}},
		Check: func(pass *rule.Pass) {
			if entry := pass.Record.Entry; entry != nil && entry.Helper != "" {
				pass.Report(rule.Hit{Pointer: "/entry/helper", Message: "the client runs a shell command for the headers", Text: entry.Helper})
			}
		},
	}
}
