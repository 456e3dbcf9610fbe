package jsonschema

import (
	"regexp"
	"regexp/syntax"
	"slices"
)

// hasWitness reports whether it found a text that one pattern matches and another does not.
func hasWitness(matching, refusing string) bool {
	const tries, largest = 12, 500
	old, _ := ParsePattern(matching) // one that is faulty is not exact
	now, _ := ParsePattern(refusing)
	if !old.Exact || !now.Exact || old.size+now.size > largest {
		return false
	}
	matches, keeps := regexp.MustCompile(old.source), regexp.MustCompile(now.source) // ParsePattern has parsed them
	for number := range tries {
		if text := string(appendMatch(nil, old.Syntax, number)); matches.MatchString(text) && !keeps.MatchString(text) {
			return true
		}
	}
	return false
}

// appendMatch spells out an expression. The number decides each choice.
func appendMatch(text []rune, expression *syntax.Regexp, number int) []rune {
	const longest, many = 2000, 70
	parts, count := expression.Sub, 1
	switch expression.Op {
	case syntax.OpLiteral:
		return append(text, expression.Rune...)
	case syntax.OpCharClass:
		if len(expression.Rune) > 0 {
			return append(text, expression.Rune[number%len(expression.Rune)])
		}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return append(text, rune("aZ0 ./"[number%6]))
	case syntax.OpAlternate:
		parts = parts[number%len(parts):][:1]
	case syntax.OpQuest:
		count = number % 2
	case syntax.OpStar:
		count = []int{0, 1, many}[number%3]
	case syntax.OpPlus:
		count = []int{1, 2, many}[number%3]
	case syntax.OpRepeat:
		count = []int{expression.Min, max(expression.Min, expression.Max)}[number%2] // Max is -1 if there is none
	default:
	}
	var once []rune
	for _, part := range parts {
		once = appendMatch(once, part, number)
	}
	text = append(text, slices.Repeat(once, count)...)
	return text[:min(len(text), longest)]
}
