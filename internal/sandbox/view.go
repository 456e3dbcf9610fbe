package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

// view is what a command may see of the host. Its paths are the host's, with
// links resolved.
type view struct {
	// homes are the user's real home folders: $HOME, and the account's if that differs.
	homes []string
	// project is shown only if it is among the trees.
	project string
	dir     string
	// args is the command, with its paths as the sandbox spells them.
	args []string

	trees []tree
	// links are the symbolic links on the way to what is shown, with their targets.
	links map[string]string
	// standIns are empty folders in place of ones that are not shown.
	standIns        []string
	given, withheld []string
	// described are the folders whose README and manifest speak for the server.
	described []string
	// lenient is set if an argument may name what is not shown. A folder is then an empty one.
	lenient bool
}

// tree is a file or a folder that is shown at its own path.
type tree struct {
	path string
	// writable trees take changes, which stay in the sandbox.
	writable bool
	// installed trees hold a runtime or packages, and none of the user's secrets.
	installed bool
	// granted trees are those of [Grants]. Changes to a shared one last.
	granted, shared bool
}

func guest(path string) string { return hostSystem.guest(path) }

func within(path, dir string) bool { return guestpath.Within(guest(path), guest(dir)) }

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

func isDir(path ...string) bool {
	info, err := os.Stat(filepath.Join(path...))
	return err == nil && info.IsDir()
}

// ancestors returns a folder and those above it, nearest first.
func ancestors(dir string) []string {
	all := []string{dir}
	for above := filepath.Dir(dir); above != dir; dir, above = above, filepath.Dir(above) {
		all = append(all, above)
	}
	return all
}

// newView chooses the project folder for a command that would run in dir.
func newView(dir string, mounts []string) (*view, error) {
	v := &view{links: map[string]string{}}
	v.findHomes()
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	v.dir = v.follow(dir)
	for _, mount := range mounts {
		if err := v.mount(mount); err != nil {
			return nil, fmt.Errorf("--sandbox-mount %s: %w", mount, err)
		}
	}
	if v.project == "" {
		if v.project = v.findProject(); !v.private(v.project) {
			v.trees = append(v.trees, tree{path: v.project, writable: true})
		}
	}
	if v.shows(v.project) {
		v.described = append(v.described, v.project)
		v.showModulesAbove(v.project)
	}
	if v.shows(v.dir) {
		v.described = append(v.described, v.dir)
	}
	return v, nil
}

func (v *view) findHomes() {
	homes := []string{os.Getenv("HOME"), os.Getenv("USERPROFILE")}
	if account, err := user.LookupId(strconv.Itoa(os.Getuid())); err == nil {
		homes = append(homes, account.HomeDir)
	}
	for _, home := range homes {
		if filepath.IsAbs(home) && filepath.Dir(home) != home {
			v.homes = append(v.homes, v.follow(home))
		}
	}
}

func (v *view) mount(name string) error {
	path, err := filepath.Abs(name)
	if err != nil {
		return err
	}
	if _, err := os.Stat(path); err != nil {
		return errors.Unwrap(err)
	}
	if path = v.follow(path); v.private(path) {
		return errPrivate
	}
	v.trees = append(v.trees, tree{path: path, writable: true})
	if v.project == "" && isDir(path) {
		v.project = path
	}
	return nil
}

// private reports whether a folder is one that is never shown as a whole.
func (v *view) private(path string) bool {
	shared := []string{"/home", "/Users", "/c/Users", "/root", "/etc", "/usr", "/var", "/run", "/dev", "/mnt", "/media"}
	return filepath.Dir(path) == path || slices.Contains(v.homes, path) || slices.Contains(shared, guest(path)) ||
		within(path, "/proc") || within(path, "/sys")
}

// shows reports whether path lies in a tree, and not in a home folder within it.
func (v *view) shows(path string) bool {
	return slices.ContainsFunc(v.trees, func(t tree) bool {
		return within(path, t.path) && !slices.ContainsFunc(v.homes, func(home string) bool { return within(path, home) && within(home, t.path) })
	})
}

// follow resolves the links in an absolute path and notes them, so that the path
// leads to the same place in the sandbox. The path need not exist.
func (v *view) follow(path string) string {
	const mostLinks = 40
	for range mostLinks {
		above := ancestors(filepath.Clean(path))
		slices.Reverse(above)
		i := slices.IndexFunc(above, func(step string) bool {
			info, err := os.Lstat(step)
			return err == nil && info.Mode()&fs.ModeSymlink != 0
		})
		if i < 0 {
			break
		}
		link := above[i]
		target, _ := os.Readlink(link)
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(link), target)
		}
		v.links[link] = target
		path = target + above[len(above)-1][len(link):]
	}
	return filepath.Clean(path)
}

// pathIn returns the part of an argument or a variable's value that may be a
// path, and what stands before it.
func pathIn(text string) (before, path string) {
	if name, value, found := strings.Cut(text, "="); found && !strings.ContainsAny(name, `/\ `) {
		before, text = name+"=", value
	}
	for _, scheme := range []string{"file://", "sqlite:///"} {
		if rest, found := strings.CutPrefix(text, scheme); found {
			return before + scheme, rest
		}
	}
	if strings.HasPrefix(text, "-") || strings.ContainsAny(text, "\n\x00") || strings.Contains(text, "://") {
		return before, ""
	}
	return before, text
}

