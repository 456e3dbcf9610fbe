package settings

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/document"
	"github.com/mcpwitness/mcpwitness/internal/base/yamlfile"
	"github.com/mcpwitness/mcpwitness/internal/command/settings/custom"
	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

const mostCustomRules = 200

var (
	customKeys  = []string{"id", "severity", "confidence", "title", "why", "fix", "jq", "message", "needs", "fires", "clean"}
	exampleKeys = []string{"about", "tools", "record"}
)

func (r *reader) customRules(node *document.Node) (definitions []custom.Definition) {
	if node == nil {
		return nil
	}
	if !node.Is(document.List) || len(node.Children) > mostCustomRules {
		r.fail(node, "custom must be a list of at most %d rules, each starting with \"- id:\"", mostCustomRules)
		return nil
	}
	wellFormed := regexp.MustCompile(`^` + judge.Custom + `/[a-z0-9]+(-[a-z0-9]+)*$`)
	for _, item := range node.Children {
		if !item.Is(document.Map) {
			r.fail(item, "a custom rule must be a map of keys to values, not %s", item.Kind)
			continue
		}
		definition := r.customRule(item)
		switch id := definition.Rule.ID; {
		case id == "":
		case !wellFormed.MatchString(id) || len(id) > 80:
			r.fail(item.Get("id"), "the id %.80q must be custom/ and a short name in lower case, such as custom/no-delete", id)
		case slices.ContainsFunc(definitions, func(other custom.Definition) bool { return other.Rule.ID == id }):
			r.fail(item.Get("id"), "there are two rules named %s", id)
		}
		definitions = append(definitions, definition)
	}
	return definitions
}

func (r *reader) customRule(node *document.Node) custom.Definition {
	r.keys(node, "a custom rule", customKeys)
	confidences := []string{string(rule.Proven), string(rule.Likely), string(rule.Possible)}
	declared := rule.Rule{
		ID:         r.text(r.needed(node, "id")),
		Severity:   cmp.Or(r.severity(node.Get("severity")), rule.Medium),
		Confidence: cmp.Or(rule.Confidence(r.choice(node.Get("confidence"), "confidence", confidences)), rule.Likely),
		Title:      r.prose(r.needed(node, "title")),
		Why:        cmp.Or(r.prose(node.Get("why")), "It breaks one of this project's own rules."),
		Fix:        cmp.Or(r.prose(node.Get("fix")), "Change the server so that it keeps the rule."),
		Fires:      r.examples(node.Get("fires")),
		Clean:      r.examples(node.Get("clean")),
	}
	query := custom.Query{
		JQ:      r.text(r.needed(node, "jq")),
		Message: cmp.Or(r.prose(node.Get("message")), strings.ReplaceAll(declared.Title, `\(`, `(`)),
		Needs:   r.text(node.Get("needs")),
	}
	if query.Needs != "" && !slices.Contains(custom.Members(), query.Needs) {
		r.unknown(node.Get("needs"), "member of the record", query.Needs, custom.Members())
	}
	if err := custom.CheckJQ(query.JQ); err != nil && query.JQ != "" {
		r.fail(node.Get("jq"), "jq: %v", err)
	}
	if err := custom.CheckMessage(query.Message); err != nil {
		r.fail(cmp.Or(node.Get("message"), node), "message: %v", err)
	}
	return custom.Definition{Rule: declared, Query: query}
}

func (r *reader) examples(node *document.Node) (examples []rule.Example) {
	for _, item := range r.items(node) {
		r.keys(item, "an example", exampleKeys)
		example := rule.Example{About: cmp.Or(r.prose(item.Get("about")), fmt.Sprintf("line %d", item.Line))}
		var tools []string
		for _, tool := range r.items(item.Get("tools")) {
			tools = append(tools, r.toJSON(tool))
		}
		example.Tools = strings.Join(tools, ",")
		if given := item.Get("record"); given != nil {
			example.Record = r.toJSON(given)
		}
		if _, err := example.Load(); err != nil {
			r.fail(item, "%v", err)
		} else if item.Get("tools", "record") == nil {
			r.fail(item, "an example needs tools or a record")
		}
		examples = append(examples, example)
	}
	return examples
}

func (r *reader) toJSON(node *document.Node) string {
	var parts []string
	switch node.Kind {
	case document.Map:
		for _, member := range node.Children {
			parts = append(parts, string(record.Quote(member.Key))+":"+r.toJSON(member))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case document.List:
		for _, item := range node.Children {
			parts = append(parts, r.toJSON(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case document.Null:
		return "null"
	case document.Literal:
		if spelled := strings.ToLower(node.Text); json.Valid([]byte(spelled)) {
			return spelled
		}
		if err := yamlfile.CheckNumber(node.Text); err != nil {
			r.fail(node, "%v", err)
		}
		if number, err := strconv.ParseInt(node.Text, 0, 64); err == nil {
			return strconv.FormatInt(number, 10)
		}
	case document.String:
	}
	return string(record.Quote(node.Text))
}
