package desc

import (
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
)

func TestOnlyBase64PassesAsMedia(t *testing.T) {
	padding := strings.Repeat("QUJD", 256)
	for text, want := range map[string]bool{
		padding + "\r\nQQ==":     true,
		padding + "\x1b[8m":      false,
		padding + "\U000E0041":   false,
		strings.Repeat("文", 400): false,
	} {
		if got := IsMedia(record.Passage{Pointer: "/structuredContent/data", Text: text}); got != want {
			t.Errorf("a text that ends in %q: %v, want %v", text[len(text)-6:], got, want)
		}
	}
}
