package yamlfile

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// CheckSize refuses a text that would take more than a few hundred MiB to parse.
// The library spends some 40 bytes on a character and 600 on a token, and each
// token but a plain word needs a line break or a mark of its own.
func CheckSize(text string) error {
	const mostBytes, mostMarks = 4 << 20, 200_000
	if len(text) > mostBytes {
		return errors.New("it is larger than the limit of 4 MiB for YAML")
	}
	marks := 0
	for _, mark := range "\n\r,[]{}:-?&*!#%|>\"'" {
		marks += strings.Count(text, string(mark))
	}
	if marks -= strings.Count(text, "\r\n"); marks > mostMarks {
		return errors.New("it has more than the limit of 200,000 lines and punctuation marks for YAML")
	}
	return nil
}

// Tokenize returns the tokens of a text that has passed [CheckSize], or false if it
// is nested more than maxDepth levels deep, which the parser has no defence against.
func Tokenize(text string, maxDepth int) (token.Tokens, bool) {
	tokens := lexer.Tokenize(text)
	return tokens, nesting(tokens) <= maxDepth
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

// OddSpace is the cause for a line that [MisplacedSpace] returns.
const OddSpace = "this line has a no-break or zero-width space where YAML needs an ordinary one, as pasted text often does; retype the spaces"

var oddOpening = regexp.MustCompile(`^(?:-|["']?[\w$.-]+["']?:)?[\x{A0}\x{202F}\x{2007}\x{200B}]`)

// MisplacedSpace returns the first line on which what looks like a space is in the indentation
// or follows a key or a dash, or 0. YAML takes it for a letter, and the file for something else.
func MisplacedSpace(tokens token.Tokens) int {
	brackets := 0
	for _, next := range tokens {
		switch previous := next.PreviousType(); {
		case next.Type == token.SequenceStartType, next.Type == token.MappingStartType:
			brackets++
		case next.Type == token.SequenceEndType, next.Type == token.MappingEndType:
			brackets--
		case next.Type != token.StringType, previous == token.LiteralType, previous == token.FoldedType:
		case previous == token.MappingValueType && next.Prev.Position.Line == next.Position.Line && brackets == 0:
			// A value's own words may have one.
		case oddOpening.MatchString(strings.TrimLeft(next.Origin, " \t\r\n")):
			return next.Position.Line
		}
	}
	return 0
}
