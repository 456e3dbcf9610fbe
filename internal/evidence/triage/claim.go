package triage

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// claimOf words a report's finding for someone who has not seen the report. Its rule is nil if
// it is a custom one.
func claimOf(from *report.Report, found rule.Finding, of *rule.Rule) *Claim {
	source := &Source{Server: from.Server.Name, Rule: found.Rule, Tool: found.Tool, Fingerprint: found.Fingerprint, Evidence: found.Evidence}
	if found.Reproduce != nil {
		request, _ := json.Marshal(found.Reproduce) // it was read from JSON
		source.Request = string(request)
	}
	claim, tool := &Claim{Text: found.Message, Track: Target, Severity: found.Severity, Source: source}, display.Name(found.Tool)
	if !strings.Contains(claim.Text, tool) {
		claim.Text = tool + ": " + claim.Text
	} else if rest, opensPlainly := strings.CutPrefix(claim.Text, "the "); opensPlainly {
		claim.Text = "The " + rest
	}
	if of != nil {
		claim.Title = of.Title
	}
	if claim.Title != "" && tool != "" {
		claim.Title += " (" + tool + ")"
	}
	source.Subject = strings.Join(slices.DeleteFunc(toolname.Words(found.Tool), toolname.IsVerb), " ")
	if probe := probeOf(from, found); probe != nil {
		source.Probe, source.Subject = probe.Name, cmp.Or(probe.Subject, source.Subject)
		if title, text := wordProbe(probe, found.Rule); title != "" {
			claim.Title, claim.Text, source.Evidence = title, text, found.Message
		}
	}
	return claim
}

func probeOf(from *report.Report, found rule.Finding) *report.Probe {
	for index := range from.Probes {
		if strings.HasPrefix(string(found.Pointer)+"/", fmt.Sprintf("/experiments/%d/", index)) {
			return &from.Probes[index]
		}
	}
	return nil
}

// wordProbe says what goes wrong and with what, and leaves the counts to the evidence. It returns
// nothing for a rule whose own message does that.
func wordProbe(probe *report.Probe, id string) (title, text string) {
	tool, things, how := cmp.Or(display.Name(probe.Tool), "A write"), plural(cmp.Or(display.Name(probe.Subject), "write")), probe.Probe.Method
	switch id {
	case "write/lost-update":
		return fmt.Sprintf("%s loses %s when calls overlap", tool, things),
			fmt.Sprintf("%s loses %s. With %s, every call reports success, and some of the %s are missing from a later read.", tool, things, how, things)
	case "write/stale-read":
		return fmt.Sprintf("Reads miss %s that %s has just written", things, tool),
			fmt.Sprintf("A read returns stale %s. After %s has reported success, the next read does not show what it wrote (%s).", things, tool, how)
	case "write/duplicate-on-retry":
		return fmt.Sprintf("%s duplicates %s when a call is retried", tool, things),
			fmt.Sprintf("%s duplicates %s. A call that is %s takes effect twice.", tool, things, how)
	case "write/partial-failure":
		return fmt.Sprintf("%s leaves %s half written, and does not say so", tool, things),
			fmt.Sprintf("%s keeps some %s and drops others when a call fails part-way, and its answer does not say which.", tool, things)
	case "write/ignored-parameter":
		return tool + " ignores arguments that it should refuse", tool + " reports success for a call with an unknown or malformed argument, and ignores that argument."
	case "write/annotation":
		return tool + " does what its annotations deny", fmt.Sprintf("%s changes %s in a way that its annotations say it does not.", tool, things)
	case "write/failed-check":
		return fmt.Sprintf("A check fails in %q", probe.Name), fmt.Sprintf("After the steps of %q, what should hold does not.", probe.Name)
	}
	return "", ""
}

func plural(noun string) string {
	switch stem, endsInY := strings.CutSuffix(noun, "y"); {
	case strings.HasSuffix(noun, "s"):
		return noun
	case endsInY && !strings.ContainsAny(stem[max(len(stem)-1, 0):], "aeiou"):
		return stem + "ies"
	case strings.HasSuffix(noun, "ch"), strings.HasSuffix(noun, "x"):
		return noun + "es"
	}
	return noun + "s"
}
