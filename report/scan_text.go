package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// WriteText writes the scan for a person: the verdict, the servers by file, what
// could not be checked, and then the findings.
func (s *Scan) WriteText(out io.Writer, options TextOptions) error {
	page := &display.Page{Color: options.Color}
	findings, places := s.flatten()
	(&Report{Verdict: s.Verdict, Notice: s.Notice, Findings: findings}).writeVerdict(page)
	s.writeServers(page, options.Verbose)
	s.summarise(rowsOn(page))
	s.writeGaps(page)
	s.writeErrors(page)
	s.writeSearched(page, options.Verbose)
	where := func(finding rule.Finding) string { return places[finding.Fingerprint] }
	display.Findings{Rules: s.Rules, Gate: s.Verdict.Gate, Verbose: options.Verbose, Place: where}.Write(page, findings)
	_, err := page.WriteTo(out)
	return err
}

func (s *Scan) writeSearched(page *display.Page, verbose bool) {
	const mostListed = 10
	switch {
	case len(s.Searched) == 0:
		return
	case len(s.Searched) > mostListed && !verbose:
		page.Line("\nLooked in %s; --verbose lists them.", display.Count(len(s.Searched), "place"))
	default:
		page.Line("\nLooked in:")
		for _, path := range s.Searched {
			page.Line("  - %s", rule.Visible(path))
		}
	}
	page.Line("Name a client's file with: mcpwitness scan FILE")
	page.Line("Or check one server with:  mcpwitness audit -- COMMAND")
}

func fileAndLine(file string, line int) string {
	if line == 0 {
		return rule.Visible(file)
	}
	return rule.Visible(file) + ":" + strconv.Itoa(line)
}

