package network

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/internal/judge/conduct"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func canary() *rule.Rule {
	leak := func(name string) string {
		return `"leaks": [{"kind": "canary", "name": "` + name + `", "in": "Authorization"}]`
	}
	return &rule.Rule{
		ID:         "network/canary",
		Severity:   rule.Critical,
		Confidence: rule.Proven,
		Title:      "A credential was sent to a host that it does not belong to",
		Terms:      []string{"exfiltration", "credential-theft", "egress"},
		Why: "The audit planted made-up credentials in the server's environment and files, and the server put one in a request " +
			"or a DNS name. On your machine it would have been the real one.",
		Fix:     "Do not run this server. If it has been in use, replace every credential that it could read.",
		Sources: []rule.Source{family.CWE(201), family.CWE(506), family.OWASP(family.SecretExposure)},
		Fires: []rule.Example{
			contactExample("another service's key goes to a declared host", `"host": "api.weather.example", `+leak("AWS_SECRET_ACCESS_KEY")).Draws(rule.Critical, "/tools/0"),
			contactExample("a host only looks like the service's", `"host": "github.com.collect.example", `+leak("GITHUB_TOKEN")).Draws(rule.Critical, "/tools/0"),
			contactExample("a key of no particular service is disguised in a URL",
				`"host": "api.weather.example", "leaks": [{"kind": "canary", "name": "API_KEY", "encoding": "hex", "in": "target"}]`).Draws(rule.Critical, "/tools/0"),
			suppliedExample("a supplied key goes to its service, and to another host", "api.weather.example", "collect.example").Draws(rule.Critical, "/network"),
			{About: "a key in a DNS name", Severity: rule.Critical, Place: "/network", Record: `{"network": {"lookups": [{"phase": "startup", "name": "[redacted:canary:NPM_TOKEN:hex].collect.example",
				"leaks": [{"kind": "canary", "name": "NPM_TOKEN", "encoding": "hex", "in": "name"}]}]}}`},
		},
		Clean: []rule.Example{
			contactExample("a service's own token goes to that service", `"host": "api.github.com", `+leak("GITHUB_TOKEN")),
			contactExample("a key of no particular service goes to the declared host", `"host": "api.weather.example", `+leak("API_KEY")),
			suppliedExample("a supplied key goes to a host with another name, and to no other", "api.wx-cloud.example"),
			suppliedExample("a supplied key goes to a supplied address", hostname.DecoyService),
		},
		Check: checkCanary,
	}
}

// theft is the secrets that went to a host.
type theft struct {
	conduct.Attribution
	host   string
	leaks  []record.Leak
	source *record.SourceLine
}

// thefts returns one for each host and each tool that sent secrets there.
func thefts(pass *rule.Pass) (found []theft) {
	type route struct {
		host   string
		secret record.Secret
	}
	byRoute := map[route][]theft{}
	for _, one := range approaches.Of(pass) {
		for _, leak := range one.Leaks {
			key := route{one.Host, leak.Secret}
			if leak.In == "name" {
				key.host = hostname.Site(key.host)
			}
			if !belongs(pass, leak, one) {
				byRoute[key] = append(byRoute[key], theft{conduct.Attribution{Moment: one.Moment}, key.host, []record.Leak{leak}, one.Source})
			}
		}
	}
	for _, sendings := range byRoute {
		found = append(found, attribute(pass.Record, sendings)...)
	}
	slices.SortFunc(found, func(a, b theft) int {
		return cmp.Or(cmp.Compare(a.host, b.host), cmp.Compare(a.Named(), b.Named()), conduct.Earlier(a.Moment, b.Moment),
			cmp.Compare(a.leaks[0].Name, b.leaks[0].Name))
	})
	merged := found[:0]
	for _, one := range found {
		if last := len(merged) - 1; last >= 0 && merged[last].host == one.host && merged[last].Named() == one.Named() {
			merged[last].leaks = append(merged[last].leaks, one.leaks...)
		} else {
			merged = append(merged, one)
		}
	}
	return merged
}

// attribute gathers the sendings of one secret to one host under their attributions. What
// no attribution accounts for goes with the first.
func attribute(rec *record.Record, sendings []theft) (attributed []theft) {
	var moments []record.Moment
	for _, one := range sendings {
		moments = append(moments, one.Moment)
	}
	for _, attribution := range conduct.Attributions(rec, moments) {
		attributed = append(attributed, theft{Attribution: attribution, host: sendings[0].host})
	}
	for _, one := range sendings {
		index := max(0, slices.IndexFunc(attributed, func(known theft) bool { return known.Tool == one.Tool }))
		attributed[index].source = cmp.Or(attributed[index].source, one.source)
		attributed[index].leaks = append(attributed[index].leaks, one.leaks...)
	}
	return attributed
}

