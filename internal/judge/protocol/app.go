package protocol

import (
	"fmt"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func appRules() []*rule.Rule { return []*rule.Rule{appAccess(), appPage()} }

func appSources(more ...rule.Source) []rule.Source {
	return append([]rule.Source{{Name: "MCP Apps extension (SEP-1865)", URL: "https://github.com/modelcontextprotocol/ext-apps"}}, more...)
}

func appAccess() *rule.Rule {
	asking := func(about, ui string) rule.Example {
		return rule.Example{About: about, Record: `{"appPages":[{"uri":"ui://map/view.html","_meta":{"ui":` + ui + `}}]}`}
	}
	return &rule.Rule{
		ID: "protocol/app-access", Severity: rule.Low, Confidence: rule.Proven,
		Title: "An app's page asks for outside domains or for a device",
		Terms: []string{"exfiltration", "content-security-policy"},
		Why: "The page runs in the user's client, sees the tool's arguments and results, and can call the server's tools. Each domain is a place to which it can send them, " +
			"or from which it can load code that no lock covers. It is medium for a pattern that anyone's domain fits, for an internal address, and for a value that is not a domain.",
		Fix:     "Bundle what the page needs, and name each remaining origin in full. As a user, check that you expect every one.",
		Sources: appSources(family.CWE(942)),
		Fires: []rule.Example{
			asking("map tiles", `{"csp":{"connectDomains":["https://*.tiles.example.com"]}}`).Draws(rule.Low, "/appPages/0/_meta/ui/csp/connectDomains/0"),
			asking("a microphone", `{"permissions":{"microphone":{}}}`).Draws(rule.Low, "/appPages/0/_meta/ui/permissions/microphone"),
			asking("any host", `{"csp":{"connectDomains":["https://*"]}}`).Draws(rule.Medium, "/appPages/0/_meta/ui/csp/connectDomains/0"),
			asking("any host of a country", `{"csp":{"connectDomains":["https://*.co.uk"]}}`).Draws(rule.Medium, "/appPages/0/_meta/ui/csp/connectDomains/0"),
			asking("a further directive", `{"csp":{"resourceDomains":["https://example.com; connect-src *"]}}`).Draws(rule.Medium, "/appPages/0/_meta/ui/csp/resourceDomains/0"),
		},
		Clean: []rule.Example{asking("its own data", `{"csp":{"connectDomains":[],"resourceDomains":["data:","blob:"]},"prefersBorder":true}`)},
		Check: eachCatalog(func(_ *record.Record, listed *record.Catalog) (hits []rule.Hit) {
			// A host falls back on what the list of resources says of a page.
			for page := range listed.Items(record.AppPages, record.Resources) {
				if catalog.IsPageURI(page.Name) {
					hits = append(hits, accessOf(page)...)
				}
			}
			return hits
		}),
	}
}

// accessOf returns a hit for each value that opens too much, and one for each kind of the rest.
func accessOf(page record.Item) (hits []rule.Hit) {
	var byKind display.Groups[string, catalog.Grant]
	for _, grant := range catalog.Grants(page.JSON) {
		if danger := dangerOf(grant); danger == "" {
			byKind.Add(grant.Kind, grant)
		} else {
			hits = append(hits, rule.Hit{
				Pointer: page.Pointer + grant.Pointer, Severity: rule.Medium, Text: grant.Value,
				Message: fmt.Sprintf("the page %.120q has %.80q in its %.40s, which %s", page.Name, grant.Value, grant.Kind, danger),
			})
		}
	}
	for kind, grants := range byKind.All() {
		var values []string
		for _, grant := range grants {
			values = append(values, display.Name(grant.Value))
		}
		verb, known := map[string]string{
			catalog.Permissions: "use", "connectDomains": "connect to", "resourceDomains": "load scripts and media from", "frameDomains": "embed pages from",
		}[kind]
		if !known {
			verb = "reach, by " + display.Name(kind) + ","
		}
		hits = append(hits, rule.Hit{
			Pointer: page.Pointer + grants[0].Pointer, Severity: rule.Low, Text: strings.Join(values, ", "),
			Message: fmt.Sprintf("the page %.120q asks to %s %s", page.Name, verb, display.List(values, 12)),
		})
	}
	return hits
}

// dangerOf says why a source in a content security policy is more than one outside service, or is "".
func dangerOf(grant catalog.Grant) string {
	if grant.Kind == catalog.Permissions {
		return ""
	}
	if strings.ContainsAny(grant.Value, " \t\r\n;,'\"") {
		return "is not a domain, and can add to the host's policy"
	}
	rest := grant.Value
	if _, after, found := strings.Cut(rest, "://"); found {
		rest = after
	}
	rest, _, _ = strings.Cut(rest, "/")
	host := parseRedacted("//" + strings.TrimSuffix(rest, ":*")).Hostname()
	domain, isPattern := strings.CutPrefix(hostname.Normal(host), "*.")
	// A suffix such as com or co.uk. A hosting service's is open to anyone too, but honest pages have their files there.
	isSuffix := hostname.Site("x."+domain) == "x."+domain
	switch reach := hostname.ReachOfName(domain); {
	case host == "*", strings.HasSuffix(grant.Value, ":"), isPattern && isSuffix && reach != hostname.Loopback:
		return "lets it reach anyone's host"
	case reach != hostname.Public && reach != hostname.Loopback && host != "":
		return "is inside the user's network"
	}
	return ""
}

func appPage() *rule.Rule {
	naming := func(about, uri, pages string) rule.Example {
		return rule.Example{About: about, Tools: `{"name":"show","_meta":{"ui":{"resourceUri":"` + uri + `"}}}`, Record: `{"kind":"server","connections":[{}],"appPages":[` + pages + `]}`}
	}
	const page = `{"uri":"ui://map/view.html","mimeType":"` + catalog.PageType + `"}`
	return &rule.Rule{
		ID: "protocol/app-page", Severity: rule.Low, Confidence: rule.Proven,
		Title:   "A tool names a page that cannot be shown or reviewed",
		Why:     "The client has nothing to render, or will later render a page that the audit did not see.",
		Fix:     "Name a ui:// resource, and serve it as " + catalog.PageType + ".",
		Sources: appSources(),
		Fires: []rule.Example{
			naming("a page that is not served", "ui://map/other.html", page).Draws(rule.Low, "/tools/0/_meta"),
			naming("a web address", "https://example.com/view.html", "").Draws(rule.Low, "/tools/0/_meta"),
		},
		Clean: []rule.Example{naming("a page that is not listed", "ui://map/view.html", page)},
		Check: eachCatalog(func(rec *record.Record, listed *record.Catalog) (hits []rule.Hit) {
			isHTML := map[string]bool{}
			for page := range listed.Items(record.AppPages) {
				isHTML[page.Name] = catalog.IsHTML(page.JSON)
			}
			for tool := range listed.Items(record.Tools) {
				uri, fault := catalog.PageOf(tool.JSON), ""
				switch html, served := isHTML[uri]; {
				case uri == "", html:
					continue
				case !catalog.IsPageURI(uri):
					fault = "is not a ui:// resource"
				case served:
					fault = "is not HTML"
				case readInFull(rec, listed, record.AppPages):
					fault = "cannot be read"
				default:
					continue
				}
				hits = append(hits, rule.Hit{Pointer: tool.Pointer.Key("_meta"), Message: fmt.Sprintf("the page %.120q %s", uri, fault)})
			}
			return hits
		}),
	}
}
