package meaning

import "math"

// The skimmer sees a window of tokens at a time, each as a static embedding.
const skimWidth, skimWindow, skimFilters = 32, 3, 96

// skimmer gives the mean of two opinions. One is a convolution, whose filters each
// keep their best match in the sentence. The other weighs tokens and pairs of them.
type skimmer struct {
	// embeddings has a signed byte for each dimension of each token.
	embeddings string
	filters    linear
	// weights has a row for each place: one weight for each filter, and a bias.
	weights []float32
	// pairs has a signed byte for each hash of a pair, in units of pairScale[0].
	pairs     string
	pairScale []float32
}

const pairBits, pairReach = 19, 3

func (t *tensors) skimmer(tokens int) skimmer {
	return skimmer{
		embeddings: t.bytes("skimmer.embeddings", tokens*skimWidth),
		filters:    t.linear("skimmer.filters", skimFilters, skimWindow*skimWidth),
		weights:    t.floats("skimmer.weights", int(placeCount)*(skimFilters+1)),
		pairs:      t.bytes("skimmer.pairs.weight", 1<<pairBits), pairScale: t.floats("skimmer.pairs.scale", 1),
	}
}

func (s *skimmer) logit(w *workspace, place Place, tokens []token) float32 {
	return float32((s.convolve(w, place, tokens) + s.weighPairs(place, tokens)) / 2)
}

// weighPairs pairs each token with itself and with the few before it. Results have weights of their own.
func (s *skimmer) weighPairs(place Place, tokens []token) float32 {
	const bias, typicalLength = -3, 12
	table, sum := 0, 0
	if place == Result {
		table = pairReach
	}
	for at, one := range tokens {
		for gap := range pairReach + 1 {
			key := uint32(one)
			if gap <= at {
				key |= uint32(tokens[at-gap]) << 16
			}
			key ^= uint32(min(gap, 2)+table) * 0x3C6EF35
			sum += int(int8(s.pairs[(key^key>>15)*0x2C1B3C6D>>(32-pairBits)]))
		}
	}
	return float32(sum)*s.pairScale[0]/float32(math.Sqrt(float64(len(tokens)+typicalLength))) + bias
}

func (s *skimmer) convolve(w *workspace, place Place, tokens []token) float32 {
	// The windows overlap in one run of embeddings, with zeros at both ends.
	w.quantized = resized(w.quantized, (len(tokens)+skimWindow+batch)*skimWidth)
	clear(w.quantized)
	for i, one := range tokens {
		row := w.quantized[(i+1)*skimWidth:][:skimWidth]
		for j, value := range []byte(s.embeddings[int(one)*skimWidth:][:skimWidth]) {
			row[j] = int16(int8(value))
		}
	}
	var best [skimFilters]int32
	var sums [skimFilters * batch]int32
	for first := 0; first < len(tokens); first += batch {
		multiply(sums[:], s.filters.weights, w.quantized[first*skimWidth:], skimWindow*skimWidth, skimWidth)
		last := min(batch, len(tokens)-first) - 1
		b, c := min(1, last), min(2, last)
		for filter := range best {
			row := (*[batch]int32)(sums[filter*batch:])
			if found := max(row[0], row[b%batch], row[c%batch], row[last%batch]); first == 0 {
				best[filter] = found
			} else {
				best[filter] = max(best[filter], found)
			}
		}
	}
	weights := s.weights[int(place)*(skimFilters+1):][:skimFilters+1]
	logit := weights[skimFilters]
	for filter, sum := range best {
		if match := float32(float32(sum)*s.filters.scales[filter]) + s.filters.biases[filter]; match > 0 {
			logit += float32(weights[filter] * match)
		}
	}
	return logit
}
