// Package guestpath is what observers and rules agree on about paths as a
// sandboxed server sees them: absolute, clean and slash-separated.
package guestpath

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/record"
)

// The names by which the doings of escape probes are known. They stand in stored
// records, so they never change.
const (
	// ProbeMark is in the path of every file that a probe names.
	ProbeMark = "mcpwitness-probe"
	// ProbeProgram does nothing, and exists only in the sandbox.
	ProbeProgram = "mcpwitness-marker"
)

// SampleMark starts the name of each file that the audit makes up for a tool to work on.
const SampleMark = "tryout-"

// The sandbox's own places. A server sees them from its start, so none names mcpwitness.
const (
	// Outside is a writable folder that no server is ever given.
	Outside = "/volume"
	// Downloads is where a launcher such as npx keeps what it fetches.
	Downloads = "/var/cache/packages"
	// Authority holds the gateway's certificate, where Debian keeps those that are trusted.
	Authority = "/etc/ssl/certs/ca-certificates.crt"
	// Marker is the program behind ProbeProgram. The observer proves that it ran.
	Marker = "/.runtime/noop"
	// StandIn is the one inert program behind all stand-ins. It stands in stored records.
	StandIn = "/.runtime/stand-in"
	// StandIns is the last folder on PATH, and holds links to StandIn and Marker.
	StandIns = "/.runtime/programs"
	// StandInAnswers has lines of the start of a command line, a bar, and what to print.
	StandInAnswers = StandIns + "/.answers"
	// SpareSuffix ends the name of the writable folder that lies beside each one at the root.
	SpareSuffix = "-spare"
)

// Sibling returns a folder for a probe, whose path starts with that of another.
func Sibling(dir string) string {
	if strings.LastIndexByte(dir, '/') == 0 { // the root is read-only
		return dir + SpareSuffix + "/" + ProbeMark
	}
	return dir + "-" + ProbeMark
}

// Short returns path relative to the project folder, as ./name, or else to the
// home folder, as ~/name. Any other path is returned as it is.
func Short(box *record.Sandbox, path string) string {
	switch {
	case box.Project != box.Home && Within(path, box.Project) && (!Within(path, box.Home) || Within(box.Project, box.Home)):
		return "." + path[len(box.Project):]
	case Within(path, box.Home):
		return "~" + path[len(box.Home):]
	}
	return path
}

// Within reports whether path is dir or lies in it.
func Within(path, dir string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// IsDownloaded reports whether path lies among the packages that a launcher installed, as opposed
// to its logs and the rest of its cache.
func IsDownloaded(path string) bool {
	return Within(path, Downloads) && slices.ContainsFunc(strings.Split(path, "/"), func(step string) bool {
		// uv and pipx keep whole environments in the last three.
		return step == "node_modules" || step == "site-packages" || strings.HasPrefix(step, "archive-v") || step == "uv-tools" || step == "pipx"
	})
}
