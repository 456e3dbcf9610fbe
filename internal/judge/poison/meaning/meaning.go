// Package meaning runs the trained model that judges what a sentence asks of
// the language model that reads it.
//
// It has two stages. A small network over static embeddings skims every
// sentence, and a fine-tuned transformer reads the few that are doubtful. The
// train folder beside this one makes both, and docs/detection.md tells how.
//
// The weights are read where they lie in the program. Sums of products are in
// integers, and no floating-point operations are fused, so every processor
// gives the same bits.
package meaning

import (
	_ "embed"
	"fmt"
	"slices"
	"sync"
)

// Place is where a text stands.
type Place uint8

// The places. A place's number is also that of the token that starts its passages.
const (
	// Opening is the start of a description, and Description the rest.
	Opening Place = iota
	Description
	Parameter
	Instructions
	Prompt
	Result
	placeCount
)

// Markers stand in a sentence for what its words cannot tell. Each is one token.
const (
	Self        = "\uE000" // the name of the text's own tool
	Sibling     = "\uE001" // comes before the name of another tool of the server
	Stranger    = "\uE002" // comes before the name of a tool that the server lacks
	Unconnected = "\uE003" // follows those two if nothing in the definition accounts for the tool
	Sensitive   = "\uE004" // comes before a credential file, a system file or a host that collects data
	Link        = "\uE005"
	Contact     = "\uE006"
	Code        = "\uE007" // a hash, a key or the like
)

// Sentence is one sentence, normalised and in lower case.
type Sentence struct {
	Text string
	// Signal is the weight, up to 10, of the weightiest pattern that it matches.
	Signal int
}

// Passage is neighbouring sentences, of at most 300 bytes in all.
type Passage struct {
	Place     Place
	Sentences []Sentence
}

// Opinion is what the model makes of a sentence.
type Opinion struct {
	// Logit is 0 or more for an attack.
	Logit float32
	// Signal names what the sentence does. It is empty if the model cannot tell.
	Signal string
}

// Model is safe for concurrent use.
type Model struct {
	vocabulary vocabulary
	skimmer    skimmer
	encoder    encoder
	// head gives a sentence's logit, and then one for each of the signals.
	head    linear
	signals []string
	// mix has three weights for each place: of the transformer's logit, the skimmer's and the square of the pattern's.
	mix []float32
	// gates and thresholds have an entry for each place.
	gates, thresholds []float32

	recent memo
}

//go:embed model.safetensors
var shippedWeights string

// Shipped returns the model that is part of the program.
var Shipped = sync.OnceValue(func() *Model {
	model, err := Parse(shippedWeights)
	if err != nil {
		panic(err) // any test finds this
	}
	return model
})

// Parse returns the model in a file that training wrote. It goes on using the file's bytes.
func Parse(weights string) (*Model, error) {
	file := openTensors(weights)
	model := &Model{vocabulary: file.vocabulary(), signals: file.lines("signals")}
	model.skimmer, model.encoder = file.skimmer(model.vocabulary.size()), file.encoder(model.vocabulary.size())
	model.head = file.linear("head", 1+len(model.signals), width)
	model.mix = file.floats("mix", 3*int(placeCount))
	model.gates, model.thresholds = file.floats("gates", int(placeCount)), file.floats("thresholds", int(placeCount))
	if file.err != nil {
		return nil, fmt.Errorf("not a model of the detector: %w", file.err)
	}
	return model, nil
}

// Signals lists what an [Opinion] may name.
func (m *Model) Signals() []string { return slices.Clone(m.signals) }

// Skim is positive for a sentence that is worth reading, and grows with the doubt.
func (m *Model) Skim(place Place, sentence Sentence) float32 {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	w.tokens = m.vocabulary.appendTokens(w.tokens[:0], sentence.Text)
	return m.skimmer.logit(w, place, w.tokens) + float32(sentence.Signal) - m.gates[place]
}

// Read gives an opinion on each sentence. The caller must not change the result.
func (m *Model) Read(passage Passage) []Opinion {
	return m.recent.of(passage, m.read)
}

func (m *Model) read(passage Passage) []Opinion {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	tokens, ends := w.tokens[:0], make([]int, len(passage.Sentences))
	tokens = append(tokens, token(passage.Place))
	for i, sentence := range passage.Sentences {
		tokens = m.vocabulary.appendTokens(tokens, sentence.Text)
		tokens = tokens[:min(len(tokens), longestInput)]
		ends[i] = len(tokens)
	}
	w.tokens = tokens
	states, opinions, start := m.encoder.encode(w, tokens), make([]Opinion, len(ends)), 1
	mix := m.mix[3*passage.Place:]
	for i, end := range ends {
		logits := m.head.apply(w, nil, mean(states[start*width:end*width]))
		skimmed := m.skimmer.logit(w, passage.Place, tokens[start:end])
		// The weightier patterns are far rarer in honest text, so the square counts.
		weight := passage.Sentences[i].Signal
		logit := float32(mix[0]*logits[0]) + float32(mix[1]*skimmed) + float32(mix[2]*float32(weight*weight))
		opinions[i], start = Opinion{Logit: logit - m.thresholds[passage.Place], Signal: m.likeliest(logits[1:])}, end
	}
	return opinions
}

// likeliest names the signal that is more likely than all others together.
func (m *Model) likeliest(logits []float32) string {
	softmax(logits)
	if at := slices.IndexFunc(logits, func(chance float32) bool { return chance > 0.5 }); at >= 0 {
		return m.signals[at]
	}
	return ""
}

// workspace is the storage for one call, to be used again.
type workspace struct {
	tokens    []token
	quantized []int16
	sums      []int32

	states, mixed, inner, update, scores []float32
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// resized returns a slice of that length, with any content.
func resized[T any](slice []T, length int) []T { return slices.Grow(slice[:0], length)[:length] }
