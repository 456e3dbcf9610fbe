package redact

import (
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
)

func TestSmoke(t *testing.T) {
	r := New()
	r.Add(record.Secret{Kind: record.Canary, Name: "A"}, "hunter2/hunter2")
	r.AddCommand([]string{"x", "--api-key", "abcdefgh12", "postgres://u:longpassw0rd@h/db"})
	rec := record.Record{Target: record.Target{Command: []string{"hunter2%2Fhunter2 aHVudGVyMi9o\ndW50ZXIy hunter2\\/hunter2 abcdefgh12 longpassw0rd"}}}
	r.Record(&rec)
	if got, want := rec.Target.Command[0], "[redacted:canary:A:url] [redacted:canary:A:base64] [redacted:canary:A:json] [redacted:forwarded:api-key] [redacted:forwarded:url-password]"; got != want {
		t.Error(got)
	}
}
