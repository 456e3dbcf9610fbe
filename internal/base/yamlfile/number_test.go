package yamlfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

func TestANumberNeverChangesItsMeaning(t *testing.T) {
	for text, want := range map[string]string{
		"words: [python, 3.10, 1.0, 0x1F, +15550100, 1_0, 7]": "[python 3.10 1.0 0x1F +15550100 1_0 7]",
		"env: {1.10: &v 2.50, B: *v}":                         "map[1.10:2.50 B:2.50]",
		"count: 200_000\nwords: [1.0]":                        "[1.0] map[] 200000",
		"count: 3.0\nratio: 0.10":                             "3 0.1",
		"value: [9.90, 1.0, 0x1F, .5, 0, -0.5, '007']":        `[9.9,1,31,0.5,0,-0.5,"007"]`,
		"value: 0.12345678901234567891":                       "0.12345678901234567891",
		"exact: [1.1, 3.0, 10, '1.10', 1.5e3, 1000000.5]":     `[1.1,3,10,"1.10",1500,1000000.5]`,
		"count: 1\nexact: 1.10":                               "2: YAML reads 1.10 as the number 1.1;",
		"count: 1\nexact: {phones: [+15550100]}":              "2: YAML reads +15550100 as the number 15550100;",
		"value: &v 0x1F\nexact: *v":                           "1: YAML reads 0x1F as the number 31;",
		"count: 1\r\nexact: 01234":                            "2: 01234 has a leading zero",
		"value: {zip: 01234}":                                 "1: 01234 has a leading zero",
		"words: [chmod, 0755]":                                "1: 0755 has a leading zero",
		"value: [!!float 1.50, !!int 0x1F, !!str 1.10]":       `[1.5,31,"1.10"]`,
		"count: 010":                         "1: 010 has a leading zero",
		"words:\n- |\n  0755\n- 09\n- 01:30": "[0755\n 09 01:30]",
		"%YAML 1.2\n---\ncount: 5\n":         " 5 ",
		"---\ncount: 5\n---\n":               " 5 ",
		"count: 5\n---\ncount: 6":            "several YAML documents",
		"# nothing":                          "the file is empty",
	} {
		var file struct {
			Words []string          `yaml:"words"`
			Env   map[string]string `yaml:"env"`
			Count int64             `yaml:"count"`
			Ratio float64           `yaml:"ratio"`
			Value Value             `yaml:"value"`
			Exact Exact             `yaml:"exact"`
		}
		err := Decode(text, &file, yaml.Strict(), yaml.UseOrderedMap())
		got := fmt.Sprint(file)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gave %s; want %s", text, got, want)
		}
	}
}

func TestAnothersDocumentKeepsItsLeadingZeros(t *testing.T) {
	if got, err := ToJSON("zip: 01234\n007: 1.10"); err != nil || got != `{"zip":"01234","007":1.1}` {
		t.Errorf("%s, %v", got, err)
	}
}
