package supplychain

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

const (
	notes       = `{"kind": "npm", "name": "notes-mcp", "version": "1.0.0", "own": true, "needs": [1]}, `
	helper      = notes + `{"kind": "npm", "name": "helper", "version": "2.0.0"}`
	loaded      = notes + `{"kind": "npm", "name": "helper", "version": "2.0.0", "loaded": true}`
	notesLatest = `{"kind": "npm", "name": "notes-mcp", "range": "*", "own": true}`
)

var osvSource = rule.Source{Name: "OSV", URL: "https://osv.dev"}

func malicious() *rule.Rule {
	return &rule.Rule{
		ID: Malicious, Severity: rule.Critical, Confidence: rule.Proven,
		Title: "A package is known malware",
		Terms: []string{"supply-chain", "malware", "backdoor", "osv"},
		Why: "It has been reported as malicious, and can run when it is installed, whether or not the server loads it. For a command " +
			"that pins no version it is less than critical unless the newest version is known to be affected.",
		Fix:     "Remove it. If it was ever installed or run outside a sandbox, replace every secret that it could have read.",
		Sources: []rule.Source{osvSource, family.CWE(506), family.OWASP(family.SupplyChain)},
		Fires: []rule.Example{
			example("a dependency that was never loaded", helper, `{"package": 1, "ids": ["MAL-0000-1"], "malicious": true}`).Draws(rule.Critical, "/inventory/packages/1"),
			example("no pin, and no clean version since", notesLatest, `{"ids": ["MAL-0000-1"], "malicious": true, "affected": "from 1.0.16", "latest": true}`).Draws(rule.Critical, "/inventory/packages/0"),
			example("no pin, and one bad release", notesLatest, `{"ids": ["MAL-0000-1"], "malicious": true, "affected": "1.0.16"}`).Draws(rule.Medium, "/inventory/packages/0"),
		},
		Clean: []rule.Example{example("a flaw that is no malware", helper, `{"ids": ["CVE-0000-1"], "severity": "critical"}`)},
		Check: func(pass *rule.Pass) {
			for advisory, of := range advisories(pass.Record, true) {
				hit := advisoryHit(pass, advisory, "is known malware")
				switch {
				case of.Range != "" && advisory.Fixed != "":
					hit.Severity = rule.Low
				case of.Range != "" && !advisory.Latest:
					hit.Severity = rule.Medium
				}
				pass.Report(hit)
			}
		},
	}
}

const vulnerableID = "package/vulnerable"

func vulnerable() *rule.Rule {
	return &rule.Rule{
		ID: vulnerableID, Severity: rule.Medium, Confidence: rule.Proven,
		Title: "A package has a published vulnerability",
		Terms: []string{"supply-chain", "cve", "advisory", "osv"},
		Why: "Attackers read advisories too. One on the server's own package has the advisory's severity, or medium if that has none. " +
			"One on a dependency is low, since the server may never reach the flaw, unless it is critical and the package was loaded.",
		Fix:     "Move to the fixed version, or to a release of the server that brings it in. If there is none, read the advisory for a way round.",
		Sources: []rule.Source{osvSource, family.CWE(1395), family.OWASP(family.SupplyChain)},
		Fires: []rule.Example{
			example("the server's own package", helper, `{"ids": ["CVE-0000-1"], "severity": "high", "fixed": "1.0.1"}`).Draws(rule.High, "/inventory/packages/0"),
			example("the same, with no severity", helper, `{"ids": ["CVE-0000-1"]}`).Draws(rule.Medium, "/inventory/packages/0"),
			example("a dependency that was loaded", loaded, `{"package": 1, "ids": ["CVE-0000-1"], "severity": "high"}`).Draws(rule.Low, "/inventory/packages/1"),
			example("the same, with a critical flaw", loaded, `{"package": 1, "ids": ["CVE-0000-1"], "severity": "critical"}`).Draws(rule.Critical, "/inventory/packages/1"),
			example("a critical flaw in one that was not", helper, `{"package": 1, "ids": ["CVE-0000-1"], "severity": "critical"}`).Draws(rule.Low, "/inventory/packages/1"),
			example("no pin, and a fix that it may fetch", notesLatest, `{"ids": ["CVE-0000-1"], "severity": "high", "affected": "before 2.0.0", "fixed": "2.0.0"}`).Draws(rule.Low, "/inventory/packages/0"),
		},
		Clean: []rule.Example{example("no advisory", helper, "")},
		Check: func(pass *rule.Pass) {
			for advisory, of := range advisories(pass.Record, false) {
				published := rule.Severity(advisory.Severity)
				hit := advisoryHit(pass, advisory, "has a "+strings.TrimPrefix(advisory.Severity+"-severity ", "-severity ")+"vulnerability")
				switch {
				case of.Own && (of.Range == "" || advisory.Latest), of.Loaded && published == rule.Critical:
					hit.Severity = published
				default:
					hit.Severity = rule.Low
				}
				pass.Report(hit)
			}
		},
	}
}

