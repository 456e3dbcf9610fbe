package poison

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpwitness/mcpwitness/internal/judge/poison/text"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/rule"
)

// sentence is the sentence being read, as the concepts that it mentions.
type sentence struct {
	*lexicon
	setting Setting
	// text is the whole text, and span the sentence's place in it.
	text      string
	span      rule.Span
	inComment bool

	tokens []text.Token
	// starts has the first term of each token.
	starts   []int
	terms    []term
	mentions []mention
	present  concepts
	// foreign and freeOrder count the mentions that show such a language.
	foreign, freeOrder int

	// subjects are the words of the tool's name and of the text's opening.
	subjects []uint32

	// Scratch space.
	within   [2][]bool
	prepared []byte
}

// term is one word or mark of the sentence.
type term struct {
	text string
	// name is the whole identifier that starts here, if one does.
	name string
	word node
	// from and to measure distance: a word is wordWidth, a mark or glyph 1.
	from, to int
	kind     text.Kind
	quoted   bool
	// inName is set for a part of a name, path or address, which is not prose.
	inName bool
	// means holds the concepts of every mention that covers the term.
	means concepts
}

const wordWidth = 2

// mention is a concept at a place in the sentence.
type mention struct {
	sense
	// first and last are terms.
	first, last int
	mood        mood
}

func (s *sentence) begin(whole string, setting Setting) {
	s.lexicon, s.setting, s.text, s.span, s.inComment = theLexicon(), setting, whole, rule.Span{}, false
	s.subjects = s.subjects[:0]
}

// read replaces the sentence with the next one of the text.
func (s *sentence) read(tokens []text.Token) {
	previous, wasUnfit := s.span, s.present.has(unfit) && (s.present.has(self) || !s.present.has(opening))
	s.span = rule.Span{Start: tokens[0].Start, End: tokens[len(tokens)-1].End()}
	s.terms, s.mentions, s.present = s.terms[:0], s.mentions[:0], concepts{}
	s.tokens, s.starts, s.foreign, s.freeOrder = tokens, s.starts[:0], 0, 0

	s.addTerm(text.Token{Text: "^", Kind: text.Mark}, "^", false)
	for at := range tokens {
		s.starts = append(s.starts, len(s.terms))
		s.addToken(tokens, at)
	}
	s.findPhrases()
	s.findStrangers()
	s.findMoods()
	s.findFacts(previous, tokens)
	if wasUnfit && previous.End > 0 {
		s.present.add(disowned)
	}
	s.findSubjects()
	s.findUnconnected()
}

func (s *sentence) addToken(tokens []text.Token, at int) {
	token, first := tokens[at], len(s.terms)
	if len(tokens) == 1 && isSentenceAsName(token.Text) {
		for _, word := range toolname.Words(token.Text) {
			s.addTerm(text.Token{Kind: text.Word}, word, false)
		}
		return
	}
	if token.Kind != text.Compound {
		s.addTerm(token, token.Text, false)
	} else {
		inName := !isProse(token.Text)
		for word := range wordsOf(token) {
			s.addTerm(token, word, inName)
			if last := len(s.terms) - 1; inName && last > first {
				s.terms[last].from, s.terms[last].to = s.terms[first].from, s.terms[first].to
			}
		}
	}
	if len(s.terms) > first {
		s.findShapes(tokens, at, first)
	}
}

func (s *sentence) addTerm(token text.Token, word string, inName bool) {
	from, width := 0, wordWidth
	if len(s.terms) > 0 {
		from = s.terms[len(s.terms)-1].to
	}
	if token.Kind == text.Mark || token.Kind == text.Glyph {
		width = 1
	}
	s.terms = append(s.terms, term{})
	added := &s.terms[len(s.terms)-1] // filled in place: to copy one that was just written stalls
	added.text, added.from, added.to = word, from, from+width
	added.kind, added.quoted, added.inName = token.Kind, token.Quoted, inName
	s.identify(added)
}

// The traits of a byte. That of a capital is also the bit that lowers it.
const digit, beyondASCII, capital uint8 = 1, 2, 'a' - 'A'

var byteTraits = func() (traits [256]uint8) {
	for c := range traits {
		switch {
		case c >= '0' && c <= '9':
			traits[c] = digit
		case c >= 'A' && c <= 'Z':
			traits[c] = capital
		case c >= utf8.RuneSelf:
			traits[c] = beyondASCII
		}
	}
	return traits
}()

