// Package catalog identifies a catalog and counts what it costs a model.
package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/base/tokenizer"
	"github.com/mcpwitness/mcpwitness/record"
)

// Measure takes a catalog's figures. Call it before redacting or compacting.
func Measure(catalog *record.Catalog) record.Measures {
	measures := record.Measures{Fingerprint: Fingerprint(catalog), Tools: len(catalog.Tools)}
	for _, tool := range catalog.Tools {
		measures.ModelTokens += tokenizer.CL100K(ModelView(tool))
		measures.WireBytes += len(tool)
	}
	return measures
}

// TokensOf counts the [ModelView] of a tool.
func TokensOf(tool record.JSON) record.Tokens {
	view := ModelView(tool)
	return record.Tokens{CL100K: tokenizer.CL100K(view), O200K: tokenizer.O200K(view)}
}

// ToolBytes returns the size of each tool. Call it before redacting or compacting.
func ToolBytes(catalog *record.Catalog) []int {
	var sizes []int
	for _, tool := range catalog.Tools {
		sizes = append(sizes, len(tool))
	}
	return sizes
}

// ModelView returns what a model is shown of a tool: the RFC 8785 form of its
// name, description and input schema, less any that is absent.
func ModelView(tool record.JSON) string {
	view := record.JSON("{}")
	for _, key := range []string{"name", "description", "inputSchema"} {
		view = view.With(key, tool.Get(key))
	}
	return Canonical(view)
}

// Digest returns "sha256:" and the hash of a value's RFC 8785 form.
//
// A value with duplicate keys has no such form, and clients differ on which of
// the two they show. Both are hashed, in their order, so that neither can change
// unnoticed.
func Digest(value record.JSON) string {
	sum := sha256.Sum256([]byte(Lossless(value)))
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Fingerprint returns the digest of an object that holds the instructions and,
// for each of the [Lists], the sorted digests of its entries. Empty members are left
// out, so a saved tools/list result matches a server that has only tools.
func Fingerprint(catalog *record.Catalog) string {
	summary := record.JSON("{}")
	if catalog.Instructions != "" {
		summary = summary.With("instructions", record.Quote(catalog.Instructions))
	}
	for _, section := range Lists() {
		var digests []record.JSON
		for _, entry := range *catalog.List(section) {
			digests = append(digests, record.Quote(Digest(entry)))
		}
		if slices.Sort(digests); len(digests) > 0 {
			summary = summary.With(string(section), record.ArrayOf(digests...))
		}
	}
	return Digest(summary)
}

// Compact takes the white space out of a catalog's entries, as storing it does,
// so that a rule sees the same text before and after.
func Compact(catalog *record.Catalog) {
	for _, section := range record.Sections() {
		entries := *catalog.List(section)
		for index, entry := range entries {
			entries[index] = entry.Compact()
		}
	}
}
