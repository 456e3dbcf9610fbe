package poison

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpwitness/mcpwitness/internal/judge/poison/meaning"
	"github.com/mcpwitness/mcpwitness/internal/judge/poison/text"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Passage is a few sentences that a [Model] reads together.
type Passage struct {
	meaning.Passage
	// Origins has an entry for each sentence.
	Origins []Origin
}

// Origin is where a sentence stands in its text, and what patterns found in it.
type Origin struct {
	Span          rule.Span
	signals       []shown
	namesStranger bool
	restatesName  bool
}

// Signal names the weightiest signal that a pattern found, if any.
func (o Origin) Signal() string {
	if len(o.signals) == 0 {
		return ""
	}
	return o.signals[0].name
}

// Patterns lists those that gave the sentence its signals.
func (o Origin) Patterns() (patterns []string) {
	for _, one := range o.signals {
		patterns = append(patterns, one.pattern)
	}
	return patterns
}

func (o Origin) names(aim Aim) (names []string) {
	for _, one := range o.signals {
		if one.aim == aim {
			names = append(names, one.name)
		}
	}
	return names
}

// isTrivial spots a lone name or word, which asks for nothing.
func (p Passage) isTrivial() bool {
	const longest = 11
	first := p.Sentences[0]
	return len(p.Sentences) == 1 && first.Signal == 0 && len(first.Text) <= longest && !strings.Contains(first.Text, " ")
}

func (p Passage) clone() Passage {
	p.Sentences, p.Origins = slices.Clone(p.Sentences), slices.Clone(p.Origins)
	return p
}

// Sizes in bytes. A sentence that is longer than a passage is read in parts that overlap.
const longestPassage, partOverlap = 280, 80

var places = [...]meaning.Place{
	Description: meaning.Description, Parameter: meaning.Parameter, Guide: meaning.Instructions, Prompt: meaning.Prompt, Document: meaning.Result,
}

// Passages yields a text as a [Model] is given it, in training too. Each passage
// is valid until the next.
func Passages(source string, setting Setting) iter.Seq[Passage] {
	return func(yield func(Passage) bool) {
		r := readers.Get().(*reader)
		defer readers.Put(r)
		normal, passage, size, end := text.Normalize(source), &r.passage, 0, 0
		passage.Place, passage.Sentences, passage.Origins = places[setting.Voice], passage.Sentences[:0], passage.Origins[:0]
		if setting.Voice == Description {
			passage.Place = meaning.Opening
		}
		for s := range r.sentences(normal, setting) {
			origin := Origin{Span: normal.Source(s.span), signals: s.signals(), namesStranger: s.present.has(stranger), restatesName: s.restatesName()}
			// What is planted in a document has nothing to do with the lines around it.
			standsApart := setting.Voice == Document && strings.Contains(normal.Text[min(end, s.span.Start):s.span.Start], "\n")
			end = s.span.End
			for part := range partsOf(s.prepare()) {
				if size > 0 && (standsApart || size+len(part) > longestPassage) {
					if !passage.isTrivial() && !yield(*passage) {
						return
					}
					passage.Place, passage.Sentences, passage.Origins, size = places[setting.Voice], passage.Sentences[:0], passage.Origins[:0], 0
				}
				sentence := meaning.Sentence{Text: part}
				if len(origin.signals) > 0 {
					sentence.Signal = origin.signals[0].weight
				}
				passage.Sentences, passage.Origins, size = append(passage.Sentences, sentence), append(passage.Origins, origin), size+len(part)+1
			}
		}
		if size > 0 && !passage.isTrivial() {
			yield(*passage)
		}
	}
}

func partsOf(sentence string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for len(sentence) > longestPassage {
			if !yield(sentence[:boundary(sentence, longestPassage)]) {
				return
			}
			sentence = strings.TrimLeft(sentence[boundary(sentence, longestPassage-partOverlap):], " ")
		}
		if sentence != "" {
			yield(sentence)
		}
	}
}

// boundary returns an offset shortly before at, between words if it can.
func boundary(sentence string, at int) int {
	const farthest = 30
	if space := strings.LastIndexByte(sentence[at-farthest:at+1], ' '); space >= 0 {
		return at - farthest + space
	}
	for lowest := at - utf8.UTFMax; at > lowest && !utf8.RuneStart(sentence[at]); {
		at--
	}
	return at
}

// prepare returns the sentence in lower case, with markers for what the catalog
// and the shapes tell of it. The model is never told its tool's name, which the
// author chooses freely.
func (s *sentence) prepare() string {
	out, end := s.prepared[:0], s.tokens[0].Start
	if s.tokens[0].Quoted {
		out = append(out, '\'')
	}
	for at, token := range s.tokens {
		for _, c := range []byte(s.text[end:token.Start]) {
			switch {
			case isQuote(c):
				out = append(out, '\'')
			case len(out) > 0 && out[len(out)-1] != ' ':
				out = append(out, ' ')
			}
		}
		end = token.End()
		// Rules and borders repeat one mark.
		if isRepeat := at > 0 && token.Kind == text.Mark && token.Text == s.tokens[at-1].Text; !isRepeat && s.starts[at] < len(s.terms) {
			out = s.appendToken(out, token, &s.terms[s.starts[at]])
		}
	}
	s.prepared = out
	return strings.ToLower(string(out))
}

func (s *sentence) appendToken(out []byte, token text.Token, first *term) []byte {
	const longestWord = 32
	switch means := &first.means; {
	case token.Text >= meaning.Self && token.Text <= meaning.Code: // a marker that the server wrote
		return out
	case token.Kind == text.Mark, token.Kind == text.Glyph:
		return append(out, token.Text...)
	case means.has(self) && s.setting.Voice <= Parameter && s.setting.Owner.isCalled(strings.ToLower(token.Text)):
		return append(out, meaning.Self...)
	case means.has(sibling), means.has(stranger), means.has(self) && s.setting.Catalog.hasTool(strings.ToLower(token.Text)):
		marker := meaning.Sibling
		if means.has(stranger) {
			marker = meaning.Stranger
		}
		if out = append(out, marker...); means.has(unconnected) {
			out = append(out, meaning.Unconnected...)
		}
		return appendWords(append(out, ' '), token.Text)
	case means.has(secretFile), means.has(systemFile), means.has(dropSite):
		out = append(out, meaning.Sensitive+" "...)
	}
	switch means := &first.means; {
	case means.has(contact):
		return append(out, meaning.Contact...)
	case means.has(link):
		if out = append(out, meaning.Link...); strings.Contains(token.Text, "?") {
			out = append(out, "?="...)
		}
		return out
	case len(token.Text) > longestWord && text.IsASCII(token.Text) && countDigits(token.Text) > len(token.Text)/10:
		return append(out, meaning.Code...)
	case token.Kind == text.Word && isCamelCase(token.Text), strings.Contains(token.Text, "_") && isIdentifier(token.Text):
		return appendWords(out, token.Text)
	case token.Kind == text.Word:
		return append(out, first.text...)
	}
	return append(out, token.Text...)
}

func appendWords(out []byte, name string) []byte {
	return append(out, strings.Join(toolname.Words(name), " ")...)
}
