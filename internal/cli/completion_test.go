package cli

import (
	"strings"
	"testing"
)

// Completion declares every command's flags, so this also fails if two clash.
func TestCompletionOffersTheCommands(t *testing.T) {
	var stdout, stderr strings.Builder
	status := Run(t.Context(), []string{"__complete", "rul"}, strings.NewReader(""), &stdout, &stderr)
	if status != 0 || !strings.HasPrefix(stdout.String(), "rules\t") || strings.Contains(stdout.String(), "worker") {
		t.Errorf("status %d: %s%s", status, stdout.String(), stderr.String())
	}
}
