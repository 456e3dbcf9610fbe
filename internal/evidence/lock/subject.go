package lock

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
)

// Subject is what a decision is about: the entries of one section that share a name.
type Subject struct {
	Section record.Section
	Name    string
}

// Tool returns the subject of a tool.
func Tool(name string) Subject { return Subject{record.Tools, name} }

// SubjectOf returns the subject that a definition in a section belongs to.
func SubjectOf(section record.Section, definition record.JSON) Subject {
	var holder record.Catalog
	*holder.List(section) = []record.JSON{definition}
	return Subject{section, holder.Item(section, 0).Name}
}

var prefixes = map[record.Section]string{record.Tools: "tool:", record.Prompts: "prompt:", record.ResourceTemplates: "template:"}

// ParseSubject reverses [Subject.String].
func ParseSubject(word string) Subject {
	for section, prefix := range prefixes {
		if name, found := strings.CutPrefix(word, prefix); found {
			return Subject{section, name}
		}
	}
	return Tool(word)
}

// String spells the subject as --approve and --allow take it. A tool has a prefix only
// if its name starts with one, so that it cannot pass for a prompt.
func (s Subject) String() string {
	if ParseSubject(s.Name) == s {
		return s.Name
	}
	return prefixes[s.Section] + s.Name
}

// MayBe reports whether a word names the subject, if need be without its prefix.
func (s Subject) MayBe(word string) bool {
	named := ParseSubject(word)
	return named == s || named.Name == word && word == s.Name
}

// Noun says what kind of entry the subject is.
func (s Subject) Noun() string { return catalog.Noun(s.Section) }

// NeedsApproval reports whether an entry hands a caller's values to the server: it
// is a tool, or a prompt or a resource template that takes arguments.
func NeedsApproval(section record.Section, definition record.JSON) bool {
	switch section {
	case record.Prompts:
		return definition.Get("arguments").Len() > 0
	case record.ResourceTemplates:
		return strings.Contains(definition.Get("uriTemplate").Text(), "{")
	default:
		return section == record.Tools
	}
}

// Subjects returns all that needs approval or has it, tools first.
func (l *Lock) Subjects() []Subject {
	var subjects []Subject
	for _, section := range record.Sections() {
		for _, item := range *l.list(section) {
			if item.Name != "" && (item.Approved || NeedsApproval(section, item.Definition)) {
				subjects = append(subjects, Subject{section, item.Name})
			}
		}
	}
	return slices.Compact(subjects)
}

// Find returns what a user's word may stand for, best first. A tool comes before a
// prompt of the same name, which then needs its prefix.
func (l *Lock) Find(word string) ([]Subject, error) {
	var found []Subject
	for _, section := range []record.Section{record.Tools, record.Prompts, record.ResourceTemplates} {
		if subject := (Subject{section, ParseSubject(word).Name}); subject.Name != "" && subject.MayBe(word) && l.Holds(subject) {
			found = append(found, subject)
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	var known []string
	for _, subject := range l.Subjects() {
		known = append(known, subject.String())
	}
	return nil, fmt.Errorf("there is no tool, prompt or resource template named %q%s", word, suggest.Hint(word, known))
}
