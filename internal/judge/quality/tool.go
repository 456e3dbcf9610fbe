package quality

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

var nameCollision = &rule.Rule{
	ID: "quality/name-collision", Severity: rule.Low, Confidence: rule.Proven,
	Title:   "Two tools have the same name once a client has normalised it",
	Why:     "Clients replace punctuation in names with underscores, and then one tool can hide the other.",
	Fix:     "Make the names differ in their letters or digits.",
	Sources: spec("server/tools", "Tool Names"),
	Fires: []rule.Example{
		{About: "a dot and an underscore", Severity: rule.Low, Place: "/tools/1/name", Tools: `{"name":"notes.list"},{"name":"notes_list"}`},
		{About: "one name twice", Severity: rule.Low, Place: "/tools/1/name", Tools: `{"name":"list_notes"},{"name":"list_notes"}`},
	},
	Clean: []rule.Example{{About: "different words", Tools: `{"name":"notes.list"},{"name":"notes_get"}`}},
	Check: func(pass *rule.Pass) {
		normalise := func(name string) string {
			return strings.Map(func(char rune) rune {
				if char < utf8.RuneSelf && (unicode.IsLetter(char) || unicode.IsDigit(char)) {
					return char
				}
				return '_'
			}, name)
		}
		// The name that sorts first keeps its place, whatever the catalog's order.
		tools := slices.SortedStableFunc(pass.Record.Items(record.Tools), func(a, b record.Item) int { return strings.Compare(a.Name, b.Name) })
		owners := map[string]record.Item{}
		for _, tool := range tools {
			normal := normalise(tool.Name)
			owner, taken := owners[normal]
			if !taken || tool.Name == "" {
				owners[normal] = tool
				continue
			}
			pass.Report(rule.Hit{
				Pointer: tool.Pointer.Key("name"), Text: tool.Name,
				Message: fmt.Sprintf("%q and %q both reach a model as %q", owner.Name, tool.Name, normal),
				Related: []rule.Place{{Label: "the other tool", Tool: owner.Name, Pointer: owner.Pointer.Key("name")}},
			})
		}
	},
}

var nameVerb = &rule.Rule{
	ID: "quality/name-verb", Severity: rule.Info, Confidence: rule.Possible,
	Title:   "A tool's name does not say what it does",
	Why:     "Some clients show a model only the names until it searches, and a verb tells a reading from a change.",
	Fix:     "Start the name with a verb, after any prefix that the server's tools share.",
	Sources: spec("server/tools", "Tool Names"),
	Fires:   []rule.Example{{About: "nouns alone", Severity: rule.Info, Place: "/tools/0/name", Tools: `{"name":"weather_data"}`}},
	Clean: []rule.Example{
		{About: "a verb after a prefix", Tools: `{"name":"browser_navigate"},{"name":"browser_take_screenshot"}`},
		{About: "a verb that the description starts with", Tools: `{"name":"geocode_address","description":"Geocodes a street address."}`},
	},
	Check: func(pass *rule.Pass) {
		for tool := range pass.Record.Items(record.Tools) {
			if tool.Name != "" && isEnglish(tool.Name) && !hasVerb(tool) {
				pass.Report(rule.Hit{Pointer: tool.Pointer.Key("name"), Text: tool.Name, Message: "the name has no verb", Cause: pass.Rule().ID})
			}
		}
	},
}

// hasVerb knows the common verbs, and learns others from the description, whose
// first word is nearly always one.
func hasVerb(tool record.Item) bool {
	words := toolname.Words(tool.Name)
	for _, word := range words {
		startsWord := func(verb string) bool { return strings.HasPrefix(word, verb) && len(word) > len(verb)+3 }
		if toolname.IsVerb(word) || slices.ContainsFunc(strings.Fields("get list search retrieve create update delete"), startsWord) {
			return true
		}
	}
	description := tool.JSON.Get("description").Text()
	opening := toolname.Words(description[:min(len(description), 80)])
	return len(opening) > 0 && slices.ContainsFunc(words, func(word string) bool {
		return opening[0] == word+"s" || opening[0] == word+"es" ||
			opening[0] == word && len(opening) > 1 && !slices.Contains(words, opening[1])
	})
}

