// Package yamlfile reads the YAML that users write.
package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
)

// Decode reads a file's one document. Its error starts with a line number.
func Decode(text string, into any, options ...yaml.DecodeOption) error {
	tokens, err := checkedTokens(text)
	if err != nil {
		return err
	}
	for _, next := range tokens {
		if isNumber(next) && leadingZero.MatchString(next.Value) {
			return fmt.Errorf("%d: %w", next.Position.Line, CheckNumber(next.Value))
		}
	}
	return locate(decode(tokens, into, options...), text, into)
}

func checkedTokens(text string) (token.Tokens, error) {
	const maxDepth = 1000
	if err := CheckSize(text); err != nil {
		return nil, fmt.Errorf("1: %w; split it into several files", err)
	}
	tokens, shallow := Tokenize(strings.ReplaceAll(text, "\r\n", "\n"), maxDepth)
	if !shallow {
		return nil, fmt.Errorf("1: it is nested more than the limit of %d levels deep", maxDepth)
	}
	if line := TooCostly(tokens, len(text)); line > 0 {
		return nil, fmt.Errorf("%d: its keys are too long, or too many in one map", line)
	}
	if line := MisplacedSpace(tokens); line > 0 {
		return nil, fmt.Errorf("%d: %s", line, OddSpace)
	}
	return tokens, nil
}

func decode(tokens token.Tokens, into any, options ...yaml.DecodeOption) error {
	spelled := findSpellings(tokens)
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return err
	}
	documents := slices.DeleteFunc(file.Docs, func(document *ast.DocumentNode) bool {
		return document.Body == nil || document.Body.Type() == ast.DirectiveType
	})
	switch {
	case len(documents) == 0:
		return errors.New("the file is empty")
	case len(documents) > 1:
		return errors.New("the file holds several YAML documents; keep one to a file")
	}
	ast.Walk(spelled, documents[0].Body)
	for {
		err := yaml.NewDecoder(strings.NewReader(""), options...).DecodeFromNode(documents[0].Body, into)
		if !spelled.restore(err) {
			return err
		}
	}
}

// locate starts an error with its line.
func locate(err error, text string, into any) error {
	if fault, ok := errors.AsType[yaml.Error](err); ok && fault.GetToken() != nil {
		return fmt.Errorf("%d: %s", fault.GetToken().Position.Line, explain(fault, text, reflect.TypeOf(into)))
	}
	if err != nil {
		return fmt.Errorf("1: %w", err)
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
