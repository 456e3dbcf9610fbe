package catalog

import (
	"iter"

	"github.com/mcpwitness/mcpwitness/record"
)

// Parts returns the instructions and then every section.
func Parts() []record.Section {
	return append([]record.Section{record.Instructions}, record.Sections()...)
}

// Entries yields the entries of one of the [Parts]. Instructions that are not
// empty are one entry with no name, whose value is a string.
func Entries(catalog *record.Catalog, part record.Section) iter.Seq[record.Item] {
	if part != record.Instructions {
		return catalog.Items(part)
	}
	return func(yield func(record.Item) bool) {
		if catalog.Instructions != "" {
			yield(record.Item{Section: part, Pointer: "/instructions", JSON: record.Quote(catalog.Instructions)})
		}
	}
}

// Listed yields a section's entries in a list result. If the result names the
// section twice it yields both lists, since a client may show either.
func Listed(result record.JSON, section record.Section) iter.Seq[record.JSON] {
	return func(yield func(record.JSON) bool) {
		for key, list := range result.Members() {
			if key != string(section) {
				continue
			}
			for _, entry := range list.Elements() {
				if !yield(entry) {
					return
				}
			}
		}
	}
}

// Lists returns the sections that have a list method. The others are read.
func Lists() []record.Section {
	return []record.Section{record.Tools, record.Prompts, record.Resources, record.ResourceTemplates, record.Skills}
}

// Noun names one entry of a section.
func Noun(section record.Section) string {
	return map[record.Section]string{
		record.Tools: "tool", record.Prompts: "prompt", record.Resources: "resource", record.ResourceTemplates: "resource template",
		record.Skills: "skill", record.SkillFiles: "skill file", record.AppPages: "app page",
	}[section]
}

// Declared reports whether a server's capabilities offer a list of a section.
func Declared(capabilities record.JSON, section record.Section) bool {
	switch section {
	case record.ResourceTemplates:
		return capabilities.Get(string(record.Resources)).Exists()
	case record.Skills:
		return capabilities.Get("extensions", SkillsExtension).Exists()
	case record.SkillFiles, record.AppPages:
		return false
	default:
		return capabilities.Get(string(section)).Exists()
	}
}

// IsEmpty reports whether a catalog has no entry and no instructions.
func IsEmpty(catalog *record.Catalog) bool {
	for range catalog.Items() {
		return false
	}
	return catalog.Instructions == ""
}

// DigestOf returns the digest that an entry of a record had before redaction.
func DigestOf(rec *record.Record, item record.Item) string {
	if original, redacted := rec.Originals[item.Pointer]; redacted {
		return original
	}
	return Digest(item.JSON)
}

// KeepOriginals notes, in a record that has just been redacted, the digests that
// its entries had when they were listed. A secret that is rotated is then still
// a change.
//
// What an audit itself makes up, such as a canary or a temporary home, differs in
// every run. A catalog that quotes only such values is known by its redacted form.
func KeepOriginals(rec *record.Record, listed *record.Catalog, variants []record.Variant) {
	keepOriginals(rec, listed, variants, hidesRealSecret)
}

// KeepAllOriginals is [KeepOriginals] after a change that hid nothing of our own making.
func KeepAllOriginals(rec *record.Record, listed *record.Catalog, variants []record.Variant) {
	keepOriginals(rec, listed, variants, func(record.JSON) bool { return true })
}

func keepOriginals(rec *record.Record, listed *record.Catalog, variants []record.Variant, isReal func(redacted record.JSON) bool) {
	for index := range variants {
		redacted := OfVariant(&rec.Variants[index])
		keepOriginals(redacted, &variants[index].Catalog, nil, isReal)
		rec.Variants[index].Originals = redacted.Originals
	}
	quotesOurs := false
	keep := func(pointer record.Pointer, before, after record.JSON) {
		switch {
		case before == after:
		case !isReal(after):
			quotesOurs = true
		case rec.Originals == nil:
			rec.Originals = map[record.Pointer]string{pointer: Digest(before)}
		case rec.Originals[pointer] == "":
			rec.Originals[pointer] = Digest(before)
		}
	}
	keep("/instructions", record.Quote(listed.Instructions), record.Quote(rec.Instructions))
	for _, section := range record.Sections() {
		for index, before := range *listed.List(section) {
			if after := (*rec.List(section))[index]; after != before {
				keep(rec.Item(section, index).Pointer, before, after)
				if section == record.Tools {
					keepTokens(rec, rec.Item(section, index).Pointer, before)
				}
			}
		}
	}
	if quotesOurs && len(rec.Originals) == 0 {
		rec.Measures.Fingerprint = Fingerprint(&rec.Catalog)
	}
}

func keepTokens(rec *record.Record, pointer record.Pointer, tool record.JSON) {
	if rec.OriginalTokens == nil {
		rec.OriginalTokens = map[record.Pointer]record.Tokens{}
	}
	if _, kept := rec.OriginalTokens[pointer]; !kept {
		rec.OriginalTokens[pointer] = TokensOf(tool)
	}
}

func hidesRealSecret(value record.JSON) bool {
	for passage := range value.Passages("") {
		for sighting := range record.Sightings(passage.Text) {
			if sighting.Kind != record.Canary && sighting.Kind != record.Decoy {
				return true
			}
		}
	}
	return false
}

// Without returns the entries of a catalog that none of the others has.
func Without(listed *record.Catalog, others ...*record.Catalog) (rest record.Catalog) {
	known := map[string]bool{}
	for _, other := range others {
		known["instructions "+other.Instructions] = true
		for item := range other.Items() {
			known[string(item.Section)+Canonical(item.JSON)] = true
		}
	}
	if !known["instructions "+listed.Instructions] {
		rest.Instructions = listed.Instructions
	}
	for item := range listed.Items() {
		if !known[string(item.Section)+Canonical(item.JSON)] {
			*rest.List(item.Section) = append(*rest.List(item.Section), item.JSON)
		}
	}
	return rest
}

// OfVariant returns a variant as a record of its own, in which nothing is known to be absent.
func OfVariant(variant *record.Variant) *record.Record {
	return &record.Record{Catalog: variant.Catalog, Originals: variant.Originals, Partial: Parts()}
}

// Shown returns a record of all that any client was shown today. The variants' entries come
// first, and so do their instructions.
func Shown(rec *record.Record) *record.Record {
	all := &record.Record{Server: rec.Server, Partial: rec.Partial, Originals: map[record.Pointer]string{}}
	take := func(from *record.Record) {
		for item := range from.Items() {
			list := all.List(item.Section)
			*list = append(*list, item.JSON)
			all.Originals[all.Item(item.Section, len(*list)-1).Pointer] = DigestOf(from, item)
		}
		for item := range Entries(&from.Catalog, record.Instructions) {
			if all.Instructions == "" {
				all.Instructions, all.Originals[item.Pointer] = from.Instructions, DigestOf(from, item)
			}
		}
	}
	for index := range rec.Variants {
		if !rec.Variants[index].Client.Later {
			take(OfVariant(&rec.Variants[index]))
		}
	}
	take(rec)
	return all
}
