package lock

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
)

// wrapping is the nesting that a lock adds around a server's values.
const wrapping = 8

// Read reads and checks the lock at path. Every error starts with the path.
func Read(path string, limits limit.Limits) (*Lock, error) {
	file, err := OpenFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	l, err := Decode(file, limits)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return l, nil
}

// OpenFile opens a lock's file, and says what to try if there is none.
func OpenFile(path string) (*os.File, error) {
	file, err := files.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("%w; give the lock's full path, or make one with: mcpwitness lock TARGET -o FILE", err)
	}
	return file, err
}

// Decode reads and checks a lock.
func Decode(source io.Reader, limits limit.Limits) (*Lock, error) {
	limits = limits.OrDefault()
	text, err := files.ReadAll(source, limits.FileBytes)
	if err != nil {
		return nil, err
	}
	if err := limit.CheckDepth(text, limits.Depth+wrapping); err != nil {
		return nil, err
	}
	if err := catalog.CheckLists(record.JSON(text), limits.Tools); err != nil {
		return nil, err
	}
	return Parse(text, limits.FileBytes)
}

// Parse reads a lock from text whose size and depth have been checked. It refuses
// one that says anything but what [Lock.Write] wrote; the layout is free.
func Parse(text string, maxBytes int64) (*Lock, error) {
	if strings.Contains(text, "\n<<<<<<< ") {
		return nil, errors.New("it holds a merge conflict; take either side whole, then run mcpwitness lock again")
	}
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the file is empty")
	}
	if err := files.CheckJSON(text); err != nil {
		return nil, err
	}
	document := record.JSON(text).Compact()
	format := document.Get("format").Text()
	if format == "" {
		return nil, errors.New("it is not a lock; make one with: mcpwitness lock TARGET -o FILE")
	}
	if err := files.CheckFormat(format, Format); err != nil {
		return nil, err
	}
	l := new(Lock)
	if err := files.Unmarshal(text, l, maxBytes); err != nil {
		return nil, err
	}
	if err := l.verify(document); err != nil {
		return nil, fmt.Errorf("the lock was changed after mcpwitness wrote it: %w; restore it from version control, and make changes with mcpwitness lock", err)
	}
	return l, nil
}

// verify holds each item to its digest, so that what a reviewer reads is what the
// proxy enforces, and then the whole to its checksum.
func (l *Lock) verify(document record.JSON) error {
	if slices.ContainsFunc(l.instructions(), func(item Item) bool { return !item.intact() }) {
		return errors.New("the instructions do not match their digest")
	}
	for _, section := range record.Sections() {
		items := *l.list(section)
		for _, item := range items {
			if !item.intact() || item.Name != SubjectOf(section, item.Definition).Name {
				return fmt.Errorf("%q in %s does not match its digest", display.Name(item.Name), section)
			}
		}
		if !slices.IsSortedFunc(items, func(a, b Item) int { return cmp.Compare(a.Name, b.Name) }) {
			return fmt.Errorf("the %s are out of order", section)
		}
	}
	// Comparing with a fresh encoding also catches unknown and repeated keys.
	expected, err := l.encode()
	if err == nil && (limit.CountValues(expected) != limit.CountValues(document) || catalog.Digest(expected) != catalog.Digest(document)) {
		return errors.New("it does not match its checksum")
	}
	return err
}

func (i *Item) intact() bool {
	if i.Redacted {
		return strings.Contains(catalog.Lossless(i.Definition), "[redacted:")
	}
	return i.Digest == catalog.Digest(i.Definition)
}

// encode returns the stored form, whose last member is a checksum of the rest.
func (l *Lock) encode() (record.JSON, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(l); err != nil {
		return "", err
	}
	content := record.JSON(text.String())
	return content.With("checksum", record.Quote(catalog.Digest(content))), nil
}

// Write writes the lock, laid out for review.
func (l *Lock) Write(out io.Writer) error {
	if l.Server.Code != nil || l.Grants != nil || len(l.Restrictions) > 0 ||
		slices.ContainsFunc(l.Tools, func(tool Item) bool { return tool.Used != nil && len(tool.Used.Supplied) > 0 }) {
		l.Format = Format
	}
	document, err := l.encode()
	if err != nil {
		return err
	}
	var text strings.Builder
	layOut(&text, document, 0, false)
	_, err = io.WriteString(out, display.SafeJSON(text.String())+"\n")
	return err
}

// Save replaces the file at path with the lock, atomically.
func (l *Lock) Save(path string) error { return files.Replace(path, 0o666, l.Write) }
