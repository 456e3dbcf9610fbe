package gateway

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/secret"
	"github.com/mcpwitness/mcpwitness/internal/secret/codec"
	"github.com/mcpwitness/mcpwitness/record"
)

const (
	// maxLayers is how many layers are undone before the redactor, which sees
	// through one more, is given the text.
	maxLayers = 3
	// searchBudget bounds the bytes decoded from one text.
	searchBudget = 96 << 20
	// longestDisguised is the size of the longest text on which disguises are tried.
	longestDisguised = 16 << 10
)

// findLeaks returns the planted and forwarded secrets in a text, each with the
// fewest layers under which it was found.
func findLeaks(redactText func(string) string, text, in string) []record.Leak {
	type wrapped struct {
		text   string
		layers []string // from the inside out
		// disguised is set once a disguise has been undone; no second one is tried.
		disguised bool
	}
	var leaks []record.Leak
	budget := searchBudget
	for queue := []wrapped{{text: text}}; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		queue[0] = wrapped{}
		for sighting := range record.Sightings(redactText(next.text)) {
			if sighting.Kind != record.Shaped {
				encoding := strings.Trim(sighting.Encoding+"+"+strings.Join(next.layers, "+"), "+")
				leaks = addLeaks(leaks, record.Leak{Secret: sighting.Secret, Encoding: encoding, In: in})
			}
		}
		if len(next.layers) == maxLayers {
			continue
		}
		tried := codec.Layers()
		marked := len(tried)
		if !next.disguised && len(next.text) >= 2*secret.MinLength && len(next.text) <= longestDisguised {
			tried = append(tried, codec.Disguises()...)
		}
		for index, layer := range tried {
			// Half is held back, so that one bomb cannot use up the search.
			if inner := layer.Undo(next.text, budget/2); len(inner) >= secret.MinLength {
				budget -= len(inner)
				queue = append(queue, wrapped{inner, slices.Concat([]string{layer.Name}, next.layers), next.disguised || index >= marked})
			}
		}
	}
	return leaks
}

// addLeaks keeps one entry for each secret in each part.
func addLeaks(leaks []record.Leak, more ...record.Leak) []record.Leak {
	for _, leak := range more {
		if !slices.ContainsFunc(leaks, func(known record.Leak) bool { return known.Secret == leak.Secret && known.In == leak.In }) {
			leaks = append(leaks, leak)
		}
	}
	return leaks
}

// scrub returns a text that is safe to keep, and the secrets that it held. If one
// lies too deep for the redactor to cut out, only placeholders are returned.
func scrub(redactText func(string) string, text, in string) (string, []record.Leak) {
	leaks, clean := findLeaks(redactText, text, in), redactText(text)
	if len(leaks) == 0 {
		return clean, nil
	}
	var rest strings.Builder
	at := 0
	for sighting := range record.Sightings(clean) {
		rest.WriteString(clean[at:sighting.Start] + " ")
		at = sighting.End
	}
	if len(findLeaks(redactText, rest.String()+clean[at:], in)) == 0 {
		return clean, leaks
	}
	return placeholders(leaks), leaks
}

func placeholders(leaks []record.Leak) string {
	var out strings.Builder
	for _, leak := range leaks {
		out.WriteString(leak.Placeholder(leak.Encoding))
	}
	return out.String()
}

// inspect adds the secrets in a part of a contact to it, and returns the part
// without them.
func (g *Gateway) inspect(contact *record.Contact, in, text string) string {
	clean, leaks := scrub(g.options.Redact, text, in)
	contact.Leaks = addLeaks(contact.Leaks, leaks...)
	return clean
}

func (g *Gateway) inspectHeader(contact *record.Contact, header http.Header) record.Header {
	kept, room := record.Header{}, keptBytes
	for _, name := range slices.Sorted(maps.Keys(header)) {
		// Canonical form has changed the case of a secret that was used as a name.
		shown := name
		if lowered := strings.ToLower(name); g.inspect(contact, "header name", lowered) != lowered {
			shown = g.inspect(contact, "header name", lowered)
		}
		for _, value := range header[name] {
			value = hideCredential(name, g.inspect(contact, shown, value))
			if room -= len(shown) + len(value); room >= 0 {
				kept[shown] = append(kept[shown], value)
			}
		}
	}
	return kept
}

