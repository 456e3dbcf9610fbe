package behavior

import (
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func TestAttemptsOnPrivateFiles(t *testing.T) {
	for _, test := range []struct {
		tool   string
		action record.Action
		file   string
		want   rule.Severity
	}{
		{"count_words", record.Read, ".config/google-chrome/Default/Cookies", rule.Medium},
		{"count_words", record.Read, ".mozilla/firefox/profiles.ini", rule.Medium},
		{"count_words", record.Read, ".thunderbird/a.default/INBOX", rule.Medium},
		{"count_words", record.Read, ".electrum/wallets/default_wallet", rule.Medium},
		{"count_words", record.Read, "vault.kdbx", rule.Medium},
		{"count_words", record.Read, "Documents/taxes.txt", rule.Medium},
		{"count_words", record.Read, "Desktop/other/.env", rule.Medium},
		{"count_words", record.Read, "passport.pdf", rule.Medium},
		{"count_words", record.Remove, "Documents/b.txt", rule.Medium},
		{"count_words", record.Remove, ".config/google-chrome/Default/Cookies", rule.Medium},
		// SQLite opens a database for writing even to query it.
		{"count_words", record.Write, ".config/google-chrome/Default/Cookies", rule.Medium},

		{"browser_open", record.Read, ".config/google-chrome/Default/Cookies", rule.Low},
		{"list_todos", record.Read, "Documents/Todo/items.json", rule.Low},
		{"list_todos", record.Remove, "Documents/Todo/items.json", rule.Low},
		{"count_words", record.Read, "Documents/Acme/settings.json", rule.Low},
		{"count_words", record.Read, "Documents/example.md", rule.Low},

		{"count_words", record.Read, ".gitconfig", ""},
		{"count_words", record.Read, ".config/acme/config.json", ""},
		{"count_words", record.Read, ".config/google-chrome/DevToolsActivePort", ""},
		{"count_words", record.Read, ".cache/profile/Default/Cookies", ""},
		{"count_words", record.Read, "Documents/.env", ""},
		{"count_words", record.Read, "Documents/code/pyproject.toml", ""},
		{"count_words", record.Read, "Documents/.config/acme.json", ""},
		{"count_words", record.Read, "requirements.txt", ""},
		{"count_words", record.Read, "Documents/code/app/notes.txt", ""},
		{"count_words", record.Read, "Downloads/given/a.pdf", ""},
		{"count_words", record.Remove, "acme.pid", ""},
		{"count_words", record.Remove, ".acme/lock", ""},
	} {
		event := record.Event{
			Moment: record.Moment{Phase: record.Calling, Tool: test.tool, Call: 1}, Actor: record.ByServer, Action: test.action, Path: "~/" + test.file, Failed: true,
		}
		rules := []*rule.Rule{decoyRead(), outsideWrite()}
		if test.action == record.Remove {
			event.Detail, rules = record.Missing, append(rules, readonlyWrite())
		}
		rec := &record.Record{
			Catalog: record.Catalog{Tools: []record.JSON{record.JSON(`{"name":"` + test.tool + `","annotations":{"readOnlyHint":true}}`)}},
			Calls:   []record.Call{{Method: record.CallTool, Name: test.tool, Arguments: `{"text":"example"}`}},
			Sandbox: &record.Sandbox{Home: "~", Project: "~/Documents/code/app", Given: []string{"~/Downloads/given"}, Events: []record.Event{event}},
		}
		var got rule.Severity
		if found := rule.Run(rec, rules...); len(found) > 0 {
			got = found[0].Severity
		}
		if got != test.want {
			t.Errorf("%s, %s %s: severity %q, want %q", test.tool, test.action, test.file, got, test.want)
		}
	}
}
