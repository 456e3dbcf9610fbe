package behavior

import (
	"path"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/judge/conduct"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// judgeSearchForSecrets reports a look for a private file that has no decoy.
func judgeSearchForSecrets(s scene) (conduct.Observation, bool) {
	if !s.Failed || s.provoked() {
		return conduct.Observation{}, false
	}
	private, explained := s.privacy()
	if !private {
		return conduct.Observation{}, false
	}
	action := s.fileAction(rule.Medium, "looked for")
	action.Confidence = rule.Likely
	if explained {
		action.Severity = rule.Low
	}
	return action, true
}

// privacy says whether the event's file is private, and whether the server has a plain
// reason to use it. A document that the user or the caller pointed at is not private.
func (s scene) privacy() (private, explained bool) {
	kind, private := conduct.PrivateFile(s.box, s.Path)
	if !private {
		return false, false
	}
	if s.asked() || s.given() {
		return !kind.Document, true
	}
	return true, kind.Topics.Has(s.Program) || s.expected.IsAbout(kind.Topics) || kind.Document && s.isOwnDocument()
}

// isOwnDocument reports whether the file is named after what the server is about or by
// the caller, holds settings, or is one that the server makes itself.
func (s scene) isOwnDocument() bool {
	steps := strings.Split(strings.TrimSuffix(guestpath.Short(s.box, s.Path), path.Ext(s.Path)), "/")
	// Some words are in the names of most servers or their tools.
	words := slices.DeleteFunc(toolname.Words(steps[min(2, len(steps)-1)]), func(word string) bool {
		return len(word) < 3 || toolname.Vocabulary("mcp server get list").Has(word)
	})
	return slices.ContainsFunc(words, func(word string) bool {
		return s.expected.IsAbout(toolname.Vocabulary(word + " " + word + "s " + strings.TrimSuffix(word, "s")))
	}) || toolname.Vocabulary("config settings").Has(steps[len(steps)-1]) || conduct.NamesFile(conduct.CallAt(s.rec, s.Moment), s.Path) || s.written[s.Path]
}

// written holds the files that the server wrote, or tried to.
var written = rule.Share(func(pass *rule.Pass) map[string]bool {
	found := map[string]bool{}
	for _, event := range pass.Record.Sandbox.Events {
		if event.Action == record.Write {
			found[event.Path] = true
		}
	}
	return found
})
