package gateway

import (
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/files"
	"github.com/mcpwitness/mcpwitness/internal/hostname"
	"github.com/mcpwitness/mcpwitness/record"
)

// DeclaredIn returns the hosts named by the README and the manifests at the top
// of a folder. A file that cannot be read declares nothing.
func DeclaredIn(folder fs.FS) []record.DeclaredHost {
	entries, _ := fs.ReadDir(folder, ".")
	var declared []record.DeclaredHost
	for _, entry := range entries {
		// A link could lead out of the folder, and a pipe would never end.
		if !entry.Type().IsRegular() || !declares(entry.Name()) {
			continue
		}
		text := readStart(folder, entry.Name())
		hosts := hostname.Mentioned(text)
		if strings.HasSuffix(entry.Name(), ".json") {
			hosts = hostname.InJSON(record.JSON(text))
		}
		for _, host := range hosts {
			declared = append(declared, record.DeclaredHost{Host: host, Source: entry.Name()})
		}
	}
	return declared
}

// declares picks the files in which authors describe a package. Lock files and
// go.mod name where code comes from, which is no reason to contact a host.
func declares(name string) bool {
	stem, _, _ := strings.Cut(strings.ToLower(name), ".")
	return stem == "readme" || slices.Contains([]string{
		"package.json", "server.json", "manifest.json", "pyproject.toml", "setup.cfg", "Cargo.toml", "METADATA", "PKG-INFO",
	}, name)
}

func readStart(folder fs.FS, name string) string {
	const enough = 1 << 20
	file, err := folder.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(files.Decode(io.LimitReader(file, enough)))
	return string(text)
}
