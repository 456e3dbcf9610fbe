// Package report holds the result of judging a record, and writes it in each
// output format.
//
// encoding/json reads the JSON forms back. What is read lacks only Rules, so it is
// written without the rules' explanations.
package report

import (
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Format names the JSON form of a [Report] and its version.
const Format = "mcpwitness.report/1"

// Report is the result of an audit. It holds nothing that varies between two
// runs on a deterministic server.
type Report struct {
	Format  string  `json:"format"`
	Verdict Verdict `json:"verdict"`
	// Notice is something to know before trusting the rest, such as why the
	// server ran with no sandbox.
	Notice string `json:"notice,omitempty"`
	// Capabilities are what the server was seen to do. They are nil unless it ran in the
	// sandbox. Claims are what its tools say that they do, and were not seen to.
	Capabilities []Capability `json:"capabilities,omitzero"`
	Claims       []Capability `json:"claims,omitempty"`

	Server  Server          `json:"server"`
	Catalog record.Measures `json:"catalog"`
	Calls   Calls           `json:"calls"`
	// Skills are the URIs of the skills that any client was shown, and Apps the pages.
	Skills []string `json:"skills,omitempty"`
	Apps   []App    `json:"apps,omitempty"`
	// Supplied lists the variables that the audit made up for the server.
	Supplied []record.SuppliedVariable `json:"supplied,omitempty"`
	// Samples lists what it made up for the tools to work on: the extensions of files, and "git repository".
	Samples []string `json:"samples,omitempty"`
	// Depth sums up Tools, which are in the catalog's order.
	Depth    Depth      `json:"depth,omitzero"`
	Tools    []Tool     `json:"tools,omitzero"`
	Coverage []Coverage `json:"coverage"`
	// Packages has the server's own first.
	Packages []Package `json:"packages,omitempty"`
	// Probes holds the figures of a probe file, in its order.
	Probes []Probe `json:"probes,omitempty"`
	// Settings are those that the report was made with. Notice sums them up.
	Settings *Settings `json:"settings,omitempty"`
	// Findings are ordered worst first, one for each cause. [rule.Ungroup] lists every place.
	Findings []rule.Finding `json:"findings"`
	// Waivers are the baseline's, each with its status.
	Waivers   []rule.Waiver `json:"waivers,omitempty"`
	Scorecard Scorecard     `json:"scorecard,omitzero"`

	// Rules holds the rules that ran, by id, for formats that explain findings.
	Rules map[string]*rule.Rule `json:"-"`
}

// Result is the outcome of an audit as a whole.
type Result string

// The results.
const (
	// Pass means that nothing is at or above the gate.
	Pass Result = "pass"
	// Fail means that something is.
	Fail Result = "fail"
	// Incomplete means that nothing is, but that the audit could not do its job.
	Incomplete Result = "incomplete"
)

// Verdict says whether the target passed the gate.
type Verdict struct {
	Result Result        `json:"result"`
	Gate   rule.Severity `json:"gate"`
	// Reason says why an audit is incomplete.
	Reason string `json:"reason,omitempty"`
	// Scope says what the verdict covers, if the tools' behaviour was not observed.
	Scope string `json:"scope,omitempty"`
}

// Blocks reports whether a finding trips the gate. A flow finding describes what
// a server is for, not a fault in it, and never does. Nor does a waived one.
func (v Verdict) Blocks(finding rule.Finding) bool {
	return finding.Severity.AtLeast(v.Gate) && rule.Family(finding.Rule) != "flow" && !finding.Waived()
}

// Server identifies the server. A saved list of tools may leave every field empty.
type Server struct {
	Name      string           `json:"name"`
	Version   string           `json:"version"`
	Revision  record.Revision  `json:"revision"`
	Transport record.Transport `json:"transport,omitempty"`
}

// Calls says how much of the server was exercised with valid requests.
type Calls struct {
	Policy record.Policy `json:"policy,omitempty"`
	Reason string        `json:"reason,omitempty"`
	// Tools counts the tools that were called, and Succeeded those of them that
	// returned a result that was no error, by its flag or by its text.
	Tools     int `json:"tools"`
	Succeeded int `json:"succeeded"`
	// Resources and Prompts count those that were requested.
	Resources int `json:"resources"`
	Prompts   int `json:"prompts"`
	// Probed counts the string arguments that escape probes were tried on.
	Probed  int              `json:"probed,omitempty"`
	Skipped []record.Skipped `json:"skipped"`
}

// Status says whether a family of rules ran.
type Status string

// The statuses.
const (
	Ran     Status = "ran"
	Skipped Status = "skipped"
	Failed  Status = "failed"
)

// Coverage is the status of one family of rules.
type Coverage struct {
	Family string `json:"family"`
	Status Status `json:"status"`
	// Reason says why the family did not run or, if it ran, what it did not see.
	Reason string `json:"reason,omitempty"`
	// Shallow is set if the family judges calls, and too few tools did any work for
	// it to count as having run where it is required.
	Shallow bool `json:"shallow,omitempty"`
}

// label names the status, and tells a family that ran in part from one that ran.
func (c Coverage) label() string {
	switch {
	case c.Status == Failed:
		return "failed"
	case c.Status != Ran:
		return "not run"
	case c.Reason != "":
		return "partly"
	}
	return "ran"
}
