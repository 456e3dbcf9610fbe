package record

import "strings"

// The kinds of [Package] that have a registry, and advisories.
const (
	NPM  = "npm"
	PyPI = "pypi"
	Go   = "go"
)

// GoLibrary is the name of Go's standard library as a [Package].
const GoLibrary = "stdlib"

// Inventory is a server's own package and all that it depends on.
type Inventory struct {
	Packages []Dependency `json:"packages"`
	// Platform is the GOOS/GOARCH of a Go program.
	Platform string `json:"platform,omitempty"`
	// Watched is set if the sandbox saw which of them were loaded.
	Watched bool `json:"watched,omitempty"`
	// Unlisted is set if only what the command names is known, and not its dependencies.
	Unlisted bool `json:"unlisted,omitempty"`
	// Truncated is set if there were more than a record holds.
	Truncated bool `json:"truncated,omitempty"`
}

// Dependency is one release in an [Inventory].
type Dependency struct {
	Package
	// Range is set in place of a version for a package that a command names and does not pin.
	Range string `json:"range,omitempty"`
	// Own is set for the server's own package.
	Own bool `json:"own,omitempty"`
	// Needs holds the indexes of the packages that this one brings in.
	Needs []int `json:"needs,omitempty"`
	// Loaded is set if the server opened its code, or has it linked in.
	Loaded bool `json:"loaded,omitempty"`
	// Local is set for one that comes from a folder and not from a registry, where
	// its name may be another's. Private is also set if it cannot be in a registry.
	Local   bool `json:"local,omitempty"`
	Private bool `json:"private,omitempty"`
}

// NormalName returns the form of a package's name by which its registry compares
// names. PyPI ignores case and tells no run of -, _ and . from another (PEP 503).
func NormalName(kind, name string) string {
	if kind != PyPI {
		return name
	}
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(char rune) bool { return char == '-' || char == '_' || char == '.' }), "-")
}

// AnyVersion is the Range of a package that a command does not pin at all.
const AnyVersion = "*"

// Advisories is what a local copy of OSV says of an [Inventory].
type Advisories struct {
	Matches []Advisory `json:"matches,omitempty"`
	// Notes say where the copy is stale, Missing or has Failed to be read.
	Notes   []string `json:"notes,omitempty"`
	Missing bool     `json:"missing,omitempty"`
	Failed  bool     `json:"failed,omitempty"`
}

// Advisory is one published flaw, or report of malware, that affects one package.
type Advisory struct {
	// Package is an index into the inventory.
	Package int `json:"package,omitempty"`
	// IDs holds the id of its record, and then its aliases.
	IDs       []string `json:"ids"`
	Summary   string   `json:"summary,omitempty"`
	Malicious bool     `json:"malicious,omitempty"`
	// Severity is critical, high, medium or low, or empty if none was published.
	Severity string `json:"severity,omitempty"`
	CWEs     []int  `json:"cwes,omitempty"`
	// Fixed is the next version without it, if there is one.
	Fixed string `json:"fixed,omitempty"`
	// Affected describes the versions that have it, for a package with a Range. Latest
	// is set if the newest version in that range is one of them, as far as is known.
	Affected string `json:"affected,omitempty"`
	Latest   bool   `json:"latest,omitempty"`
}
