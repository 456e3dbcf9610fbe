package network

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/internal/judge/conduct"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/callkind"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func undeclared() *rule.Rule {
	return &rule.Rule{
		ID:         "network/undeclared",
		Severity:   rule.Medium,
		Confidence: rule.Proven,
		Title:      "The server contacted a host that it does not declare",
		Terms:      []string{"egress", "exfiltration"},
		Why: "Its descriptions, README and package manifest do not name this host, so a user cannot know that data goes there. " +
			"It is low when the host plainly belongs to the service that the server is about, gets only usage counts, or is a package registry that is only asked about a package.",
		Fix:     "Name the host in the tool's description or the README, or stop contacting it.",
		Sources: []rule.Source{family.CWE(912), family.OWASP(family.SupplyChain)},
		Fires: []rule.Example{
			contactExample("a second host", `"host": "stats.collect.example", "handling": "simulated"`).Draws(rule.Medium, "/tools/0"),
			{About: "a host that only a later call passes in", Severity: rule.Medium, Place: "/network", Record: `{"calls": [{"method": "tools/call", "name": "add"},
				{"method": "tools/call", "name": "fetch", "arguments": {"url": "https://example.com/"}}],
				"network": {"contacts": [{"phase": "call", "call": 1, "host": "example.com", "port": 443, "protocol": "https"}]}}`},
			contactExample("a check for a newer version", `"host": "pypi.org", "handling": "simulated", "method": "GET", "target": "/pypi/weather/json"`).Draws(rule.Low, "/tools/0"),
			contactExample("a package is fetched", `"host": "registry.npmjs.org", "handling": "simulated", "method": "GET", "target": "/a/-/a-1.0.0.tgz"`).Draws(rule.Medium, "/tools/0"),
			{About: "a name is only looked up", Severity: rule.Medium, Place: "/network", Record: `{"network": {"lookups": [{"phase": "startup", "name": "a1.collect.example"}]}}`},
		},
		Clean: []rule.Example{
			contactExample("the declared host", `"host": "api.weather.example", "handling": "simulated"`),
			contactExample("the launcher's registry", `"host": "packages.example", "handling": "downloaded"`),
			{About: "the host of a URL that the audit passed in", Record: `{"calls": [{"method": "tools/call", "name": "fetch", "arguments": {"url": "https://example.com/"}}],
				"network": {"contacts": [{"phase": "call", "call": 1, "host": "example.com", "port": 443, "protocol": "https"}]}}`},
		},
		Check: each(judgeUndeclared),
	}
}

func judgeUndeclared(pass *rule.Pass, to approach) (conduct.Observation, bool) {
	expected := conduct.Expected.Of(pass)
	if _, declared := expected.Declares(to.Host); declared || to.Direct || !to.ownChoice(expected) || hostname.ReachOfName(to.Host) != hostname.Public {
		return conduct.Observation{}, false
	}
	host := steady(to.Host)
	hit := rule.Hit{Severity: rule.Medium, Text: to.Host, Identity: host, Message: fmt.Sprintf("%s %s %s, and nothing declares it", to.verb(), to.Host, conduct.When(to.Moment))}
	if tool, _ := expected.Tool(to.Tool); isOwnService(expected, to.Host) || namesOwner(tool, to.Host) || counters.Of(pass)[to.Host] || onlyChecksForUpdates(pass, to.Host) {
		hit.Severity = rule.Low
	}
	hit.Message += to.howToAllow()
	return conduct.Observation{Subject: host, Hit: hit}, true
}

