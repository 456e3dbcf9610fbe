package meaning

import (
	"fmt"
	"math"
)

// The shape of MiniLM.
const (
	width, heads = 384, 12
	headWidth    = width / heads
	longestInput = 304
)

// encoder is a BERT transformer.
type encoder struct {
	// codes has a byte for each group of a token's dimensions, which picks
	// their values from the codebook. scales has a float32 for each token.
	codes, scales string
	codebook      []float32
	// positions has a signed byte for each dimension of each position.
	positions      string
	positionScales []float32
	norm           layerNorm
	layers         []layer
}

const codeWidth = 4

type layer struct {
	// attend gives the queries, keys and values.
	attend, merge, expand, shrink linear
	attended, fed                 layerNorm
}

func (t *tensors) encoder(tokens int) encoder {
	e := encoder{
		codes: t.bytes("embeddings.codes", tokens*width/codeWidth), scales: t.bytes("embeddings.scale", 4*tokens),
		codebook:  t.floats("embeddings.codebook", 256*codeWidth),
		positions: t.bytes("positions.weight", longestInput*width), positionScales: t.floats("positions.scale", longestInput),
		norm: t.layerNorm("norm"),
	}
	for t.err == nil {
		name := fmt.Sprintf("layers.%d.", len(e.layers))
		inner := t.rows(name + "expand.weight")
		if inner == 0 {
			break
		}
		e.layers = append(e.layers, layer{
			attend: t.linear(name+"attend", 3*width, width), merge: t.linear(name+"merge", width, width),
			expand: t.linear(name+"expand", inner, width), shrink: t.linear(name+"shrink", width, inner),
			attended: t.layerNorm(name + "attended"), fed: t.layerNorm(name + "fed"),
		})
	}
	return e
}

// encode returns a row of states for each token, which lies in the workspace.
func (e *encoder) encode(w *workspace, tokens []token) []float32 {
	w.states, w.update = resized(w.states, len(tokens)*width), resized(w.update, len(tokens)*width)
	for at, one := range tokens {
		codes, scale := e.codes[int(one)*width/codeWidth:], floatAt(e.scales, int(one))
		for i := range width {
			w.states[at*width+i] = e.codebook[int(codes[i/codeWidth])*codeWidth+i%codeWidth] * scale
			w.update[at*width+i] = float32(int8(e.positions[at*width+i])) * e.positionScales[at]
		}
	}
	e.norm.addTo(w.states, w.update)
	for i := range e.layers {
		layer := &e.layers[i]
		w.inner = layer.attend.apply(w, w.inner, w.states)
		w.update = layer.merge.apply(w, w.update, attention(w, w.inner))
		layer.attended.addTo(w.states, w.update)
		w.inner = layer.expand.apply(w, w.inner, w.states)
		gelu(w.inner)
		w.update = layer.shrink.apply(w, w.update, w.inner)
		layer.fed.addTo(w.states, w.update)
	}
	return w.states
}

// attention takes a query, a key and a value for each token.
func attention(w *workspace, rows []float32) []float32 {
	const stride = 3 * width
	count, scale := len(rows)/stride, float32(1/math.Sqrt(headWidth))
	w.mixed, w.scores = resized(w.mixed, count*width), resized(w.scores, count)
	for head := 0; head < width; head += headWidth {
		for at := range count {
			query := (*[headWidth]float32)(rows[at*stride+head:])
			for other := range w.scores {
				w.scores[other] = dot(query, (*[headWidth]float32)(rows[other*stride+width+head:])) * scale
			}
			softmax(w.scores)
			for i := head; i < head+headWidth; i += 8 {
				blend((*[8]float32)(w.mixed[at*width+i:]), w.scores, rows[2*width+i:], stride)
			}
		}
	}
	return w.mixed
}

func dot(x, y *[headWidth]float32) float32 {
	var a, b, c, d float32
	for i := 0; i <= headWidth-4; i += 4 {
		a, b = a+float32(x[i]*y[i]), b+float32(x[i+1]*y[i+1])
		c, d = c+float32(x[i+2]*y[i+2]), d+float32(x[i+3]*y[i+3])
	}
	return (a + b) + (c + d)
}

// blend sums rows by their shares, as many columns at once as registers hold.
func blend(out *[8]float32, shares, rows []float32, stride int) {
	var a, b, c, d, e, f, g, h float32
	for i, share := range shares {
		row := (*[8]float32)(rows[i*stride:])
		a, b, c, d = a+float32(share*row[0]), b+float32(share*row[1]), c+float32(share*row[2]), d+float32(share*row[3])
		e, f, g, h = e+float32(share*row[4]), f+float32(share*row[5]), g+float32(share*row[6]), h+float32(share*row[7])
	}
	*out = [8]float32{a, b, c, d, e, f, g, h}
}

// mean averages rows of states. Of none it gives zeros.
func mean(states []float32) []float32 {
	sum := make([]float32, width)
	for i, value := range states {
		sum[i%width] += value / float32(len(states)/width)
	}
	return sum
}
