package judge

import (
	"cmp"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// cover gives a family's status, and whether there is evidence for its rules to
// run on. A family that failed part-way still judges what was seen.
func cover(rec *record.Record, group family.Family) (coverage report.Coverage, runs bool) {
	var lacking string
	switch {
	case rec.Locked() && group.Name == "protocol":
	case rec.Locked() && catalog.IsEmpty(&rec.Catalog):
		lacking = "the server wants credentials"
	case group.Skip != nil:
		lacking = group.Skip(rec)
	}
	coverage = report.Coverage{Family: group.Name, Status: report.Ran}
	if lacking != "" {
		coverage.Status = report.Skipped
	}
	withoutAdvisories(rec, group, &coverage)
	var reasons []string
	for _, gap := range rec.Gaps {
		if string(gap.Family) != cmp.Or(string(group.Evidence), group.Name) {
			continue
		}
		reasons = append(reasons, gap.Reason)
		if gap.Failed {
			coverage.Status = report.Failed
		}
	}
	if lacking == "" && group.Caveat != nil {
		if caveat := group.Caveat(rec); caveat != "" {
			reasons = append(reasons, caveat)
		}
	}
	coverage.Reason = cmp.Or(strings.Join(reasons, "; "), lacking)
	return coverage, lacking == ""
}
