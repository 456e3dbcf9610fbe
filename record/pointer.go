package record

import (
	"iter"
	"strconv"
	"strings"
)

// Pointer is an RFC 6901 JSON Pointer. Findings use one to name a place in the
// record's JSON form, such as /tools/3/description.
type Pointer string

// Key returns the pointer to a member of the object at p.
func (p Pointer) Key(keys ...string) Pointer {
	for _, key := range keys {
		p += "/" + Pointer(strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1"))
	}
	return p
}

// Index returns the pointer to an element of the array at p.
func (p Pointer) Index(index int) Pointer { return p + "/" + Pointer(strconv.Itoa(index)) }

// Steps returns the keys and indexes that p is made of, unescaped.
func (p Pointer) Steps() []string {
	steps := strings.Split(string(p), "/")[1:]
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
	}
	return steps
}

// At returns the value that pointer names within j.
func (j JSON) At(pointer Pointer) JSON {
	for _, step := range pointer.Steps() {
		next := j.Get(step)
		for index, element := range j.Elements() {
			if strconv.Itoa(index) == step {
				next = element
				break
			}
		}
		j = next
	}
	return j
}

// Passage is one string in a JSON value: a string value or a member's name.
type Passage struct {
	// Pointer names the value; for a member's name, that member's value.
	Pointer Pointer
	Text    string
	IsKey   bool
}

// Passages yields every string in j in document order, member names and the
// values of duplicate keys included. Their pointers start with root.
func (j JSON) Passages(root Pointer) iter.Seq[Passage] {
	return func(yield func(Passage) bool) {
		type level struct {
			container Pointer
			isArray   bool
			next      int
		}
		var open []level
		text, current, inKey := string(j), root, false
		for at := skipSeparator(text, 0); at < len(text); at = skipSeparator(text, at) {
			token, start := text[at], at
			if token == '}' || token == ']' {
				open, at = open[:max(len(open)-1, 0)], at+1
				inKey = len(open) > 0 && !open[len(open)-1].isArray
				continue
			}
			if inKey && token == '"' {
				at, inKey = stringEnd(text, at), false
				key := unquote(text[start:at])
				current = open[len(open)-1].container.Key(key)
				if !yield(Passage{Pointer: current, Text: key, IsKey: true}) {
					return
				}
				continue
			}
			inArray := len(open) > 0 && open[len(open)-1].isArray
			if inArray {
				top := &open[len(open)-1]
				if token == '"' || token == '{' || token == '[' {
					current = top.container.Index(top.next)
				}
				top.next++
			}
			if token == '{' || token == '[' {
				open = append(open, level{container: current, isArray: token == '['})
				at, inKey = at+1, token == '{'
				continue
			}
			at, inKey = valueEnd(text, at), len(open) > 0 && !inArray
			if token == '"' && !yield(Passage{Pointer: current, Text: unquote(text[start:at])}) {
				return
			}
		}
	}
}

// MapText returns j with each string, member name and number passed through
// change. What change leaves alone keeps its bytes; a changed number becomes a
// string.
func (j JSON) MapText(change func(string) string) JSON {
	var out strings.Builder
	text, copied := string(j), 0
	for at := 0; at < len(text); {
		token, start := text[at], at
		if token != '"' && token != '-' && (token < '0' || token > '9') {
			at++
			continue
		}
		at = valueEnd(text, at)
		before := text[start:at]
		if token == '"' {
			before = unquote(before)
		}
		if after := change(before); after != before {
			out.WriteString(text[copied:start])
			out.WriteString(string(Quote(after)))
			copied = at
		}
	}
	if copied == 0 {
		return j
	}
	out.WriteString(text[copied:])
	return JSON(out.String())
}
