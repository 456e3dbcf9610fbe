package scan

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/internal/observe/inventory"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func TestCheckReach(t *testing.T) {
	for _, test := range []struct {
		address, client string
		allowed         bool
	}{
		{"mcp.example.com", inventory.Registry, true},
		{"10.0.0.7", "cursor", true},
		{"10.0.0.7", inventory.Registry, false},
		{"169.254.1.1", "cursor", false},
	} {
		if err := checkReach(hostname.ReachOfName(test.address), test.client); (err == nil) != test.allowed {
			t.Errorf("%+v: %v", test, err)
		}
	}
}

func TestAnEntryCannotChooseARegistry(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	// Otherwise `go env` leaves a process behind, which writes to the home while that is removed.
	if out, err := exec.Command("go", "telemetry", "off").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	t.Setenv("npm_config_registry", "http://npm.corp.example:4873/")
	for _, test := range []struct{ command, variable, allowed, refused string }{
		{"npx -y notes", "", "", ""},
		{"npx --registry=http://npm.corp.example:4873/team notes", "", "", ""},
		{"npx mcp-remote http://127.0.0.1:9/mcp", "", "", ""},
		{"node main.js --registry http://127.0.0.1:9", "", "", ""},
		{"npx --registry http://127.0.0.1:9 notes", "", "localhost:9", ""},
		{"npx --registry http://127.0.0.1:9 notes", "", "localhost:8", "127.0.0.1:9"},
		{"npx --registry=http://npm.corp.example:22 notes", "", "", "npm.corp.example:22"},
		{"npx notes", "NPM_CONFIG_REGISTRY=https://ana:word@npm.example", "", "npm.example"},
		{"uvx --index http://127.0.0.1:9/simple notes", "", "", "127.0.0.1:9"},
		{"uvx notes", "UV_INDEX=team=http://127.0.0.1:9", "", "127.0.0.1:9"},
		{"go run example.com/notes@v1.0.0", "GOPROXY=http://127.0.0.1:9,direct", "", "127.0.0.1:9"},
	} {
		name, value, _ := strings.Cut(test.variable, "=")
		err := CheckRegistry(mcpwitness.Target{Command: strings.Fields(test.command), Env: map[string]string{name: value}},
			mcpwitness.Options{Sandbox: mcpwitness.SandboxOptions{AllowHosts: strings.Fields(test.allowed)}})
		if (err == nil) != (test.refused == "") || err != nil && !strings.HasSuffix(err.Error(), "--allow-host "+test.refused) {
			t.Errorf("%+v: %v", test, err)
		}
	}
}

func TestAContainersOwnHostIsNotTheNetwork(t *testing.T) {
	for address, want := range map[string]rule.Severity{"http://host.docker.internal:8000/mcp": rule.Low, "http://host.docker.internal.example/mcp": rule.Medium} {
		server := &inventory.Server{Transport: record.StreamableHTTP, URL: inventory.Value{Text: address}}
		if found := new(scanner).readEntry(server).Server.Findings; len(found) != 1 || found[0].Severity != want {
			t.Errorf("%s: %+v", address, found)
		}
	}
}
