package proxy

import (
	"path"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
)

// unreviewedContent finds, in a server's message, a skill, a skill's file or an app's page
// that the lock does not hold. Asked is the URI that it answers for, if that is known.
func (g *guard) unreviewedContent(m record.JSON, asked string) (subject lock.Subject, found bool) {
	if g.Baseline == nil {
		return subject, false
	}
	for _, result := range spelled(m, "result") {
		for _, skill := range spelled(result, "skill") {
			if !g.Baseline.Matches(record.Skills, skill) {
				return lock.SubjectOf(record.Skills, skill), true
			}
		}
		for _, contents := range spelled(result, "contents") {
			for _, content := range contents.Elements() {
				// A host may go by either address.
				for _, uri := range []string{asked, content.Get("uri").Text()} {
					if subject, pinned := g.pinned(uri, content); pinned && !g.holdsContent(subject, content) {
						return subject, true
					}
				}
			}
		}
	}
	return subject, false
}

// pinned reports whether the lock speaks for what is read from an address.
func (g *guard) pinned(uri string, content record.JSON) (subject lock.Subject, pinned bool) {
	page, file := lock.Subject{Section: record.AppPages, Name: uri}, lock.Subject{Section: record.SkillFiles, Name: uri}
	switch {
	case g.Baseline.Holds(page):
		return page, true
	case g.Baseline.Holds(file):
		return file, true
	case g.Baseline.Format != lock.Format, slices.Contains(g.Baseline.Partial, record.AppPages):
		return subject, false // whoever made the lock read none
	case catalog.IsPageURI(uri) && catalog.IsHTML(content):
		return page, !g.vouchesFor(lock.Subject{Section: record.Resources, Name: uri})
	}
	return file, g.inLockedSkill(uri)
}

func (g *guard) holdsContent(subject lock.Subject, content record.JSON) bool {
	if checkSpelling(content, "uri", "text", "blob", "mimeType", "_meta") != nil {
		return false
	}
	entries := catalog.Contents(subject.Section, subject.Name, record.JSON("{}").With("contents", record.ArrayOf(content)))
	return !slices.ContainsFunc(entries, func(entry record.JSON) bool { return !g.Baseline.Matches(subject.Section, entry) })
}

// inLockedSkill reports whether an address is the folder of a locked skill, or lies in one.
func (g *guard) inLockedSkill(uri string) bool {
	return slices.ContainsFunc(g.Baseline.Skills, func(skill lock.Item) bool {
		folder, _ := path.Split(skill.Name)
		return folder != "" && strings.HasPrefix(uri+"/", folder)
	})
}

// pointedTo returns the addresses that an entry leads a host to read, though no list of
// resources need have them.
func pointedTo(section record.Section, entry record.JSON) (subjects []lock.Subject) {
	var holder record.Catalog
	*holder.List(section) = []record.JSON{entry}
	for _, kind := range []record.Section{record.AppPages, record.SkillFiles} {
		for _, uri := range catalog.Readable(&holder, kind) {
			subjects = append(subjects, lock.Subject{Section: kind, Name: strings.Clone(uri)})
			if folder := strings.LastIndexByte(uri, '/'); kind == record.SkillFiles && folder > 0 {
				subjects = append(subjects, lock.Subject{Section: kind, Name: strings.Clone(uri[:folder])})
			}
		}
	}
	return subjects
}

// isPointedTo reports whether the server itself named an address, as a page or in a skill.
func (g *guard) isPointedTo(uri string) bool {
	return slices.ContainsFunc([]record.Section{record.AppPages, record.SkillFiles}, func(section record.Section) bool {
		subject := lock.Subject{Section: section, Name: uri}
		return g.catalog.standing(subject) != unseen || g.Baseline != nil && g.Baseline.Holds(subject)
	})
}
