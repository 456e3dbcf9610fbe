package judge

import (
	"errors"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/judge/supplychain"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// CheckMalware returns as an error the first finding of known malware that no setting
// or waiver lets pass.
func CheckMalware(rec *record.Record, options Options) error {
	group := packageFamily()
	result := &report.Report{Rules: map[string]*rule.Rule{supplychain.Malicious: group.Rules[0]}}
	result.Findings, _ = Apply(supplychain.Prepare(rec, options.Advisories), options.Settings, selected(group, []string{supplychain.Malicious})) // it cannot fail
	applyWaivers(result, options.Waivers, options.Now)
	for _, finding := range result.Findings {
		if (report.Verdict{Gate: rule.Medium}).Blocks(finding) {
			return errors.New(finding.Message)
		}
	}
	return nil
}

// CoverPackages gives the coverage of the package rules, for a record from [supplychain.Prepare].
func CoverPackages(rec *record.Record) report.Coverage {
	coverage, _ := cover(rec, packageFamily())
	return coverage
}

// withoutAdvisories keeps the package rules from counting as having run with no data.
// Only the names were judged then.
func withoutAdvisories(rec *record.Record, group family.Family, coverage *report.Coverage) {
	switch {
	case group.Name != supplychain.Name || rec.Inventory == nil:
	case rec.Advisories != nil && rec.Advisories.Failed:
		coverage.Status = report.Failed
	case rec.Advisories == nil || rec.Advisories.Missing:
		coverage.Status = report.Skipped
	}
}
