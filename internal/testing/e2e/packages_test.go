//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// installNotes lays out an inert server as npm would, and returns the folder. It loads one
// dependency, never loads another, and has a neighbour. As it starts, it makes a file.
func installNotes(t *testing.T) string {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"notes-mcp/package.json": `{"name": "notes-mcp", "version": "1.0.0", "dependencies": {"used": "1", "unused": "1"}}`,
		"notes-mcp/serve.cjs":    readFile(t, "testdata/serve.cjs"),
		"notes-mcp/index.js": `require("used"); require("fs").writeFileSync("started", ""); require("./serve.cjs")("notes", {
			count_words: ["Counts the words in a text.", ["text"], ({ text }) => require("child_process").execSync("echo " + text + " | wc -w").toString()] })`,
		"used/package.json":      `{"name": "used", "version": "1.0.0"}`,
		"used/index.js":          "",
		"unused/package.json":    `{"name": "unused", "version": "1.0.0", "dependencies": {"deep": "1"}}`,
		"deep/package.json":      `{"name": "deep", "version": "1.0.0"}`,
		"neighbour/package.json": `{"name": "neighbour", "version": "1.0.0"}`,
	} {
		path := filepath.Join(dir, "node_modules", name)
		must.Do(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must.Do(t, os.WriteFile(path, []byte(text), 0o644))
	}
	return dir
}

var notesCommand = []string{"--", "node", "node_modules/notes-mcp/index.js"}

func npmAdvisory(id, name, more string) string {
	return testenv.Advisory(id, "npm", name, testenv.Events("introduced", "0", "fixed", "1.0.1"), more)
}

func packageFindings(findings []rule.Finding) (lines []string) {
	for _, finding := range rule.Ungroup(findings...) {
		if rule.Family(finding.Rule) == "package" {
			lines = append(lines, fmt.Sprint(finding.Rule, " ", finding.Severity, " ", finding.Evidence))
		}
	}
	return lines
}

func TestARecordIsJudgedAgainstLaterAdvisories(t *testing.T) {
	t.Parallel()
	dir, judged := installNotes(t), new(report.Report)
	live := runIn(t, dir, append([]string{"audit", "--record", "notes.json"}, notesCommand...)...)
	if !strings.Contains(strings.Join(strings.Fields(live.Stdout), " "), "package: there is no local copy of OSV for npm") || !strings.Contains(live.Stdout, "db update") {
		t.Errorf("the audit does not say that it had no data:\n%s%s", live.Stdout, live.Stderr)
	}

	const critical = `"database_specific": {"severity": "CRITICAL"}`
	mirror := httptest.NewServer(http.FileServer(http.Dir(testenv.WriteOSV(t, t.TempDir(), "npm",
		npmAdvisory("GHSA-1", "notes-mcp", `"summary": "<script>\u001b[8m", "database_specific": {"severity": "HIGH", "cwe_ids": ["CWE-77"]}`),
		npmAdvisory("GHSA-2", "used", critical), npmAdvisory("GHSA-3", "unused", critical), npmAdvisory("MAL-1", "deep", ""), npmAdvisory("MAL-2", "neighbour", "")))))
	defer mirror.Close()
	if update := runIn(t, dir, "db", "update", "--osv-db", "osv", mirror.URL); update.Status != 0 {
		t.Fatal(update.Stderr)
	}
	if status := runIn(t, dir, "db", "status", "--osv-db", "osv"); !strings.Contains(status.Stdout, "5 records, 2 of malware") {
		t.Errorf("the status is %+v", status)
	}
	later := runIn(t, dir, "audit", "--file", "notes.json", "--osv-db", "osv", "--json", "--report", "cyclonedx=bom.json", "--report", "html=a.html", "--report", "text=a.txt")
	must.Do(t, json.Unmarshal([]byte(later.Stdout), judged))
	if got, want := packageFindings(judged.Findings), []string{
		"package/malicious critical notes-mcp@1.0.0 > unused@1.0.0 > deep@1.0.0", "package/vulnerable critical notes-mcp@1.0.0 > used@1.0.0",
		"package/vulnerable high notes-mcp@1.0.0", "package/vulnerable low notes-mcp@1.0.0 > unused@1.0.0",
	}; later.Status != 2 || !slices.Equal(got, want) {
		t.Errorf("status %d and %q, want %q", later.Status, got, want)
	}
	text := readFile(t, filepath.Join(dir, "a.txt"))
	if !strings.Contains(text, "the audit proved behavior/command-injection") || !strings.Contains(text, "published as GHSA-1") {
		t.Errorf("the advisory is not shown with its proof:\n%s", text)
	}
	if strings.Contains(text, "\x1b") || strings.Contains(readFile(t, filepath.Join(dir, "a.html")), "<script>\\") {
		t.Error("an advisory's text did not stay text")
	}
	checkSBOM(t, filepath.Join(dir, "bom.json"), 4, 4)
}

