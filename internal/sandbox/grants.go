package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/mcp/packages"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
)

// Grants make a sandbox one for real work. It then has no decoy, what is written in a granted
// folder lasts, and any other write outside scratch space fails.
type Grants struct {
	// Read and Write are absolute paths. A folder in Write is created if it is missing.
	Read, Write []string
	// Project shows the whole project folder, read-only. Otherwise the server sees only its own code.
	Project bool
	// Protected are files that stay read-only even within a folder in Write.
	Protected []string

	// Packages is the folder in which a launcher's downloads are kept between runs. Installed
	// says that they are all there, so that the launcher stays offline.
	Packages  string
	Installed bool
	// Code, if set, is the digest of the only code to which a launcher may hand over.
	Code string

	// Denied, if set, is told of what the server was kept from. Calls may overlap.
	Denied func(Denial)
}

var errPrivate = errors.New("the sandbox never shows your home folder or the system's own; name a folder or a file within it")

// CheckGrant says why an absolute path cannot be granted, if it cannot.
func CheckGrant(path string) error {
	v := &view{links: map[string]string{}}
	v.findHomes()
	return v.checkGrant(v.follow(path))
}

func (v *view) checkGrant(path string) error {
	if v.private(path) || path == "/tmp" || path == "/var/tmp" || isSystem(path) || within(path, "/dev") && !within(path, "/dev/shm") {
		return errPrivate
	}
	return nil
}

// MountsFor adds to an audit's mounts those of some paths that its command needs, and lacks.
func MountsFor(command []string, dir string, mounts, paths []string) []string {
	v, err := newView(dir, mounts)
	if err != nil {
		return mounts // the audit will say what is wrong
	}
	var lacking []string
	for _, arg := range command[1:] {
		_, word := pathIn(arg)
		named := v.locate(word)
		for _, path := range paths {
			if named != "" && !v.shows(named) && exists(path) && within(named, path) {
				lacking = append(lacking, path)
			} else if named != "" && !v.shows(named) && !v.hasCounterpart(named) && exists(named) && within(path, named) {
				lacking = append(lacking, named)
			}
		}
	}
	if len(lacking) == 0 {
		return mounts
	}
	return slices.Concat(v.named(), lacking)
}

// Beside returns mounts that were named for several commands, as one of them is to have them: after
// its own project, unless its arguments are found only in the first of them.
func Beside(command []string, dir string, mounts []string) []string {
	own, ownErr := newView(dir, nil)
	mounted, err := newView(dir, mounts)
	if ownErr != nil || err != nil || len(mounts) == 0 ||
		slices.ContainsFunc(command, func(word string) bool { return mounted.inProject(word) && !exists(own.dir, word) }) {
		return mounts // the audit will say what is wrong, if anything is
	}
	return slices.Concat(own.named(), mounts)
}

// Ungranted returns the folders that a confined command could read whole without a grant: its
// source, or with project set all of its project. Installed packages are left out.
func Ungranted(command []string, dir string, project bool) []string {
	v, err := newView(dir, nil)
	if err != nil || v.showGranted(&Options{Command: command, Grants: &Grants{Project: project}}) != nil {
		return nil // the proxy will say what is wrong
	}
	return v.ungranted()
}

// Ungranted is the function of that name for a sandbox that is built, with its mounts.
func (s *Sandbox) Ungranted() []string { return s.plan.view.ungranted() }

func (v *view) ungranted() (folders []string) {
	for _, t := range v.trees {
		if !t.installed && !t.granted && isDir(t.path) {
			folders = append(folders, t.path)
		}
	}
	return folders
}

// showGranted puts the grants in the view and, unless they show the project, the server's own code.
func (v *view) showGranted(options *Options) error {
	grants := options.Grants
	if v.lenient = !grants.Project; v.lenient && len(options.Mounts) == 0 {
		v.trees = nil
	}
	// A server can put a link anywhere in a folder that it may change, so nothing in one is
	// looked up by its path.
	var writable []string
	isInWritable := func(path string) bool {
		return slices.ContainsFunc(writable, func(dir string) bool { return within(path, dir) })
	}
	for _, path := range slices.Sorted(slices.Values(grants.Write)) {
		if !isInWritable(path) {
			writable = append(writable, path)
		}
	}
	for index, path := range slices.Concat(writable, slices.DeleteFunc(slices.Clone(grants.Read), isInWritable)) {
		granted := tree{path: v.follow(path), granted: true, shared: index < len(writable)}
		err := v.checkGrant(granted.path)
		if err == nil && granted.shared && !exists(granted.path) {
			err = os.MkdirAll(granted.path, 0o700)
		}
		if err != nil {
			return fmt.Errorf("cannot grant %s: %w", path, err)
		}
		v.trees = append(v.trees, granted)
	}
	for link := range v.links {
		if v.shares(link) && slices.ContainsFunc(slices.Concat(grants.Write, grants.Read), func(path string) bool { return within(path, link) && !isInWritable(path) }) {
			return fmt.Errorf("a grant leads through %s, a link that the server may change; grant its target", link)
		}
	}
	if v.lenient {
		v.showOwnCode(options)
	}
	return nil
}

