package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/version"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/output/sarif"
	"github.com/mcpwitness/mcpwitness/rule"
)

// SARIFOptions place findings in files, since code scanning refuses a result that
// has no location.
type SARIFOptions struct {
	// Root is the repository's folder. Paths inside it are written relative to it.
	Root string
	// File stands for the audited server: its script, configuration or lock. If it
	// is empty, the path is mcp-server/NAME. A scan's findings have their own files.
	File string
	// Line gives a finding's line in File. If it is nil or returns 0, the line is 1.
	Line func(rule.Finding) int
	// Source returns the path of a finding's source file, or "" if that is not on this machine.
	Source func(file string) string
}

// WriteSARIF writes the report as SARIF 2.1.0.
func (r *Report) WriteSARIF(out io.Writer, options SARIFOptions) error {
	return r.outline().writeSARIF(out, options)
}

// WriteSARIF writes the scan as SARIF 2.1.0.
func (s *Scan) WriteSARIF(out io.Writer, options SARIFOptions) error {
	return s.outline().writeSARIF(out, options)
}

// GitHub refuses a run that has more results than the first, and shows no more than the second.
const mostSARIFResults, mostShownResults = 25_000, 5_000

func (o *outline) writeSARIF(out io.Writer, options SARIFOptions) error {
	run := sarif.Run{
		Tool:        sarif.Tool{Driver: sarif.Driver{Name: "mcpwitness", Version: version.String(), Rules: []sarif.Rule{}}},
		Invocations: []sarif.Invocation{o.sarifInvocation()},
		Results:     []sarif.Result{},
		Properties:  sarif.RunProperties{Verdict: string(o.Verdict.Result), Gate: string(o.Verdict.Gate), Headline: o.Headline()},
	}
	if depth := o.Depth; depth.Tools > 0 {
		run.Properties.Depth = &sarif.Depth{Tools: depth.Tools, Exercised: depth.Exercised, Succeeded: depth.Succeeded, Functions: sarif.Functions(depth.Functions)}
	}
	for _, line := range o.Powers {
		run.Properties.Capabilities = append(run.Properties.Capabilities, line.Label+" "+line.Text())
	}
	driver := &run.Tool.Driver
	ruleIndex, repeats := map[string]int{}, map[string]int{}
	for _, finding := range o.Findings[:min(len(o.Findings), mostSARIFResults)] {
		if _, listed := ruleIndex[finding.Rule]; !listed {
			// GitHub shows one severity for a rule, and a rule's first finding is its worst.
			ruleIndex[finding.Rule] = len(driver.Rules)
			driver.Rules = append(driver.Rules, sarifRule(finding.Rule, o.explain(finding.Rule), finding.Severity))
		}
		result := o.sarifResult(finding, options)
		result.RuleIndex = ruleIndex[finding.Rule]
		// Two files, or two entries of one, can share a finding's fingerprint. The line
		// is left out, so that an edit elsewhere does not close and reopen the alert.
		// GitHub reads no other key, and its own hash of the line would merge the findings on one.
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", finding.Fingerprint, options.uri(finding.File), finding.Server))
		identity := fmt.Sprintf("%x", sum[:16])
		repeats[identity]++
		result.PartialFingerprints = map[string]string{"primaryLocationLineHash": fmt.Sprintf("%s:%d", identity, repeats[identity])}
		run.Results = append(run.Results, result)
	}
	return display.JSON(out, sarif.Log{Schema: sarif.Schema, Version: sarif.Version, Runs: []sarif.Run{run}})
}

func (o *outline) sarifResult(finding ScanFinding, options SARIFOptions) sarif.Result {
	uri, line := options.uri(cmp.Or(finding.File, options.File)), finding.Line
	if source := finding.Source; source != nil && finding.File == "" && filepath.IsLocal(source.File) {
		uri, line = (&url.URL{Path: source.File}).String(), source.Line
		if options.Source != nil {
			uri = cmp.Or(options.uri(options.Source(source.File)), uri)
		}
	} else if uri == "" {
		uri = "mcp-server/" + slug(o.Subject)
	} else if finding.File == "" && options.Line != nil {
		line = options.Line(finding.Finding)
	}
	location := sarif.Location{Physical: sarif.PhysicalLocation{Artifact: sarif.Artifact{URI: uri}, Region: sarif.Region{StartLine: max(line, 1)}}}
	if finding.Pointer != "" {
		location.Logical = []sarif.LogicalLocation{{Name: display.Name(finding.Tool), FullyQualifiedName: display.Name(string(finding.Pointer))}}
	}
	result := sarif.Result{
		RuleID:    finding.Rule,
		Level:     sarifLevel(finding.Severity),
		Message:   sarif.Literal(strings.Join(append([]string{cmp.Or(rule.Visible(finding.Message), finding.Rule)}, plainLines(finding)...), "\n")),
		Locations: []sarif.Location{location},
		Properties: sarif.ResultProperties{
			Severity: string(finding.Severity), Confidence: string(finding.Confidence),
			Fingerprint: finding.Fingerprint, Blocking: o.Verdict.Blocks(finding.Finding),
		},
	}
	if finding.Waived() {
		result.Suppressions = []sarif.Suppression{{Kind: "external", Status: "accepted", Justification: rule.Visible(finding.Waiver.Reason)}}
	} else if len(o.Waivers) > 0 {
		// Either every result has this member or none does (section 3.27.23).
		result.Suppressions = []sarif.Suppression{}
	}
	return result
}

