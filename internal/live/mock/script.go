package mock

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/internal/base/yamlfile"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
)

// Script changes a mock's wording and answers. The zero value changes nothing.
type Script struct {
	Instructions *string               `yaml:"instructions"`
	Tools        map[string]ToolScript `yaml:"tools"`
}

// ToolScript is the part of a script about one tool.
type ToolScript struct {
	Description *string `yaml:"description"`
	// Parameters holds new descriptions of top-level parameters, by name.
	Parameters map[string]string `yaml:"parameters"`
	// Task is the tool's execution.taskSupport, which also holds in the stateless era.
	Task string `yaml:"task"`
	// Answers are tried in order.
	Answers []Answer `yaml:"answers"`
}

// Answer is a scripted answer: a whole Result, an Error, or the parts of a result.
// In its strings, ${name} stands for the argument of that name.
type Answer struct {
	// When holds arguments that a call must have for the answer to apply.
	When Value `yaml:"when"`
	// Times is how often the answer is given. Zero is without end.
	Times int           `yaml:"times"`
	Delay time.Duration `yaml:"delay"`

	Text       string   `yaml:"text"`
	Structured Value    `yaml:"structured"`
	IsError    bool     `yaml:"isError"`
	Result     Value    `yaml:"result"`
	Error      *Failure `yaml:"error"`
}

// Failure is a JSON-RPC error.
type Failure struct {
	Code    int    `yaml:"code"`
	Message string `yaml:"message"`
}

// Value is JSON that a script may write as YAML.
type Value = yamlfile.Value

// ParseScript reads a script in YAML or JSON. Its error starts with a line number.
func ParseScript(text string) (Script, error) {
	var script Script
	err := yamlfile.Decode(text, &script, yaml.Strict(), yaml.UseOrderedMap())
	return script, err
}

// Describe gives a tool a new description.
func (s *Script) Describe(name, description string) {
	if s.Tools == nil {
		s.Tools = map[string]ToolScript{}
	}
	script := s.Tools[name]
	script.Description = &description
	s.Tools[name] = script
}

func (t ToolScript) check() error {
	if !slices.Contains([]string{"", optional, required, "forbidden"}, t.Task) {
		return errors.New("task is one of optional, required and forbidden")
	}
	for index, answer := range t.Answers {
		if err := answer.check(); err != nil {
			return fmt.Errorf("answer %d: %w", index+1, err)
		}
	}
	return nil
}

func (a Answer) check() error {
	hasParts := a.Text != "" || a.Structured != "" || a.IsError
	notObject := func(value Value) bool { return value != "" && record.JSON(value).Kind() != record.Object }
	switch {
	case a.Result != "" && (hasParts || a.Error != nil), a.Error != nil && hasParts:
		return errors.New("give result, or error, or any of text, structured and isError")
	case notObject(a.When) || notObject(a.Result):
		return errors.New("when and result must be mappings")
	case a.Times < 0 || a.Delay < 0:
		return errors.New("times and delay cannot be negative")
	}
	return nil
}

func (t ToolScript) reword(definition record.JSON) (record.JSON, error) {
	if t.Task != "" {
		definition = replaced(definition, record.Quote(t.Task), "execution", "taskSupport")
	}
	if t.Description != nil {
		definition = replaced(definition, record.Quote(*t.Description), "description")
	}
	for _, name := range slices.Sorted(maps.Keys(t.Parameters)) {
		if properties := definition.Get("inputSchema", "properties"); !properties.Get(name).Exists() {
			return "", fmt.Errorf("there is no parameter named %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(maps.Collect(properties.Members())))))
		}
		definition = replaced(definition, record.Quote(t.Parameters[name]), "inputSchema", "properties", name, "description")
	}
	return definition, nil
}

// replaced sets a nested member and keeps the order of the others, so that a
// comparison of two wordings compares nothing else.
func replaced(object, value record.JSON, path ...string) record.JSON {
	if len(path) == 0 {
		return value
	}
	value = replaced(object.Get(path[0]), value, path[1:]...)
	if !object.Get(path[0]).Exists() {
		return object.With(path[0], value)
	}
	var members []string
	for key, member := range object.Members() {
		if key == path[0] {
			member = value
		}
		members = append(members, string(record.Quote(key)+":"+member))
	}
	return record.JSON("{" + strings.Join(members, ",") + "}")
}

// contains reports whether value has each member of wanted, at any depth.
func contains(value, wanted record.JSON) bool {
	if wanted.Kind() != record.Object {
		return !wanted.Exists() || catalog.Canonical(value) == catalog.Canonical(wanted)
	}
	for key, member := range wanted.Members() {
		if !contains(value.Get(key), member) {
			return false
		}
	}
	return value.Kind() == record.Object
}

// filled returns the answer with a call's arguments in its strings.
func (a Answer) filled(given record.JSON) Answer {
	var pairs []string
	for name, value := range given.Members() {
		text := string(value.Compact())
		if value.Kind() == record.String {
			text = value.Text()
		}
		pairs = append(pairs, "${"+name+"}", text)
	}
	fill := strings.NewReplacer(pairs...).Replace
	a.Text, a.Structured, a.Result = fill(a.Text), Value(record.JSON(a.Structured).MapText(fill)), Value(record.JSON(a.Result).MapText(fill))
	if a.Error != nil {
		a.Error = &Failure{a.Error.Code, fill(a.Error.Message)}
	}
	return a
}
