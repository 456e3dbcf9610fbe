package report

import (
	"io"
	"iter"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// ScanFormat names the JSON form of a [Scan] and its version.
const ScanFormat = "mcpwitness.scan/1"

// Scan is the result of checking many servers together. Like a [Report], it
// holds no secret and nothing that varies between runs.
type Scan struct {
	Format  string  `json:"format"`
	Verdict Verdict `json:"verdict"`
	// Notice is something to know before trusting the rest, such as what did not run.
	Notice string `json:"notice,omitempty"`
	// Settings are those that the scan was made with. Notice sums them up.
	Settings *Settings `json:"settings,omitempty"`
	// Shard is set when this is one part of a list.
	Shard   *Shard       `json:"shard,omitempty"`
	Servers []ScanServer `json:"servers"`
	// Clients gives the load on each client whose servers' tools are known.
	Clients []ScanClient `json:"clients,omitempty"`
	// Findings are those that belong to no one server, worst first.
	Findings []ScanFinding `json:"findings"`
	// Errors are the files and entries that could not be checked.
	Errors []ScanError `json:"errors"`
	// Searched lists where the scan looked, if it found no server.
	Searched []string `json:"searched,omitempty"`
	// Unrelated counts the JSON, YAML and TOML files in the given folders that
	// hold neither servers nor tools.
	Unrelated int `json:"unrelated,omitempty"`

	// Rules explains the findings, by id.
	Rules map[string]*rule.Rule `json:"-"`
}

// Shard says which part of a list a scan covers.
type Shard struct {
	// Index counts from 1 to Count.
	Index int `json:"index"`
	Count int `json:"count"`
	// Servers is the length of the whole list.
	Servers int `json:"servers"`
	// Job identifies the list and the options. The parts of one scan share it.
	Job string `json:"job"`
}

// ScanServer is one entry of a configuration, one way to run a package, or one
// saved catalog.
type ScanServer struct {
	Name string `json:"name"`
	// Client is a client's id, or else "shared" for a file that several read,
	// "unknown", "registry", "bundle" or "catalog".
	Client string `json:"client"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	// ReadBy lists the clients of a shared file.
	ReadBy []string `json:"readBy,omitempty"`
	// Scope is "user", "project", "plugin" or "system", if it is known.
	Scope string `json:"scope,omitempty"`
	// Project is the folder in which an entry of project scope applies.
	Project   string           `json:"project,omitempty"`
	Transport record.Transport `json:"transport,omitempty"`
	// Host is a remote server's host, even one behind a bridge command.
	Host     string `json:"host,omitempty"`
	Disabled bool   `json:"disabled,omitempty"`
	// Note says why less was checked than was asked for.
	Note string `json:"note,omitempty"`
	// Capabilities are what it was seen to do in the sandbox.
	Capabilities []Capability `json:"capabilities,omitempty"`
	// Catalog is set if the server's tools were seen. Otherwise Coverage has only that of Packages.
	Catalog  *record.Measures `json:"catalog,omitempty"`
	Coverage []Coverage       `json:"coverage,omitempty"`
	// Packages has the server's own first.
	Packages []Package `json:"packages,omitempty"`
	// Supplied lists the variables that the audit made up for it.
	Supplied []record.SuppliedVariable `json:"supplied,omitempty"`
	// Depth is set if any of its tools could be called.
	Depth *Depth `json:"depth,omitempty"`
	// Findings are ordered worst first.
	Findings []ScanFinding `json:"findings"`
	// Merge is what a merge needs of a shard's server. Its content is not promised.
	Merge record.JSON `json:"merge,omitempty"`
}

// ScanClient is what one client gives its model, from all its servers that are
// switched on and whose tools were seen.
type ScanClient struct {
	Client string `json:"client"`
	// Project is set when the figures include that project's servers.
	Project     string `json:"project,omitempty"`
	Servers     int    `json:"servers"`
	Tools       int    `json:"tools"`
	ModelTokens int    `json:"modelTokens"`
	// ToolLimit is the most tools that the client is known to take.
	ToolLimit int `json:"toolLimit,omitempty"`
	// Unseen counts the servers that the figures leave out.
	Unseen int `json:"unseen,omitempty"`
}

// ScanFinding is a finding with its place in a file.
type ScanFinding struct {
	rule.Finding
	// Server names the entry at File and Line, if there is one.
	Server string `json:"server,omitempty"`
	File   string `json:"file"`
	Line   int    `json:"line"`
}

// ScanError is a file or an entry that could not be checked.
type ScanError struct {
	File string `json:"file"`
	// Line is 0 if the fault is not in the file's text.
	Line    int    `json:"line,omitempty"`
	Server  string `json:"server,omitempty"`
	Message string `json:"message"`
}

// All yields each server's findings, and then those that belong to none.
func (s *Scan) All() iter.Seq[ScanFinding] {
	return func(yield func(ScanFinding) bool) {
		for index := range len(s.Servers) + 1 {
			findings := s.Findings
			if index < len(s.Servers) {
				findings = s.Servers[index].Findings
			}
			for _, finding := range findings {
				if !yield(finding) {
					return
				}
			}
		}
	}
}

// WriteJSON writes the scan as indented JSON.
func (s *Scan) WriteJSON(out io.Writer) error { return display.JSON(out, s) }
