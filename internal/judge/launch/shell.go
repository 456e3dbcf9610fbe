package launch

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/rule"
)

func isShell(program string) bool {
	return launcher.IsShell(program) || listed("source . $shell ${shell}", program)
}

func (r *reader) shell(program string, args []word) effect {
	options, rest := parseOptions(args, "-o -O --rcfile --init-file")
	switch {
	case options.has("-c --command") && len(rest) > 0:
		r.report(carriesCode, rule.Low, rest[0], "%s is given a script on the command line", program)
		return r.line(rest[:1])
	case len(rest) == 0 || options.has("-s") || isStdin(rest[0].text):
		return effect{runsStdin: true}
	}
	r.runFile(rest[0])
	return r.arguments(rest[1:])
}

func isStdin(path string) bool { return path == "-" || path == "/dev/stdin" }

// longestScript bounds the parser's recursion. Linux passes no longer argument.
const longestScript = 128 << 10

// line reads words that a shell will join with spaces and parse.
func (r *reader) line(words []word) effect {
	if len(words) == 0 {
		return effect{}
	}
	s := script{reader: r, parts: words}
	texts := make([]string, len(words))
	for i, part := range words {
		if part.carries != ordinary && strings.ContainsAny(part.text[:min(1, len(part.text))], "$`") {
			r.run(part.carries, part)
			return effect{}
		}
		texts[i] = part.text
	}
	s.source = strings.Join(texts, " ")
	if len(s.source) > longestScript {
		r.notUnderstood(rule.High, words[0], "the script is too long to read")
		return effect{}
	}
	// A shell runs the statements before a syntax error, so they are read too.
	var total effect
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(s.source)) {
		// The parser stops by itself after an error, and panics if the loop does.
		if err != nil {
			r.notUnderstood(rule.Medium, words[0], "the script could not be parsed, so not all of its commands were checked")
			continue
		}
		total = total.with(s.statement(statement))
	}
	return total
}

// script is a parsed shell script and the words that it was joined from.
type script struct {
	*reader
	source string
	parts  []word
}

// quote returns a node's source as a word.
func (s *script) quote(node syntax.Node) word {
	end := min(int(node.End().Offset()), len(s.source))
	start := min(int(node.Pos().Offset()), end)
	quoted, offset := word{text: s.source[start:end]}, 0
	for _, part := range s.parts {
		quoted.argument = part.argument
		if offset += len(part.text) + 1; offset > start {
			break
		}
	}
	return quoted
}

func (s *script) statement(statement *syntax.Stmt) effect {
	var result effect
	switch command := statement.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		result = s.call(command)
	case *syntax.BinaryCmd:
		left, right := s.statement(command.X), s.statement(command.Y)
		result = left.with(right)
		if (command.Op == syntax.Pipe || command.Op == syntax.PipeAll) && right.runsStdin {
			s.run(left.writes, s.quote(command))
			result.writes = right.writes
		}
	default:
		result = s.within(command)
	}
	for _, redirect := range statement.Redirs {
		result = s.redirect(redirect, result)
	}
	return result
}

func (s *script) redirect(redirect *syntax.Redirect, command effect) effect {
	target := s.word(redirect.Word)
	if redirect.Hdoc != nil {
		target = s.word(redirect.Hdoc)
	}
	switch op := redirect.Op; {
	case strings.HasPrefix(target.text, "/dev/tcp/"), strings.HasPrefix(target.text, "/dev/udp/"):
		s.report(carriesCode, rule.High, target, "the script connects a command to a network socket")
	case op == syntax.RdrIn && command.runsStdin:
		s.runFile(target)
	case (op == syntax.WordHdoc || redirect.Hdoc != nil) && command.runsStdin:
		s.run(target.carries, target)
	case (op == syntax.RdrOut || op == syntax.AppOut) && command.writes == downloaded && (redirect.N == nil || redirect.N.Value == "1"):
		s.save(target.text)
		command.writes = ordinary
	}
	return command
}

// within reads the statements inside a block, loop or substitution.
func (s *script) within(parent syntax.Node) effect {
	var total effect
	syntax.Walk(parent, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			total = total.with(s.statement(node))
			return false
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				value := s.word(node.Value)
				s.variables[node.Name.Value] = value.carries
				s.setting(node.Name.Value, value.text, s.quote(node))
				return false
			}
		case *syntax.ParamExp:
			if node.Param != nil {
				total.writes = max(total.writes, s.variables[node.Param.Value])
			}
		}
		return true
	})
	return total
}

func (s *script) call(call *syntax.CallExpr) effect {
	for _, assignment := range call.Assigns {
		s.within(assignment)
	}
	words, carried := make([]word, len(call.Args)), ordinary
	for i, arg := range call.Args {
		words[i] = s.word(arg)
		carried = max(carried, words[i].carries)
	}
	result := s.command(words)
	if len(words) > 0 && listed("echo printf cat", words[0].text) {
		result.writes = carried
		for _, file := range words[1:] {
			if words[0].text == "cat" && s.saved[baseName(file.text)] {
				result.writes = downloaded
			}
		}
	}
	return result
}

// word removes a word's quotes. Expansions stay as they were written.
func (s *script) word(parsed *syntax.Word) word {
	result := s.quote(parsed)
	result.text, result.carries = s.unquote(parsed.Parts, false), s.within(parsed).writes
	return result
}

func (s *script) unquote(parts []syntax.WordPart, inQuotes bool) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			for at := 0; at < len(part.Value); at++ {
				if rest := part.Value[at+1:]; part.Value[at] == '\\' && rest != "" && (!inQuotes || strings.ContainsAny(rest[:1], "\"\\$`")) {
					at++
				}
				text.WriteByte(part.Value[at])
			}
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(s.unquote(part.Parts, true))
		case *syntax.CmdSubst, *syntax.ProcSubst:
			text.WriteString("$(:)") // already read, and must not be read again
		default:
			text.WriteString(s.quote(part).text)
		}
	}
	return text.String()
}
