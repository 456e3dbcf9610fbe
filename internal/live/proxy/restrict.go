package proxy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonschema"
	"github.com/mcpwitness/mcpwitness/record"
)

// checkArguments holds a tool's arguments to its restriction, as it was when the proxy started and as it is now.
func (g *guard) checkArguments(m *message) *objection {
	if g.Baseline == nil {
		return nil
	}
	schemas := []record.JSON{g.Baseline.Restrictions[m.tool()]}
	if g.Current != nil {
		schemas = slices.Compact(append(schemas, g.Current().Restrictions[m.tool()]))
	}
	arguments := m.params.Get("arguments")
	if arguments.Kind() != record.Object {
		arguments = "{}"
	}
	for _, schema := range schemas {
		if !schema.Exists() {
			continue
		}
		restriction, err := g.compile(schema)
		if err == nil {
			err = cmp.Or(checkNames(arguments, restriction.Names), restriction.Check(arguments))
		}
		if err != nil {
			return object(capture.Restricted, "the arguments of the tool %s do not fit its restriction: %v", quote(m.tool()), err)
		}
	}
	return nil
}

func (g *guard) compile(schema record.JSON) (*jsonschema.Restriction, error) {
	known, _ := g.restrictions.Load(schema)
	if restriction, compiled := known.(*jsonschema.Restriction); compiled {
		return restriction, nil
	}
	restriction, err := jsonschema.NewRestriction(schema)
	if err == nil {
		g.restrictions.Store(schema, restriction)
	}
	return restriction, err
}

// checkNames refuses a key, at any depth, that a schema would pass over and a forgiving server
// would take for a restricted one.
func checkNames(value record.JSON, names []string) error {
	for passage := range value.Passages("") {
		if !passage.IsKey || slices.Contains(names, passage.Text) {
			continue
		}
		folded := fold(passage.Text)
		if passage.Text == "__proto__" || slices.ContainsFunc(names, func(name string) bool { return fold(name) == folded }) {
			return fmt.Errorf("some servers would read the key %s as one that is restricted", quote(passage.Text))
		}
	}
	return nil
}
