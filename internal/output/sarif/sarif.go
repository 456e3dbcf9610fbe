// Package sarif declares the part of SARIF 2.1.0 that mcpwitness writes.
package sarif

import "strings"

// The version, and the address of its schema.
const (
	Version = "2.1.0"
	Schema  = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)

// Log is a whole file.
type Log struct {
	Schema  string `json:"$schema"`
	Version string `json:"version"`
	Runs    []Run  `json:"runs"`
}

// Run is one audit or scan. Empty results mean that nothing was found, and null
// would mean that nothing was looked for.
type Run struct {
	Tool        Tool          `json:"tool"`
	Invocations []Invocation  `json:"invocations"`
	Results     []Result      `json:"results"`
	Properties  RunProperties `json:"properties"`
}

// RunProperties are mcpwitness's own members of a run.
type RunProperties struct {
	Verdict string `json:"verdict"`
	Gate    string `json:"gate"`
	// Headline gives the grounds of the verdict, and what it covers.
	Headline string `json:"headline"`
	Depth    *Depth `json:"depth,omitempty"`
	// Capabilities says, line by line, what the server can do.
	Capabilities []string `json:"capabilities,omitempty"`
}

// Depth counts the tools that did any work.
type Depth struct {
	Tools     int       `json:"tools"`
	Exercised int       `json:"exercised"`
	Succeeded int       `json:"succeeded"`
	Functions Functions `json:"functions,omitzero"`
}

// Functions counts the server's own functions.
type Functions struct {
	Ran   int `json:"ran"`
	Total int `json:"total"`
}

// Tool is the program that made a run.
type Tool struct {
	Driver Driver `json:"driver"`
}

// Driver names the program and describes its rules.
type Driver struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Rules   []Rule `json:"rules"`
}

// Rule is a reporting descriptor.
type Rule struct {
	ID               string         `json:"id"`
	ShortDescription Message        `json:"shortDescription"`
	FullDescription  Message        `json:"fullDescription"`
	Help             Message        `json:"help"`
	Configuration    Configuration  `json:"defaultConfiguration"`
	Properties       RuleProperties `json:"properties"`
}

// Configuration holds a rule's level: error, warning or note.
type Configuration struct {
	Level string `json:"level"`
}

// RuleProperties are the members that GitHub reads.
type RuleProperties struct {
	Tags             []string `json:"tags"`
	Precision        string   `json:"precision,omitempty"`
	SecuritySeverity string   `json:"security-severity,omitempty"`
}

// Invocation says whether a run did its job.
type Invocation struct {
	Successful    bool           `json:"executionSuccessful"`
	Notifications []Notification `json:"toolExecutionNotifications,omitempty"`
}

// Notification is about the run, not about what it examined.
type Notification struct {
	Level   string  `json:"level"`
	Message Message `json:"message"`
}

// Result is one finding.
type Result struct {
	RuleID              string            `json:"ruleId"`
	RuleIndex           int               `json:"ruleIndex"`
	Level               string            `json:"level"`
	Message             Message           `json:"message"`
	Locations           []Location        `json:"locations"`
	PartialFingerprints map[string]string `json:"partialFingerprints"`
	Suppressions        []Suppression     `json:"suppressions,omitzero"`
	Properties          ResultProperties  `json:"properties"`
}

// ResultProperties are mcpwitness's own members of a result.
type ResultProperties struct {
	Severity    string `json:"severity"`
	Confidence  string `json:"confidence"`
	Fingerprint string `json:"fingerprint"`
	Blocking    bool   `json:"blocking"`
}

// Location is a place in a file, and in the record.
type Location struct {
	Physical PhysicalLocation  `json:"physicalLocation"`
	Logical  []LogicalLocation `json:"logicalLocations,omitempty"`
}

// PhysicalLocation is a line of a file.
type PhysicalLocation struct {
	Artifact Artifact `json:"artifactLocation"`
	Region   Region   `json:"region"`
}

// Artifact is a file.
type Artifact struct {
	URI string `json:"uri"`
}

// Region is a whole line, counted from 1.
type Region struct {
	StartLine int `json:"startLine"`
}

// LogicalLocation is a tool's name and a JSON Pointer.
type LogicalLocation struct {
	Name               string `json:"name,omitempty"`
	FullyQualifiedName string `json:"fullyQualifiedName"`
}

// Suppression is a waiver.
type Suppression struct {
	Kind          string `json:"kind"`
	Status        string `json:"status"`
	Justification string `json:"justification"`
}

// Message is text for a person.
type Message struct {
	Text     string `json:"text"`
	Markdown string `json:"markdown,omitempty"`
}

// Literal returns a message that shows text as it is. Even in plain text SARIF
// reads [a](b) as a link and {0} as a placeholder (sections 3.11.5 and 3.11.6).
func Literal(text string) Message {
	for _, escape := range [][2]string{{`\`, `\\`}, {"[", `\[`}, {"]", `\]`}, {"{", "{{"}, {"}", "}}"}} {
		text = strings.ReplaceAll(text, escape[0], escape[1])
	}
	return Message{Text: text}
}
