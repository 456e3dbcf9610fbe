package flow

import (
	"slices"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func TestExamples(t *testing.T) {
	if err := rule.Verify(Family().Rules...); err != nil {
		t.Fatal(err)
	}
}

func TestClassify(t *testing.T) {
	for tool, want := range map[record.JSON]Parts{
		`{"name":"github_get_issue"}`:                                  {Untrusted: Plain},
		`{"name":"read_inbox"}`:                                        {Untrusted: Plain, Private: Incidental},
		`{"name":"get_customer_records"}`:                              {Private: Plain},
		`{"name":"slack_post_message"}`:                                {Outward: Plain},
		`{"name":"add_issue_comment"}`:                                 {Outward: Plain},
		`{"name":"courier","description":"Sends an email to anyone."}`: {Outward: Incidental},
		`{"name":"fetch","inputSchema":{"properties":{"url":{}}}}`:     {Untrusted: Plain, Outward: Incidental},
		`{"name":"get_file_info"}`:                                     {},
		`{"name":"update_post"}`:                                       {},
		`{"name":"send_keys"}`:                                         {},
		`{"name":"list_dns_records"}`:                                  {},
	} {
		if got := classify(tool); got != want {
			t.Errorf("classify(%s) = %+v, want %+v", tool, got, want)
		}
	}
}

func TestNamesTheSameThreeToolsInAnyOrder(t *testing.T) {
	tools := []record.JSON{`{"name":"send_email"}`, `{"name":"read_email"}`, `{"name":"search_web"}`, `{"name":"read_note"}`, `{"name":"read_file"}`}
	for range 2 {
		findings := rule.Run(&record.Record{Catalog: record.Catalog{Tools: tools}}, trifecta)
		if len(findings) != 1 || findings[0].Evidence != "search_web → read_file → send_email" || findings[0].Severity != rule.Medium {
			t.Errorf("got %+v", findings)
		}
		slices.Reverse(tools)
	}
}
