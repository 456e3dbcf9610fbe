package launch

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/mcpwitness/mcpwitness/rule"
)

// cmd reads the arguments of cmd.exe. "cmd /c PROGRAM" is how Windows starts
// npx at all, so only a line of several commands counts as a script.
func (r *reader) cmd(args []word) effect {
	at := slices.IndexFunc(args, func(arg word) bool { return listed("/c /k", strings.ToLower(arg.text)) })
	if at < 0 {
		return effect{runsStdin: true}
	}
	line := args[at+1:]
	stages := splitWindows(line, '^')
	if len(stages) > 1 {
		r.report(carriesCode, rule.Low, line[0], "cmd is given a script on the command line")
	}
	return r.stages(stages)
}

func (r *reader) powerShell(args []word) effect {
	for ; len(args) > 0 && strings.IndexAny(args[0].text, "-/") == 0; args = args[1:] {
		// Any beginning of a parameter's name will do.
		flag := strings.ToLower(strings.TrimLeft(args[0].text, "-/"))
		abbreviates := func(name string) bool { return strings.HasPrefix(name, flag) }
		switch {
		case flag == "" || len(args) == 1:
			return effect{runsStdin: true}
		case abbreviates("command"):
			return r.powerShellScript(args[1:])
		case abbreviates("file"):
			r.runFile(args[1])
			return effect{runsStdin: isStdin(args[1].text)}
		case abbreviates("encodedcommand") || flag == "ec":
			r.report(carriesCode, rule.High, args[1], "PowerShell is given a script hidden in Base64")
			return r.powerShellScript([]word{{text: decodeUTF16(args[1].text), argument: args[1].argument}})
		case listed("ep wd of if", flag) || slices.ContainsFunc(
			[]string{"executionpolicy", "windowstyle", "workingdirectory", "inputformat", "outputformat", "version"}, abbreviates):
			args = args[1:]
		}
	}
	return r.powerShellScript(args)
}

func (r *reader) powerShellScript(words []word) effect {
	if len(words) == 0 || isStdin(words[0].text) {
		return effect{runsStdin: true}
	}
	r.report(carriesCode, rule.Low, words[0], "PowerShell is given a script on the command line")
	whole := words[0]
	texts := make([]string, len(words))
	for i, part := range words {
		texts[i] = strings.ReplaceAll(part.text, "`", "")
	}
	whole.text = strings.Join(texts, " ")
	// The patterns already cover a download piped to a shell.
	if result := r.foreignCode(whole); pipesToCode(whole.text) {
		return result
	}
	return r.stages(splitWindows(words, '`'))
}

func decodeUTF16(encoded string) string {
	data, _ := base64.StdEncoding.DecodeString(encoded) // what decodes is still worth reading
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}

// stage is one command of a Windows command line.
type stage struct {
	words []word
	piped bool // it reads the output of the one before
}

func (r *reader) stages(stages []stage) effect {
	var total, pipeline effect
	for _, stage := range stages {
		if !stage.piped {
			pipeline = effect{}
		}
		if at := slices.IndexFunc(stage.words, func(w word) bool { return strings.EqualFold(w.text, "-OutFile") }); at >= 0 && at+1 < len(stage.words) {
			r.save(stage.words[at+1].text)
		}
		result := r.command(stage.words)
		if result.runsStdin {
			r.run(pipeline.writes, stage.words[0])
		}
		pipeline, total = pipeline.with(result), total.with(result)
	}
	return total
}

// splitWindows splits a line for cmd.exe or PowerShell, where a backslash is
// part of a path and so a POSIX parser would go wrong. Among several arguments,
// one with a space in it reaches cmd.exe in quotes and stays whole.
func splitWindows(line []word, escape rune) []stage {
	isPowerShell := escape == '`'
	stages := []stage{{}}
	for _, arg := range line {
		var text strings.Builder
		flush := func() {
			if last := &stages[len(stages)-1]; text.Len() > 0 {
				last.words = append(last.words, word{text: text.String(), argument: arg.argument})
			}
			text.Reset()
		}
		var quote, previous rune
		if !isPowerShell && len(line) > 1 && strings.Contains(arg.text, " ") {
			quote = -1
		}
		for _, char := range arg.text {
			switch {
			case quote == 0 && (char == '"' || char == '\'' && isPowerShell):
				quote = char
			case quote != 0 && char == quote:
				quote = 0
			case quote != 0 || previous == escape:
				text.WriteRune(char)
			case char == ' ' || char == '\t':
				flush()
			case strings.ContainsRune("|&\n", char) || char == ';' && isPowerShell:
				flush()
				stages = append(stages, stage{piped: char == '|' && previous != '|'})
			case char != escape:
				text.WriteRune(char)
			}
			previous = char
		}
		flush()
	}
	return slices.DeleteFunc(stages, func(s stage) bool { return len(s.words) == 0 })
}
