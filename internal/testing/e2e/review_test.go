//go:build linux

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
)

func TestOnlyTheSameProbeOnAnotherBuildShowsAFix(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	desk := newDesk(t)
	labels := readFile(t, filepath.Join(testenv.Root(t), "examples", "probe", "labels.js"))
	desk.write("old.js", labels)
	desk.write("new.js", strings.ReplaceAll(labels, "process.env.FAULT", `"none"`)+"\n// A later build.\n")
	const probe = `server: {command: [node, old.js], env: {STORE: "${TMP}/labels.log", FAULT: stale-read}}
probes: [{name: reads, kind: stale-read, trials: 1, writers: 4, write: {tool: add_label, arguments: {label: "${ID}"}}, read: {tool: list_labels}}]`
	desk.write("reads.yaml", probe)
	desk.write("weak.yaml", strings.Replace(probe, "writers: 4", "writers: 5", 1))
	desk.write("off.yaml", strings.Replace(probe, "FAULT: stale-read", "FAULT: none", 1))
	desk.write("fixed.yaml", strings.NewReplacer("old.js", "new.js", "FAULT: stale-read", "FAULT: none").Replace(probe))

	desk.expect(0, "ledger init evidence")
	desk.expect(0, "ledger freeze evidence reads.yaml")
	desk.expect(2, "probe reads.yaml --ledger evidence")
	desk.expect(0, "finding import evidence")
	desk.expect(0, "finding advance evidence", "finding refute evidence F1 --by")
	desk.expect(0, "finding refute evidence F1 --by second --verdict confirmed")
	desk.expect(0, "finding advance evidence", "For F1, give a run of the probe: --probe-file")
	desk.expect(0, "finding advance evidence --probe-file reads.yaml", "audited: present", "--latest")
	desk.expect(1, "finding retest evidence F1 --build latest --probe-file weak.yaml", "changed: writers")
	desk.expect(1, "finding retest evidence F1 --build latest --probe-file off.yaml", "changed: the variables")
	desk.expect(1, "finding retest evidence F1 --build latest --outcome absent --note gone --digest banana", "neither a commit")
	desk.expect(0, "finding retest evidence F1 --build latest --probe-file fixed.yaml", "latest: absent")

	desk.expect(0, "report evidence -o acme.md --report html=acme.html --export evidence.tar")
	for _, want := range []string{
		"fixed in the latest build: 1 (F1)", "### F1 (", "To reproduce", "acknowledged write: 0/4", "3 of the 5 runs also used a file that was not frozen",
		"decided nothing", "ledger verify evidence.tar --document acme.md",
	} {
		if !strings.Contains(desk.read("acme.md"), want) {
			t.Errorf("want %q in:\n%s", want, desk.read("acme.md"))
		}
	}
	desk.expect(0, "ledger verify evidence.tar --document acme.md --document acme.html", "acme.html is, to the byte")
	desk.write("edited.md", strings.Replace(desk.read("acme.md"), "0/4", "1/4", 1))
	desk.expect(2, "ledger verify evidence.tar --document edited.md", "edited.md is not a report that this ledger records")
	desk.expect(0, "report evidence -o again.md --export evidence.tar")
	desk.expect(0, "ledger verify evidence.tar --document acme.md", "1 later report")
}
