package ledger

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/mcp/source"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
	"github.com/mcpwitness/mcpwitness/record"
)

// Target identifies the build that a run was made on.
type Target struct {
	// Name and Version are what the server says of itself.
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
	// Catalog is the catalog's fingerprint.
	Catalog string `json:"catalog,omitempty"`
	Digest  string `json:"digest"`
	// Of says what Digest covers: "package", "source", "program", "catalog", or
	// "stated" for one that a person gave.
	Of string `json:"of"`
}

func (t Target) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s (%s %s)", strings.TrimSpace(t.Name+" "+t.Version), t.Of, t.ShortDigest()))
}

// ShortDigest cuts a SHA-256 digest to 12 digits.
func (t Target) ShortDigest() string {
	if sum, named := strings.CutPrefix(t.Digest, digestPrefix); named && isHash(sum) {
		return digestPrefix + sum[:12]
	}
	return t.Digest
}

// TargetOf identifies a recorded server by the best digest at hand. command is
// what was run just now, from the folder dir, and nil for a URL or a saved file.
func TargetOf(ctx context.Context, rec *record.Record, command []string, dir string) Target {
	target := Target{
		Name: rec.Server.Name, Version: rec.Server.Version, Catalog: rec.Measures.Fingerprint,
		Digest: rec.Package.Digest, Of: "package",
	}
	if target.Digest == "" && len(command) > 0 {
		target.Digest, target.Of = digestCode(ctx, command, dir)
	}
	if target.Digest == "" {
		target.Digest, target.Of = target.Catalog, "catalog"
	}
	return target
}

// digestCode hashes a command's package, or else its scripts, or else its
// program. It returns "" for a program that only fetches and runs another.
func digestCode(ctx context.Context, command []string, dir string) (digest, of string) {
	if root, found := source.Locate(command, dir); found {
		walk := &walker{base: root, files: map[string]string{}, skip: isNotCode}
		if walk.visit(ctx, ".", nil) == nil && len(walk.files) > 0 {
			return digestListing(walk.files), "source"
		}
	}
	scripts := map[string]string{}
	for _, argument := range command[1:] {
		if !filepath.IsAbs(argument) {
			argument = filepath.Join(dir, argument)
		}
		if info, err := os.Stat(argument); err == nil && info.Mode().IsRegular() && isCode(argument) {
			scripts[filepath.Base(argument)], _ = digestFile(argument) // the server could not have read it either
		}
	}
	if len(scripts) > 0 {
		return digestListing(scripts), "source"
	}
	program, err := spawn.FindProgram(command[0], dir)
	if err != nil || isRunner(command[0]) {
		return "", ""
	}
	digest, _ = digestFile(program) // the catalog stands in
	return digest, "program"
}

// digestListing hashes what sha256sum would print for the files, in order of name.
func digestListing(digests map[string]string) string {
	var listing []byte
	for _, name := range slices.Sorted(maps.Keys(digests)) {
		listing = fmt.Appendf(listing, "%s  %s\n", strings.TrimPrefix(digests[name], digestPrefix), strings.TrimPrefix(name, "./"))
	}
	return digestOf(listing)
}

func isCode(name string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".rb", ".php", ".sh", ".go", ".jar", ".dll", ".wasm"}, filepath.Ext(name))
}

// isNotCode leaves out dependencies, for which the lock files stand, and data,
// which a server changes as it runs.
func isNotCode(name string, info fs.FileInfo) bool {
	base := filepath.Base(name)
	if info.IsDir() {
		return name != "." && (base[0] == '.' || slices.Contains([]string{"node_modules", "venv", "__pycache__"}, base))
	}
	manifests := []string{"package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "pyproject.toml", "uv.lock", "poetry.lock"}
	return !isCode(base) && !slices.Contains(manifests, base)
}

func isRunner(program string) bool { return launcher.Of(program).Kind != launcher.Unknown }
