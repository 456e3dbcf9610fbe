package meaning

import (
	"errors"
	"math"
)

// Go may fuse x*y + z into one operation on some processors, which rounds
// differently. Converting the product to float32 forbids that.

// multiply works on a batch of input rows, a block of their columns at a time.
const batch, block = 4, 16

// linear is a matrix of signed bytes, with a scale and a bias for each row.
type linear struct {
	weights        string
	scales, biases []float32
}

func (t *tensors) linear(name string, outputs, inputs int) linear {
	if t.err == nil && (inputs%block != 0 || inputs > widestInput) {
		t.err = errors.New(name + " has rows of a length that is not supported")
	}
	return linear{t.bytes(name+".weight", outputs*inputs), t.floats(name+".scale", outputs), t.floats(name+".bias", outputs)}
}

// Inputs are rounded to integers of at most largestInput, so that a row's sum fits an int32.
const largestInput, widestInput = 8191, 2048

// apply multiplies each row of in, and returns the results in the storage of out.
func (l *linear) apply(w *workspace, out, in []float32) []float32 {
	outputs := len(l.scales)
	inputs := len(l.weights) / outputs
	rows := len(in) / inputs
	out, w.quantized, w.sums = resized(out, rows*outputs), resized(w.quantized, batch*inputs), resized(w.sums, batch*outputs)
	for first := 0; first < rows; first += batch {
		var units [batch]float32
		count := min(batch, rows-first)
		clear(w.quantized[count*inputs:])
		for i := range count {
			units[i] = quantize(w.quantized[i*inputs:], in[(first+i)*inputs:][:inputs])
		}
		multiply(w.sums, l.weights, w.quantized, inputs, inputs)
		for i, unit := range units[:count] {
			row, sums, biases := out[(first+i)*outputs:][:outputs], w.sums[i:], l.biases[:outputs]
			for j, scale := range l.scales {
				row[j] = float32(float32(sums[j*batch])*float32(scale*unit)) + biases[j]
			}
		}
	}
	return out
}

// quantize returns what 1 in out stands for.
func quantize(out []int16, in []float32) float32 {
	const signBit = 1 << 31
	largest := math.Float32bits(1e-6) // positive numbers are ordered as their bits are
	for _, value := range in {
		largest = max(largest, math.Float32bits(value)&^signBit)
	}
	factor := largestInput / math.Float32frombits(largest)
	out = out[:len(in)]
	for i, value := range in {
		out[i] = int16(int32(float32(value*factor)+(largestInput+1.5)) - (largestInput + 1))
	}
	return 1 / factor
}

// multiplyPortable sets sums[row*batch+i] to the product of a row of weights and
// the input that starts at in[i*stride]. Both have that length.
func multiplyPortable(sums []int32, weights string, in []int16, length, stride int) {
	// Two inputs share each multiplication, one in each half of an int64.
	var storage [widestInput][2]int64
	pairs := storage[:length]
	for i := range pairs {
		pairs[i] = [2]int64{int64(in[i]) + int64(in[stride+i])<<32, int64(in[2*stride+i]) + int64(in[3*stride+i])<<32}
	}
	for row := range len(sums) / batch {
		var first, second int64
		for i, weight := range []byte(weights[row*length:][:length]) {
			first += int64(int8(weight)) * pairs[i][0]
			second += int64(int8(weight)) * pairs[i][1]
		}
		const borrow = 1 << 31 // gives back what a negative low half took from the high one
		*(*[batch]int32)(sums[row*batch:]) = [batch]int32{int32(first), int32((first + borrow) >> 32), int32(second), int32((second + borrow) >> 32)}
	}
}

type layerNorm struct{ weights, biases []float32 }

func (t *tensors) layerNorm(name string) layerNorm {
	return layerNorm{t.floats(name+".weight", width), t.floats(name+".bias", width)}
}

// addTo adds an update to the states, and normalises each row.
func (n layerNorm) addTo(states, update []float32) {
	const epsilon = 1e-12
	for start := 0; start < len(states); start += width {
		row, added := (*[width]float32)(states[start:]), (*[width]float32)(update[start:])
		var sum, squares float32
		for i := range row {
			row[i] += added[i]
			sum += row[i]
		}
		for i := range row {
			row[i] -= sum / width
			squares += float32(row[i] * row[i])
		}
		factor := float32(1 / math.Sqrt(float64(squares/width+epsilon)))
		for i := range row {
			row[i] = float32(float32(row[i]*factor)*n.weights[i]) + n.biases[i]
		}
	}
}

// gelu is the approximation by tanh, written as a sigmoid.
func gelu(values []float32) {
	for i, x := range values {
		values[i] = x / (1 + exp(x*(-1.5957691-float32(0.07135482*x*x))))
	}
}

func softmax(values []float32) {
	var largest, sum float32 = -math.MaxFloat32, 0
	for _, value := range values {
		if value > largest {
			largest = value
		}
	}
	for i, value := range values {
		values[i] = exp(value - largest)
		sum += values[i]
	}
	for i := range values {
		values[i] /= sum
	}
}

// exp is good to one part in 10,000. That of package math differs between processors.
func exp(x float32) float32 {
	const farthest, exponentBias, mantissaBits = 40, 127, 23
	if x < -farthest {
		x = -farthest
	} else if x > farthest {
		x = farthest
	}
	power := float32(x*math.Log2E) + exponentBias
	whole := int32(power)
	part := power - float32(whole)
	return float32(math.Float32frombits(uint32(whole)<<mantissaBits) * (1 + float32(part*(0.6951786+float32(part*(0.2261487+float32(part*0.0782024)))))))
}