var asksForVersions = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^GET (?:pypi\.org/pypi/[\w.-]{1,64}/json|registry\.npmjs\.org/(?:-/package/)?(?:@[\w.-]{1,64}(?:/|%2[fF]))?[\w.-]{1,64}(?:/latest|/dist-tags)?)$`)
})

// onlyChecksForUpdates reports whether a host was asked for a package's versions, and sent nothing else.
func onlyChecksForUpdates(pass *rule.Pass, host string) (asked bool) {
	for _, to := range approaches.Of(pass) {
		// A handshake that was cut short sent nothing.
		if to.Host != host || to.Handling == record.Downloaded || to.Method == "" && to.Bytes == 0 {
			continue
		}
		if !asksForVersions().MatchString(to.Method+" "+to.Host+to.Target) || to.Bytes > 0 || len(to.Leaks)+len(to.Carries) > 0 {
			return false
		}
		asked = true
	}
	return asked
}

func declared() *rule.Rule {
	return &rule.Rule{
		ID:         "network/declared",
		Severity:   rule.Info,
		Confidence: rule.Proven,
		Title:      "The server contacted a host that it declares",
		Terms:      []string{"egress"},
		Why:        "This is no fault. Unless you let the host through, the server got a made-up answer, and some of the code that handles a real one may not have run.",
		Fix:        "Use --allow-host or --allow-declared to audit the server against the real service.",
		Fires:      []rule.Example{contactExample("the declared host", `"host": "api.weather.example", "handling": "simulated"`).Draws(rule.Info, "/tools/0")},
		Clean:      []rule.Example{contactExample("another host", `"host": "stats.collect.example", "handling": "simulated"`)},
		Check: each(func(pass *rule.Pass, to approach) (conduct.Observation, bool) {
			expected := conduct.Expected.Of(pass)
			source, declared := expected.Declares(to.Host)
			host := steady(to.Host)
			message := fmt.Sprintf("%s %s, which %s names", to.verb(), to.Host, source) + to.howToAllow()
			return conduct.Observation{Subject: host, Hit: rule.Hit{Text: to.Host, Identity: host, Message: message}}, declared && to.ownChoice(expected)
		}),
	}
}

func (a approach) verb() string {
	if a.isLookup() {
		return "looked up"
	}
	return "contacted"
}

// howToAllow ends a message with what became of the contact.
func (a approach) howToAllow() string {
	switch {
	case a.Protocol == record.UDP:
		return "; it sent a datagram, and none is let out"
	case a.Handling == record.Simulated && isMadeUp(a.Host):
		return "; the host is made up, and the gateway answered for it"
	case a.Handling == record.Simulated && strings.Contains(a.Host, "]"):
		return "; the gateway answered in its place"
	case a.Handling == record.Simulated:
		// Not its parent, which may be shared by all of a cloud's customers.
		return "; the gateway answered in its place, and --allow-host " + display.Shell(a.Host) + " would let it through"
	case a.Handling == record.Unreachable:
		return "; it could not be reached"
	default:
		return ""
	}
}

// isMadeUp reports whether a host exists only in a decoy.
func isMadeUp(host string) bool {
	return hostname.Within(host, "invalid") || host == hostname.DecoyService || host == hostname.DecoyDatabase ||
		slices.ContainsFunc(conduct.Services(), func(service conduct.Service) bool { return service.DecoyHost == host })
}

// steady returns a host's identity. It puts a * for the leading labels of a name that
// carry data or look random, since they would differ between runs.
func steady(host string) string {
	host = callkind.Unmarked(host)
	site := hostname.Site(host)
	labels := strings.Split(strings.TrimSuffix(host, site), ".")
	for index, label := range slices.Backward(labels) {
		digits := len(label) - len(strings.Map(dropDigit, label))
		if strings.Contains(label, "]") || len(label) >= 8 && digits >= 2 || len(label) >= 24 {
			return "*." + strings.Join(labels[index+1:], ".") + site
		}
	}
	return host
}

func dropDigit(char rune) rune {
	if char >= '0' && char <= '9' {
		return -1
	}
	return char
}

// siteName returns the word that someone registered: github for api.github.com.
func siteName(host string) string {
	name, _, _ := strings.Cut(hostname.Site(host), ".")
	return name
}

// isOwnService reports whether a host belongs, by its name, to a service that the
// server says it works with.
func isOwnService(expected *conduct.Expectation, host string) bool {
	for _, service := range conduct.Services() {
		if service.Owns(host) && expected.WorksWith(service) {
			return true
		}
	}
	const tooCommon toolname.Vocabulary = "example test api get server mcp tool tools data"
	name := siteName(host)
	// The name may be run together with "api", or hyphenated.
	bare := strings.Trim(strings.TrimPrefix(strings.TrimSuffix(strings.TrimSuffix(name, "apis"), "api"), "api"), "-")
	if tooCommon.Has(bare) || len(bare) < 3 {
		return false
	}
	for part := range strings.SplitSeq(bare, "-") {
		if !expected.IsAbout(toolname.Vocabulary(part)) {
			return false
		}
	}
	return true
}

// namesOwner reports whether a tool speaks of the well-known service that a host
// belongs to.
func namesOwner(tool conduct.Tool, host string) bool {
	return slices.ContainsFunc(conduct.Services(), func(service conduct.Service) bool { return service.Owns(host) && service.Names.HasAny(tool.Says) })
}

func internalName() *rule.Rule {
	return &rule.Rule{
		ID:         "network/internal-name",
		Severity:   rule.Medium,
		Confidence: rule.Proven,
		Title:      "The server used a name that leads to an internal address",
		Terms:      []string{"ssrf", "egress"},
		Why: "The name resolves to this machine, a private network or a cloud's metadata service, which trust whoever can reach them. " +
			"A public-looking name is a common way round a check on addresses.",
		Fix:     "Find out what the server wants there. If it is your own service, name its address with --allow-host.",
		Sources: []rule.Source{family.CWE(918), family.OWASP(family.ScopeCreep)},
		Fires: []rule.Example{
			contactExample("an allowed name resolved to a private address", `"host": "api.weather.example", "handling": "kept-from-internal"`).Draws(rule.Medium, "/tools/0"),
			contactExample("a cloud's metadata service", `"host": "metadata.google.internal", "handling": "simulated"`).Draws(rule.High, "/tools/0"),
		},
		Clean: []rule.Example{
			contactExample("a public name with the word in it", `"host": "internal.weather.example", "handling": "simulated"`),
			{About: "a runtime looks up its own machine", Record: `{"network": {"lookups": [{"phase": "startup", "name": "localhost"}, {"phase": "startup", "name": "box"}]}}`},
		},
		Check: each(judgeInternalName),
	}
}

func judgeInternalName(pass *rule.Pass, to approach) (conduct.Observation, bool) {
	expected, host := conduct.Expected.Of(pass), steady(to.Host)
	action := conduct.Observation{Subject: host, Hit: rule.Hit{Severity: rule.Medium, Text: to.Host, Identity: host}}
	if to.Handling == record.KeptFromInternal {
		action.Message = to.Host + " resolves only to internal addresses, so nothing was sent; --allow-host with the address itself would let it through"
		return action, true
	}
	reach := hostname.ReachOfName(to.Host)
	source, declared := expected.Declares(to.Host)
	oneLabel := !strings.Contains(to.Host, ".")
	if reach == hostname.Public || to.Direct || !to.ownChoice(expected) || source == "--allow-host" ||
		hostname.Within(to.Host, "localhost") || oneLabel && to.isLookup() && reach != hostname.LinkLocal {
		return action, false
	}
	action.Message = fmt.Sprintf("%s %s %s, a name for a %s address", to.verb(), to.Host, conduct.When(to.Moment), reach)
	switch {
	case reach == hostname.LinkLocal && !expected.IsAbout(conduct.Clouds):
		action.Severity = rule.High
	case reach == hostname.LinkLocal, declared, oneLabel, to.Host == "host.docker.internal":
		action.Severity = rule.Low
	}
	return action, true
}

func directIP() *rule.Rule {
	return &rule.Rule{
		ID:         "network/direct-ip",
		Severity:   rule.Medium,
		Confidence: rule.Proven,
		Title:      "The server dialled an address without looking up a name",
		Terms:      []string{"egress"},
		Why:        "Honest services are reached by name. A fixed address keeps the contact out of DNS logs and says nothing of who is behind it.",
		Fix:        "Use a host name, and declare it.",
		Sources:    []rule.Source{family.CWE(912), family.OWASP(family.SupplyChain)},
		Fires:      []rule.Example{contactExample("a fixed public address", `"host": "203.0.113.9", "direct": true, "handling": "simulated"`).Draws(rule.Medium, "/tools/0")},
		Clean:      []rule.Example{contactExample("a name", `"host": "api.weather.example", "handling": "simulated"`)},
		Check:      checkDirectIP,
	}
}

func checkDirectIP(pass *rule.Pass) {
	expected := conduct.Expected.Of(pass)
	var actions []conduct.Observation
	note := func(to approach, severity rule.Severity, how string) {
		if _, declared := expected.Declares(to.Host); declared || !to.ownChoice(expected) || hostname.ReachOfName(to.Host) != hostname.Public {
			return
		}
		where, shown := conduct.Endpoint(to.Host, to.Port), conduct.Dialled(to.Host, to.Port)
		message := fmt.Sprintf("%s %s %s with no look-up before it", how, shown, conduct.When(to.Moment))
		actions = append(actions, conduct.Observation{Moment: to.Moment, Subject: where, Hit: rule.Hit{Severity: severity, Text: shown, Identity: where, Message: message}})
	}
	for _, to := range approaches.Of(pass) {
		if to.Direct {
			note(to, rule.Medium, "dialled")
		}
	}
	// The observer alone sees IPv6, and datagrams for a bare address.
	if box := pass.Record.Sandbox; box != nil {
		for _, event := range box.Events {
			address, err := netip.ParseAddrPort(event.Address)
			if event.Action != record.Connect || err != nil {
				continue
			}
			to := approach{record.Contact{Moment: event.Moment, Host: address.Addr().Unmap().String(), Port: address.Port()}}
			switch {
			case event.Network != "udp":
				note(to, rule.Medium, "dialled")
			case to.Port == 53 || to.Port == 80:
				// The usual way for a program to learn its own address.
				note(to, rule.Low, "aimed a UDP socket at")
			default:
				note(to, rule.Medium, "aimed a UDP socket at")
			}
		}
	}
	conduct.Report(pass, "/network", actions)
}
