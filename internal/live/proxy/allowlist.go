package proxy

import (
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/record"
)

// unknownNames returns the allowed names that neither the lock nor any listing has,
// and the names that they do have.
func (g *guard) unknownNames() (unknown, known []string) {
	subjects := g.catalog.subjects()
	if g.Baseline != nil {
		subjects = append(subjects, g.Baseline.Subjects()...)
	}
	unknown = slices.Clone(g.Allow)
	for _, subject := range subjects {
		if subject.Section.Key() != "uri" {
			unknown = slices.DeleteFunc(unknown, subject.MayBe)
			known = append(known, subject.String())
		}
	}
	return unknown, known
}

// warnOfMisspelt tells, once, of each allowed name that complete lists of these
// sections should have held. Source says whose lists those were.
func (p *Proxy) warnOfMisspelt(source string, sections []record.Section) {
	if len(sections) == 0 || len(p.guard.Allow) == 0 {
		return
	}
	unknown, known := p.guard.unknownNames()
	for _, name := range unknown {
		if subject := lock.ParseSubject(name); slices.Contains(sections, subject.Section) {
			if _, given := p.warned.LoadOrStore(source+name, true); !given {
				p.notify("%s is allowed, but %s no %s of that name%s", quote(name), source, subject.Noun(), suggest.Hint(name, known))
			}
		}
	}
}

// nearMiss returns the end of a notice about a blocked name, for a client that lists
// nothing: the allowed name that may be a misspelling of it.
func (g *guard) nearMiss(subject lock.Subject) string {
	unknown, _ := g.unknownNames()
	for _, name := range unknown {
		if hint := suggest.Hint(name, []string{subject.String()}); hint != "" {
			return ", but " + quote(name) + " is" + hint
		}
	}
	return ""
}

// lastPageOf returns the sections whose lists a server's message completes.
func lastPageOf(m *message) (sections []record.Section) {
	result := m.raw.Get("result")
	for key := range result.Members() {
		if section := partOf(key); section != "" && result.Get("nextCursor").Text() == "" {
			sections = append(sections, section)
		}
	}
	return sections
}
