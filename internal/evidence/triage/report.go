package triage

import (
	"fmt"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// ParseReport reads the JSON report of an audit or a probe. A maxBytes of 0 is the
// default limit on a file.
func ParseReport(text string, maxBytes int64) (*report.Report, error) {
	parsed := new(report.Report)
	format := record.JSON(text).Get("format").Text()
	if err := files.CheckJSON(text); err != nil {
		return nil, fmt.Errorf("%w; write the report with --json", err)
	}
	if err := files.CheckFormat(format, report.Format); err != nil {
		return nil, fmt.Errorf("not a report of audit or probe: %w", err)
	}
	return parsed, files.Unmarshal(text, parsed, maxBytes)
}

// Read returns one of the run's artifacts.
func (r *Run) Read(book *ledger.Ledger, name string) ([]byte, error) {
	artifact, found := r.End.Artifact(name)
	if !found {
		return nil, fmt.Errorf("run %s has no %s", r.Started.Run, name)
	}
	return book.Read(artifact)
}

// HasFindings reports whether the run gave a report of the kind that an audit does.
func (r *Run) HasFindings() bool {
	return r.Completed.Outcome == ledger.Finished && slices.Contains([]string{"audit", "probe", "lock"}, r.Started.Command)
}

// Report returns the run's report.
func (r *Run) Report(book *ledger.Ledger) (*report.Report, error) {
	content, err := r.Read(book, ledger.ReportName)
	if err != nil {
		return nil, err
	}
	parsed, err := ParseReport(string(content), 0)
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", r.Started.Run, err)
	}
	return parsed, nil
}

// Selection says which of a report's findings to take.
type Selection struct {
	// Rules holds rule ids and families. If there are none, Severity decides.
	Rules    []string
	Severity rule.Severity
	// Known holds the rules by id. Their titles become those of the findings.
	Known map[string]*rule.Rule
}

func (s Selection) takes(finding rule.Finding) bool {
	if len(s.Rules) == 0 {
		return report.Verdict{Gate: s.Severity}.Blocks(finding)
	}
	return slices.Contains(s.Rules, finding.Rule) || slices.Contains(s.Rules, rule.Family(finding.Rule))
}

// Import opens each selected finding that the board does not hold yet, and counts
// those that it does. origin says who found them, in which run, on which build.
func (c *Change) Import(from *report.Report, selection Selection, origin Move, attachments ...ledger.Attachment) (opened []*Finding, known int, err error) {
	for _, group := range from.Findings {
		switch taken := slices.DeleteFunc(rule.Ungroup(group), func(found rule.Finding) bool { return !selection.takes(found) }); {
		case len(taken) == 0:
		case c.Holds(from, taken...):
			known++
		default:
			origin.Claim = claimOf(from, taken[0], selection.Known[taken[0].Rule])
			finding, err := c.Open(origin, attachments...)
			if err != nil {
				return nil, 0, err
			}
			opened = append(opened, finding)
		}
	}
	return opened, known, nil
}

// Holds reports whether any of a report's findings has been imported.
func (b *Board) Holds(from *report.Report, found ...rule.Finding) bool {
	return slices.ContainsFunc(found, func(one rule.Finding) bool { return b.held[identity{from.Server.Name, one.Rule, one.Fingerprint}] })
}

// identity has the server, since a fingerprint says nothing of that and one ledger may cover several.
type identity struct{ server, rule, fingerprint string }

// Check refuses a rule of which none of the reports has a finding, since that is likely a slip.
func (s Selection) Check(reports ...*report.Report) error {
	var rules []string
	for _, from := range reports {
		for _, found := range rule.Ungroup(from.Findings...) {
			rules = append(rules, found.Rule, rule.Family(found.Rule))
		}
	}
	for _, wanted := range s.Rules {
		if !slices.Contains(rules, wanted) {
			return fmt.Errorf("the report has no finding of %s%s", wanted, suggest.Hint(wanted, rules))
		}
	}
	return nil
}
