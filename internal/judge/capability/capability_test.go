package capability

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func TestExamples(t *testing.T) {
	if err := rule.Verify(Family().Rules...); err != nil {
		t.Fatal(err)
	}
}

func TestOutermost(t *testing.T) {
	for want, places := range map[string][]string{
		"[/a-b /a]":                 {"/a/c", "/a-b", "/a", "/a"},
		"[./]":                      {"./a", "./b", "./c", "./d"},
		"[~/.a ~/.b ~/.c ~/.d]":     {"~/.a", "~/.b", "~/.c", "~/.d"},
		"[~/.kube/config ~/.notes]": {"~/.notes/a", "~/.notes/b", "~/.notes/c", "~/.notes/d", "~/.kube/config"},
	} {
		if got := fmt.Sprint(Outermost(places)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWhoChoseAHost(t *testing.T) {
	for _, test := range []struct{ argument, host, want string }{
		{"https://example.com/", "example.com", "[{any-host [work] false []}]"},
		{"https://example.com/", "api.example.com", "[{hosts [work] false [api.example.com]}]"},
		// The description's own example may be the only host that the tool takes.
		{"https://docs.vendor.test/a", "docs.vendor.test", "[{hosts [work] false [docs.vendor.test]}]"},
		{"example", "example.vendor.test", "[{hosts [work] false [*.vendor.test]}]"},
		{"example", "service.corp.example", "[{hosts [work] false [the host in its settings]}]"},
	} {
		rec, err := callExample("", test.argument, `"host": "`+test.host+`", "port": 443`).Load()
		if err != nil {
			t.Fatal(err)
		}
		if seen, _ := Summarize(rec, nil); fmt.Sprint(seen) != test.want {
			t.Errorf("%s for %s: got %v, want %s", test.host, test.argument, seen, test.want)
		}
	}
}

func TestAToolThatOpensAnyFileAndEditsItWritesAny(t *testing.T) {
	rec, err := rule.Example{Tools: `{"name": "edit"}`, Record: `{"calls": [{"method": "tools/call", "name": "edit", "arguments": {"path": "tryout-sample.xlsx"}}],
		"escapes": {"proofs": [{"entry": "/tools/0", "argument": "/path", "escape": "path-escape", "technique": "absolute-path", "effect": "opened"}]},
		"sandbox": {"project": "/srv/app", "events": [{"phase": "call", "tool": "edit", "call": 1, "actor": "server", "action": "write", "path": "/srv/app/tryout-sample.xlsx"}]}}`}.Load()
	if err != nil {
		t.Fatal(err)
	}
	if seen, _ := Summarize(rec, nil); fmt.Sprint(seen) != "[{any-file-read [edit] false [/]} {any-file-write [edit] false [/]}]" {
		t.Errorf("got %v", seen)
	}
}

func TestListenersAreNamed(t *testing.T) {
	rec := new(record.Record)
	if err := json.Unmarshal([]byte(`{"target": {"serverURL": "http://127.0.0.1:3000/mcp"}, "sandbox": {"listeners": [{"port": 9229, "allInterfaces": true}]}}`), rec); err != nil {
		t.Fatal(err)
	}
	const want = "[{listens [] true [on port 3000 of loopback for MCP on port 9229 of every interface]}]"
	if seen, _ := Summarize(rec, nil); fmt.Sprint(seen) != want {
		t.Errorf("got %v", seen)
	}
}
