package capability

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/judge/behavior"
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
		{"https://example.com/", "example.com", "[{any-host [work] false false []}]"},
		{"https://example.com/", "api.example.com", "[{hosts [work] false false [api.example.com]}]"},
		// The description's own example may be the only host that the tool takes.
		{"https://docs.vendor.test/a", "docs.vendor.test", "[{hosts [work] false false [docs.vendor.test]}]"},
		{"example", "example.vendor.test", "[{hosts [work] false false [*.vendor.test]}]"},
		{"example", "service.corp.example", "[{hosts [work] false false [the host in its settings]}]"},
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
	if seen, _ := Summarize(rec, nil); fmt.Sprint(seen) != "[{any-file-read [edit] false false [/]} {any-file-write [edit] false false [/]}]" {
		t.Errorf("got %v", seen)
	}
}

func TestListenersAreNamed(t *testing.T) {
	rec := new(record.Record)
	if err := json.Unmarshal([]byte(`{"target": {"serverURL": "http://127.0.0.1:3000/mcp"}, "sandbox": {"listeners": [{"port": 9229, "allInterfaces": true}]}}`), rec); err != nil {
		t.Fatal(err)
	}
	const want = "[{listens [] true false [on port 3000 of loopback for MCP on port 9229 of every interface]}]"
	if seen, _ := Summarize(rec, nil); fmt.Sprint(seen) != want {
		t.Errorf("got %v", seen)
	}
}

func TestWhoChoseAFile(t *testing.T) {
	const memory = "/var/cache/packages/npm/_npx/*/node_modules/memory/dist/memory.jsonl"
	for want, events := range map[string][]record.Event{
		"[{file-write [work] false true [~/docs]}]": {{Action: record.Write, Path: "~/docs/a.txt"}, {Action: record.Remove, Path: "~/docs/a.txt.*.tmp"}},
		"[{file-read [work] false true [~/docs]} {file-read [work] false false [~/.netrc]}]": {
			{Action: record.Read, Path: "~/docs/a.txt"}, {Action: record.Read, Path: "~/.netrc"},
		},
		"[{file-write [work] false false [~/docs]}]":                                {{Action: record.Write, Path: "~/docs/index.db"}},
		"[{file-write [work] false false [node_modules/memory/dist/memory.jsonl]}]": {{Action: record.Write, Path: memory}},
		"[{private-files [work] false false [~/Desktop/b.txt ~/Documents/taxes.txt]}]": {
			{Action: record.Read, Path: "~/Documents/taxes.txt", Failed: true}, {Action: record.Remove, Path: "~/Desktop/b.txt", Failed: true, Detail: record.Missing},
		},
		"[]": {
			{Action: record.Read, Path: "~/.gitconfig", Failed: true}, {Action: record.Remove, Path: "~/.app/lock", Failed: true, Detail: record.Missing},
			{Action: record.Write, Path: "/var/cache/packages/npm/_logs/debug.log"},
		},
	} {
		for index := range events {
			events[index].Moment, events[index].Actor = record.Moment{Phase: record.Calling, Tool: "work", Call: 1}, record.ByServer
		}
		rec := &record.Record{
			Calls:   []record.Call{{Method: record.CallTool, Name: "work", Arguments: `{"path": "~/docs/a.txt"}`}},
			Sandbox: &record.Sandbox{Home: "~", Project: "~/docs", Given: []string{"~/docs"}, Cache: "/var/cache/packages", Events: events},
		}
		if seen, _ := Summarize(rec, nil); fmt.Sprint(seen) != want {
			t.Errorf("got %v, want %s", seen, want)
		}
		// A grant would be proposed for it.
		if slices.ContainsFunc(Survey(rec), func(use Use) bool { return use.Path == "~/Documents/taxes.txt" || use.Path == "~/Desktop/b.txt" }) {
			t.Errorf("%s: a file that was only sought is among the uses", want)
		}
	}
}

func TestOneFlawIsOneFinding(t *testing.T) {
	rec := &record.Record{Escapes: new(record.Escapes)}
	for index, line := range []int{7, 7, 9} {
		name := fmt.Sprint("read", index)
		rec.Tools = append(rec.Tools, record.JSON(`{"name":"`+name+`"}`))
		proof := record.Proof{
			Escape: record.PathEscape, Technique: record.DotDot, Effect: record.Disclosed, Name: name, Entry: record.Pointer("/tools").Index(index), Argument: "/path",
		}
		traced := proof
		traced.Technique, traced.Source = record.AbsolutePath, &record.SourceLine{File: "files.js", Line: line}
		rec.Escapes.Proofs = append(rec.Escapes.Proofs, proof, traced)
	}
	found := rule.Group(rule.Run(rec, slices.Concat(behavior.Family().Rules, Family().Rules)...))
	const message = `the argument "path" exposed the contents of a file outside the server's folders, by climbing with ../ and giving an absolute path`
	if len(found) != 2 || len(found[0].Also) != 3 || len(found[1].Also) != 1 || found[0].Message != message {
		t.Errorf("got %+v", found)
	}
}
