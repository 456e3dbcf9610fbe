// Package osv looks packages up in a local copy of OSV, the database of published
// vulnerabilities and malware at https://osv.dev. It connects to nothing.
//
// A copy is a folder that holds ECOSYSTEM/all.zip, as OSV publishes them.
package osv

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"deps.dev/util/semver"
	"golang.org/x/mod/module"

	"github.com/mcpwitness/mcpwitness/record"
)

// Ecosystem is a registry whose packages are looked up.
type Ecosystem struct {
	// Name is OSV's, and Kind that of a [record.Package].
	Name, Kind string
	order      semver.System
}

// Ecosystems returns them all.
func Ecosystems() []Ecosystem {
	return []Ecosystem{{"npm", record.NPM, semver.NPM}, {"PyPI", record.PyPI, semver.PyPI}, {"Go", record.Go, semver.Go}}
}

// DB is a copy of OSV. Each archive is opened, and indexed if need be, on first use. It is
// safe for concurrent use.
type DB struct {
	// Dir is the copy's folder. If it is empty, the copy is the newer of the user's own
	// and osv-scanner's.
	Dir string
	// Progress, if set, is told how far indexing has got, and gets "" at its end.
	Progress func(step string)

	mu     sync.Mutex
	opened map[Ecosystem]*Archive
}

// Archive returns the copy's archive for an ecosystem, or nil if it has none.
func (db *DB) Archive(ctx context.Context, ecosystem Ecosystem) *Archive {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.opened == nil {
		db.opened = map[Ecosystem]*Archive{}
	}
	if _, tried := db.opened[ecosystem]; !tried {
		db.opened[ecosystem] = db.open(ctx, ecosystem)
	}
	return db.opened[ecosystem]
}

// Close frees the indexes. A later look-up opens them again.
func (db *DB) Close() {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, archive := range db.opened {
		if archive != nil {
			archive.close()
		}
	}
	db.opened = nil
}

// UpdateCommand returns the command that fetches or renews the copy.
func (db *DB) UpdateCommand() string {
	if db.Dir != "" {
		return "mcpwitness db update --osv-db DIR"
	}
	return "mcpwitness db update"
}

// Lookup returns the advisories that affect an inventory. A nil DB has no data.
func (db *DB) Lookup(inventory *record.Inventory, now time.Time) *record.Advisories {
	found := &record.Advisories{}
	for _, ecosystem := range Ecosystems() {
		isWanted := func(of record.Dependency) bool {
			return of.Kind == ecosystem.Kind && !of.Private && (of.Version != "" || of.Range != "")
		}
		if !slices.ContainsFunc(inventory.Packages, isWanted) {
			continue
		}
		if db == nil {
			return &record.Advisories{Missing: true, Notes: []string{"this audit does not look up advisories and known malware"}}
		}
		archive := db.Archive(context.Background(), ecosystem)
		if archive == nil {
			found.Notes = append(found.Notes, fmt.Sprintf("there is no local copy of OSV for %s, so advisories and known malware were not looked up (%s fetches it)",
				ecosystem.Name, db.UpdateCommand()))
			found.Missing = true
			continue
		}
		err := archive.Err
		for at := 0; at < len(inventory.Packages) && err == nil; at++ {
			if isWanted(inventory.Packages[at]) {
				var matches []record.Advisory
				matches, err = archive.lookup(ecosystem, inventory, at)
				found.Matches = append(found.Matches, matches...)
			}
		}
		if err != nil {
			found.Notes, found.Failed = append(found.Notes, fmt.Sprintf("the copy of OSV for %s cannot be read: %v (%s replaces it)", ecosystem.Name, err, db.UpdateCommand())), true
		} else if since, stale := archive.Stale(now); stale {
			found.Notes = append(found.Notes, fmt.Sprintf("the copy of OSV for %s is stale, from %s (%s renews it)", ecosystem.Name, since.UTC().Format(time.DateOnly), db.UpdateCommand()))
		}
	}
	return found
}

func (a *Archive) lookup(ecosystem Ecosystem, inventory *record.Inventory, at int) ([]record.Advisory, error) {
	of := &inventory.Packages[at]
	var matches []record.Advisory
	for _, name := range namesOf(of) {
		entries, err := a.index.entries(name)
		if err != nil {
			return nil, a.discardIndex(err)
		}
		for index := range entries {
			if found, affected := ecosystem.match(&entries[index], of); affected && entries[index].isOn(inventory.Platform) {
				found.Package = at
				matches = append(matches, found)
			}
		}
	}
	return ecosystem.merge(matches), nil
}

// namesOf returns the names under which a package may be filed. What go run is given may
// be a folder of a module, and only a built program says which.
func namesOf(of *record.Dependency) []string {
	names := []string{record.NormalName(of.Kind, of.Name)}
	for name := of.Name; of.Kind == record.Go && !of.Loaded && strings.Count(name, "/") > 1; {
		if _, major, _ := module.SplitPathVersion(name); major != "" {
			break
		}
		name = path.Dir(name)
		names = append(names, name)
	}
	return names
}