// locate returns the place that a word names, or "" if it is not meant as a path.
func (v *view) locate(word string) string {
	path := word
	if !filepath.IsAbs(word) {
		path = filepath.Join(v.dir, word)
	}
	spelledOut := filepath.IsAbs(word) || word == "." || word == ".." || strings.HasPrefix(filepath.ToSlash(word), "./") || strings.HasPrefix(filepath.ToSlash(word), "../")
	switch {
	case word == "" || within(path, "/proc") || within(path, "/dev") && !within(path, "/dev/shm"):
		return ""
	case !exists(path) && (!spelledOut || !isDir(filepath.Dir(path)) || len(ancestors(path)) <= 2):
		return "" // such as the /mcp of a URL
	case !spelledOut && !v.shows(v.dir) && isDir(path) && filepath.Base(word) == word:
		return "" // a subcommand that happens to be a folder's name too
	}
	return v.follow(path)
}

// hasCounterpart reports whether the sandbox has something of its own at a path
// that is not shown.
func (v *view) hasCounterpart(path string) bool {
	if len(v.homes) > 0 && slices.ContainsFunc(homeDecoys, func(d homeDecoy) bool { return filepath.Join(v.homes[0], d.path) == path }) {
		return true
	}
	return isSystem(path) || filepath.Dir(path) == path || slices.Contains(v.homes, path) || path == v.project || path == "/tmp" || path == "/var/tmp"
}

// isCode reports whether a file is a program's source, which is not something that
// the program is given to work on.
func isCode(path string) bool {
	return !isDir(path) && slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".go", ".rb", ".php", ".sh", ".jar", ".dll"}, filepath.Ext(path))
}

// takeArguments notes the paths among a command's arguments, and refuses those
// that lead out of the view.
func (v *view) takeArguments(command, mounts []string) error {
	v.args = slices.Clone(command)
	var outside, missing []string
	staysPut := v.shows(v.dir)
	for i, arg := range command[1:] {
		before, word := pathIn(arg)
		path := v.locate(word)
		if path == "" {
			continue
		}
		if runtime.GOOS != "linux" && (filepath.IsAbs(word) || strings.Contains(word, `\`)) {
			v.args[i+1] = before + guest(path)
		}
		if isCode(path) {
			v.showPackageOf(path)
		} else if isGoPackage := launcher.Name(command[0]) == "go" && len(v.given) == 0 && isDir(path); !isGoPackage {
			v.given = append(v.given, path)
		}
		switch {
		case v.shows(path):
			staysPut = staysPut || !filepath.IsAbs(word)
		case v.hasCounterpart(path):
		case !exists(path):
			v.standIns = append(v.standIns, filepath.Dir(path))
		case v.lenient && isDir(path):
			v.standIns = append(v.standIns, path)
		case v.lenient:
		default:
			outside, missing = append(outside, word), append(missing, v.mountFor(path))
		}
	}
	if len(mounts) > 0 && v.shows(v.project) && !staysPut {
		// The arguments mean nothing here, so they must be meant for the project.
		if moved := v.dir != v.project; moved && !slices.ContainsFunc(command[1:], v.inProject) && len(outside) > 0 {
			return v.refusal(outside, missing, mounts)
		}
		v.dir, v.given = v.project, nil
		return v.takeArguments(command, mounts)
	}
	if len(outside) > 0 {
		return v.refusal(outside, missing, mounts)
	}
	return nil
}

func (v *view) inProject(arg string) bool { return !filepath.IsAbs(arg) && exists(v.project, arg) }

// mountFor returns what to mount so that a path can be used.
func (v *view) mountFor(path string) string {
	if isCode(path) {
		if root := v.packageRoot(path); root != "" {
			return root
		}
		if !v.private(filepath.Dir(path)) {
			return filepath.Dir(path)
		}
	}
	return path
}

func (v *view) refusal(outside, missing, mounts []string) error {
	place := "outside the project folder, " + v.project
	if !v.shows(v.project) {
		place = "not shown in the sandbox, because from " + v.project + " the project folder is an empty one"
	} else if len(mounts) == 0 && len(outside) < v.pathsNamed() {
		mounts = []string{v.project} // which another argument needs
	}
	return fmt.Errorf("the argument %q is %s; to show it to the server, run with %s", outside[0], place, mountFlags(slices.Concat(mounts, missing)))
}

// mountFlags returns, quoted for a shell, the flags that show the paths.
func mountFlags(paths []string) string {
	var flags []string
	for _, path := range paths {
		if flag := "--sandbox-mount " + display.Shell(path); !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	return strings.Join(flags, " ")
}

// named returns what the user would have to name to keep the view as it is.
func (v *view) named() (paths []string) {
	for _, t := range v.trees {
		if !t.installed {
			paths = append(paths, t.path)
		}
	}
	return paths
}

// pathsNamed counts the paths in the command.
func (v *view) pathsNamed() (count int) {
	for i, arg := range v.args {
		if _, word := pathIn(arg); v.locate(word) != "" && (i > 0 || !filepath.IsAbs(word)) {
			count++
		}
	}
	return count
}

// takeVariables notes the paths among the values of variables. Those outside the
// view get an empty stand-in, as they more often name a place to write than
// something to read.
func (v *view) takeVariables(env []string) {
	for _, variable := range env {
		name, word := pathIn(variable)
		if name == "PATH=" || !strings.ContainsAny(word, `/\`) {
			continue
		}
		path := v.locate(word)
		if path == "" {
			continue
		}
		v.given = append(v.given, path)
		if v.shows(path) || v.hasCounterpart(path) {
			continue
		}
		if exists(path) {
			v.withheld = append(v.withheld, path)
		}
		if !isDir(path) {
			path = filepath.Dir(path)
		}
		v.standIns = append(v.standIns, path)
	}
}
