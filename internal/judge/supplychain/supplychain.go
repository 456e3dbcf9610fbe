// Package supplychain holds the package rules: what is published about the server's
// packages, and whether their names imitate others.
package supplychain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/judge/launch"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Name is the family's, and Malicious the id of its rule on malware.
const (
	Name      = "package"
	Malicious = "package/malicious"
)

// Family returns the package rules. They need a record from [Prepare].
func Family() family.Family {
	return family.Family{
		Name:    Name,
		Summary: "Published advisories and known malware among the server's packages, from a local copy of OSV, and names that imitate others.",
		Rules:   []*rule.Rule{malicious(), vulnerable(), lookalike()},
		Skip: func(rec *record.Record) string {
			switch {
			case rec.Inventory != nil:
				return ""
			case len(rec.Target.Command) > 0:
				return "no npm, PyPI or Go package was found behind the command"
			}
			return "there is no command to find packages by"
		},
		Caveat: caveat,
	}
}

func caveat(rec *record.Record) string {
	notes := slices.Clone(cmp.Or(rec.Advisories, new(record.Advisories)).Notes)
	if rec.Inventory.Truncated {
		notes = append(notes, "the server has more packages than a record holds")
	}
	if rec.Inventory.Unlisted {
		notes = append(notes, "its dependencies are not known, since they were not found installed")
	}
	return strings.Join(notes, "; ")
}

// Prepare returns a copy of a record whose inventory also has the packages that only its
// command names, and whose advisories are those that lookup gives for them.
func Prepare(rec *record.Record, lookup func(*record.Inventory) *record.Advisories) *record.Record {
	rec = new(*rec)
	if rec.Inventory, rec.Advisories = inventoryOf(rec), nil; rec.Inventory != nil && lookup != nil {
		rec.Advisories = lookup(rec.Inventory)
	}
	return rec
}

func inventoryOf(rec *record.Record) *record.Inventory {
	inventory := *cmp.Or(rec.Inventory, &record.Inventory{Unlisted: true})
	inventory.Packages = slices.Clone(inventory.Packages)
	add := func(named record.Dependency) {
		// What a launcher installed says more than what it was asked for.
		known := slices.ContainsFunc(inventory.Packages, func(listed record.Dependency) bool {
			return listed.Kind == named.Kind && record.NormalName(named.Kind, listed.Name) == record.NormalName(named.Kind, named.Name) &&
				(named.Version == "" || named.Version == listed.Version)
		})
		if !known && named.Name != "" && slices.Contains([]string{record.NPM, record.PyPI, record.Go}, named.Kind) {
			named.Own = named.Own && (rec.Inventory == nil || named.Version != "")
			inventory.Packages = append(inventory.Packages, named)
		}
	}
	// A lock, and a record from before there were inventories, have only this.
	if rec.Inventory == nil && rec.Package.Version != "" {
		add(record.Dependency{Package: rec.Package, Own: true})
	}
	for _, named := range launch.Packages(rec.Target.Command) {
		// A bare name may be that of a program in an installed package, unless it is a wrapper's.
		if rec.Inventory == nil || named.Version != "" || !named.Own || slices.Contains(rec.Target.Command[named.Argument:], "--") {
			add(named.Dependency)
		}
	}
	if len(inventory.Packages) == 0 {
		return nil
	}
	return &inventory
}

// routes holds for each package the one before it on the shortest path from one that
// nothing brings in, or -1.
var routes = rule.Share(func(pass *rule.Pass) []int {
	packages := pass.Record.Inventory.Packages
	before, seen := slices.Repeat([]int{-1}, len(packages)), make([]bool, len(packages))
	for start := range packages {
		if seen[start] {
			continue
		}
		seen[start] = true
		for queue := []int{start}; len(queue) > 0; queue = queue[1:] {
			for _, need := range packages[queue[0]].Needs {
				if need >= 0 && need < len(packages) && !seen[need] {
					before[need], seen[need], queue = queue[0], true, append(queue, need)
				}
			}
		}
	}
	return before
})

// label writes a release as its registry's users do.
func label(of *record.Dependency) string {
	switch {
	case of.Version == "":
		return of.Name
	case of.Kind == record.PyPI:
		return of.Name + "==" + of.Version
	}
	return of.Name + "@" + of.Version
}

// hitOn quotes the path that brings a package in, and marks the package.
func hitOn(pass *rule.Pass, at int) rule.Hit {
	packages := pass.Record.Inventory.Packages
	last := label(&packages[at])
	path := last
	for step := routes.Of(pass)[at]; step >= 0; step = routes.Of(pass)[step] {
		path = label(&packages[step]) + " > " + path
	}
	return rule.Hit{Pointer: record.Pointer("/inventory/packages").Index(at), Text: path, Mark: rule.Span{Start: len(path) - len(last), End: len(path)}, Identity: last}
}

func example(about, packages, advisory string) rule.Example {
	return rule.Example{About: about, Record: `{"inventory": {"packages": [` + packages + `]}, "advisories": {"matches": [` + advisory + `]}}`}
}
