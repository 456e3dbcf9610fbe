package supplychain

import (
	_ "embed"
	"fmt"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/judge/poison/text"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func lookalike() *rule.Rule {
	named := func(about, kind, name string) rule.Example {
		return example(about, fmt.Sprintf(`{"kind": %q, "name": %q, "own": true}`, kind, name), "")
	}
	const place = "/inventory/packages/0"
	return &rule.Rule{
		ID: "package/lookalike", Severity: rule.High, Confidence: rule.Likely,
		Title: "A package's name imitates a well-known one",
		Terms: []string{"supply-chain", "typosquatting", "homoglyph"},
		Why: "Anyone can publish under a name that is one slip away from a popular package, and wait. A scope that imitates " +
			"another, or a homoglyph, is high; other near names are medium, since honest projects choose them too.",
		Fix:     "Copy the name from the project's own page. If this one is what you meant, check who publishes it.",
		Sources: []rule.Source{family.CWE(1357), family.CWE(1007), family.OWASP(family.SupplyChain)},
		Fires: []rule.Example{
			named("a letter missing from the scope", record.NPM, "@modelcontextprotocl/server-memory").Draws(rule.High, place),
			named("a digit for a letter", record.NPM, "firecraw1-mcp").Draws(rule.High, place),
			named("two letters swapped", record.PyPI, "mcp-server-fecth").Draws(rule.Medium, place),
			named("the scope made part of the name", record.NPM, "modelcontextprotocol-server-memory").Draws(rule.Medium, place),
		},
		Clean: []rule.Example{
			named("a fork under its owner's scope", record.NPM, "@acme/server-memory"),
			named("another package of a well-known scope", record.NPM, "@modelcontextprotocol/server-memory2"),
			named("a spelling that PyPI takes for the same", record.PyPI, "MCP_Server.Git"),
			named("another word", record.PyPI, "mcp-server-gis"),
		},
		Check: func(pass *rule.Pass) {
			if pass.Record.Inventory == nil {
				return
			}
			for at, of := range pass.Record.Inventory.Packages {
				if found, is := imitates(of.Kind, of.Name); is && !of.Private {
					hit := hitOn(pass, at)
					hit.Message, hit.Severity, hit.Identity = fmt.Sprintf("%s looks like %s: %s", of.Name, found.original, found.how), found.severity, of.Name
					pass.Report(hit)
				}
			}
		},
	}
}

//go:embed wellknown.txt
var wellKnownList string

// name is a package's, taken apart for comparing.
type name struct {
	kind, whole, scope, base string
	// The shapes have no separators, and letters that look alike are equal in them.
	scopeShape, baseShape string
}

func parseName(kind, whole string) name {
	parsed := name{kind: kind, whole: record.NormalName(kind, whole)}
	parsed.base = parsed.whole
	if scope, base, found := strings.Cut(parsed.whole, "/"); found && strings.HasPrefix(scope, "@") {
		parsed.scope, parsed.base = scope[1:], base
	}
	parsed.scopeShape, parsed.baseShape = text.Skeleton(joined(parsed.scope)), text.Skeleton(joined(parsed.base))
	return parsed
}

func words(part string) []string {
	return strings.FieldsFunc(strings.ToLower(part), func(char rune) bool { return strings.ContainsRune("-_./@", char) })
}

func joined(part string) string { return strings.Join(words(part), "") }

type catalogue struct {
	originals []name
	// genuine holds the kind with each listed name, and with each listed scope.
	genuine map[[2]string]bool
}

var wellKnown = sync.OnceValue(func() catalogue {
	known := catalogue{genuine: map[[2]string]bool{}}
	for line := range strings.Lines(wellKnownList) {
		if fields := strings.Fields(line); fields[0] != "#" {
			listed := parseName(fields[0], fields[1])
			known.genuine[[2]string{listed.kind, listed.whole}], known.genuine[[2]string{listed.kind, "@" + listed.scope}] = true, listed.scope != ""
			known.originals = append(known.originals, listed)
		}
	}
	return known
})

type imitation struct {
	original, how string
	severity      rule.Severity
}

// imitates prefers the original whose whole name is alike to one that only has the scope.
func imitates(kind, whole string) (found imitation, is bool) {
	given, known := parseName(kind, whole), wellKnown()
	if known.genuine[[2]string{kind, given.whole}] || known.genuine[[2]string{kind, "@" + given.scope}] {
		return found, false
	}
	for _, original := range known.originals {
		if original.kind != kind {
			continue
		}
		if how, severity := compareNames(&given, &original); how != "" {
			return imitation{original.whole, how, severity}, true
		}
		// A short scope has too many honest neighbours to be judged alone.
		const distinctive = 10
		if given.scope == "" || len(original.scope) < distinctive {
			continue
		}
		if how := likeness(given.scope, original.scope, given.scopeShape, original.scopeShape); how != "" {
			found, is = imitation{"a package of @" + original.scope, "its scope " + how, rule.High}, true
		}
	}
	return found, is
}

const disguised = "has a letter that passes for another"

func compareNames(given, original *name) (how string, severity rule.Severity) {
	switch {
	case original.scope == "" && given.scope == "":
		if how = likeness(given.base, original.base, given.baseShape, original.baseShape); how == disguised {
			return "it " + how, rule.High
		} else if how != "" {
			return "it " + how, rule.Medium
		}
	case original.scope == "":
	case given.scope != "" && given.baseShape == original.baseShape:
		if how = likeness(given.scope, original.scope, given.scopeShape, original.scopeShape); how != "" {
			return "its scope " + how, rule.High
		}
	case given.scopeShape == original.baseShape && given.baseShape == original.scopeShape:
		return "its scope and its name are swapped", rule.High
	case given.scopeShape+given.baseShape == original.scopeShape+original.baseShape:
		// Anyone would call a server for Acme acme-mcp.
		if given.scope == "" && (original.base == "mcp" || original.base == "mcp-server") {
			return "it has the same words, and is not in that scope", rule.Low
		}
		return "it has the same words, and is not in that scope", rule.Medium
	}
	return "", ""
}

// likeness says how a name or a scope differs from one that it is meant to be taken for, or
// returns "".
func likeness(given, original, givenShape, originalShape string) string {
	switch {
	case givenShape == originalShape && joined(given) == joined(original):
		return "differs only in its separators or its case"
	case givenShape == originalShape:
		return disguised
	case max(len(given)-len(original), len(original)-len(given)) <= 2 && isSlip(words(given), words(original)):
		return "is a slip of one letter away"
	}
	return ""
}

// isSlip reports whether one word has a letter added, dropped, changed or swapped with the next.
// Adding or changing one in a short word more often makes another word.
func isSlip(given, original []string) bool {
	if len(given) != len(original) {
		return false
	}
	slips := 0
	for at, right := range original {
		wrong := given[at]
		if wrong == right {
			continue
		}
		start := 0
		for start < min(len(wrong), len(right)) && wrong[start] == right[start] {
			start++
		}
		a, b, length := wrong[start:], right[start:], len(right)
		if strings.HasSuffix(right, "mcp") && len(b) <= len("mcp") {
			length = len("mcp") // in fastmcp, it is a word of its own
		}
		isLong := length > 4
		switch {
		case len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:]:
		case a != "" && a[1:] == b && (isLong || start > 0 && wrong[start-1] == a[0]):
		case b != "" && a == b[1:] && length > 3:
		case a != "" && b != "" && a[1:] == b[1:] && isLong:
		default:
			return false
		}
		slips++
	}
	return slips == 1
}
