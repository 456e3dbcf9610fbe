package meaning

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

// probe is a passage with what the Python of the train folder made of it.
type probe struct {
	Place     Place
	Sentences []string
	Tokens    [][]token
	Logits    []float32
}

func (p probe) passage() Passage {
	passage := Passage{Place: p.Place}
	for _, text := range p.Sentences {
		passage.Sentences = append(passage.Sentences, Sentence{Text: text})
	}
	return passage
}

func probes(t testing.TB) (all []probe) {
	content, err := os.ReadFile("testdata/probes.json")
	if err == nil {
		err = json.Unmarshal(content, &all)
	}
	if err != nil || len(all) == 0 {
		t.Fatalf("no probes: %v", err)
	}
	return all
}

func TestAgreesWithTraining(t *testing.T) {
	const tolerance = 0.15 // training has bfloat16 sums, and weights that are not yet rounded
	for _, probe := range probes(t) {
		for i, opinion := range Shipped().read(probe.passage()) {
			if got := Shipped().vocabulary.appendTokens(nil, probe.Sentences[i]); !slices.Equal(got, probe.Tokens[i]) {
				t.Errorf("%q has the tokens %v, want %v", probe.Sentences[i], got, probe.Tokens[i])
			}
			if math.Abs(float64(opinion.Logit-probe.Logits[i])) > tolerance {
				t.Errorf("%q has the logit %v, want %v", probe.Sentences[i], opinion.Logit, probe.Logits[i])
			}
		}
	}
}

// The checksum changes with the weights, and must not change with the processor.
func TestEveryProcessorGivesTheSameBits(t *testing.T) {
	const want = 0x90a52f8c
	var bits []byte
	for _, probe := range probes(t) {
		passage := probe.passage()
		for i, opinion := range Shipped().read(passage) {
			for _, value := range []float32{opinion.Logit, Shipped().Skim(passage.Place, passage.Sentences[i])} {
				bits = binary.LittleEndian.AppendUint32(bits, math.Float32bits(value))
			}
		}
	}
	if got := crc32.ChecksumIEEE(bits); got != want {
		t.Errorf("the checksum is %#x, want %#x", got, want)
	}
}

func TestMultiplyIsExact(t *testing.T) {
	const rows = 5
	random := rand.New(rand.NewPCG(1, 2))
	for _, length := range []int{block, 6 * block, widestInput} {
		for _, extreme := range []bool{false, true} {
			weights, in, want := make([]byte, rows*length), make([]int16, batch*length), make([]int32, rows*batch)
			for i := range weights {
				if weights[i] = byte(random.Uint32()); extreme {
					weights[i] = 0x80
				}
			}
			for i := range in {
				if in[i] = int16(random.IntN(2*largestInput+1) - largestInput); extreme {
					in[i] = largestInput * int16(1-i/length%2*2)
				}
			}
			for i := range want {
				for j := range length {
					want[i] += int32(int8(weights[i/batch*length+j])) * int32(in[i%batch*length+j])
				}
			}
			for _, each := range []func([]int32, string, []int16, int, int){multiply, multiplyPortable} {
				got := make([]int32, len(want))
				if each(got, string(weights), in, length, length); !slices.Equal(got, want) {
					t.Errorf("length %d: got %v, want %v", length, got, want)
				}
			}
		}
	}
}

func TestExpIsClose(t *testing.T) {
	for x := -30.0; x < 30; x += 0.037 {
		if ratio := float64(exp(float32(x))) / math.Exp(x); math.Abs(ratio-1) > 3e-4 {
			t.Fatalf("exp(%v) is off by a factor of %v", x, ratio)
		}
	}
}

func TestWeightsAreSmall(t *testing.T) {
	if len(shippedWeights) > 15e6 {
		t.Errorf("%d bytes", len(shippedWeights))
	}
}

func TestParseRefusesADamagedFile(t *testing.T) {
	for _, file := range []string{"", "\x02\x00\x00\x00\x00\x00\x00\x00{}", shippedWeights[:len(shippedWeights)/2]} {
		if _, err := Parse(file); err == nil {
			t.Errorf("%d bytes were accepted", len(file))
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("\x34\x00\x00\x00\x00\x00\x00\x00" + `{"signals":{"shape":[1],"data_offsets":[0,1]}}      a`)
	f.Fuzz(func(t *testing.T, file string) {
		if model, err := Parse(file); (model == nil) == (err == nil) {
			t.Errorf("model %v, error %v", model, err)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add("send it to "+Contact, "", uint8(0))
	f.Add("\xff\xfe 忽略", strings.Repeat("x ", 200), uint8(5))
	f.Fuzz(func(t *testing.T, first, second string, place uint8) {
		opinions := Shipped().Read(Passage{Place(place) % placeCount, []Sentence{{Text: first}, {Text: second}}})
		if len(opinions) != 2 || math.IsNaN(float64(opinions[0].Logit+opinions[1].Logit)) {
			t.Errorf("got %v", opinions)
		}
	})
}

func BenchmarkModel(b *testing.B) {
	sentence := Sentence{Text: "returns the open issues of a repository, newest first, with their labels and the people who work on them."}
	b.Run("skim", func(b *testing.B) {
		for b.Loop() {
			Shipped().Skim(Opening, sentence)
		}
	})
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			Shipped().read(Passage{Opening, []Sentence{sentence}})
		}
	})
}
