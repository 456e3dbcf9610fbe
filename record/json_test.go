package record_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpwitness/mcpwitness/record"
)

// decode rebuilds a value through the accessors alone.
func decode(value record.JSON) any {
	switch value.Kind() {
	case record.Object:
		members := map[string]any{}
		for key := range value.Members() {
			members[key] = decode(value.Get(key))
		}
		return members
	case record.Array:
		elements := []any{}
		for _, element := range value.Elements() {
			elements = append(elements, decode(element))
		}
		return elements
	case record.String:
		return value.Text()
	case record.Number:
		number, _ := value.Float()
		return number
	case record.Boolean:
		return value.IsTrue()
	default:
		return nil
	}
}

// FuzzJSON holds the accessors to encoding/json on valid text, and to not
// panicking on any other.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		` { "a" : [1, -2.5e3, true, false, null, {"b":"c\\"}], "a": {}, "~/": "\"\u00e9\ud83d\ude00\ud800x\n\/" } `,
		`[[],[[]],"]",{"":""}]`, `"\u12`, `{"a"`, `{"a":}`, `[}`, `"`, `]`, `{,}`, ``,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value := record.JSON(text)
		got := decode(value)
		passages := slices.Collect(value.Passages(""))
		upper := value.MapText(strings.ToUpper)
		var want any
		if json.Unmarshal([]byte(text), &want) != nil || !utf8.ValidString(text) {
			return
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		if !json.Valid([]byte(upper)) || !cmp.Equal(want, decode(value.Compact())) {
			t.Errorf("%d passages; mapped to %s; compacted to %s", len(passages), upper, value.Compact())
		}
	})
}

func TestPassagesIncludeKeysAndDuplicates(t *testing.T) {
	value := record.JSON(`{"a/b":[1,"x",{"k":"y"},"z"],"d":"first","d":"last","n":2}`)
	want := []record.Passage{
		{Pointer: "/r/a~1b", Text: "a/b", IsKey: true},
		{Pointer: "/r/a~1b/1", Text: "x"},
		{Pointer: "/r/a~1b/2/k", Text: "k", IsKey: true},
		{Pointer: "/r/a~1b/2/k", Text: "y"},
		{Pointer: "/r/a~1b/3", Text: "z"},
		{Pointer: "/r/d", Text: "d", IsKey: true},
		{Pointer: "/r/d", Text: "first"},
		{Pointer: "/r/d", Text: "d", IsKey: true},
		{Pointer: "/r/d", Text: "last"},
		{Pointer: "/r/n", Text: "n", IsKey: true},
	}
	if diff := cmp.Diff(want, slices.Collect(value.Passages("/r"))); diff != "" {
		t.Error(diff)
	}
	values := slices.Collect(value.PassagesExcept("/r", func(_ string, isKey bool) bool { return isKey }))
	if diff := cmp.Diff(slices.DeleteFunc(want, func(passage record.Passage) bool { return passage.IsKey }), values); diff != "" {
		t.Error(diff)
	}
	if got := value.At("/a~1b/2/k"); got != `"y"` {
		t.Errorf("At gave %s", got)
	}
}

func TestWith(t *testing.T) {
	got := record.JSON(`{"a":1,"b":2,"a":3}`).With("a", "[]").With("b", "").With("<", "null")
	if got != `{"a":[],"<":null}` {
		t.Errorf("got %s", got)
	}
}

func TestMapTextKeepsWhatItDoesNotChange(t *testing.T) {
	got := record.JSON(`{ "\u006b": "\u0078", "n": 12, "t": true }`).MapText(strings.NewReplacer("x", `"`, "12", "gone").Replace)
	if got != `{ "\u006b": "\"", "n": "gone", "t": true }` {
		t.Errorf("got %s", got)
	}
}

func TestRecordSurvivesStorage(t *testing.T) {
	odd := record.JSON("{\"a\":1.0,\"a\":\"<\\u00e9\xff\u2028\"}")
	want := &record.Record{
		Format:      record.Format,
		Catalog:     record.Catalog{Tools: []record.JSON{odd, "null"}},
		Calls:       []record.Call{{Arguments: "{}", Result: "{}", Error: "null"}},
		Connections: []record.Connection{{Frames: []record.Frame{{Data: "\xff\x00 raw"}, {Data: record.Bytes(odd)}}}},
	}
	var stored strings.Builder
	got := new(record.Record)
	if err := want.Write(&stored); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(stored.String()), got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSightings(t *testing.T) {
	secret := record.Secret{Kind: record.Canary, Name: "KEY"}
	text := "[redacted: a [redacted:x] " + secret.Placeholder("hex")
	want := []record.Sighting{{Secret: secret, Encoding: "hex", Start: 26, End: len(text)}}
	if diff := cmp.Diff(want, slices.Collect(record.Sightings(text))); diff != "" {
		t.Error(diff)
	}
}
