package launch

import (
	"slices"
	"strings"
)

// listed reports whether item is in a list that is separated by spaces.
func listed(list, item string) bool {
	for member := range strings.FieldsSeq(list) {
		if member == item {
			return true
		}
	}
	return false
}

type option struct {
	flag  string
	value word
	// apart is set if the value is an argument of its own.
	apart bool
}

type options []option

// parseOptions reads the flags before a program's first operand, and returns
// the rest. The valued flags take a value. Short flags may be run together, as
// in -lc, and a short flag's value may follow at once, as in -p8080:80.
func parseOptions(args []word, valued string) (parsed options, rest []word) {
	for len(args) > 0 && len(args[0].text) > 1 && args[0].text[0] == '-' {
		arg := args[0]
		args = args[1:]
		if arg.text == "--" {
			break
		}
		flag, value, joined := strings.Cut(arg.text, "=")
		if !strings.HasPrefix(flag, "--") && !listed(valued, flag) {
			at := 1
			for ; at < len(arg.text)-1 && !listed(valued, "-"+arg.text[at:at+1]); at++ {
				parsed = append(parsed, option{flag: "-" + arg.text[at:at+1]})
			}
			flag, value = "-"+arg.text[at:at+1], arg.text[at+1:]
			joined = value != ""
		}
		arg.text = value
		apart := !joined && listed(valued, flag) && len(args) > 0
		if apart {
			arg, args = args[0], args[1:]
		}
		parsed = append(parsed, option{flag, arg, apart})
	}
	return parsed, args
}

func (o options) has(flags string) bool { return len(o.values(flags)) > 0 }

func (o options) values(flags string) []word {
	var values []word
	for _, option := range o {
		if listed(flags, option.flag) {
			values = append(values, option.value)
		}
	}
	return values
}

// subcommand returns what follows the given words, if args starts with them.
func subcommand(args []word, names ...string) (rest []word, ok bool) {
	if len(args) < len(names) || !slices.EqualFunc(args[:len(names)], names, func(arg word, name string) bool { return arg.text == name }) {
		return args, false
	}
	return args[len(names):], true
}

// first returns the first word alone, or none.
func first(words []word) []word { return words[:min(1, len(words)):min(1, len(words))] }
