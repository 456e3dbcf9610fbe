package probe

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/internal/observe"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
)

const draftHeading = `# A draft. Read it before you run it: its writes are real. Point the server at a store of its own,
# such as a file under ${TMP}, which is a new folder in each trial. ${ID} is different in each write.
`

// call is a tool with arguments that pass its schema. The zero value is a blank.
type call struct {
	record.Item
	arguments record.JSON
}

// pairing is a write, with the read that is to show it.
type pairing struct {
	setup       []call
	write, read call
	// ground says why those two were put together.
	ground ground
}

// ground is a comment. An earlier one is surer.
type ground string

const (
	seenInRead    ground = "In the sandbox, this read showed what this write had written."
	seenByAddress ground = "In the sandbox, this read fetched the address that this write sent to. Put in real values."
	namedAlike    ground = "This read and this write are named for the same thing. Neither was tried."
	unpaired      ground = "No read is known to show this write. Fill one in: a tool, an HTTP request or a command."
)

func (g ground) rank() int {
	return slices.Index([]ground{seenInRead, seenByAddress, namedAlike, unpaired}, g)
}

// Draft writes a probe file for a catalog, and for what was seen of its tools. The surest write gets
// each kind that a schema is enough for; the others are left as comments. No tool that destroys is used.
func Draft(catalog *record.Catalog, seen []observe.Pair, server scenario.Server) (string, error) {
	pairings := findPairings(catalog, seen)
	if len(pairings) == 0 {
		return "", errors.New("no tool looks like a write that takes a text, so there is nothing to draft; docs/probe.md shows how to write a file by hand")
	}
	var out strings.Builder
	out.WriteString(draftHeading + draftServer(server) + "probes:\n")
	for index, pair := range pairings {
		probes := commented(pair.draft(record.LostUpdate, "at once"))
		if index == 0 {
			probes = pair.draftKinds()
		}
		out.WriteString("\n  # " + string(pair.ground) + probes)
	}
	return out.String(), nil
}

func (p pairing) draftKinds() string {
	text := p.draft(record.LostUpdate, "at once", "writers: 10") +
		"\n  # This needs a store that processes share.\n" +
		commented(p.draft(record.LostUpdate, "from two processes", "writers: 10", "processes: 2"))[1:] +
		p.draft(record.StaleRead, "and read back") +
		p.draftRetry() +
		p.draft(record.IgnoredParameter, "with bad arguments")
	seed := "seed: " + p.write.String()
	if claimsOf(p.write.JSON) != (claims{}) {
		text += p.draft(record.FalseAnnotation, "against its annotations", seed)
	}
	for passage := range p.write.arguments.Passages("") {
		if passage.Text == "${ID}" && slices.Contains(passage.Pointer.Steps(), "0") {
			return text + "\n  # To use this, add an item that the server must refuse to the end of the write's list.\n" +
				commented(p.draft(record.PartialFailure, "half done", seed))[1:]
		}
	}
	return text
}

// draftRetry holds a tool only to what it promises: one that is not idempotent may repeat a write.
func (p pairing) draftRetry() string {
	retry := p.draft(record.DuplicateOnRetry, "retried")
	if claimsOf(p.write.JSON).idempotent {
		return retry
	}
	return "\n  # This tool does not claim to be idempotent. Use this only if a retry should be safe all the same.\n" + commented(retry)[1:]
}

func (p pairing) draft(kind record.ExperimentKind, how string, more ...string) string {
	lines := append([]string{"name: " + quote(p.write.Name+" "+how), "kind: " + string(kind)}, more...)
	if len(p.setup) > 0 {
		lines = append(lines, "setup:")
	}
	for _, step := range p.setup {
		lines = append(lines, "  - "+step.String())
	}
	lines = append(lines, "write: "+p.write.String())
	if kind != record.IgnoredParameter {
		lines = append(lines, "read: "+p.read.String())
	}
	return "\n  - " + strings.Join(lines, "\n    ") + "\n"
}

func commented(text string) string { return strings.ReplaceAll(text, "\n  ", "\n  # ") }

// quote writes one line of YAML that no text can break out of.
func quote(text string) string { return display.SafeJSON(string(record.Quote(text))) }

func (c call) String() string {
	if c.arguments.Len() == 0 {
		return fmt.Sprintf("{tool: %s}", quote(c.Name))
	}
	return fmt.Sprintf("{tool: %s, arguments: %s}", quote(c.Name), display.SafeJSON(string(c.arguments.Compact())))
}

func draftServer(server scenario.Server) string {
	text := "server:\n"
	switch {
	case server.URL != "":
		text += "  url: " + quote(server.URL) + "\n"
	case len(server.Command) == 0:
		text += "  # A saved list does not say how its server starts. Fill that in, such as [node, server.js].\n  command: []\n"
	default:
		var words []string
		for _, word := range server.Command {
			words = append(words, quote(word))
		}
		text += "  command: [" + strings.Join(words, ", ") + "]\n"
	}
	if server.Dir != "" {
		text += "  dir: " + quote(server.Dir) + "\n"
	}
	return text + draftMap("env", server.Env) + draftMap("headers", server.Headers)
}

func draftMap(key string, values map[string]string) (text string) {
	for index, name := range slices.Sorted(maps.Keys(values)) {
		if index == 0 {
			text = "  " + key + ":\n"
		}
		text += "    " + quote(name) + ": " + quote(values[name]) + "\n"
	}
	return text
}
