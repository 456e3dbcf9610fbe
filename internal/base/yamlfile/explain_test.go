package yamlfile

import (
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

func TestAMistakeSaysWhatToTry(t *testing.T) {
	type step struct {
		Arguments map[string]string `yaml:"arguments"`
		Then      []step            `yaml:"then"`
	}
	for text, want := range map[string]string{
		"steps:\n- argumnts: {}":              `2: unknown field "argumnts"; did you mean arguments?`,
		"steps: []\narguments: {}":            `2: unknown field "arguments"; that key belongs elsewhere, so check its indentation`,
		"```yaml\nsteps: []\n```":             "1: '`' is a reserved character; remove the Markdown code fence around it",
		"zebra: 1":                            `1: unknown field "zebra"`,
		"steps: one two":                      "1: this needs a list, such as [one, two]",
		"steps: [one]":                        "1: this needs keys with values, such as {name: value}",
		"steps:\n- arguments: {label: ${ID}}": `2: within { } or [ ], a variable needs quotes, as in "${ID}"`,
	} {
		var file struct {
			Steps []step `yaml:"steps"`
		}
		if err := Decode(text, &file, yaml.Strict()); err == nil || err.Error() != want {
			t.Errorf("%q: %v; want %s", text, err, want)
		}
	}
}

func TestANoBreakSpaceIsNamedWhereItMisleads(t *testing.T) {
	for text, line := range map[string]string{
		"a:\n~~b: 1": "2", "a: 1\nb:~2\nc: 3": "2", "a:\n  -~one": "2", "a: {b:~1}": "1", "a: [one,~two]": "1", "a:\n  - b:~1\n    c: 2": "2",
		"a: Note:~this": "", "a: |\n  ~indented\n  b:~2\n": "", `a: ["~b"]`: "", "a: 10~km": "",
	} {
		_, err := ToJSON(strings.ReplaceAll(text, "~", "\u00a0"))
		if named := err != nil && err.Error() == line+": "+OddSpace; line == "" && err != nil || line != "" && !named {
			t.Errorf("%q: %v", text, err)
		}
	}
}
