//go:build linux

package perf

import (
	"archive/zip"
	"bufio"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/mcp/osv"
	"github.com/mcpwitness/mcpwitness/internal/mcp/packages"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
	"github.com/mcpwitness/mcpwitness/record"
)

// writeLikeNpm writes as many records as npm's archive has, in about as many bytes. The last
// 8,000 are flaws in 2,000 packages, and the rest are malware.
func writeLikeNpm(b *testing.B, path string) {
	const records, malware = 230_000, 222_000
	file, random := must.Get(os.Create(path)), rand.New(rand.NewPCG(1, 2))
	buffered := bufio.NewWriter(file)
	writer := zip.NewWriter(buffered)
	for number := range records {
		var details strings.Builder
		for range 56 {
			fmt.Fprintf(&details, "%x the package ", random.Uint64())
		}
		id, name, events := fmt.Sprint("MAL-", number), fmt.Sprint("malware-", number), testenv.Events("introduced", "0")
		if number >= malware {
			id, name, events = fmt.Sprint("GHSA-", number), fmt.Sprint("package-", number%2000), testenv.Events("introduced", "1.0.0", "fixed", fmt.Sprint("1.", number%97, ".0"))
		}
		entry := must.Get(writer.Create(id + ".json"))
		fmt.Fprint(entry, testenv.Advisory(id, "npm", name, events, fmt.Sprintf(`"summary": "A flaw in %s", "details": %q`, name, details.String())))
	}
	must.Do(b, writer.Close())
	must.Do(b, buffered.Flush())
	must.Do(b, file.Close())
}

// BenchmarkOSV updates a copy from a mirror on loopback, and then judges a record of 500
// packages without it and with it.
func BenchmarkOSV(b *testing.B) {
	binary, source, copied := testenv.Binary(b), b.TempDir(), b.TempDir()
	must.Do(b, os.Mkdir(filepath.Join(source, "npm"), 0o755))
	writeLikeNpm(b, filepath.Join(source, "npm", "all.zip"))
	mirror := httptest.NewServer(http.FileServer(http.Dir(source)))
	defer mirror.Close()
	// Every one of the 500 has four records to read, and a few are affected.
	rec := &record.Record{Format: record.Format, Inventory: &record.Inventory{}, Catalog: record.Catalog{Instructions: "Notes."}}
	for number := range 500 {
		rec.Inventory.Packages = append(rec.Inventory.Packages, record.Dependency{Package: record.Package{Kind: record.NPM, Name: fmt.Sprint("package-", number), Version: "1.95.0"}})
	}
	saved := must.Get(os.Create(filepath.Join(source, "record.json")))
	must.Do(b, rec.Write(saved))
	must.Do(b, saved.Close())

	// An update changes what the next one has to do, so each is run once.
	figures := map[string]float64{"archive-MB": float64(must.Get(os.Stat(filepath.Join(source, "npm", "all.zip"))).Size()) / 1e6}
	update := func(name string) {
		command, start := prepare(b, []string{binary, "db", "update", "--osv-db", copied, mirror.URL}), time.Now()
		var said strings.Builder
		command.Stderr = &said
		must.Do(b, command.Start())
		for peak := peakMiB(command.Process.Pid); peak > 0; peak = peakMiB(command.Process.Pid) {
			figures[name+"-MiB"] = peak
			time.Sleep(20 * time.Millisecond)
		}
		if err := command.Wait(); err != nil || !strings.Contains(said.String(), name) {
			b.Fatalf("%v, and no %q in:\n%s", err, name, &said)
		}
		figures[name+"-s"], figures[name+"-cpu-s"] = time.Since(start).Seconds(), (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
	}
	update("downloaded")
	must.Do(b, os.WriteFile(filepath.Join(source, "npm", "modified_id.csv"), []byte("2026-02-01T00:00:00Z,NEW\n"), 0o644))
	must.Do(b, os.WriteFile(filepath.Join(source, "npm", "NEW.json"), []byte(testenv.Advisory("NEW", "npm", "new", `"versions": []`, "")), 0o644))
	update("changed")

	var lookups []time.Duration
	for range 15 {
		db, start := &osv.DB{Dir: copied}, time.Now()
		db.Lookup(rec.Inventory, start)
		lookups = append(lookups, time.Since(start))
		db.Close()
	}
	figures["look-up-ms"] = median(lookups).Seconds() * 1000

	without := []string{binary, "audit", "--json", "--file", saved.Name()}
	with := slices.Concat(without, []string{"--osv-db", copied})
	compare(b, running("no local copy", without...), running("package/vulnerable", with...))
	reportPeak(b, "base-MiB", without...)
	reportPeak(b, "MiB", with...)
	for unit, figure := range figures {
		b.ReportMetric(figure, unit)
	}
}

// BenchmarkInventory is what listing a real server's packages adds to its start.
func BenchmarkInventory(b *testing.B) {
	command, found := packages.Command{Args: testenv.Everything.Command(b)}, 0
	b.ReportAllocs()
	for b.Loop() {
		found = len(packages.Read(command).Inventory().Packages)
	}
	b.ReportMetric(float64(found), "packages")
}
