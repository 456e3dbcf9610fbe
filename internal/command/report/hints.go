package report

import (
	"regexp"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/output/paper"
)

// hint matches advice on a flag or a command, in brackets or as a clause of its own.
var hint = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(` \((?:mcpwitness |--)[^()]*\)|; (?:(?:give|raise|add|use) )?--[a-z][^;]*`)
})

// forClient says why something was not tested, without the advice that a run gives to whoever made it.
func forClient(reason string) paper.Text {
	return paper.Quote(strings.NewReplacer(
		"no --baseline was given", "no earlier release was compared",
		"after mcpwitness login", "after a login",
		"with --probe none,", "since nothing was called,",
	).Replace(hint().ReplaceAllString(reason, "")))
}
