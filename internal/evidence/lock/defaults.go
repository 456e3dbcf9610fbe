package lock

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// ApplyDefaults makes the safe choice wherever the reviewer has made none.
func (r *Revision) ApplyDefaults(d *Draft) {
	// With no grants at all, the whole project is shown. Only a lock that had that keeps it.
	if d.earlier == nil && r.Seen != nil && len(r.Seen.Target.Command) > 0 {
		d.setGrants(d.Grants.All())
	}
	// An approval may come later, with no server and so without these findings.
	var tools []string
	for _, tool := range d.Tools {
		tools = append(tools, tool.Name)
	}
	accused := d.Accused(d.Report, r.Now)
	for _, host := range d.SeenHosts(tools...) {
		if accused[host] != "" && !d.Grants.Settles(Grant{HostAccess, host}) {
			d.Give(Grant{noAccess, host})
		}
	}
}

// Accused gives the rule of an open finding for each word of its message, and so for each host that
// it names. The domains above a host count too, since to open one opens its subdomains.
func (l *Lock) Accused(result *report.Report, now time.Time) map[string]string {
	accused := map[string]string{}
	for _, finding := range rule.Ungroup(l.Open(result.Verdict, result.Findings, now)...) {
		if !finding.Severity.AtLeast(result.Verdict.Gate) {
			continue
		}
		for _, word := range strings.FieldsFunc(strings.ToLower(finding.Message), func(char rune) bool {
			return !unicode.IsLetter(char) && !unicode.IsDigit(char) && !strings.ContainsRune(".:-_", char)
		}) {
			word = strings.Trim(word, ".:")
			host, _, _ := strings.Cut(word, ":")
			names := []string{word} // an IPv6 address has colons of its own
			for ; strings.Contains(host, "."); _, host, _ = strings.Cut(host, ".") {
				names = append(names, host)
			}
			for _, name := range slices.DeleteFunc(names, func(name string) bool { return accused[name] != "" }) {
				accused[name] = finding.Rule
			}
		}
	}
	return accused
}
