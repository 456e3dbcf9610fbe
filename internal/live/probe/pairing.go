package probe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/observe"
	"github.com/mcpwitness/mcpwitness/internal/observe/arguments"
	"github.com/mcpwitness/mcpwitness/record"
)

// findPairings returns each tool that writes a text, the surest first.
func findPairings(catalog *record.Catalog, seen []observe.Pair) (pairings []pairing) {
	var reads []call
	for tool := range catalog.Items(record.Tools) {
		if toolname.EffectOf(tool.Name) == toolname.Reads || toolname.ReadOnly(tool.JSON) {
			if given, err := arguments.Generate(tool.JSON.Get("inputSchema"), arguments.Hints{Tool: tool.Name}); err == nil {
				reads = append(reads, call{tool, given})
			}
		}
	}
	for tool := range catalog.Items(record.Tools) {
		text := scenario.NewID()
		slot, takesText := arguments.NamingSlot(tool.JSON.Get("inputSchema"), arguments.Hints{Tool: tool.Name}, text)
		if toolname.EffectOf(tool.Name) != toolname.Writes || !takesText {
			continue
		}
		pair := byNames(call{tool, slot.With(text)}, reads)
		if at := slices.IndexFunc(seen, func(tried observe.Pair) bool { return tried.Write.Name == tool.Name }); at >= 0 {
			pair, text = asSeen(tool, seen[at]), seen[at].Text
		}
		// A server must not be able to name one of the user's variables in the draft.
		if !slices.ContainsFunc(append(slices.Clip(pair.setup), pair.write, pair.read), call.namesVariable) {
			pair.write.arguments = record.JSON(strings.ReplaceAll(string(pair.write.arguments), text, "${ID}"))
			pairings = append(pairings, pair)
		}
	}
	changes := func(pair pairing) int {
		return map[bool]int{false: 1}[toolname.Vocabulary("create add append insert").HasAny(toolname.Words(pair.write.Name))]
	}
	slices.SortStableFunc(pairings, func(a, b pairing) int {
		return cmp.Or(a.ground.rank()-b.ground.rank(), changes(a)-changes(b), len(a.setup)-len(b.setup))
	})
	return pairings
}

func (c call) namesVariable() bool {
	return strings.Contains(c.Name+fmt.Sprint(slices.Collect(c.arguments.Passages(""))), "${")
}

func asSeen(tool record.Item, seen observe.Pair) pairing {
	callOf := func(request record.Request) call { return call{record.Item{Name: request.Name}, request.Arguments} }
	pair := pairing{write: call{tool, seen.Write.Arguments}, read: callOf(seen.Read), ground: seenInRead}
	for _, before := range seen.Before {
		pair.setup = append(pair.setup, callOf(before))
	}
	if seen.Read.Name == "" {
		pair.ground = unpaired
	} else if seen.ByAddress {
		pair.ground = seenByAddress
	}
	return pair
}

// byNames takes a read only if it is named for just what the write is. Of several, it takes
// one that lists, with the fewest arguments to make up.
func byNames(write call, reads []call) pairing {
	reads = slices.DeleteFunc(slices.Clone(reads), func(read call) bool { return thingOf(write.Name) == "" || thingOf(read.Name) != thingOf(write.Name) })
	if len(reads) == 0 {
		return pairing{write: write, ground: unpaired}
	}
	doubt := func(read call) int {
		return read.arguments.Len() + map[bool]int{false: 2}[slices.Contains(toolname.Words(read.Name), "list")]
	}
	return pairing{write: write, read: slices.MinFunc(reads, func(a, b call) int { return doubt(a) - doubt(b) }), ground: namedAlike}
}

// thingOf returns a name without its first verb, in the singular.
func thingOf(name string) string {
	words := slices.DeleteFunc(toolname.Words(name), toolname.Vocabulary("all new a the").Has)
	if verb := slices.IndexFunc(words, toolname.IsVerb); verb >= 0 {
		words = slices.Delete(words, verb, verb+1)
	}
	thing := strings.Join(words, " ")
	if stem, found := strings.CutSuffix(thing, "ies"); found {
		return stem + "y"
	}
	return strings.TrimSuffix(thing, "s")
}
