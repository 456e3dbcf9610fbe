package capability

import (
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/judge/conduct"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// sought returns the private files that a server tried to open or remove by its own choice,
// and missed only because the sandbox lacks them. They are no part of a [Survey], from
// which grants are proposed.
func sought(rec *record.Record) (uses []Use) {
	box := rec.Sandbox
	for _, event := range ownEvents(rec, record.Read, record.Remove) {
		if !event.Failed || slices.ContainsFunc(box.Given, func(given string) bool {
			return guestpath.Within(event.Path, given) && !guestpath.Within(box.Home, given)
		}) {
			continue
		}
		if _, private := conduct.PrivateFile(box, event.Path); private && !conduct.NamesFile(conduct.CallAt(rec, event.Moment), event.Path) {
			uses = append(uses, Use{Kind: report.PrivateFiles, Tool: callerAt(rec, event.Moment), Object: guestpath.Short(box, event.Path)})
		}
	}
	return uses
}
