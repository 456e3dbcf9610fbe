package inventory

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/document"
)

// slips holds, in lower case, what people write for the keys that decide what is started.
var slips = map[string]string{
	"command": "command comand commands",
	"args":    "args arg argv argument arguments agrs",
	"env":     "env evn environ",
	"cwd":     "cwd workdir",
	"url":     "url",
	"headers": "headers header",
}

// misspelt finds the keys of an entry that stand in the place of one that it lacks.
func misspelt(entry *document.Node) map[string]string {
	found := map[string]string{}
	for meant, spellings := range slips {
		for _, member := range entry.Children {
			if entry.Get(meant) == nil && slices.Contains(strings.Fields(spellings), strings.ToLower(member.Key)) {
				found[member.Key] = meant
			}
		}
	}
	return found
}