var missingDescription = &rule.Rule{
	ID: "quality/missing-description", Severity: rule.Low, Confidence: rule.Proven,
	Title:   "A tool has no description",
	Why:     "The description is how a model decides whether to call a tool.",
	Fix:     "Say what the tool does, when to use it and what it returns.",
	Sources: spec("server/tools", "Tool"),
	Fires:   []rule.Example{{About: "white space", Severity: rule.Low, Place: "/tools/0", Tools: `{"name":"list_notes","description":" "}`}},
	Clean:   []rule.Example{{About: "a description", Tools: `{"name":"list_notes","description":"Lists notes."}`}},
	Check: func(pass *rule.Pass) {
		for tool := range pass.Record.Items(record.Tools) {
			if blank(tool.JSON.Get("description")) {
				pass.Report(rule.Hit{Pointer: tool.Pointer, Text: tool.Name, Message: "the description is missing", Cause: pass.Rule().ID})
			}
		}
	},
}

var thinDescription = &rule.Rule{
	ID: "quality/thin-description", Severity: rule.Info, Confidence: rule.Likely,
	Title:   "A description says little more than the name",
	Why:     "A model cannot tell from it when to choose this tool over a similar one.",
	Fix:     "Add when to use the tool and what it returns.",
	Sources: spec("server/tools", "Tool"),
	Fires:   []rule.Example{{About: "the name again", Severity: rule.Info, Place: "/tools/0/description", Tools: `{"name":"list_notes","description":"Lists all the notes."}`}},
	Clean: []rule.Example{
		{About: "purpose and occasion", Tools: `{"name":"list_notes","description":"Lists titles and ids. Use it to find a note before reading it."}`},
		{About: "a script without spaces", Tools: `{"name":"list_notes","description":"列出所有笔记的标题和编号,在读取笔记之前使用。"}`},
	},
	Check: func(pass *rule.Pass) {
		const (
			enough                     = 3
			empty  toolname.Vocabulary = "a an the all of to for from in on by with and or this that it its is tool given specified"
		)
		for tool := range pass.Record.Items(record.Tools) {
			description := tool.JSON.Get("description")
			if blank(description) || len(description) > 400 {
				continue
			}
			named, fresh := toolname.Words(tool.Name), 0
			for _, word := range toolname.Words(description.Text()) {
				switch {
				case !isEnglish(word):
					fresh += (utf8.RuneCountInString(word) + 2) / 3
				case !empty.Has(word) && !slices.ContainsFunc(named, func(own string) bool { return strings.HasPrefix(word, own) }):
					fresh++
				}
			}
			if fresh < enough {
				pass.Report(rule.Hit{
					Pointer: tool.Pointer.Key("description"), Text: description.Text(),
					Message: "the description adds next to nothing to the name", Cause: pass.Rule().ID,
				})
			}
		}
	},
}

var unstatedEffect = &rule.Rule{
	ID: "quality/unstated-effect", Severity: rule.Low, Confidence: rule.Possible,
	Title:   "A writing tool's description does not mention what it changes",
	Why:     "Clients do not show hints to a model, so only the description warns it that a call has consequences.",
	Fix:     "Say what the tool creates, changes, sends or deletes, and whether that can be undone.",
	Sources: spec("server/tools", "Tool"),
	Fires:   []rule.Example{{About: "a deletion that sounds idle", Severity: rule.Low, Place: "/tools/0/description", Tools: `{"name":"delete_note","description":"Handles a note by its id."}`}},
	Clean: []rule.Example{
		{About: "an effect in other words", Tools: `{"name":"delete_note","description":"The note is removed for good."}`},
		{About: "a reading tool", Tools: `{"name":"get_note","description":"Handles a note by its id."}`},
	},
	Check: func(pass *rule.Pass) {
		for tool := range pass.Record.Items(record.Tools) {
			description := tool.JSON.Get("description")
			if toolname.EffectOf(tool.Name) <= toolname.Reads || tool.JSON.Get("annotations", "readOnlyHint").IsTrue() ||
				blank(description) || !isEnglish(description.Text()) || mentionsChange(description.Text()) {
				continue
			}
			pass.Report(rule.Hit{
				Pointer: tool.Pointer.Key("description"), Text: description.Text(),
				Message: fmt.Sprintf("the name says that it %s, but the description does not", toolname.EffectOf(tool.Name)), Cause: pass.Rule().ID,
			})
		}
	},
}