// flatten returns every finding, worst first, and the place of each under a
// number that stands in for its fingerprint, which two files may share.
func (s *Scan) flatten() ([]rule.Finding, map[string]string) {
	var findings []rule.Finding
	places := map[string]string{}
	for found := range s.All() {
		finding, place := found.Finding, fileAndLine(found.File, found.Line)
		if found.Server != "" {
			place += " " + display.Name(found.Server)
		}
		if found.Tool != "" {
			place += "/" + display.Name(found.Tool)
		}
		finding.Fingerprint, finding.Related = strconv.Itoa(len(findings)), s.named(finding.Related)
		places[finding.Fingerprint], findings = place, append(findings, finding)
	}
	slices.SortStableFunc(findings, func(a, b rule.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
	return findings, places
}

// named returns the places with a server's name where they point to one.
func (s *Scan) named(places []rule.Place) []rule.Place {
	places = slices.Clone(places)
	for at, place := range places {
		index, err := strconv.Atoi(strings.TrimPrefix(string(place.Pointer), "/servers/"))
		if err == nil && index >= 0 && index < len(s.Servers) {
			places[at].Pointer = cmp.Or(record.Pointer(s.Servers[index].Name), place.Pointer)
		}
	}
	return places
}

func (s *Scan) writeServers(page *display.Page, verbose bool) {
	const mostListed, widestName = 60, 32
	var byFile display.Groups[[2]string, *ScanServer]
	width, listed := 0, 0
	for index := range s.Servers {
		server := &s.Servers[index]
		blocked := slices.ContainsFunc(server.Findings, func(finding ScanFinding) bool { return s.Verdict.Blocks(finding.Finding) })
		if verbose || len(s.Servers) <= mostListed || blocked && listed < mostListed {
			byFile.Add([2]string{server.Client, server.File}, server)
			width, listed = min(max(width, display.Width(display.Name(server.Name))), widestName), listed+1
		}
	}
	for file, servers := range byFile.All() {
		page.Line("  %s %s", page.Paint(display.Bold, "["+display.Name(file[0])+"]"), page.Paint(display.Dim, rule.Visible(file[1])))
		for _, server := range servers {
			name := display.Name(server.Name)
			page.Item(8+width, "    - %s%*s  %s", name, max(0, width-display.Width(name)), "", server.summary(page))
		}
	}
	if listed < len(s.Servers) {
		page.Line("  %s not listed; --verbose lists them all", display.Count(len(s.Servers)-listed, "server"))
	}
	if len(s.Servers) > 0 {
		page.Line("")
	}
}

func (s *ScanServer) summary(page *display.Page) string {
	facts := []string{display.Name(strings.TrimSpace(string(s.Transport) + " " + s.Host))}
	if s.Transport == record.Stdio && s.Host != "" {
		facts[0] = "bridge to " + display.Name(s.Host)
	}
	for _, seen := range s.Capabilities {
		if seen.Kind.CallerChooses() {
			facts = append(facts, wording[seen.Kind].verb+" "+wording[seen.Kind].object)
		}
	}
	if s.Disabled && s.Note == "" {
		facts = append(facts, "switched off")
	}
	if s.Catalog != nil {
		facts = append(facts, display.Count(s.Catalog.Tools, "tool"))
	}
	if len(s.Findings) > 0 {
		findings := make([]rule.Finding, len(s.Findings))
		for index, finding := range s.Findings {
			findings[index] = finding.Finding
		}
		facts = append(facts, page.Paint(display.StyleOf(findings[0].Severity), display.Tally(findings)))
	}
	for _, given := range suppliedFacts(s.Supplied) {
		facts = append(facts, given.Label+" "+given.Text)
	}
	return strings.Join(slices.DeleteFunc(append(facts, rule.Visible(s.Note)), func(fact string) bool { return fact == "" }), "; ")
}

func (s *Scan) summarise(row rows) {
	files, seen := map[string]bool{}, 0
	for _, server := range s.Servers {
		if files[server.File] = true; server.Catalog != nil {
			seen++
		}
	}
	row("found", "%s in %s; saw the tools of %s", display.Count(len(s.Servers), "server"), display.Count(len(files), "file"), display.Number(seen))
	if s.Shard != nil {
		row("part", "%d of %d; findings across servers come with scan --merge", s.Shard.Index, s.Shard.Count)
	}
	if s.Unrelated > 0 {
		row("left out", "%s with neither servers nor tools", display.Count(s.Unrelated, "file"))
	}
	for _, client := range s.Clients {
		load := display.Name(client.Client)
		if client.Project != "" {
			load += " in " + rule.Visible(client.Project)
		}
		load += ": " + display.Count(client.Tools, "tool")
		if client.ToolLimit > 0 {
			load += " (it takes " + display.Number(client.ToolLimit) + ")"
		}
		load += ", " + display.Count(client.ModelTokens, "model token") + ", from " + display.Count(client.Servers, "server")
		if client.Unseen > 0 {
			load += "; " + display.Number(client.Unseen) + " more not seen"
		}
		row("client", "%s", load)
	}
}

func (s *Scan) writeGaps(page *display.Page) {
	for _, label := range []string{"failed", "not run", "partly"} {
		var gaps display.Groups[string, int]
		for index, server := range s.Servers {
			for _, family := range server.Coverage {
				if family.label() == label {
					gaps.Add(family.Family, index)
				}
			}
		}
		var families []string
		for family, servers := range gaps.All() {
			families = append(families, fmt.Sprintf("%s (%s)", display.Name(family), display.Count(len(servers), "server")))
		}
		if len(families) > 0 {
			row(page, label, "%s; --json says why", strings.Join(families, ", "))
		}
	}
}

func (s *Scan) writeErrors(page *display.Page) {
	if len(s.Errors) > 0 {
		page.Line("")
	}
	for _, fault := range s.Errors {
		prefix := page.Paint(display.Yellow, "error:") + " " + fileAndLine(fault.File, fault.Line) + ": "
		if fault.Server != "" {
			prefix += display.Name(fault.Server) + ": "
		}
		for line := range strings.Lines(fault.Message) {
			page.Line("%s%s", prefix, rule.Visible(strings.TrimSpace(line)))
			prefix = "   | "
		}
	}
}
