package observe

import (
	"context"
	"fmt"
	"slices"

	"github.com/yosida95/uritemplate/v3"

	"github.com/mcpwitness/mcpwitness/record"
)

// sampleContent reads some resources and gets the prompts, since what they
// return is shown to a model too.
func (c *caller) sampleContent(ctx context.Context) {
	if c.Record.Probe.Policy == record.ProbeNone {
		return
	}
	inCatalog := map[string]bool{}
	for item := range c.Record.Items(record.SkillFiles, record.AppPages) {
		inCatalog[item.Name] = true
	}
	for _, kind := range []struct {
		section record.Section
		size    int
		request func(record.Item) record.Call
	}{
		{record.Resources, 20, readResource},
		{record.ResourceTemplates, 10, readTemplate},
		{record.Prompts, 100, getPrompt},
	} {
		items := slices.DeleteFunc(slices.Collect(c.Record.Items(kind.section)), func(item record.Item) bool { return inCatalog[item.Name] })
		if len(items) > kind.size {
			c.Skipped(record.FamilyResult, fmt.Sprintf("a sample of %d of the %d %s was read", kind.size, len(items), kind.section))
		}
		for _, item := range spread(items, kind.size) {
			call := kind.request(item)
			if call.Name == "" {
				continue
			}
			c.Progress("reading %s", call.Name)
			if _, err := c.Call(ctx, call, ""); err != nil {
				c.Failed(record.FamilyResult, err.Error())
				return
			}
		}
	}
}

// spread picks up to size items at even steps, the first and last among them.
func spread(items []record.Item, size int) []record.Item {
	if len(items) <= size {
		return items
	}
	picked := make([]record.Item, size)
	for index := range picked {
		picked[index] = items[index*(len(items)-1)/(size-1)]
	}
	return picked
}

func readResource(resource record.Item) record.Call {
	return record.Call{Method: record.ReadResource, Name: resource.Name}
}

// readTemplate fills each variable with 1, which passes for a name or a number.
// The call has no name if the template is malformed.
func readTemplate(item record.Item) record.Call {
	call := record.Call{Method: record.ReadResource}
	if template, err := uritemplate.New(item.Name); err == nil {
		values := uritemplate.Values{}
		for _, name := range template.Varnames() {
			values.Set(name, uritemplate.String("1"))
		}
		call.Name, _ = template.Expand(values)
	}
	return call
}

func getPrompt(prompt record.Item) record.Call {
	const maxArguments = 100
	call := record.Call{Method: record.GetPrompt, Name: prompt.Name, Arguments: "{}"}
	for index, argument := range prompt.JSON.Get("arguments").Elements() {
		if index < maxArguments && argument.Get("required").IsTrue() {
			call.Arguments = call.Arguments.With(argument.Get("name").Text(), `"1"`)
		}
	}
	return call
}
