// Package tokenizer counts text in OpenAI's cl100k and o200k encodings, exactly
// and offline. Text that spells a special token, such as <|endoftext|>, counts
// as ordinary text, and a byte that is not UTF-8 counts as U+FFFD.
//
// The vocabularies are OpenAI's; see the LICENSE file in this folder.
package tokenizer

import (
	_ "embed" // the vocabularies
	"sync"
	"unicode/utf8"
)

//go:generate go run ./gen

// Each file holds the tokens in order of rank, each after a byte that gives its length.
var (
	//go:embed cl100k.bin
	cl100kFile string
	//go:embed o200k.bin
	o200kFile string

	cl100k = sync.OnceValue(func() vocabulary { return load(cl100kFile) })
	o200k  = sync.OnceValue(func() vocabulary { return load(o200kFile) })
)

// vocabulary maps a token to its rank, which is its place in the order of merging.
type vocabulary map[string]uint32

func load(file string) vocabulary {
	const meanEntryBytes = 7
	ranks := make(vocabulary, len(file)/meanEntryBytes)
	for file != "" {
		end := 1 + int(file[0])
		ranks[file[1:end]] = uint32(len(ranks))
		file = file[end:]
	}
	return ranks
}

// LoadCL100K does ahead of time what would delay the first call of [CL100K].
func LoadCL100K() { cl100k() }

// CL100K returns the number of cl100k_base tokens in text.
func CL100K(text string) int { return count(text, cl100k(), cl100kPiece) }

// O200K returns the number of o200k_base tokens in text.
func O200K(text string) int { return count(text, o200k(), o200kPiece) }

// count splits text into pieces, which no token crosses, and counts each.
func count(text string, ranks vocabulary, pieceLength func(string) int) int {
	if !utf8.ValidString(text) {
		text = string([]rune(text))
	}
	merger := merger{ranks: ranks}
	total := 0
	for text != "" {
		length := pieceLength(text)
		total += merger.count(text[:length])
		text = text[length:]
	}
	return total
}
