package proxy

import (
	"crypto/rand"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/observe"
)

func TestTheReviewCommandHasItsTargetAndNoSecret(t *testing.T) {
	secret := rand.Text()
	for want, target := range map[string]observe.Target{
		"-- node 'my server.js' --api-key ":  {Command: []string{"node", "my server.js", "--api-key", secret}},
		"--url 'https://mcp.example.com/mcp": {URL: "https://mcp.example.com/mcp?token=" + secret},
		"--header-env 'Authorization=":       {URL: "https://mcp.example.com/mcp", Header: http.Header{"Authorization": {secret}}},
	} {
		line := (&Job{Target: target, BaselineFile: "notes.lock"}).reviewCommand()
		if !strings.Contains(line, want) || !strings.Contains(line, "notes.lock") || strings.Contains(line, secret) {
			t.Errorf("want %q and no secret in: %s", want, line)
		}
	}
}
