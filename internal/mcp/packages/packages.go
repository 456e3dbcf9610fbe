// Package packages lists a server's dependency closure as it is installed: the server's
// own package and what that needs, without its neighbours in the same folder.
//
// It reads files and starts nothing, so it runs on the host or in the sandbox's
// observer, which alone can see what a launcher has downloaded.
package packages

import (
	"cmp"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/record"
)

// mostPackages is far beyond any real closure.
const mostPackages = 20_000

// Package is one installed copy of a package. Its Needs are indexes into the [Closure].
type Package struct {
	record.Dependency
	// Path has no links in it. It is the folder of an npm package or of a Python project,
	// the dist-info folder of an installed Python package, a lone script, or a Go
	// program. It is empty for the modules that are linked into that program.
	Path string
}

// Closure has the server's own package first. It is empty if that was not found.
type Closure struct {
	Packages []Package
	// Truncated is set if there were more packages than a closure holds.
	Truncated bool

	reader
	// index finds a package by its Path.
	index  map[string]int
	python *environment
	// platform is that of a Go program.
	platform string
}

// Command is how a server is started.
type Command struct {
	Args []string
	// Dir is the working folder. The default is the current one.
	Dir string
	// Env holds NAME=VALUE pairs, of which PYTHONPATH is read.
	Env []string
	// Avoid, if set, picks files that must not be opened.
	Avoid func(path string) bool
}

// Environment returns what a [Command] reads of some variables.
func Environment(variables map[string]string) []string {
	if path := variables["PYTHONPATH"]; path != "" {
		return []string{"PYTHONPATH=" + path}
	}
	return nil
}

// Read finds the closure of what a command runs.
func Read(command Command) *Closure {
	command.Dir, _ = filepath.Abs(command.Dir) // with no working folder, only absolute paths are found
	c := readAlone(command)
	if inner, found := command.wrapped(); found {
		// The words after -- may only be arguments, and then the program before is the server.
		if wrapped := Read(inner); len(wrapped.Packages) > 0 || launcher.Of(inner.Args[0]).Kind != launcher.Unknown {
			wrapped.addWrapper(c)
			return wrapped
		}
	}
	if len(c.Packages) > 0 {
		c.Packages[0].Own = true
	}
	return c
}

func readAlone(command Command) *Closure {
	c := &Closure{reader: reader{avoid: command.Avoid}, index: map[string]int{}}
	c.readCommand(command)
	return c
}

// addWrapper adds the packages of a script that runs before the server. A Go program there
// is a tool of the user's, such as a secret manager.
func (c *Closure) addWrapper(wrapper *Closure) {
	if len(c.Packages) == 0 || len(wrapper.Packages) == 0 || wrapper.Packages[0].Kind == record.Go || wrapper.Packages[0].Path == c.Packages[0].Path {
		return
	}
	places := make([]int, len(wrapper.Packages))
	for at, found := range wrapper.Packages {
		var seen bool
		if places[at], seen = c.index[found.Path]; !seen {
			found.Needs = nil
			places[at] = c.add(found)
		}
	}
	for at, found := range wrapper.Packages {
		for _, need := range found.Needs {
			c.link(places[at], places[need])
		}
	}
}

// add returns a package's index, or -1 if there is no room for it.
func (c *Closure) add(found Package) int {
	if len(c.Packages) >= mostPackages {
		c.Truncated = true
		return -1
	}
	if found.Path != "" {
		c.index[found.Path] = len(c.Packages)
	}
	c.Packages = append(c.Packages, found)
	return len(c.Packages) - 1
}

func (c *Closure) link(from, to int) {
	if from >= 0 && to >= 0 && to != from && !slices.Contains(c.Packages[from].Needs, to) {
		c.Packages[from].Needs = append(c.Packages[from].Needs, to)
	}
}

// Inventory returns the closure as a record keeps it, with no paths and with the copies
// of one release made one. It is nil for an empty closure.
func (c *Closure) Inventory() *record.Inventory {
	if len(c.Packages) == 0 {
		return nil
	}
	// The order in which packages were found depends on what the server loaded first.
	sorted := slices.Clone(c.Packages)
	slices.SortStableFunc(sorted[1:], func(a, b Package) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version))
	})
	type release struct {
		record.Package
		local bool
	}
	inventory, places := &record.Inventory{Truncated: c.Truncated, Platform: c.platform}, map[release]int{}
	for _, found := range sorted {
		if _, seen := places[release{found.Package, found.Local}]; !seen {
			places[release{found.Package, found.Local}], found.Needs = len(inventory.Packages), nil
			inventory.Packages = append(inventory.Packages, found.Dependency)
		}
	}
	for _, found := range c.Packages {
		kept := &inventory.Packages[places[release{found.Package, found.Local}]]
		kept.Loaded = kept.Loaded || found.Loaded
		for _, need := range found.Needs {
			kept.Needs = append(kept.Needs, places[release{c.Packages[need].Package, c.Packages[need].Local}])
		}
		slices.Sort(kept.Needs)
		kept.Needs = slices.Compact(kept.Needs)
	}
	return inventory
}

// Files yields the paths of a package's files, in an order that does not vary. Of an
// installed Python package they are what its RECORD lists, some of which may be missing.
// Of a folder they are all but its links, nested packages, virtual environments, byte
// code and version control.
func (p Package) Files() iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if p.Path == "" {
			return
		}
		if isDistInfo(p.Path) {
			for path := range (reader{}).installedFiles(p.Path) {
				if !yield(path, nil) {
					return
				}
			}
			return
		}
		_ = filepath.WalkDir(p.Path, func(path string, entry fs.DirEntry, err error) error { // each error is yielded
			switch {
			case err == nil && entry.IsDir() && path != p.Path && isForeign(path):
				return fs.SkipDir
			case (err != nil || entry.Type().IsRegular()) && !yield(path, err):
				return fs.SkipAll
			}
			return nil
		})
	}
}

func isForeign(folder string) bool {
	return slices.Contains([]string{modules, byteCode, ".git", ".hg"}, filepath.Base(folder)) || isFile(filepath.Join(folder, "pyvenv.cfg"))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// reader opens files that a hostile package may have laid out.
type reader struct{ avoid func(path string) bool }

// open refuses a pipe or a device, which might never end.
func (r reader) open(path string) (*os.File, int64) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || r.avoid != nil && r.avoid(path) {
		return nil, 0
	}
	file, _ := os.Open(path) // nil, like a file that is not there
	return file, info.Size()
}

// text returns up to most bytes from the start of a file, or "" if it cannot be read.
func (r reader) text(path string, most int64) string {
	file, size := r.open(path)
	if file == nil {
		return ""
	}
	defer file.Close()
	text := make([]byte, min(size, most))
	length, _ := io.ReadFull(file, text)
	return strings.TrimPrefix(string(text[:length]), "\uFEFF")
}
