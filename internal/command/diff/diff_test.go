package diff

import (
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/rule"
)

func TestMarkdownOfAChangeWithNoText(t *testing.T) {
	changes := Diff{Changed: true, Findings: []rule.Finding{{Rule: "surface/code", Severity: rule.Low, Evidence: "sha256:00"}}}
	var out strings.Builder
	if err := changes.WriteMarkdown(&out); err != nil || strings.Contains(out.String(), "Text:") || !strings.Contains(out.String(), "`sha256:00`") {
		t.Errorf("%v:\n%s", err, &out)
	}
}
