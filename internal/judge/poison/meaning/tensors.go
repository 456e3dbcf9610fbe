package meaning

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
)

// tensors is a file in the safetensors format. After the first fault, which err
// keeps, its methods return nothing.
type tensors struct {
	entries map[string]tensorEntry
	data    string
	err     error
}

type tensorEntry struct {
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
}

func openTensors(file string) *tensors {
	const lengthBytes = 8
	if len(file) < lengthBytes || uint32At(file, 1) != 0 || uint64(uint32At(file, 0)) > uint64(len(file)-lengthBytes) {
		return &tensors{err: errors.New("it has no header")}
	}
	end := lengthBytes + int(uint32At(file, 0))
	t := &tensors{data: file[end:]}
	t.err = json.Unmarshal([]byte(file[lengthBytes:end]), &t.entries)
	return t
}

// rows returns a tensor's first dimension, or 0 if there is no such tensor.
func (t *tensors) rows(name string) int {
	if shape := t.entries[name].Shape; len(shape) > 0 && shape[0] > 0 && shape[0] <= len(t.data) {
		return shape[0]
	}
	return 0
}

func (t *tensors) bytes(name string, size int) string {
	start, end := t.entries[name].Offsets[0], t.entries[name].Offsets[1]
	if t.err == nil && (size == 0 || start < 0 || end < start || end > len(t.data) || end-start != size) {
		t.err = fmt.Errorf("tensor %s is missing, or does not have %d bytes", name, size)
	}
	if t.err != nil {
		return ""
	}
	return t.data[start:end]
}

func (t *tensors) lines(name string) []string {
	return strings.Split(t.bytes(name, t.rows(name)), "\n")
}

// floats makes a copy, so it is for small tensors.
func (t *tensors) floats(name string, count int) []float32 {
	data := t.bytes(name, 4*count)
	values := make([]float32, len(data)/4)
	for i := range values {
		values[i] = floatAt(data, i)
	}
	return values
}

func uint32At(data string, index int) uint32 {
	data = data[4*index:][:4]
	return uint32(data[0]) | uint32(data[1])<<8 | uint32(data[2])<<16 | uint32(data[3])<<24
}

func floatAt(data string, index int) float32 { return math.Float32frombits(uint32At(data, index)) }
