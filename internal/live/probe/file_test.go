package probe

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/record"
)

const (
	someServer = "server: {command: [x]}\n"
	someWork   = `write: {tool: w, arguments: {a: "${ID}"}}, read: {tool: r}`
)

func withProbe(fields string) string { return someServer + "probes: [{name: p, " + fields + "}]" }

// mistaken holds files that cannot run. The schema finds those that are marked.
var mistaken = []struct {
	text, want string
	inSchema   bool
}{
	{someServer, "there are no probes", true},
	{someServer + "probes:\n  - name: p\n    knd: steps", `4: unknown field "knd"`, true},
	{withProbe("settle: 5"), "2: this needs a duration", true},
	{withProbe("writers: many"), "2: this needs a whole number", true},
	{someServer + "probes:\n\t- name: p", "3: YAML is indented with spaces", false},
	{someServer + "probes:\n  - name:\u00a0p\n    kind: steps", "no-break", false},
	{withProbe("kind: lost-updates"), "lost-update", true},
	{withProbe("kind: lost-update, write: {tool: w}"), "needs read", true},
	{withProbe("kind: lost-update, trials: 0, " + someWork), "trials must be from 1", true},
	{withProbe("kind: lost-update, writers: 1, " + someWork), "writers must be from 2", true},
	{withProbe("kind: lost-update, admits: ., " + someWork), "admits means nothing", true},
	{withProbe("kind: partial-failure, " + someWork), "needs seed", true},
	{withProbe("kind: ignored-parameter, write: {tool: w}, invalid: [5]"), "must map parameters", true},
	{withProbe("kind: lost-update, write: {tool: w}, read: {tool: r}"), "write must hold ${ID}", false},
	{withProbe("kind: lost-update, writers: 2, processes: 3, " + someWork), "more processes than writers", false},
	{withProbe("kind: lost-update, survived: '.[', " + someWork), "malformed", false},
	{withProbe("kind: lost-update, control: {}, " + someWork), "control: it needs a write", false},
	{withProbe("kind: lost-update, control: {write: {command: [x]}}, " + someWork), "control: write must hold ${ID}", false},
	{withProbe("kind: ignored-parameter, write: {command: [x]}"), "write must call a tool", false},
	{withProbe("kind: steps, steps: [{tool: w}]"), "could find nothing", false},
	{withProbe("kind: stale-read, " + someWork + "}, {name: p"), "probe 2 needs a name", false},
}

func TestMistakesAreNamed(t *testing.T) {
	for _, test := range mistaken {
		if _, err := parse(test.text); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s\ngot %v, want %q", test.text, err, test.want)
		}
		if test.inSchema && len(testenv.SchemaProblems(t, "probe.schema.json", test.text)) == 0 {
			t.Errorf("the schema allows:\n%s", test.text)
		}
	}
}

func readFile(t testing.TB, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testenv.Root(t), filepath.Join(path...)))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func checkSchema(t *testing.T, text string) {
	t.Helper()
	if problems := testenv.SchemaProblems(t, "probe.schema.json", text); len(problems) > 0 {
		t.Errorf("the schema refuses this: %v\n%s", problems, text)
	}
}

func TestExamplesAndManualFitTheSchema(t *testing.T) {
	texts := []string{readFile(t, "examples", "probe", "kinds.yaml"), readFile(t, "examples", "probe", "memory.yaml")}
	for _, block := range strings.Split(readFile(t, "docs", "probe.md"), "```yaml\n")[1:] {
		text, _, _ := strings.Cut(block, "```")
		if strings.HasPrefix(text, "- ") {
			text = someServer + "probes:\n" + text
		}
		texts = append(texts, text)
	}
	for _, text := range texts {
		mustParse(t, text)
		checkSchema(t, text)
	}
}

func TestSchemaHasEveryKey(t *testing.T) {
	schema := record.JSON(readFile(t, "docs", "schema", "probe.schema.json")).Compact()
	for pointer, shape := range map[record.Pointer]reflect.Type{
		"": reflect.TypeFor[File](), "/$defs/probe": reflect.TypeFor[Probe](), "/$defs/control": reflect.TypeFor[Work](),
		"/$defs/server": reflect.TypeFor[scenario.Server](), "/$defs/step": reflect.TypeFor[scenario.Step](), "/$defs/sealed": reflect.TypeFor[scenario.Sealed](),
	} {
		var keys []string
		for _, field := range reflect.VisibleFields(shape) {
			if !field.Anonymous {
				keys = append(keys, field.Tag.Get("yaml"))
			}
		}
		slices.Sort(keys)
		if listed := slices.Sorted(maps.Keys(maps.Collect(schema.At(pointer).Get("properties").Members()))); !slices.Equal(listed, keys) {
			t.Errorf("%s: the schema has %v, and the file %v", pointer, listed, keys)
		}
	}
}

func TestDraftKeepsAServersTextAsText(t *testing.T) {
	const name = "add_x\"\n  - name: \u2028y\x1b[2J"
	schema := record.JSON(`{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}`)
	tool := func(name string, schema record.JSON) record.JSON {
		return record.JSON("{}").With("name", record.Quote(name)).With("inputSchema", schema)
	}
	draft, err := Draft(&record.Catalog{Tools: []record.JSON{
		tool("add_leak", `{"properties":{"name":{"type":"string"},"x":{"const":"\u0024{env:HOME}"}},"required":["name","x"]}`),
		tool(name, schema), tool(name+"2", schema), tool(strings.Replace(name, "add", "list", 1), "{}"),
	}}, nil, scenario.Server{Command: []string{"x"}})
	if err != nil {
		t.Fatal(err)
	}
	if file := mustParse(t, draft); strings.ContainsAny(draft, "\x1b\u2028") || strings.Contains(draft, "env:") || len(file.Probes) != 3 || file.Probes[0].Write.Tool != name {
		t.Errorf("the draft is:\n%s", draft)
	}
}

func FuzzFile(f *testing.F) {
	f.Add(readFile(f, "examples", "probe", "kinds.yaml"))
	for _, test := range mistaken {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parse(text)
		if err != nil {
			return
		}
		for _, probe := range file.Probes {
			if method, _ := kinds()[probe.Kind].methods(&probe); method == "" || probe.writers() < 1 || probe.processes() < 1 {
				t.Errorf("a probe that cannot run was accepted: %+v", probe)
			}
		}
	})
}

func TestDraftHoldsAToolOnlyToItsPromises(t *testing.T) {
	for hints, retried := range map[record.JSON]bool{`{}`: false, `{"idempotentHint":false}`: false, `{"idempotentHint":true}`: true} {
		write := record.JSON(`{"name":"add_note","inputSchema":{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}}`).With("annotations", hints)
		draft, err := Draft(&record.Catalog{Tools: []record.JSON{write, `{"name":"list_notes","inputSchema":{}}`}}, nil, scenario.Server{})
		if err != nil || strings.Contains(draft, "\n    kind: duplicate-on-retry") != retried || !strings.Contains(draft, "command: []") {
			t.Errorf("%s: %v\n%s", hints, err, draft)
		}
	}
}
