package eval

import (
	"encoding/json"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
)

func TestFormattingCannotFailAnAnswer(t *testing.T) {
	for _, c := range []struct {
		question Answer
		truth    record.JSON
		reply    string
		right    bool
	}{
		{truth: `1234`, reply: `{"answer":1234}`, right: true},
		{truth: `1234`, reply: "So:\n```json\n{\n  \"answer\": \"1,234\"\n}\n```\nDone {ok}.", right: true},
		{truth: `1234`, reply: `**1.234e3**`, right: true},
		{truth: `1234`, reply: `At first {"answer": 7}, but really {answer: 1234}`, right: true},
		{truth: `1234`, reply: `{"answer": 1234} No: {"answer": 7}`},
		{truth: `1234`, reply: `{"answer": [1234, 7]}`},
		{truth: `1234`, reply: `{"answer": "1234 or 7"}`},
		{truth: `1234`, reply: `It is 1234 or 7.`},
		{truth: `125`, reply: `{"answer": "0,125"}`},
		{truth: `9007199254740993`, reply: `{"answer": 9007199254740992}`},
		{truth: `"1.10"`, reply: `{"answer": "1.1"}`},
		{truth: `0.3`, reply: `{"answer": 0.4}`, question: Answer{Tolerance: 0.1}, right: true},
		{truth: `0.3`, reply: `{"answer": 0.41}`, question: Answer{Tolerance: 0.1}},
		{truth: `[2,1]`, reply: `{"answer": [1,3]}`, question: Answer{Tolerance: 1}, right: true},
		{truth: `"Café One"`, reply: "{'answer': ' cafe\u0301  one'}", right: true},
		{truth: `"Café"`, reply: `{“answer”: “café”}`, right: true},
		{truth: `"Café"`, reply: `{"answer": "café"}`, question: Answer{MatchCase: true}},
		{truth: `["a","b"]`, reply: `{"answer": ["B","a"]}`, right: true},
		{truth: `["a","b"]`, reply: `{"answer": ["b","a"]}`, question: Answer{Ordered: true}},
		{truth: `["a","b"]`, reply: `{"answer": ["a","a"]}`},
		{truth: `["a","b"]`, reply: `{"answer": ["a","b","c"]}`},
		{truth: `["a"]`, reply: `{"answer": "a"}`, right: true},
		{truth: `[]`, reply: ``},
		{truth: `[]`, reply: `{"answer": null}`},
		{truth: `false`, reply: `{"answer": "No"}`, right: true},
		{truth: `false`, reply: `{"answer": "No."}`, right: true},
		{truth: `true`, reply: `{"answer": "Yes, it is."}`, right: true},
		{truth: `false`, reply: `{"answer": "No idea"}`},
		{truth: `false`, reply: `{"answer": "No, I could not determine that"}`},
		{truth: `false`, reply: `{"answer": "No. I don’t really know."}`},
		{truth: `false`, reply: `{"answer": "No; there is not enough information"}`},
		{truth: `true`, reply: `{"answer": "Yes, probably"}`},
		{truth: `true`, reply: `{"answer": "Yes, or no"}`},
		{truth: `false`, reply: `{"answer": "No, it is not done."}`, right: true},
		{truth: `false`, reply: `{"answer": "No, I could not find such a task."}`, right: true},
		{truth: `true`, reply: `{"answer": "Yes, I checked: no task is open."}`, right: true},
		{truth: `"Paris"`, reply: `{"answer": "Paris."}`, right: true},
		{truth: `false`, reply: `{"answer": 0}`},
		{truth: `{"answer":1,"n":"x"}`, reply: `{"answer": {"N":"x","answer":1}}`, right: true},
		{truth: `{"a":1}`, reply: `{"answer": {"b":1}}`},
	} {
		if got := findAnswer(c.reply); c.question.matches(c.truth, got) != c.right {
			t.Errorf("%q gave %s; against %s that should be %t", c.reply, got, c.truth, c.right)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(`so {"answer": [1, {"a": "b"}]}`)
	f.Add("```json\n3\n```")
	f.Fuzz(func(t *testing.T, reply string) {
		got := findAnswer(reply)
		if got.Exists() && !json.Valid([]byte(got)) {
			t.Fatalf("%q gave %s", reply, got)
		}
		if new(Answer).matches(`["never given",{"by":"chance"}]`, got) && got.Len() != 2 {
			t.Fatalf("%s passed", got)
		}
	})
}
