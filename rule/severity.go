package rule

import "slices"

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
	Proven Confidence = "proven"
	// Likely means that it was inferred, and seldom has an innocent reading.
	Likely Confidence = "likely"
	// Possible means that it often has one.
	Possible Confidence = "possible"
)
