package scan

import (
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/observe/inventory"
)

func TestCheckReach(t *testing.T) {
	for _, test := range []struct {
		address, client string
		allowed         bool
	}{
		{"https://mcp.example.com/mcp", inventory.Registry, true},
		{"http://10.0.0.7/mcp", "cursor", true},
		{"http://10.0.0.7/mcp", inventory.Registry, false},
		{"http://169.254.1.1/mcp", "cursor", false},
	} {
		if err := checkReach(test.address, test.client); (err == nil) != test.allowed {
			t.Errorf("%+v: %v", test, err)
		}
	}
}
