package document

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-yaml"
	"github.com/pelletier/go-toml/v2"
)

// Write spells a value in the syntax that [Parse] reads from a file of this name.
func Write(name string, root *Node) (string, error) {
	text := jsontext.Value(root.appendJSON(nil))
	var written []byte
	var err error
	switch strings.ToLower(filepath.Ext(name)) {
	case ".toml":
		var tables map[string]any
		decoder := json.NewDecoder(strings.NewReader(string(text)))
		if decoder.UseNumber(); decoder.Decode(&tables) == nil {
			var out strings.Builder
			err = toml.NewEncoder(&out).SetMarshalJSONNumbers(true).Encode(tables)
			written = []byte(withoutEmptyTables(out.String()))
		}
	case ".yaml", ".yml":
		written, err = yaml.JSONToYAML(text)
	default:
		err = text.Indent(jsontext.WithIndent("  "), jsontext.AllowDuplicateNames(true))
		written = []byte(string(text) + "\n")
	}
	return string(written), err
}

// withoutEmptyTables drops the headers that only lead to another. TOML allows each once in a file.
func withoutEmptyTables(text string) string {
	for {
		first, rest, _ := strings.Cut(text, "\n")
		if !strings.HasPrefix(first, "[") || !strings.HasPrefix(rest, "[") {
			return text
		}
		text = rest
	}
}

func (n *Node) appendJSON(out []byte) []byte {
	switch {
	case n.Kind == Null:
		return append(out, "null"...)
	case n.Kind == Literal && json.Valid([]byte(n.Text)):
		return append(out, n.Text...)
	case n.IsScalar():
		out, _ = jsontext.AppendQuote(out, n.Text) // bytes that are not UTF-8 become U+FFFD
		return out
	}
	brackets := map[Kind]string{List: "[]", Map: "{}"}[n.Kind]
	out = append(out, brackets[0])
	for index, child := range n.Children {
		if index > 0 {
			out = append(out, ',')
		}
		if n.Kind == Map {
			out, _ = jsontext.AppendQuote(out, child.Key)
			out = append(out, ':')
		}
		out = child.appendJSON(out)
	}
	return append(out, brackets[1])
}