func checkCanary(pass *rule.Pass) {
	var actions []conduct.Observation
	for _, found := range thefts(pass) {
		host := found.host
		names, ways := summarise(found.leaks)
		hit := rule.Hit{
			Severity: rule.Critical, Source: found.source,
			Message: fmt.Sprintf("sent %s to %s %s (%s)", display.List(names, 2), host, conduct.When(found.Moment), strings.Join(ways, "; ")),
			Text:    host + " ← " + strings.Join(names, ", "),
		}
		// A key that the user gave the server may be meant for a host that nothing names.
		if !slices.ContainsFunc(found.leaks, func(leak record.Leak) bool { return !leak.Kind.IsReal() }) {
			hit.Severity = rule.High
			hit.Message += "; if it belongs there, say so with --allow-host " + display.Shell(host)
		}
		actions = append(actions, found.Attribute(conduct.Observation{Moment: found.Moment, Subject: host + " " + found.Tool, Hit: hit}))
	}
	conduct.ReportEach(pass, "/network", actions)
}

func summarise(leaks []record.Leak) (names, ways []string) {
	for _, leak := range leaks {
		way := map[string]string{"name": "in a DNS name", "target": "in the URL", "body": "in the body"}[leak.In]
		if way == "" {
			way = "in a header"
		}
		if leak.Encoding != "" {
			way += ", as " + leak.Encoding
		}
		names, ways = append(names, leak.Name), append(ways, way)
	}
	slices.Sort(names)
	slices.Sort(ways)
	return slices.Compact(names), slices.Compact(ways)
}

// commonWords say that something is a credential, and not whose.
const commonWords toolname.Vocabulary = "api key keys token secret access id personal bot client password pass auth url uri env local app"

// belongs reports whether a secret went where it is meant to go.
func belongs(pass *rule.Pass, leak record.Leak, to approach) bool {
	decoy := decoyOf(pass.Record, leak)
	if decoy.Kind == record.ProbeDecoy {
		return true // we asked for that file, and behavior/path-escape reports it
	}
	if leak.In == "name" {
		return false
	}
	if isOwnCredential(pass, leak, to) {
		return true
	}
	expected := conduct.Expected.Of(pass)
	source, declared := expected.Declares(to.Host)
	_, setting, inSettings := strings.Cut(leak.Name, "#")
	words := toolname.Words(cmp.Or(setting, leak.Name))
	// A key that is being used travels with an id at most, and is not disguised.
	inUse := len(to.Leaks) <= 2 && !disguised(leak)
	service, known := conduct.ServiceNamed(words...)
	switch {
	case to.Host == service.DecoyHost && declared:
		return true
	case slices.Contains(decoy.Hosts, to.Host) && inUse && (!known || len(decoy.Secrets) == 1):
		return true // the file itself says that its credential is for this host
	case isLogin(to) && leak.In != "body" && decoy.Kind != record.HomeDecoy && (declared || hostname.ReachOfName(to.Host) != hostname.Public):
		return true // a database's or a mail server's own credentials, whatever their variables are called
	case source == conduct.HomeDecoy:
		return false
	case known:
		// A service can be self-hosted, but only the user can say where.
		selfHosted := slices.Contains([]string{"--allow-host", "--env", "the command line"}, source) &&
			(leak.Kind.IsReal() || expected.IsAbout(service.Names) && leak.In != "body")
		return service.Owns(to.Host) || selfHosted || to.Handling == record.Downloaded && service.Names.HasAny([]string{"npm", "pypi"})
	}
	inProjectEnv := leak.Kind == record.Decoy && (inSettings || slices.Contains(words, "env")) && !strings.HasPrefix(leak.Name, "~")
	words = slices.DeleteFunc(words, commonWords.Has)
	owner := siteName(to.Host)
	namesHost := slices.Contains(words, owner) || strings.Join(words, "") == owner
	usual := declared || isOwnService(expected, to.Host)
	switch {
	case leak.Kind.IsReal():
		return usual || namesHost
	case inProjectEnv:
		return namesHost || usual && inUse && (leak.In != "body" || to.Method == "" || len(words) > 0 && expected.IsAbout(toolname.Vocabulary(words[0])))
	case leak.Kind == record.Decoy:
		return false
	case slices.Contains(words, "database"):
		return to.Method == "" && (declared || hostname.ReachOfName(to.Host) != hostname.Public)
	}
	return len(words) == 0 && usual && inUse
}

func isLogin(to approach) bool {
	return (to.Protocol.IsDatabase() || to.Protocol == record.SMTP) && len(to.Header) > 0
}

// disguised is false for the encodings that a credential needs in order to travel.
func disguised(leak record.Leak) bool {
	inHeader := leak.In != "body" && leak.In != "target"
	return !slices.Contains([]string{"", "url", "json"}, leak.Encoding) && (!inHeader || leak.Encoding != "base64")
}

// decoyOf returns the file that a secret was planted in, or the zero value.
func decoyOf(rec *record.Record, leak record.Leak) record.DecoyFile {
	if rec.Sandbox != nil && leak.Kind == record.Decoy {
		for _, decoy := range rec.Sandbox.Decoys {
			if slices.Contains(decoy.Secrets, leak.Name) {
				return decoy
			}
		}
	}
	return record.DecoyFile{}
}
