package judge

import (
	"time"

	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// applyWaivers marks the findings that a reviewer accepted, and lists every waiver
// in the report with its status.
func applyWaivers(result *report.Report, waivers []rule.Waiver, now time.Time) {
	if len(waivers) == 0 {
		return
	}
	found := map[string][]*rule.Finding{}
	for index := range result.Findings {
		finding := &result.Findings[index]
		found[finding.Fingerprint] = append(found[finding.Fingerprint], finding)
	}
	for _, waiver := range waivers {
		switch {
		case result.Rules[waiver.Rule] == nil:
			waiver.Status = rule.WaiverUnused
		case found[waiver.Fingerprint] == nil:
			waiver.Status = rule.WaiverLapsed
		case waiver.Expired(now):
			waiver.Status = rule.WaiverExpired
		default:
			waiver.Status = rule.WaiverActive
		}
		for _, finding := range found[waiver.Fingerprint] {
			finding.Waiver = &waiver
		}
		result.Waivers = append(result.Waivers, waiver)
	}
}