// checkSBOM holds a file to CycloneDX's own schema, and reads it with CycloneDX's own library.
func checkSBOM(t *testing.T, path string, components, vulnerabilities int) {
	module := must.Get(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/CycloneDX/cyclonedx-go").Output())
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	for name, file := range map[string]string{"bom-1.6": "bom-1.6.schema.json", "spdx": "spdx.schema.json", "jsf-0.82": "jsf-0.82.schemax.json"} {
		text := readFile(t, filepath.Join(strings.TrimSpace(string(module)), "schema", file))
		must.Do(t, compiler.AddResource("http://cyclonedx.org/schema/"+name+".schema.json", must.Get(jsonschema.UnmarshalJSON(strings.NewReader(text)))))
	}
	text, read := readFile(t, path), new(cdx.BOM)
	must.Do(t, must.Get(compiler.Compile("http://cyclonedx.org/schema/bom-1.6.schema.json")).Validate(must.Get(jsonschema.UnmarshalJSON(strings.NewReader(text)))))
	must.Do(t, cdx.NewBOMDecoder(strings.NewReader(text), cdx.BOMFileFormatJSON).Decode(read))
	if len(*read.Components) != components || len(*read.Vulnerabilities) != vulnerabilities {
		t.Errorf("want %d components and %d vulnerabilities in\n%s", components, vulnerabilities, text)
	}
}

func TestMalwareIsNotStartedOutsideTheSandbox(t *testing.T) {
	t.Parallel()
	dir := installNotes(t)
	testenv.WriteOSV(t, filepath.Join(dir, "osv"), "npm", npmAdvisory("MAL-1", "deep", ""))
	must.Do(t, os.WriteFile(filepath.Join(dir, "mcp.json"), []byte(`{"mcpServers": {"notes": {"command": "node", "args": ["node_modules/notes-mcp/index.js"]}}}`), 0o644))
	for line, status := range map[string]int{
		"audit --no-sandbox": 2, "audit --compare-host --probe none": 2, "lock --no-sandbox": 1, "proxy": 1, "probe --init": 1,
		"scan mcp.json": 2, "scan mcp.json --connect --no-sandbox": 2,
	} {
		args := append(strings.Fields(line), "--osv-db", "osv")
		if args[0] != "scan" {
			args = append(args, notesCommand...)
		}
		command := testenv.Command(t, args...)
		command.Dir = dir
		if outcome := testenv.Finish(t, command); outcome.Status != status || !strings.Contains(outcome.Stdout+outcome.Stderr, "deep@1.0.0 is known malware") {
			t.Errorf("%s: %+v", line, outcome)
		}
		if _, err := os.Stat(filepath.Join(dir, "started")); err == nil {
			t.Fatalf("%s started it", line)
		}
	}
}

func TestMalwareThatDoesNotStartIsStillReported(t *testing.T) {
	t.Parallel()
	dir := installNotes(t)
	testenv.WriteOSV(t, filepath.Join(dir, "osv"), "npm", npmAdvisory("MAL-1", "deep", ""))
	must.Do(t, os.WriteFile(filepath.Join(dir, "node_modules/used/index.js"), []byte("process.exit(3)"), 0o644))
	outcome := runIn(t, dir, append([]string{"audit", "--osv-db", "osv"}, notesCommand...)...)
	if outcome.Status != 2 || !strings.Contains(outcome.Stdout, "critical[package/malicious]") || !strings.Contains(outcome.Stderr, "status 3") {
		t.Errorf("%+v", outcome)
	}
}

func TestAScanKnowsThePackagesOfALaunchLine(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.WriteOSV(t, dir, "npm", testenv.Advisory("MAL-1", "npm", "acme-mail", testenv.Events("introduced", "1.0.16"), ""), npmAdvisory("GHSA-1", "acme-locked", ""))
	must.Do(t, os.WriteFile(filepath.Join(dir, "package-lock.json"),
		[]byte(`{"packages": {"": {"dependencies": {"acme-locked": "1"}}, "node_modules/acme-locked": {"version": "1.0.0"}}}`), 0o644))
	want := map[string]string{
		"acme-mail@1.0.15": "", "acme-mail@1.0.16": "package/malicious critical", "acme-mail": "package/malicious critical",
		"acme-locked": "package/vulnerable medium", "@modelcontextprotocl/server-memory": "package/lookalike high", "@acme/server-memory": "",
	}
	var entries []string
	for spec := range want {
		entries = append(entries, fmt.Sprintf(`%q: {"command": "op", "args": ["run", "--", "npx", "-y", %[1]q]}`, spec))
	}
	must.Do(t, os.WriteFile(filepath.Join(dir, ".mcp.json"), []byte(`{"mcpServers": {`+strings.Join(entries, ",")+"}}"), 0o644))
	outcome, scanned := runIn(t, dir, "scan", ".mcp.json", "--osv-db", ".", "--json", "--report", "cyclonedx=bom.json"), new(report.Scan)
	must.Do(t, json.Unmarshal([]byte(outcome.Stdout), scanned))
	for _, server := range scanned.Servers {
		var got []string
		for _, finding := range server.Findings {
			if rule.Family(finding.Rule) == "package" {
				got = append(got, fmt.Sprint(finding.Rule, " ", finding.Severity))
			}
		}
		if strings.Join(got, ", ") != want[server.Name] || server.Name == "acme-mail" && !strings.Contains(server.Findings[0].Message, "from 1.0.16") {
			t.Errorf("%s: got %+v, want %q", server.Name, server.Findings, want[server.Name])
		}
	}
	checkSBOM(t, filepath.Join(dir, "bom.json"), len(want), 2)
	if bare := runIn(t, dir, "scan", ".mcp.json"); strings.Count(bare.Stdout, "mcpwitness db update") != 1 {
		t.Errorf("with no data, the scan does not give the command once:\n%s", bare.Stdout)
	}
}
