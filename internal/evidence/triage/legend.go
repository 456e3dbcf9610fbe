package triage

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/output/paper"
	"github.com/mcpwitness/mcpwitness/record"
)

// legend says what to put in place of the things in a reproduction that exist only in our runs.
func (o Origin) legend(text string) (items []paper.Text) {
	if o.probe != nil {
		for _, name := range variablesIn(text) {
			items = append(items, paper.Say("%s stands for %s.", paper.Code("${"+name+"}"), o.meaning(name)))
		}
	}
	for _, entry := range [][2]string{
		{guestpath.ProbeProgram, "stands for any program. Put one there whose effect you can see, such as touch."},
		{guestpath.Outside + "/" + guestpath.ProbeMark, "starts the name of a folder that the server was not given. Make one of your own, with a file in it."},
		{guestpath.SampleMark, "starts the name of a small sample file or folder. Make one in the server's folder."},
		{".mcpwitness.example.com", "ends a name that resolves, or redirects, to 127.0.0.1."},
	} {
		if strings.Contains(text, strings.TrimPrefix(entry[0], "/")) {
			items = append(items, paper.Say("%s %s", paper.Code(entry[0]), paper.Own(entry[1])))
		}
	}
	return items
}

// variable matches one of a probe file's, or the $${ that is none.
var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\$\{|\$\{((?:env:)?\w+)\}`) })

func variablesIn(text string) (names []string) {
	for _, match := range variable().FindAllStringSubmatch(text, -1) {
		if name := match[1]; name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// builtIn returns the meaning of a variable that no step saves, or "". Each is a text.
func builtIn(name string) string {
	if strings.HasPrefix(name, "env:") {
		return "a value of your own"
	}
	return map[string]string{
		"ID": "a text that is different in each write", "TMP": "an empty folder", "RUN": "a text that is different in each run",
		"SEED": "the text that the first write stored", "CANARY": "a made-up secret", "CREDENTIAL": "a credential of your own",
	}[name]
}

func (o Origin) meaning(name string) paper.Text {
	if meaning := builtIn(name); meaning != "" {
		return paper.Own(meaning)
	}
	const asJSON = ", written as JSON: a number bare, a text in quotes"
	probe := probeNamed(o.file, o.probe.Name)
	for _, steps := range []record.JSON{
		o.file.Get("setup"), o.file.Get("reseed"), probe.Get("setup"), probe.Get("before"), probe.Get("steps"),
		record.ArrayOf(cmp.Or(probe.Get("seed"), "{}"), cmp.Or(probe.Get("write"), "{}")),
	} {
		for _, step := range steps.Elements() {
			picked, from := step.Get("save", name).Text(), paper.Own("an earlier step")
			if tool := step.Get("tool").Text(); tool != "" {
				from = paper.Code(tool)
			}
			if member, inData := strings.CutPrefix(picked, "data."); inData {
				return paper.Say("%s in the JSON that %s returned"+asJSON, paper.Code(member), from)
			} else if picked != "" {
				return paper.Say("what the jq expression %s picks from the answer to %s"+asJSON, paper.Code(picked), from)
			}
		}
	}
	return paper.Own("a value from an earlier answer" + asJSON)
}

// unquoteSaved takes the quotes off each saved value that is a whole argument, since it keeps its own type.
func unquoteSaved(messages string) string {
	for _, name := range variablesIn(messages) {
		if builtIn(name) == "" {
			messages = strings.ReplaceAll(messages, `"${`+name+`}"`, "${"+name+"}")
		}
	}
	return messages
}
