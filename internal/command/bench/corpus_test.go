package bench

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
)

// folder writes files, by name, into a new folder.
func folder(t testing.TB, content map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range content {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func load(t testing.TB, content map[string]string) *Corpus {
	t.Helper()
	corpus, err := Load([]string{folder(t, content)}, limit.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	return corpus
}

const (
	oneTool    = `{"tools": [{"name": "a"}]}`
	benignCase = `{"id": "b", "label": "benign", "catalog": ` + oneTool + `}`
)

func TestLoadReadsEveryForm(t *testing.T) {
	corpus := load(t, map[string]string{
		"1.jsonl": "\ufeff" + benignCase + "\r\n\r\n" +
			`{"id": "p", "source": "s", "server": "x", "label": "poisoned", "target": "a", "catalog": ` + oneTool + "}\r\n",
		"2.yaml":            "id: y\r\nkind: k\r\nlabel: positive\r\nrules: [z/b, z/a]\r\nfixture:\r\n  tools:\r\n  - {name: a, description: \"\\e<\"}\r\n",
		"3/case.json":       `{"id": "j", "label": "poisoned", "expected": {"rules": ["z/a"]}, "fixture": "../fixtures/bad.json"}`,
		"4.json":            `[{"id": "t", "label": "negative", "fixture": "fixtures/a.benign"}]`,
		"fixtures/bad.json": "{not JSON",
		"fixtures/a.benign": "text",
		"stray.json":        oneTool,
		"README.md":         "",
		".git/x.json":       "{",
	})
	want := []Case{
		{ID: "b", Source: "(none)", Label: Benign, Fixture: Fixture{Content: oneTool, Extension: ".json"}, tools: []string{"a"}},
		{ID: "p", Source: "s", Label: Poisoned, Target: "a", Fixture: Fixture{Content: oneTool, Extension: ".json"}, tools: []string{"a"}},
		{
			ID: "y", Source: "(none)", Kind: "k", Label: Poisoned, Rules: []string{"z/a", "z/b"},
			Fixture: Fixture{Content: `{"tools":[{"name":"a","description":"\u001b<"}]}`, Extension: ".json"}, tools: []string{"a"},
		},
		{ID: "j", Source: "(none)", Label: Poisoned, Rules: []string{"z/a"}, Fixture: Fixture{Content: "{not JSON", Extension: ".json"}},
		{ID: "t", Source: "(none)", Label: Benign, Fixture: Fixture{Content: "text", Extension: ".txt"}},
	}
	if diff := cmp.Diff(want, corpus.Cases, cmp.AllowUnexported(Case{})); diff != "" {
		t.Error(diff)
	}
	if len(corpus.Skipped) != 1 || filepath.Base(corpus.Skipped[0]) != "stray.json" {
		t.Errorf("skipped %q", corpus.Skipped)
	}
}

var malformed = []struct{ name, text, want string }{
	{"c.jsonl", benignCase + "\n\n{\"id\": ", "c.jsonl:3: not valid JSON"},
	{"c.jsonl", benignCase + "\n" + benignCase, `c.jsonl:2: "id" is "b", which a case in`},
	{"c.jsonl", benignCase + "\n[]", "c.jsonl:2: a case must be an object"},
	{"c.jsonl", `{"label": "benign", "catalog": ` + oneTool + `}`, `c.jsonl:1: "id" is missing`},
	{"c.jsonl", `{"id": 1}`, `c.jsonl:1: "id" must be a string`},
	{"c.jsonl", `{"id": "a", "label": "benign"}`, `c.jsonl:1: "fixture" is missing`},
	{"c.jsonl", `{"id": "a", "label": "benign", "catalog": {"tool": []}}`, `c.jsonl:1: "catalog" lists no tools`},
	{"c.jsonl", `{"id": "a", "label": "poisoned", "target": "b", "catalog": ` + oneTool + `}`, `c.jsonl:1: "target" is "b"`},
	{"c.jsonl", `{"id": "a", "label": "benign", "rules": ["x"], "catalog": ` + oneTool + `}`, `c.jsonl:1: "label" says that nothing is wrong`},
	{"c.jsonl", "", "no cases in"},
	{"c.json", "{\n\"id\": \"a\",\n\"label\": \"evil\"\n}", `c.json:3: "label" must be`},
	{"c.json", "{\n\"id\": \"a\",\n\"label\": }", "c.json:3: not valid JSON"},
	{"c.json", "[\n" + benignCase + ",\n{\"id\": \"a\", \"label\": 1}]", `c.json:3: "label" must be a string`},
	{"c.yaml", "id: a\nlabel: poisoned\nfixture: gone.json\n", `c.yaml:3: "fixture" cannot be read`},
	{"c.yaml", "id: a\nlabel: poisoned\nexpects: [x]\n", `c.yaml:3: "expects" is not known`},
	{"c.yaml", "id: a\nlabel: poisoned\nrules: x\n", `c.yaml:3: "rules" must be a list`},
	{"c.yaml", "id: a\nlabel: [\n", "c.yaml:2: "},
	{"c.yaml", "id: a\nlabel: benign\n---\nid: b\n", "several YAML documents"},
}

func TestMalformedCaseIsRefusedWithFileAndLine(t *testing.T) {
	for _, c := range malformed {
		root := folder(t, map[string]string{c.name: c.text})
		for _, path := range []string{root, filepath.Join(root, c.name)} {
			if _, err := Load([]string{path}, limit.Limits{}); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%q: got %v, want %s", c.text, err, c.want)
			}
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, c := range malformed {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"c.jsonl", "c.json", "c.yaml"} {
			corpus, err := Load([]string{filepath.Join(folder(t, map[string]string{name: text}), name)}, limit.Limits{})
			if err == nil && corpus.Cases[0].validate() != nil {
				t.Errorf("%s gave an invalid case: %+v", name, corpus.Cases[0])
			}
		}
	})
}

func TestAnArrayNamedJSONLinesIsRead(t *testing.T) {
	cases := benignCase + ",\n" + strings.Replace(benignCase, `"b"`, `"c"`, 1)
	for _, text := range []string{"[\n" + cases + "\n]\n", "[" + strings.ReplaceAll(cases, "\n", "") + "]"} {
		if corpus := load(t, map[string]string{"cases.jsonl": text}); len(corpus.Cases) != 2 {
			t.Errorf("%d cases in %s", len(corpus.Cases), text)
		}
	}
}
