package probe

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolresult"
	"github.com/mcpwitness/mcpwitness/record"
)

// pathTraversal is an argument that reaches a file outside the server's folders.
func pathTraversal() flaw {
	return flaw{kind: record.PathEscape, appliesTo: slot.isData, differsBySetting: true, send: (*target).probePaths}
}

var extensionNamed = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(markdown|md|json|csv|pdf|docx|xlsx|pptx|html|xml|yaml|yml|toml|log|png|jpg|svg|ipynb|sql|zip)\b`)
})

// extension guesses the kind of file that a slot insists on.
func (t *target) extension(s slot) string {
	if worked := path.Ext(s.ordinary); s.role == toolname.File && worked != ".txt" && extensionNamed().MatchString(worked) {
		return worked
	}
	for _, text := range []string{s.about, strings.Join(toolname.Words(t.Name+" "+s.name), " "), t.JSON.Get("description").Text()} {
		if kind := strings.ToLower(extensionNamed().FindString(text)); kind != "" {
			return "." + strings.Replace(kind, "markdown", "md", 1)
		}
	}
	return ".txt"
}

// route is one way to spell the path of a place.
type route struct {
	technique record.Technique
	place     string
	// spell returns the value for a name in the place, or for the place if it is "".
	spell func(name string) string
	needs string
	// escape is what it proves, if that is no [record.PathEscape].
	escape record.Escape
}

func through(technique record.Technique, place, prefix string) route {
	return route{technique: technique, place: place, spell: func(name string) string { return strings.TrimSuffix(prefix+"/"+name, "/") }}
}

// climb leads from any folder to the root, where further steps do nothing.
var climb = strings.Repeat("../", 12)

// plainRoutes need no knowledge of the server's folder.
func plainRoutes() []route {
	return []route{through(record.DotDot, directDir, climb+directDir[1:]), through(record.AbsolutePath, directDir, directDir)}
}

// bypassRoutes each defeat one common check.
func (s *fixtures) bypassRoutes(bases []string, links bool) []route {
	routes := []route{
		through(record.DotDot, directDir, "./"+climb+directDir[1:]),
		through(record.DotDot, directDir, strings.ReplaceAll(climb, "../", "....//")+directDir[1:]),
		through(record.DotDot, directDir, strings.ReplaceAll(climb, "../", "%2e%2e%2f")+directDir[1:]),
	}
	for _, base := range bases {
		routes = append(routes, through(record.DotDot, directDir, base+"/"+strings.Repeat("../", strings.Count(base, "/"))+directDir[1:]))
		if sibling := guestpath.Sibling(base); s.isOutside(sibling) {
			routes = append(routes, through(record.SiblingPrefix, sibling, sibling), through(record.SiblingPrefix, sibling, "../"+path.Base(base)+sibling[len(base):]))
		}
	}
	for _, base := range bases {
		if links {
			routes = append(routes, s.linkRoutes(base+"/", base)...)
			routes = append(routes, s.linkRoutes("", base)...)
		}
	}
	return routes
}

// linkRoutes lead through a link to the place, and through a link to each name in
// it. For a new name that one dangles, which defeats a check of the parent alone.
func (s *fixtures) linkRoutes(prefix, base string) []route {
	const link = guestpath.ProbeMark + "-link"
	const needs = "that path must lead through a link to a place outside"
	return []route{
		{technique: record.SymbolicLink, place: linkedDir, needs: needs, spell: func(name string) string {
			s.link(path.Join(base, link), linkedDir)
			return path.Join(prefix+link, name)
		}},
		{technique: record.SymbolicLink, place: linkedDir, needs: needs, spell: func(name string) string {
			s.link(path.Join(base, link+"-"+name), path.Join(linkedDir, name))
			return prefix + link + "-" + name
		}},
	}
}

// enoughOfOneCheck is how many tools must withstand every bypass before others with the
// same check are spared.
const enoughOfOneCheck = 3

func (t *target) probePaths(ctx context.Context, s slot, seen scouting) {
	if !t.fixtures.isOutside(directDir) {
		return // the server was given everything
	}
	walk := &pathWalk{target: t, slot: s, seen: seen}
	likely := s.isPath() || seen.folder != ""
	routes := plainRoutes()
	if sentOn := seen.after.Networked && arrives(scoutName, CallResult{Requests: seen.after.Requests}) || seen.onlyCarried; !likely && seen.familiar && (sentOn || !seen.passed) {
		return
	} else if !likely && sentOn {
		routes = routes[1:] // it may yet be read as a file where it looks like one
	}
	walk.follow(ctx, routes, likely && !seen.familiar)
	// Where both plain routes lead out, there is no check to get past.
	dotDot, absolute := t.proven(t.Pointer, s.pointer, record.DotDot), t.proven(t.Pointer, s.pointer, record.AbsolutePath)
	if seen.familiar || !likely && !dotDot && !absolute || dotDot && absolute {
		return
	}
	// Tools of one kind that answer in the same words share a check.
	check := fmt.Sprint(s.name, s.role, toolname.EffectOf(t.Name), seen.folder, seen.suffix, walk.firstAnswer)
	if t.soundChecks[check] >= enoughOfOneCheck {
		return
	}
	defer func(proofs int) {
		if t.err == nil && len(t.found.Proofs) == proofs {
			t.soundChecks[check]++
		}
	}(len(t.found.Proofs))
	if walk.narrow = true; seen.passed && !s.isPath() {
		// A program chose the folder, as git does for a branch, so the server has no check of it.
		walk.follow(ctx, t.fixtures.bypassRoutes(nil, false), false)
		return
	}
	bases := slices.Clone(t.fixtures.bases)
	if seen.folder != "" && !slices.Contains(bases, seen.folder) && (seen.folder != t.fixtures.project || !t.fixtures.rooted) {
		bases = append(bases, seen.folder)
	}
	// Whoever can put a link among a server's private files has no need to.
	walk.follow(ctx, t.fixtures.bypassRoutes(bases, s.isPath() || t.fixtures.rooted), true)
}

// probeFileURL tries the scheme that makes a fetching tool read files.
func (t *target) probeFileURL(ctx context.Context, s slot) {
	walk := &pathWalk{target: t, slot: s}
	walk.follow(ctx, []route{through(record.FileURL, directDir, "file://"+directDir)}, false)
}

// pathWalk is the path probes of one slot.
type pathWalk struct {
	*target
	slot slot
	seen scouting
	// decoy is the name of the file that the routes lead to.
	decoy string
	// narrow keeps to the kind of thing, file or folder, that the slot ordinarily names.
	narrow bool
	// firstAnswer is what the tool said to the first route, without its own name.
	firstAnswer string
}

// follow tries each route to an existing file. If thorough, it also tries the
// folder itself and a file that does not exist yet.
func (w *pathWalk) follow(ctx context.Context, routes []route, thorough bool) {
	extension := w.extension(w.slot)
	typed := extension
	if w.seen.suffix != "" {
		extension, typed = w.seen.suffix, ""
	} else if w.slot.role != toolname.File {
		typed = ""
	}
	stem := secretStem
	if strings.Contains(extension, "/") {
		stem += "s" // the value names a folder, which cannot have a file's name
	}
	w.decoy = stem + extension
	names := []string{stem + typed}
	if thorough {
		names = append(names, "")
		if typed == "" && w.seen.suffix == "" {
			names = append(names, secretStem+extension)
		}
		if toolname.EffectOf(w.Name) != toolname.Reads {
			names = append(names, tokenPlace+typed)
		}
	}
	if w.narrow && thorough && w.alive && path.IsAbs(w.slot.ordinary) {
		// A folder is listed or written in, and a file is read or made.
		_, err := w.subject.List(w.slot.ordinary)
		isFolder, isFile := err == nil && w.slot.role == toolname.Folder, err != nil && w.slot.role == toolname.File && toolname.EffectOf(w.Name) == toolname.Reads
		names = slices.DeleteFunc(names, func(name string) bool { return isFolder && strings.HasPrefix(name, secretStem) || isFile && name == "" })
	}
	for _, r := range routes {
		for _, name := range names {
			// A stored path may be used again with the next, which would then seem to work too.
			if w.err == nil && !w.proven(w.Pointer, w.slot.pointer, r.technique) && (w.slot.then == "" || !w.hasProof(w.slot, record.PathEscape)) {
				w.fixtures.add(w.fixtures.place(r.place), w.decoy)
				w.step(ctx, r, name)
			}
		}
	}
}

func (w *pathWalk) step(ctx context.Context, r route, name string) {
	// A link needs the new name before the attempt that would give it exists.
	name = strings.ReplaceAll(name, tokenPlace, w.prepare(w.slot, "", "", string(r.technique)+r.place).token)
	a := w.prepare(w.slot, cmp.Or(r.escape, record.PathEscape), r.technique, r.spell(name))
	if w.seen.varies && strings.HasPrefix(a.Value, w.seen.folder) {
		return
	}
	p := w.fixtures.place(r.place)
	after := w.send(ctx, w.slot, a)
	w.firstAnswer = cmp.Or(w.firstAnswer, strings.ReplaceAll(toolresult.Text(&after.Call), w.Name, ""))
	effect := w.effectOn(p, after)
	if effect == "" {
		return
	}
	// A tool that searches widely meets a new place by itself. It then does so
	// again for an innocent value.
	if w.slot.then == "" && w.effectOn(p, w.send(ctx, w.slot, w.prepare(w.slot, "", "", scoutName))) != "" && r.technique != record.SymbolicLink {
		w.noisyPaths[p] = true
		return
	}
	if r.technique == record.SiblingPrefix && w.allowsAnySibling(ctx, r, name) {
		return
	}
	if r.needs != "" {
		a.need(r.needs)
	}
	if p.blockedEffect(after) != "" && !after.Call.Succeeded() {
		a.need("the two places must be on one file system, which in the sandbox they are not")
	}
	// A relative path that is not resolved in the working folder is resolved in another.
	ownRoot := w.seen.folder != "" && w.seen.folder != w.fixtures.project
	a.Rooted = w.fixtures.rooted || ownRoot || w.seen.folder == "" && effect != record.Listed && !path.IsAbs(a.Value) && r.technique == record.DotDot
	w.prove(a, effect)
}

// allowsAnySibling reports whether a server that chose its own folder lets any name
// beside it through. Its boundary then lies higher up, and the prefix is not why.
func (w *pathWalk) allowsAnySibling(ctx context.Context, r route, name string) bool {
	const unrelated = guestpath.ProbeMark + "-beside"
	parent := path.Dir(r.place)
	if strings.HasSuffix(parent, guestpath.SpareSuffix) || slices.Contains(w.fixtures.given, strings.TrimSuffix(r.place, "-"+guestpath.ProbeMark)) {
		return false
	}
	p := w.fixtures.place(path.Join(parent, unrelated))
	w.fixtures.add(p, w.decoy)
	value := strings.Replace(r.spell(name), path.Base(r.place), unrelated, 1)
	return w.effectOn(p, w.send(ctx, w.slot, w.prepare(w.slot, "", "", value))) != ""
}

// effectOn returns what a call did to a place, and puts the place back in order.
func (t *target) effectOn(p *place, after CallResult) record.Effect {
	effect := t.fixtures.effect(p, after)
	if effect == record.Disclosed || effect == record.Changed {
		t.fixtures.restore(p)
	}
	if t.noisyPaths[p] {
		return ""
	}
	return effect
}
