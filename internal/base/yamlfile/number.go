package yamlfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

var leadingZero = regexp.MustCompile(`^[-+]?0_*\d`)

// CheckNumber refuses a number with a leading zero. One YAML version reads 0123 as 83,
// the next as 123, and its author often means a postcode.
func CheckNumber(text string) error {
	if leadingZero.MatchString(text) {
		return fmt.Errorf("%.40s has a leading zero, so YAML may read it as octal; quote it if it is a text, or drop the zero", text)
	}
	return nil
}

func isNumber(next *token.Token) bool {
	switch next.Type {
	case token.IntegerType, token.FloatType, token.OctetIntegerType, token.HexIntegerType, token.BinaryIntegerType:
		return true
	default:
		return false
	}
}

// spelling is a number that would not be written back as it was, such as 3.10 or 0x1F.
// The library stores it in a string as it stands.
type spelling string

func (s spelling) number() any { return token.ToNumber(string(s)).Value }

// spellings holds the nodes whose value is a [spelling], by their tokens.
type spellings map[*token.Token]*ast.IntegerNode

// findSpellings has such numbers parsed as integers, whose nodes alone can hold any value.
func findSpellings(tokens token.Tokens) spellings {
	found := spellings{}
	for _, next := range tokens {
		if !isNumber(next) {
			continue
		}
		if number := token.ToNumber(next.Value); number != nil && fmt.Sprint(number.Value) != next.Value {
			next.Type, found[next] = token.IntegerType, nil
		}
	}
	return found
}

// Visit implements [ast.Visitor].
func (s spellings) Visit(node ast.Node) ast.Visitor {
	if tag, ok := node.(*ast.TagNode); ok && tag.Start.Value != string(token.StringTag) {
		return nil // the library would cast a spelling to 0
	}
	if integer, ok := node.(*ast.IntegerNode); ok {
		if _, found := s[integer.Token]; found {
			integer.Value, s[integer.Token] = spelling(integer.Token.Value), integer
		}
	}
	return s
}

// restore reports whether err came of a spelling in a field for a number, and puts the number back.
func (s spellings) restore(err error) bool {
	mismatch, ok := errors.AsType[*yaml.TypeError](err)
	if !ok || s[mismatch.Token] == nil {
		return false
	}
	s[mismatch.Token].Value = spelling(mismatch.Token.Value).number()
	delete(s, mismatch.Token)
	return true
}

var plainNumber = regexp.MustCompile(`^-?\d+\.(0|\d*[1-9]|\d+[eE].*)$`)

// checkExact refuses a number whose spelling would matter if it were meant as a text.
func (s spelling) checkExact() error {
	if plainNumber.MatchString(string(s)) {
		return nil
	}
	return fmt.Errorf("YAML reads %.40s as the number %s; write that, or quote it if it is a text", s, s.json())
}

// json keeps the digits of a fraction that a float cannot hold.
func (s spelling) json() string {
	if text := string(s); plainNumber.MatchString(text) && !strings.ContainsAny(text, "eE") {
		return strings.TrimSuffix(text, ".0")
	}
	text, _ := json.Marshal(s.number()) // it is finite
	return string(text)
}
