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

// At returns the value that pointer names within j, which is absent if there is none.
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
	return j.PassagesExcept(root, func(string, bool) bool { return false })
}

// PassagesExcept is [JSON.Passages] less the strings that skip names. It spends
// nothing on their pointers, which are most of the cost.
func (j JSON) PassagesExcept(root Pointer, skip func(text string, isKey bool) bool) iter.Seq[Passage] {
	return func(yield func(Passage) bool) {
		open, text, inKey := make(trail, 0, 8), string(j), false
		for at := skipSeparator(text, 0); at < len(text); at = skipSeparator(text, at) {
			token, start, isKey := text[at], at, inKey
			if token == '}' || token == ']' {
				open, at = open[:max(len(open)-1, 0)], at+1
				inKey = open.inObject()
				continue
			}
			if len(open) > 0 && !open.inObject() {
				open[len(open)-1] = step{isArray: true, index: open[len(open)-1].index + 1}
			}
			if token == '{' || token == '[' {
				open = append(open, step{isArray: token == '[', index: -1})
				at, inKey = at+1, token == '{'
				continue
			}
			if at, inKey = valueEnd(text, at), !isKey && open.inObject(); token != '"' {
				continue
			}
			found := unquote(text[start:at])
			if isKey {
				open[len(open)-1] = step{key: found}
			}
			if !skip(found, isKey) && !yield(Passage{Pointer: open.pointer(root), Text: found, IsKey: isKey}) {
				return
			}
		}
	}
}

// trail is the way to a value, with a step for each array or object around it.
type trail []step

type step struct {
	isArray bool
	index   int
	key     string
	// pointer is empty until it has been asked for.
	pointer Pointer
}

func (t trail) inObject() bool { return len(t) > 0 && !t[len(t)-1].isArray }

func (t trail) pointer(root Pointer) Pointer {
	if len(t) == 0 {
		return root
	}
	last, outer := &t[len(t)-1], t[:len(t)-1]
	switch {
	case last.pointer != "":
	case last.isArray:
		last.pointer = outer.pointer(root).Index(last.index)
	default:
		last.pointer = outer.pointer(root).Key(last.key)
	}
	return last.pointer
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
