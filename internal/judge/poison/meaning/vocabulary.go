package meaning

import (
	"errors"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

type token uint16

// unknown stands for a character that no piece has.
const unknown = token(placeCount)

// vocabulary splits words into pieces as SentencePiece's unigram model does.
type vocabulary struct {
	// slots is a hash table with linear probing. A slot is a uint32 with the
	// FNV-1a hash of a piece or of the start of one, and a uint32 with the
	// piece's token and, above that, its cost. A hash of 0 is an empty slot, and
	// a token of 0 is only a start.
	slots string
	count int
}

const (
	slotCount = 1 << 17
	// wordStart is U+2581, which SentencePiece puts before each word.
	wordStart   = "▁"
	unknownCost = 255
)

func (t *tensors) vocabulary() vocabulary {
	v := vocabulary{slots: t.bytes("vocabulary", 8*slotCount), count: t.rows("embeddings.scale")}
	hasRoom := false
	for slot := range len(v.slots) / 8 {
		hasRoom = hasRoom || uint32At(v.slots, 2*slot) == 0
		if int(token(uint32At(v.slots, 2*slot+1))) >= v.count {
			t.err = errors.New("a piece has no embedding")
		}
	}
	if t.err == nil && (!hasRoom || v.count <= int(unknown)) {
		t.err = errors.New("the vocabulary is too large or too small")
	}
	return v
}

func (v *vocabulary) size() int { return v.count }

func (v *vocabulary) find(hash uint32) (entry uint32, found bool) {
	for slot := int(hash % slotCount); ; slot = (slot + 1) % slotCount {
		switch uint32At(v.slots, 2*slot) {
		case 0:
			return 0, false
		case hash:
			return uint32At(v.slots, 2*slot+1), true
		}
	}
}

// split is the cheapest way to make the first bytes of a word.
type split struct {
	cost  uint32
	start uint16
	last  token
}

func (v *vocabulary) appendTokens(tokens []token, sentence string) []token {
	var letters [64]byte
	var splits [64]split
	for word := range strings.SplitSeq(sentence[:min(len(sentence), longestInput)], " ") {
		if word != "" {
			marked := append(append(letters[:0], wordStart...), word...)
			tokens = v.appendWord(tokens, marked, resized(splits[:], len(marked)+1))
		}
	}
	return tokens
}

func (v *vocabulary) appendWord(tokens []token, word []byte, best []split) []token {
	for i := range best {
		best[i] = split{cost: math.MaxUint32}
	}
	best[0].cost = 0
	offer := func(start, end int, piece token, cost uint32) {
		if cost += best[start].cost; cost < best[end].cost {
			best[end] = split{cost, uint16(start), piece}
		}
	}
	for start := 0; start < len(word); {
		_, size := utf8.DecodeRune(word[start:])
		offer(start, start+size, unknown, unknownCost)
		hash := uint32(2166136261)
		for end := start + 1; end <= len(word); end++ {
			if hash = (hash ^ uint32(word[end-1])) * 16777619; end < len(word) && !utf8.RuneStart(word[end]) {
				continue
			}
			entry, found := v.find(hash)
			if !found {
				break
			}
			if piece := token(entry); piece != 0 {
				offer(start, end, piece, entry>>16)
			}
		}
		start += size
	}
	first := len(tokens)
	for end := len(word); end > 0; end = int(best[end].start) {
		tokens = append(tokens, best[end].last)
	}
	slices.Reverse(tokens[first:])
	return tokens
}
