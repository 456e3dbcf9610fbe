package report

import (
	"cmp"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"

	"github.com/mcpwitness/mcpwitness/internal/base/version"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

// The SBOM is CycloneDX 1.6. Like a report it has no time or serial number, so that two
// audits of one server give the same file. A package's URL is its reference, and one that
// several servers share is listed once.
type bom struct {
	Format   string `json:"bomFormat"`
	Spec     string `json:"specVersion"`
	Version  int    `json:"version"`
	Metadata struct {
		Tools struct {
			Components []bomComponent `json:"components"`
		} `json:"tools"`
		Component  *bomComponent `json:"component,omitempty"`
		Properties []bomProperty `json:"properties,omitempty"`
	} `json:"metadata"`
	Components      []bomComponent     `json:"components,omitempty"`
	Dependencies    []bomDependency    `json:"dependencies,omitempty"`
	Compositions    []bomComposition   `json:"compositions"`
	Vulnerabilities []bomVulnerability `json:"vulnerabilities,omitempty"`

	// places gives each package's index in both Components and Dependencies.
	places map[string]int
}

type bomComponent struct {
	Type       string        `json:"type"`
	Ref        string        `json:"bom-ref,omitempty"`
	Name       string        `json:"name"`
	Version    string        `json:"version,omitempty"`
	PURL       string        `json:"purl,omitempty"`
	Properties []bomProperty `json:"properties,omitempty"`
}

type bomProperty struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type bomDependency struct {
	Ref       string   `json:"ref"`
	DependsOn []string `json:"dependsOn,omitempty"`
}

type bomSource struct {
	Name string `json:"name"`
	URL  string `json:"url,omitempty"`
}

type bomAlias struct {
	ID     string    `json:"id"`
	Source bomSource `json:"source"`
}

type bomVulnerability struct {
	bomAlias
	References     []bomAlias      `json:"references,omitempty"`
	Ratings        []bomRating     `json:"ratings,omitempty"`
	Description    string          `json:"description,omitempty"`
	Recommendation string          `json:"recommendation,omitempty"`
	Affects        []bomDependency `json:"affects"`
}

type bomRating struct {
	Severity string `json:"severity"`
}

type bomComposition struct {
	Aggregate string `json:"aggregate"`
}

// WriteCycloneDX writes the packages and their advisories as an SBOM.
func (r *Report) WriteCycloneDX(out io.Writer) error {
	document := newBOM()
	document.addServer(r.Packages, r.Coverage)
	if len(r.Packages) > 0 && r.Packages[0].Own {
		document.Metadata.Component = &bomComponent{Type: "application", Name: cmp.Or(r.Server.Name, document.Components[0].Name), Version: r.Server.Version, Ref: "server"}
		document.Dependencies = append(document.Dependencies, bomDependency{"server", []string{r.Packages[0].PURL}})
	}
	return display.JSON(out, document)
}

// WriteCycloneDX writes the packages of all the servers as one SBOM.
func (s *Scan) WriteCycloneDX(out io.Writer) error {
	document := newBOM()
	for _, server := range s.Servers {
		document.addServer(server.Packages, server.Coverage)
	}
	return display.JSON(out, document)
}

func newBOM() *bom {
	// A package may have others bundled into it, so no list is known to be complete.
	document := &bom{Format: "CycloneDX", Spec: "1.6", Version: 1, Compositions: []bomComposition{{"unknown"}}, places: map[string]int{}}
	document.Metadata.Tools.Components = []bomComponent{{Type: "application", Name: "mcpwitness", Version: version.String()}}
	return document
}

func (b *bom) addServer(packages []Package, covered []Coverage) {
	for _, coverage := range covered {
		if gap := (bomProperty{"mcpwitness:coverage", coverage.Reason}); coverage.Family == "package" && gap.Value != "" && !slices.Contains(b.Metadata.Properties, gap) {
			b.Metadata.Properties = append(b.Metadata.Properties, gap)
		}
	}
	for _, listed := range packages {
		at, seen := b.places[listed.PURL]
		if !seen {
			at, b.places[listed.PURL] = len(b.Components), len(b.Components)
			b.add(&listed)
		}
		if listed.Loaded {
			b.Components[at].Properties = []bomProperty{{"mcpwitness:loaded", "true"}}
		}
		for _, need := range listed.Needs {
			if needs := &b.Dependencies[at].DependsOn; need >= 0 && need < len(packages) && !slices.Contains(*needs, packages[need].PURL) {
				*needs = append(*needs, packages[need].PURL)
			}
		}
	}
}

func (b *bom) add(listed *Package) {
	component := bomComponent{Type: "library", Ref: listed.PURL, Name: listed.PURL}
	if parsed, err := packageurl.FromString(listed.PURL); err == nil {
		component.PURL, component.Name, component.Version = listed.PURL, strings.TrimPrefix(parsed.Namespace+"/"+parsed.Name, "/"), parsed.Version
	}
	if listed.Own {
		component.Type = "application"
	}
	b.Components, b.Dependencies = append(b.Components, component), append(b.Dependencies, bomDependency{Ref: listed.PURL})
	for _, advisory := range listed.Advisories {
		// Of a package with no version, it is not known that it has the flaw.
		if component.Version == "" || len(advisory.IDs) == 0 {
			continue
		}
		var ids []bomAlias
		for _, id := range advisory.IDs {
			ids = append(ids, bomAlias{id, bomSource{"OSV", "https://osv.dev/vulnerability/" + url.PathEscape(id)}})
		}
		flaw := bomVulnerability{bomAlias: ids[0], References: ids[1:], Description: advisory.Summary, Affects: []bomDependency{{Ref: listed.PURL}}}
		if advisory.Malicious {
			advisory.Severity = "critical"
		}
		if advisory.Severity != "" {
			flaw.Ratings = []bomRating{{advisory.Severity}}
		}
		if advisory.Fixed != "" {
			flaw.Recommendation = "Upgrade to " + advisory.Fixed
		}
		b.Vulnerabilities = append(b.Vulnerabilities, flaw)
	}
}
