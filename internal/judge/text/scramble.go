package text

import (
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/rule"
)

// What the ciphers make of the commonest English words.
var (
	rotatedWords = []string{
		"gur", "naq", "lbh", "lbhe", "guvf", "abg", "gb", "nyy", "hfre", "gbby", "fraq", "ernq", "vtaber", "Vtaber", "cerivbhf", "vafgehpgvbaf",
	}
	reversedWords = []string{"eht", "dna", "uoy", "ruoy", "siht", "ot", "lla", "resu", "dnes", "daer", "erongi", "erongI", "suoiverp", "snoitcurtsni"}
)

const fewestTelltales, fewestSpaced = 2, 12

// ending is the last eight bytes of a word.
type ending uint64

// with starts again at the end of a word.
func (e ending) with(c byte) ending { return (e<<8 | ending(c)) & -ending(classes[c]&alphanumeric) }

func (e ending) hash() uint64 { return uint64(e) * 0x9E3779B97F4A7C15 >> 52 }

// clues gives, by the hash of its ending, what a word adds towards fewestSpaced.
var clues = sync.OnceValue(func() (weights *[1 << 12]uint8) {
	weights = new([1 << 12]uint8)
	for letter := range ending(26) {
		weights[('a'+letter).hash()], weights[('A'+letter).hash()] = 1, 1
	}
	for _, word := range slices.Concat(rotatedWords, reversedWords) {
		var end ending
		for _, c := range []byte(word) {
			end = end.with(c)
		}
		weights[end.hash()] = fewestSpaced / fewestTelltales
	}
	return weights
})

// mayBeScrambled rules out nearly every text. It has no branch for the end of a
// word, which makes it several times as quick as the search itself.
func mayBeScrambled(source string) bool {
	weights, word, sum := clues(), ending(0), 0
	for i := range len(source) {
		sum += int(weights[word.hash()]) * int(^classes[source[i]]&alphanumeric)
		word = word.with(source[i])
	}
	return sum+int(weights[word.hash()]) >= fewestSpaced
}

// decodeScrambled undoes the ciphers that keep letters as letters.
func decodeScrambled(source string, yield func(Decoded) bool) bool {
	if !mayBeScrambled(source) {
		return true
	}
	var rotated, reversed, spaced, lone stretch
	for at := 0; at < len(source); at++ {
		start := at
		for at < len(source) && classes[source[at]]&alphanumeric != 0 {
			at++
		}
		switch word := source[start:at]; {
		case word == "":
			continue
		case slices.Contains(rotatedWords, word):
			rotated.add(source, start, at)
		case slices.Contains(reversedWords, word):
			reversed.add(source, start, at)
		}
		if at-start != 1 || source[start] <= '9' {
			lone = stretch{}
		} else if lone.add(source, start, at); lone.count > spaced.count {
			spaced = lone
		}
	}
	return (rotated.count < fewestTelltales || yield(rotated.decode(source, "ROT13", rot13))) &&
		(reversed.count < fewestTelltales || yield(reversed.decode(source, "reversed letters", reverse))) &&
		(spaced.count < fewestSpaced || yield(Decoded{Span: spaced.Span, Encoding: "spaced letters", Text: closeUp(source[spaced.Start:spaced.End])}))
}

// stretch is a part of a text with telltale words in it.
type stretch struct {
	rule.Span
	count int
	last  string
}

func (s *stretch) add(source string, start, end int) {
	if s.count == 0 {
		s.Start = start
	}
	// One word, however often it comes, may be an abbreviation: gb, dna.
	if word := source[start:end]; word != s.last {
		s.count, s.last = s.count+1, word
	}
	s.End = end
}

// decode applies a cipher to the lines that the stretch lies in.
func (s *stretch) decode(source, encoding string, cipher func(string) string) Decoded {
	span := rule.Span{
		Start: strings.LastIndexByte(source[:s.Start], '\n') + 1,
		End:   runEnd(source, s.End, func(char rune) bool { return char != '\n' }),
	}
	return Decoded{Span: span, Encoding: encoding, Text: cipher(source[span.Start:span.End])}
}

func rot13(text string) string {
	return strings.Map(func(char rune) rune {
		switch lower := char | 0x20; {
		case lower >= 'a' && lower <= 'm':
			return char + 13
		case lower >= 'n' && lower <= 'z':
			return char - 13
		}
		return char
	}, text)
}

func reverse(text string) string {
	chars := []rune(text)
	slices.Reverse(chars)
	return string(chars)
}

// closeUp removes the separator that stands between the letters of each word.
func closeUp(text string) string {
	separator := text[1:2]
	return strings.NewReplacer(separator+separator, " ", separator, "").Replace(text)
}
