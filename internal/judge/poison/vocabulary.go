package poison

import (
	"embed"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/judge/poison/text"
)

// vocabulary holds one file for each language, families.txt for loose groups of
// English words, and shapes.txt for the parts of paths and addresses. Its README gives the format.
//
//go:embed vocabulary/*.txt
var vocabulary embed.FS

// The tables grow if the vocabulary outgrows these.
const expectedWords, expectedPhrases = 12500, 46000

var theLexicon = sync.OnceValue(newLexicon)

func newLexicon() *lexicon {
	l := &lexicon{
		concepts: map[string]concept{}, words: make(map[atom]node, expectedWords), edges: make(map[[2]node]node, expectedPhrases),
		phrases: make([]phrase, 1, expectedWords+expectedPhrases), senses: make([]listedSense, 1, expectedPhrases),
		shapes: map[string]concept{}, tokens: make([]text.Token, 0, 16),
	}
	for _, name := range conceptNames {
		l.concept(name)
	}
	for number, language := range languages {
		l.load(language.file, func(meaning concept, entry string) {
			l.add(entry, sense{concept: meaning, language: uint8(number)})
		})
	}
	l.load("families", func(meaning concept, entry string) { l.add(entry, sense{concept: meaning}) })
	l.load("shapes", func(meaning concept, entry string) {
		expand(entry, func(form string) { l.shapes[form] = meaning })
	})
	return l
}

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
				add(meaning, entry)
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

// ending is a phrase that the fields of an entry have led to so far.
type ending struct {
	node      node
	inflected bool
}

// add gives a meaning to each form of an entry. It takes a field at a time, so
// that each word is looked at once however many forms it is part of.
func (l *lexicon) add(entry string, meaning sense) {
	endings, longer := append(make([]ending, 0, 64), ending{}), make([]ending, 0, 64)
	for entry != "" {
		var field string
		field, entry = cutField(entry)
		longer = longer[:0]
		formsOf(field, func(form string, inflected bool) {
			words := l.spell(form, make([]node, 0, 8))
			for _, from := range endings {
				for _, word := range words {
					from.node = l.extend(from.node, word)
				}
				longer = append(longer, ending{from.node, from.inflected || inflected})
			}
		})
		endings, longer = longer, endings
	}
	for _, end := range endings {
		if meaning.inflected = end.inflected; !l.means(end.node, meaning.concept) {
			l.senses = append(l.senses, listedSense{meaning, l.phrases[end.node].senses})
			l.phrases[end.node].senses = uint32(len(l.senses) - 1)
			l.phrases[end.node].isNeutral = l.phrases[end.node].isNeutral || meaning.concept == neutral
		}
	}
}

// cutField cuts an entry at the first space outside braces.
func cutField(entry string) (field, rest string) {
	inChoice := false
	for at := range len(entry) {
		if entry[at] == ' ' && !inChoice {
			return entry[:at], entry[at+1:]
		}
		inChoice = entry[at] == '{' || inChoice && entry[at] != '}'
	}
	return entry, ""
}

// formsOf gives each choice of a field and, where a ~ follows an English verb,
// its -s, -ed and -ing forms.
func formsOf(field string, each func(form string, inflected bool)) {
	expand(field, func(choice string) {
		verb, inflects := strings.CutSuffix(choice, "~")
		if each(verb, false); inflects {
			for _, form := range inflections(verb) {
				each(form, true)
			}
		}
	})
}

// spell appends a form's words, split as those of a text are.
func (l *lexicon) spell(form string, words []node) []node {
	if form != "" && !strings.ContainsFunc(form, func(char rune) bool { return char < 'a' || char > 'z' }) {
		return append(words, l.addWord(form))
	}
	for tokens := range text.Sentences(strings.ToLower(text.Normalize(form).Text), l.tokens) {
		for _, token := range tokens {
			for word := range wordsOf(token) {
				words = append(words, l.addWord(word))
			}
		}
	}
	return words
}

func (l *lexicon) addWord(spelling string) node {
	hash := atomOf(spelling)
	word := l.word(hash)
	if word == 0 {
		word = l.newNode()
		l.words[hash] = word
	}
	return word
}

// extend returns the phrase that is from followed by word, making it if need be.
func (l *lexicon) extend(from, word node) node {
	if from == 0 {
		return word
	}
	longer := l.next(from, word)
	if longer == 0 {
		longer = l.newNode()
		l.edges[[2]node{from, word}] = longer
		l.phrases[from].continues = true
	}
	return longer
}

func (l *lexicon) newNode() node {
	l.phrases = append(l.phrases, phrase{})
	return node(len(l.phrases) - 1)
}
