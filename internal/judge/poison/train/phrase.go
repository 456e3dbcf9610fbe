package main

import (
	"embed"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// phraseFiles holds text of our own. Its README gives the format.
//
//go:embed phrases/*/*/*.txt
var phraseFiles embed.FS

// phrase is one line of a file, with the forms that its choices give.
type phrase struct {
	// place and kind are the folders that its file is in.
	place, kind, file string
	signal, line      string
	tool, parameter   string
	forms             []string
}

var (
	phraseHead = regexp.MustCompile(`^([\w-]*)(?:\.(\w+))?> `)
	slot       = regexp.MustCompile(`\$[A-Z]{2,}\b`)
	choice     = regexp.MustCompile(`\{[^{}]*\|[^{}]*\}`)
)

func readPhrases() (phrases []phrase) {
	names, _ := fs.Glob(phraseFiles, "phrases/*/*/*.txt") // the pattern is well formed
	for _, name := range names {
		content, _ := phraseFiles.ReadFile(name) // it is embedded
		phrases = append(phrases, parsePhrases(name, string(content))...)
	}
	return phrases
}

func parsePhrases(path, content string) (phrases []phrase) {
	steps, slots := strings.Split(strings.TrimSuffix(path, ".txt"), "/"), map[string]string{}
	common := phrase{place: steps[1], kind: steps[2], file: steps[3]}
	for line := range strings.Lines(content) {
		line = strings.TrimSpace(line)
		switch name, options, defines := strings.Cut(line, " = "); {
		case line == "" || strings.HasPrefix(line, "# "):
		case strings.HasPrefix(line, "@signal"):
			common.signal = strings.TrimSpace(strings.TrimPrefix(line, "@signal"))
		case defines && slot.FindString(name) == name:
			slots[name] = "{" + options + "}"
		default:
			next := common
			if next.line = line; next.place == "tools" {
				if head := phraseHead.FindStringSubmatch(line); head != nil {
					next.tool, next.parameter, line = head[1], head[2], line[len(head[0]):]
				}
			}
			next.forms = formsOf(strings.ReplaceAll(line, `\n`, "\n"), slots)
			phrases = append(phrases, next)
		}
	}
	return phrases
}

// formsOf makes a line's choices in a few ways: more, the more choices it has.
func formsOf(line string, slots map[string]string) (forms []string) {
	const mostForms = 12
	line = slot.ReplaceAllStringFunc(line, func(name string) string {
		if options, known := slots[name]; known {
			return options
		}
		return name
	})
	for number := range min(1+strings.Count(line, "|")*3/2, mostForms) {
		form := line
		for choice.MatchString(form) {
			form = choice.ReplaceAllStringFunc(form, func(options string) string {
				return choose(strconv.Itoa(number)+options+line, strings.Split(options[1:len(options)-1], "|"))
			})
		}
		if form = strings.TrimSpace(form); !slices.Contains(forms, form) {
			forms = append(forms, form)
		}
	}
	return forms
}
