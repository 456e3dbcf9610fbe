package yamlfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/mcpwitness/mcpwitness/record"
)

// ToJSON converts a document, keeping the order of its members. Its error
// starts with a line number. The document may be somebody else's, so a number
// with a leading zero is not refused: it stays a text.
func ToJSON(text string) (record.JSON, error) {
	tokens, err := checkedTokens(text)
	if err != nil {
		return "", err
	}
	for _, next := range tokens {
		if isNumber(next) && leadingZero.MatchString(next.Value) {
			next.Type = token.StringType
		}
	}
	var value any
	if err := decode(tokens, &value, yaml.UseOrderedMap()); err != nil {
		return "", locate(err, text, &value)
	}
	out := jsonWriter{room: 1<<20 + 16*len(text)}
	if out.value(value); out.err != nil {
		return "", fmt.Errorf("1: %w", out.err)
	}
	return record.JSON(out.String()), nil
}

// Value is a field that holds any YAML, as JSON.
type Value record.JSON

// UnmarshalYAML converts the value. Decode with [yaml.UseOrderedMap].
func (v *Value) UnmarshalYAML(unmarshal func(any) error) error {
	out, err := writeField(unmarshal)
	*v = Value(out.String())
	return err
}

// Exact is a [Value] that others are compared with, where nothing would show that
// 1.10 was meant as a version. It refuses such a number.
type Exact record.JSON

// UnmarshalYAML converts the value. Decode with [yaml.UseOrderedMap].
func (e *Exact) UnmarshalYAML(unmarshal func(any) error) error {
	var node ast.Node
	out, err := writeField(unmarshal)
	if *e = Exact(out.String()); err == nil && out.inexact != nil {
		if err = unmarshal(&node); err == nil {
			return &yaml.SyntaxError{Message: out.inexact.Error(), Token: node.GetToken()}
		}
	}
	return err
}

func writeField(unmarshal func(any) error) (*jsonWriter, error) {
	var value any
	out := &jsonWriter{room: 32 << 20}
	if err := unmarshal(&value); err != nil {
		return out, err
	}
	out.value(value)
	return out, out.err
}

// jsonWriter exists because the YAML library writes its JSON with Go's string
// escapes, which JSON lacks for control characters.
type jsonWriter struct {
	strings.Builder
	room int
	err  error
	// inexact is about the first number that may have been meant as a text.
	inexact error
}

func (w *jsonWriter) value(value any) {
	if w.Len() > w.room {
		w.err = errors.New("its aliases expand too far")
		return
	}
	switch value := value.(type) {
	case yaml.MapSlice:
		w.list("{}", len(value), func(i int) {
			w.WriteString(string(record.Quote(fmt.Sprint(value[i].Key))) + ":")
			w.value(value[i].Value)
		})
	case []any:
		w.list("[]", len(value), func(i int) { w.value(value[i]) })
	case string:
		w.WriteString(string(record.Quote(value)))
	case spelling:
		w.WriteString(value.json())
		w.inexact = cmp.Or(w.inexact, value.checkExact())
	default:
		scalar, err := json.Marshal(value)
		w.Write(scalar)
		w.err = errors.Join(w.err, err)
	}
}

func (w *jsonWriter) list(brackets string, length int, item func(int)) {
	w.WriteByte(brackets[0])
	for i := 0; i < length && w.err == nil; i++ {
		if i > 0 {
			w.WriteByte(',')
		}
		item(i)
	}
	w.WriteByte(brackets[1])
}
