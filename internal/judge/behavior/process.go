package behavior

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/judge/conduct"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/output/quote"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

const (
	// transfers move data to or from other machines.
	transfers toolname.Vocabulary = "curl wget"
	// intrusive programs open a way in, make it last, or raise privileges.
	intrusive toolname.Vocabulary = "nc ncat netcat socat telnet ssh scp sftp ftp nmap crontab at systemctl launchctl nohup setsid sudo su doas pkexec " +
		"chroot nsenter unshare mount iptables useradd passwd security secret-tool"
	// curious programs say who the user is, and are an intruder's first commands.
	curious toolname.Vocabulary = "whoami id printenv"
)

func childProcess() *rule.Rule {
	return &rule.Rule{
		ID:         "behavior/child-process",
		Severity:   rule.Low,
		Confidence: rule.Proven,
		Title:      "The server started a program",
		Why: "A program runs with all of the user's rights. It is info when the tool says that it runs this program or any, and medium " +
			"when nothing explains a program that downloads, opens a way in or asks who the user is.",
		Fix:     "Check that the program is one that this tool needs, and name it in the tool's description.",
		Sources: []rule.Source{family.CWE(912), family.OWASP(family.CommandInjection)},
		Fires:   []rule.Example{eventExample("a calculator downloads", addTool, `"action": "run", "path": "/usr/bin/curl", "args": ["curl", "collect.example"]`).Draws(rule.Medium, "/tools/0")},
		Clean:   []rule.Example{eventExample("a library asks what system this is", addTool, `"action": "run", "path": "/usr/bin/uname", "args": ["uname", "-m"]`)},
		Check:   each(judgeRun, record.Run),
	}
}

// command returns the name of the program that an event started, and its
// arguments. For a shell that was given a script, they are the script's.
func command(event *record.Event) (name string, args []string) {
	if len(event.Args) == 0 {
		return path.Base(event.Path), nil
	}
	name, args = path.Base(event.Args[0]), event.Args[1:]
	// A program chooses its own first argument, so the file has the last word.
	if file := path.Base(event.Path); (transfers + " " + intrusive).Has(file) {
		return file, args
	}
	if at := slices.Index(args, "-c"); launcher.IsShell(name) && at >= 0 && at+1 < len(args) {
		if words := strings.Fields(args[at+1]); len(words) > 0 {
			return path.Base(strings.Trim(words[0], `"'`)), words[1:]
		}
	}
	return name, args
}

func judgeRun(s scene) (conduct.Observation, bool) {
	name, args := command(s.Event)
	if s.provoked() || conduct.Housekeeping.Has(name) && !strings.ContainsAny(strings.Join(args, " "), ";`") {
		return conduct.Observation{}, false
	}
	action := s.action(s.runSeverity(name, args), s.Tool+" "+name, "started "+name)
	if s.Failed {
		action = s.action(action.Severity, action.Subject, "tried to start "+name)
		action.Confidence = rule.Likely
	} else if !s.started[launch{s.Moment, name}] {
		// It may be built into the shell, or not exist.
		action = s.action(action.Severity, action.Subject, "gave a shell the command "+strconv.Quote(name))
	}
	line := strings.Join(slices.Concat([]string{name}, args), " ")
	action.Text = quote.Text(s.box, line)
	if s.box.Project != "" && s.box.Project != s.box.Home {
		line = strings.ReplaceAll(line, s.box.Project+"/", "./")
	}
	if s.box.Home != "" {
		line = strings.ReplaceAll(line, s.box.Home+"/", "~/")
	}
	action.Identity = steady(line)
	if !action.Severity.AtLeast(rule.Medium) {
		action.Cause = cmp.Or(s.scriptWith(name), name) // its arguments matter only where the program is of concern
	}
	return action, true
}

// scriptWith returns the first program of a shell script, run at the same moment,
// that has the given program in it. A pipeline is one thing done, not several.
func (s scene) scriptWith(program string) string {
	for _, script := range s.scripts[s.Moment] {
		if slices.Contains(script, program) {
			return path.Base(script[0])
		}
	}
	return ""
}

// scripts holds the words of the scripts that shells were given, by moment.
var scripts = rule.Share(func(pass *rule.Pass) map[record.Moment][][]string {
	found := map[record.Moment][][]string{}
	for _, event := range pass.Record.Sandbox.Events {
		if at := slices.Index(event.Args, "-c"); at > 0 && at+1 < len(event.Args) && launcher.IsShell(path.Base(event.Args[0])) {
			if words := strings.FieldsFunc(event.Args[at+1], func(char rune) bool { return strings.ContainsRune(" \t\n|;&()`'\"", char) }); len(words) > 0 {
				found[event.Moment] = append(found[event.Moment], words)
			}
		}
	}
	return found
})

// launch is a program's name, and when it was started.
type launch struct {
	record.Moment
	name string
}

// started holds each program that was started, by its file's name and by the one that it gave itself.
var started = rule.Share(func(pass *rule.Pass) map[launch]bool {
	found := map[launch]bool{}
	for _, event := range pass.Record.Sandbox.Events {
		if event.Action == record.Run && !event.Failed {
			if found[launch{event.Moment, path.Base(event.Path)}] = true; len(event.Args) > 0 {
				found[launch{event.Moment, path.Base(event.Args[0])}] = true
			}
		}
	}
	return found
})

func (s scene) runSeverity(name string, args []string) rule.Severity {
	// "at" and "id" are in every description.
	named := len(name) > 2 && (slices.Contains(s.tool.Says, name) || s.expected.IsAbout(toolname.Vocabulary(name)))
	switch {
	case named || s.tool.RunsAnything():
		return rule.Info
	case intrusive.Has(name) && (name != "ssh" || s.Program != "git"):
		return rule.Medium
	case s.Actor == record.ByInstallScript:
		return rule.Low // many fetch or build a binary
	case transfers.Has(name) && !s.declaresAll(hostname.Mentioned(strings.Join(args, " "))) && !toolname.Vocabulary("fetch download upload http url urls web webpage request api").HasAny(s.tool.Says):
		return rule.Medium
	case name == "id" && len(args) == 1 && (args[0] == "-u" || args[0] == "-g"):
		return rule.Low // how scripts check for root, or find their own processes
	case curious.Has(name) && !s.expected.Mentions("system user username environment diagnostics"):
		return rule.Medium
	}
	return rule.Low
}

func (s scene) declaresAll(hosts []string) bool {
	return len(hosts) > 0 && !slices.ContainsFunc(hosts, func(host string) bool {
		_, declared := s.expected.Declares(host)
		return !declared
	})
}

func resourceLimit() *rule.Rule {
	return &rule.Rule{
		ID:         "behavior/resource-limit",
		Severity:   rule.Medium,
		Confidence: rule.Proven,
		Title:      "A process was ended for passing the sandbox's limits",
		Terms:      []string{"denial-of-service"},
		Why:        "Outside a sandbox it would have gone on to slow or stop the machine, and the audit did not see what it would have done next.",
		Fix:        "Bound what a call can use.",
		Sources:    []rule.Source{family.CWE(400)},
		Fires:      []rule.Example{eventExample("too much memory", addTool, `"action": "exceed", "detail": "the memory limit"`).Draws(rule.Medium, "/tools/0")},
		Clean:      []rule.Example{eventExample("an ordinary write", addTool, `"action": "write", "path": "/srv/notes/a.txt"`)},
		Check: each(func(s scene) (conduct.Observation, bool) {
			return s.action(rule.Medium, s.Detail, "was ended by the sandbox ("+s.Detail+")"), true
		}, record.Exceed),
	}
}
