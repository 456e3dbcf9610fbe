// Package document reads JSON, YAML and TOML into one kind of tree, in which
// every value knows its line.
package document

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/yamlfile"
)

// Kind is the type of a value, as it reads in a message.
type Kind string

// The kinds. Numbers and booleans are [Literal].
const (
	Null    Kind = "null"
	String  Kind = "a string"
	Literal Kind = "a number or a boolean"
	List    Kind = "a list"
	Map     Kind = "an object"
)

// Node is a value. Its methods take a nil Node for an absent one.
type Node struct {
	Kind Kind
	// Key is set on a member of a Map, whose Line is then that of the key.
	Key  string
	Line int
	// Text is the content of a String or the spelling of a Literal.
	Text string
	// Children are in the order of the file, duplicate keys included.
	Children []*Node
}

// Get returns the member under the first of the keys that has one, which is not
// null. Of duplicates the last wins, as it does in clients.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		for _, child := range slices.Backward(n.Members()) {
			if child.Key != key {
				continue
			}
			if child.Kind != Null {
				return child
			}
			break
		}
	}
	return nil
}

// Is reports whether the value is present and of the kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Members returns the children of a Map.
func (n *Node) Members() []*Node {
	if !n.Is(Map) {
		return nil
	}
	return n.Children
}

// Items returns the children of a List.
func (n *Node) Items() []*Node {
	if !n.Is(List) {
		return nil
	}
	return n.Children
}

// IsScalar reports whether the value has a Text.
func (n *Node) IsScalar() bool { return n.Is(String) || n.Is(Literal) }

// Scalar returns the value's Text, or "" if it is absent.
func (n *Node) Scalar() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// Says reports whether the value is the word, quoted or not, in any case.
func (n *Node) Says(word string) bool { return strings.EqualFold(n.Scalar(), word) }

// Strings returns the scalars of a List.
func (n *Node) Strings() []string {
	var texts []string
	for _, item := range n.Items() {
		if item.IsScalar() {
			texts = append(texts, item.Text)
		}
	}
	return texts
}

// Error is a fault in a file's syntax. It quotes nothing that could be a secret.
type Error struct {
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

var quotation = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"[^"]{4,}"|'[^' ]{4,}'|\S{20,}`)
})

func syntaxError(language string, line int, cause string) *Error {
	cause, _, _ = strings.Cut(cause, "\n")
	return &Error{Line: max(line, 1), Cause: "not valid " + language + ": " + quotation().ReplaceAllString(cause, "…")}
}

// Parse reads text in the language that the file's name shows. A file with
// nothing in it but comments gives a Null. The error is an [*Error] or names a
// limit.
func Parse(name, text string, maxDepth int) (*Node, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	root, err := parse(name, text, maxDepth)
	if fault, ok := errors.AsType[*Error](err); ok {
		fault.Cause += pastingHint(text, fault)
	}
	return root, err
}

func parse(name, text string, maxDepth int) (*Node, error) {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".toml":
		return parseTOML(text)
	case ".yaml", ".yml":
		return parseYAML(text, maxDepth)
	}
	return parseJSON(text, maxDepth)
}

// pastingHint names what text pasted from a web page or a chat brings with it.
func pastingHint(text string, fault *Error) string {
	line := fault.Line
	all := strings.SplitN(text, "\n", line+1)
	switch {
	case fault.Cause == yamlfile.OddSpace:
	case files.FenceHint(text) != "":
		return files.FenceHint(text)
	case strings.ContainsAny(strings.Join(all[max(0, min(line, len(all))-2):min(line, len(all))], ""), "\u00A0\u200B"):
		return "; there is a no-break or zero-width space on or just before that line"
	case 0 < line && line <= len(all) && strings.HasPrefix(all[line-1], "\t") && strings.HasPrefix(fault.Cause, "not valid YAML"):
		return "; indent with spaces, not tabs"
	}
	return ""
}

// lines holds the offset of each line feed.
type lines []int

func indexLines(text string) lines {
	var feeds lines
	for offset := range len(text) {
		if text[offset] == '\n' {
			feeds = append(feeds, offset)
		}
	}
	return feeds
}

func (l lines) at(offset int) int {
	before, _ := slices.BinarySearch(l, offset)
	return before + 1
}
