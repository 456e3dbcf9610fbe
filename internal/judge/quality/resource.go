package quality

import (
	"cmp"
	"fmt"
	"mime"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/yosida95/uritemplate/v3"

	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// uriSyntax is RFC 3986's scheme and alphabet. Package net/url will not do: it
// takes spaces, and refuses hosts that the RFC allows.
var uriSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:(?:[A-Za-z0-9._~:/?#\[\]@!$&'()*+,;=-]|%[0-9A-Fa-f]{2})*`)
})

var resourceURI = &rule.Rule{
	ID: "quality/resource-uri", Severity: rule.Low, Confidence: rule.Proven,
	Title:   "A resource's URI or template does not parse",
	Why:     "A client that parses it will refuse it, or will ask for a different resource.",
	Fix:     "Give the URI a scheme and percent-encode what RFC 3986 does not allow. A template follows RFC 6570.",
	Sources: spec("server/resources", "Custom URI Schemes"),
	Fires: []rule.Example{
		{About: "a space", Severity: rule.Low, Place: "/resources/0/uri", Record: `{"resources":[{"uri":"file:///my notes.txt"}]}`},
		{About: "no scheme", Severity: rule.Low, Place: "/resources/0/uri", Record: `{"resources":[{"uri":"notes/1"}]}`},
		{About: "an unclosed expression", Severity: rule.Low, Place: "/resourceTemplates/0/uriTemplate", Record: `{"resourceTemplates":[{"uriTemplate":"notes://{id"}]}`},
	},
	Clean: []rule.Example{
		{About: "an encoded space", Record: `{"resources":[{"uri":"file:///my%20notes.txt"}]}`},
		{About: "a template with a query", Record: `{"resourceTemplates":[{"uriTemplate":"notes://{+path}{?page,size}"}]}`},
	},
	Check: func(pass *rule.Pass) {
		for resource := range pass.Record.Items(record.Resources) {
			if valid := len(uriSyntax().FindString(resource.Name)); valid == 0 || valid < len(resource.Name) {
				pass.Report(rule.Hit{
					Pointer: resource.Pointer.Key("uri"), Message: "the URI is not one that RFC 3986 allows",
					Text: resource.Name, Mark: rule.Span{Start: valid, End: len(resource.Name)},
				})
			}
		}
		for template := range pass.Record.Items(record.ResourceTemplates) {
			if _, err := uritemplate.New(template.Name); err != nil || template.Name == "" {
				pass.Report(rule.Hit{Pointer: template.Pointer.Key("uriTemplate"), Message: "the template is not one that RFC 6570 allows", Text: template.Name})
			}
		}
	},
}

var resourceMIMEType = &rule.Rule{
	ID: "quality/resource-mime-type", Severity: rule.Info, Confidence: rule.Proven,
	Title:   "A resource has no usable MIME type",
	Why:     "A client cannot tell whether it can show the resource until it has read it.",
	Fix:     "Set mimeType, such as text/markdown.",
	Sources: spec("server/resources", "Resource"),
	Fires: []rule.Example{
		{About: "none", Severity: rule.Info, Place: "/resources/0", Record: `{"resources":[{"uri":"notes://1"}]}`},
		{About: "a file ending", Severity: rule.Info, Place: "/resourceTemplates/0/mimeType", Record: `{"resourceTemplates":[{"uriTemplate":"notes://{id}","mimeType":"json"}]}`},
	},
	Clean: []rule.Example{{About: "a type with a parameter", Record: `{"resources":[{"uri":"notes://1","mimeType":"text/html;profile=mcp-app"}]}`}},
	Check: func(pass *rule.Pass) {
		for item := range pass.Record.Items(record.Resources, record.ResourceTemplates) {
			declared := item.JSON.Get("mimeType")
			if blank(declared) {
				pass.Report(rule.Hit{Pointer: item.Pointer, Text: item.Name, Message: "no mimeType is given"})
			} else if name, _, err := mime.ParseMediaType(declared.Text()); err != nil || !strings.Contains(name, "/") {
				pass.Report(rule.Hit{Pointer: item.Pointer.Key("mimeType"), Text: declared.Text(), Message: "mimeType is not of the form type/subtype"})
			}
		}
	},
}

var undescribedPrompt = &rule.Rule{
	ID: "quality/undescribed-prompt", Severity: rule.Low, Confidence: rule.Proven,
	Title:   "A prompt or its argument has no name or description",
	Why:     "Users pick prompts from a menu and fill in their arguments by hand, with only these to go on.",
	Fix:     "Name and describe the prompt and each of its arguments.",
	Sources: spec("server/prompts", "Prompt"),
	Fires: []rule.Example{
		{About: "a bare prompt", Severity: rule.Low, Place: "/prompts/0", Record: `{"prompts":[{"name":"review"}]}`},
		{About: "a bare argument", Severity: rule.Low, Place: "/prompts/0/arguments/0", Record: `{"prompts":[{"name":"review","description":"Review a note","arguments":[{"name":"id"}]}]}`},
	},
	Clean: []rule.Example{{About: "both described", Record: `{"prompts":[{"name":"review","description":"Review a note","arguments":[{"name":"id","description":"Which note"}]}]}`}},
	Check: func(pass *rule.Pass) {
		check := func(what string, entry record.JSON, pointer record.Pointer) {
			switch name := entry.Get("name"); {
			case blank(name):
				pass.Report(rule.Hit{Pointer: pointer, Message: "the " + what + " has no name"})
			case blank(entry.Get("description")):
				pass.Report(rule.Hit{Pointer: pointer, Text: name.Text(), Message: fmt.Sprintf("the %s %q has no description", what, name.Text()), Cause: pass.Rule().ID + what})
			}
		}
		for prompt := range pass.Record.Items(record.Prompts) {
			check("prompt", prompt.JSON, prompt.Pointer)
			for index, argument := range prompt.JSON.Get("arguments").Elements() {
				check("argument", argument, prompt.Pointer.Key("arguments").Index(index))
			}
		}
	},
}

var promptArgumentSchema = &rule.Rule{
	ID: "quality/prompt-argument-schema", Severity: rule.Info, Confidence: rule.Proven,
	Title:   "A prompt's arguments are given a schema",
	Why:     "Prompt arguments are always strings. Clients ignore a schema on them, so it promises checks that nobody makes.",
	Fix:     "List arguments with name, description and required, and describe the allowed values in words.",
	Sources: spec("server/prompts", "Prompt"),
	Fires: []rule.Example{
		{About: "a typed argument", Severity: rule.Info, Place: "/prompts/0/arguments/0", Record: `{"prompts":[{"name":"review","arguments":[{"name":"id","type":"integer"}]}]}`},
		{About: "a tool's form", Severity: rule.Info, Place: "/prompts/0", Record: `{"prompts":[{"name":"review","inputSchema":{"type":"object"}}]}`},
	},
	Clean: []rule.Example{{About: "a plain argument", Record: `{"prompts":[{"name":"review","arguments":[{"name":"id","required":true}]}]}`}},
	Check: func(pass *rule.Pass) {
		for prompt := range pass.Record.Items(record.Prompts) {
			arguments := prompt.JSON.Get("arguments")
			if whole := prompt.JSON.Get("inputSchema"); whole.Exists() || arguments.Kind() == record.Object {
				pass.Report(rule.Hit{Pointer: prompt.Pointer, Text: catalog.Lossless(cmp.Or(whole, arguments)), Message: "the arguments are given as a schema, not as a list"})
			}
			for index, argument := range arguments.Elements() {
				if slices.ContainsFunc([]string{"schema", "type", "enum", "properties"}, func(key string) bool { return argument.Get(key).Exists() }) {
					pass.Report(rule.Hit{Pointer: prompt.Pointer.Key("arguments").Index(index), Text: catalog.Lossless(argument), Message: "the argument has schema keywords"})
				}
			}
		}
	},
}
