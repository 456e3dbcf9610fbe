package db

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/mcp/osv"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
	"github.com/mcpwitness/mcpwitness/record"
)

func flaw(id, more string) string {
	return testenv.Advisory(id, "npm", "notes", testenv.Events("introduced", "0"), more)
}

// host is a mirror on loopback, and a copy that is updated from it.
type host struct {
	*testing.T
	update Update

	mu    sync.Mutex
	files map[string]string
	// troubles are what the next requests meet.
	troubles []func(http.ResponseWriter)
	asked    []string
}

func newHost(t *testing.T) *host {
	testenv.OwnCache(t)
	firstPause = time.Millisecond
	h := &host{T: t, files: map[string]string{"/npm/all.zip": string(testenv.OSVArchive(flaw("A", ""), flaw("B", "")))}}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.asked = append(h.asked, request.URL.Path)
		switch text, found := h.files[request.URL.Path]; {
		case len(h.troubles) > 0:
			trouble := h.troubles[0]
			h.troubles = h.troubles[1:]
			trouble(out)
		case found:
			fmt.Fprint(out, text)
		default:
			http.NotFound(out, request)
		}
	}))
	t.Cleanup(server.Close)
	h.update = Update{DB: &osv.DB{Dir: t.TempDir()}, Source: server.URL, Only: []string{"NPM"}, MaxBytes: 1 << 20, Client: server.Client(), Notify: func(string) {}, Progress: func(string) {}}
	return h
}

// expect runs an update, and checks its error and the ids that the copy then has.
func (h *host) expect(failure, ids string) {
	h.Helper()
	h.asked = nil
	if err := h.update.Run(h.Context()); (err == nil) != (failure == "") || !strings.Contains(fmt.Sprint(err), failure) {
		h.Errorf("the update gave %v, want %q", err, failure)
	}
	defer h.update.DB.Close()
	var got []string
	notes := record.Dependency{Package: record.Package{Kind: record.NPM, Name: "notes", Version: "1.0.0"}}
	for _, match := range h.update.DB.Lookup(&record.Inventory{Packages: []record.Dependency{notes}}, time.Now()).Matches {
		got = append(got, match.IDs[0])
	}
	if strings.Join(got, " ") != ids {
		h.Errorf("the copy has %q, want %q", got, ids)
	}
	if left := must.Get(filepath.Glob(filepath.Join(h.update.DB.Dir, "npm", "*.part"))); len(left) > 0 {
		h.Errorf("%s was left", left)
	}
}

func TestOnlyChangesAreFetched(t *testing.T) {
	h := newHost(t)
	h.expect("", "A B")
	const later = `"modified": "2026-02-01T00:00:00.5Z"`
	h.files["/npm/modified_id.csv"] = "2026-02-01T00:00:00.5Z,C\r\n2026-02-01T00:00:00.5Z,A\r\n2026-01-01T00:00:00Z,B\r\n"
	h.files["/npm/A.json"], h.files["/npm/C.json"] = flaw("A", later+`, "withdrawn": "2026-02-01T00:00:00Z"`), "{"
	h.expect(`"C.json" is damaged`, "A B")
	h.files["/npm/C.json"] = flaw("C", later)
	h.expect("", "B C")
	if slices.Sort(h.asked); strings.Join(h.asked, " ") != "/npm/A.json /npm/C.json /npm/modified_id.csv" {
		t.Errorf("it asked for %q", h.asked)
	}
	if h.expect("", "B C"); len(h.asked) != 1 {
		t.Errorf("with nothing new it asked for %q", h.asked)
	}
	h.files["/npm/modified_id.csv"] = "2026-03-01T00:00:00Z,../escape\n"
	h.expect("line 1 is not a time and an id", "B C")
	// With no list of changes, it takes the whole archive.
	delete(h.files, "/npm/modified_id.csv")
	h.expect("", "A B")
}

func TestPassingTroubleIsRetried(t *testing.T) {
	h := newHost(t)
	busy := func(out http.ResponseWriter) { out.WriteHeader(http.StatusServiceUnavailable) }
	cut := func(out http.ResponseWriter) {
		out.Header().Set("Content-Length", "100000")
		fmt.Fprint(out, strings.Repeat("x", 50000))
	}
	h.troubles = slices.Repeat([]func(http.ResponseWriter){busy}, tries)
	h.expect("503 Service Unavailable, in 4 tries", "")
	h.troubles = []func(http.ResponseWriter){busy, cut}
	h.expect("", "A B")
}

func TestABadArchiveLeavesTheCopy(t *testing.T) {
	h := newHost(t)
	h.expect("", "A B")
	sound := string(testenv.OSVArchive(flaw("C", "")))
	var bomb bytes.Buffer
	writer := zip.NewWriter(&bomb)
	must.Get(writer.CreateRaw(&zip.FileHeader{Name: "C.json", UncompressedSize64: 1 << 40}))
	must.Do(t, writer.Close())
	for failure, archive := range map[string]string{
		"cut short": sound[:len(sound)-10], "not a zip archive": "<html>", "is damaged": sound[:50] + "damage" + sound[56:],
		"no OSV record for npm": string(testenv.OSVArchive()), "for one record": bomb.String(), "--max-file raises it": strings.Repeat("x", 1<<20+1),
	} {
		h.files["/npm/all.zip"] = archive
		h.expect(failure, "A B")
	}
}

func TestALocalSource(t *testing.T) {
	h := newHost(t)
	address := h.update.Source
	h.update.Only, h.update.Source = nil, testenv.WriteOSV(t, t.TempDir(), "npm", flaw("A", ""))
	h.expect("", "A")
	// One record of another ecosystem does not make it that one's archive.
	records := append(slices.Repeat([]string{testenv.Advisory("G", "Go", "example.com/a", `"versions": []`, "")}, 20), flaw("B", ""))
	h.update.Source = filepath.Join(t.TempDir(), "download.zip")
	must.Do(t, os.WriteFile(h.update.Source, testenv.OSVArchive(records...), 0o644))
	h.expect("", "A")
	status := must.Get(Describe(t.Context(), h.update.DB, time.Now()))
	var page display.Page
	var shown strings.Builder
	must.Get(Describe(t.Context(), h.update.DB, time.Now().AddDate(50, 0, 0))).Show(&page)
	if must.Get(page.WriteTo(&shown)); !strings.Contains(shown.String(), "stale, since its newest record is") {
		t.Errorf("no reason is given:\n%s", &shown)
	}
	if h.update.DB.Close(); status.Ecosystems[2].Records != 20 || status.Ecosystems[1].Path != "" {
		t.Errorf("the status is %+v", status)
	}
	h.update.Source = t.TempDir()
	h.expect("A source holds ECOSYSTEM/all.zip", "A")
	h.update.Source = address + "/npm/all.zip"
	h.expect("", "A B")
}

func FuzzChanges(f *testing.F) {
	f.Add("2026-02-01T00:00:00.5Z,C\n")
	f.Fuzz(func(t *testing.T, list string) {
		changes, _ := readChanges(strings.NewReader(list), time.Time{})
		if slices.ContainsFunc(changes, func(changed change) bool { return !filepath.IsLocal(changed.file()) }) {
			t.Errorf("%q names a file elsewhere", list)
		}
	})
}
