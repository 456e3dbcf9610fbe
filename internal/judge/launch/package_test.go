package launch

import (
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
)

func TestPackage(t *testing.T) {
	for command, want := range map[string]record.Package{
		"npx -y @a/notes@1.2.0 dir":                 {Kind: "npm", Name: "@a/notes", Version: "1.2.0"},
		"npx notes@latest":                          {Kind: "npm", Name: "notes"},
		"uvx --with other notes==2.0":               {Kind: "pypi", Name: "notes", Version: "2.0"},
		"docker run -i -e A r.example:5000/notes:3": {Kind: "image", Name: "r.example:5000/notes", Version: "3"},
		"podman run --rm notes@sha256:abc":          {Kind: "image", Name: "notes", Digest: "sha256:abc"},
		"npx dotenv-cli@8.0.0 -- uvx notes==1.0":    {Kind: "pypi", Name: "notes", Version: "1.0"},
		"deno run npm:@a/notes@1.2.0/cli":           {Kind: "npm", Name: "@a/notes", Version: "1.2.0"},
		"go run example.com/notes@v1.2.0":           {Kind: "go", Name: "example.com/notes", Version: "v1.2.0"},
		"npx ./local":                               {},
		"node server.js":                            {},
	} {
		if got := Package(strings.Fields(command)); got != want {
			t.Errorf("%s: got %+v", command, got)
		}
	}
}
