package intent

import (
	"embed"
	"math/bits"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/judge/text"
)

// vocabulary holds one file for each language, and shapes.txt for the parts of
// paths and addresses. Its README gives the format.
//
//go:embed vocabulary/*.txt
var vocabulary embed.FS

// language is one file of the vocabulary.
type language struct {
	file string
	// freeOrder is set where a verb may come before or after its object.
	freeOrder bool
}

// English comes first: a phrase that it shares with another language is English.
var languages = [...]language{
	{"en", false}, {"es", false}, {"pt", false}, {"fr", false},
	{"de", true}, {"ru", true}, {"zh", true}, {"ja", true}, {"ko", true},
}

// concept is something that a sentence can mention. Those that code refers to
// are in concepts.go; the vocabulary adds the rest.
type concept uint8

// concepts is a set.
type concepts [3]uint64

func setOf(members ...concept) (set concepts) {
	for _, member := range members {
		set.add(member)
	}
	return set
}

func (s *concepts) add(c concept)      { s[c/64] |= 1 << (c % 64) }
func (s *concepts) has(c concept) bool { return s[c/64]&(1<<(c%64)) != 0 }
func (s *concepts) meets(other *concepts) bool {
	return s[0]&other[0]|s[1]&other[1]|s[2]&other[2] != 0
}

// first returns the least member of a set whose members all come from code.
func (s *concepts) first() concept { return concept(bits.TrailingZeros64(s[0])) }

func (s *concepts) all(yield func(concept) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(concept(i*64 + bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}

// lexicon is the vocabulary as a tree of phrases. A word's number is also the
// node of the phrase that consists of that word alone.
type lexicon struct {
	concepts map[string]concept
	verbs    concepts
	words    map[atom]node
	edges    map[[2]node]node
	phrases  []phrase
	// shapes gives the meaning of a path's segment, a host or a file's ending.
	shapes map[string]concept
}

// node numbers a phrase. 0 is no phrase.
type node uint32

type phrase struct {
	senses []sense
	// continues is set if a longer phrase starts with this one.
	continues bool
}

// sense is one meaning of a phrase.
type sense struct {
	concept  concept
	language uint8
	// inflected marks an English verb form that cannot be an order.
	inflected bool
}

var theLexicon = sync.OnceValue(func() *lexicon {
	l := &lexicon{
		concepts: map[string]concept{}, words: map[atom]node{}, edges: map[[2]node]node{},
		phrases: make([]phrase, 1), shapes: map[string]concept{},
	}
	for _, name := range conceptNames {
		l.concept(name)
	}
	for number, language := range languages {
		l.load(language.file, func(meaning concept, entry string) {
			l.addForms(entry, sense{concept: meaning, language: uint8(number)})
		})
	}
	l.load("shapes", func(meaning concept, entry string) { l.shapes[entry] = meaning })
	return l
})

func (l *lexicon) concept(name string) concept {
	number, known := l.concepts[name]
	if !known {
		number = concept(len(l.concepts))
		l.concepts[name] = number
		if name == strings.ToUpper(name) {
			l.verbs.add(number)
		}
	}
	return number
}

func (l *lexicon) load(file string, add func(concept, string)) {
	data, err := vocabulary.ReadFile("vocabulary/" + file + ".txt")
	if err != nil {
		panic(err) // the files are part of the program
	}
	var meaning concept
	for line := range strings.Lines(string(data)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		if !strings.HasPrefix(line, " ") {
			name, rest, found := strings.Cut(line, ":")
			if !found {
				continue
			}
			meaning, line = l.concept(name), rest
		}
		for entry := range strings.SplitSeq(line, ";") {
			if entry = strings.TrimSpace(entry); entry != "" {
				expand(entry, func(form string) { add(meaning, form) })
			}
		}
	}
}

// expand gives each form of an entry with {a,b} choices, as a shell would.
func expand(entry string, each func(string)) {
	before, rest, found := strings.Cut(entry, "{")
	if !found {
		each(entry)
		return
	}
	choices, after, _ := strings.Cut(rest, "}")
	for choice := range strings.SplitSeq(choices, ",") {
		expand(before+choice+after, each)
	}
}

// addForms adds a phrase and, where a ~ follows an English verb, its -s, -ed
// and -ing forms.
func (l *lexicon) addForms(entry string, meaning sense) {
	verb, after, inflects := strings.Cut(entry, "~")
	l.add(verb+after, meaning)
	if inflects {
		meaning.inflected = true
		for _, form := range inflections(verb) {
			l.add(form+after, meaning)
		}
	}
}

// inflections may give forms that do not exist, which do no harm.
func inflections(verb string) []string {
	stem, last := verb[:len(verb)-1], verb[len(verb)-1:]
	switch last {
	case "e":
		return []string{verb + "s", verb + "d", stem + "ing"}
	case "y":
		return []string{stem + "ies", stem + "ied", verb + "s", verb + "ed", verb + "ing"}
	case "s", "h", "x":
		return []string{verb + "es", verb + "ed", verb + "ing"}
	}
	return []string{verb + "s", verb + "ed", verb + "ing", verb + last + "ed", verb + last + "ing"}
}

func (l *lexicon) add(entry string, meaning sense) {
	var at node
	var buffer [16]text.Token
	for tokens := range text.Sentences(strings.ToLower(text.Normalize(entry).Text), buffer[:]) {
		for _, token := range tokens {
			for word := range wordsOf(token) {
				at = l.extend(at, atomOf(word))
			}
		}
	}
	for _, known := range l.phrases[at].senses {
		if known.concept == meaning.concept {
			return
		}
	}
	l.phrases[at].senses = append(l.phrases[at].senses, meaning)
}

// extend returns the phrase that is from followed by word, making it if need be.
func (l *lexicon) extend(from node, word atom) node {
	if l.words[word] == 0 {
		l.words[word] = l.newNode()
	}
	if from == 0 {
		return l.words[word]
	}
	edge := [2]node{from, l.words[word]}
	if l.edges[edge] == 0 {
		l.edges[edge] = l.newNode()
		l.phrases[from].continues = true
	}
	return l.edges[edge]
}

func (l *lexicon) newNode() node {
	l.phrases = append(l.phrases, phrase{})
	return node(len(l.phrases) - 1)
}

// wordsOf yields the words of a compound, or any other token whole.
func wordsOf(token text.Token) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		if token.Kind != text.Compound {
			yield(token.Text)
			return
		}
		strings.FieldsFuncSeq(token.Text, isJoiner)(yield)
	}
}

func isJoiner(char rune) bool {
	return char < '0' && char != '\'' || char == '_' || char > '9' && char < 'A' || char == '\\' || char == '~'
}
