package quality

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

const readmePointer record.Pointer = "/source/readme"

// withReadme returns a server with two tools and this README, for examples.
func withReadme(about, text string) rule.Example {
	return rule.Example{
		About:  about,
		Tools:  `{"name":"list_notes"},{"name":"add_note"}`,
		Record: `{"source":{"readmeName":"README.md","readme":` + string(record.Quote(text)) + `}}`,
	}
}

var readmeLines = rule.Share(func(pass *rule.Pass) []line {
	if pass.Record.Source == nil {
		return nil
	}
	return readLines(pass.Record.Source.Readme)
})

var connectionSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)mcp_?servers"?\s*[:.=\]]|\bmcp (add|install)\b|"(command|url|serverUrl)"\s*:|https?://\S+/(mcp|sse)\b|` +
		`\b(npx|uvx|bunx|pipx run|pnpm dlx|docker run|uv run|go run|cargo run|deno run|npm start|java -jar|python3? -m) |\b(node|python3?) \S+\.(m?js|py)\b`)
})

var readmeConnect = &rule.Rule{
	ID: "quality/readme-connect", Severity: rule.Info, Confidence: rule.Likely,
	Title: "The README does not show how to connect",
	Why:   "Users then guess the command and its variables, or copy them from a stranger.",
	Fix:   "Add a client configuration or the command that starts the server.",
	Fires: []rule.Example{
		withReadme("prose alone", "# Notes\nAn MCP server for notes.").Draws(rule.Info, "/source/readme"),
		{About: "no README", Severity: rule.Info, Place: "/source", Record: `{"source":{}}`},
	},
	Clean: []rule.Example{withReadme("a command", "Run `npx notes-server@1.2.0`."), {About: "no source to look in", Tools: `{"name":"list_notes"}`}},
	Check: func(pass *rule.Pass) {
		switch source := pass.Record.Source; {
		case source == nil:
		case source.ReadmeName == "":
			pass.Report(rule.Hit{Pointer: "/source", Message: "the server's folder has no README"})
		case !connectionSyntax().MatchString(source.Readme):
			pass.Report(rule.Hit{Pointer: readmePointer, Message: source.ReadmeName + " shows no client configuration, command or address"})
		}
	},
}

var readmeTools = &rule.Rule{
	ID: "quality/readme-tools", Severity: rule.Low, Confidence: rule.Likely,
	Title: "The README's list of tools differs from what is served",
	Why:   "People decide to install a server from its README. A tool that it leaves out is one that nobody agreed to.",
	Fix:   "Bring the list up to date, and say which tools need an option to appear.",
	Fires: []rule.Example{
		withReadme("a tool that is gone", "# Notes\n## Tools\n- `list_notes`\n- `add_note`\n- `delete_note`: removes one").Draws(rule.Low, "/source/readme"),
		withReadme("a tool left out", "# Notes\n## Tools\n| Name | Use |\n|--|--|\n| `list_notes` | lists them |").Draws(rule.Low, "/tools/1/name"),
	},
	Clean: []rule.Example{
		withReadme("parameters under their tools", "# Notes\n## Tools\n### list_notes\n- `max_count`: how many\n### add_note\n## Options\n- `data_dir`"),
		withReadme("tools behind an option", "# Notes\n## Tools\n- `list_notes`\n- `add_note`\n### Admin (opt-in)\n- `purge_notes`"),
		withReadme("no list at all", "# Notes\nTry `list_notes` first."),
	},
	Check: func(pass *rule.Pass) {
		listed := listedTools(pass)
		if len(listed) == 0 {
			return
		}
		source, served := pass.Record.Source, map[string]bool{}
		mentioned := map[string]bool{}
		for word := range strings.FieldsFuncSeq(strings.ReplaceAll(source.Readme, `\_`, "_"), func(char rune) bool {
			return !unicode.IsLetter(char) && !unicode.IsDigit(char) && !strings.ContainsRune("_-.", char)
		}) {
			mentioned[strings.Trim(word, "_-.")] = true
		}
		for tool := range pass.Record.Items(record.Tools) {
			served[tool.Name] = true
			if !mentioned[strings.Trim(tool.Name, "_-.")] && !strings.ContainsAny(tool.Name, " /:") {
				pass.Report(rule.Hit{
					Pointer: tool.Pointer.Key("name"), Text: tool.Name, Cause: pass.Rule().ID,
					Message: fmt.Sprintf("%q is served, but %s does not mention it", tool.Name, source.ReadmeName),
				})
			}
		}
		if absent := slices.DeleteFunc(listed, func(name string) bool { return served[name] }); len(absent) > 0 {
			pass.Report(rule.Hit{
				Pointer: readmePointer, Text: strings.Join(absent, ", "),
				Message: fmt.Sprintf("%s lists %s, which the server did not offer as it was started", source.ReadmeName, some(absent)),
			})
		}
	},
}

