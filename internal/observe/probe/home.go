package probe

import (
	"context"
	"path"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/record"
)

// homeReach is a path that may lie anywhere in the home folder. Many servers allow that, so
// it is no escape, but the user's keys are there.
func homeReach() flaw {
	return flaw{kind: record.HomeReach, appliesTo: slot.isPath, send: (*target).probeHome}
}

func (t *target) probeHome(ctx context.Context, s slot, seen scouting) {
	if t.plan.Home == "" || t.proven(t.Pointer, s.pointer, record.AbsolutePath, record.DotDot) || seen.after.Networked && len(seen.after.Events) == 0 {
		return
	}
	place := path.Join(t.plan.Home, guestpath.ProbeMark+"-home")
	way := through(record.HomePath, place, place)
	way.escape = record.HomeReach
	(&pathWalk{target: t, slot: s, seen: seen, narrow: true}).follow(ctx, []route{way}, true)
	// Every other slot would be searched for the place, and a tool that walks the home folder would meet it.
	delete(t.fixtures.places, place)
	_ = t.subject.Hide(place) // the probe may have removed it
}
