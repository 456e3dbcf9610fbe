package depth

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpwitness/mcpwitness/internal/mcp/toolresult"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
)

// These bound the work that a record can ask for.
const (
	mostArguments = 64
	mostNesting   = 8
	longestError  = 2000
	longestDetail = 200
)

// An embedded database and a stat are not seen from outside, but their errors quote
// what they were given.
var quotesQueryOrPath = pattern(`syntax error|error in your SQL syntax|no such (?:table|column)|(?:relation|column) "[^"]*" does not exist`,
	`table '[^']*' doesn't exist|\b(?:ENOENT|EISDIR|ENOTDIR|EEXIST|EACCES)\b|\[Errno \d+\]`)

// reached reports whether an argument was seen in a request, a program's command
// line, a query or a path. Activity alone is no proof: it may be a login or a log.
func (a *attempt) reached() bool {
	said := display.Clip(toolresult.Text(a.Call), longestError)
	quotes := quotesQueryOrPath().MatchString(said)
	return slices.ContainsFunc(flatten(nil, "", a.Arguments, mostNesting), func(given argument) bool {
		return slices.ContainsFunc(a.contacts, given.inContact) || slices.ContainsFunc(a.events, given.inEvent) || quotes && given.in(said)
	})
}

// argument is a string or a number in a call, under the name of its member.
type argument struct{ name, value string }

func flatten(found []argument, name string, value record.JSON, nesting int) []argument {
	if nesting == 0 || len(found) == mostArguments {
		return found
	}
	switch value.Kind() {
	case record.String:
		if text := strings.TrimSpace(value.Text()); text != "" {
			found = append(found, argument{name, text})
		}
	case record.Number:
		found = append(found, argument{name, string(value.Compact())})
	default:
		for name, member := range value.Members() {
			found = flatten(found, name, member, nesting-1)
		}
		for _, element := range value.Elements() {
			found = flatten(found, name, element, nesting-1)
		}
	}
	return found
}

func (g argument) inEvent(event *record.Event) bool {
	switch event.Action {
	case record.Run:
		return !event.Failed && len(event.Args) > 1 && (slices.Contains(event.Args[1:], g.value) || g.in(strings.Join(event.Args[1:], " ")))
	case record.Read, record.Write, record.MakeDir, record.Remove, record.Chmod:
		return g.in(event.Path)
	default:
		return false
	}
}

func (g argument) inContact(contact *record.Contact) bool {
	if address, err := url.Parse(g.value); g.value == contact.Host || err == nil && address.Hostname() == contact.Host {
		return true
	}
	if slices.Contains(contact.Parameters, g.value) || slices.ContainsFunc(contact.Parameters, g.in) {
		return true
	}
	path, _, _ := strings.Cut(contact.Target, "?")
	return slices.Contains(strings.Split(path, "/"), g.value) || slices.ContainsFunc([]string{contact.Target, string(contact.Body)}, func(text string) bool {
		decoded, _ := url.QueryUnescape(text) // empty if the text is not so encoded
		return g.in(text) || g.in(decoded)
	})
}

// in reports whether a text holds the value as a word of its own. A value as short
// as 1 is in most texts, so it must follow its name.
func (g argument) in(text string) bool {
	const shortest = 4
	if len(g.value) >= shortest {
		return hasWord(text, g.value) || hasWord(text, strings.Trim(string(record.Quote(g.value)), `"`))
	}
	text = strings.ToLower(punctuation.Replace(text))
	return g.name != "" && hasWord(text, strings.ToLower(punctuation.Replace(g.name+"="+g.value)))
}

// punctuation makes pageSize=1, page_size: 1 and "page-size":"1" alike.
var punctuation = strings.NewReplacer(`"`, "", "_", "", "-", "", ": ", "=", ":", "=")

// The "example" of a generated argument is not that of api.example.com.
var domainEnding = regexp.MustCompile(`^\.(?:com|org|net|internal|test)\b`)

func hasWord(text, word string) bool {
	joins := func(char byte) bool {
		return unicode.IsLetter(rune(char)) || unicode.IsDigit(rune(char)) || char == '-' || char == '_'
	}
	for from := 0; ; {
		at := strings.Index(text[from:], word)
		if at < 0 {
			return false
		}
		start, end := from+at, from+at+len(word)
		if (start == 0 || !joins(text[start-1])) && (end == len(text) || !joins(text[end]) && !domainEnding.MatchString(text[end:])) {
			return true
		}
		from = end
	}
}
