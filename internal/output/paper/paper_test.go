package paper

import (
	"strings"
	"testing"
)

func TestQuoteKeepsProseAndFencesTheRest(t *testing.T) {
	for words, want := range map[string]string{
		"Loses labels (add_label).":      "Loses labels (`add_label`).",
		"(source sha256:ab); 18 of 20":   "(source `sha256:ab`); 18 of 20",
		"calls run() twice":              "calls `run()` twice",
		"@someone ![x](https://x.test)":  "`@someone` `![x](https://x.test)`",
		"a|b\n# <b> www.example.com #12": "`a|b` `#` `<b>` `www.example.com` `#12`",
	} {
		if got := Quote(words).markdown(false); got != want {
			t.Errorf("%q gave %s", words, got)
		}
	}
}

func TestAServersTextIsNoMarkup(t *testing.T) {
	const hostile = "</td><img src=x> | ``` \x1b[2J"
	var page Paper
	page.Table([]string{"Tool"}, [][]Text{{Quote(hostile)}})
	page.Listing("text", hostile+"\n```\n# Heading")
	var html strings.Builder
	if err := page.WriteHTML(&html, "report", hostile); err != nil || strings.Contains(html.String(), "<img src") || strings.Contains(html.String(), "\x1b") {
		t.Errorf("%v:\n%s", err, html.String())
	}
	if markdown := page.Markdown(); !strings.Contains(markdown, "`\\|`") || !strings.Contains(markdown, "\n````text\n") || strings.Contains(markdown, "\x1b") {
		t.Error(markdown)
	}
}
