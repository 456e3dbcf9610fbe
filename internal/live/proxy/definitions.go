package proxy

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/record"
)

// standing is what is known of an entry of the catalog.
type standing int

const (
	unseen standing = iota
	// listed is an entry as it was locked, or one that no lock holds.
	listed
	// changed lasts for the run: the server has shown that it is not the one reviewed.
	changed
)

// definitions follows what the server lists.
type definitions struct {
	baseline *lock.Lock
	most     int

	mu        sync.Mutex
	standings map[lock.Subject]standing
	// takers holds all that was ever listed in a form that needs approval.
	takers map[lock.Subject]bool
	// surveyed holds the sections that the proxy has listed in full.
	surveyed map[record.Section]bool
	// mirrored holds the input schemas that have arguments copied into headers.
	mirrored map[string]record.JSON
}

func newDefinitions(baseline *lock.Lock, most int) *definitions {
	return &definitions{
		baseline: baseline, most: most, standings: map[lock.Subject]standing{}, takers: map[lock.Subject]bool{},
		surveyed: map[record.Section]bool{}, mirrored: map[string]record.JSON{},
	}
}

// spelled returns every member that some decoder would take for name.
func spelled(object record.JSON, name string) (values []record.JSON) {
	name = fold(name)
	for key, value := range object.Members() {
		if fold(key) == name {
			values = append(values, value)
		}
	}
	return values
}

// eachListed shows visit the entries in a server's message. It goes by shape and not
// by the request that is answered, because clients differ on which ids are equal.
func eachListed(m record.JSON, visit func(record.Section, record.JSON)) {
	for _, result := range spelled(m, "result") {
		for key, list := range result.Members() {
			if section := partOf(key); section != "" && section != record.Instructions {
				for _, entry := range list.Elements() {
					visit(section, entry)
				}
			}
		}
	}
}

// partOf returns the part of a catalog that some decoder would take a key for, or "".
func partOf(key string) record.Section {
	switch part := record.Section(fold(key)); part {
	case record.Instructions, record.Tools, record.Prompts, record.Resources, record.Skills:
		return part
	case "resourcetemplates":
		return record.ResourceTemplates
	default:
		return ""
	}
}

// namesOf returns every subject that some decoder would take an entry for.
func namesOf(section record.Section, entry record.JSON) (subjects []lock.Subject) {
	for _, name := range spelled(entry, section.Key()) {
		subjects = append(subjects, lock.Subject{Section: section, Name: strings.Clone(name.Text())}) // or the whole listing would be kept
	}
	return subjects
}

// watch reads a server's message.
func (d *definitions) watch(m *message) {
	switch m.method {
	case "notifications/tools/list_changed":
		d.forget(record.Tools)
	case "notifications/prompts/list_changed":
		d.forget(record.Prompts)
	case "notifications/resources/list_changed":
		d.forget(record.Resources, record.ResourceTemplates)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	eachListed(m.raw, func(section record.Section, entry record.JSON) {
		for _, subject := range namesOf(section, entry) {
			d.note(subject, entry)
		}
		for _, subject := range pointedTo(section, entry) {
			d.note(subject, "")
		}
	})
}

func (d *definitions) note(subject lock.Subject, entry record.JSON) {
	if subject.Section == record.Tools {
		d.noteSchema(subject.Name, entry.Get("inputSchema"))
	}
	locked := d.baseline != nil && d.baseline.Holds(subject)
	if !locked && len(d.standings)+len(d.takers) >= 2*len(record.Sections())*d.most {
		return
	}
	if lock.NeedsApproval(subject.Section, entry) {
		d.takers[subject] = true
	}
	d.standings[subject] = max(d.standings[subject], listed)
	if locked && entry.Exists() && (lock.SubjectOf(subject.Section, entry) != subject || !d.baseline.Matches(subject.Section, entry)) {
		d.standings[subject] = changed
	}
}

func (d *definitions) noteSchema(name string, schema record.JSON) {
	delete(d.mirrored, name)
	if strings.Contains(string(schema), "x-mcp-header") && len(d.mirrored) < d.most {
		d.mirrored[name] = record.JSON(strings.Clone(string(schema)))
	}
}

// forget has each unchanged entry of the sections listed again before its next use.
func (d *definitions) forget(sections ...record.Section) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, section := range sections {
		delete(d.surveyed, section)
	}
	maps.DeleteFunc(d.standings, func(subject lock.Subject, known standing) bool {
		return known == listed && slices.Contains(sections, subject.Section)
	})
}

// survey calls list, unless that has been done for the section since [definitions.forget].
func (d *definitions) survey(section record.Section, list func() error) error {
	d.mu.Lock()
	done := d.surveyed[section]
	d.mu.Unlock()
	if done {
		return nil
	}
	err := list()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.surveyed[section] = err == nil
	return err
}

func (d *definitions) standing(subject lock.Subject) standing {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.standings[subject]
}

func (d *definitions) needsApproval(subject lock.Subject) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.takers[subject]
}

// subjects returns all that is known to be listed, in order.
func (d *definitions) subjects() []lock.Subject {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.SortedFunc(maps.Keys(d.standings), func(a, b lock.Subject) int { return strings.Compare(a.String(), b.String()) })
}

// takingArguments returns the prompts or the resource templates that take arguments,
// by the lock or by any listing.
func (d *definitions) takingArguments(section record.Section) []lock.Subject {
	d.mu.Lock()
	subjects := slices.Collect(maps.Keys(d.takers))
	d.mu.Unlock()
	if d.baseline != nil {
		subjects = append(subjects, d.baseline.Subjects()...)
	}
	subjects = slices.DeleteFunc(subjects, func(subject lock.Subject) bool { return subject.Section != section })
	slices.SortFunc(subjects, func(a, b lock.Subject) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(subjects)
}

// schema returns a tool's input schema if that copies arguments into headers.
func (d *definitions) schema(name string) record.JSON {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.mirrored[name]
}
