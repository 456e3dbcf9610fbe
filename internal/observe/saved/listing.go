package saved

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
)

// listing gathers a catalog from the values in a file.
type listing struct {
	record *record.Record
	quota  *catalog.Quota
	// mostValues bounds the tools and pages at the top of the file.
	mostValues int
	// listed is set once something shaped like a list has been seen.
	listed bool
	// seen holds the parts of a catalog that the file speaks of.
	seen map[record.Section]bool
	// continues is set while the last page of tools names a next one.
	continues bool
}

func (l *listing) add(value outline) error {
	// Read as a listing, a lock's entries would be taken for tools.
	if format := value.format.Text(); strings.HasPrefix(format, "mcpwitness.") {
		return fmt.Errorf("something has been added to this %.40q file, such as a comment; restore it as mcpwitness wrote it", format)
	}
	if value.looksLikeTool() {
		return l.addEntry(record.Tools, value.whole)
	}
	if value.whole.Kind() == record.Array {
		return l.addArray(value.whole)
	}
	return l.addResult(value.unwrapped())
}

// addArray reads an array of tools, or of the results that hold them.
func (l *listing) addArray(array record.JSON) error {
	if array.Len() > l.mostValues {
		return errTooManyValues
	}
	ofTools := false
	for _, element := range array.Elements() {
		one := outlineOf(element)
		if ofTools = one.name.Exists() && one.lists[record.Tools].Kind() != record.Array || one.looksLikeTool(); ofTools {
			break
		}
	}
	l.listed = l.listed || array.Len() == 0
	for _, element := range array.Elements() {
		var err error
		if ofTools {
			err = l.addEntry(record.Tools, element)
		} else {
			err = l.addResult(outlineOf(element).unwrapped())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *listing) addResult(result outline) error {
	for _, section := range record.Sections() {
		if result.lists[section].Kind() == record.Array {
			l.listed, l.seen[section] = true, result.nextCursor.Text() == ""
		}
		for entry := range result.entries(section) {
			if err := l.addEntry(section, entry); err != nil {
				return err
			}
		}
	}
	if result.lists[record.Tools].Exists() {
		l.continues = result.nextCursor.Text() != ""
	}
	rec := l.record
	rec.Instructions = cmp.Or(strings.ToValidUTF8(result.instructions.Text(), "\uFFFD"), rec.Instructions)
	if info := result.serverInfo; info.Exists() {
		l.seen[record.Instructions] = true
		rec.Server = record.Server{
			Name:         info.Get("name").Text(),
			Version:      info.Get("version").Text(),
			Revision:     record.Revision(result.whole.Get("protocolVersion").Text()),
			Capabilities: result.whole.Get("capabilities").Compact(),
			Info:         info.Compact(),
		}
	}
	return nil
}

func (l *listing) addEntry(section record.Section, entry record.JSON) error {
	if err := l.quota.Take(section, entry); err != nil {
		return err
	}
	entries := l.record.List(section)
	*entries, l.listed = append(*entries, entry), true
	return nil
}

// finish returns the record, or says what the file's first value was instead.
func (l *listing) finish(first record.JSON) (*record.Record, error) {
	if l.continues {
		l.record.Gaps = append(l.record.Gaps, record.Gap{Family: record.FamilyDesc, Reason: "the file ends with a nextCursor, so later pages of tools are not in it"})
	}
	l.seen[record.Tools] = !l.continues && (l.seen[record.Tools] || len(l.record.Tools) > 0 || first.Kind() == record.Array)
	l.seen[record.Instructions] = l.seen[record.Instructions] || l.record.Instructions != ""
	for _, section := range catalog.Parts() {
		if !l.seen[section] {
			l.record.Partial = append(l.record.Partial, section)
		}
	}
	if l.listed || l.record.Instructions != "" {
		return l.record, nil
	}
	switch tools := cmp.Or(first.Get("result", "tools"), first.Get("tools")); {
	case first.Get("error").Exists():
		return nil, fmt.Errorf("it holds JSON-RPC error %.20s, not a list of tools", first.Get("error", "code"))
	case first.Get("mcpServers").Exists() || first.Get("servers").Exists():
		return nil, errors.New("it is a client's configuration, not a list of tools; use --config FILE --server NAME, or mcpwitness scan FILE")
	case strings.HasPrefix(first.At("/0/format").Text(), "mcpwitness.capture/"):
		return nil, errors.New("it is a capture that was saved as one JSON array; put each element on a line of its own, as jq -c '.[]' does")
	case tools.Exists():
		return nil, fmt.Errorf(`its "tools" is a JSON %s, not an array`, tools.Kind())
	}
	return nil, errors.New(`it holds no tools; expected {"tools": […]}, a JSON-RPC response with that result, or an array of tools`)
}
