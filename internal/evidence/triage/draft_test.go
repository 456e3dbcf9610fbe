package triage

import (
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
)

func TestADraftReachesTheServerAsTheRunDid(t *testing.T) {
	for rec, want := range map[record.JSON]string{
		`{"target":{"url":"https://a.example","headers":["X-Key"]}}`:                                      "--header-env X-Key=YOUR_VARIABLE --url https://a.example",
		`{"target":{"transport":"stdio","command":["node","a.js"],"env":["A"]},"probe":{"policy":"all"}}`: "--probe all --env A -- node a.js",
		`{"target":{}}`: "--file tools.json",
	} {
		if got := strings.Join(targetWords(rec), " "); got != want {
			t.Errorf("%s gives %q, want %q", rec, got, want)
		}
	}
}
