package arguments

import (
	"encoding/json"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
)

var complaints = map[string]struct {
	said []string
	want record.JSON
}{
	"Zod": {[]string{`Invalid arguments: [{"expected": "string", "code": "invalid_type", "path": ["title"]}]`}, `{"title":"example"}`},
	"Zod, step by step": {[]string{
		`[{"expected": "array", "path": ["edits"]}, {"expected": "'a' | 'b'", "path": ["mode"]}]`,
		`[{"expected": "object", "path": ["edits", 0]}, {"options": ["a", "b"], "path": ["mode"]}]`,
		`[{"expected": "string", "path": ["edits", 0, "title"]}]`,
	}, `{"mode":"a","edits":[{"title":"example"}]}`},
	"Pydantic":     {[]string{"1 validation error for Note\ntitle\n  Field required [type=missing]"}, `{"title":"example"}`},
	"JSON Schema":  {[]string{"'title' is a required property"}, `{"title":"example"}`},
	"by hand":      {[]string{"Missing required argument: title"}, `{"title":"example"}`},
	"no complaint": {[]string{"The service is down [503]"}, `{}`},
}

func TestLearnFromComplaints(t *testing.T) {
	for name, test := range complaints {
		schema := record.JSON(`{"$schema":"http://json-schema.org/draft-07/schema#"}`)
		for _, said := range test.said {
			var more bool
			if schema, more = Learn(schema, said); more != (test.want != "{}") {
				t.Errorf("%s: learnt %v from %q", name, more, said)
			}
		}
		if got, err := Generate(schema, Hints{}); got != test.want || Blank(schema) != (test.want == "{}") {
			t.Errorf("%s: got %s, %v from %s", name, got, err, schema)
		}
		if _, more := Learn(schema, test.said[len(test.said)-1]); more {
			t.Errorf("%s: the same complaint taught something twice", name)
		}
	}
}

func FuzzLearn(f *testing.F) {
	for _, test := range complaints {
		f.Add(test.said[0])
	}
	f.Fuzz(func(t *testing.T, complaint string) {
		if schema, _ := Learn("{}", complaint); !json.Valid([]byte(schema)) {
			t.Errorf("not JSON: %s", schema)
		}
	})
}
