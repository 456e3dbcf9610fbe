package osv

import (
	"cmp"
	"slices"
	"strings"

	"deps.dev/util/semver"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// parse returns nil for what is no version in the ecosystem.
func (e Ecosystem) parse(text string) *semver.Version {
	if e.Kind == record.Go {
		text = "v" + strings.TrimPrefix(text, "v") // OSV leaves it out
	}
	version, err := e.order.Parse(text)
	if err != nil || version.IsWildcard() {
		return nil
	}
	return version
}

// compare puts nil first.
func compare(a, b *semver.Version) int {
	switch {
	case a != nil && b != nil:
		return a.Compare(b)
	case a != nil:
		return 1
	case b != nil:
		return -1
	}
	return 0
}

// span is a run of affected versions. A nil from is before all, and a nil to after all.
type span struct {
	from, to *semver.Version
	// opening and closing are the events that gave them.
	opening, closing event
}

func (s span) holds(version *semver.Version) bool {
	if version == nil {
		return s.from == nil && s.to == nil
	}
	return compare(s.from, version) <= 0 && (s.to == nil || version.Compare(s.to) < 0 || s.closing.LastAffected != "" && version.Compare(s.to) == 0)
}

func (s span) String() string {
	var bounds []string
	if s.from != nil {
		bounds = append(bounds, "from "+s.opening.Introduced)
	}
	if s.closing.LastAffected != "" {
		bounds = append(bounds, "up to "+s.closing.LastAffected)
	} else if s.to != nil {
		bounds = append(bounds, "before "+s.closing.Fixed+s.closing.Limit)
	}
	return cmp.Or(strings.Join(bounds, " "), "all")
}

// spans follows a range's events in the order of their versions, as OSV's schema says to.
// A range with an event that cannot be placed says nothing.
func (e Ecosystem) spans(versions versionRange) (spans []span) {
	type step struct {
		event
		at *semver.Version
	}
	var steps, limits []step
	for _, given := range versions.Events {
		switch next := (step{given, e.parse(cmp.Or(given.Introduced, given.Fixed, given.LastAffected, given.Limit))}); {
		case given.Introduced == "0":
			steps = append(steps, step{event: given})
		case given.Limit == "*":
		case next.at == nil:
			return nil
		case given.Limit != "":
			limits = append(limits, next)
		default:
			steps = append(steps, next)
		}
	}
	// At one version a fix ends a span before another begins, and a last affected version after.
	turn := func(s step) int { return slices.Index([]bool{s.Fixed != "", s.Introduced != "", true}, true) }
	slices.SortFunc(steps, func(a, b step) int { return cmp.Or(compare(a.at, b.at), turn(a)-turn(b)) })
	open := false
	for _, next := range steps {
		if opens := next.Introduced != ""; opens && !open {
			spans = append(spans, span{from: next.at, opening: next.event})
		} else if !opens && open {
			spans[len(spans)-1].to, spans[len(spans)-1].closing = next.at, next.event
		}
		open = next.Introduced != ""
	}
	for index := range min(len(limits), 1) * len(spans) {
		limit := slices.MaxFunc(limits, func(a, b step) int { return compare(a.at, b.at) })
		if cut := &spans[index]; cut.to == nil || limit.at.Compare(cut.to) <= 0 {
			cut.to, cut.closing = limit.at, limit.event
		}
	}
	return spans
}

// match says whether an entry affects a release, or any in the range that a command allows.
func (e Ecosystem) match(known *entry, of *record.Dependency) (found record.Advisory, affected bool) {
	var spans []span
	for _, versions := range known.Ranges {
		spans = append(spans, e.spans(versions)...)
	}
	if of.Version == "" {
		return e.matchRange(known, spans, of.Range)
	}
	found, version := known.Advisory, e.parse(of.Version)
	affected = slices.ContainsFunc(spans, func(s span) bool { return s.holds(version) }) || slices.ContainsFunc(known.Versions, func(listed string) bool {
		return listed == of.Version || version != nil && compare(e.parse(listed), version) == 0
	})
	var fix *semver.Version
	for _, s := range spans {
		isClean := !slices.ContainsFunc(spans, func(other span) bool { return other.holds(s.to) })
		if s.closing.Fixed != "" && compare(version, s.to) < 0 && isClean && (fix == nil || s.to.Compare(fix) < 0) {
			fix, found.Fixed = s.to, s.closing.Fixed
		}
	}
	return found, affected
}

// matchRange cannot ask a registry what the range gives today. It sets Fixed only if
// the range allows a fix that no affected version follows.
func (e Ecosystem) matchRange(known *entry, spans []span, allowed string) (found record.Advisory, affected bool) {
	allows := func(*semver.Version) bool { return true }
	var lowest *semver.Version
	if constraint, err := e.order.ParseConstraint(allowed); err == nil && allowed != record.AnyVersion {
		allows = func(version *semver.Version) bool {
			return version != nil && constraint.MatchVersionPrerelease(version)
		}
		if lowest, err = constraint.CalculateMinVersion(); err != nil {
			lowest = e.lowerBound(allowed)
		}
	}
	spans = slices.DeleteFunc(spans, func(s span) bool { return !allows(s.from) && !s.holds(lowest) && (lowest != nil || s.from != nil) })
	found = known.Advisory
	var described []string
	for _, s := range spans {
		described = append(described, s.String())
	}
	if len(spans) == 0 {
		described = slices.DeleteFunc(slices.Clone(known.Versions), func(listed string) bool { return !allows(e.parse(listed)) })
	} else {
		last := slices.MaxFunc(spans, func(a, b span) int { return compare(a.from, b.from) })
		found.Latest = !allows(last.to) || last.closing.Fixed == ""
		if !found.Latest {
			found.Fixed = last.closing.Fixed
		}
	}
	found.Affected = display.List(described, 8)
	return found, len(described) > 0
}

// lowerBound reads that of a Python specifier, or returns nil if it has none.
func (e Ecosystem) lowerBound(specifier string) (lowest *semver.Version) {
	for clause := range strings.SplitSeq(strings.ReplaceAll(specifier, " ", ""), ",") {
		if bound := e.parse(strings.Trim(clause, ">~=.*")); compare(bound, lowest) > 0 {
			lowest = bound
		}
	}
	return lowest
}

// merge makes one advisory of those that share an id.
func (e Ecosystem) merge(found []record.Advisory) (merged []record.Advisory) {
	slices.SortStableFunc(found, func(a, b record.Advisory) int { return cmp.Compare(a.IDs[0], b.IDs[0]) })
	for _, next := range found {
		merged = slices.DeleteFunc(merged, func(earlier record.Advisory) bool {
			same := slices.ContainsFunc(earlier.IDs, func(id string) bool { return slices.Contains(next.IDs, id) })
			if same {
				next = e.join(earlier, next)
			}
			return same
		})
		merged = append(merged, next)
	}
	return merged
}

// join keeps the worse of everything.
func (e Ecosystem) join(a, b record.Advisory) record.Advisory {
	a.IDs, a.CWEs = union(a.IDs, b.IDs), union(a.CWEs, b.CWEs)
	a.Malicious, a.Latest, a.Summary = a.Malicious || b.Malicious, a.Latest || b.Latest, cmp.Or(a.Summary, b.Summary)
	if rule.Severity(b.Severity).Rank() > rule.Severity(a.Severity).Rank() {
		a.Severity = b.Severity
	}
	if compare(e.parse(b.Fixed), e.parse(a.Fixed)) > 0 {
		a.Fixed = b.Fixed
	}
	if a.Affected != b.Affected {
		a.Affected += ", " + b.Affected
	}
	return a
}

func union[T comparable](a, b []T) []T {
	return slices.Concat(a, slices.DeleteFunc(slices.Clone(b), func(item T) bool { return slices.Contains(a, item) }))
}
