package report

import (
	"fmt"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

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

// String says in one line what the settings changed, and what they were not
// allowed to. It is empty for nil.
func (s *Settings) String() string {
	if s == nil {
		return ""
	}
	var off, weighed, parts []string
	for _, setting := range s.Rules {
		reason := ""
		if setting.Reason != "" {
			reason = " (" + setting.Reason + ")"
		}
		switch {
		case !setting.Off:
			weighed = append(weighed, fmt.Sprintf("%s to %s%s", setting.Rule, setting.Severity, reason))
		case s.Trusted:
			off = append(off, setting.Rule+reason)
		}
	}
	add := func(verb string, items ...string) {
		if list := strings.Join(items, ", "); list != "" {
			parts = append(parts, verb+" "+list)
		}
	}
	add("sets the gate to", string(s.Gate))
	add("switches off", off...)
	if s.Trusted {
		add("sets", weighed...)
	} else {
		add("raises", weighed...)
	}
	add("requires", s.Require...)
	var custom []string
	for _, added := range s.Custom {
		custom = append(custom, added.ID)
	}
	add("adds", display.List(custom, 5))
	add("is not trusted without --settings, so these were not applied:", s.Refused...)
	if len(parts) == 0 {
		parts = []string{"changes no rule"}
	}
	if s.File == "" {
		return "the caller " + strings.Join(parts, "; ")
	}
	return s.File + " " + strings.Join(parts, "; ")
}
