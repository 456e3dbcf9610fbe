package report

import "github.com/mcpwitness/mcpwitness/rule"

// Settings adjust how a record is judged. A report repeats those that it was made
// with, so that its reader can tell what was left out.
type Settings struct {
	// File is where they came from.
	File string `json:"file,omitempty"`
	// Trusted lets Rules lower a severity or switch a rule off. Without it they can
	// only raise one.
	Trusted bool `json:"trusted"`
	// Gate is set if the verdict's gate came from these settings.
	Gate  rule.Severity `json:"gate,omitempty"`
	Rules []RuleSetting `json:"rules,omitempty"`
	// Require names the families without which the result is incomplete.
	Require []string `json:"require,omitempty"`
	// Custom describes the file's own rules.
	Custom []CustomRule `json:"custom,omitempty"`
	// Refused lists what the file asked for and was not trusted to do.
	Refused []string `json:"refused,omitempty"`
}

// RuleSetting gives a rule another severity, or switches it off.
type RuleSetting struct {
	// Rule is an id or a family. The setting for an id beats that for its family.
	Rule     string        `json:"rule"`
	Severity rule.Severity `json:"severity,omitempty"`
	Off      bool          `json:"off,omitempty"`
	Reason   string        `json:"reason,omitempty"`
}

// CustomRule describes a rule that is not built in.
type CustomRule struct {
	ID         string          `json:"id"`
	Severity   rule.Severity   `json:"severity"`
	Confidence rule.Confidence `json:"confidence"`
	Title      string          `json:"title"`
	Why        string          `json:"why"`
	Fix        string          `json:"fix"`
	// Digest changes when what the rule looks for does.
	Digest string `json:"digest"`
}
