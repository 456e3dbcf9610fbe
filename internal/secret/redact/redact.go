// Package redact removes secrets from text before it reaches disk or screen.
//
// A [Redactor] knows two sorts of secret: values that were registered with it,
// which it also finds encoded, and values that have a credential's shape. Each
// gives way to a named placeholder, so that rules can still see where it went.
package redact

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpwitness/mcpwitness/internal/secret"
	"github.com/mcpwitness/mcpwitness/internal/secret/codec"
	"github.com/mcpwitness/mcpwitness/record"
)

// Redactor replaces secrets with placeholders. It is safe for concurrent use.
type Redactor struct {
	mu         sync.RWMutex
	patterns   patternSet
	short      []shortValue
	registered map[record.Secret]bool
	aliases    []alias // longest first, so that a folder's label beats its parent's

	shapesSeen      sync.Map // of record.Secret
	givenCredential atomic.Bool
}

type alias struct{ value, label string }

// New returns a Redactor that knows only the shapes of credentials.
func New() *Redactor {
	return &Redactor{registered: map[record.Secret]bool{}}
}

// Add registers a value, and the credentials inside it: the token after "Bearer", a
// Basic or URL password, the secret members of a JSON object. One shorter than
// [secret.MinLength] is removed only as a whole word, as shaped, and only if it is no
// plain word or number. A value keeps its first name, unless that was as shaped.
func (r *Redactor) Add(name record.Secret, value string) {
	name.Name = Name(name.Name)
	parts := []string{value}
	// A word that we made up has no parts, and to search it would compile the patterns of its shape.
	if isMadeUp := name.Kind == record.Canary || name.Kind == record.Decoy; !isMadeUp || strings.ContainsAny(value, ": \n") {
		parts = secret.Parts(value)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, part := range parts {
		switch short := (shortValue{part, record.Secret{Kind: record.Shaped, Name: name.Name}}); {
		case secret.IsDefaultPassword(part):
		case len(part) >= secret.MinLength:
			r.patterns.add(name, part)
			r.registered[name] = true
		case short.standsOut() && len(r.short) < mostShort && !slices.Contains(r.short, short):
			r.short, r.registered[short.secret] = append(r.short, short), true
		}
	}
}

// Alias has label written wherever value stands in plain text. It is for what
// is not secret but varies between runs, such as a temporary path.
func (r *Redactor) Alias(value, label string) {
	if value == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.aliases = append(r.aliases, alias{value, label})
	slices.SortStableFunc(r.aliases, func(a, b alias) int { return cmp.Compare(len(b.value), len(a.value)) })
}

// Text returns text without its secrets. It takes time in proportion to the
// text's length, and leaves its own placeholders as they are.
func (r *Redactor) Text(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.text(text)
}

// JSON redacts every string, member name and number. The result is valid if
// value was, and what held no secret keeps its bytes.
func (r *Redactor) JSON(value record.JSON) record.JSON {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.withoutSecretMembers(value.MapText(r.text))
}

// Secrets lists, sorted, what was registered and the shapes found so far.
func (r *Redactor) Secrets() []record.Secret {
	r.mu.RLock()
	defer r.mu.RUnlock()
	secrets := slices.Collect(maps.Keys(r.registered))
	for key := range r.shapesSeen.Range {
		if seen, ok := key.(record.Secret); ok {
			secrets = append(secrets, seen)
		}
	}
	return sortSecrets(secrets)
}

func sortSecrets(secrets []record.Secret) []record.Secret {
	slices.SortFunc(secrets, func(a, b record.Secret) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(secrets)
}

// span is a stretch of text that holds a secret.
type span struct {
	start, end int
	secret     record.Secret
	encoding   string
}

// mostSpans bounds the memory of one search. No honest text holds this many
// secrets; in one that does, the last span takes all the rest.
const mostSpans = 1 << 15

func takeRest(spans []span, text string) []span {
	spans[len(spans)-1].end = len(text)
	return spans
}

func (s span) shaped() bool { return s.secret.Kind == record.Shaped }

func (r *Redactor) text(text string) string {
	if spans := r.find(text, 0); len(spans) > 0 {
		text = r.replace(text, spans)
	}
	for _, alias := range r.aliases {
		text = strings.ReplaceAll(text, alias.value, alias.label)
	}
	return text
}

// replace removes everything that the spans cover. A span inside another gets
// no placeholder, unless that would hide a registered secret behind a shape.
func (r *Redactor) replace(text string, spans []span) string {
	slices.SortStableFunc(spans, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end))
	})
	var out strings.Builder
	out.Grow(len(text))
	removedTo, namedTo := 0, 0
	for _, found := range r.outsidePlaceholders(text, spans) {
		if found.end <= namedTo || found.shaped() && (found.end <= removedTo || isIDInHost(text, found)) {
			continue
		}
		if found.shaped() {
			r.shapesSeen.LoadOrStore(found.secret, true)
		} else {
			namedTo = found.end
		}
		out.WriteString(text[removedTo:max(removedTo, found.start)])
		out.WriteString(found.secret.Placeholder(found.encoding))
		removedTo = max(removedTo, found.end)
	}
	out.WriteString(text[removedTo:])
	return out.String()
}

// isIDInHost reports whether a span is a project's id in a host name, which rules need whole.
func isIDInHost(text string, found span) bool {
	return strings.HasPrefix(text[found.end:], ".") && secret.NamesIdentifier(found.secret.Name) &&
		hostChars.RunEnd(text, found.end) > found.end+len(".ab")
}

var hostChars = codec.NewCharset(codec.Lower + codec.Digits + ".-")

// withoutSecretMembers removes the strings that only their member's name gives away.
func (r *Redactor) withoutSecretMembers(value record.JSON) record.JSON {
	var spans []span
	for token := range secret.Members(string(value)) {
		spans = append(spans, shapedSpan(token))
	}
	if spans == nil {
		return value
	}
	return record.JSON(r.replace(string(value), spans))
}

// outsidePlaceholders drops the sorted spans that lie inside a placeholder, as
// the password "redacted" would. Only one that r could have written counts:
// otherwise a server could carry a secret to disk by dressing it as one.
func (r *Redactor) outsidePlaceholders(text string, spans []span) []span {
	kept, next := spans[:0], 0
	for seen := range record.Sightings(text) {
		if !r.couldWrite(seen) {
			continue
		}
		for ; next < len(spans) && spans[next].start < seen.End; next++ {
			if spans[next].start < seen.Start || spans[next].end > seen.End {
				kept = append(kept, spans[next])
			}
		}
	}
	return append(kept, spans[next:]...)
}

func (r *Redactor) couldWrite(seen record.Sighting) bool {
	known := r.registered[seen.Secret] || seen.Kind == record.Shaped && secret.IsShape(seen.Name)
	return known && codec.IsName(seen.Encoding)
}

var nameChars = codec.NewCharset(codec.Base62 + "_-./~#")

// Name returns a name as a placeholder has it. It cannot break that placeholder, or
// the JSON or the shell command that holds the placeholder.
func Name(name string) string {
	const longest = 120
	clean := []byte(name[:min(len(name), longest)])
	for i, c := range clean {
		if !nameChars.Has(c) {
			clean[i] = '_'
		}
	}
	return cmp.Or(string(clean), "secret")
}
