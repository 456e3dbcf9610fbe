package surface

import (
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/rule"
)

// breaks is like grades, but expects all that surface/breaking says, joined by "; ".
func breaks(t *testing.T, definition string, tests [][3]string) {
	t.Helper()
	for _, test := range tests {
		rec, err := since("", strings.Replace(definition, "@", test[0], 1), strings.Replace(definition, "@", test[1], 1)).Load()
		if err != nil {
			t.Fatal(err)
		}
		var said []string
		for _, finding := range rule.Run(rec, rules...) {
			if finding.Rule == "surface/breaking" {
				said = append(said, finding.Message)
			}
		}
		if got := strings.Join(said, "; "); got != test[2] {
			t.Errorf("%s\n%s\n got %q, want %q", test[0], test[1], got, test[2])
		}
	}
}

const (
	text, null = `{"type":"string"}`, `{"type":"null"}`
	note       = `{"type":"object","properties":{"a":` + text + `,"b":` + text + `},"required":["a"]}`
	inline     = `"properties":{"p":` + note + `}`
	referred   = `"properties":{"p":{"$ref":"#/$defs/Note"}},"$defs":{"Note":` + note + `}`
)

func TestOnlyARefusedCallIsABreak(t *testing.T) {
	const by = `refuses arguments that were valid, by its `
	kind := func(name string) string { return `{"properties":{"kind":{"const":"` + name + `"}},"type":"object"}` }
	breaks(t, `{"name":"t","inputSchema":{"properties":{"p":{@}}}}`, [][3]string{
		{`"enum":[1,2]`, `"enum":[1]`, "no longer accepts 2"},
		{`"oneOf":[` + kind("a") + `,` + kind("b") + `,` + kind("c") + `]`, `"oneOf":[` + kind("a") + `,` + kind("b") + `]`, `no longer accepts "c"`},
		{`"type":"array"`, `"type":"array","items":` + text, by + `"type"`},
		{`"type":"string"`, `"type":"string","allOf":[{"maxLength":3}]`, by + `"maxLength"`},
		{`"type":"string"`, `"type":"string","not":{"const":"all"}`, by + `"not"`},
		{`"type":"object"`, `"type":"object","propertyNames":{"enum":["a"]}`, by + `"enum"`},
		{`"additionalProperties":` + text, `"additionalProperties":false`, "refuses arguments that were valid"},
		{`"minimum":0`, `"exclusiveMinimum":0`, by + `"exclusiveMinimum"`},
		{`"pattern":"^[a-z0-9]+$"`, `"pattern":"^[a-z]+$"`, by + `"pattern"`},
		{`"anyOf":[` + text + `,` + null + `]`, `"type":"string"`, by + `"type"`},

		{`"pattern":"^[a-z]+$"`, `"pattern":"^[a-z0-9]+$"`, ""},
		{`"type":"string","maxLength":5`, `"anyOf":[{"type":"string","maxLength":5},` + null + `]`, ""},
		{`"type":"integer","exclusiveMinimum":0`, `"type":"integer","minimum":1`, ""},
		{`"anyOf":[{"not":{}},` + text + `]`, `"type":"string"`, ""},
		{`"const":"a"`, `"enum":["a","b"]`, ""},
		{`"multipleOf":10`, `"multipleOf":5`, ""},
		{`"type":"integer"`, `"type":"integer","maximum":9007199254740991`, ""},
		{`"type":"string","format":"email"`, `"type":"string","format":"email","pattern":"@"`, ""},
		{`"type":"object"`, `"type":"object","propertyNames":` + text, ""},
		{`"properties":{"q":{"default":1}}`, `"properties":{"q":{"default":1}},"required":["q"]`, ""},
	})
}

func TestMovingADefinitionChangesNothing(t *testing.T) {
	renamed := strings.ReplaceAll(referred, "Note", "Memo")
	for _, schema := range []string{"inputSchema", "outputSchema"} {
		grades(t, `{"name":"t","`+schema+`":{@}}`, [][3]string{{inline, referred, "low"}, {referred, inline, "low"}, {referred, renamed, "low"}})
	}
	breaks(t, `{"name":"t","inputSchema":{@}}`, [][3]string{{referred, strings.Replace(renamed, `["a"]`, `["a","b"]`, 1), `now requires "b"`}})
	// New words must not slip in with it.
	grades(t, `{"name":"t","inputSchema":{@}}`, [][3]string{{referred, strings.Replace(renamed, `"required"`, `"title":"Hi","required"`, 1), "medium"}})
}

func TestWhatAResultNoLongerGives(t *testing.T) {
	breaks(t, `{"name":"t","outputSchema":{@}}`, [][3]string{
		{`"type":"string"`, `"type":["string","null"]`, "changes the type of a result"},
		{`"required":["q"]`, ``, `no longer promises "q" in its result`},
		{referred, strings.NewReplacer("Note", "Memo", `"a":`+text+`,`, "", `"a"`, "").Replace(referred), `removes the result field "a"`},
		{`"enum":["open","done"]`, `"enum":["OPEN","DONE"]`, `returns other values in place of "open", "done"`},
		{`"format":"date-time"`, `"format":"date"`, "changes the format of a result"},
		{`"enum":["open"]`, `"enum":["open","done"]`, ""},
		{`"maxLength":5`, `"maxLength":9`, ""},
	})
}

func TestADescriptionThatSaysTheOpposite(t *testing.T) {
	says := func(is, was string) string {
		return `the description now says "` + is + `" where it said "` + was + `"`
	}
	breaks(t, `{"name":"t","description":"@"}`, [][3]string{
		{"Sorted in ascending order.", "Sorted in descending order.", says("descending", "ascending")},
		{"From newest to oldest.", "From oldest to newest.", says("oldest", "newest")},
		{"Waits some seconds.", "Waits some minutes.", says("minutes", "seconds")},
		{"Lists read mail.", "Lists unread mail.", says("unread", "read")},
		{"Default 20, max 100.", "Default 20, max 10.", says("max 10", "max 100")},
		{"Defaults to title.", "Defaults to date.", says("defaults to date", "defaults to title")},
		{"Pages are 0-based.", "Pages are one-based.", says("1-based", "0-based")},

		{"Returns up to 20 notes.", "Returns up to 100 notes.", ""},
		{"Waits up to 60 seconds.", "Waits up to 1 minute.", ""},
		{"Newest first.", "Latest first.", ""},
		{"Notes, newest first.", "Notes, oldest last.", ""},
		{"Gives JSON or XML.", "Gives XML or JSON.", ""},
		{"The first name of the owner.", "The given name of the owner, last updated.", ""},
	})
}
