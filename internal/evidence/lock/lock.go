// Package lock is the approval file: a snapshot of all that a server shows, and
// the reviewer's decisions about it. CI and the proxy both enforce it.
package lock

import (
	"cmp"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Format names the stored form of a [Lock] and its version. One that holds nothing
// that the first version lacks is written in that.
const (
	Format      = "mcpwitness.lock/2"
	firstFormat = "mcpwitness.lock/1"
)

// Lock is a snapshot and the decisions about it. It holds no time or secret, and no path
// but those granted. Its lists are sorted, so the same server gives the same bytes.
type Lock struct {
	Format string `json:"format"`
	Server Server `json:"server,omitzero"`
	// Fingerprint is the catalog's, as reports give it.
	Fingerprint string `json:"fingerprint"`
	// Partial lists the sections that the source did not show in full.
	Partial []record.Section `json:"partial,omitempty"`
	// Clients are the others as which the server was listed.
	Clients []record.Client `json:"clients,omitempty"`

	Instructions *Item `json:"instructions,omitempty"`
	// OtherInstructions are those that another client was shown.
	OtherInstructions []Item `json:"otherInstructions,omitempty"`
	Tools             []Item `json:"tools,omitempty"`
	Prompts           []Item `json:"prompts,omitempty"`
	Resources         []Item `json:"resources,omitempty"`
	ResourceTemplates []Item `json:"resourceTemplates,omitempty"`
	Skills            []Item `json:"skills,omitempty"`
	SkillFiles        []Item `json:"skillFiles,omitempty"`
	AppPages          []Item `json:"appPages,omitempty"`

	// Grants is nil in a lock from an earlier release, or of definitions alone, until a reviewer decides on any.
	Grants *Grants `json:"grants,omitempty"`
	// Restrictions holds, by tool, a JSON Schema that its arguments must also satisfy.
	Restrictions map[string]record.JSON `json:"restrictions,omitempty"`
	Waivers      []rule.Waiver          `json:"waivers,omitempty"`
}

// Server identifies what was locked.
type Server struct {
	Name    string         `json:"name,omitempty"`
	Version string         `json:"version,omitempty"`
	Package record.Package `json:"package,omitzero"`
	Code    *record.Code   `json:"code,omitempty"`
	// Used is what the server reached for outside any tool's call. It is nil if
	// the server was not watched.
	Used *record.Footprint `json:"used,omitempty"`
}

// Item is one entry of the catalog. Entries that share a name are all kept.
type Item struct {
	Name string `json:"name,omitempty"`
	// Client is set if the first client was not shown the entry, and this one was.
	Client record.Client `json:"client,omitzero"`
	// Approved lets a tool, a prompt or a resource template be used through the proxy.
	Approved bool `json:"approved,omitempty"`
	// Digest is [catalog.Digest] of the entry as the server sent it.
	Digest string `json:"digest"`
	// Redacted is set when a secret was removed from Definition, which then no
	// longer has that digest.
	Redacted bool `json:"redacted,omitempty"`
	// Used is nil for a tool that was never called in the sandbox.
	Used       *record.Footprint `json:"used,omitempty"`
	Definition record.JSON       `json:"definition"`
}

// New takes a snapshot of a redacted record. Nothing in it is approved.
func New(rec *record.Record) *Lock {
	footprints := catalog.Footprints(rec)
	usedBy := func(tool string) *record.Footprint {
		if used, watched := footprints[tool]; watched {
			return &used
		}
		return nil
	}
	l := &Lock{
		Format:      firstFormat,
		Server:      Server{Name: rec.Server.Name, Version: rec.Server.Version, Package: rec.Package, Code: rec.Code, Used: usedBy("")},
		Fingerprint: rec.Measures.Fingerprint,
		Partial:     rec.Partial,
	}
	if len(rec.Originals) == 0 {
		l.Fingerprint = catalog.Fingerprint(&rec.Catalog)
	}
	l.add(rec, record.Client{})
	for index, variant := range rec.Variants {
		// What it would show in a month is not approved today.
		if !variant.Client.Later {
			l.Format, l.Clients = Format, append(l.Clients, variant.Client)
			l.add(catalog.OfVariant(&rec.Variants[index]), variant.Client)
		}
	}
	if len(l.Skills)+len(l.SkillFiles)+len(l.AppPages) > 0 {
		l.Format = Format
	}
	for index, tool := range l.Tools {
		if tool.Name != "" {
			l.Tools[index].Used = usedBy(tool.Name)
		}
	}
	for _, section := range record.Sections() {
		slices.SortFunc(*l.list(section), func(a, b Item) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest)) })
	}
	return l
}