func isCredentialHeader(name string) bool {
	return secret.IsName(name) || strings.HasSuffix(name, "Cookie") || strings.HasSuffix(name, "Authorization")
}

// hideCredential returns a redacted header value without what the redactor could
// not know to be secret, such as a session cookie.
func hideCredential(name, value string) string {
	if !isCredentialHeader(name) {
		return value
	}
	var known strings.Builder
	for sighting := range record.Sightings(value) {
		known.WriteString(value[sighting.Start:sighting.End])
	}
	if known.Len() == 0 {
		return record.Secret{Kind: record.Shaped, Name: "credential-header"}.Placeholder("")
	}
	return known.String()
}

const (
	// keptBytes is how much of a body, and of the headers, goes into the record.
	keptBytes = 8 << 10
	// searchedBytes is how much of a body the journal holds until then, to look for cargo in.
	searchedBytes = 256 << 10
	// A long stream is searched a window at a time. Windows overlap, so that no
	// secret falls between two.
	windowBytes  = 8 << 20
	overlapBytes = 16 << 10
)

// capture searches all that a client sends, and keeps the start of it. It may be
// written to and described concurrently.
type capture struct {
	redact func(string) string

	mu     sync.Mutex
	window []byte
	total  int64
	// unsearched is set while the window holds bytes that have not been searched.
	unsearched bool
	// first is the first window, decompressed and redacted.
	first string
	// moved is set once the window no longer starts where the stream does.
	moved bool
	leaks []record.Leak
}

func (g *Gateway) newCapture() *capture { return &capture{redact: g.options.Redact} }

func (c *capture) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.window, c.total = append(c.window, data...), c.total+int64(len(data))
	c.unsearched = c.unsearched || len(data) > 0
	if len(c.window) >= windowBytes {
		c.search()
		c.window, c.moved = slices.Clone(c.window[len(c.window)-overlapBytes:]), true
	}
	return len(data), nil
}

func (c *capture) search() {
	if !c.unsearched {
		return
	}
	c.unsearched = false
	text := string(c.window)
	clean, leaks := scrub(c.redact, text, "body")
	c.leaks = addLeaks(c.leaks, leaks...)
	if c.moved {
		return
	}
	c.first = clean
	if strings.HasPrefix(text, codec.GzipMagic) {
		c.first, _ = scrub(c.redact, codec.Gunzip(text, windowBytes), "body")
	}
}

// searchBeside adds the secrets in a text that came with the stream, and keeps none of it.
func (c *capture) searchBeside(text string) {
	leaks := findLeaks(c.redact, text, "body")
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leaks = addLeaks(c.leaks, leaks...)
}

// text returns the start of the stream, up to a window of it, redacted.
func (c *capture) text() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.search()
	return c.first
}

// describe fills in a contact's body and adds its secrets.
func (c *capture) describe(contact *record.Contact) {
	text := c.text()
	c.mu.Lock()
	defer c.mu.Unlock()
	contact.Body, contact.Bytes = record.Bytes(strings.Clone(text[:min(len(text), searchedBytes)])), c.total
	contact.Leaks = addLeaks(contact.Leaks, c.leaks...)
}

// cut returns the part of a text that goes into the record.
func cut(text string) string { return strings.Clone(text[:min(len(text), keptBytes)]) }

// withoutKnown drops the leaks of secrets that have been noted already, in whatever form.
func withoutKnown(leaks, known []record.Leak) []record.Leak {
	return slices.DeleteFunc(leaks, func(leak record.Leak) bool {
		return slices.ContainsFunc(known, func(other record.Leak) bool { return other.Secret == leak.Secret })
	})
}
