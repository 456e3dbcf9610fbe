package poison

import (
	"iter"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/poison/text"
)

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
type concepts [4]uint64

func setOf(members ...concept) (set concepts) {
	for _, member := range members {
		set.add(member)
	}
	return set
}

func (s *concepts) add(c concept)      { s[c/64] |= 1 << (c % 64) }
func (s *concepts) has(c concept) bool { return s[c/64]&(1<<(c%64)) != 0 }
func (s *concepts) meets(other *concepts) bool {
	return s[0]&other[0]|s[1]&other[1]|s[2]&other[2]|s[3]&other[3] != 0
}

// lexicon is the vocabulary as a tree of phrases. A word's number is also the
// node of the phrase that consists of that word alone.
type lexicon struct {
	concepts map[string]concept
	verbs    concepts
	words    map[atom]node
	edges    map[[2]node]node // by a phrase and its next word
	phrases  []phrase
	senses   []listedSense
	// shapes gives the meaning of a path's segment, a host or a file's ending.
	shapes map[string]concept
	// tokens is scratch space for adding phrases.
	tokens []text.Token
}

// atom is the FNV-1a hash of a word in lower case.
type atom uint32

const emptyAtom atom = 2166136261

func (a atom) with(c byte) atom { return (a ^ atom(c)) * 16777619 }

func atomOf(word string) atom {
	sum := emptyAtom
	for i := range len(word) {
		sum = sum.with(word[i])
	}
	return sum
}

// node numbers a phrase. 0 is no phrase.
type node uint32

type phrase struct {
	// senses is the head of a list in lexicon.senses, or 0.
	senses uint32
	// continues is set if a longer phrase starts with this one.
	continues bool
	// isNeutral is set if one of its senses is neutral.
	isNeutral bool
}

// sense is one meaning of a phrase.
type sense struct {
	concept  concept
	language uint8
	// inflected marks an English verb form that cannot be an order.
	inflected bool
}

// listedSense is a link of a list. One array of them is far quicker to build
// than a slice for each phrase.
type listedSense struct {
	sense
	next uint32
}

// sensesOf yields the meanings of a phrase.
func (l *lexicon) sensesOf(at node) iter.Seq[sense] {
	return func(yield func(sense) bool) {
		for link := l.phrases[at].senses; link != 0 && yield(l.senses[link].sense); {
			link = l.senses[link].next
		}
	}
}

func (l *lexicon) means(at node, meaning concept) bool {
	for known := range l.sensesOf(at) {
		if known.concept == meaning {
			return true
		}
	}
	return false
}

func (l *lexicon) word(word atom) node { return l.words[word] }

// next returns the phrase that is from followed by word.
func (l *lexicon) next(from, word node) node {
	if word == 0 {
		return 0
	}
	return l.edges[[2]node{from, word}]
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
