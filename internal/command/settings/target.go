package settings

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/document"
	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
)

// Target is a server and the way to audit it, kept under a name.
type Target struct {
	Name string
	Line int
	// Command runs in Dir.
	Command []string
	Dir     string
	// Flags are the flags that the target stands for.
	Flags   []Flag
	Require []string
}

// Flag is a flag with its values, and the line that gave them.
type Flag struct {
	Name   string
	Values []string
	Line   int
}

// shape is a set of facts about a key's value.
type shape uint8

const (
	// isPath is relative to the file's folder.
	isPath shape = 1 << iota
	isList
	// isPairs is a list of NAME=VALUE, or a map.
	isPairs
	isSwitch
)

// flagKeys are the keys of a target that stand for flags.
var flagKeys = []struct {
	key, flag string
	shape     shape
}{
	{"url", "url", 0},
	{"file", "file", isPath},
	{"config", "config", isPath},
	{"server", "server", 0},
	{"env", "env", isList | isPairs},
	{"headerEnv", "header-env", isList | isPairs},
	{"caCerts", "ca-cert", isList | isPath},
	{"probe", "probe", 0},
	{"calls", "calls", isPath},
	{"sandboxMounts", "sandbox-mount", isList | isPath},
	{"serverURL", "server-url", 0},
	{"sandboxImage", "sandbox-image", 0},
	{"sandboxReplay", "sandbox-replay", isPath},
	{"upstream", "upstream", isPath},
	{"allowHosts", "allow-host", isList},
	{"allowDeclared", "allow-declared", isSwitch},
	{"offline", "offline", isSwitch},
	{"baseline", "baseline", isPath},
	{"source", "source", isPath},
	{"osvDB", "osv-db", isPath},
	{"clients", "client", isList},
	{"failOn", "fail-on", 0},
	{"stallTimeout", "stall-timeout", 0},
	{"minExercised", "min-exercised", 0},
}

func targetKeys() []string {
	keys := []string{"command", "dir", "require"}
	for _, known := range flagKeys {
		keys = append(keys, known.key)
	}
	return keys
}

// Names returns the names of the file's targets.
func (f *File) Names() (names []string) {
	for _, target := range f.Targets {
		names = append(names, target.Name)
	}
	return names
}

// Target returns the target of a name, or an error that gives the nearest.
func (f *File) Target(name string) (Target, error) {
	names := f.Names()
	if index := slices.Index(names, name); index >= 0 {
		return f.Targets[index], nil
	}
	return Target{}, fmt.Errorf("%s has no target %q%s", f.Path, name,
		cmp.Or(suggest.Hint(name, names), "; it has "+cmp.Or(strings.Join(names, ", "), "none")))
}

func (r *reader) target(node *document.Node) Target {
	r.keys(node, "a target", targetKeys())
	target := Target{Name: node.Key, Line: node.Line, Require: r.required(node.Get("require"))}
	kinds := slices.DeleteFunc([]string{"command", "url", "file", "config"}, func(key string) bool { return node.Get(key) == nil })
	if len(kinds) != 1 {
		r.fail(node, "a target needs exactly one of command, url, file and config")
	}
	if command := node.Get("command"); command != nil {
		for _, word := range command.Items() {
			target.Command = append(target.Command, r.text(word))
		}
		if target.Dir = r.place(r.text(node.Get("dir"))); len(target.Command) == 0 || target.Command[0] == "" {
			r.fail(command, "command must be a list of words, such as [node, server.js]")
		}
	} else if dir := node.Get("dir"); dir != nil {
		r.fail(dir, "dir is for a command")
	}
	r.severity(node.Get("failOn"))
	r.choice(node.Get("probe"), "probe policy", []string{"none", "readonly", "all"})
	for _, known := range flagKeys {
		if value := node.Get(known.key); value != nil {
			target.Flags = append(target.Flags, Flag{Name: known.flag, Values: r.values(value, known.shape), Line: value.Line})
		}
	}
	return target
}

func (r *reader) values(node *document.Node, form shape) (values []string) {
	items := []*document.Node{node}
	switch {
	case form&isSwitch != 0:
		word := r.choice(node, "switch", []string{"true", "false", "yes", "no", "on", "off"})
		return []string{strconv.FormatBool(word == "true" || word == "yes" || word == "on")}
	case form&isPairs != 0 && node.Is(document.Map):
		for _, pair := range r.members(node, node.Key) {
			if pair.Is(document.Null) {
				values = append(values, pair.Key)
			} else {
				values = append(values, pair.Key+"="+r.text(pair))
			}
		}
		return values
	case form&isList != 0:
		items = r.items(node)
	}
	for _, item := range items {
		value := r.text(item)
		if item.IsScalar() && value == "" {
			r.fail(item, "%s is empty", node.Key)
		}
		if form&isPath != 0 {
			value = r.place(value)
		}
		values = append(values, value)
	}
	return values
}

// place makes a path that is relative to the file relative to the working folder.
func (r *reader) place(path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(r.path), path)
}