// sarifInvocation says what did not run, for which SARIF's results have no room.
func (o *outline) sarifInvocation() sarif.Invocation {
	invocation := sarif.Invocation{Successful: true}
	note := func(level, text string) {
		invocation.Successful = invocation.Successful && level != "error"
		invocation.Notifications = append(invocation.Notifications, sarif.Notification{Level: level, Message: sarif.Literal(text)})
	}
	if o.Verdict.Result == Incomplete {
		note("error", "incomplete: "+o.Headline())
	}
	if o.Notice != "" {
		note("warning", o.Notice)
	}
	for _, given := range o.madeUp {
		note("note", given.Label+": "+given.Text)
	}
	for _, blocked := range o.blockers {
		note("warning", "no work: "+blocked.Problem+"; to fix: "+blocked.Remedy)
	}
	if extra := len(o.Findings) - mostSARIFResults; extra > 0 {
		note("warning", "left out the least severe "+display.Count(extra, "finding")+"; the JSON report has them all")
	}
	if len(o.Findings) > mostShownResults {
		note("warning", "GitHub shows only the most severe "+display.Number(mostShownResults)+" of the "+display.Count(len(o.Findings), "finding"))
	}
	for _, fault := range o.Errors {
		note("error", describeError(fault))
	}
	for _, gap := range o.Reach() {
		if text := gap.Label() + ": " + gap.Families + ": " + gap.Reason; gap.Status == Failed {
			note("error", text)
		} else if gap.Label() != "ran" {
			note("note", text)
		}
	}
	return invocation
}

func sarifRule(id string, explained *rule.Rule, worst rule.Severity) sarif.Rule {
	title := rule.Visible(cmp.Or(explained.Title, id))
	why, fix := cmp.Or(rule.Visible(explained.Why), title), rule.Visible(explained.Fix)
	described := sarif.Rule{
		ID: id, ShortDescription: sarif.Message{Text: title}, FullDescription: sarif.Message{Text: why},
		Help:          sarif.Message{Text: why, Markdown: display.MarkdownProse(why)},
		Configuration: sarif.Configuration{Level: sarifLevel(worst)},
	}
	if fix != "" {
		described.Help.Text += "\nFix: " + fix
		described.Help.Markdown += "\n\n**Fix:** " + display.MarkdownProse(fix) + "\n"
	}
	properties := &described.Properties
	properties.Tags = []string{rule.Family(id)}
	properties.Precision = map[rule.Confidence]string{rule.Proven: "very-high", rule.Likely: "high", rule.Possible: "medium"}[explained.Confidence]
	// A score makes an alert a security alert, which can block a merge by itself.
	if !slices.Contains([]string{"quality", "compat", "flow"}, rule.Family(id)) && worst.AtLeast(rule.Low) {
		properties.SecuritySeverity = map[rule.Severity]string{rule.Critical: "9.5", rule.High: "8.0", rule.Medium: "5.5", rule.Low: "2.0"}[worst]
		properties.Tags = append(properties.Tags, "security")
	}
	for _, source := range explained.Sources {
		described.Help.Markdown += "\n- " + display.MarkdownLink(source.Name, source.URL)
		if number, isCWE := strings.CutPrefix(source.Name, "CWE-"); isCWE {
			properties.Tags = append(properties.Tags, "external/cwe/cwe-"+number)
		}
	}
	slices.Sort(properties.Tags)
	properties.Tags = slices.Compact(properties.Tags)
	return described
}

func sarifLevel(severity rule.Severity) string {
	switch {
	case severity.AtLeast(rule.High):
		return "error"
	case severity == rule.Medium:
		return "warning"
	}
	return "note"
}

// uri returns a path as a reference relative to the root, or as a file URI if it
// lies outside.
func (o SARIFOptions) uri(path string) string {
	if path == "" {
		return ""
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(filepath.ToSlash(path), "~/") { // as in a stored shard
		path = filepath.Join(home, path[1:])
	}
	if absolute, err := filepath.Abs(path); err == nil && o.Root != "" {
		root, _ := filepath.Abs(o.Root) // it fails only where the line above does
		if path, err = filepath.Rel(root, absolute); err != nil || !filepath.IsLocal(path) {
			path = absolute
		}
	}
	reference := url.URL{Path: filepath.ToSlash(filepath.Clean(path))}
	if filepath.IsAbs(path) {
		reference.Scheme, reference.Path = "file", "/"+strings.TrimPrefix(reference.Path, "/")
	}
	return reference.String()
}

// slug makes a server's name into one harmless step of a path.
func slug(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(char rune) bool { return (char < 'a' || char > 'z') && (char < '0' || char > '9') })
	return cmp.Or(strings.Join(words, "-"), "unnamed")
}
