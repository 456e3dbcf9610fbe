package redact

import (
	"bytes"
	"compress/gzip"
	"net/url"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
)

func packed(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write([]byte(text))
	writer.Close()
	return toBase64(out.String())
}

func TestSecretsInGzipAreNamedAndRemoved(t *testing.T) {
	random, other := seeded(1), record.Secret{Kind: record.Canary, Name: "OTHER"}
	first, second, filler := generate(random, base62, 40), generate(random, base62, 40), generate(random, "ab ", 900)
	r := withKey(first)
	r.Add(other, second)
	for name, spell := range map[string]func(string) string{
		"plain":    func(text string) string { return text },
		"URL-safe": strings.NewReplacer("+", "-", "/", "_", "=", "").Replace,
		"wrapped":  func(text string) string { return wrap(text, 76, `\n`) },
		"a query":  url.QueryEscape,
	} {
		want := "<" + key.Placeholder(inGzip) + other.Placeholder(inGzip) + ">"
		if got := r.Text("<" + spell(packed(filler+first+second+first)) + ">"); got != want || r.Text(got) != want {
			t.Errorf("%s: got %s", name, got)
		}
		if harmless := spell(packed(filler)); r.Text(harmless) != harmless {
			t.Errorf("%s: harmless text became %s", name, r.Text(harmless))
		}
	}
}

func TestABombIsUnpackedOnlyInProportion(t *testing.T) {
	bomb := strings.TrimRight(packed(strings.Repeat("0", 1<<20)), "=")
	if got := len(unpack(bomb)); got != mostGrowth*len(bomb) {
		t.Errorf("%d bytes came out of %d", got, len(bomb))
	}
}
