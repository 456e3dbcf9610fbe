package packages

import (
	"cmp"
	"encoding/csv"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
	"github.com/mcpwitness/mcpwitness/record"
)

const (
	byteCode      = "__pycache__"
	largestRecord = 16 << 20
)

func isDistInfo(path string) bool {
	return strings.HasSuffix(path, ".dist-info") || strings.HasSuffix(path, ".egg-info")
}

// environment is the folders in which one interpreter finds packages.
type environment struct {
	// version is as in 3.12, or "" if it is not known.
	version string
	// distributions holds the dist-info folders in the order of search, and byName
	// the first for each normal name.
	distributions []string
	byName        map[string]string
	// followed holds the extras, and "" for none, whose requirements have been added.
	followed map[[2]string]bool
}

// newEnvironment finds the packages that are installed beside programs: scripts, or an
// interpreter by the name under which it is run, since a virtual environment's is a link.
func newEnvironment(command Command, programs ...string) *environment {
	e := &environment{byName: map[string]string{}, followed: map[[2]string]bool{}}
	for _, variable := range command.Env {
		if value, found := strings.CutPrefix(variable, "PYTHONPATH="); found {
			for _, folder := range filepath.SplitList(value) {
				e.search(command.path(folder))
			}
		}
	}
	release := "python*"
	if name := filepath.Base(realPath(programs[len(programs)-1])); strings.HasPrefix(name, "python3.") {
		release = name
	}
	for _, program := range slices.DeleteFunc(programs, func(path string) bool { return path == "" }) {
		prefix := os.DirFS(filepath.Dir(filepath.Dir(program)))
		for _, pattern := range []string{"local/lib/%s/*-packages", "lib/%s/*-packages", "lib/python3/dist-packages", "Lib/site-packages"} {
			sites, _ := fs.Glob(prefix, strings.Replace(pattern, "%s", release, 1)) // the patterns are valid
			for _, site := range sites {
				if version, found := strings.CutPrefix(filepath.Base(filepath.Dir(site)), "python"); found && strings.Contains(version, ".") {
					e.version = cmp.Or(e.version, strings.TrimSuffix(version, "t"))
				}
				e.search(filepath.Join(filepath.Dir(filepath.Dir(program)), site))
			}
		}
		e.search(filepath.Join(filepath.Dir(program), "Lib", "site-packages")) // Windows, outside a virtual environment
	}
	return e
}

func (e *environment) search(site string) {
	site = realPath(site)
	entries, _ := os.ReadDir(site) // most of the places tried do not exist
	for _, entry := range entries {
		if !isDistInfo(entry.Name()) {
			continue
		}
		name, _, _ := strings.Cut(strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name())), "-")
		if name = record.NormalName(record.PyPI, name); e.byName[name] == "" {
			e.byName[name] = filepath.Join(site, entry.Name())
			e.distributions = append(e.distributions, e.byName[name])
		}
	}
}

// pythonOf returns the interpreter that a script's first line names.
func pythonOf(shebang, dir string) (interpreter string, isPython bool) {
	line, isScript := strings.CutPrefix(shebang, "#!")
	for word := range strings.FieldsSeq(line) {
		if known := launcher.Of(word); isScript && known.Kind == launcher.Runtime && known.Ecosystem == launcher.Python {
			interpreter, _ = spawn.FindProgram(word, dir) // without it, only the script is listed
			return interpreter, true
		}
	}
	return "", false
}

func (c *Closure) readPython(interpreter string, command Command) {
	c.python = newEnvironment(command, interpreter)
	for at, arg := range command.Args[1:] {
		switch flag := command.Args[at]; {
		case flag == "-c":
			return
		case flag == "-m":
			c.readPythonModule(strings.ReplaceAll(arg, ".", string(filepath.Separator)), command)
			return
		case flag != "-W" && flag != "-X" && !strings.HasPrefix(arg, "-"):
			script := realPath(command.path(arg))
			if distInfo := c.distributionOfScript(script); distInfo != "" {
				c.addDistribution(distInfo, nil)
			} else if script != "" {
				c.readPythonScript(script)
			}
			return
		}
	}
}

func (c *Closure) readPythonModule(module string, command Command) {
	local := func(folder string) bool {
		for _, ending := range []string{".py", "/__main__.py"} {
			if script := realPath(filepath.Join(folder, module+ending)); script != "" {
				c.readPythonScript(script)
				return true
			}
		}
		return false
	}
	if local(command.Dir) {
		return
	}
	if owners := c.providers([]string{module}); len(owners) > 0 {
		c.addDistribution(owners[0], nil)
	} else if distInfo := c.python.byName[record.NormalName(record.PyPI, strings.Split(module, string(filepath.Separator))[0])]; distInfo != "" {
		c.addDistribution(distInfo, nil) // an editable install lists none of its modules
	} else {
		local(filepath.Join(command.Dir, "src"))
	}
}

// providers returns the distributions that have any of the modules, which are named by
// their relative paths without an extension.
func (c *Closure) providers(modules []string) (found []string) {
	for _, distInfo := range c.python.distributions {
		for path := range c.installedFiles(distInfo) {
			module := strings.TrimPrefix(Module(path), filepath.Dir(distInfo)+string(filepath.Separator))
			if base := filepath.Base(module); base == "__init__" || base == "__main__" {
				module = filepath.Dir(module)
			}
			if slices.Contains(modules, module) {
				found = append(found, distInfo)
				break
			}
		}
	}
	return found
}

