package scan

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/internal/judge/cross"
	"github.com/mcpwitness/mcpwitness/internal/observe/inventory"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// complete adds the servers to a result and gives it a verdict. A whole scan and
// a merge both end here, so they cannot differ.
func complete(result *report.Scan, outcomes []*outcome) {
	result.Format, result.Servers = report.ScanFormat, []report.ScanServer{}
	result.Findings, result.Errors = append([]report.ScanFinding{}, result.Findings...), append([]report.ScanError{}, result.Errors...)
	for _, one := range outcomes {
		one.Server.Merge = ""
		if result.Shard != nil {
			encoded, _ := json.Marshal(one.standing) // it is plain data
			one.Server.Merge = record.JSON(encoded)
		}
		result.Servers, result.Errors = append(result.Servers, one.Server), append(result.Errors, one.Errors...)
	}
	if result.Shard == nil {
		judgeTogether(result, outcomes)
		result.Notice = judge.Join(result.Notice, lockNotice(result.Servers), advisoryNotice(result.Servers))
	}
	worstFirst(result.Findings)
	slices.SortFunc(result.Errors, func(a, b report.ScanError) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Server, b.Server), cmp.Compare(a.Message, b.Message))
	})
	result.Rules = map[string]*rule.Rule{}
	for _, known := range judge.Select() {
		result.Rules[known.ID] = known
	}
	// These may come from a part's file, so they are made safe to print.
	for _, added := range cmp.Or(result.Settings, &report.Settings{}).Custom {
		result.Rules[added.ID] = &rule.Rule{
			ID: rule.Visible(added.ID), Severity: added.Severity, Confidence: added.Confidence,
			Title: rule.Visible(added.Title), Why: rule.Visible(added.Why), Fix: rule.Visible(added.Fix),
		}
	}
	judge.DecideScan(result)
}

// setup is the servers that one model is given: a client's own, and those of at
// most one project.
type setup struct {
	client, project string
	members         []*outcome
}

func clientsOf(server *report.ScanServer) []string {
	switch {
	case len(server.ReadBy) > 0:
		return server.ReadBy
	case slices.Contains([]string{inventory.Unknown, inventory.Registry, inventory.Bundle, inventory.Catalog}, server.Client):
		return []string{""}
	}
	return []string{server.Client}
}

func setups(outcomes []*outcome) []setup {
	var byClient display.Groups[string, *outcome]
	for _, one := range outcomes {
		if !one.Server.Disabled {
			for _, client := range clientsOf(&one.Server) {
				byClient.Add(client, one)
			}
		}
	}
	var all []setup
	for client, members := range byClient.All() {
		var byProject display.Groups[string, *outcome]
		var everywhere []*outcome
		for _, one := range members {
			if byProject.Add(one.Server.Project, one); one.Server.Project == "" {
				everywhere = append(everywhere, one)
			}
		}
		for project, own := range byProject.All() {
			if project != "" {
				own = slices.Concat(everywhere, own)
			}
			all = append(all, setup{client, project, withoutOverridden(client, own)})
		}
	}
	return all
}

// withoutOverridden keeps the last entry of each name, as a client does. Among
// files of no client, it keeps one of each way to run a published server.
func withoutOverridden(client string, members []*outcome) []*outcome {
	type identity struct{ name, fingerprint string }
	seen := map[identity]bool{}
	var kept []*outcome
	for _, one := range slices.Backward(members) {
		key := identity{name: one.Server.Name}
		if client == "" && one.Server.Catalog != nil {
			if key.fingerprint = one.Server.Catalog.Fingerprint; one.Server.Client == inventory.Registry {
				key.name = ""
			}
		}
		if !seen[key] {
			seen[key], kept = true, append(kept, one)
		}
	}
	slices.Reverse(kept)
	return kept
}

func judgeTogether(result *report.Scan, outcomes []*outcome) {
	type identity struct{ fingerprint, file, server string }
	reported := map[identity]bool{}
	rules := judge.Select("cross", "flow/trifecta")
	for _, group := range setups(outcomes) {
		seen := slices.DeleteFunc(slices.Clone(group.members), func(one *outcome) bool { return one.Peer == nil })
		if len(seen) == 0 {
			continue
		}
		together := &record.Setup{Client: group.client}
		load := report.ScanClient{
			Client: group.client, Project: group.project, Servers: len(seen),
			Unseen: len(group.members) - len(seen), ToolLimit: cross.ToolLimit(group.client),
		}
		for _, one := range seen {
			together.Servers = append(together.Servers, *one.Peer)
			load.Tools, load.ModelTokens = load.Tools+len(one.Peer.Tools), load.ModelTokens+one.Tokens
		}
		if group.client != "" {
			result.Clients = append(result.Clients, load)
		}
		findings, _ := judge.Apply(&record.Record{Kind: record.OfSetup, Setup: together}, result.Settings, rules) // these always finish
		for _, finding := range findings {
			found := locate(finding, seen, outcomes)
			if key := (identity{found.Fingerprint, found.File, found.Server}); !reported[key] {
				reported[key], result.Findings = true, append(result.Findings, found)
			}
		}
	}
}

// locate turns a finding's pointers into a setup into pointers into the report.
func locate(finding rule.Finding, members, all []*outcome) report.ScanFinding {
	follow := func(pointer record.Pointer) (*outcome, record.Pointer) {
		one := members[indexOf(pointer)]
		index, _ := slices.BinarySearchFunc(all, one.Position, func(other *outcome, position int) int { return other.Position - position })
		return one, record.Pointer("/servers").Index(index)
	}
	for index, place := range finding.Related {
		_, finding.Related[index].Pointer = follow(place.Pointer)
	}
	owner, pointer := follow(finding.Pointer)
	finding.Pointer = pointer
	return placed(finding, &owner.Server, 0)
}

// indexOf reads the last step of a pointer that a cross rule made.
func indexOf(pointer record.Pointer) int {
	steps := pointer.Steps()
	index, _ := record.JSON(steps[len(steps)-1]).Int()
	return int(index)
}