// shares reports whether what a server writes at a path lasts.
func (v *view) shares(path string) bool {
	return slices.ContainsFunc(v.trees, func(t tree) bool { return t.shared && within(path, t.path) })
}

// showOwnCode shows the source that a command runs. Installed packages are shown as in an audit.
func (v *view) showOwnCode(options *Options) {
	command := options.Command
	v.showModulesAbove(v.dir)
	for index, word := range command {
		isOwn := isCode(word) || index == 0 && filepath.Base(word) != word && launcher.Of(word).Kind == launcher.Unknown
		if !filepath.IsAbs(word) {
			word = filepath.Join(v.dir, word)
		}
		if isOwn && v.shares(word) {
			return // it is shown, and whatever it leads to is the server's choice
		}
	}
	closure := packages.Read(packages.Command{Args: command, Dir: v.dir, Env: options.Env})
	found := len(closure.Packages) > 0 || FetchesPackage(command) || isBinary(command[0], v.dir)
	for _, one := range closure.Packages {
		switch {
		case !one.Local || one.Path == "" || v.shares(closure.Packages[0].Path):
		case strings.HasSuffix(one.Path, "-info"):
			found = false // an editable install does not say where its source is
		case isDir(one.Path):
			v.showSource(one.Path)
		default:
			v.showScript(one.Path)
		}
	}
	if !found {
		v.showSource(v.project)
	}
	for _, arg := range command[1:] {
		if _, word := pathIn(arg); isCode(word) && exists(v.locate(word)) && !strings.Contains(v.locate(word), "node_modules") {
			v.showScript(v.locate(word))
		}
	}
}

func isBinary(name, dir string) bool {
	program, err := spawn.FindProgram(name, dir)
	return err == nil && launcher.Of(name).Kind == launcher.Unknown && interpreterOf(program) == nil
}

func (v *view) showSource(path string) {
	if !v.shows(path) && !isSystem(path) && v.checkGrant(path) == nil {
		v.trees = append(v.trees, tree{path: path})
	}
}

// showScript shows a script that belongs to no package, with the code beside it. The rest of its
// folder may be anything.
func (v *view) showScript(script string) {
	if v.shows(script) || !isCode(script) {
		return
	}
	v.showSource(script)
	if dir := filepath.Dir(script); v.checkGrant(dir) == nil {
		entries, _ := os.ReadDir(dir) // then it has no neighbours
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if entry.Type().IsRegular() && (isCode(path) || entry.Name() == "package.json") || entry.IsDir() && isModule(path, readSmall(script)) {
				v.showSource(path)
			}
		}
	}
}

// isModule reports whether a folder holds code and is named as a script would import it.
func isModule(dir, script string) bool {
	name := filepath.Base(dir)
	imported := slices.ContainsFunc([]string{"./" + name, "import " + name, "from " + name}, func(text string) bool { return strings.Contains(script, text) })
	entries, _ := os.ReadDir(dir)
	return imported && slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return isCode(filepath.Join(dir, entry.Name())) })
}

// hideSecrets finds the files with credentials among those that are shown without having been granted.
func (p *plan) hideSecrets(c *canaries) error {
	ungranted := *p.view
	ungranted.trees = slices.DeleteFunc(slices.Clone(ungranted.trees), func(t tree) bool { return t.granted })
	covers, found, err := ungranted.coverSecrets(&canaries{redactor: redact.New(), random: c.random})
	for _, cover := range covers {
		isGranted := slices.ContainsFunc(p.view.trees, func(t tree) bool { return t.granted && within(cover.Path, t.path) })
		if info, err := os.Lstat(cover.Path); err == nil && info.Mode().IsRegular() && !isGranted {
			p.hidden = append(p.hidden, cover.Path)
		}
	}
	p.secrets = found
	return err
}
