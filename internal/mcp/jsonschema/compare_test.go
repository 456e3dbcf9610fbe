package jsonschema

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
)

var someValues = strings.Fields(`null true false -1 0 0.5 1 2 3 4 6 "" "a" "b" "abc" [] [1] ["a"] [1,1] [1,"a",2] [null]
	{} {"p":1} {"p":"a"} {"q":1} {"p":1,"q":"a"} {"p":null,"z":[]} {"z":"a"} {"p":{"p":1}}`)

func someSchema(random *rand.Rand, depth int) string {
	keywords := strings.Fields(`"type":"integer" "type":"number" "type":"string" "type":["string","null"] "type":"object" "type":"array"
		"enum":[1,"a"] "enum":[1,2,"abc"] "const":1 "minimum":1 "exclusiveMinimum":0 "maximum":2 "multipleOf":2 "multipleOf":3 "minLength":1 "maxLength":1
		"pattern":"^a" "minItems":1 "maxItems":1 "uniqueItems":true "required":["p"] "maxProperties":1 "additionalProperties":false`)
	if depth > 0 {
		keywords = append(keywords, strings.Fields(`"properties":{"p":@} "properties":{"p":@,"q":@} "additionalProperties":@ "items":@ "prefixItems":[@]
			"anyOf":[@,@] "allOf":[@,@] "not":@ "propertyNames":@ "contains":@ "properties":{"p":{"$ref":"#"}}`)...)
	}
	members := map[string]string{}
	for range random.IntN(3) {
		member := keywords[random.IntN(len(keywords))]
		for strings.Contains(member, "@") {
			member = strings.Replace(member, "@", someSchema(random, depth-1), 1)
		}
		keyword, _, _ := strings.Cut(member, ":")
		members[keyword] = member
	}
	return "{" + strings.Join(slices.Sorted(maps.Values(members)), ",") + "}"
}

func TestWithNoRefusalTheValidatorRefusesNothingMore(t *testing.T) {
	random, accepted := rand.New(rand.NewPCG(1, 2)), map[record.JSON][]bool{}
	for len(accepted) < 250 {
		text := record.JSON(someSchema(random, 2))
		schema, err := Compile(text)
		if err != nil {
			t.Fatal(text, err)
		}
		accepted[text] = nil
		for _, value := range someValues {
			problems, err := schema.Validate(record.JSON(value))
			accepted[text] = append(accepted[text], err == nil && len(problems) == 0)
		}
	}
	contained := 0
	for from, was := range accepted {
		for to, is := range accepted {
			if len(Refusals(from, to)) > 0 {
				continue
			}
			contained++
			for i, value := range someValues {
				if was[i] && !is[i] {
					t.Fatalf("%s accepts %s, and %s does not", from, value, to)
				}
			}
		}
	}
	if contained < 4*len(accepted) {
		t.Errorf("only %d pairs were put to the test", contained)
	}
}

func TestAComparisonThatWouldExplodeIsDoubtful(t *testing.T) {
	var unions []string
	for i := range 40 {
		unions = append(unions, fmt.Sprintf(`{"anyOf":[{"minimum":%d},{"maxLength":%d}]}`, i, i))
	}
	found := Refusals(record.JSON(`{"allOf":[`+strings.Join(unions, ",")+`]}`), `{"type":"null"}`)
	if len(found) != 1 || !found[0].Doubtful {
		t.Errorf("got %v", found)
	}
}

func FuzzRefusals(f *testing.F) {
	f.Add(`{"$ref":"#","anyOf":[{"$ref":"#"},{"enum":[1]}]}`, `{"items":[{"pattern":"(a|b){2,}"}],"multipleOf":0}`)
	f.Add(`{"pattern":"^[^\\s\\S]?a*$","required":["a"]}`, `{"pattern":"b","properties":{"a":false}}`)
	f.Fuzz(func(t *testing.T, from, to string) {
		if !json.Valid([]byte(from)) || !json.Valid([]byte(to)) {
			return
		}
		Refusals(record.JSON(from).Compact(), record.JSON(to).Compact())
		same := record.JSON(from).Compact()
		if found := Refusals(same, same); slices.ContainsFunc(found, func(one Refusal) bool { return !one.Doubtful }) {
			t.Errorf("it refuses its own values: %v", found)
		}
	})
}
