package catalog

import (
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpwitness/mcpwitness/record"
)

// Canonical returns a value's RFC 8785 form.
//
// That form is not defined for all that servers send. Of duplicate keys the
// last is kept, as clients do, and bytes that are not UTF-8 become U+FFFD.
func Canonical(value record.JSON) string {
	strict := jsontext.Value(value)
	if strict.Canonicalize(jsontext.AllowInvalidUTF8(true)) == nil {
		return string(strict)
	}
	var out strings.Builder
	writeLastWins(&out, value)
	return out.String()
}

func writeLastWins(out *strings.Builder, value record.JSON) {
	switch value.Kind() {
	case record.Object:
		members := map[string]record.JSON{}
		var keys []string
		for key, member := range value.Members() {
			if _, repeated := members[key]; !repeated {
				keys = append(keys, key)
			}
			members[key] = member
		}
		slices.SortFunc(keys, func(a, b string) int { return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b))) })
		out.WriteByte('{')
		for index, key := range keys {
			if index > 0 {
				out.WriteByte(',')
			}
			writeLastWins(out, record.Quote(key))
			out.WriteByte(':')
			writeLastWins(out, members[key])
		}
		out.WriteByte('}')
	case record.Array:
		out.WriteByte('[')
		for index, element := range value.Elements() {
			if index > 0 {
				out.WriteByte(',')
			}
			writeLastWins(out, element)
		}
		out.WriteByte(']')
	default:
		scalar := jsontext.Value(value)
		_ = scalar.Canonicalize(jsontext.AllowInvalidUTF8(true)) // on an error it stays as it was
		out.Write(scalar)
	}
}
