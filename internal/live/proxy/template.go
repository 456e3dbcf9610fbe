package proxy

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/record"
)

// checkURI lets a client use an address that the server lists, or one that can only
// come from an approved template. Servers match addresses in many ways, so while any
// template is blocked, so is an address that fits none.
func (g *guard) checkURI(uri string, list lister) *objection {
	resource := lock.Subject{Section: record.Resources, Name: uri}
	if g.catalog.standing(resource) != unseen || g.Baseline != nil && g.Baseline.Holds(resource) || g.isPointedTo(uri) {
		return nil
	}
	if err := g.survey(record.ResourceTemplates, list); err != nil {
		return object(capture.Unverified, "the resource %s cannot be compared with the server's templates: %v", quote(uri), err)
	}
	var approved, blocked []lock.Subject
	for _, template := range g.catalog.takingArguments(record.ResourceTemplates) {
		if g.allows(template) && g.catalog.standing(template) != changed {
			approved = append(approved, template)
		} else {
			blocked = append(blocked, template)
		}
	}
	decoded, err := url.PathUnescape(uri)
	if err != nil {
		decoded = uri
	}
	fits := func(template lock.Subject) bool { return expandsTo(template.Name, uri) }
	at := slices.IndexFunc(blocked, func(template lock.Subject) bool { return fits(template) || expandsTo(template.Name, decoded) })
	if len(blocked) == 0 || at < 0 && slices.ContainsFunc(approved, fits) && !mayBeRewritten(decoded) {
		return nil
	}
	// The client may have the address from a result, and never have listed it.
	if shown, _ := list(resource); shown {
		return nil
	}
	switch {
	case at < 0:
		return object(capture.NotAllowed, "the resource %s is not listed, and fits no approved template", quote(uri))
	case g.catalog.standing(blocked[at]) == changed:
		return hasChanged(blocked[at])
	}
	return notApproved(blocked[at])
}

// mayBeRewritten reports whether a server's URL parser may turn an address into another.
func mayBeRewritten(uri string) bool {
	return strings.ContainsAny(uri, "\t\r\n\\") || strings.TrimSpace(uri) != uri ||
		slices.ContainsFunc(strings.Split(uri, "/"), func(segment string) bool { return segment == "." || segment == ".." })
}

var expression = regexp.MustCompile(`\{[^{}]*\}`)

// expandsTo reports whether a URI template fits an address. Like servers, and unlike
// RFC 6570, it lets a simple variable hold anything but a slash.
func expandsTo(template, uri string) bool {
	literals := expression.Split(template, -1)
	pattern := []string{"(?is)^", regexp.QuoteMeta(literals[0])}
	for index, variable := range expression.FindAllString(template, -1) {
		value := "[^/]*"
		if strings.ContainsAny(variable, "+#/?&*") {
			value = ".*"
		}
		pattern = append(pattern, value, regexp.QuoteMeta(literals[index+1]))
	}
	fits, _ := regexp.MatchString(strings.Join(pattern, "")+"$", uri) // a template that does not compile fits nothing
	return fits
}
