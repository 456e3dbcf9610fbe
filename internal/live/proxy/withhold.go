package proxy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
)

// filters reports whether the guard takes anything out of what the server sends.
func (g *guard) filters() bool {
	return g != nil && (g.Baseline != nil || g.HideBlocked || g.Screen == Block)
}

// filter returns a server's frame less the text that differs from the lock, and under
// HideBlocked less what is blocked. The reason is "" unless there was such text. A
// frame that loses nothing keeps its bytes. Read holds the URIs that its messages answer for.
func (g *guard) filter(f frame, read map[int]string) (shown, reason string) {
	kept := filtering{guard: g}
	messages := make([]record.JSON, len(f.messages))
	for index, m := range f.messages {
		if subject, differs := g.unreviewedContent(m.raw, read[index]); differs {
			kept.removed, kept.unreviewed = true, append(kept.unreviewed, fmt.Sprintf("the %s %s", subject.Noun(), quote(subject.Name)))
			messages[index] = errorResponse(m.id, BlockedCode, "Blocked by mcpwitness: the "+subject.Noun()+" is not as it was locked, and must be reviewed.")
		} else if messages[index] = m.raw; slices.ContainsFunc(spelled(m.raw, "result"), holdsCatalog) {
			messages[index] = rewrite(m.raw, func(key string, value record.JSON) record.JSON {
				if fold(key) != "result" {
					return value
				}
				return rewrite(value, kept.member)
			})
		}
	}
	if len(kept.unreviewed) > 0 {
		reason = "not as locked: " + display.List(kept.unreviewed, 5)
	}
	switch {
	case !kept.removed:
		return f.data, ""
	case f.isBatch():
		return string(record.ArrayOf(messages...)), reason
	}
	return string(messages[0]), reason
}

func holdsCatalog(result record.JSON) bool {
	for key := range result.Members() {
		if partOf(key) != "" {
			return true
		}
	}
	return false
}

// filtering is the filtering of one frame.
type filtering struct {
	*guard
	removed bool
	// unreviewed describes what was removed because the lock does not hold it.
	unreviewed []string
}

// member returns what the client is to get of a result's member.
func (f *filtering) member(key string, value record.JSON) record.JSON {
	switch section := partOf(key); {
	case section == record.Instructions:
		if f.Baseline == nil || value == `""` || value.Kind() == record.Null || f.Baseline.Matches(section, value) {
			return value
		}
		f.removed, f.unreviewed = true, append(f.unreviewed, "the instructions")
		return ""
	case section == "" || value.Kind() != record.Array:
		return value
	default:
		var kept []record.JSON
		for _, entry := range value.Elements() {
			if f.keeps(section, entry) {
				kept = append(kept, entry)
			}
		}
		if len(kept) == value.Len() {
			return value
		}
		f.removed = true
		return record.ArrayOf(kept...)
	}
}

func (f *filtering) keeps(section record.Section, entry record.JSON) bool {
	const mostNamed = 100_000
	names := namesOf(section, entry)
	if f.Baseline != nil && !f.Baseline.Matches(section, entry) && (len(names) != 1 || !f.vouchesFor(names[0])) {
		if subject := lock.SubjectOf(section, entry); len(f.unreviewed) < mostNamed {
			f.unreviewed = append(f.unreviewed, fmt.Sprintf("the %s %s", subject.Noun(), quote(subject.Name)))
		}
		return false
	}
	return !f.HideBlocked || len(names) > 0 && !slices.ContainsFunc(names, func(subject lock.Subject) bool {
		return lock.NeedsApproval(section, entry) && !f.allows(subject) || f.catalog.standing(subject) == changed
	})
}

// vouchesFor reports whether the user has accepted an entry that the lock lacks: by
// name, or as one of the resources that an approved template stands for.
func (g *guard) vouchesFor(subject lock.Subject) bool {
	if g.Baseline.Holds(subject) {
		return false
	}
	if subject.Section != record.Resources {
		return g.allows(subject)
	}
	return slices.ContainsFunc(g.Baseline.ResourceTemplates, func(item lock.Item) bool {
		return g.allows(lock.Subject{Section: record.ResourceTemplates, Name: item.Name}) && expandsTo(item.Name, subject.Name)
	})
}

// rewrite changes an object's members in place, and leaves out those that become absent.
func rewrite(object record.JSON, change func(key string, value record.JSON) record.JSON) record.JSON {
	if object.Kind() != record.Object {
		return object
	}
	var members []string
	for key, value := range object.Members() {
		if value = change(key, value); value.Exists() {
			members = append(members, string(record.Quote(key)+":"+value))
		}
	}
	return record.JSON("{" + strings.Join(members, ",") + "}")
}
