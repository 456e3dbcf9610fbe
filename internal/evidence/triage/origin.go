package triage

import (
	"cmp"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Origin is where an imported finding was seen. It is empty for one that was written by hand.
type Origin struct {
	// Found is the finding as a report has it, with those that share its cause.
	Found rule.Finding
	probe *report.Probe
	// run is the one that made that report. Without it, the report is a file that anyone could have edited.
	run *Run
	// record and file are the run's record and its probe file.
	record, file record.JSON
}

// Origin reads a finding's from the ledger. For one from an outside file, that is the first run
// that showed it, if any has.
func (b *Board) Origin(book *ledger.Ledger, finding *Finding) (origin Origin, err error) {
	source := finding.Claim.Source
	if source == nil {
		return origin, nil
	}
	for _, entry := range finding.History {
		run := b.runs[entry.Run]
		if run == nil || entry.Step != Open && entry.Outcome != Present {
			continue
		}
		from, err := run.Report(book)
		if err != nil {
			return origin, err
		}
		if origin = source.in(from); origin.Found.Rule != "" {
			content, err := run.Read(book, ledger.RecordName)
			origin.run, origin.record, origin.file = run, record.JSON(content), run.probeFile(book)
			return origin, err
		}
	}
	from, err := b.original(book, finding)
	if err != nil {
		return origin, err
	}
	return source.in(from), nil
}

// in finds the finding in a report, by its fingerprint or else by its rule and its tool.
func (s *Source) in(from *report.Report) (origin Origin) {
	for _, group := range from.Findings {
		members := rule.Ungroup(group)
		for at, found := range members {
			if found.Rule == s.Rule && found.Tool == s.Tool && (found.Fingerprint == s.Fingerprint || origin.Found.Rule == "") {
				origin.Found, origin.probe = found, probeOf(from, found)
				origin.Found.Also = slices.Delete(slices.Clone(members), at, at+1)
			}
		}
	}
	return origin
}

// FromOutside reports whether the finding was imported from a file, and not from a run in the ledger.
func (f *Finding) FromOutside() bool { return f.Claim.Source != nil && f.History[0].Run == "" }

// Severity returns the auditor's last word on it, or else that of the run that showed it, or else the claim's.
func (f *Finding) Severity(origin Origin) rule.Severity {
	if slices.ContainsFunc(f.Reworded, func(words Reworded) bool { return words.Severity != "" }) {
		return f.Claim.Severity
	}
	return cmp.Or(origin.Found.Severity, f.Claim.Severity)
}
