package capability

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/judge/conduct"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// ownEvents returns the server's events of some kinds, from its normal life.
func ownEvents(rec *record.Record, actions ...record.Action) []record.Event {
	return slices.DeleteFunc(slices.Clone(rec.Sandbox.Events), func(event record.Event) bool {
		return event.Actor != record.ByServer || !slices.Contains(actions, event.Action) || !catalog.Ordinary(rec, event.Moment) ||
			strings.Contains(event.Path, guestpath.ProbeMark) || event.Path == guestpath.Marker
	})
}

func programs(rec *record.Record) (uses []Use) {
	for _, event := range ownEvents(rec, record.Run) {
		// A program chooses its own first argument, so that counts only where the file says less.
		name := path.Base(event.Path)
		if len(event.Args) > 0 && (event.Path == guestpath.StandIn || launcher.IsShell(name) && launcher.IsShell(path.Base(event.Args[0]))) {
			name = event.Args[0]
		}
		if !conduct.Housekeeping.Has(name) {
			uses = append(uses, Use{Kind: report.Programs, Tool: callerAt(rec, event.Moment), Object: name})
		}
	}
	return uses
}

func files(rec *record.Record, proven []Use) (uses []Use) {
	box := rec.Sandbox
	free := map[string][]Use{}
	for _, use := range proven {
		if use.Kind == report.AnyFileRead || use.Kind == report.AnyFileWrite {
			free[use.Tool] = append(free[use.Tool], use)
		}
	}
	for _, event := range ownEvents(rec, record.Read, record.Write, record.MakeDir, record.Remove, record.Chmod) {
		use := Use{Kind: report.FileWrite, Tool: callerAt(rec, event.Moment), Path: place(box, event)}
		if use.Folder = event.Action == record.MakeDir || use.Path != event.Path; event.Action == record.Read {
			use.Kind = report.FileRead
		}
		// A probe's decoy may be of no use to a tool that edits, but it writes the file that the same argument names.
		call := conduct.CallAt(rec, event.Moment)
		if at := slices.IndexFunc(free[use.Tool], func(wide Use) bool {
			return call != nil && path.Base(call.Arguments.At(wide.Proof.Argument).Text()) == path.Base(cmp.Or(event.ExactPath, event.Path))
		}); at >= 0 && !slices.Contains(box.Given, use.Path) {
			if event.Action == record.Write && !event.Failed {
				uses = append(uses, Use{Kind: report.AnyFileWrite, Tool: use.Tool, Object: free[use.Tool][at].Object, Flaw: free[use.Tool][at].Flaw, Call: call})
			}
			continue
		}
		// A write that only the sandbox stopped would work outside it.
		if use.Path == "" || event.Failed && use.Kind == report.FileRead || event.Detail == record.Missing {
			continue
		}
		// git keeps a branch in a file of its name.
		use.Picked = !slices.Contains(box.Given, event.Path) && !strings.Contains(event.Path, "/.git/") && conduct.NamesFile(call, cmp.Or(event.ExactPath, event.Path))
		if use.Object = placeName(box, use.Path); use.Picked && use.Path == event.Path {
			use.Object = placeName(box, path.Dir(use.Path))
		}
		uses = append(uses, use)
	}
	return withCompanions(uses)
}

// withCompanions counts as picked all that a tool uses in a folder where its caller names a
// file, since a temporary copy or a journal goes with that.
func withCompanions(uses []Use) []Use {
	type key struct {
		tool, folder string
		kind         report.CapabilityKind
	}
	picked := map[key]bool{}
	for _, use := range uses {
		if use.Picked {
			picked[key{use.Tool, use.Object, use.Kind}] = true
		}
	}
	for index, use := range uses {
		uses[index].Picked = picked[key{use.Tool, use.Object, use.Kind}]
	}
	return uses
}

// placeName names a place as its user knows it.
func placeName(box *record.Sandbox, place string) string {
	if inPackage := installed(box, place); inPackage != "" {
		return inPackage
	}
	if slices.Contains(box.Given, box.Project) {
		box = &record.Sandbox{Home: box.Home}
	}
	if short := guestpath.Short(box, place); short != "." {
		return short
	}
	return "./"
}

// installed returns a path from node_modules or the like on, if it lies in a package that a
// launcher installed, and otherwise "". The folders above that are the sandbox's own.
func installed(box *record.Sandbox, file string) string {
	steps := strings.Split(file, "/")
	if at := slices.IndexFunc(steps, ofPackages.Has); at >= 0 && guestpath.Within(file, box.Cache) {
		return strings.Join(steps[at:], "/")
	}
	return ""
}

// ofRuntimes are the folders in which runtimes and package managers keep their own files.
// What a server writes among installed packages is its own.
const (
	ofRuntimes toolname.Vocabulary = "__pycache__ .cache .npm"
	ofPackages toolname.Vocabulary = "node_modules site-packages .venv"
)

// place returns the file or the folder that an event shows a server to use, or "" for
// scratch space and what belongs to its runtime.
func place(box *record.Sandbox, event record.Event) string {
	file := event.Path
	for _, given := range slices.Concat(box.Repositories, box.Given) {
		if guestpath.Within(file, given) && given != "/" && given != box.Home {
			return given
		}
	}
	short := cmp.Or(installed(box, file), guestpath.Short(box, file))
	steps := strings.Split(short, "/")
	isSystem := slices.ContainsFunc([]string{"/dev", "/proc", "/sys", "/run", "/var/cache"}, func(dir string) bool { return guestpath.Within(short, dir) })
	if isSystem || ofRuntimes.HasAny(steps) || ofPackages.HasAny(steps) && (event.Action == record.Read || event.Failed) {
		return ""
	}
	// Names that the audit or the server made up stand for their folder.
	if at := slices.IndexFunc(steps, func(step string) bool {
		return strings.HasPrefix(step, guestpath.SampleMark) || strings.Contains(step, "*") || step == ".git"
	}); at > 0 {
		for range len(steps) - at {
			file = path.Dir(file)
		}
	}
	if short = guestpath.Short(box, file); guestpath.Within(short, "/tmp") || guestpath.Within(short, "/var/tmp") {
		return ""
	}
	// These hold every program's folder, and are made only because the sandbox's home is empty.
	if event.Action == record.MakeDir && slices.Contains([]string{"~/.config", "~/.local", "~/.local/share", "~/.local/state"}, short) {
		return ""
	}
	return file
}

// Outermost returns, sorted, the places that lie in no other. Many in one folder stand for
// that folder, unless it is the home folder or the root.
func Outermost(places []string) []string {
	const many = 4
	places = distinct(slices.Clone(places))
	inFolder := map[string]int{}
	for _, place := range places {
		if at := strings.LastIndexByte(place, '/'); at > 0 && place[:at] != "~" {
			if inFolder[place[:at]]++; inFolder[place[:at]] == many {
				places = append(places, cmp.Or(map[string]string{".": "./"}[place[:at]], place[:at]))
			}
		}
	}
	// With a slash at each end, what lies in a folder sorts directly after it.
	closed := func(place string) string { return strings.TrimSuffix(place, "/") + "/" }
	slices.SortFunc(places, func(a, b string) int { return cmp.Compare(closed(a), closed(b)) })
	kept := []string{}
	for _, place := range places {
		if len(kept) == 0 || !strings.HasPrefix(closed(place), closed(kept[len(kept)-1])) {
			kept = append(kept, place)
		}
	}
	return kept
}
