package testenv

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
	"github.com/mcpwitness/mcpwitness/record"
)

// Advisory returns a made-up OSV record. Affected and more are further members, in JSON, of
// its one affected package and of the record itself.
func Advisory(id, ecosystem, name, affected, more string) string {
	if more != "" {
		more = ", " + more
	}
	return fmt.Sprintf(`{"id": %q, "modified": "2026-01-01T00:00:00Z", "affected": [{"package": {"ecosystem": %q, "name": %q}, %s}]%s}`, id, ecosystem, name, affected, more)
}

// Events returns the member for one range, of events such as "introduced", "0", "fixed", "1.0.0".
func Events(pairs ...string) string {
	var events []record.JSON
	for at := 0; at < len(pairs); at += 2 {
		events = append(events, record.JSON("{}").With(pairs[at], record.Quote(pairs[at+1])))
	}
	return fmt.Sprintf(`"ranges": [{"type": "ECOSYSTEM", "events": %s}]`, record.ArrayOf(events...))
}

// OSVArchive returns an archive of records, as OSV publishes one.
func OSVArchive(records ...string) []byte {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for _, text := range records {
		must.Get(must.Get(writer.Create(record.JSON(text).Get("id").Text() + ".json")).Write([]byte(text)))
	}
	_ = writer.Close() // it writes to memory
	return archive.Bytes()
}

// WriteOSV puts an ecosystem's archive in a folder, and returns the folder.
func WriteOSV(t testing.TB, dir, ecosystem string, records ...string) string {
	must.Do(t, os.MkdirAll(filepath.Join(dir, ecosystem), 0o755))
	must.Do(t, os.WriteFile(filepath.Join(dir, ecosystem, "all.zip"), OSVArchive(records...), 0o644))
	return dir
}

// OwnCache gives the test a cache folder of its own on any system, and returns it.
func OwnCache(t testing.TB) string {
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData", "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY"} {
		t.Setenv(name, t.TempDir())
	}
	return must.Get(os.UserCacheDir())
}
