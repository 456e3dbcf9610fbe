package packages

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/record"
)

const (
	modules         = "node_modules"
	inModules       = string(filepath.Separator) + modules + string(filepath.Separator)
	largestManifest = 4 << 20
	largestScript   = 1 << 20
)

func isJavaScript(path string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".node"}, filepath.Ext(path))
}

// installedFolder returns the folder of the innermost installed package that holds a file, or "".
func installedFolder(path string) string {
	end := strings.LastIndex(path, inModules)
	if end < 0 {
		return ""
	}
	end += len(inModules)
	for isScope := true; isScope; {
		name, _, found := strings.Cut(path[end:], string(filepath.Separator))
		if !found || strings.HasPrefix(name, ".") {
			return ""
		}
		end, isScope = end+len(name)+1, strings.HasPrefix(name, "@")
	}
	return path[:end-1]
}

func (c *Closure) manifest(folder string) record.JSON {
	return record.JSON(c.text(filepath.Join(folder, "package.json"), largestManifest))
}

var nodeImport = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:from|import|require)\s*\(?\s*["']((?:@[\w.-]+/)?\w[\w.-]*)["'/]`)
})

// readNode starts from a script or a project's folder.
func (c *Closure) readNode(entry string) {
	if entry = realPath(entry); entry == "" {
		return
	}
	folder := installedFolder(entry)
	if folder == "" {
		// A build folder may have a package.json that only sets the module type.
		folder = nearest(entry, func(folder string) bool {
			manifest := c.manifest(folder)
			return manifest.Get("name").Exists() || manifest.Get("dependencies").Exists()
		})
	}
	if folder != "" {
		c.addNodePackage(folder)
		return
	}
	if !isFile(entry) {
		return
	}
	c.add(loneScript(record.NPM, entry))
	for _, imported := range nodeImport().FindAllStringSubmatch(c.text(entry, largestScript), -1) {
		c.link(0, c.addNodePackage(c.resolveNode(filepath.Dir(entry), imported[1])))
	}
}

func loneScript(kind, path string) Package {
	return Package{Path: path, Dependency: record.Dependency{Package: record.Package{Kind: kind, Name: filepath.Base(path)}, Local: true, Private: true}}
}

// addNodePackage adds a package and all that it needs, and returns its index, or -1.
func (c *Closure) addNodePackage(folder string) int {
	if at, seen := c.index[folder]; seen {
		return at
	} else if folder == "" {
		return -1
	}
	manifest := c.manifest(folder)
	found := Package{Path: folder}
	// The texts are cloned so that the manifest is not kept.
	found.Package = record.Package{Kind: record.NPM, Name: strings.Clone(manifest.Get("name").Text()), Version: strings.Clone(manifest.Get("version").Text())}
	found.Local = installedFolder(filepath.Join(folder, "package.json")) != folder
	found.Private = found.Local && manifest.Get("private").IsTrue()
	if found.Name == "" {
		found.Name, found.Private = filepath.Base(folder), true
	}
	at := c.add(found)
	if at < 0 {
		return at
	}
	for _, name := range nodeNeeds(manifest) {
		c.link(at, c.addNodePackage(c.resolveNode(folder, name)))
	}
	return at
}

// nodeNeeds leaves out optional peers: one that is installed is there for another's sake.
func nodeNeeds(manifest record.JSON) (names []string) {
	for kind, needs := range manifest.Members() {
		if kind != "dependencies" && kind != "optionalDependencies" && kind != "peerDependencies" {
			continue
		}
		for name := range needs.Members() {
			if kind != "peerDependencies" || !manifest.Get("peerDependenciesMeta", name, "optional").IsTrue() {
				names = append(names, name)
			}
		}
	}
	return names
}

// resolveNode looks for a package as Node does. That it follows links is all that
// pnpm's layout needs.
func (c *Closure) resolveNode(from, name string) string {
	if !filepath.IsLocal(name) {
		return ""
	}
	for folder := from; ; folder = filepath.Dir(folder) {
		if filepath.Base(folder) != modules {
			candidate := filepath.Join(folder, modules, name)
			if _, seen := c.index[candidate]; seen {
				return candidate
			}
			if isFile(filepath.Join(candidate, "package.json")) {
				return realPath(candidate)
			}
		}
		if folder == filepath.Dir(folder) {
			return ""
		}
	}
}