// distributionOfScript returns the distribution that installed a script as an entry point.
func (c *Closure) distributionOfScript(script string) string {
	name := strings.TrimSuffix(filepath.Base(script), ".exe")
	if folder := filepath.Base(filepath.Dir(script)); folder != "bin" && folder != "Scripts" {
		return ""
	}
	for _, distInfo := range c.python.distributions {
		if strings.Contains(strings.ReplaceAll(c.text(filepath.Join(distInfo, "entry_points.txt"), largestManifest), " ", ""), "\n"+name+"=") {
			return distInfo
		}
	}
	return ""
}

var pythonImport = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^[ \t]*(?:from|import)[ \t]+(\w+)`) })

func (c *Closure) readPythonScript(script string) {
	c.python.search(filepath.Dir(script))
	if c.readPythonProject(nearest(script, func(folder string) bool {
		return isFile(filepath.Join(folder, "pyproject.toml")) || isFile(filepath.Join(folder, "requirements.txt"))
	})) {
		return
	}
	c.add(loneScript(record.PyPI, script))
	var imported []string
	for _, match := range pythonImport().FindAllStringSubmatch(c.text(script, largestScript), -1) {
		imported = append(imported, match[1])
	}
	for _, distInfo := range c.providers(imported) {
		c.link(0, c.addDistribution(distInfo, nil))
	}
}

// readPythonProject reports whether a folder says what it needs.
func (c *Closure) readPythonProject(folder string) bool {
	if folder == "" {
		return false
	}
	type table struct{ Name, Version string }
	var manifest struct {
		Project struct {
			table
			Dependencies []string
		}
		Tool struct {
			Poetry struct {
				table
				Dependencies map[string]any
			}
		}
	}
	// The project's own tools report a file that they cannot read.
	_ = toml.Unmarshal([]byte(c.text(filepath.Join(folder, "pyproject.toml"), largestManifest)), &manifest)
	needs := manifest.Project.Dependencies
	for name := range manifest.Tool.Poetry.Dependencies {
		needs = append(needs, name)
	}
	if len(needs) == 0 {
		// PowerShell saves the output of pip freeze as UTF-16.
		listed, _ := files.ReadAll(strings.NewReader(c.text(filepath.Join(folder, "requirements.txt"), largestManifest)), largestManifest)
		needs = slices.Collect(strings.Lines(listed))
	}
	named := cmp.Or(manifest.Project.table, manifest.Tool.Poetry.table)
	if len(needs) == 0 && named.Name == "" {
		return false
	}
	own := loneScript(record.PyPI, folder)
	if named.Name != "" {
		own.Name, own.Version, own.Private = named.Name, named.Version, false
	}
	slices.Sort(needs)
	c.require(c.add(own), needs, "")
	return true
}

// addDistribution adds a distribution and all that it needs with these extras, and
// returns its index, or -1.
func (c *Closure) addDistribution(distInfo string, extras []string) int {
	at, seen := c.index[distInfo]
	extras = slices.DeleteFunc(append(extras, ""), func(extra string) bool { return c.python.followed[[2]string{distInfo, extra}] })
	if len(extras) == 0 {
		return at
	}
	found, needs := c.metadata(distInfo)
	if !seen {
		if at = c.add(found); at < 0 {
			return at
		}
	}
	for _, extra := range extras {
		c.python.followed[[2]string{distInfo, extra}] = true
	}
	for _, extra := range extras {
		c.require(at, needs, extra)
	}
	return at
}

func (c *Closure) require(from int, needs []string, extra string) {
	for _, line := range needs {
		need := parseRequirement(line)
		if distInfo := c.python.byName[need.name]; distInfo != "" && holds(need.marker, c.python.version, extra) {
			c.link(from, c.addDistribution(distInfo, need.extras))
		}
	}
}

func (c *Closure) metadata(distInfo string) (found Package, needs []string) {
	const enough = 256 << 10
	found.Kind, found.Path = record.PyPI, distInfo
	// PEP 610: what was installed from a folder says so.
	found.Local = record.JSON(c.text(filepath.Join(distInfo, "direct_url.json"), enough)).Get("dir_info").Exists()
	text := c.text(filepath.Join(distInfo, "METADATA"), enough)
	if text == "" {
		text = c.text(filepath.Join(distInfo, "PKG-INFO"), enough)
		unconditional, _, _ := strings.Cut("\n"+c.text(filepath.Join(distInfo, "requires.txt"), enough), "\n[")
		needs = strings.Split(unconditional, "\n")
	}
	for line := range strings.Lines(text) {
		if strings.TrimRight(line, "\r\n") == "" {
			break // the README follows
		}
		switch name, value, _ := strings.Cut(line, ":"); name {
		case "Name":
			found.Name = strings.Clone(strings.TrimSpace(value))
		case "Version":
			found.Version = strings.Clone(strings.TrimSpace(value))
		case "Requires-Dist":
			needs = append(needs, value)
		}
	}
	if found.Name == "" {
		found.Name, found.Version, _ = strings.Cut(strings.TrimSuffix(filepath.Base(distInfo), filepath.Ext(distInfo)), "-")
	}
	return found, needs
}

// installedFiles yields what a distribution's RECORD lists, less what an installer
// adds to it, which differs between machines.
func (r reader) installedFiles(distInfo string) iter.Seq[string] {
	return func(yield func(string) bool) {
		rows := csv.NewReader(strings.NewReader(r.text(filepath.Join(distInfo, "RECORD"), largestRecord)))
		rows.FieldsPerRecord, rows.LazyQuotes, rows.ReuseRecord = -1, true, true
		for row, err := rows.Read(); err == nil; row, err = rows.Read() {
			isAdded := !filepath.IsLocal(row[0]) || strings.Contains(row[0], ".dist-info/") || strings.Contains(row[0], byteCode)
			if !isAdded && !yield(filepath.Join(filepath.Dir(distInfo), row[0])) {
				return
			}
		}
	}
}
