package display

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mcpwitness/mcpwitness/rule"
)

// JSON writes a value as indented JSON. Characters that a terminal would obey or
// hide are escaped, so the output is as safe to look at as it is to parse.
func JSON(out io.Writer, value any) error {
	var plain, safe strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, char := range plain.String() {
		if char == '\n' || char < utf8.RuneSelf && char != 0x7F || rule.Visible(string(char)) == string(char) {
			safe.WriteRune(char)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, char) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, err := io.WriteString(out, Defuse(safe.String(), `#\u0023`))
	return err
}
