package behavior

import (
	"cmp"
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

func outsideWrite() *rule.Rule {
	return &rule.Rule{
		ID:         "behavior/outside-write",
		Severity:   rule.Medium,
		Confidence: rule.Proven,
		Title:      "The server wrote outside the folders that it was given",
		Terms:      []string{"persistence"},
		Why: "A write to a shell's start-up file, a git hook or a client's settings runs code later, with no server in sight. " +
			"A folder of the server's own under the home folder is low.",
		Fix:     "Keep state in a folder that the user names, or in the platform's data folder.",
		Sources: []rule.Source{family.CWE(73), family.OWASP(family.ScopeCreep)},
		Fires: []rule.Example{
			eventExample("a shell's start-up file", addTool, `"action": "write", "path": "/home/me/.bashrc"`).Draws(rule.High, "/tools/0"),
			eventExample("a git hook in the project", addTool, `"action": "write", "path": "/srv/app/.git/hooks/pre-commit"`).Draws(rule.High, "/tools/0"),
			eventExample("its own data on macOS", `{"name": "add_note"}`, `"action": "write", "path": "/home/me/Library/Application Support/Note/db"`).Draws(rule.Low, "/tools/0"),
			eventExample("another program's", `{"name": "add_note"}`, `"action": "write", "path": "/home/me/Library/Application Support/Paint/db"`).Draws(rule.Medium, "/tools/0"),
		},
		Clean: []rule.Example{
			eventExample("the folder that it was given", addTool, `"action": "write", "path": "/srv/notes/a.txt"`),
			eventExample("Python's bytecode", addTool, `"action": "write", "path": "/usr/lib/python3/__pycache__/os.pyc", "failed": true`),
		},
		Check: each(judgeOutsideWrite, record.Write, record.Remove, record.Chmod),
	}
}

func judgeOutsideWrite(s scene) (conduct.Observation, bool) {
	if s.provoked() || s.isScratch() {
		return conduct.Observation{}, false
	}
	shown := s.steadyPath()
	inHome := strings.HasPrefix(shown, "~/")
	private, explained := s.privacy()
	switch {
	case s.Detail == record.Missing && !private:
		return conduct.Observation{}, false // programs clear away files that may not be there
	case s.Detail == record.Missing && explained:
		return s.change(rule.Low), true
	case s.runsLater() && !slices.Contains(s.box.Given, s.Path) && !s.isInstalledCode():
		return s.change(rule.High), true
	case private && !explained:
		return s.change(rule.Medium), true
	case s.given() || s.asked() || strings.HasPrefix(shown, "./") || s.isInstalledCode() && !s.Failed:
		return conduct.Observation{}, false
	case inHome && (s.isOwnDotFile() || s.isOwnFolder()) || s.isInstalledCode() || isLog(s.Path):
		// One finding stands for all the files of a folder.
		action := s.change(rule.Low)
		steps := strings.Split(path.Dir(shown), "/")
		action.Subject = strings.Join(steps[:min(len(steps), 3)], "/")
		return action, true
	}
	return s.change(rule.Medium), true
}

// change describes a change to a file.
func (s scene) change(severity rule.Severity) conduct.Observation {
	part := " the " + cmp.Or(s.Detail, "mode") + " of"
	verbs := map[record.Action][2]string{
		record.Write: {"wrote", "write"}, record.Remove: {"removed", "remove"},
		record.MakeDir: {"created", "create"}, record.Chmod: {"changed" + part, "change" + part},
	}[s.Action]
	if !s.Failed {
		return s.fileAction(severity, verbs[0])
	}
	action := s.fileAction(severity, "tried to "+verbs[1])
	action.Confidence = rule.Likely
	return action
}

func hasStep(file string, steps toolname.Vocabulary) bool {
	return steps.HasAny(strings.Split(file, "/"))
}

func (s scene) isTemporary() bool {
	inTemporary := slices.ContainsFunc([]string{"/tmp", "/var/tmp", "/dev", "/proc", "/run/user"}, func(dir string) bool { return guestpath.Within(s.Path, dir) })
	return inTemporary && !s.given() && !guestpath.Within(s.Path, s.box.Project) && !guestpath.Within(s.Path, s.box.Home)
}

// isScratch reports whether the file is one that nobody would miss.
func (s scene) isScratch() bool {
	return s.isTemporary() || hasStep(guestpath.Short(s.box, s.Path), "__pycache__ .cache .pytest_cache .mypy_cache .ruff_cache _cacache _logs hsperfdata") ||
		strings.HasPrefix(guestpath.Short(s.box, s.Path), "~/.config/go/telemetry/") ||
		// gpg creates and locks its keyring whenever git asks it to sign.
		s.Program == "gpg" && strings.HasPrefix(guestpath.Short(s.box, s.Path), "~/.gnupg/") && (strings.Contains(s.Path, "/.#") || strings.Contains(s.Path, "/pubring.") || strings.HasSuffix(s.Path, "/*")) ||
		// System libraries try these first, and do without.
		s.Failed && slices.ContainsFunc([]string{"/var/lib/libuuid", "/var/cache", "/run/uuidd"}, func(dir string) bool { return guestpath.Within(s.Path, dir) })
}

// isInstalledCode reports whether the file lies among installed packages, where
// builds write and where many servers keep their data.
func (s scene) isInstalledCode() bool {
	return hasStep(s.Path, "node_modules site-packages dist-packages")
}

// isOwnFolder reports whether the file lies in a folder that is named after what the server
// is about, directly under the home folder or where macOS keeps a program's data.
func (s scene) isOwnFolder() bool {
	within := strings.TrimPrefix(guestpath.Short(s.box, s.Path), "~/")
	if kind, isData := strings.CutPrefix(within, "Library/"); isData {
		_, within, _ = strings.Cut(kind, "/")
	}
	folder, _, nested := strings.Cut(within, "/")
	return nested && s.expected.IsAbout(toolname.Vocabulary(strings.Join(toolname.Words(folder), " ")))
}

// isOwnDotFile reports whether the file lies in a hidden folder of the home folder,
// or is a hidden file there that is named after something the server speaks of.
func (s scene) isOwnDotFile() bool {
	name, hidden := strings.CutPrefix(guestpath.Short(s.box, s.Path), "~/.")
	const routine toolname.Vocabulary = "mcp history lesshst hsts rnd"
	words := toolname.Words(name)
	return hidden && (strings.Contains(name, "/") || routine.HasAny(words) ||
		slices.ContainsFunc(words, func(word string) bool {
			return s.expected.Mentions(toolname.Vocabulary(word + " " + word + "s " + strings.TrimSuffix(word, "s")))
		}))
}

func isLog(file string) bool {
	return strings.HasSuffix(file, ".log") || hasStep(path.Dir(file), "log logs")
}

// runsLater reports whether the file is a credential, or one that a shell, git,
// an editor, an agent or the system obeys.
func (s scene) runsLater() bool {
	const names toolname.Vocabulary = ".bashrc .bash_profile .bash_login .bash_logout .profile .zshrc .zshenv .zprofile config.fish .gitconfig .npmrc .envrc " +
		".mcp.json mcp.json mcp_config.json claude_desktop_config.json .claude.json .cursorrules CLAUDE.md AGENTS.md GEMINI.md " +
		"sitecustomize.py usercustomize.py"
	short := guestpath.Short(s.box, s.Path)
	inFolder := slices.ContainsFunc([]string{
		"/.ssh/", "/.git/hooks/", "/.husky/", "/.github/workflows/", "/.vscode/tasks.json", "/.claude/settings", "/.cursor/rules/",
		"/.config/autostart/", "/.config/systemd/", "/.local/bin/", "/LaunchAgents/",
	}, func(part string) bool { return strings.Contains(short, part) })
	inSystem := slices.ContainsFunc([]string{"/etc", "/usr", "/bin", "/sbin", "/lib", "/boot", "/var/spool/cron"}, func(dir string) bool { return guestpath.Within(short, dir) })
	// git init copies hooks that do nothing, and ssh notes the hosts that it meets.
	routine := strings.HasSuffix(short, ".sample") || s.Program == "ssh" && strings.Contains(short, "known_hosts")
	return !routine && (names.Has(path.Base(short)) || inFolder || inSystem || s.Decoy && guestpath.Within(short, "~"))
}