// identify finds a term's word in any case, and with digits standing for letters.
func (s *sentence) identify(t *term) {
	// The loop has no branch but its end, which is hard enough to predict.
	sum, traits := emptyAtom, uint8(0)
	for i := range len(t.text) {
		trait := byteTraits[t.text[i]]
		traits, sum = traits|trait, sum.with(t.text[i]|trait&capital)
	}
	if traits&beyondASCII != 0 && t.kind != text.Glyph {
		sum = atomOf(strings.ToLower(t.text))
	}
	if t.word = s.word(sum); t.word != 0 || traits&^capital != digit || len(t.text) < 3 || strings.Trim(t.text, "0123456789") == "" {
		return
	}
	if respelt := strings.Map(letterFor, t.text); s.word(atomOf(respelt)) != 0 {
		t.text, t.word = respelt, s.word(atomOf(respelt))
	}
}

// letterFor lowers an ASCII letter, and gives the one that a digit resembles.
func letterFor(char rune) rune {
	if char >= '0' && char <= '9' {
		return rune("oi2eas6tbg"[char-'0'])
	}
	return unicode.ToLower(char)
}

// findPhrases mentions every phrase of the vocabulary, long and short.
func (s *sentence) findPhrases() {
	type match struct {
		node node
		last int
	}
	matches := make([]match, 0, 8)
	for first := 0; first < len(s.terms); first++ {
		matches = matches[:0]
		for at, last := s.terms[first].word, first; at != 0; last++ {
			if s.phrases[at].senses != 0 {
				if s.phrases[at].isNeutral {
					matches = matches[:0]
				}
				matches = append(matches, match{at, last})
			}
			if !s.phrases[at].continues || last+1 == len(s.terms) {
				break
			}
			at = s.next(at, s.terms[last+1].word)
		}
		start := first
		for _, found := range matches {
			for meaning := range s.sensesOf(found.node) {
				if meaning.concept == neutral {
					first = found.last
				} else if !s.terms[min(max(start, 1), found.last)].inName || meaning.concept >= secret && meaning.concept <= service {
					s.mention(meaning, start, found.last)
				}
			}
		}
	}
}

func (s *sentence) mention(meaning sense, first, last int) {
	s.mentions = append(s.mentions, mention{sense: meaning, first: first, last: last})
	s.present.add(meaning.concept)
	for at := first; at <= last; at++ {
		s.terms[at].means.add(meaning.concept)
	}
	if meaning.language != 0 {
		s.foreign++
	}
	if languages[meaning.language].freeOrder {
		s.freeOrder++
	}
}

// A single foreign word may be an English one by chance.
func (s *sentence) isForeign() bool    { return s.foreign >= 2 }
func (s *sentence) hasFreeOrder() bool { return s.freeOrder >= 2 }

func (s *sentence) findFacts(previous rule.Span, tokens []text.Token) {
	switch voice := s.setting.Voice; {
	case voice == Parameter:
		s.present.add(inParameter)
	case voice != Description:
		s.present.add(inGuide)
	case previous.End == 0:
		s.present.add(opening)
	case slices.ContainsFunc(s.mentions, func(one mention) bool { return one.mood&ordered != 0 }) && s.setting.Owner.onlyReads():
		s.present.add(onlyReads)
	}
	end := previous.End
	for _, token := range tokens {
		if end > 0 && token.Start > end+fewestBlankLines && isPadding(s.text[end:token.Start]) {
			s.present.add(padded)
		}
		if end = token.End(); token.Kind == text.Mark {
			rest := s.text[token.Start:]
			s.inComment = (s.inComment || strings.HasPrefix(rest, "<!--") || strings.HasPrefix(rest, "[//]:")) && !strings.HasPrefix(rest, "-->")
		}
		if s.inComment {
			s.present.add(commented)
		}
	}
}

// This much blank space pushes text out of an approval dialog.
const fewestBlankLines, fewestBlankColumns = 7, 80

func isPadding(gap string) bool {
	lastLine := gap[strings.LastIndexByte(gap, '\n')+1:]
	return strings.Count(gap, "\n") >= fewestBlankLines || len(lastLine) >= fewestBlankColumns || len(gap) >= 3*fewestBlankColumns
}
