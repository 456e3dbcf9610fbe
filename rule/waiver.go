package rule

import "time"

// Waiver is a reviewer's acceptance of one finding.
type Waiver struct {
	// Fingerprint is that of the finding when it was accepted. Rule and Tool say
	// which finding that was.
	Fingerprint string `json:"fingerprint"`
	Rule        string `json:"rule"`
	Tool        string `json:"tool,omitempty"`
	Reason      string `json:"reason"`
	// Expires is the last day, in UTC, on which the waiver holds, as 2006-01-02.
	Expires string `json:"expires,omitempty"`
	// Status is set in a report, and empty in a lock.
	Status WaiverStatus `json:"status,omitempty"`
}

// Expired reports whether the waiver's last day is over.
func (w Waiver) Expired(now time.Time) bool {
	return w.Expires != "" && w.Expires < now.UTC().Format(time.DateOnly)
}

// WaiverStatus says whether a waiver holds.
type WaiverStatus string

// The statuses of a waiver.
const (
	WaiverActive WaiverStatus = "active"
	// WaiverExpired means that its last day has passed.
	WaiverExpired WaiverStatus = "expired"
	// WaiverLapsed means that no finding has its fingerprint: the text or behaviour
	// behind the finding has changed, or has gone.
	WaiverLapsed WaiverStatus = "lapsed"
	// WaiverUnused means that its rule did not run, or lacked the evidence.
	WaiverUnused WaiverStatus = "unused"
)
