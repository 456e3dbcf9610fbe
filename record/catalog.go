package record

import "iter"

// Catalog is everything a server offers, each entry as it was sent.
type Catalog struct {
	Instructions      string `json:"instructions,omitempty"`
	Tools             []JSON `json:"tools"`
	Prompts           []JSON `json:"prompts,omitempty"`
	Resources         []JSON `json:"resources,omitempty"`
	ResourceTemplates []JSON `json:"resourceTemplates,omitempty"`
	// Skills are the entries of skills/list and skills/get.
	Skills []JSON `json:"skills,omitempty"`
	// SkillFiles and AppPages describe what resources/read returned for a skill's file
	// and for the page of an MCP App: its uri, mimeType and _meta, the digest of its
	// bytes, a file's size, and any text but a page's HTML, which no model is shown.
	SkillFiles []JSON `json:"skillFiles,omitempty"`
	AppPages   []JSON `json:"appPages,omitempty"`
}

// Measures are the figures that identify a catalog and give its cost.
type Measures struct {
	// Fingerprint covers all that the server lists, whatever the order of its entries.
	Fingerprint string `json:"fingerprint"`
	Tools       int    `json:"tools"`
	// ModelTokens sums, over tools, the cl100k tokens of the RFC 8785 form of
	// the name, description and input schema.
	ModelTokens int `json:"modelTokens"`
	// WireBytes sums the sizes of the tool entries as they were sent.
	WireBytes int `json:"wireBytes"`
}

// Tokens is what a model is shown of one tool, counted in two encodings.
type Tokens struct {
	CL100K int `json:"modelTokens"`
	O200K  int `json:"o200kTokens"`
}

// Section names one of a catalog's lists, as the protocol's results do.
type Section string

// The sections of a catalog.
const (
	Tools             Section = "tools"
	Prompts           Section = "prompts"
	Resources         Section = "resources"
	ResourceTemplates Section = "resourceTemplates"
	Skills            Section = "skills"
	SkillFiles        Section = "skillFiles"
	AppPages          Section = "appPages"
)

// Instructions names the one part of a catalog that is not a list. It is not
// among [Sections].
const Instructions Section = "instructions"

// Sections returns every section, in the order of a listing.
func Sections() []Section {
	return []Section{Tools, Prompts, Resources, ResourceTemplates, Skills, SkillFiles, AppPages}
}

// Key returns the member that identifies an entry of the section.
func (s Section) Key() string {
	switch s {
	case Resources, Skills, SkillFiles, AppPages:
		return "uri"
	case ResourceTemplates:
		return "uriTemplate"
	default:
		return "name"
	}
}

// List returns the address of a section's entries. What is not among [Sections]
// has an empty list that belongs to no catalog.
func (c *Catalog) List(section Section) *[]JSON {
	switch section {
	case Tools:
		return &c.Tools
	case Prompts:
		return &c.Prompts
	case Resources:
		return &c.Resources
	case ResourceTemplates:
		return &c.ResourceTemplates
	case Skills:
		return &c.Skills
	case SkillFiles:
		return &c.SkillFiles
	case AppPages:
		return &c.AppPages
	default:
		return new([]JSON)
	}
}

// Item is one catalog entry and its place.
type Item struct {
	Section Section
	Pointer Pointer
	// Name identifies the entry within its section: a tool's or prompt's name,
	// a template's URI template, or else a URI. It is empty if the server
	// left that out.
	Name string
	JSON JSON
}

// Items yields the entries of the given sections, or of all when none is given.
func (c *Catalog) Items(sections ...Section) iter.Seq[Item] {
	if len(sections) == 0 {
		sections = Sections()
	}
	return func(yield func(Item) bool) {
		for _, section := range sections {
			for index := range *c.List(section) {
				if !yield(c.Item(section, index)) {
					return
				}
			}
		}
	}
}

// Item returns one entry of a section. The index must be in range.
func (c *Catalog) Item(section Section, index int) Item {
	entry := (*c.List(section))[index]
	return Item{Section: section, Pointer: Pointer("/" + section).Index(index), Name: entry.Get(section.Key()).Text(), JSON: entry}
}
