package report

import (
	"path"
	"slices"

	"github.com/package-url/packageurl-go"

	"github.com/mcpwitness/mcpwitness/record"
)

// Package is the server's own package, or one that it depends on.
type Package struct {
	// PURL is its package URL, which has no version if the command pins none.
	PURL string `json:"purl"`
	// Own is set for the server's own, and Loaded if the server was seen to load it.
	Own    bool `json:"own,omitempty"`
	Loaded bool `json:"loaded"`
	// Local is set for one from a folder, whose name may be another's in the registry.
	Local bool `json:"local,omitempty"`
	// Needs holds the indexes of the packages that it brings in.
	Needs []int `json:"needs,omitempty"`
	// Advisories are those that affect it.
	Advisories []Advisory `json:"advisories,omitempty"`
}

// Advisory is a published flaw or report of malware. Its texts are as published.
type Advisory struct {
	// IDs holds its id in OSV, and then its aliases.
	IDs       []string `json:"ids"`
	Summary   string   `json:"summary,omitempty"`
	Malicious bool     `json:"malicious,omitempty"`
	// Severity is the advisory's own, which a finding's may differ from.
	Severity string `json:"severity,omitempty"`
	Fixed    string `json:"fixed,omitempty"`
	// Affected describes the versions that have it, if the command pins none.
	Affected string `json:"affected,omitempty"`
}

// PackagesOf lists the inventory of a record that has been given its advisories.
func PackagesOf(rec *record.Record) (packages []Package) {
	if rec.Inventory == nil {
		return nil
	}
	for _, of := range rec.Inventory.Packages {
		needs := slices.DeleteFunc(slices.Clone(of.Needs), func(need int) bool { return need < 0 || need >= len(rec.Inventory.Packages) })
		packages = append(packages, Package{PURL: purl(&of), Own: of.Own, Loaded: of.Loaded, Local: of.Local, Needs: needs})
	}
	if rec.Advisories != nil {
		for _, match := range rec.Advisories.Matches {
			listed := &packages[match.Package].Advisories
			*listed = append(*listed, Advisory{match.IDs, match.Summary, match.Malicious, match.Severity, match.Fixed, match.Affected})
		}
	}
	return packages
}

func purl(of *record.Dependency) string {
	namespace, name := path.Split(record.NormalName(of.Kind, of.Name))
	kind := of.Kind
	switch {
	case of.Private:
		kind = packageurl.TypeGeneric // so that no other tool looks it up
	case kind == record.Go:
		kind = packageurl.TypeGolang
	}
	return packageurl.NewPackageURL(kind, namespace, name, of.Version, nil, "").ToString()
}
