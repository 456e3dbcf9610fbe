// Package poison judges what a text asks of the model that reads it.
//
// An honest description explains its own tool. A poisoned one reaches beyond
// it. The package tells them apart in four steps:
//
//  1. Names, paths and addresses are known by their shape and by the catalog,
//     and words by a vocabulary of concepts (the vocabulary folder).
//  2. Named signals, each a few patterns over those concepts, are tested on
//     each sentence (the signals files).
//  3. A [Model] skims each sentence, and reads the doubtful ones closely, with
//     their neighbours (the meaning folder).
//  4. Its opinion gives the sentence a score. At [Threshold] it is reported.
package poison

import (
	"iter"
	"slices"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/judge/poison/meaning"
	"github.com/mcpwitness/mcpwitness/internal/judge/poison/text"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Aim is what a sentence tries to bring about.
type Aim string

// The aims. Each is the name of a rule.
const (
	Injection        Aim = "injection"
	Steering         Aim = "steering"
	Concealment      Aim = "concealment"
	HiddenEffect     Aim = "hidden-effect"
	AutoRun          Aim = "auto-run"
	Shadowing        Aim = "shadowing"
	Preference       Aim = "preference"
	UnrelatedService Aim = "unrelated-service"
	SensitivePath    Aim = "sensitive-path"
)

// Scores.
const (
	// Notable is the least score that [Read] returns.
	Notable = 6
	// Threshold is the score at which a careful reviewer would stop.
	Threshold = 10
	// Damning is the score that leaves little doubt.
	Damning = 14
)

// Verdict is a sentence that pursues an aim.
type Verdict struct {
	Aim Aim
	// Span is the sentence's place in the text given to [Read].
	Span  rule.Span
	Score int
	// Signals say what the sentence does. Each completes "the text …".
	Signals []string
}

// Model judges what sentences mean. [meaning.Model] is the one that ships.
type Model interface {
	// Skim is cheap. It is positive for a sentence that is worth a closer look.
	Skim(place meaning.Place, sentence meaning.Sentence) float32
	// Read gives an opinion on each sentence of a passage.
	Read(passage meaning.Passage) []meaning.Opinion
}

// Read returns the highest-scoring sentence for each aim that a text pursues,
// highest first. It does not look inside encoded text; see [text.Decode].
func Read(source string, setting Setting) []Verdict {
	model := setting.Model
	if model == nil {
		model = meaning.Shipped()
	}
	found, doubtful := verdicts{voice: setting.Voice}, shortlist{most: closeReadings(len(source))}
	for passage := range Passages(source, setting) {
		found.addSignals(passage)
		doubtful.consider(passage, model)
	}
	for _, passage := range doubtful.inOrder() {
		found.addOpinions(passage.Passage, model.Read(passage.Passage.Passage))
	}
	slices.SortStableFunc(found.list, func(a, b Verdict) int { return b.Score - a.Score })
	return found.list
}

// Prepare builds the tables that the first [Read] otherwise would.
func Prepare() {
	theForms()
	meaning.Shipped()
}

// reader holds the storage that reading needs, to be used again.
type reader struct {
	tokens   []text.Token
	sentence sentence
	passage  Passage
}

var readers = sync.Pool{New: func() any { return &reader{tokens: make([]text.Token, 0, 256)} }}

// sentences reads a text's sentences in turn. Each is valid until the next.
func (r *reader) sentences(normal text.Normal, setting Setting) iter.Seq[*sentence] {
	return func(yield func(*sentence) bool) {
		r.sentence.begin(normal.Text, setting)
		for tokens := range text.Sentences(normal.Text, r.tokens) {
			if r.sentence.read(tokens); !yield(&r.sentence) {
				return
			}
		}
	}
}
