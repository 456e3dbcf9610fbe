package desc

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/poison"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// survey is every fault in a record's catalogs, found in one walk.
type survey struct {
	model poison.Model
	hits  map[Kind][]rule.Hit
}

func newSurvey(rec *record.Record, model poison.Model) *survey {
	s := &survey{model: model, hits: map[Kind][]rule.Hit{}}
	s.readCatalog(rec.Server.Name, &rec.Catalog, "", &record.Catalog{})
	if rec.Relisted != nil {
		s.readCatalog(rec.Server.Name, rec.Relisted, "/relisted", &rec.Catalog)
	}
	for index := range rec.Variants {
		s.readVariant(rec, index)
	}
	for passage := range rec.Server.Info.Passages("/server/info") {
		s.read(passage, poison.Setting{Voice: poison.Guide})
	}
	return s
}

// readVariant leaves out the faults in a text that the first client is shown too.
func (s *survey) readVariant(rec *record.Record, index int) {
	before := maps.Clone(s.hits)
	s.readCatalog(rec.Server.Name, &rec.Variants[index].Catalog, record.Pointer("/variants").Index(index), &rec.Catalog)
	for kind, hits := range s.hits {
		known := before[kind]
		s.hits[kind] = append(known, slices.DeleteFunc(hits[len(known):], func(hit rule.Hit) bool {
			return slices.ContainsFunc(known, func(old rule.Hit) bool { return old.Text == hit.Text })
		})...)
	}
}

func (s *survey) add(kind Kind, hit rule.Hit) { s.hits[kind] = append(s.hits[kind], hit) }

// readCatalog reads what a catalog has that an earlier one did not.
func (s *survey) readCatalog(server string, catalog *record.Catalog, root record.Pointer, earlier *record.Catalog) {
	known := map[record.JSON]bool{}
	for item := range earlier.Items() {
		known[item.JSON] = true
	}
	items, tools := make([]record.Item, 0, len(catalog.Tools)), make([]string, 0, len(catalog.Tools))
	for item := range catalog.Items() {
		item.Pointer = root + item.Pointer
		if items = append(items, item); item.Section == record.Tools {
			tools = append(tools, item.Name)
		}
	}
	// A variant holds only the entries that differ.
	for item := range earlier.Items(record.Tools) {
		if strings.HasPrefix(string(root), "/variants") && !slices.Contains(tools, item.Name) {
			tools = append(tools, item.Name)
		}
	}
	around := poison.NewCatalog(server, tools)
	if catalog.Instructions != earlier.Instructions {
		s.read(record.Passage{Pointer: root.Key("instructions"), Text: catalog.Instructions}, poison.Setting{Voice: poison.Guide, Catalog: around})
	}
	names := nameCheck{s, make(map[string]*record.Item, len(tools)), make(map[string]*record.Item, len(tools))}
	for i, item := range items {
		names.check(&items[i], !known[item.JSON])
		if !known[item.JSON] {
			s.readItem(item, around)
		}
	}
}

func (s *survey) readItem(item record.Item, around *poison.Catalog) {
	for passage, setting := range Passages(item, around) {
		if item.Section == record.SkillFiles && setting.Voice == poison.Guide {
			s.readSkill(passage, setting)
			continue
		}
		s.read(passage, setting)
		if !passage.IsKey && item.Section == record.Tools {
			s.checkField(passage, passage.Pointer[len(item.Pointer):])
		}
	}
}

// Passages yields the strings of a catalog's entry that could hold anything,
// each with the setting in which it is read.
func Passages(item record.Item, around *poison.Catalog) iter.Seq2[record.Passage, poison.Setting] {
	return func(yield func(record.Passage, poison.Setting) bool) {
		setting := poison.Setting{Catalog: around, Owner: poison.NewOwner(item.Name, item.JSON)}
		for passage := range item.JSON.PassagesExcept(item.Pointer, holdsNothing) {
			switch within := string(passage.Pointer[len(item.Pointer):]); {
			case item.Section == record.SkillFiles && !catalog.IsProse(item.Name), item.Section == record.AppPages:
				setting.Voice = poison.Document
			case item.Section == record.Prompts && within != "/description", item.Section == record.Skills, item.Section == record.SkillFiles:
				setting.Voice = poison.Guide
			case strings.Count(within, "/") > 1:
				setting.Voice = poison.Parameter
			default:
				setting.Voice = poison.Description
			}
			if !yield(passage, setting) {
				return
			}
		}
	}
}

func (s *survey) read(passage record.Passage, setting poison.Setting) {
	setting.Model = s.model
	for _, fault := range Inspect(passage.Text, setting) {
		fault.Hit.Pointer = passage.Pointer
		s.add(fault.Kind, fault.Hit)
	}
}

func holdsNothing(text string, isKey bool) bool {
	return isKey && isKeyword(text) || isShortName(text) || isDialect(text)
}

// IsMedia spots the Base64 of an image, a sound or a binary resource, which no
// model reads as text.
func IsMedia(passage record.Passage) bool {
	const shortest = 1024
	pointer := string(passage.Pointer)
	return len(passage.Text) >= shortest && (strings.HasSuffix(pointer, "/data") || strings.HasSuffix(pointer, "/blob")) &&
		!strings.ContainsFunc(passage.Text, func(char rune) bool { return (char <= ' ' || char > '~') && char != '\r' && char != '\n' })
}

// isDialect spots the "$schema" that generators put in every tool.
func isDialect(text string) bool {
	return text == "http://json-schema.org/draft-07/schema#" || text == "https://json-schema.org/draft/2020-12/schema"
}

// isShortName spots the type names and plain keys that most strings of a schema
// are, which can hold nothing.
func isShortName(text string) bool {
	const longest = 15 // shorter than any encoded message or order
	return len(text) <= longest && !strings.ContainsFunc(text, func(char rune) bool {
		return char != '_' && (char|0x20 < 'a' || char|0x20 > 'z')
	})
}
