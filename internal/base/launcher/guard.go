package launcher

import (
	"slices"
	"strings"
)

// Guard is a command that starts mcpwitness's own proxy.
type Guard struct {
	// Lock is the value of --baseline, and Dir that of --cwd.
	Lock, Dir string
	// Command or URL is the server behind it, if the guard names one itself.
	Command []string
	URL     string
	// Extras are the values of --allow, which let through what the lock does not approve.
	Extras []string
	// Flags are all its flags as they were written, but for --baseline and the command.
	Flags []string
}

// GuardSwitches are the proxy's flags that take no value.
const GuardSwitches = "--allow-declared --block-prompts --block-resources --help --hide-blocked --no-login --no-sandbox --no-settings --offline --sandbox"

// ReadGuard reads a command as the proxy would, if it starts the proxy.
func ReadGuard(command []string) (guard Guard, found bool) {
	if len(command) < 2 || Name(command[0]) != "mcpwitness" || command[1] != "proxy" {
		return guard, false
	}
	var args []string
	for rest := command[2:]; len(rest) > 0; {
		if rest[0] == "--" {
			guard.Command = rest[1:]
			break
		}
		name, value, joined := strings.Cut(rest[0], "=")
		words := 1
		if !joined && len(rest) > 1 && !slices.Contains(strings.Fields(GuardSwitches), name) {
			value, words = rest[1], 2
		}
		switch name {
		case "--baseline":
			guard.Lock = value
		case "--command":
			guard.Command = []string{value}
		case "--arg":
			args = append(args, value)
		default:
			guard.Flags = append(guard.Flags, rest[:words]...)
		}
		switch rest = rest[words:]; name {
		case "--cwd":
			guard.Dir = value
		case "--url":
			guard.URL = value
		case "--allow":
			guard.Extras = append(guard.Extras, value)
		}
	}
	guard.Command = slices.Concat(guard.Command, args)
	return guard, true
}
