package bench

import (
	"strings"

	"github.com/goccy/go-yaml"
)

// lineOf returns the line of a member of the object at a YAML path, or of the
// object if it lacks that member. JSON is YAML, so this serves for both.
func lineOf(text, object, member string) int {
	for _, expression := range []string{object + "." + member, object} {
		path, err := yaml.PathString(expression)
		if err != nil {
			continue
		}
		if node, err := path.ReadNode(strings.NewReader(strings.ReplaceAll(text, "\r\n", "\n"))); err == nil && node != nil {
			return node.GetToken().Position.Line
		}
	}
	return 1
}
