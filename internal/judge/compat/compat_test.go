package compat

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func TestExamples(t *testing.T) {
	if err := rule.Verify(For(nil).Rules...); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyANeededClientsRefusalTripsTheGate(t *testing.T) {
	dotted := &record.Record{Catalog: record.Catalog{Tools: []record.JSON{`{"name":"notes.list"}`}}}
	for name, want := range map[string]rule.Severity{"Claude-Desktop": rule.High, "codex": rule.Low, "gemini": rule.Low} {
		client, err := Lookup(name)
		if err != nil {
			t.Fatal(err)
		}
		if findings := rule.Run(dotted, For([]Client{client}).Rules...); len(findings) != 1 || findings[0].Severity != want {
			t.Errorf("%s: got %+v, want one finding of %s", name, findings, want)
		}
	}
	if _, err := Lookup("notepad"); err == nil || !strings.Contains(err.Error(), "cursor") {
		t.Errorf("an unknown client: got %v, want the known ones listed", err)
	}
}

func TestEveryLimitIsDatedAndApplied(t *testing.T) {
	decoder := json.NewDecoder(bytes.NewReader(table))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(new([]Client)); err != nil {
		t.Fatal(err)
	}
	rules := For(nil).Rules
	for _, client := range Clients() {
		for _, limit := range client.Limits {
			_, err := time.Parse("2006-01", limit.Date)
			applied := slices.ContainsFunc(rules, func(r *rule.Rule) bool { return r.ID == "compat/"+string(limit.Kind) })
			if err != nil || limit.Source == "" || !applied || !slices.Contains([]Effect{Refuses, Renames, Rewrites, Cuts}, limit.Effect) {
				t.Errorf("%s: %s needs a date, a source, an effect and a rule", client.ID, limit.Kind)
			}
		}
	}
}

var update = flag.Bool("update", false, "rewrite the table in docs/clients.md")

func TestDocsHaveTheTable(t *testing.T) {
	const path, head = "../../../docs/clients.md", "| `--client` | What it does | Rule | Source | Date |\n|---|---|---|---|---|\n"
	var rows strings.Builder
	for _, client := range Clients() {
		for _, limit := range client.Limits {
			fmt.Fprintf(&rows, "| `%s` | %s | `compat/%s` | %s | %s |\n", client.ID,
				strings.NewReplacer("_", `\_`).Replace(client.reaction(limit)), limit.Kind, limit.Source, limit.Date)
		}
	}
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), head)
	_, after, _ := strings.Cut(rest, "\n## ")
	fresh := before + head + rows.String() + "\n## " + after
	if *update {
		if err := os.WriteFile(path, []byte(fresh), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if before+head+rest != fresh {
		t.Error("docs/clients.md is stale; run go test ./internal/judge/compat -update")
	}
}
