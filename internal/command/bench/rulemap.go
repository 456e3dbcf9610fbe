package bench

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/internal/base/yamlfile"
	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/rule"
)

// ReadRuleMap reads a YAML or JSON file that gives a corpus's names for built-in rules.
func ReadRuleMap(path string) (Vocabulary, error) {
	text, err := files.ReadSmall(path, 1<<20)
	if err != nil {
		return Vocabulary{}, err
	}
	var lists map[string]ruleList
	if err := yamlfile.Decode(text, &lists); err != nil {
		if whole, _ := yamlfile.ToJSON(text); whole.Get("rules").Exists() {
			return Vocabulary{}, fmt.Errorf("%s: only an adapter has the key rules; write lines such as desc/injection: prompt_injection", path)
		}
		return Vocabulary{}, fmt.Errorf("%s:%w", path, err)
	}
	known := slices.Sorted(maps.Keys(judge.Rules()))
	for _, id := range slices.Sorted(maps.Keys(lists)) {
		if err := checkMapping(id, lists[id], known); err != nil {
			return Vocabulary{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	if len(lists) == 0 {
		return Vocabulary{}, fmt.Errorf("%s maps no rule; write lines such as desc/injection: prompt_injection", path)
	}
	return vocabularyOf(lists), nil
}

func checkMapping(id string, names, known []string) error {
	reversed := slices.IndexFunc(names, func(name string) bool { return slices.Contains(known, name) })
	member := slices.IndexFunc(known, func(name string) bool { return rule.Family(name) == id })
	switch isKnown := slices.Contains(known, id); {
	case isKnown && (len(names) == 0 || slices.Contains(names, "")):
		return fmt.Errorf("%s is mapped to nothing", id)
	case isKnown:
		return nil
	case reversed >= 0:
		return fmt.Errorf("the built-in rule comes first; swap the sides, as in %s: %s", names[reversed], id)
	case member >= 0:
		return fmt.Errorf("%s is a family; give each of its rules a line, such as %s", id, known[member])
	}
	return fmt.Errorf("there is no built-in rule %q%s", id, suggest.Hint(id, known))
}
