package rule

import (
	"fmt"
	"slices"
	"strings"
)

// Severity says how much a finding matters. Medium and above means that a
// careful reviewer would stop here.
type Severity string

// The severities.
const (
	Critical Severity = "critical"
	High     Severity = "high"
	Medium   Severity = "medium"
	Low      Severity = "low"
	Info     Severity = "info"
)

// Severities returns every severity, worst first.
func Severities() []Severity { return []Severity{Critical, High, Medium, Low, Info} }

// ParseSeverity reads a severity's name, in any case.
func ParseSeverity(name string) (Severity, error) {
	severity := Severity(strings.ToLower(name))
	if severity.Rank() == 0 {
		return "", fmt.Errorf("%q is not a severity; use critical, high, medium, low or info", name)
	}
	return severity, nil
}

// Rank orders severities from 1 for info to 5 for critical. An unknown one is 0.
func (s Severity) Rank() int {
	return slices.Index([]Severity{Info, Low, Medium, High, Critical}, s) + 1
}

// AtLeast reports whether s is as bad as floor, or worse.
func (s Severity) AtLeast(floor Severity) bool { return s.Rank() >= floor.Rank() }

// Confidence says how sure a finding is.
type Confidence string

// The confidences.
const (
	// Proven means that the audit saw it happen.
	Proven   Confidence = "proven"
	Likely   Confidence = "likely"
	Possible Confidence = "possible"
)
