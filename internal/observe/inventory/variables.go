package inventory

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// origin is where a reference's value comes from.
type origin int

const (
	fromEnv origin = iota
	fromInput
	fromFile
	// fromPlace is a folder or a separator that the client supplies.
	fromPlace
)

// reference is one use of a variable.
type reference struct {
	origin
	name        string
	fallback    string
	hasFallback bool
}

var referencePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{\{[^{}]*\}\}|\$\{[^{}]*\}|\{[\w-]+(:[^{}"]+)?\}|\$[A-Za-z_]\w*|%[A-Za-z_]\w{2,}%`)
})

var placeNames = []string{
	"workspaceFolder", "workspaceRoot", "workspacePath", "workspaceFolderBasename", "userHome", "pathSeparator", "/", "extensionPath", "__dirname",
	"CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_PROJECT_DIR", "HOME", "DESKTOP", "DOCUMENTS", "DOWNLOADS",
}

// parse reads a reference, if it is in a form that the server's client expands.
func (s *Server) parse(written string) (reference, bool) {
	body := strings.Trim(written, "${}% ")
	prefix, rest, prefixed := strings.Cut(body, ":")
	prefixed = prefixed && !strings.HasPrefix(rest, "-")
	form, found := "", reference{name: body}
	switch {
	case strings.HasPrefix(written, "${{"):
		form, found.name = "${{V}}", body[strings.Index(body, ".")+1:]
	case strings.HasPrefix(written, "${user_config."):
		return reference{origin: fromInput, name: strings.TrimPrefix(body, "user_config.")}, true
	case strings.HasPrefix(written, "${") && slices.Contains(placeNames, body):
		return reference{origin: fromPlace, name: body}, true
	case prefixed:
		opening, _, _ := strings.Cut(written, ":")
		form = opening + ":V}"
		found = reference{origin: map[string]origin{"input": fromInput, "file": fromFile}[prefix], name: rest}
	case strings.HasPrefix(written, "${"):
		form = "${V}"
	case written[0] == '{':
		form, found.origin = "{V}", fromInput
	case written[0] == '$':
		form = "$V"
	default:
		form = "%V%"
	}
	if found.origin == fromEnv {
		found.name, found.fallback, found.hasFallback = strings.Cut(found.name, ":-")
	}
	return found, slices.Contains(s.forms, form) && found.name != ""
}

// expand replaces each reference in a value. What it puts in is not read again.
func (s *Server) expand(value Value, replace func(reference) string) string {
	text := referencePattern().ReplaceAllStringFunc(value.Text, func(written string) string {
		if found, ok := s.parse(written); ok {
			return replace(found)
		}
		return written
	})
	if value.From != "" {
		text += replace(reference{name: value.From})
	}
	return text
}
