package report

import (
	"cmp"
	"errors"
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
		Component *bomComponent `json:"component,omitempty"`
	} `json:"metadata"`
	Components      []bomComponent     `json:"components"`
	Dependencies    []bomDependency    `json:"dependencies"`
	Vulnerabilities []bomVulnerability `json:"vulnerabilities,omitempty"`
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

// errNoPackages keeps an empty SBOM from saying that a server depends on nothing.
var errNoPackages = errors.New("there is no SBOM to write: no npm, PyPI or Go package was found")

// WriteCycloneDX writes the packages and their advisories as an SBOM.
func (r *Report) WriteCycloneDX(out io.Writer) error {
	document, err := newBOM(r.Packages)
	if err != nil {
		return err
	}
	if r.Packages[0].Own {
		document.Metadata.Component = &bomComponent{Type: "application", Name: cmp.Or(r.Server.Name, document.Components[0].Name), Version: r.Server.Version, Ref: "server"}
		document.Dependencies = append(document.Dependencies, bomDependency{"server", []string{r.Packages[0].PURL}})
	}
	return display.JSON(out, document)
}

// WriteCycloneDX writes the packages of all the servers as one SBOM.
func (s *Scan) WriteCycloneDX(out io.Writer) error {
	var lists [][]Package
	for _, server := range s.Servers {
		lists = append(lists, server.Packages)
	}
	document, err := newBOM(lists...)
	if err != nil {
		return err
	}
	return display.JSON(out, document)
}

func newBOM(lists ...[]Package) (*bom, error) {
	document := &bom{Format: "CycloneDX", Spec: "1.6", Version: 1}
	document.Metadata.Tools.Components = []bomComponent{{Type: "application", Name: "mcpwitness", Version: version.String()}}
	places := map[string]int{}
	for _, packages := range lists {
		for _, listed := range packages {
			at, seen := places[listed.PURL]
			if !seen {
				at, places[listed.PURL] = len(document.Components), len(document.Components)
				document.add(&listed)
			}
			if listed.Loaded {
				document.Components[at].Properties = []bomProperty{{"mcpwitness:loaded", "true"}}
			}
			for _, need := range listed.Needs {
				if needs := &document.Dependencies[at].DependsOn; need >= 0 && need < len(packages) && !slices.Contains(*needs, packages[need].PURL) {
					*needs = append(*needs, packages[need].PURL)
				}
			}
		}
	}
	if len(places) == 0 {
		return nil, errNoPackages
	}
	return document, nil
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
