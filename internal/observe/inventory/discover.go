package inventory

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
)

// Machine is where clients keep their files.
type Machine struct {
	// OS is linux, darwin or windows. Other systems are taken for linux.
	OS string
	// Home is the user's folder, and Dir the project that they are in.
	Home, Dir string
	// Root is the folder that system-wide paths start from. Empty leaves them out.
	Root string
	// Getenv gives the variables that move a client's files. It may be nil.
	Getenv func(string) string
}

// Discover reads the files of every known client.
func Discover(machine Machine, limits limit.Limits) *Inventory {
	if machine.OS != "darwin" && machine.OS != "windows" {
		machine.OS = "linux"
	}
	if machine.Getenv == nil {
		machine.Getenv = func(string) string { return "" }
	}
	r := newReader(machine.Home, limits)
	var inProject []place
	for _, at := range places() {
		switch {
		case at.OS != "" && !strings.Contains(at.OS, machine.OS):
		case at.Scope == projectScope:
			inProject = append(inProject, at)
		default:
			start, _, _ := strings.Cut(at.Path, "/")
			for _, root := range machine.roots(start) {
				r.search(root, at)
			}
		}
	}
	for _, project := range slices.Concat(upToRepository(machine.Dir), r.projects) {
		if _, err := os.Stat(project); err == nil {
			for _, at := range inProject {
				r.search(project, at)
			}
		}
	}
	return r.finish()
}

// roots returns the folders that the first step of a place stands for.
func (m Machine) roots(start string) []string {
	var roots []string
	switch {
	case start == "":
		roots = []string{m.Root}
	case start == "~":
		roots = []string{m.Home}
	case start != "<appdata>":
		roots = []string{m.Getenv(start[1:])}
	case m.OS == "darwin":
		roots = []string{filepath.Join(m.Home, "Library", "Application Support")}
	case m.OS == "windows":
		roots = []string{cmp.Or(m.Getenv("APPDATA"), filepath.Join(m.Home, "AppData", "Roaming"))}
	default:
		roots = []string{filepath.Join(m.Home, ".config"), m.Getenv("XDG_CONFIG_HOME")}
	}
	return slices.DeleteFunc(roots, func(root string) bool { return root == "" })
}

// upToRepository returns dir and, if it is in a repository, its parents there.
func upToRepository(dir string) []string {
	if dir == "" {
		return nil
	}
	for folders := []string{dir}; ; {
		last := folders[len(folders)-1]
		if _, err := os.Lstat(filepath.Join(last, ".git")); err == nil {
			return folders
		}
		if filepath.Dir(last) == last {
			return folders[:1]
		}
		folders = append(folders, filepath.Dir(last))
	}
}

func (r *reader) search(root string, at place) {
	_, tail, _ := strings.Cut(at.Path, "/")
	if pattern := filepath.Join(root, tail); !slices.Contains(r.Searched, pattern) {
		r.Searched = append(r.Searched, pattern)
	}
	steps := strings.FieldsFunc(tail, func(char rune) bool { return char == '/' })
	own := at.Scope == userScope || at.Scope == systemScope
	r.glob(root, steps, func(file string) { r.readFile(source{file: file, place: at, root: root, wanted: true, own: own}) })
}

// glob differs from the standard one in that a folder that cannot be read is a
// problem, not an empty folder.
func (r *reader) glob(folder string, steps []string, visit func(file string)) {
	switch {
	case len(steps) == 0:
		if _, err := os.Lstat(folder); r.exists(folder, err) {
			visit(folder)
		}
		return
	case !strings.Contains(steps[0], "*"):
		r.glob(filepath.Join(folder, steps[0]), steps[1:], visit)
		return
	}
	entries, err := os.ReadDir(folder)
	if !r.exists(folder, err) {
		return
	}
	if steps[0] == "**" {
		r.glob(folder, steps[1:], visit)
	}
	for _, entry := range entries {
		child := filepath.Join(folder, entry.Name())
		switch matched, _ := path.Match(steps[0], entry.Name()); {
		case steps[0] != "**" && matched:
			r.glob(child, steps[1:], visit)
		// A marketplace's clone holds every plugin on offer, installed or not.
		case steps[0] == "**" && entry.IsDir() && !isForeign(entry.Name()) && entry.Name() != "marketplaces":
			r.glob(child, steps, visit)
		}
	}
}

func (r *reader) exists(file string, err error) bool {
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		r.failWith(file, err)
	}
	return err == nil
}

// isForeign knows the folders that hold other people's packages.
func isForeign(name string) bool {
	return slices.Contains([]string{".git", "node_modules", ".venv", "site-packages", "__pycache__"}, name)
}

// Read reads the given files, and the files under the given folders. Home tells
// the user's own files from a project's, and may be empty. The outputs are files
// in the folders to pass over.
func Read(paths []string, home string, limits limit.Limits, outputs ...string) *Inventory {
	r := newReader(home, limits)
	r.Searched, r.outputs = paths, outputs
	for _, given := range paths {
		switch info, err := os.Stat(given); {
		case err != nil:
			r.failWith(given, err)
		case info.IsDir():
			r.readFolder(given)
		default:
			at, root := recognize(given, home)
			r.readFile(source{file: given, place: at, root: root, wanted: true, named: true})
		}
	}
	return r.finish()
}

// readFolder follows links to files but not to folders, which could loop.
func (r *reader) readFolder(folder string) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		r.failWith(folder, err)
	}
	var doubtful []source
	catalogs := false
	for _, entry := range entries {
		file := filepath.Join(folder, entry.Name())
		extension := strings.ToLower(filepath.Ext(file))
		if entry.IsDir() {
			if !isForeign(entry.Name()) {
				r.readFolder(file)
			}
			continue
		}
		if !slices.Contains(strings.Fields(".json .jsonc .jsonl .lock .yaml .yml .toml .mcpb .dxt .zip .code-workspace .md"), extension) {
			continue
		}
		at, root := recognize(file, r.home)
		from := source{file: file, place: at, root: root, wanted: at.client.ID != Unknown}
		if extension == ".md" && !from.wanted || slices.ContainsFunc(r.outputs, func(output string) bool { return files.Same(output, file) }) {
			continue
		}
		before := len(r.Servers)
		if r.readFile(from) == unclear && extension == ".json" {
			doubtful = append(doubtful, from)
		}
		catalogs = catalogs || len(r.Servers) > before && slices.Contains([]string{Catalog, Registry}, r.Servers[before].Client)
	}
	// Among saved catalogs, a file too broken or too bare to show what it is was one of them.
	for _, from := range doubtful {
		if catalogs {
			from.named, from.wanted = true, true
			r.Unrelated--
			r.readContent(from)
		}
	}
}
