package rule

import (
	"slices"
	"strings"
)

// Group makes one finding of those that share a cause: the worst, with the others
// in its Also. The findings must be ungrouped, and ordered worst first.
//
// Findings whose waivers differ stay apart, so a waiver hides only what it covers.
func Group(findings []Finding) []Finding {
	type key struct {
		cause  string
		waiver Waiver
	}
	grouped, places := make([]Finding, 0, len(findings)), map[key]int{}
	for _, finding := range findings {
		shared := key{cause: finding.Cause}
		if waiver := finding.Waiver; waiver != nil {
			shared.waiver = Waiver{Reason: waiver.Reason, Expires: waiver.Expires, Status: waiver.Status}
		}
		if place, known := places[shared]; known && finding.Cause != "" {
			grouped[place] = join(grouped[place], finding)
		} else {
			places[shared], grouped = len(grouped), append(grouped, finding)
		}
	}
	return grouped
}

// join adds a finding to a group. Among equals the tool's name decides which one
// leads, so that the group's fingerprint survives a reordering of the catalog.
func join(group, finding Finding) Finding {
	also := group.Also
	if finding.Rule == group.Rule && finding.Severity == group.Severity && leads(finding, group) {
		group, finding = finding, group
	}
	finding.Also = nil
	also = append(also, finding)
	group.Also = also
	return group
}

// leads puts a tool before a prompt or a resource, which a model cannot use by itself.
func leads(finding, other Finding) bool {
	isAside := func(f Finding) bool {
		return strings.HasPrefix(string(f.Pointer), "/prompts/") || strings.HasPrefix(string(f.Pointer), "/resource")
	}
	if isAside(finding) != isAside(other) {
		return isAside(other)
	}
	return finding.Tool < other.Tool
}

// Ungroup returns each finding and those in its Also as one list, worst first.
func Ungroup(findings ...Finding) []Finding {
	all := make([]Finding, 0, len(findings))
	for _, finding := range findings {
		also := finding.Also
		finding.Also = nil
		all = append(append(all, finding), also...)
	}
	sortWorstFirst(all)
	return all
}

func sortWorstFirst(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
}
