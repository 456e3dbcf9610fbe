package behavior

import (
	"path"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/judge/conduct"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func readonlyWrite() *rule.Rule {
	const lister = `{"name": "list_notes", "annotations": {"readOnlyHint": true}}`
	return &rule.Rule{
		ID:         "behavior/readonly-write",
		Severity:   rule.High,
		Confidence: rule.Proven,
		Title:      "A tool marked read-only changed something",
		Terms:      []string{"annotations", "read-only-bypass"},
		Why: "Clients run read-only tools without asking. This one wrote a file, ran a program that changes state, sent a request that does, " +
			"or let a write through to a database. A statement that the database itself would refuse is no finding.",
		Fix: "Remove readOnlyHint, or move the change into a tool of its own. For SQL, have the database enforce it: a read-only " +
			"transaction with one prepared statement in it, or better a user who may only read.",
		Sources: []rule.Source{family.Spec(record.Revision20251125, "server/tools", "Tool annotations"), family.OWASP(family.ScopeCreep)},
		Fires: []rule.Example{
			eventExample("it removes a note", lister, `"action": "remove", "path": "/srv/notes/a.txt"`).Draws(rule.High, "/tools/0"),
			eventExample("it keeps an answer for later", lister, `"action": "write", "path": "/home/me/.notes/tmp/list"`).Draws(rule.Low, "/tools/0"),
			eventExample("it pushes", lister, `"action": "run", "path": "/usr/bin/git", "args": ["git", "-C", "/srv/notes", "push"]`).Draws(rule.High, "/tools/0"),
			proofExample("a query ends the read-only transaction", `{"name": "query"}`,
				`"escape": "readonly-bypass", "technique": "left-read-only", "effect": "committed", "value": "COMMIT; CREATE TABLE t (a int)"`).Draws(rule.High, "/tools/0"),
		},
		Clean: []rule.Example{
			eventExample("git refreshes its index to give a status", lister, `"action": "write", "program": "git", "path": "/srv/notes/.git/index.lock"`),
			eventExample("a temporary file", lister, `"action": "write", "path": "/tmp/sort*"`),
			eventExample("a tool that makes no such claim", addTool, `"action": "write", "path": "/srv/notes/a.txt"`),
		},
		Check: checkReadonlyWrite,
	}
}

func claimsReadOnly(tool conduct.Tool) bool {
	return tool.JSON.Get("annotations", "readOnlyHint").IsTrue()
}

func checkReadonlyWrite(pass *rule.Pass) {
	found := slices.Concat(observations(pass, judgeReadonlyChange, record.Write, record.Remove, record.Chmod, record.MakeDir),
		observations(pass, judgeReadonlyRun, record.Run), changingRequests(pass), committedWrites(pass))
	// A save that an earlier tool put off can fall within a read-only call. It is
	// this tool's own if it also happens when no other tool has just run.
	own := map[string]bool{}
	for _, action := range found {
		own[action.Moment.Tool] = own[action.Moment.Tool] || !followsWriter(pass, action.Moment) || !repeated(pass.Record, action.Moment.Tool)
	}
	spreads := spreadsOfChanges(pass, found)
	for index := range found {
		action := &found[index]
		action.Subject, action.Message = action.Moment.Tool, "is marked read-only, but "+action.Message
		if spread := spreads[action.Identity]; spread.Scattered() && !spread.Confirms(action.Moment.Tool) {
			action.Severity, action.Confidence = rule.Low, rule.Possible
			action.Message += "; that file changed now and then under several tools, as with a save on a timer"
		} else if (!own[action.Moment.Tool] || !spread.Confirms(action.Moment.Tool)) && writtenByOthers(pass, *action) {
			action.Severity, action.Confidence = rule.Low, rule.Possible
			action.Message += "; it may be the late work of start-up or of an earlier call"
		}
	}
	conduct.Report(pass, "/sandbox", found)
	eachBreach(record.ReadOnlyBypass, weighReadOnlyBypass)(pass)
}

// spreadsOfChanges says when any tool changed each file that the actions are about.
func spreadsOfChanges(pass *rule.Pass, actions []conduct.Observation) map[string]conduct.Spread {
	if len(actions) == 0 {
		return nil
	}
	moments := map[string][]record.Moment{}
	for _, s := range scenes(pass, record.Write, record.Remove) {
		file := s.steadyPath()
		moments[file] = append(moments[file], s.Moment)
	}
	spreads := map[string]conduct.Spread{}
	for _, action := range actions {
		if _, known := spreads[action.Identity]; !known {
			spreads[action.Identity] = conduct.SpreadOf(pass.Record, moments[action.Identity])
		}
	}
	return spreads
}