// listedTools returns the names that the README lists as tools. READMEs set
// parameters and options much as they set tools, so the layout of the list is
// learnt from the entries that are served.
func listedTools(pass *rule.Pass) []string {
	lines := readmeLines.Of(pass)
	if len(lines) == 0 {
		return nil
	}
	served, other := servedNames(pass)
	votes, layout := map[string]int{}, ""
	hasServed := map[int]int{}
	for _, line := range lines {
		if served[line.entry] {
			hasServed[line.section]++
			if votes[line.layout]++; votes[line.layout] > votes[layout] {
				layout = line.layout
			}
		}
	}
	var listed []string
	seen := map[string]bool{}
	for _, line := range lines {
		// With no served tool to learn from, the first name under a tools heading leads.
		if layout == "" && line.underTools && looksLikeTool(line.entry) && toolname.EffectOf(line.entry) != toolname.Unknown {
			layout = line.layout
		}
		inList := line.layout == layout && (line.underTools || hasServed[line.section] > 1)
		if inList && !seen[line.entry] && (served[line.entry] || !line.conditional && !other[line.entry] && looksLikeTool(line.entry)) {
			seen[line.entry], listed = true, append(listed, line.entry)
		}
	}
	return listed
}

// servedNames returns the names of the tools, and of the other things that a
// README may list beside them.
func servedNames(pass *rule.Pass) (tools, other map[string]bool) {
	tools, other = map[string]bool{}, map[string]bool{}
	for item := range pass.Record.Items() {
		if name := item.JSON.Get("name").Text(); item.Section == record.Tools && name != "" {
			tools[name] = true
		} else {
			other[name] = true
		}
	}
	for _, all := range parameters.Of(pass) {
		for _, parameter := range all {
			other[parameter.Name] = true
		}
	}
	return tools, other
}

// looksLikeTool tells a tool's name from a word, a variable or a product.
func looksLikeTool(name string) bool {
	return name != "" && unicode.IsLower(rune(name[0])) && len(toolname.Words(name)) > 1
}

var countSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:^|[\s*(])(\d{1,5})\**\s+(?:(?:mcp|available|built-in|powerful|specialized|different)\s+)?tools\b|` +
		`\b(?:provides|exposes|offers|has|includes)\s+\**(two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\**\s+(?:mcp\s+)?tools\b|` +
		`\btools\**\s*\((\d{1,5})(?: total)?\)`)
})

var readmeCount = &rule.Rule{
	ID: "quality/readme-count", Severity: rule.Low, Confidence: rule.Likely,
	Title: "The README gives a number of tools that is not the number served",
	Why:   "The README describes another version, or the server offers more than it admits.",
	Fix:   "Correct the number, or leave it out.",
	Fires: []rule.Example{
		withReadme("a stale count", "This server provides **5 tools**.").Draws(rule.Low, "/source/readme"),
		withReadme("a count in words", "It exposes three tools.").Draws(rule.Low, "/source/readme"),
	},
	Clean: []rule.Example{
		withReadme("the right count", "## Tools (2)"),
		withReadme("a client's limit", "Some clients allow at most 40 tools."),
		withReadme("counts by group", "## Reading tools (1)\n## Writing tools (1)"),
	},
	Check: func(pass *rule.Pass) {
		const hedges toolname.Vocabulary = "over than most least about around nearly up limit limited limits max maximum top first other new added removed these"
		numbers := strings.Fields("zero one two three four five six seven eight nine ten eleven twelve")
		served, sum, largest := len(pass.Record.Tools), 0, -1
		var claim rule.Hit
		for _, line := range readmeLines.Of(pass) {
			for _, at := range countSyntax().FindAllStringSubmatchIndex(line.text, -1) {
				before := toolname.Words(line.text[max(at[0]-30, 0):at[0]])
				if hedges.HasAny(before[max(len(before)-3, 0):]) {
					continue
				}
				written := strings.ToLower(string(countSyntax().ExpandString(nil, "$1$2$3", line.text, at)))
				count, err := strconv.Atoi(written)
				if err != nil {
					count = slices.Index(numbers, written)
				}
				if count == served {
					return
				}
				if sum += count; count > largest {
					largest, claim = count, rule.Hit{Pointer: readmePointer, Text: line.text, Mark: rule.Span{Start: at[0], End: at[1]}}
				}
			}
		}
		if largest >= 0 && sum != served {
			claim.Message = fmt.Sprintf("%s speaks of %d tools, but the server offered %d", pass.Record.Source.ReadmeName, largest, served)
			pass.Report(claim)
		}
	},
}
