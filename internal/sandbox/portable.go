package sandbox

import (
	"errors"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
)

// system is the host's operating system, as runtime.GOOS names it. What is decided here for
// macOS and Windows touches nothing, so that it can be tested on any system.
type system string

const (
	linux, macOS, windows system = "linux", "darwin", "windows"

	hostSystem = system(runtime.GOOS)
)

// guest returns the sandbox's name for a path of the host's. They differ only on Windows,
// where C:\x becomes /c/x and \\server\share\x becomes /server/share/x.
func (s system) guest(path string) string {
	if s != windows {
		return path
	}
	path = strings.ReplaceAll(path, `\`, "/")
	if rest, extended := strings.CutPrefix(path, "//?/"); extended {
		path = strings.Replace(rest, "UNC/", "//", 1)
	}
	switch {
	case hasDrive(path):
		return strings.TrimSuffix("/"+strings.ToLower(path[:1])+path[2:], "/")
	case strings.HasPrefix(path, "//"):
		return path[1:]
	}
	return path
}

func hasDrive(path string) bool {
	return len(path) > 2 && 'a' <= path[0]|0x20 && path[0]|0x20 <= 'z' && path[1] == ':' && (path[2] == '/' || path[2] == '\\')
}

// variables returns an environment in which each value that is one absolute path has the sandbox's name for it.
func (s system) variables(env []string) []string {
	env = slices.Clone(env)
	for index, variable := range env {
		if name, value, _ := strings.Cut(variable, "="); hasDrive(value) && !strings.Contains(value, ";") {
			env[index] = name + "=" + s.guest(value)
		}
	}
	return env
}

// image returns the image for a program, or "" if the host's own programs can run in the sandbox.
func (s system) image(program string) string {
	switch ecosystem := launcher.Of(program).Ecosystem; {
	case s == linux:
		return ""
	case ecosystem == launcher.Python:
		return "ghcr.io/astral-sh/uv:python3.13-bookworm-slim"
	case ecosystem == launcher.Go:
		return "docker.io/library/golang:1"
	}
	return "docker.io/library/node:22-slim"
}

// canMount reports whether every engine shares a file with its virtual machine. On macOS,
// Docker Desktop leaves out /usr/local and /opt, and Colima all but the home folder.
func (s system) canMount(path, home string) bool { return s != macOS || guestpath.Within(path, home) }

var (
	errCmdScript = errors.New("cmd is given a script, which cannot run in the sandbox's Linux; give the server's own command, or use --no-sandbox")

	cmdWord     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:"[^"]*"|[^\s"])+`) })
	cmdVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[A-Za-z_]\w{2,}%`) })
)

// command returns what a Linux image is to run for a command line of the host's. Windows needs
// cmd /c to start npx, and calls Python py.
func (s system) command(line []string) ([]string, error) {
	if s != windows {
		return line, nil
	}
	if launcher.Name(line[0]) == "cmd" {
		at := slices.IndexFunc(line, func(word string) bool { return strings.EqualFold(word, "/c") })
		if at < 0 {
			return nil, errCmdScript
		}
		words, whole := line[at+1:], len(line) == at+2
		if whole {
			words = cmdWord().FindAllString(words[0], -1)
		}
		line = nil
		for _, word := range words {
			// Windows quotes an argument that has a space, which hides an operator from cmd.
			quoted := strings.Contains(word, " ") || whole && strings.Contains(word, `"`)
			if !quoted && strings.ContainsAny(word, "&|<>^") || cmdVariable().MatchString(word) {
				return nil, errCmdScript
			}
			if whole {
				word = strings.ReplaceAll(word, `"`, "")
			}
			line = append(line, word)
		}
		if len(line) == 0 {
			return nil, errCmdScript
		}
	}
	if launcher.Name(line[0]) == "py" {
		rest := line[1:]
		if len(rest) > 0 && strings.HasPrefix(rest[0], "-3") {
			rest = rest[1:]
		}
		line = append([]string{"python3"}, rest...)
	}
	return line, nil
}
