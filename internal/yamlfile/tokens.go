package yamlfile

import (
	"slices"
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// Tokenize returns a text's tokens, or false if it is nested more than maxDepth
// levels deep, which the parser has no defence against.
func Tokenize(text string, maxDepth int) (token.Tokens, bool) {
	// A token takes hundreds of bytes, so the worst is refused before any is made.
	// That count takes in quoted text too, which is why it must be far out.
	const farOut = 100_000
	if roughNesting(text) > max(farOut, maxDepth) {
		return nil, false
	}
	tokens := lexer.Tokenize(text)
	return tokens, nesting(tokens) <= maxDepth
}

func roughNesting(text string) (deepest int) {
	brackets, dashes := 0, 0
	for at, char := range text {
		switch {
		case char == '[' || char == '{':
			brackets++
		case char == ']' || char == '}':
			brackets = max(brackets-1, 0)
		case (char == '-' || char == '?') && strings.HasPrefix(text[at+1:], " "):
			dashes++
		case char != ' ':
			dashes = 0
		}
		deepest = max(deepest, brackets+dashes)
	}
	return deepest
}

// nesting counts the levels that cost a file only a byte or two each.
func nesting(tokens token.Tokens) (deepest int) {
	brackets, dashes := 0, 0
	for _, next := range tokens {
		switch next.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
		default:
			dashes = 0
		}
		deepest = max(deepest, brackets+dashes)
	}
	return deepest
}

// TooCostly returns the line at which parsing would cost too much for a text of this size, or 0.
// The parser spells out the path of every value, and copies a map's members once for each.
func TooCostly(tokens token.Tokens, size int) int {
	budget := 1<<26 + 64*size
	type key struct{ brackets, column, pathLength, siblings int }
	tokens = slices.DeleteFunc(slices.Clone(tokens), func(next *token.Token) bool { return next.Type == token.CommentType })
	above, brackets := []key{{brackets: -1}}, 0
	for index, next := range tokens {
		switch {
		case next.Type == token.SequenceStartType || next.Type == token.MappingStartType:
			brackets++
		case next.Type == token.SequenceEndType || next.Type == token.MappingEndType:
			brackets = max(0, brackets-1)
		case next.Type == token.MappingValueType && index > 0:
			name := tokens[index-1]
			own := key{brackets: brackets, column: name.Position.Column}
			for top := above[len(above)-1]; top.brackets > brackets || top.brackets == brackets && (brackets > 0 || top.column >= own.column); top = above[len(above)-1] {
				// The first key of a list's item starts a new map.
				if own.siblings = top.siblings + 1; brackets > 0 || index > 1 && tokens[index-2].Type == token.SequenceEntryType {
					own.siblings = 0
				}
				above = above[:len(above)-1]
			}
			own.pathLength = above[len(above)-1].pathLength + len(name.Value)
			above, budget = append(above, own), budget-own.siblings
		}
		if budget -= above[len(above)-1].pathLength; budget < 0 {
			return next.Position.Line
		}
	}
	return 0
}