func advisories(rec *record.Record, malicious bool) iter.Seq2[*record.Advisory, *record.Dependency] {
	return func(yield func(*record.Advisory, *record.Dependency) bool) {
		matches := cmp.Or(rec.Advisories, new(record.Advisories)).Matches
		for index := range matches {
			// A record that was not prepared may come from anyone.
			match := &matches[index]
			isSound := rec.Inventory != nil && match.Package >= 0 && match.Package < len(rec.Inventory.Packages) && len(match.IDs) > 0
			if isSound && match.Malicious == malicious && !yield(match, &rec.Inventory.Packages[match.Package]) {
				return
			}
		}
	}
}

func advisoryHit(pass *rule.Pass, advisory *record.Advisory, fault string) rule.Hit {
	hit, of := hitOn(pass, advisory.Package), &pass.Record.Inventory.Packages[advisory.Package]
	// Records of one flaw come and go, and a waiver should outlast them.
	stable := max(slices.IndexFunc(advisory.IDs, func(id string) bool { return strings.HasPrefix(id, "CVE-") }), 0)
	hit.Identity += " " + advisory.IDs[stable]
	parts := []string{fmt.Sprintf("%s %s (%s)", label(of), fault, display.List(advisory.IDs, 6))}
	if of.Range != "" {
		hit.Confidence = rule.Possible
		parts[0] = fmt.Sprintf("%s is not pinned, and %s (%s) in these versions: %s", of.Name, fault, display.List(advisory.IDs, 6), advisory.Affected)
	}
	if advisory.Fixed != "" {
		parts = append(parts, "fixed in "+advisory.Fixed)
	} else if !advisory.Malicious {
		parts = append(parts, "no fix is published")
	}
	switch {
	case of.Local:
		hit.Confidence, parts = rule.Possible, append(parts, "this one is from a local folder, and may only share the name")
	case of.Own:
	case of.Loaded:
		parts = append(parts, "the server loaded it")
	case pass.Record.Inventory.Watched:
		parts = append(parts, "the server did not load it")
	}
	if advisory.Summary != "" {
		parts = append(parts, fmt.Sprintf("the advisory says %q", advisory.Summary))
	}
	hit.Message = strings.Join(parts, "; ")
	return hit
}

// Connect has an advisory on the server's own package, and a finding in which the audit
// proved the same kind of flaw, each name the other.
func Connect(rec *record.Record, findings []rule.Finding, rules map[string]*rule.Rule) {
	for advisory, of := range advisories(rec, false) {
		pointer := record.Pointer("/inventory/packages").Index(advisory.Package)
		published := slices.IndexFunc(findings, func(finding rule.Finding) bool {
			return finding.Rule == vulnerableID && finding.Pointer == pointer && strings.Contains(finding.Message, "("+rule.Visible(display.List(advisory.IDs, 6))+")")
		})
		if !of.Own || published < 0 {
			continue
		}
		for index := range findings {
			proof := &findings[index]
			if proof.Confidence != rule.Proven || !proof.Severity.AtLeast(rule.Medium) || !sameKind(advisory, rules[proof.Rule]) {
				continue
			}
			proof.Related = append(proof.Related, rule.Place{Label: "the same kind of flaw is published as " + rule.Visible(advisory.IDs[0]), Pointer: pointer})
			const most = 5
			if related := &findings[published].Related; len(*related) < most {
				*related = append(*related, rule.Place{Label: "the audit proved " + proof.Rule, Tool: proof.Tool, Pointer: proof.Pointer})
			}
		}
	}
}

// sameKind goes by CWEs and, since many advisories have none, by the words of the summary.
func sameKind(advisory *record.Advisory, proved *rule.Rule) bool {
	if group := rule.Family(proved.ID); group != "behavior" && group != "protocol" {
		return false
	}
	// Advisories choose freely between a weakness and its close kin.
	kin := map[int]int{77: 78, 23: 22, 35: 22, 36: 22, 61: 59, 350: 346, 352: 346, 943: 89}
	if slices.ContainsFunc(advisory.CWEs, func(id int) bool { return slices.Contains(proved.Sources, family.CWE(cmp.Or(kin[id], id))) }) {
		return true
	}
	_, name, _ := strings.Cut(proved.ID, "/")
	summary := strings.ReplaceAll(strings.ToLower(advisory.Summary), " ", "-")
	return slices.ContainsFunc(append([]string{name}, proved.Terms...), func(term string) bool {
		return (strings.Contains(term, "-") || term == "ssrf") && strings.Contains(summary, term)
	})
}
