package packages

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/record"
)

// Module returns what opening a file loads, for [Closure.MarkLoaded]: an installed npm
// package's folder, another script's own path, or a Python module's path with no
// extension. It is "" for a file that is not code.
func Module(path string) string {
	switch extension := filepath.Ext(path); {
	case extension == ".py", extension == ".pyc", extension == ".so", extension == ".pyd":
		folder, name := filepath.Split(path)
		stem, _, _ := strings.Cut(name, ".")
		return strings.TrimSuffix(folder, byteCode+string(filepath.Separator)) + stem
	case !isJavaScript(path):
		return ""
	case installedFolder(path) != "":
		return installedFolder(path)
	}
	return path
}

// MarkLoaded marks the packages that hold any of the modules. A package
// that was loaded though nothing declares it is the server's too, and is added.
func (c *Closure) MarkLoaded(loaded map[string]bool) {
	if len(c.Packages) == 0 {
		return
	}
	c.Packages[0].Loaded = true
	switch c.Packages[0].Kind {
	case record.NPM:
		c.markNode(slices.Sorted(maps.Keys(loaded)))
	case record.PyPI:
		c.markPython(maps.Clone(loaded))
	}
}

func (c *Closure) markNode(loaded []string) {
	for _, module := range loaded {
		if _, known := c.index[module]; !known && module != "" && installedFolder(module+string(filepath.Separator)) == module {
			c.addUndeclared(module)
		}
	}
	for _, module := range loaded {
		// A workspace's packages lie outside node_modules.
		isInstalled := strings.Contains(module, inModules)
		for path := module; path != filepath.Dir(path); path = filepath.Dir(path) {
			at, known := c.index[path]
			if known {
				c.Packages[at].Loaded = true
			}
			if known || isInstalled {
				break
			}
		}
	}
}

// addUndeclared leaves out what only another program can have loaded, such as npm.
func (c *Closure) addUndeclared(folder string) {
	name := folder[strings.LastIndex(folder, inModules)+len(inModules):]
	if kind := launcher.Of(name).Kind; kind == launcher.PackageManager || kind == launcher.VersionManager {
		return
	}
	if c.resolveNode(c.Packages[0].Path, name) == folder {
		c.link(0, c.addNodePackage(folder))
	}
}

func (c *Closure) markPython(loaded map[string]bool) {
	claim := func(distInfo string) (owned bool) {
		for path := range c.installedFiles(distInfo) {
			// Where setuptools is installed, every interpreter loads this as it starts.
			if module := Module(path); loaded[module] && !strings.Contains(path, "_distutils_hack") {
				owned = true
				delete(loaded, module)
			}
		}
		return owned
	}
	for at, found := range c.Packages {
		c.Packages[at].Loaded = isDistInfo(found.Path) && claim(found.Path) || found.Loaded
	}
	declared := len(c.Packages)
	for _, distInfo := range c.python.distributions {
		if at, known := c.index[distInfo]; (!known || at >= declared) && claim(distInfo) {
			if at = c.addDistribution(distInfo, nil); at >= 0 {
				c.Packages[at].Loaded = true
				c.link(0, at)
			}
		}
	}
}
