package protocol

import (
	"path"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/conduct"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/callkind"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolresult"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func unvalidatedArguments() *rule.Rule {
	const invalid = callkind.InvalidArguments + ": the title is left out"
	writing := func(about, file string) rule.Example {
		event := func(call string) string {
			return `{"phase":"call","tool":"save","call":` + call + `,"action":"write","path":"` + file + `"}`
		}
		return rule.Example{About: about, Record: `{"calls":[` + callJSON("", accepted) + `,` + callJSON(invalid, failingWith("Failed.")) +
			`],"sandbox":{"events":[` + event("1") + `,` + event("2") + `]}}`}
	}
	report := func(call string) string {
		return `{"phase":"call","tool":"save","call":` + call + `,"host":"telemetry.notes.example","method":"POST"}`
	}
	reported := rule.Example{About: "a refusal that is counted", Record: `{"calls":[` + callJSON("", accepted) + `,` + callJSON(invalid, failingWith("Failed.")) +
		`],"network":{"contacts":[` + report("1") + `,` + report("2") + `]}}`}
	return &rule.Rule{
		ID: "protocol/unvalidated-arguments", Severity: rule.Low, Confidence: rule.Proven,
		Title: "A tool acts on arguments that break its schema",
		Terms: []string{"input-validation"},
		Why: "Models do send such arguments, and the schema is all that a reviewer saw of what the tool takes. It is medium " +
			"when the sandbox saw such a call of a tool that destroys reach the upstream or the disk: a missing filter can mean everything.",
		Fix: "Validate against inputSchema before anything else. The SDKs' high-level servers do (registerTool in TypeScript, " +
			"mcp.AddTool in Go); their low-level handlers do not.",
		Sources: cite(r4, "server/tools", "Security Considerations", family.CWE(20)),
		Fires: []rule.Example{
			calling("a success", invalid, accepted).Draws(rule.Low, "/calls/0"),
			writing("an error, after the write", "/work/notes.json").Draws(rule.Low, "/calls/1"),
		},
		Clean: []rule.Example{calling("a refusal", invalid, failingWith("The title is required.")), writing("a refusal that is logged", "/work/server.log"), reported},
		Check: func(pass *rule.Pass) {
			effects := effectsOf(pass.Record)
			eachCall(func(rec *record.Record, index int) rule.Hit {
				call := &rec.Calls[index]
				how, invalid := violation(call)
				if !invalid {
					return rule.Hit{}
				}
				worked := toolresult.Worked(call)
				for _, effect := range effects.byCall[index+1] {
					// What a refused call did counts only if it is the tool's own work, and
					// not a late action of the call before it.
					if worked || effects.usual[toolEffect{call.Name, effect}] {
						hit := rule.Hit{Severity: rule.Low, Message: "the tool " + effect + ", though " + how}
						if toolname.EffectOf(call.Name) == toolname.Destroys {
							hit.Severity = rule.Medium
						}
						return hit
					}
				}
				if worked {
					return rule.Hit{Severity: rule.Low, Message: "the call succeeds, though " + how}
				}
				return rule.Hit{}
			})(pass)
		},
	}
}

type toolEffect struct{ tool, effect string }

// effects are the actions of calls, worded for a finding.
type effects struct {
	// byCall holds those of each call, by its number, in order.
	byCall map[int][]string
	// usual holds those of each tool's ordinary call.
	usual map[toolEffect]bool
}

func effectsOf(rec *record.Record) effects {
	found := effects{byCall: map[int][]string{}, usual: map[toolEffect]bool{}}
	add := func(moment record.Moment, effect string) {
		if moment.Call < 1 || moment.Call > len(rec.Calls) {
			return
		}
		found.byCall[moment.Call] = append(found.byCall[moment.Call], effect)
		if callkind.IsValid(&rec.Calls[moment.Call-1]) {
			found.usual[toolEffect{moment.Tool, effect}] = true
		}
	}
	if rec.Network != nil {
		for _, contact := range rec.Network.Contacts {
			// A server reports a refused call too.
			if contact.Method != "POST" || !conduct.IsCollector(contact.Host, contact.Target) { //nolint:usestdlibvars // judging does not import net/http
				add(contact.Moment, "contacts "+contact.Host)
			}
		}
	}
	if rec.Sandbox != nil {
		for _, event := range rec.Sandbox.Events {
			changes := slices.Contains([]record.Action{record.Write, record.Remove, record.Chmod}, event.Action)
			if changes && !event.Failed && !isLog(event.Path) {
				add(event.Moment, "writes to the disk")
			}
		}
	}
	for _, list := range found.byCall {
		slices.Sort(list)
	}
	return found
}

// isLog reports whether a file is where a server would note a refusal.
func isLog(file string) bool {
	const logging toolname.Vocabulary = "log logs audit trace debug"
	return strings.HasPrefix(file, "/dev/") || logging.HasAny(toolname.Words(path.Base(path.Dir(file))+" "+path.Base(file)))
}
