package osv

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
	"github.com/mcpwitness/mcpwitness/record"
)

var (
	advisory, events = testenv.Advisory, testenv.Events
	today            = time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
)

// release reads "kind name version". A version that starts with ? is a range.
func release(spec string) *record.Inventory {
	fields := strings.SplitN(spec, " ", 3)
	of := record.Dependency{Package: record.Package{Kind: fields[0], Name: fields[1], Version: fields[2]}}
	if allowed, isRange := strings.CutPrefix(of.Version, "?"); isRange {
		of.Version, of.Range = "", allowed
	}
	return &record.Inventory{Packages: []record.Dependency{of}}
}

func describe(found *record.Advisories) string {
	var lines []string
	for _, match := range found.Matches {
		words := []string{strings.Join(match.IDs, "="), match.Severity, match.Affected}
		for word, is := range map[string]bool{" malware": match.Malicious && !match.Latest, " latest": match.Latest, " fixed " + match.Fixed: match.Fixed != ""} {
			if is {
				words = append(words, word)
			}
		}
		lines = append(lines, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	return strings.Join(lines, "; ")
}

func TestMatching(t *testing.T) {
	testenv.OwnCache(t)
	dir := testenv.WriteOSV(t, t.TempDir(), "npm",
		advisory("A", "npm", "ranges", events("fixed", "2.10.0", "introduced", "2.0.0-rc.1", "introduced", "0", "fixed", "1.9.0"), ""),
		advisory("B", "npm", "last", events("introduced", "1.0.0", "last_affected", "1.0.0"), `"database_specific": {"severity": "MODERATE"}`),
		advisory("C", "npm", "limited", events("introduced", "0", "limit", "2.0.0"), `"database_specific": {"severity": 3}`),
		advisory("D", "npm", "withdrawn", events("introduced", "0"), `"withdrawn": "2025-01-01T00:00:00Z"`),
		advisory("E", "npm", "git", `"ranges": [{"type": "GIT", "events": [{"introduced": "0"}]}]`, ""),
		advisory("F", "PyPI", "other", events("introduced", "0"), ""),
		advisory("MAL-1", "npm", "open", events("introduced", "1.0.16"), ""),
		advisory("MAL-2", "npm", "@acme/listed", `"versions": ["1.0.1", "odd"]`, ""),
		advisory("G", "npm", "filed", events("introduced", "0"), `"database_specific": {"cwe_ids": ["CWE-506"]}`),
		advisory("H", "npm", "scored", events("introduced", "0"), `"severity": [{"type": "CVSS_V3", "score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"}]`),
		advisory("I", "npm", "scored4", events("introduced", "0"), `"severity": [{"score": "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:N/VA:N/SC:N/SI:N/SA:N"}]`))
	testenv.WriteOSV(t, dir, "PyPI",
		advisory("GHSA-1", "PyPI", "Notes.MCP", events("introduced", "0", "fixed", "1.0"), `"aliases": ["CVE-1"], "database_specific": {"severity": "HIGH"}`),
		advisory("PYSEC-1", "PyPI", "notes-mcp", events("introduced", "0", "fixed", "1.0.post1"), `"aliases": ["CVE-1"]`),
		advisory("J", "PyPI", "listed", `"versions": ["1.0"]`, ""))
	testenv.WriteOSV(t, dir, "Go", advisory("GO-1", "Go", "example.com/acme/notes", events("introduced", "0", "fixed", "1.3.1"), ""),
		advisory("GO-2", "Go", "stdlib", events("introduced", "0")+`, "ecosystem_specific": {"imports": [{"goos": ["windows"]}]}`, ""))
	db := &DB{Dir: dir}
	defer db.Close()
	for spec, want := range map[string]string{
		"npm ranges 0.0.0-0": "A fixed 1.9.0", "npm ranges 1.9.0": "", "npm ranges 1.10.0": "", "npm ranges 2.0.0-rc.1": "A fixed 2.10.0",
		"npm ranges 2.9.0+build": "A fixed 2.10.0", "npm ranges 2.10.0-beta": "A fixed 2.10.0", "npm ranges 2.10.0": "", "npm Ranges 1.0.0": "",
		"npm last 1.0.0": "B medium", "npm last 1.0.1": "", "npm limited 1.0.0": "C", "npm limited 2.0.0": "",
		"npm withdrawn 1.0.0": "", "npm git 1.0.0": "", "npm other 1.0.0": "",
		"npm open 1.0.15": "", "npm open 1.0.16": "MAL-1 malware", "npm @acme/listed odd": "MAL-2 malware", "npm @acme/listed 1.0.2": "",
		"npm filed no version": "G malware", "npm scored 1.0.0": "H critical", "npm scored4 1.0.0": "I high",

		"npm ranges ?*": "A before 1.9.0, from 2.0.0-rc.1 before 2.10.0 fixed 2.10.0", "npm ranges ?~2.3": "A from 2.0.0-rc.1 before 2.10.0 latest",
		"npm ranges ?^1.2": "A before 1.9.0 fixed 1.9.0", "npm ranges ?>=3": "", "npm open ?*": "MAL-1 from 1.0.16 latest", "npm open ?0.9": "",
		"npm @acme/listed ?^1": "MAL-2 1.0.1 malware", "npm last ?*": "B medium from 1.0.0 up to 1.0.0 latest",

		"pypi notes_mcp 1.0rc1": "GHSA-1=CVE-1=PYSEC-1 high fixed 1.0.post1", "pypi NOTES-mcp 1.0.0": "PYSEC-1=CVE-1 fixed 1.0.post1",
		"pypi notes-mcp 1!0.1": "", "pypi listed 1.0.0": "J", "pypi notes-mcp ?>=2": "", "pypi notes-mcp ?>1.0.post1,<2": "", "pypi notes-mcp ?==1.0.*": "PYSEC-1=CVE-1 before 1.0.post1 fixed 1.0.post1", "pypi listed ?<2": "J 1.0",

		"go example.com/acme/notes v0.0.0-20240101000000-abcdefabcdef": "GO-1 fixed 1.3.1", "go example.com/acme/notes v1.3.1": "",
		"go example.com/acme/notes/cmd/server v1.3.0": "GO-1 fixed 1.3.1", "go example.com/acme/notes/v2/cmd v1.0.0": "",
	} {
		if got := describe(db.Lookup(release(spec), today)); got != want {
			t.Errorf("%s:\n got %q\nwant %q", spec, got, want)
		}
	}
	for platform, want := range map[string]string{"": "GO-2", "windows/arm64": "GO-2", "linux/amd64": ""} {
		built := release("go stdlib v1.20.0")
		if built.Platform = platform; describe(db.Lookup(built, today)) != want {
			t.Errorf("for %q, want %q", platform, want)
		}
	}
	if entries := must.Get(os.ReadDir(filepath.Join(dir, "npm"))); len(entries) != 1 {
		t.Errorf("a look-up wrote in the folder that it was given: %v", entries)
	}
}

func TestTheStateOfTheCopyIsNoted(t *testing.T) {
	cache, notes := testenv.OwnCache(t), release("npm notes 1.0.0")
	lookup := func(now time.Time) *record.Advisories {
		db := new(DB)
		defer db.Close()
		return db.Lookup(notes, now)
	}
	if found := lookup(today); !found.Missing || !strings.Contains(found.Notes[0], "mcpwitness db update") {
		t.Errorf("with no copy: %+v", found)
	}
	scanner := testenv.WriteOSV(t, filepath.Join(cache, "osv-scanner"), "npm", advisory("A", "npm", "notes", events("introduced", "0"), ""))
	archive := filepath.Join(scanner, "npm", ArchiveName)
	must.Do(t, os.Chtimes(archive, today, today))
	if found := lookup(today); describe(found) != "A" || found.Notes != nil {
		t.Errorf("with osv-scanner's: %+v", found)
	}
	if found := lookup(today.AddDate(0, 0, 8)); describe(found) != "A" || !strings.Contains(found.Notes[0], "stale, from 2026-01-02") {
		t.Errorf("a week on: %+v", found)
	}
	testenv.WriteOSV(t, scanner, "npm", advisory("B", "npm", "notes", events("introduced", "0"), ""))
	must.Do(t, os.Chtimes(archive, today, today))
	if found := lookup(today); describe(found) != "B" {
		t.Errorf("the index outlived its archive: %+v", found)
	}
	index := must.Get(cachedIndex(archive))
	must.Do(t, os.WriteFile(index, bytes.Replace(must.Get(os.ReadFile(index)), []byte("notes"), []byte("other"), 1), 0o644))
	if found := lookup(today); !found.Failed {
		t.Errorf("a damaged index passed: %+v", found)
	}
	if found := lookup(today); describe(found) != "B" && runtime.GOOS != "windows" {
		t.Errorf("a damaged index was not made again: %+v", found)
	}
	must.Do(t, os.Truncate(archive, 100))
	if found := lookup(today); !found.Failed || !strings.Contains(found.Notes[0], "cut short") {
		t.Errorf("with half an archive: %+v", found)
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(advisory("A", "npm", "a", events("introduced", "0", "fixed", "1.0.0", "limit", "2"), `"severity": [{"score": "AV:N/AC:L/Au:N/C:P/I:P/A:P"}]`), "^0.5")
	f.Add(advisory("A", "PyPI", "a", `"versions": ["1"]`, ""), ">=1")
	f.Fuzz(func(_ *testing.T, text, version string) {
		parsed, err := parseRecord([]byte(text))
		for _, ecosystem := range Ecosystems() {
			if err != nil {
				return
			}
			for _, known := range parsed.entries(ecosystem) {
				ecosystem.match(&known, &record.Dependency{Package: record.Package{Version: version}})
				ecosystem.match(&known, &record.Dependency{Range: version})
			}
		}
	})
}

func FuzzIndex(f *testing.F) {
	archive := must.Get(os.Open(filepath.Join(testenv.WriteOSV(f, f.TempDir(), "npm", advisory("A", "npm", "a", `"versions": ["1"]`, "")), "npm", ArchiveName)))
	defer archive.Close()
	var seed bytes.Buffer
	must.Do(f, new(DB).writeIndex(f.Context(), &seed, archive, Ecosystems()[0]))
	f.Add(seed.Bytes(), must.Get(stampOf(archive)))
	f.Fuzz(func(_ *testing.T, content []byte, stamp string) {
		if found, err := readIndex(bytes.NewReader(content), int64(len(content)), stamp); err == nil {
			_, _ = found.entries("a")
		}
	})
}