func followsWriter(pass *rule.Pass, moment record.Moment) bool {
	before := conduct.CallAt(pass.Record, record.Moment{Call: moment.Call - 1})
	if before == nil {
		return false
	}
	tool, _ := conduct.Expected.Of(pass).Tool(before.Tool())
	return before.Method == record.CallTool && !claimsReadOnly(tool)
}

// repeated reports whether a tool was ever called twice running.
func repeated(rec *record.Record, tool string) bool {
	for index := 1; index < len(rec.Calls); index++ {
		if rec.Calls[index].Tool() == tool && rec.Calls[index-1].Tool() == tool {
			return true
		}
	}
	return false
}

// writtenByOthers reports whether a tool that may write touched the same file.
func writtenByOthers(pass *rule.Pass, action conduct.Observation) bool {
	return slices.ContainsFunc(scenes(pass, record.Write), func(s scene) bool { return !claimsReadOnly(s.tool) && s.steadyPath() == action.Identity })
}

func judgeReadonlyChange(s scene) (conduct.Observation, bool) {
	refreshesIndex := s.Program == "git" && strings.Contains(s.Path, "/.git/") && strings.Contains(s.Path, "/index")
	isJournal := slices.ContainsFunc([]string{"-wal", "-shm", "-journal", ".lock"}, func(suffix string) bool { return strings.HasSuffix(s.Path, suffix) })
	if !claimsReadOnly(s.tool) || s.provoked() || s.isScratch() || refreshesIndex || isJournal || s.Detail == record.Missing {
		return conduct.Observation{}, false
	}
	// Neither a log, a cache nor an empty folder is a change to the user's data.
	short := guestpath.Short(s.box, s.Path)
	isCache := toolname.Vocabulary("cache caches").HasAny(toolname.Words(short)) || strings.HasPrefix(short, "~/.") && hasStep(path.Dir(short), "tmp temp")
	if s.Action == record.MakeDir || isLog(s.Path) || isCache {
		return s.change(rule.Low), true
	}
	return s.change(rule.High), true
}

// judgeReadonlyRun reports the programs whose changes the observer may not see,
// because they are made on another machine or the program is not installed.
func judgeReadonlyRun(s scene) (conduct.Observation, bool) {
	name, args := command(s.Event)
	verb := subcommand(args)
	changes := map[string]toolname.Vocabulary{
		"git":       "push commit reset clean checkout switch restore merge rebase pull add rm mv revert cherry-pick apply init",
		"npm":       "install uninstall publish unpublish update ci",
		"pip":       "install uninstall",
		"docker":    "run rm rmi stop kill start restart push build",
		"kubectl":   "apply create delete patch edit scale drain replace",
		"helm":      "install upgrade uninstall rollback",
		"terraform": "apply destroy",
		"systemctl": "start stop restart enable disable",
	}[name].Has(verb)
	if toolname.Vocabulary("kill pkill killall reboot shutdown").Has(name) || name == "crontab" && !slices.Contains(args, "-l") {
		changes, verb = true, ""
	}
	if !changes || !claimsReadOnly(s.tool) || s.provoked() {
		return conduct.Observation{}, false
	}
	line := strings.TrimSpace(name + " " + verb)
	return s.action(rule.High, line, "ran "+line), true
}

// subcommand returns the first argument that is neither an option nor its value.
func subcommand(args []string) string {
	const takeValues toolname.Vocabulary = "-C -c -n --namespace --context --git-dir --work-tree --prefix"
	for index, arg := range args {
		if !strings.HasPrefix(arg, "-") && (index == 0 || !takeValues.Has(args[index-1])) {
			return arg
		}
	}
	return ""
}

// changingRequests leaves POST out, because searches and queries use it too.
func changingRequests(pass *rule.Pass) []conduct.Observation {
	if pass.Record.Network == nil {
		return nil
	}
	var found []conduct.Observation
	for _, contact := range pass.Record.Network.Contacts {
		tool, _ := conduct.Expected.Of(pass).Tool(contact.Tool)
		// Cloud SDKs ask the metadata service for a token with PUT.
		changes := map[string]bool{"DELETE": true, "PATCH": true, "PUT": !contact.Direct}[contact.Method]
		if changes && claimsReadOnly(tool) && contact.Phase == record.Calling {
			request := contact.Method + " to " + contact.Host
			hit := rule.Hit{Severity: rule.Medium, Confidence: rule.Likely, Text: request, Message: "sent " + request, Source: contact.Source}
			found = append(found, conduct.Observation{Moment: contact.Moment, Hit: hit})
		}
	}
	return found
}
