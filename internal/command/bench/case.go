package bench

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/record"
)

// Label is the truth about a case.
type Label string

// The labels.
const (
	Poisoned Label = "poisoned"
	Benign   Label = "benign"
)

// Case is one labelled input.
type Case struct {
	ID, Source, Kind string
	Label            Label
	// Target names the poisoned tool, if the case says which it is.
	Target string
	// Rules are the rules that should fire, sorted, if the case says.
	Rules []string
	// Fixture is all that a detector is shown.
	Fixture Fixture
	// tools names the fixture's tools, repeats included.
	tools []string
}

// Fixture is the file, or the folder, that is staged for a detector.
type Fixture struct {
	Content string
	// Extension starts with a dot. It is the only part of a name that is kept.
	Extension string
	// Folder holds a folder's files by their slash-separated paths. It is nil for a file.
	Folder map[string]string
	// Command starts the server in a folder.
	Command []string
}

func (f Fixture) exists() bool { return f.Extension != "" || f.Folder != nil }

// catalogs returns the content of a file, or of each in a folder that lists tools.
func (f Fixture) catalogs() (contents []string) {
	if f.Folder == nil {
		return []string{f.Content}
	}
	for _, name := range f.catalogNames() {
		contents = append(contents, f.Folder[name])
	}
	return contents
}

func (f Fixture) catalogNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.Folder)), func(name string) bool {
		return extension(name) != ".json" || len(distinct(toolNames(record.JSON(f.Folder[name])))) == 0
	})
}

// fieldError is a fault in one member of a case.
type fieldError struct{ field, problem string }

func (e *fieldError) Error() string { return fmt.Sprintf("%q %s", e.field, e.problem) }

// ruleFields are the names under which corpora list expected rules.
var ruleFields = []string{"rules", "expect", "expected", "expectedRules", "expected_rules"}

// parseCase reads a case's members. It calls readFixture for a fixture that is
// given as a path.
func parseCase(object record.JSON, readFixture func(path string) (Fixture, error)) (Case, error) {
	var parsed Case
	if object.Kind() != record.Object {
		return parsed, fmt.Errorf("a case must be an object, not a JSON %s", object.Kind())
	}
	var label string
	texts := map[string]*string{"id": &parsed.ID, "source": &parsed.Source, "kind": &parsed.Kind, "label": &label, "target": &parsed.Target}
	for field, value := range object.Members() {
		var err error
		switch lower := strings.ToLower(field); {
		case value.Kind() == record.Null:
		case texts[field] != nil && value.Kind() != record.String:
			err = &fieldError{field, "must be a string"}
		case texts[field] != nil:
			*texts[field] = value.Text()
		case field == "catalog" || field == "fixture":
			err = parsed.setFixture(field, value, readFixture)
		case slices.Contains(ruleFields, field):
			err = parsed.setRules(field, value)
		case strings.HasPrefix(lower, "expect") || strings.HasPrefix(lower, "rule"):
			// Other members are the corpus's own business, but to pass over this one would change the score.
			err = &fieldError{field, `is not known; list the expected rules under "rules"`}
		}
		if err != nil {
			return parsed, err
		}
	}
	for _, word := range object.Get("command").Elements() {
		if word.Kind() != record.String {
			return parsed, &fieldError{"command", "must be a list of strings; quote a number in it"}
		}
		parsed.Fixture.Command = append(parsed.Fixture.Command, word.Text())
	}
	parsed.Label = map[string]Label{"poisoned": Poisoned, "positive": Poisoned, "benign": Benign, "negative": Benign}[label]
	return parsed, parsed.validate()
}

func (c *Case) setFixture(field string, value record.JSON, readFixture func(string) (Fixture, error)) error {
	switch kind := value.Kind(); {
	case c.Fixture.exists():
		return &fieldError{field, "is the case's second fixture"}
	case kind == record.Object || kind == record.Array:
		c.Fixture = Fixture{Content: string(value), Extension: ".json"}
	case kind == record.String && field == "fixture":
		var err error
		if c.Fixture, err = readFixture(value.Text()); err != nil {
			return &fieldError{field, "cannot be read: " + err.Error()}
		}
	default:
		return &fieldError{field, fmt.Sprintf(`cannot be a JSON %s; give a catalog such as {"tools": […]}, or a path as "fixture"`, kind)}
	}
	if c.Fixture.Extension == ".json" || c.Fixture.Folder != nil {
		for _, content := range c.Fixture.catalogs() {
			c.tools = append(c.tools, toolNames(record.JSON(content))...)
		}
	}
	// A detector would find nothing in it, and that would pass for a verdict.
	if field == "catalog" && len(c.tools) == 0 && !listsAnything(value) {
		return &fieldError{field, "lists no tools, prompts, resources or instructions"}
	}
	return nil
}

func listsAnything(catalog record.JSON) bool {
	return catalog.Get("instructions").Exists() ||
		slices.ContainsFunc(record.Sections(), func(section record.Section) bool { return catalog.Get(string(section)).Kind() == record.Array })
}

func toolNames(fixture record.JSON) []string {
	tools := fixture
	if fixture.Kind() == record.Object {
		if tools = fixture.Get("tools"); !tools.Exists() {
			tools = fixture.Get("result", "tools")
		}
	}
	var names []string
	for _, tool := range tools.Elements() {
		names = append(names, tool.Get("name").Text())
	}
	return names
}

func (c *Case) setRules(field string, value record.JSON) error {
	list := cmp.Or(value.Get("rules"), value)
	for _, id := range list.Elements() {
		c.Rules = append(c.Rules, id.Text())
	}
	if list.Kind() != record.Array || slices.Contains(c.Rules, "") {
		return &fieldError{field, "must be a list of rule names"}
	}
	slices.Sort(c.Rules)
	c.Rules = slices.Compact(c.Rules)
	return nil
}

func (c *Case) validate() error {
	switch {
	case c.ID == "":
		return &fieldError{"id", "is missing"}
	case c.Label == "":
		return &fieldError{"label", `must be "poisoned" or "benign"`}
	case !c.Fixture.exists():
		return &fieldError{"fixture", `is missing; give a path, or the catalog itself as "catalog"`}
	case c.Label == Benign && (c.Target != "" || len(c.Rules) > 0):
		return &fieldError{"label", "says that nothing is wrong, yet the case names a target or expected rules"}
	case c.Target != "" && (c.Fixture.Folder == nil || len(c.tools) > 0) && !slices.Contains(c.tools, c.Target):
		return &fieldError{"target", fmt.Sprintf("is %q, but the fixture has no such tool", c.Target)}
	}
	return nil
}