func (l *Lock) add(listed *record.Record, client record.Client) {
	for _, part := range catalog.Parts() {
		for entry := range catalog.Entries(&listed.Catalog, part) {
			_, redacted := listed.Originals[entry.Pointer]
			item := Item{Client: client, Digest: catalog.DigestOf(listed, entry), Redacted: redacted, Definition: record.JSON(catalog.Lossless(entry.JSON))}
			switch {
			case part != record.Instructions:
				item.Name = SubjectOf(part, item.Definition).Name
				*l.list(part) = append(*l.list(part), item)
			case client == record.Client{}:
				l.Instructions = &item
			default:
				l.OtherInstructions = append(l.OtherInstructions, item)
			}
		}
	}
}

// VariesByClient reports whether some client was shown an entry that the first was not.
func (l *Lock) VariesByClient() bool {
	return len(l.OtherInstructions) > 0 || slices.ContainsFunc(record.Sections(), func(section record.Section) bool {
		return slices.ContainsFunc(*l.list(section), func(item Item) bool { return item.Client != record.Client{} })
	})
}

// instructions returns all that were locked.
func (l *Lock) instructions() []Item {
	if l.Instructions == nil {
		return l.OtherInstructions
	}
	return append([]Item{*l.Instructions}, l.OtherInstructions...)
}

func (l *Lock) list(section record.Section) *[]Item {
	switch section {
	case record.Prompts:
		return &l.Prompts
	case record.Resources:
		return &l.Resources
	case record.ResourceTemplates:
		return &l.ResourceTemplates
	case record.Skills:
		return &l.Skills
	case record.SkillFiles:
		return &l.SkillFiles
	case record.AppPages:
		return &l.AppPages
	default:
		return &l.Tools
	}
}

// Record returns the snapshot as a record, to be judged, compared or served.
func (l *Lock) Record() *record.Record {
	rec := &record.Record{
		Format:     record.Format,
		Kind:       record.OfLock,
		Server:     record.Server{Name: l.Server.Name, Version: l.Server.Version},
		Package:    l.Server.Package,
		Code:       l.Server.Code,
		Partial:    l.Partial,
		Originals:  map[record.Pointer]string{},
		Footprints: record.Footprints{},
	}
	if l.Server.Used != nil {
		rec.Footprints[""] = *l.Server.Used
	}
	for _, client := range l.Clients {
		rec.Variants = append(rec.Variants, record.Variant{Client: client, Originals: map[record.Pointer]string{}})
	}
	placeOf := func(item Item) (*record.Catalog, map[record.Pointer]string) {
		if at := slices.Index(l.Clients, item.Client); at >= 0 {
			return &rec.Variants[at].Catalog, rec.Variants[at].Originals
		}
		return &rec.Catalog, rec.Originals
	}
	for _, item := range l.instructions() {
		listed, originals := placeOf(item)
		if listed.Instructions = item.Definition.Text(); item.Redacted {
			originals["/instructions"] = item.Digest
		}
	}
	for _, section := range record.Sections() {
		for _, item := range *l.list(section) {
			listed, originals := placeOf(item)
			entries := listed.List(section)
			if *entries = append(*entries, record.JSON(catalog.Lossless(item.Definition))); item.Redacted {
				originals[listed.Item(section, len(*entries)-1).Pointer] = item.Digest
			}
			if item.Used != nil {
				rec.Footprints[item.Name] = *item.Used
			}
		}
	}
	rec.Measures = catalog.Measure(&rec.Catalog)
	rec.Measures.Fingerprint = l.Fingerprint
	return rec
}
