package upstream

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/secret"
	"github.com/mcpwitness/mcpwitness/record"
)

const (
	filler = "example"
	// credential stands for every token. No rule takes it for a secret.
	credential = "placeholder-token"
)

// What members are commonly called, by their last word.
const (
	errorWords   toolname.Vocabulary = "error errors err errmsg errcode errno exception fault failure failures warning warnings"
	pagingWords  toolname.Vocabulary = "next cursor continuation continue more after marker scroll"
	stateWords   toolname.Vocabulary = "status state"
	timeWords    toolname.Vocabulary = "at time timestamp datetime created updated modified published since until expiry expiration expires"
	linkWords    toolname.Vocabulary = "url urls uri href link self website homepage endpoint permalink download"
	listWords    toolname.Vocabulary = "list array children people history"
	objectWords  toolname.Vocabulary = "data result response payload meta metadata info pagination paging user owner author creator assignee account profile properties attributes fields config settings options details stats statistics usage links headers"
	booleanWords toolname.Vocabulary = "ok success successful succeeded enabled disabled active valid verified private public archived deleted locked draft done completed ready finished truncated exists"
	numberWords  toolname.Vocabulary = "count total size length number num amount price score rank rating index page pages limit offset duration width height " +
		"lat latitude lon lng longitude temperature temp age year percent percentage rate ratio quantity tokens bytes seconds ms in port code"
)

// isError reports whether a member says that a request failed.
func isError(name string) bool { return errorWords.HasAny(toolname.Words(name)) }

// isPaging reports whether a member says that there is another page.
func isPaging(name string) bool {
	words := toolname.Words(name)
	return pagingWords.HasAny(words) || slices.Contains(words, "page") && slices.Contains(words, "token")
}

func isAffirmative(name string) bool {
	const words toolname.Vocabulary = "ok success successful succeeded valid verified active enabled done complete completed ready finished last exists authenticated available healthy"
	return words.HasLast(toolname.Words(name))
}

func isPlural(word string) bool {
	return len(word) > 2 && strings.HasSuffix(word, "s") && !slices.Contains([]string{"ss", "us", "is"}, word[len(word)-2:])
}

// takesMarker leaves out the strings that steer the code, and those that the service
// alone writes.
func takesMarker(name string) bool {
	words := toolname.Words(name)
	return !(stateWords + " " + timeWords + " date type kind typename token").HasLast(words) && !isPaging(name)
}

// kindFor guesses a member's kind from its name.
func kindFor(name string) record.Kind {
	words := toolname.Words(name)
	switch {
	case len(words) == 0:
		return record.String
	case len(words) > 1 && toolname.Vocabulary("is has can should allow").Has(words[0]), booleanWords.HasLast(words):
		return record.Boolean
	case (isError(name) || isPaging(name)) && !isPlural(words[len(words)-1]):
		return record.Null
	case objectWords.HasLast(words):
		return record.Object
	case numberWords.HasLast(words), toolname.Vocabulary("num total").Has(words[0]):
		return record.Number
	case isPlural(words[len(words)-1]) && !timeWords.HasLast(words), listWords.HasLast(words):
		return record.Array
	}
	return record.String
}

// named returns a member of the kind that its name suggests.
func named(name string) *shape { return ofKind(name, kindFor(name)) }

// ofKind returns a plausible member of a kind. A list has one element.
func ofKind(name string, kind record.Kind) *shape {
	switch {
	case kind == record.Absent:
		return named(name)
	case kind != record.Array || isError(name):
		return &shape{kind: kind, name: name}
	case toolname.Vocabulary("ids urls names tags keys keywords scopes paths lines").HasLast(toolname.Words(name)):
		return list(name, ofKind(name, record.String))
	}
	return list(name, object(name, named("id"), named("name")))
}

func numberFor(name string) record.JSON {
	words := toolname.Words(name)
	switch {
	case isError(name), isPaging(name), toolname.Vocabulary("code offset ret rc start").HasAny(words):
		return "0"
	case stateWords.HasLast(words):
		return "200"
	case slices.Equal(words, []string{"expires", "in"}):
		return "3600"
	case toolname.Vocabulary("exp expires expiry expiration").HasAny(words):
		return "4102444800" // in 2100
	case timeWords.HasLast(words):
		return "1705320000"
	case slices.Contains(words, "year"):
		return "2024"
	case toolname.Vocabulary("limit max per").HasAny(words):
		return "100" // more than a page holds, so it is the last
	}
	return "1"
}

// text returns a plausible string for a member.
func (w writer) text(name string) string {
	words := toolname.Words(name)
	for _, custom := range []struct {
		fits bool
		text string
	}{
		{isError(name) || isPaging(name), ""},
		{name == "id", cmp.Or(w.id, "1")},
		{linkWords.HasLast(words), w.origin + "/" + filler},
		{toolname.Vocabulary("host hostname domain server").HasLast(words), w.host},
		{toolname.Vocabulary("expires expiry expiration").HasAny(words), "2100-01-01T00:00:00Z"},
		{timeWords.HasLast(words), "2024-01-15T12:00:00Z"},
		{toolname.Vocabulary("date day").HasLast(words), "2024-01-15"},
		{toolname.Vocabulary("uuid guid").HasLast(words), "00000000-0000-4000-8000-000000000001"},
		{(numberWords + " id ids ts").HasLast(words), "1"},
		{secret.IsName(name), credential},
		{stateWords.HasLast(words), "completed"},
		{toolname.Vocabulary("email mail").HasLast(words), "user@example.com"},
		{toolname.Vocabulary("version").HasLast(words), "1.0.0"},
		{toolname.Vocabulary("filename file").HasLast(words), filler + ".txt"},
	} {
		if custom.fits {
			return custom.text
		}
	}
	return filler
}

// endPaging makes an answer the last page.
func (s *shape) endPaging() {
	for _, inner := range s.all() {
		switch {
		case !isPaging(inner.name):
		case inner.kind == record.Boolean:
			inner.value = "false"
		case inner.kind != record.Array:
			*inner = shape{kind: record.Null, name: inner.name}
		}
	}
}
