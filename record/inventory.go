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
	// Watched is set if the sandbox saw which of them were loaded.
	Watched bool `json:"watched,omitempty"`
	// Truncated is set if there were more than a record holds.
	Truncated bool `json:"truncated,omitempty"`
}

// Dependency is one release in an [Inventory].
type Dependency struct {
	Package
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
