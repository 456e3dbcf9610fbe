package lock

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonschema"
	"github.com/mcpwitness/mcpwitness/record"
)

// Restrict has a tool's arguments also satisfy a schema, in place of any earlier one.
func (l *Lock) Restrict(tool string, schema record.JSON) error {
	entries := l.entries(Tool(tool))
	if len(entries) == 0 {
		var known []string
		for _, item := range l.Tools {
			known = append(known, item.Name)
		}
		return fmt.Errorf("there is no tool named %q to restrict%s", tool, suggest.Hint(tool, known))
	}
	var parameters []string
	for _, parameter := range jsonschema.Parameters(entries[0].Definition.Get("inputSchema")) {
		parameters = append(parameters, parameter.Name)
	}
	for name, allowed := range schema.Get("properties").Members() {
		// Forbidding a parameter that is not declared is no slip.
		if len(parameters) > 0 && !slices.Contains(parameters, name) && !allowed.IsFalse() {
			return fmt.Errorf("%s takes no %q, so that would restrict nothing%s", tool, name, suggest.Hint(name, parameters))
		}
	}
	l.Restrictions = maps.Collect(maps.All(l.Restrictions)) // a clone may share the old map
	l.Restrictions[tool] = record.JSON(catalog.Lossless(schema))
	return nil
}

// Unrestrict removes a tool's restriction.
func (l *Lock) Unrestrict(tool string) error {
	if _, restricted := l.Restrictions[tool]; !restricted {
		return fmt.Errorf("%q has no restriction%s", tool, suggest.Hint(tool, slices.Sorted(maps.Keys(l.Restrictions))))
	}
	l.Restrictions = maps.Clone(l.Restrictions)
	delete(l.Restrictions, tool)
	return nil
}
