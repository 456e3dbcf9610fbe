package quality

import (
	"fmt"
	"testing"

	"github.com/mcpwitness/mcpwitness/rule"
)

func TestExamples(t *testing.T) {
	if err := rule.Verify(Family().Rules...); err != nil {
		t.Fatal(err)
	}
}

func TestAdviceNeverTripsTheDefaultGate(t *testing.T) {
	for _, declared := range Family().Rules {
		for _, example := range declared.Fires {
			rec, err := example.Load()
			if err != nil {
				t.Fatal(err)
			}
			for _, finding := range rule.Run(rec, declared) {
				if finding.Severity.Rank() >= rule.Medium.Rank() {
					t.Errorf("%s is %s on %q", declared.ID, finding.Severity, example.About)
				}
			}
		}
	}
}

func TestReadmeLayouts(t *testing.T) {
	for _, layout := range []string{
		"- **%s**\n  - `max_count` (number): how many", "### `%s`\n- `max_count`: how many", "| `%s` | what it does |",
		"1. %s - what it does", "**%s**: what it does", "#### 1. %s", "* [`%s`](#tools)", "- `%s(id)`\r",
	} {
		entry := layout + "\n"
		readme := fmt.Sprintf("# Notes\n## Available tools\n"+entry+entry+entry, "list_notes", "add_note", "delete_note")
		rec, err := withReadme(layout, readme+"## Options\n"+fmt.Sprintf(layout, "data_dir")).Load()
		if err != nil {
			t.Fatal(err)
		}
		if findings := rule.Run(rec, readmeTools); len(findings) != 1 || findings[0].Evidence != "delete_note" {
			t.Errorf("%q: got %+v, want delete_note alone", layout, findings)
		}
	}
}

func FuzzReadme(f *testing.F) {
	f.Add("# Notes\n## Tools (3)\n- `list_notes`\n```\n# x\n```\n| add\\_note | has two tools |")
	f.Fuzz(func(t *testing.T, readme string) {
		rec, err := withReadme("", readme).Load()
		if err != nil {
			t.Fatal(err)
		}
		if findings := rule.Run(rec, readmeCount, readmeTools); len(findings) > len(rec.Tools)+2 {
			t.Errorf("%d findings on %d tools", len(findings), len(rec.Tools))
		}
	})
}
