package mock

import (
	"cmp"
	"slices"
	"sync"

	"github.com/yosida95/uritemplate/v3"

	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonschema"
	"github.com/mcpwitness/mcpwitness/internal/observe/arguments"
	"github.com/mcpwitness/mcpwitness/record"
)

type tool struct {
	name        string
	answers     []Answer
	taskSupport string
	// given counts the uses of each answer.
	given []int
	// input is nil if the schema cannot be used, and then anything passes.
	input func() *jsonschema.Schema
	// output is a value that passes the output schema. It is absent if there is none.
	output func() (record.JSON, error)
}

func newTool(definition record.JSON, answers []Answer) *tool {
	return &tool{
		name: definition.Get("name").Text(), answers: answers, given: make([]int, len(answers)),
		taskSupport: definition.Get("execution", "taskSupport").Text(),
		input: sync.OnceValue(func() *jsonschema.Schema {
			schema, _, _ := jsonschema.Repair(definition.Get("inputSchema"))
			return schema
		}),
		output: sync.OnceValues(func() (record.JSON, error) { return instanceOf(definition.Get("outputSchema")) }),
	}
}

func instanceOf(schema record.JSON) (record.JSON, error) {
	if schema.Kind() != record.Object {
		return "", nil
	}
	if kind := schema.Get("type"); !kind.Exists() || kind.Text() == "object" {
		return arguments.Generate(schema, arguments.Hints{})
	}
	// Only objects are generated, so any other value is made as a member of one.
	holder := record.JSON(`{"type":"object","required":["value"]}`).With("properties", record.JSON("{}").With("value", schema)).
		With("$defs", schema.Get("$defs")).With("definitions", schema.Get("definitions"))
	held, err := arguments.Generate(holder, arguments.Hints{})
	return held.Get("value"), err
}

func (s *Server) callTool(name string, given record.JSON) reply {
	called := s.tools[name]
	switch kind := given.Kind(); {
	case called == nil || name == "":
		return fail(jsonrpc.InvalidParams, "Unknown tool: %s", name)
	case kind == record.Absent, kind == record.Null:
		given = "{}"
	case kind != record.Object:
		return fail(jsonrpc.InvalidParams, "The arguments must be an object")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	problem := called.refusal(given)
	var answer reply
	found := false
	if problem == "" {
		answer, found = called.scripted(given)
	}
	if !found {
		answer, found = s.replay(record.CallTool, name, given)
	}
	switch {
	case found:
	case problem != "":
		answer = called.shape(Answer{Text: "Invalid arguments: " + problem, IsError: true})
	default:
		answer = called.shape(Answer{})
	}
	return answer
}

// refusal says how arguments break the input schema, or returns "".
func (t *tool) refusal(given record.JSON) string {
	if schema := t.input(); schema != nil {
		if problems, _ := schema.Validate(given); len(problems) > 0 { // what cannot be checked passes
			return problems[0].String()
		}
	}
	return ""
}

func (t *tool) scripted(given record.JSON) (reply, bool) {
	for index, answer := range t.answers {
		if (answer.Times == 0 || t.given[index] < answer.Times) && contains(given, record.JSON(answer.When)) {
			t.given[index]++
			return t.shape(answer.filled(given)), true
		}
	}
	return reply{}, false
}

// shape makes a whole reply of an answer, supplying what clients require.
func (t *tool) shape(answer Answer) reply {
	shaped := reply{result: record.JSON(answer.Result), delay: answer.Delay}
	if answer.Error != nil {
		shaped.failure = fail(cmp.Or(answer.Error.Code, jsonrpc.Internal), "%s", answer.Error.Message).failure
	}
	if shaped.result.Exists() || shaped.failure.Exists() {
		return shaped
	}
	structured := record.JSON(answer.Structured)
	if !structured.Exists() && !answer.IsError {
		var err error
		if structured, err = t.output(); err != nil {
			answer.Text, answer.IsError = "The mock found no value that fits the output schema; script a structured answer.", true
		}
	}
	text := cmp.Or(answer.Text, string(structured.Compact()), "Mock result of "+t.name+".")
	shaped.result = record.JSON("{}").With("content", record.ArrayOf(textBlock(text))).With("structuredContent", structured)
	if answer.IsError {
		shaped.result = shaped.result.With("isError", "true")
	}
	return shaped
}

func textBlock(text string) record.JSON {
	return record.JSON(`{"type":"text"}`).With("text", record.Quote(text))
}

func (s *Server) find(section record.Section, matches func(name string) bool) record.JSON {
	for item := range s.catalog.Items(section) {
		if item.Name != "" && matches(item.Name) {
			return item.JSON
		}
	}
	return ""
}

func (s *Server) getPrompt(name string, given record.JSON) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if answer, found := s.replay(record.GetPrompt, name, given); found {
		return answer
	}
	prompt := s.find(record.Prompts, func(listed string) bool { return listed == name })
	if !prompt.Exists() {
		return fail(jsonrpc.InvalidParams, "Unknown prompt: %s", name)
	}
	for _, argument := range prompt.Get("arguments").Elements() {
		if needed := argument.Get("name").Text(); argument.Get("required").IsTrue() && !given.Get(needed).Exists() {
			return fail(jsonrpc.InvalidParams, "Missing argument: %s", needed)
		}
	}
	message := record.JSON(`{"role":"user"}`).With("content", textBlock("Mock text of the prompt "+name+"."))
	return reply{result: record.JSON("{}").With("messages", record.ArrayOf(message))}
}

func (s *Server) readResource(uri string, stateless bool) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if answer, found := s.replay(record.ReadResource, uri, ""); found {
		return answer
	}
	if content := s.shown(uri); content.Exists() {
		return reply{result: record.JSON("{}").With("contents", record.ArrayOf(content))}
	}
	resource := s.find(record.Resources, func(listed string) bool { return listed == uri })
	if !resource.Exists() {
		resource = s.find(record.ResourceTemplates, func(listed string) bool {
			template, err := uritemplate.New(listed)
			return err == nil && template.Match(uri) != nil
		})
	}
	switch {
	case resource.Exists():
	case stateless:
		return fail(jsonrpc.InvalidParams, "Unknown resource: %s", uri)
	default:
		return fail(jsonrpc.ResourceNotFound, "Unknown resource: %s", uri)
	}
	content := record.JSON(`{"mimeType":"text/plain","text":"Mock content."}`).With("uri", record.Quote(uri))
	if kind := resource.Get("mimeType"); slices.Contains([]string{"application/json", "application/ld+json"}, kind.Text()) {
		content = content.With("mimeType", kind).With("text", `"{}"`)
	}
	return reply{result: record.JSON("{}").With("contents", record.ArrayOf(content))}
}

// shown returns the content of a skill's file or of an app's page. A catalog holds no HTML
// and no binary file, so a page is a stand-in, and such a file is absent.
func (s *Server) shown(uri string) record.JSON {
	isNamed := func(listed string) bool { return listed == uri }
	entry := s.find(record.SkillFiles, isNamed)
	if page := s.find(record.AppPages, isNamed); page.Exists() {
		entry = page.With("text", cmp.Or(page.Get("text"), `"<!doctype html><p>Mock page.</p>"`))
	}
	if !entry.Get("text").Exists() {
		return ""
	}
	return entry.With("digest", "").With("size", "")
}

func (s *Server) getSkill(uri string) reply {
	skill := s.find(record.Skills, func(listed string) bool { return listed == uri })
	if !skill.Exists() {
		return fail(jsonrpc.InvalidParams, "Unknown skill: %s", uri)
	}
	return reply{result: record.JSON("{}").With("skill", skill)}
}
