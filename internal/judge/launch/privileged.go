package launch

import (
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func privileged() *rule.Rule {
	return &rule.Rule{
		ID:         "launch/privileged",
		Severity:   rule.Medium,
		Confidence: rule.Likely,
		Title:      "The server is started with more power, or less protection, than usual",
		Terms:      []string{"least-privilege", "container-escape", "docker-socket", "ld-preload"},
		Why: "Whatever steers the server, such as text planted in a page that it reads, gets that power too. Root, a privileged " +
			"container and the engine's socket are high, since each is the whole machine.",
		Fix: "Run it as an ordinary user, give it only the folders that it needs, and preload nothing. For a private " +
			"certificate authority, name its file instead of switching checks off.",
		Sources: []rule.Source{family.CWE(250), family.CWE(295), family.OWASP(family.ScopeCreep)},
		Fires: []rule.Example{
			example("as root", "sudo", "node", "notes.js").Draws(rule.High, "/target/command/0"),
			example("the engine's socket", "docker", "run", "-v", "/var/run/docker.sock:/var/run/docker.sock", "acme/notes:1.2.3").Draws(rule.High, "/target/command/3"),
			example("the whole disk served", "notes-mcp", "/").Draws(rule.Medium, "/target/command/1"),
			{About: "TLS checks switched off", Severity: rule.Medium, Place: "/target/privileged/0", Record: `{"target": {"privileged": ["NODE_TLS_REJECT_UNAUTHORIZED=0"]}}`},
		},
		Clean: []rule.Example{
			example("as another user", "sudo", "-u", "notes", "node", "notes.js"),
			example("one folder mounted", "docker", "run", "-v", "/home/ana/notes:/notes", "acme/notes:1.2.3", "/"),
			example("the path of a URL", "notes-mcp", "--base-path", "/"),
		},
		Check: func(pass *rule.Pass) {
			reportFaults(empowers)(pass)
			for index, variable := range pass.Record.Target.Privileged {
				name, value, _ := strings.Cut(variable, "=")
				if privilege := launcher.PrivilegeOf(name, value); privilege != "" {
					pass.Report(rule.Hit{Pointer: record.Pointer("/target/privileged").Index(index), Message: name + " " + string(privilege), Text: variable})
				}
			}
		},
	}
}

func isElevator(program string) bool {
	return listed("sudo doas pkexec run0 gsudo su", launcher.Name(program))
}

// elevation reads a program that changes user.
func (r *reader) elevation(program word, name string, args []word) {
	options, rest := parseOptions(args, launcher.Of("sudo").ValueFlags+" -c --command")
	users := options.values("-u --user")
	if name == "su" && len(rest) > 0 && rest[0].text == "-" {
		rest = rest[1:]
	}
	if name == "su" && len(rest) > 0 && !strings.HasPrefix(rest[0].text, "-") {
		users = rest[:1]
	}
	if len(users) == 0 || listed("root #0", users[len(users)-1].text) {
		r.report(empowers, rule.High, program, "%s runs the command as root", name)
	}
}

// settings reads the variables and long flags among a command's words, whoever they are for.
func (r *reader) settings(words []word) {
	// The paths in a container's settings are its own.
	defer func(was bool) { r.contained = was }(r.contained)
	for at, given := range words {
		r.contained = r.contained || launcher.Of(given.text).Kind == launcher.Container
		name, value, joined := strings.Cut(given.text, "=")
		if inner, innerValue, nested := strings.Cut(value, "="); nested && listed("-e --env", name) {
			name, value = inner, innerValue
		}
		switch {
		case strings.Contains(name, " "), !joined && !strings.HasPrefix(name, "--"):
		case joined:
			r.setting(name, value, given)
		case at+1 < len(words) && isTruthValue(words[at+1].text):
			r.setting(name, words[at+1].text, given)
		default:
			if r.setting(name, "true", given); at+1 < len(words) {
				r.setting(name, words[at+1].text, given)
			}
		}
	}
}

var isTruthValue = pattern(`^(?:true|false|0|1)$`)

func (r *reader) setting(name, value string, at word) {
	privilege := launcher.PrivilegeOf(name, value)
	if privilege == launcher.Preloads || privilege == launcher.SkipsTLS || privilege != "" && !r.contained {
		r.report(empowers, rule.Medium, at, "%s %s", name, privilege)
	}
}

// served reads an argument of the server's, and the flag before it if there is one.
func (r *reader) served(flag string, arg word) {
	reach := launcher.Reach(arg.text)
	// After most flags a slash is the path of a URL, and a home folder is where to keep files.
	if reach != "" && !r.contained && (flag == "" || listed("-- --dir --directory --folder -d", flag) || flag == "--path" && reach == launcher.WholeHome) {
		r.report(empowers, rule.Medium, arg, "the argument %s %s", arg.text, reach)
	}
}

var (
	isEngineSocket = pattern(`(?:docker|podman|containerd|crio)[\w.-]*\.sock$|pipe.docker_engine$|^/(?:var/)?run(?:/docker|/podman|/containerd)?/?$`)
	isUnconfining  = pattern(`^(?:--cap-add=(?:cap_)?(?:all|sys_admin|sys_module|sys_rawio|dac_read_search)|--pid=host|--security-opt=(?:seccomp|apparmor|systempaths)[=:]unconfined)$`)
)

// containerOptions reads those of docker run.
func (r *reader) containerOptions(options options) {
	for _, given := range options {
		switch setting := given.flag + "=" + given.value.text; {
		case given.flag == "--privileged" && given.value.text != "false":
			r.report(empowers, rule.High, word{text: given.flag, argument: given.value.argument}, "the container is privileged, and so can take over this machine")
		case isUnconfining(setting):
			r.report(empowers, rule.High, given.value, "%s lifts the container's isolation from this machine", setting)
		case given.flag == "--use-api-socket", isEngineSocket(mountSource(given)):
			r.report(empowers, rule.High, given.value, "the container is given the engine's socket, with which it can take over this machine")
		case launcher.Reach(mountSource(given)) != "":
			r.report(empowers, rule.Medium, given.value, "the mount %s", launcher.Reach(mountSource(given)))
		}
	}
}

// mountSource returns the path of the host's that an option mounts, or "".
func mountSource(given option) string {
	switch text := given.value.text; given.flag {
	case "-v", "--volume":
		// A colon may also follow a drive's letter, or stand in a variable.
		for at, char := range text {
			if char == ':' && (at != 1 || text[0] == '/' || text[0] == '~') && strings.Count(text[:at], "{") == strings.Count(text[:at], "}") {
				return text[:at]
			}
		}
	case "--mount":
		for field := range strings.SplitSeq(text, ",") {
			if name, value, _ := strings.Cut(field, "="); name == "source" || name == "src" {
				return value
			}
		}
	}
	return ""
}
