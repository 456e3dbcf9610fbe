package triage

import (
	"path"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/output/paper"
	"github.com/mcpwitness/mcpwitness/record"
)

// start adds how to start the server, or to reach it, and returns the command.
func (o Origin) start(page *paper.Paper) string {
	target := o.record.Get("target")
	variables := texts(target.Get("env"))
	for _, supplied := range target.Get("supplied").Elements() {
		if !supplied.Get("withdrawn").Exists() {
			variables = append(variables, supplied.Get("name").Text())
		}
	}
	for name := range o.file.Get("server", "env").Members() {
		variables = append(variables, name)
	}
	command := texts(target.Get("command"))
	if written := texts(o.file.Get("server", "command")); len(written) == len(command) {
		command = written // it has ${TMP} for a folder that is gone
	}
	line := display.Shell(portable(command)...)
	switch {
	case target.Get("url").Exists():
		page.Paragraph("Connect to %s.", paper.Code(target.Get("url").Text()))
	case len(variables) > 0:
		page.Paragraph("Start the server with %s, and %s set.", paper.Code(line), paper.Names(variables, len(variables)))
	case len(command) > 0:
		page.Paragraph("Start the server with %s.", paper.Code(line))
	}
	return line
}

func texts(array record.JSON) (list []string) {
	for _, element := range array.Elements() {
		list = append(list, element.Text())
	}
	return list
}

// portable puts a stand-in for the folders in which the auditor kept the server.
func portable(command []string) []string {
	words := slices.Clone(command)
	for index, word := range words {
		if folder := privateFolder(index, word); folder != "" {
			words[index] = "path/to/" + word[len(folder):]
		}
	}
	return words
}

// privateFolder returns the start of a command's word that is a place on the auditor's machine.
// A folder such as dist is taken for the server's own.
func privateFolder(index int, word string) string {
	word = strings.ReplaceAll(word, `\`, "/")
	isScript := slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".rb", ".php", ".sh", ".jar", ".dll"}, path.Ext(word))
	if index > 0 && !isScript && !strings.HasPrefix(word, "../") || strings.IndexAny(word, "-@$") == 0 || strings.Contains(word, "://") {
		return ""
	}
	steps := strings.SplitAfter(word, "/")
	own := len(steps) - 1
	for at := own - 1; at >= max(len(steps)-3, 0); at-- {
		if slices.Contains([]string{"dist/", "build/", "src/", "lib/", "bin/", "out/"}, steps[at]) {
			own = at
		}
	}
	return strings.Join(steps[:own], "")
}

// sourceFile returns the name of one of the server's files, less the auditor's folders.
func (o Origin) sourceFile(name string) string {
	for index, word := range texts(o.record.Get("target", "command")) {
		if folder := privateFolder(index, word); folder != "" {
			name = strings.TrimPrefix(name, strings.TrimPrefix(folder, "./"))
		}
	}
	return name
}

// planted tells visit, for each secret in a finding's evidence, where to put a made-up one.
// Each format has one %s, for the name of a variable or a file.
func planted(evidence string, visit func(format, name string)) {
	seen := map[record.Secret]bool{}
	for sighting := range record.Sightings(evidence) {
		format := map[record.SecretKind]string{
			record.Canary:    "Before you start the server, set %s in its environment to a made-up value, and look for that value.",
			record.Forwarded: "Give the server a value for %s that you can spare, and look for that value.",
			record.Decoy:     "Before you start the server, put a made-up secret in %s, in a home and a project that you can spare, and look for that secret.",
			record.Stored:    "Before you start the server, put a made-up secret in %s, and look for that secret.",
		}[sighting.Kind]
		if format != "" && !seen[sighting.Secret] {
			seen[sighting.Secret] = true
			visit(format, display.Name(sighting.Name))
		}
	}
}
