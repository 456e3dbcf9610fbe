// Package lockfile lists a server's packages from a package manager's lock file, for a
// server that is not installed: package-lock.json, pnpm-lock.yaml, uv.lock or poetry.lock.
package lockfile

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/document"
	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/record"
)

// project is the key of the project itself in a graph.
const project = ""

// graph holds a lock's packages by a key of its format's own.
type graph map[string]node

type node struct {
	record.Dependency
	needs []string
}

var formats = []struct {
	kind, file, syntax string
	read               func(root *document.Node) graph
}{
	{record.NPM, "npm-shrinkwrap.json", ".json", readNpm},
	{record.NPM, "package-lock.json", ".json", readNpm},
	{record.NPM, "pnpm-lock.yaml", ".yaml", readPnpm},
	{record.PyPI, "uv.lock", ".toml", readPython},
	{record.PyPI, "poetry.lock", ".toml", readPython},
}

// Read returns the closure of own by the lock file in a folder. That is the whole project
// if own is Local, and otherwise the package of that name which the project uses. It
// returns nil if there is no lock file, or no such package in it.
func Read(folder string, own record.Dependency, limits limit.Limits) (*record.Inventory, error) {
	for _, format := range formats {
		file := filepath.Join(folder, format.file)
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || format.kind != own.Kind {
			continue
		}
		text, err := files.Read(file, limits.FileBytes)
		if err != nil {
			return nil, err
		}
		root, err := document.Parse(format.syntax, text, limits.Depth)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		return format.read(root).closure(own), nil
	}
	return nil, nil
}

func (g graph) closure(own record.Dependency) *record.Inventory {
	start, found := project, own.Local && len(g[project].needs) > 0
	for _, key := range g[project].needs {
		if locked := g[key]; !own.Local && record.NormalName(own.Kind, locked.Name) == record.NormalName(own.Kind, own.Name) && cmp.Or(own.Version, locked.Version) == locked.Version {
			start, found, own = key, true, locked.Dependency
			break
		}
	}
	if !found {
		return nil
	}
	own.Own, own.Needs = true, nil
	inventory, keys, places := &record.Inventory{Packages: []record.Dependency{own}}, []string{start}, map[string]int{start: 0}
	for at := 0; at < len(keys); at++ {
		for _, key := range g[keys[at]].needs {
			needed, isLocked := g[key]
			if _, seen := places[key]; !isLocked {
				continue
			} else if !seen {
				places[key], keys, inventory.Packages = len(keys), append(keys, key), append(inventory.Packages, needed.Dependency)
			}
			inventory.Packages[at].Needs = append(inventory.Packages[at].Needs, places[key])
		}
	}
	return inventory
}

func release(kind, name, version string) record.Dependency {
	return record.Dependency{Package: record.Package{Kind: kind, Name: name, Version: version}}
}

// nodeNeeds leaves out peers, and what is needed only for development.
func nodeNeeds(entry *document.Node) []*document.Node {
	return slices.Concat(entry.Get("dependencies").Members(), entry.Get("optionalDependencies").Members())
}

// readNpm reads versions 2 and 3, whose keys are the folders that npm would make.
func readNpm(root *document.Node) graph {
	const modules = "node_modules/"
	entries, locked := map[string]*document.Node{}, graph{}
	for _, entry := range root.Get("packages").Members() {
		entries[entry.Key] = entry
	}
	resolve := func(from, name string) string {
		for folder := from; ; folder = path.Dir(folder) {
			key := path.Join(folder, modules, name)
			if entry := entries[key]; entry.Get("link").Says("true") {
				return entry.Get("resolved").Scalar()
			} else if entry != nil || path.Dir(folder) == folder {
				return key
			}
		}
	}
	for key, entry := range entries {
		at := strings.LastIndex(key, modules)
		found := node{Dependency: release(record.NPM, entry.Get("name").Scalar(), entry.Get("version").Scalar())}
		if found.Local = at < 0; found.Local {
			found.Name = cmp.Or(found.Name, path.Base(key))
		} else {
			found.Name = cmp.Or(found.Name, key[at+len(modules):])
		}
		for _, need := range nodeNeeds(entry) {
			found.needs = append(found.needs, resolve(key, need.Key))
		}
		for _, need := range entry.Get("peerDependencies").Members() {
			if !entry.Get("peerDependenciesMeta").Get(need.Key).Get("optional").Says("true") {
				found.needs = append(found.needs, resolve(key, need.Key))
			}
		}
		locked[key] = found
	}
	return locked
}

// readPnpm reads versions 6 and 9, whose keys are NAME@VERSION with any peers in brackets.
func readPnpm(root *document.Node) graph {
	needsOf := func(entry *document.Node) (keys []string) {
		for _, need := range nodeNeeds(entry) {
			version := cmp.Or(need.Get("version"), need).Scalar()
			if strings.IndexAny(version, "0123456789") == 0 {
				version = need.Key + "@" + version // or else it is an alias, and names the package
			}
			keys = append(keys, strings.TrimPrefix(version, "/"))
		}
		return keys
	}
	locked := graph{project: {needs: needsOf(cmp.Or(root.Get("importers").Get("."), root))}}
	for _, entry := range root.Get("snapshots", "packages").Members() {
		key := strings.TrimPrefix(entry.Key, "/")
		spec, _, _ := strings.Cut(key, "(")
		if at := strings.LastIndexByte(spec, '@'); at > 0 {
			locked[key] = node{release(record.NPM, spec[:at], spec[at+1:]), needsOf(entry)}
		}
	}
	return locked
}

// readPython reads uv's lock, which lists the project too, and Poetry's, which does not.
func readPython(root *document.Node) graph {
	entries, locked := root.Get("package").Items(), graph{}
	byName := map[string][]string{}
	keyOf := func(entry *document.Node) string {
		if entry.Get("source").Get("editable", "virtual").Says(".") {
			return project
		}
		return record.NormalName(record.PyPI, entry.Get("name").Scalar()) + "==" + entry.Get("version").Scalar()
	}
	var all []string
	for _, entry := range entries {
		name := record.NormalName(record.PyPI, entry.Get("name").Scalar())
		byName[name] = append(byName[name], keyOf(entry))
		if groups := entry.Get("groups"); groups == nil || slices.Contains(groups.Strings(), "main") {
			all = append(all, keyOf(entry))
		}
	}
	locked[project] = node{needs: all}
	for _, entry := range entries {
		found := node{Dependency: release(record.PyPI, entry.Get("name").Scalar(), entry.Get("version").Scalar())}
		found.Local = entry.Get("source").Get("editable", "virtual", "directory") != nil
		needs := slices.Concat(entry.Get("dependencies").Items(), entry.Get("dependencies").Members())
		// uv locks only the extras that something asks for, but all of the project's.
		for _, extra := range entry.Get("optional-dependencies").Members() {
			if keyOf(entry) != project {
				needs = append(needs, extra.Items()...)
			}
		}
		for _, need := range needs {
			found.needs = append(found.needs, byName[record.NormalName(record.PyPI, cmp.Or(need.Key, need.Get("name").Scalar()))]...)
		}
		locked[keyOf(entry)] = found
	}
	return locked
}
