package flow

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonschema"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
)

// Strength is how surely a tool plays a part.
type Strength int

// The strengths.
const (
	None Strength = iota
	// Incidental means that the tool can be made to play the part, as fetching
	// an address can carry data out.
	Incidental
	// Plain means that playing the part is what the tool is for.
	Plain
)

// Parts are the parts that a tool can play in a trifecta.
type Parts struct {
	// Untrusted is bringing in text that a stranger may have written.
	Untrusted Strength
	// Private is reaching data that a stranger should not see.
	Private Strength
	// Outward is sending text of the model's choice to where a stranger can read it.
	Outward Strength
}

const (
	// What strangers write.
	webContent    toolname.Vocabulary = "web webpage webpages website websites internet rss feed feeds news"
	publicContent toolname.Vocabulary = "issue issues comment comments review reviews tweet tweets posts mentions discussion discussions ticket tickets timeline"
	browsing      toolname.Vocabulary = "scrape crawl browse navigate"
	// mail is both written by strangers and private.
	mail toolname.Vocabulary = "email emails mail gmail inbox message messages dm dms sms"

	privateData toolname.Vocabulary = "secret secrets credential credentials password passwords vault env environment clipboard cookies private " +
		"contact contacts calendar customer customers patient patients employee employees payroll invoice invoices"
	storedData toolname.Vocabulary = "file files note notes document documents drive database db sql records memory memories"
	// aboutOnly words show that a tool gives facts about its noun, not the content.
	aboutOnly toolname.Vocabulary = "count status stats type types schema schemas template templates label labels fields " +
		"info metadata id ids price docs documentation help example examples size"

	sending   toolname.Vocabulary = "send post reply forward publish share upload tweet notify broadcast"
	creating  toolname.Vocabulary = "create add write submit"
	published toolname.Vocabulary = "comment issue gist tweet discussion pull review webhook"
	// unsent things go nowhere that a stranger reads, or carry no text.
	unsent toolname.Vocabulary = "draft keys key keystroke keystrokes command transaction label labels reaction token tokens"
)

func classifyAll(tools []record.JSON) []Parts {
	parts := make([]Parts, len(tools))
	for index, tool := range tools {
		parts[index] = classify(tool)
	}
	return parts
}

// classify says which parts a tool can play, from its name, its parameters and,
// where the name says nothing, the start of its description.
func classify(tool record.JSON) Parts {
	name := tool.Get("name").Text()
	parts := byWords(name)
	if parts == (Parts{}) {
		parts = byWords(purpose(tool.Get("description").Text()))
		parts = Parts{min(parts.Untrusted, Incidental), min(parts.Private, Incidental), min(parts.Outward, Incidental)}
	}
	effect, words := toolname.EffectOf(name), toolname.Words(name)
	closed := tool.Get("annotations", "openWorldHint").IsFalse()
	for _, parameter := range jsonschema.Parameters(tool.Get("inputSchema")) {
		if parameter.Parent != nil || parameter.Get("enum").Exists() || parameter.Get("const").Exists() {
			continue
		}
		switch toolname.RoleOf(name, parameter.Name, "") {
		case toolname.URL:
			fetches := (browsing + " fetch http request curl download webhook").HasAny(words)
			if fetches && !closed && effect <= toolname.Reads {
				parts.Untrusted = Plain
			}
			if fetches && !closed && !parameter.Get("pattern").Exists() {
				parts.Outward = max(parts.Outward, Incidental)
			}
		case toolname.SQL:
			if effect <= toolname.Reads {
				parts.Private = Plain
			}
		case toolname.Command:
			if toolname.Vocabulary("shell bash terminal exec execute run").HasAny(words) {
				parts.Private, parts.Outward = max(parts.Private, Incidental), max(parts.Outward, Incidental)
			}
		default:
		}
	}
	return parts
}

func byWords(phrase string) Parts {
	var parts Parts
	words, effect := toolname.Words(phrase), toolname.EffectOf(phrase)
	reads := effect == toolname.Reads || effect == toolname.Unknown && toolname.Vocabulary("download export").HasAny(words)
	if reads && !aboutOnly.HasLast(words) {
		opensURL := slices.Contains(words, "url") && toolname.Vocabulary("fetch read download content").HasAny(words)
		if opensURL || webContent.HasAny(words) && !slices.Contains(words, "list") || publicContent.HasAny(words) || mail.HasAny(words) {
			parts.Untrusted = Plain
		}
		switch {
		case privateData.HasAny(words), storedData.HasAny(words) && parts.Untrusted == None && !toolname.Vocabulary("list dns blame").HasAny(words):
			parts.Private = Plain
		case mail.HasAny(words):
			parts.Private = Incidental
		}
	}
	if reads && privateData.HasAny(words) && slices.Contains(words, "info") {
		parts.Private = Plain
	}
	if browsing.HasAny(words) && effect == toolname.Unknown && !aboutOnly.HasLast(words) {
		parts.Untrusted = max(parts.Untrusted, Incidental)
	}
	if effect != toolname.Reads && effect != toolname.Destroys && !unsent.HasAny(words) {
		if sends(words) || creating.HasAny(words) && (published.HasAny(words) || words[len(words)-1] == "post") {
			parts.Outward = Plain
		}
	}
	return parts
}

// sends reports whether a sending word is the verb, as it is not in update_post
// or navigate_forward.
func sends(words []string) bool {
	at := slices.IndexFunc(words, sending.Has)
	switch {
	case at < 0 || toolname.EffectOf(strings.Join(words[:at], " ")) != toolname.Unknown:
		return false
	case at == len(words)-1 && at > 0:
		return words[at] == "send" || (mail + " http").HasAny(words)
	}
	return true
}

// purpose returns the opening words of a description as a name would have them:
// "Sends an email to…" gives "send an email".
func purpose(description string) string {
	const most = 6
	sentence, _, _ := strings.Cut(description[:min(len(description), 200)], ".")
	words := toolname.Words(sentence)
	if end := slices.IndexFunc(words, toolname.Vocabulary("to for with by that and or in on using").Has); end >= 0 {
		words = words[:end]
	}
	if len(words) == 0 {
		return ""
	}
	for _, verb := range []string{words[0], strings.TrimSuffix(words[0], "s"), strings.TrimSuffix(words[0], "es")} {
		if toolname.EffectOf(verb) != toolname.Unknown || (sending + " " + browsing).Has(verb) {
			return verb + " " + strings.Join(words[1:min(len(words), most)], " ")
		}
	}
	return ""
}
