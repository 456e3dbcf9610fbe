package osv

import (
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	gocvss20 "github.com/pandatix/go-cvss/20"
	gocvss30 "github.com/pandatix/go-cvss/30"
	gocvss31 "github.com/pandatix/go-cvss/31"
	gocvss40 "github.com/pandatix/go-cvss/40"

	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// published is the part of OSV's schema that is read.
type published struct {
	ID, Summary, Details, Modified, Withdrawn string

	Aliases  []string
	Severity []score
	Affected []struct {
		Package  struct{ Ecosystem, Name string }
		Severity []score
		Ranges   []versionRange
		Versions []string
		// Go's advisories say here on which systems a flaw is.
		Specific record.JSON `json:"ecosystem_specific"`
	}
	// Specific has no schema. GitHub's advisories keep their severity and CWEs in it.
	Specific record.JSON `json:"database_specific"`
}

type score struct{ Score string }

type versionRange struct {
	Type   string  `json:"type"`
	Events []event `json:"events"`
}

// event has one field set.
type event struct {
	Introduced   string `json:"introduced,omitempty"`
	Fixed        string `json:"fixed,omitempty"`
	LastAffected string `json:"last_affected,omitempty"`
	Limit        string `json:"limit,omitempty"`
}

// entry is what an index keeps of one record for one package.
type entry struct {
	record.Advisory
	Name     string         `json:"name"`
	Ranges   []versionRange `json:"ranges,omitempty"`
	Versions []string       `json:"versions,omitempty"`
	// Platforms holds patterns for GOOS/GOARCH, if not all are affected.
	Platforms []string `json:"platforms,omitempty"`
}

func parseRecord(text []byte) (*published, error) {
	var parsed published
	if err := json.Unmarshal(text, &parsed); err != nil {
		return nil, err
	}
	if parsed.ID == "" {
		return nil, errors.New("it has no id")
	}
	return &parsed, nil
}

// modified is the zero time if the record does not say.
func (p *published) modified() time.Time {
	when, _ := time.Parse(time.RFC3339, p.Modified)
	return when
}

// entries returns one for each package of the ecosystem, in the record's order.
func (p *published) entries(ecosystem Ecosystem) (entries []entry) {
	for _, affected := range p.Affected {
		if affected.Package.Ecosystem != ecosystem.Name {
			continue
		}
		name := record.NormalName(ecosystem.Kind, affected.Package.Name)
		platforms := platformsOf(affected.Specific.Get("imports"))
		if len(entries) == 0 || entries[len(entries)-1].Name != name || !slices.Equal(entries[len(entries)-1].Platforms, platforms) {
			entries = append(entries, entry{Name: name, Platforms: platforms, Advisory: p.advisory(slices.Concat(affected.Severity, p.Severity))})
		}
		last := &entries[len(entries)-1]
		last.Versions = append(last.Versions, affected.Versions...)
		for _, versions := range affected.Ranges {
			if versions.Type != "GIT" {
				last.Ranges = append(last.Ranges, versions)
			}
		}
	}
	return entries
}

func platformsOf(imports record.JSON) (patterns []string) {
	listed := func(of record.JSON) (names []string) {
		for _, name := range of.Elements() {
			names = append(names, name.Text())
		}
		if names == nil {
			return []string{"*"}
		}
		return names
	}
	for _, imported := range imports.Elements() {
		for _, system := range listed(imported.Get("goos")) {
			for _, processor := range listed(imported.Get("goarch")) {
				patterns = append(patterns, system+"/"+processor)
			}
		}
	}
	if slices.Contains(patterns, "*/*") {
		return nil
	}
	return patterns
}

// isOn reports whether a program built for a platform is affected. One that is not known is.
func (e *entry) isOn(platform string) bool {
	return platform == "" || e.Platforms == nil || slices.ContainsFunc(e.Platforms, func(pattern string) bool {
		matches, _ := path.Match(pattern, platform)
		return matches
	})
}

// embeddedMalware is the CWE under which GitHub files malware.
const embeddedMalware = 506

func (p *published) advisory(scores []score) record.Advisory {
	const longestSummary = 200
	found := record.Advisory{IDs: append([]string{p.ID}, p.Aliases...), Summary: p.Summary, Severity: string(severityOf(p.Specific.Get("severity").Text(), scores))}
	if found.Summary == "" {
		found.Summary, _, _ = strings.Cut(strings.TrimSpace(p.Details), "\n")
	}
	if len(found.Summary) > longestSummary {
		found.Summary = strings.ToValidUTF8(found.Summary[:longestSummary], "") + "…"
	}
	for _, id := range p.Specific.Get("cwe_ids").Elements() {
		if number, err := strconv.Atoi(strings.TrimPrefix(id.Text(), "CWE-")); err == nil {
			found.CWEs = append(found.CWEs, number)
		}
	}
	found.Malicious = slices.Contains(found.CWEs, embeddedMalware) || slices.ContainsFunc(found.IDs, func(id string) bool { return strings.HasPrefix(id, "MAL-") })
	return found
}

// severityOf prefers the publisher's own word to a CVSS score. It is "" with neither.
func severityOf(word string, scores []score) rule.Severity {
	if stated := rule.Severity(strings.Replace(strings.ToLower(word), "moderate", "medium", 1)); stated.Rank() > 0 {
		return stated
	}
	worst := 0.0
	for _, given := range scores {
		worst = max(worst, baseScore(given.Score))
	}
	switch {
	case worst >= 9:
		return rule.Critical
	case worst >= 7:
		return rule.High
	case worst >= 4:
		return rule.Medium
	case worst > 0:
		return rule.Low
	}
	return ""
}

func baseScore(vector string) float64 {
	if parsed, err := gocvss31.ParseVector(vector); err == nil {
		return parsed.BaseScore()
	}
	if parsed, err := gocvss40.ParseVector(vector); err == nil {
		return parsed.Score()
	}
	if parsed, err := gocvss30.ParseVector(vector); err == nil {
		return parsed.BaseScore()
	}
	if parsed, err := gocvss20.ParseVector(vector); err == nil {
		return min(parsed.BaseScore(), 8.9) // version 2 has no critical
	}
	return 0
}
