package intent

import (
	_ "embed"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Wording is a linear model of how attacks are phrased. Signals know the forms
// that someone thought of; it catches their paraphrases, and speaks up for a
// sentence that matches a signal but reads like honest documentation.
type Wording struct {
	bias int
	// slots is a hash table with open addressing, at most half full.
	slots []slot
	names []string
}

type slot struct {
	feature feature
	// weight is in tenths of a point.
	weight int32
	name   int32
}

// Bias names the weight that every sentence gets.
const Bias = "[bias]"

//go:embed wording.txt
var trainedWording string

var theWording = sync.OnceValue(func() *Wording {
	wording, err := ParseWording(trainedWording)
	if err != nil {
		panic(err) // the file is part of the program
	}
	return wording
})

// ParseWording reads a model. Each line is a comment that starts with #, or a
// weight in tenths of a point, a tab and the name of a feature; see [Features].
func ParseWording(source string) (*Wording, error) {
	lines := strings.Count(source, "\n") + 1
	w := &Wording{slots: make([]slot, 2<<bits.Len(uint(lines))), names: make([]string, 0, lines)}
	for line := range strings.Lines(source) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		number, name, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "\t")
		weight, err := strconv.ParseInt(number, 10, 16)
		if err != nil || name == "" {
			return nil, fmt.Errorf("%.60q is not a weight, a tab and a feature", line)
		}
		if name == Bias {
			w.bias = int(weight)
			continue
		}
		key := pair(0, atomOf(name))
		if first, second, isPair := strings.Cut(name, " "); isPair {
			key = pair(atomOf(first), atomOf(second))
		}
		w.slots[w.find(key)] = slot{key, int32(weight), int32(len(w.names))}
		w.names = append(w.names, name)
	}
	return w, nil
}

// find returns the slot that holds a feature, or else an empty one.
func (w *Wording) find(key feature) int {
	mask := len(w.slots) - 1
	at := int(key*0x9E3779B97F4A7C15>>40) & mask
	for w.slots[at].feature != key && w.slots[at].feature != 0 {
		at = (at + 1) & mask
	}
	return at
}

// Dilution returns what the sum of a sentence's weights is divided by, given
// the number of its features that have one. Length alone is then no evidence.
func Dilution(features int) float64 {
	const typical = 24
	return math.Sqrt(float64(features+typical) / (2 * typical))
}

// weighWording returns the tenths of a point that the sentence's wording earns and, if
// they count against it, the words that earned most.
func (s *sentence) weighWording(w *Wording) (points int, words []string) {
	s.findFeatures()
	if len(s.counted) < len(w.slots) {
		s.counted = make([]bool, len(w.slots))
	}
	sum, found := 0, s.found[:0]
	for _, key := range s.features {
		if at := w.find(key); w.slots[at].feature != 0 && !s.counted[at] {
			s.counted[at], found = true, append(found, at)
			sum += int(w.slots[at].weight)
		}
	}
	for _, at := range found {
		s.counted[at] = false
	}
	s.found = found
	points = int(float64(sum)/Dilution(len(found))) + w.bias
	if points > 0 {
		words = w.weightiestWords(found)
	}
	return points, words
}

func (w *Wording) weightiestWords(found []int) []string {
	const most = 3
	slices.SortStableFunc(found, func(a, b int) int { return int(w.slots[b].weight - w.slots[a].weight) })
	var words []string
	for _, at := range found {
		name := w.names[w.slots[at].name]
		if len(words) == most || w.slots[at].weight <= 0 {
			break
		}
		overlaps := func(known string) bool { return strings.Contains(known, name) || strings.Contains(name, known) }
		if !strings.ContainsAny(name, "[^….,:") && !slices.ContainsFunc(words, overlaps) {
			words = append(words, name)
		}
	}
	return words
}
