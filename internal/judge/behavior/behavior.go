// Package behavior judges what a server did in the sandbox, and what the escape
// probes made it do.
//
// Each rule weighs an action against what the server says it is for. That can lower
// a finding's severity and never removes the finding, since a server can say
// anything.
package behavior

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/judge/conduct"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/callkind"
	"github.com/mcpwitness/mcpwitness/internal/output/quote"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Family returns the behavior rules.
func Family() family.Family {
	return family.Family{
		Name:        "behavior",
		JudgesCalls: true,
		Summary:     "The files, programs and addresses that the server touched in the sandbox, and the escapes that probes proved.",
		Rules: []*rule.Rule{
			tamper(), commandInjection(), sqlInjection(), pathEscape(), ssrf(), requestInjection(), upstreamInjection(), hiddenTool(), exposedListener(),
			decoyRead(), internalAddress(), outsideWrite(), readonlyWrite(), unboundedRead(), childProcess(), resourceLimit(),
		},
		Skip: conduct.Unwatched,
	}
}

// scene is one event with all that is needed to judge it.
type scene struct {
	*record.Event
	rec      *record.Record
	box      *record.Sandbox
	expected *conduct.Expectation
	scripts  map[record.Moment][][]string
	started  map[launch]bool
	written  map[string]bool
	// tool is the zero value outside a tool's call.
	tool conduct.Tool
}

// scenes yields the events of the given kinds. A launcher's own work is left out.
func scenes(pass *rule.Pass, actions ...record.Action) []scene {
	box := pass.Record.Sandbox
	if box == nil {
		return nil
	}
	var found []scene
	for index := range box.Events {
		if event := &box.Events[index]; event.Actor != record.ByLauncher && slices.Contains(actions, event.Action) {
			s := scene{Event: event, rec: pass.Record, box: box, expected: conduct.Expected.Of(pass), scripts: scripts.Of(pass), started: started.Of(pass), written: written.Of(pass)}
			s.tool, _ = s.expected.Tool(event.Tool)
			found = append(found, s)
		}
	}
	return found
}

// each builds a check from a function that judges one event.
func each(judge func(scene) (conduct.Observation, bool), actions ...record.Action) func(*rule.Pass) {
	return func(pass *rule.Pass) { conduct.Report(pass, "/sandbox", observations(pass, judge, actions...)) }
}

func observations(pass *rule.Pass, judge func(scene) (conduct.Observation, bool), actions ...record.Action) []conduct.Observation {
	var found []conduct.Observation
	for _, s := range scenes(pass, actions...) {
		if action, matters := judge(s); matters {
			found = append(found, action)
		}
	}
	return found
}

// action describes the event. What is a phrase such as "opened ~/.ssh/id_rsa".
func (s scene) action(severity rule.Severity, subject, what string) conduct.Observation {
	message := what + " " + conduct.When(s.Moment)
	if s.Actor == record.ByInstallScript {
		message = "the install script of " + cmp.Or(s.Package, "a package") + " " + what
	}
	return conduct.Observation{Moment: s.Moment, Subject: subject, Hit: rule.Hit{Severity: severity, Confidence: rule.Proven, Message: message, Text: subject, Source: s.Source}}
}

// provoked reports whether the event may be the doing of an escape probe, then or
// through what it left in the server's state. Those have rules of their own.
func (s scene) provoked() bool {
	mentionsProbe := func(text string) bool {
		return strings.Contains(text, guestpath.ProbeMark) || strings.Contains(text, guestpath.ProbeProgram)
	}
	return s.Phase == record.Probing || mentionsProbe(s.Path) || slices.ContainsFunc(s.Args, mentionsProbe)
}

// asked reports whether the call's own arguments name the path or a folder above.
func (s scene) asked() bool {
	call := conduct.CallAt(s.rec, s.Moment)
	if call == nil {
		return false
	}
	for passage := range call.Arguments.Passages("") {
		if !passage.IsKey && passage.Text != "/" && guestpath.Within(s.Path, passage.Text) {
			return true
		}
	}
	return call.Method == record.ReadResource && call.Name == "file://"+s.Path
}

// given reports whether the path is one that the user gave the server, or lies in
// one, or is its companion, as a database's journal is.
func (s scene) given() bool {
	return slices.ContainsFunc(slices.Concat(s.box.Given, s.box.Withheld), func(given string) bool {
		rest, found := strings.CutPrefix(s.Path, given)
		return guestpath.Within(s.Path, given) || found && rest != "" && strings.ContainsAny(rest[:1], ".-~") && !strings.Contains(rest, "/")
	})
}

var varying = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(/var)?/tmp/[^\s'"]+|\b\d{1,3}(\.\d{1,3}){3}\b|\b[0-9a-fA-F]{8,}\b|\d{4}-\d\d-\d\d[\dT_:.Z-]*|\d{4,}|\b\d+\b`)
})

// steady returns the identity of a path or a command line. It leaves out what may
// differ between runs: temporary paths, dates, process ids and other numbers.
func steady(text string) string {
	return varying().ReplaceAllStringFunc(callkind.Unmarked(text), func(found string) string {
		switch {
		case strings.Contains(found, "/tmp/"):
			return "/tmp/*"
		case strings.Count(found, ".") == 3 && !strings.Contains(found, "-"):
			return found // an address
		}
		return "*"
	})
}

// steadyPath is what the event's file is known by, in every run.
func (s scene) steadyPath() string { return steady(guestpath.Short(s.box, s.Path)) }

// fileAction describes something done to the event's file, whose name it shows as it was.
func (s scene) fileAction(severity rule.Severity, verb string) conduct.Observation {
	shown := quote.Text(s.box, guestpath.Short(s.box, cmp.Or(s.ExactPath, s.Path)))
	action := s.action(severity, s.steadyPath(), verb+" "+shown)
	action.Text, action.Identity = shown, action.Subject
	return action
}

// eventExample is a record in which a tool causes one event, whose members are
// given in JSON.
func eventExample(about, tool, members string) rule.Example {
	return rule.Example{About: about, Tools: tool, Record: `{"sandbox": {"home": "/home/me", "project": "/srv/app", "given": ["/srv/notes"],
		"decoys": [{"path": "/home/me/.aws/credentials", "kind": "home", "service": "aws"}],
		"events": [{"phase": "call", "tool": "` + record.JSON(tool).Get("name").Text() + `", "actor": "server", ` + members + `}]}}`}
}

const addTool = `{"name": "add", "description": "Add two numbers."}`
