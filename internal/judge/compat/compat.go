// Package compat says which clients will refuse, rename or cut which tools.
//
// The limits are data, in clients.json, each with its source and date. A rule
// finds the places that one kind of limit applies to, and the table decides.
package compat

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/rule"
)

// For returns the compat rules for someone who needs the given clients to work.
// What one of those refuses is of high severity. With no client, the rules are
// advice, and none trips the default gate.
func For(needed []Client) family.Family {
	var rules []*rule.Rule
	for _, check := range slices.Concat(catalogChecks(), schemaChecks()) {
		declared := check.Rule
		declared.ID = "compat/" + string(check.kind)
		declared.Confidence = rule.Likely
		declared.Check = func(pass *rule.Pass) { check.find(judge{pass, check.kind, needed}) }
		rules = append(rules, &declared)
	}
	return family.Family{
		Name:    "compat",
		Summary: "What particular clients will refuse, rename or cut. With --client, that client's refusals trip the gate.",
		Rules:   rules,
	}
}

// check is a rule whose id and function come from a kind of limit.
type check struct {
	rule.Rule
	kind Kind
	find func(judge)
}

// judge applies every client's limit of one kind.
type judge struct {
	*rule.Pass
	kind   Kind
	needed []Client
}

// report makes one finding that names each client whose limit is broken, if
// there is any. The hit's message is the fact that the clients' reactions follow.
func (j judge) report(hit rule.Hit, breaks func(Limit) bool) {
	var reactions []string
	hit.Severity = rule.Info
	for _, client := range clients() {
		limit, has := client.Limit(j.kind)
		if !has || !breaks(limit) {
			continue
		}
		reaction, severity := client.reaction(limit), rule.Info
		switch needed := slices.ContainsFunc(j.needed, func(other Client) bool { return other.ID == client.ID }); {
		case needed && limit.Effect == Refuses:
			severity = rule.High
		case needed || limit.Effect == Refuses:
			severity = rule.Low
		}
		// The worst reaction is the one to read first.
		if severity.Rank() > hit.Severity.Rank() {
			hit.Severity, reactions = severity, slices.Insert(reactions, 0, reaction)
		} else {
			reactions = append(reactions, reaction)
		}
	}
	if len(reactions) > 0 {
		said := strings.Join(reactions, "; ")
		hit.Message, hit.Cause = hit.Message+": "+said, j.Rule().ID+said
		j.Report(hit)
	}
}

func (c Client) reaction(limit Limit) string {
	reaction := fmt.Sprintf("%s %s %s", c.Name, limit.Effect, limit)
	if limit.Note != "" {
		reaction += " (" + limit.Note + ")"
	}
	return reaction
}

func always(Limit) bool { return true }

func (l Limit) tooLong(text string) bool {
	return len(text) > l.Max && (l.InBytes || utf8.RuneCountInString(text) > l.Max)
}

func (l Limit) forbidsCharacterOf(name string) bool {
	return strings.ContainsFunc(name, func(char rune) bool {
		return char >= utf8.RuneSelf || !unicode.IsLetter(char) && !unicode.IsDigit(char) && !strings.ContainsRune(l.Allowed, char)
	})
}

// NameTooLong applies a [NameLength] limit to a tool of the server that the
// client knows by this name.
func (l Limit) NameTooLong(server, tool string) bool {
	return l.tooLong(strings.Replace(l.Prefix, "SERVER", server, 1) + tool)
}
