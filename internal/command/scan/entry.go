package scan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/internal/judge/config"
	"github.com/mcpwitness/mcpwitness/internal/judge/launch"
	"github.com/mcpwitness/mcpwitness/internal/judge/supplychain"
	"github.com/mcpwitness/mcpwitness/internal/observe/inventory"
	"github.com/mcpwitness/mcpwitness/internal/secret"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

const plainHTTP = "protocol/plain-http"

var (
	entryRules  = sync.OnceValue(func() []*rule.Rule { return judge.Select("launch", "config", supplychain.Name) })
	helperRules = sync.OnceValue(func() []*rule.Rule {
		return judge.Select("launch/remote-pipe", "launch/remote-source", "launch/inline-code", "launch/privileged", "launch/not-understood", "launch/plaintext-secret")
	})
	addressRules = sync.OnceValue(func() []*rule.Rule { return judge.Select(plainHTTP) })
)

// readEntry judges what a file says of a server, and starts nothing.
func (s *scanner) readEntry(server *inventory.Server) *outcome {
	rec, lines := server.Record()
	redactor := server.Redactor()
	read, settings := &outcome{}, s.Audit.Settings
	read.remarks = redactor.Text(judge.Join(s.requireGuard(server, rec.Entry), ignoredNote(server), misspeltNote(server)))
	result := &read.Server
	*result = report.ScanServer{
		Name: redactor.Text(server.Name), Client: server.Client, File: server.File, Line: server.Line, ReadBy: server.ReadBy,
		Scope: server.Scope, Project: server.Project, Transport: server.Transport, Disabled: server.Disabled,
		Note: judge.Join(redactor.Text(server.Note), read.remarks), Findings: []report.ScanFinding{},
	}
	// A finding about part of the entry is moved to where that part is.
	apply := func(to *record.Record, rules []*rule.Rule, part record.Pointer) {
		findings, failures := judge.Apply(to, settings, rules)
		for _, failure := range failures {
			read.fail(failure)
		}
		for _, finding := range findings {
			finding.Pointer = cmp.Or(part, finding.Pointer)
			line := lines[finding.Pointer]
			if rule.Family(finding.Rule) == supplychain.Name {
				line = lineOfPackage(to, lines, finding.Pointer)
			}
			result.Findings = append(result.Findings, placed(finding, result, line))
		}
	}
	rec = s.withPackages(server, rec, read)
	apply(rec, entryRules(), "")
	if server.Transport != "" {
		apply(rec, s.Audit.Rules, "")
	}
	if helper := rec.Entry.Helper; helper != "" {
		apply(&record.Record{Target: record.Target{Command: []string{helper}}}, helperRules(), "/entry/helper")
	}
	address, part := rec.Target.URL, record.Pointer("/target/url")
	if bridged, argument := config.Bridged(rec.Target.Command); bridged != "" {
		address, part = bridged, record.Pointer("/target/command").Index(argument)
	} else if proxy := launch.ProxyIn(rec.Target.Command); proxy != nil {
		address, part = proxy.URL, record.Pointer("/target/command").Index(proxy.URLArgument)
	}
	if origin := config.Origin(address); origin != "" {
		_, result.Host, _ = strings.Cut(origin, "://")
		// A variable may well stand for localhost, but one for the port changes nothing.
		if origin, _, _ = strings.Cut(strings.Replace(origin, ":{", ":$", 1), ":$"); !strings.ContainsAny(origin, "${%") {
			target := record.Target{Transport: record.StreamableHTTP, URL: origin}
			if redactor.HoldsCredential() || slices.ContainsFunc(server.Headers, func(header inventory.Value) bool { return secret.IsName(header.Name) }) {
				target.Headers = []string{"Authorization"}
			}
			apply(&record.Record{Target: target}, addressRules(), part)
		}
	}
	worstFirst(result.Findings)
	return read
}

func ignoredNote(server *inventory.Server) string {
	if server.Ignored == "" || server.Disabled {
		return ""
	}
	return fmt.Sprintf("its client does not obey %q here, so it counts as switched on", server.Ignored)
}

func misspeltNote(server *inventory.Server) string {
	var notes []string
	for _, key := range slices.Sorted(maps.Keys(server.Misspelt)) {
		notes = append(notes, fmt.Sprintf("%q is ignored; did you mean %q?", key, server.Misspelt[key]))
	}
	return judge.Join(notes...)
}

// requireOfEntry holds a server that was not audited to the required coverage. One
// that is switched off gives a model nothing, and is let be.
func (s *scanner) requireOfEntry(read *outcome) {
	unmet := judge.UnmetByEntry(s.Audit.Settings, entryRules(), read.Server.Coverage, cmp.Or(read.Server.Note, "no --connect"))
	if unmet != "" && !read.Server.Disabled {
		read.fail(unmet)
	}
}

func (o *outcome) fail(message string) {
	o.Errors = append(o.Errors, report.ScanError{File: o.Server.File, Line: o.Server.Line, Server: o.Server.Name, Message: message})
}

// placed puts a finding on a line of a server's file, or on the server's first.
func placed(finding rule.Finding, server *report.ScanServer, line int) report.ScanFinding {
	return report.ScanFinding{Finding: finding, Server: server.Name, File: server.File, Line: cmp.Or(line, server.Line)}
}

func worstFirst(findings []report.ScanFinding) {
	slices.SortStableFunc(findings, func(a, b report.ScanFinding) int { return b.Severity.Rank() - a.Severity.Rank() })
}
