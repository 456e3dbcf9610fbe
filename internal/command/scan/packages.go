package scan

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/internal/judge/launch"
	"github.com/mcpwitness/mcpwitness/internal/judge/supplychain"
	"github.com/mcpwitness/mcpwitness/internal/mcp/packages"
	"github.com/mcpwitness/mcpwitness/internal/observe/inventory"
	"github.com/mcpwitness/mcpwitness/internal/observe/lockfile"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// withPackages returns an entry's record as the package rules need it, and notes its
// packages and their coverage. It only reads files.
func (s *scanner) withPackages(server *inventory.Server, rec *record.Record, read *outcome) *record.Record {
	if server.Transport != record.Stdio {
		return rec
	}
	if err := s.findPackages(server, rec); err != nil {
		read.fail(server.Redactor().Text("its packages could not be listed: " + err.Error()))
	}
	rec = supplychain.Prepare(rec, func(found *record.Inventory) *record.Advisories { return s.Audit.Advisories.Lookup(found, time.Now()) })
	if rec.Inventory == nil {
		return rec
	}
	coverage := judge.CoverPackages(rec)
	if read.Server.Packages, read.Server.Coverage = report.PackagesOf(rec), []report.Coverage{coverage}; coverage.Status == report.Failed {
		read.fail(coverage.Reason)
	}
	return rec
}

// isShare reports whether a word may name a Windows share, to read from which is to connect to its host.
func isShare(word string) bool { return strings.Contains(word, `\\`) || strings.HasPrefix(word, "//") }

// findPackages takes them from what is installed, or else from a lock file.
func (s *scanner) findPackages(server *inventory.Server, rec *record.Record) (err error) {
	started, limits := s.Resolver.Locate(server), limit.Limits(s.Audit.Limits).OrDefault()
	if started.Command == nil || slices.ContainsFunc(append([]string{started.Dir}, started.Command...), isShare) {
		return nil
	}
	closure := packages.Read(packages.Command{Args: started.Command, Dir: started.Dir, Env: packages.Environment(started.Env)})
	rec.Inventory = closure.Inventory()
	var locked *record.Inventory
	switch named := launch.Packages(started.Command); {
	case len(closure.Packages) == 1 && closure.Packages[0].Local:
		locked, err = lockfile.Read(closure.Packages[0].Path, closure.Packages[0].Dependency, limits)
	// npx takes the project's own copy if it has one, and uvx never does.
	case len(closure.Packages) == 0 && len(named) > 0 && named[0].Kind == record.NPM && cmp.Or(named[0].Range, record.AnyVersion) == record.AnyVersion:
		locked, err = lockfile.Read(started.Dir, named[0].Dependency, limits)
	}
	rec.Inventory = cmp.Or(locked, rec.Inventory)
	if proxy := launch.ProxyIn(started.Command); rec.Inventory == nil && proxy != nil && proxy.Baseline != "" {
		if !filepath.IsAbs(proxy.Baseline) {
			proxy.Baseline = filepath.Join(started.Dir, proxy.Baseline)
		}
		// Without its lock the proxy starts nothing.
		if info, statErr := os.Stat(proxy.Baseline); statErr == nil && info.Mode().IsRegular() {
			if approved, readErr := lock.Read(proxy.Baseline, limits); readErr == nil {
				rec.Package = approved.Record().Package
			}
		}
	}
	return err
}

// lineOfPackage returns the line of the argument that names the package at a pointer, or 0.
func lineOfPackage(rec *record.Record, lines inventory.Lines, pointer record.Pointer) int {
	for _, named := range launch.Packages(rec.Target.Command) {
		at := slices.IndexFunc(rec.Inventory.Packages, func(listed record.Dependency) bool { return listed.Name == named.Name })
		if at >= 0 && pointer == record.Pointer("/inventory/packages").Index(at) {
			return lines[record.Pointer("/target/command").Index(named.Argument)]
		}
	}
	return 0
}

// advisoryNotice says once, where it will be seen, that the copy of OSV is missing or stale.
func advisoryNotice(servers []report.ScanServer) string {
	const about = "copy of OSV for "
	// The notes on several ecosystems often differ only in that word.
	var ecosystems display.Groups[[2]string, string]
	for _, server := range servers {
		for _, coverage := range server.Coverage {
			for note := range strings.SplitSeq(coverage.Reason, "; ") {
				before, rest, found := strings.Cut(note, about)
				if end := strings.IndexAny(rest, ", "); coverage.Family == supplychain.Name && found && end > 0 {
					ecosystems.Add([2]string{before, rest[end:]}, rest[:end])
				}
			}
		}
	}
	var notes []string
	for around, names := range ecosystems.All() {
		notes = append(notes, around[0]+about+strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " and ")+around[1])
	}
	return rule.Visible(judge.Join(notes...))
}