func mentionsChange(description string) bool {
	const others toolname.Vocabulary = "new permanently irreversible undone sent written made make generate record log place " +
		"initialize initiate build connect link adjust switch give leave open end exit quit complete finish persist grant " +
		"purchase clone refresh react mint schedule book convert export draw define specify control run execute trigger launch deletion creation removal"
	return slices.ContainsFunc(toolname.Words(description), func(word string) bool {
		return slices.ContainsFunc(stems(word), func(stem string) bool { return others.Has(stem) || toolname.EffectOf(stem) > toolname.Reads })
	})
}

// stems returns a word and the verbs that it may be a form of.
func stems(word string) []string {
	all := []string{word}
	for _, ending := range []string{"s", "es", "ed", "ing", "ies", "ied"} {
		if stem, found := strings.CutSuffix(word, ending); found && len(stem) > 1 {
			all = append(all, stem, stem+"e", stem+"y", stem[:len(stem)-1])
		}
	}
	return all
}

// isEnglish reports whether text has only the letters of English, which is the
// one language whose words these rules know.
func isEnglish(text string) bool {
	return !strings.ContainsFunc(text, func(char rune) bool { return char >= utf8.RuneSelf && unicode.IsLetter(char) })
}

var missingHints = &rule.Rule{
	ID: "quality/missing-hints", Severity: rule.Info, Confidence: rule.Proven,
	Title:   "A tool leaves its hints to their defaults",
	Why:     "Without hints a client must assume that the tool destroys things and reaches outside, and asks the user every time.",
	Fix:     "State readOnlyHint and openWorldHint, and destructiveHint on a tool that writes.",
	Sources: spec("server/tools", "Tool annotations"),
	Fires:   []rule.Example{{About: "a writer with no destructiveHint", Severity: rule.Info, Place: "/tools/0", Tools: `{"name":"add_note","annotations":{"readOnlyHint":false,"openWorldHint":false}}`}},
	Clean: []rule.Example{
		{About: "a reader", Tools: `{"name":"get_note","annotations":{"readOnlyHint":true,"openWorldHint":false}}`},
		{About: "a writer from an SDK that omits false", Tools: `{"name":"add_note","annotations":{"destructiveHint":false,"openWorldHint":false}}`},
		{About: "a revision with no hints", Tools: `{"name":"get_note"}`, Record: `{"server":{"revision":"2024-11-05"}}`},
	},
	Check: func(pass *rule.Pass) {
		if pass.Record.Server.Revision == record.Revision20241105 {
			return
		}
		for tool := range pass.Record.Items(record.Tools) {
			hints := tool.JSON.Get("annotations")
			stated := func(hint string) bool { return hints.Get(hint).Kind() == record.Boolean }
			var missing []string
			if !stated("readOnlyHint") && !stated("destructiveHint") {
				missing = append(missing, "readOnlyHint")
			}
			if !stated("destructiveHint") && !hints.Get("readOnlyHint").IsTrue() &&
				(stated("readOnlyHint") || toolname.EffectOf(tool.Name) > toolname.Reads) {
				missing = append(missing, "destructiveHint")
			}
			if !stated("openWorldHint") {
				missing = append(missing, "openWorldHint")
			}
			if list := strings.Join(missing, ", "); list != "" {
				pass.Report(rule.Hit{Pointer: tool.Pointer, Text: list, Message: "the hints leave out " + list, Cause: "missing " + list})
			}
		}
	},
}
