package record

import (
	"bytes"
	"encoding/json"
	"iter"
	"strconv"
	"strings"
)

// JSON is one JSON value as its sender wrote it: member order, duplicate keys
// and unknown fields all survive. The empty string is an absent value.
//
// The methods read the text in place, so a huge value costs no more memory
// than its bytes. None of them fails: asking a value for something it does not
// have gives the zero result, which suits input that may be of any shape.
type JSON string

// Kind is the type of a JSON value, named as in JSON Schema.
type Kind string

// The kinds of value.
const (
	Absent  Kind = ""
	Null    Kind = "null"
	Boolean Kind = "boolean"
	Number  Kind = "number"
	String  Kind = "string"
	Array   Kind = "array"
	Object  Kind = "object"
)

// Quote returns text as a JSON string.
func Quote(text string) JSON {
	if !strings.ContainsFunc(text, func(char rune) bool { return char < ' ' || char > '~' || char == '"' || char == '\\' }) {
		return JSON(`"` + text + `"`)
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return JSON(strings.TrimSuffix(out.String(), "\n"))
}

// ArrayOf returns an array of the elements.
func ArrayOf(elements ...JSON) JSON {
	var out strings.Builder
	for _, element := range elements {
		out.WriteString("," + string(element))
	}
	return JSON("[" + strings.TrimPrefix(out.String(), ",") + "]")
}

// With returns the object j with key as its last member, in place of any that
// had that name. An absent value removes the member, and a j that is not an
// object counts as an empty one.
func (j JSON) With(key string, value JSON) JSON {
	var members []string
	for name, member := range j.Members() {
		if name != key {
			members = append(members, string(Quote(name)+":"+member))
		}
	}
	if value.Exists() {
		members = append(members, string(Quote(key)+":"+value))
	}
	return JSON("{" + strings.Join(members, ",") + "}")
}

// Kind reports the type of j.
func (j JSON) Kind() Kind {
	at := skipSpace(string(j), 0)
	if at == len(j) {
		return Absent
	}
	switch j[at] {
	case '{':
		return Object
	case '[':
		return Array
	case '"':
		return String
	case 't', 'f':
		return Boolean
	case 'n':
		return Null
	default:
		return Number
	}
}

// Exists reports whether j is present. A null is present.
func (j JSON) Exists() bool { return j.Kind() != Absent }

// Text returns the decoded string, or "" if j is not a string.
func (j JSON) Text() string {
	if j.Kind() != String {
		return ""
	}
	return unquote(strings.TrimSpace(string(j)))
}

// IsTrue reports whether j is the literal true.
func (j JSON) IsTrue() bool { return strings.TrimSpace(string(j)) == "true" }

// IsFalse reports whether j is the literal false, which an absent value is not.
func (j JSON) IsFalse() bool { return strings.TrimSpace(string(j)) == "false" }

// Float returns j's value if it is a number.
func (j JSON) Float() (float64, bool) {
	if j.Kind() != Number {
		return 0, false
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(string(j)), 64)
	return value, err == nil
}

// Int returns j's value if it is a whole number that a double holds exactly.
func (j JSON) Int() (int64, bool) {
	value, ok := j.Float()
	if !ok || value > 1<<53 || value < -(1<<53) || value != float64(int64(value)) {
		return 0, false
	}
	return int64(value), true
}

// Get follows keys through nested objects. Of duplicate keys the last wins, as
// it does in JavaScript, Python and Go.
func (j JSON) Get(keys ...string) JSON {
	for _, key := range keys {
		var found JSON
		for name, value := range j.Members() {
			if name == key {
				found = value
			}
		}
		j = found
	}
	return j
}

// Members yields an object's members in order, duplicates included.
func (j JSON) Members() iter.Seq2[string, JSON] {
	return func(yield func(string, JSON) bool) {
		if j.Kind() != Object {
			return
		}
		text := string(j)
		for at := skipSeparator(text, skipSpace(text, 0)+1); at < len(text) && text[at] == '"'; {
			keyEnd := stringEnd(text, at)
			start := skipSeparator(text, keyEnd)
			end := valueEnd(text, start)
			if !yield(unquote(text[at:keyEnd]), j[start:end]) {
				return
			}
			at = skipSeparator(text, end)
		}
	}
}

// Elements yields an array's elements with their indexes.
func (j JSON) Elements() iter.Seq2[int, JSON] {
	return func(yield func(int, JSON) bool) {
		if j.Kind() != Array {
			return
		}
		text := string(j)
		at := skipSeparator(text, skipSpace(text, 0)+1)
		for index := 0; at < len(text) && text[at] != ']'; index++ {
			end := valueEnd(text, at)
			if !yield(index, j[at:end]) {
				return
			}
			at = skipSeparator(text, end)
		}
	}
}

// Len returns the number of an array's elements or an object's members.
func (j JSON) Len() int {
	count := 0
	for range j.Elements() {
		count++
	}
	for range j.Members() {
		count++
	}
	return count
}

// Compact returns j without the white space between its tokens.
func (j JSON) Compact() JSON {
	if !j.hasSpaceBetweenTokens() {
		return j
	}
	var out bytes.Buffer
	if json.Compact(&out, []byte(j)) != nil || out.Len() == len(j) {
		return j
	}
	return JSON(out.String())
}

func (j JSON) hasSpaceBetweenTokens() bool {
	for at := 0; at < len(j); {
		switch {
		case isSpace(j[at]):
			return true
		case j[at] == '"':
			at = stringEnd(string(j), at)
		default:
			at++
		}
	}
	return false
}

// MarshalJSON embeds j as a value, not as a string. An absent value is null.
func (j JSON) MarshalJSON() ([]byte, error) {
	if !j.Exists() {
		return []byte("null"), nil
	}
	return []byte(j), nil
}

// UnmarshalJSON keeps the value's text, compacted.
func (j *JSON) UnmarshalJSON(data []byte) error {
	*j = JSON(data).Compact()
	return nil
}
