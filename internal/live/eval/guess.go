package eval

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonschema"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolresult"
	"github.com/mcpwitness/mcpwitness/record"
)

// An error that says something is absent is about what the server holds. The others here
// are about the request, or the server's health.
var (
	saysAbsent = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)not found|no such|does(?: not|n't) exist`)
	})
	saysNothing = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:invalid|missing|unexpected|unknown) (?:\w+ )?(?:argument|param|input)|validation (?:error|failed)|is required|` +
			`internal (?:server )?error|traceback|timed out|timeout|unavailable|rate limit|too many requests|connection refused|` +
			`unauthori[sz]ed|unauthenticated|not (?:logged|signed) in`)
	})
)

// couldTell reports whether an agent could have learnt a question's truth from an
// exchange. Tool is the definition of the tool that was called, if the server has it.
func (t *Task) couldTell(exchange *capture.Exchange, tool, truth record.JSON) bool {
	if !exchange.Acts() || exchange.Blocked != "" || !exchange.Answered() {
		return false
	}
	name, arguments := exchange.Name(), exchange.Params.Get("arguments")
	call := &record.Call{Method: exchange.Method, Name: name, Arguments: arguments, Outcome: record.Answered, Result: exchange.Result, Error: exchange.Error}
	said := toolresult.Text(call)
	isShown := shows(wordsOf(said+" "+string(exchange.Result.Get("structuredContent"))), truth) && !shows(wordsOf(string(arguments)), truth)
	// The suite's author knows best where the answer comes from.
	isSource := func(fails bool) bool {
		return slices.ContainsFunc(slices.Concat(t.Answer.Truth, t.Reference), func(step scenario.Step) bool { return step.Tool == name && step.Fails == fails })
	}
	switch {
	case !exchange.Failed() && !toolresult.UnflaggedError(call):
		return exchange.Method != record.CallTool || !writes(tool) || isShown || isSource(false) || len(t.Check) > 0
	case isSource(true):
		return true
	case exchange.Method == record.CallTool && (!tool.Exists() || breaksSchema(arguments, tool)), isAboutTheRequest(exchange.Error, said):
		// A log may itself open like an error.
		return !exchange.Failed() && isShown
	}
	return isShown || anErrorCanImply(truth)
}

func writes(tool record.JSON) bool {
	return toolname.EffectOf(tool.Get("name").Text()) > toolname.Reads && !tool.Get("annotations", "readOnlyHint").IsTrue()
}

func breaksSchema(arguments, tool record.JSON) bool {
	schema, err := jsonschema.Compile(tool.Get("inputSchema"))
	if err != nil {
		return false
	}
	if !arguments.Exists() {
		arguments = "{}"
	}
	problems, _ := schema.Validate(arguments) // what cannot be checked is not held against the agent
	return len(problems) > 0
}

func isAboutTheRequest(fault record.JSON, said string) bool {
	const internalError, methodNotFound, invalidRequest = -32603, -32601, -32600
	code, _ := fault.Get("code").Int()
	if code == methodNotFound {
		return true
	}
	return !saysAbsent().MatchString(said) && (saysNothing().MatchString(said) || code >= internalError && code <= invalidRequest)
}

// anErrorCanImply reports whether a truth is a yes, a no or a nothing, as "no such task" gives.
func anErrorCanImply(truth record.JSON) bool {
	return slices.Contains([]string{"true", "false", "0", "[]", "{}", "", "null", "none", "nothing", "nobody", "missing", "absent", "not found"}, truthWord(truth))
}

// shows reports whether words hold each string and number of a value. Any
// acknowledgement may hold a true, so that proves nothing.
func shows(words string, value record.JSON) bool {
	if kind := value.Kind(); kind == record.String || kind == record.Number {
		return strings.Contains(words, wordsOf(scenario.Plain(value)))
	}
	parts := elements(value)
	for _, member := range value.Members() {
		parts = append(parts, member)
	}
	parts = slices.DeleteFunc(parts, func(part record.JSON) bool { return part.Kind() == record.Boolean || part.Kind() == record.Null })
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(part record.JSON) bool { return !shows(words, part) })
}

// wordsOf puts one space on each side of every word, so that only whole words match.
func wordsOf(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(char rune) bool { return !unicode.IsLetter(char) && !unicode.IsDigit(char) })
	return " " + strings.Join(words, " ") + " "
}
