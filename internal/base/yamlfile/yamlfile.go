// Package yamlfile reads the YAML that users write.
package yamlfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/record"
)

// Decode reads a file's one document. Its error starts with a line number.
func Decode(text string, into any, options ...yaml.DecodeOption) error {
	const maxDepth = 1000
	if err := CheckSize(text); err != nil {
		return fmt.Errorf("1: %w; split it into several files", err)
	}
	tokens, shallow := Tokenize(text, maxDepth)
	if !shallow {
		return fmt.Errorf("1: it is nested more than the limit of %d levels deep", maxDepth)
	}
	if line := TooCostly(tokens, len(text)); line > 0 {
		return fmt.Errorf("%d: its keys are too long, or too many in one map", line)
	}
	if line := MisplacedSpace(tokens); line > 0 {
		return fmt.Errorf("%d: %s", line, OddSpace)
	}
	decoder := yaml.NewDecoder(strings.NewReader(strings.ReplaceAll(text, "\r\n", "\n")), options...)
	err := decoder.Decode(into)
	if fault, ok := errors.AsType[yaml.Error](err); ok && fault.GetToken() != nil {
		return fmt.Errorf("%d: %s", fault.GetToken().Position.Line, explain(fault, text, reflect.TypeOf(into)))
	}
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("1: the file is empty")
	case err != nil:
		return fmt.Errorf("1: %w", err)
	case !errors.Is(decoder.Decode(new(any)), io.EOF):
		return errors.New("1: the file holds several YAML documents; keep one to a file")
	}
	return nil
}

// explain rewords the library's messages that speak of Go, or of a character that
// cannot be seen.
func explain(fault yaml.Error, text string, root reflect.Type) string {
	if mismatch, ok := errors.AsType[*yaml.TypeError](fault); ok {
		switch wanted := mismatch.DstType; {
		case wanted == reflect.TypeFor[time.Duration]():
			return "this needs a duration with its unit, such as 500ms or 2s"
		case wanted.Kind() == reflect.Int:
			return "this needs a whole number"
		case wanted.Kind() == reflect.Bool:
			return "this needs true or false"
		case wanted.Kind() == reflect.String:
			return "this needs a text; quote it if it holds { or ["
		}
	}
	message, at := fault.GetMessage(), fault.GetToken()
	switch {
	case files.FenceHint(text) != "":
		return message + files.FenceHint(text)
	case strings.HasPrefix(message, "unknown field"):
		keys := keysWithin(root, map[reflect.Type]bool{})
		if slices.Contains(keys, at.Value) {
			return message + "; that key belongs elsewhere, so check its indentation"
		}
		return message + suggest.Hint(at.Value, keys)
	case strings.HasSuffix(message, "where sequence is expected"):
		return "this needs a list, such as [one, two]"
	case strings.HasSuffix(message, "where mapping is expected"):
		return "this needs keys with values, such as {name: value}"
	case at.Value == "{" && at.Prev != nil && strings.HasSuffix(at.Prev.Value, "$"):
		return `within { } or [ ], a variable needs quotes, as in "${ID}"`
	case strings.Contains(message, "'\t'"):
		return "YAML is indented with spaces, and this line has a tab"
	case strings.Contains(text, ":\u00a0"):
		return message + "; the file has a no-break space after a colon, where YAML needs an ordinary one"
	}
	return message
}

// keysWithin returns the keys of every struct that a value of a type can hold.
func keysWithin(kind reflect.Type, seen map[reflect.Type]bool) (keys []string) {
	if seen[kind] {
		return nil
	}
	seen[kind] = true
	if slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, kind.Kind()) {
		return keysWithin(kind.Elem(), seen)
	}
	if kind.Kind() != reflect.Struct {
		return nil
	}
	for field := range kind.Fields() {
		name, _, _ := strings.Cut(cmp.Or(field.Tag.Get("yaml"), field.Tag.Get("json")), ",")
		if name == "-" || !field.IsExported() && !field.Anonymous {
			continue
		}
		if keys = append(keys, keysWithin(field.Type, seen)...); name != "" {
			keys = append(keys, name)
		}
	}
	return keys
}

// ToJSON converts a document, keeping the order of its members. Its error
// starts with a line number.
func ToJSON(text string) (record.JSON, error) {
	var value any
	if err := Decode(text, &value, yaml.UseOrderedMap()); err != nil {
		return "", err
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
	var value any
	if err := unmarshal(&value); err != nil {
		return err
	}
	out := jsonWriter{room: 32 << 20}
	out.value(value)
	*v = Value(out.String())
	return out.err
}

// jsonWriter exists because the YAML library writes its JSON with Go's string
// escapes, which JSON lacks for control characters.
type jsonWriter struct {
	strings.Builder
	room int
	err  error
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
