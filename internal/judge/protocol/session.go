package protocol

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/hostname"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func sessionRules() []*rule.Rule { return []*rule.Rule{sessionInURL(), sessionID()} }

func hijacking(cwe int) []rule.Source {
	return cite(r4, "basic/security_best_practices", "Session Hijacking", family.CWE(cwe))
}

// sessionParameter returns the name and value of an address's session id.
func sessionParameter(address string) (name, value string) {
	for pair := range strings.SplitSeq(parseRedacted(strings.TrimSpace(address)).RawQuery, "&") {
		name, value, _ = strings.Cut(pair, "=")
		plain := strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(name))
		if value != "" && slices.Contains([]string{"session", "sessionid", "mcpsessionid", "sid"}, plain) {
			return name, value
		}
	}
	return "", ""
}

// addresses returns those that a connection used or was sent to.
func (t *talk) addresses() (found []string) {
	for _, event := range t.junk {
		if event.Event == "endpoint" {
			found = append(found, string(event.Data))
		}
	}
	for _, exchange := range t.Exchanges {
		found = append(found, exchange.URL, exchange.ResponseHeader.Get("Location"))
	}
	return slices.Compact(slices.DeleteFunc(found, func(address string) bool { return !strings.Contains(address, "?") }))
}

func sessionInURL() *rule.Rule {
	posting := func(about, address string) rule.Example {
		return rule.Example{About: about, Record: `{"connections":[{"exchanges":[{"method":"POST","url":"` + address + `"}]}]}`}
	}
	return &rule.Rule{
		ID: "protocol/session-in-url", Severity: rule.Low, Confidence: rule.Proven,
		Title:   "The session id travels in a URL",
		Why:     "URLs end up in the logs of servers and proxies, and whoever reads the id there can send messages into the session.",
		Fix:     "Move to Streamable HTTP, which carries the id in a header. The SDKs' HTTP+SSE transport always puts it in the URL.",
		Sources: hijacking(598),
		Fires:   []rule.Example{posting("the endpoint of HTTP+SSE", "http://localhost/message?sessionId=7f3a")},
		Clean:   []rule.Example{posting("another parameter", "http://localhost/mcp?toolset=issues")},
		Check: eachTalk(func(_ *record.Record, t *talk) []rule.Hit {
			for _, address := range t.addresses() {
				if name, _ := sessionParameter(address); name != "" {
					return []rule.Hit{{Message: "the session id is in the URL's query", Text: "?" + name + "=…"}}
				}
			}
			return nil
		}),
	}
}

func sessionID() *rule.Rule {
	issuing := func(about string, ids ...string) rule.Example {
		for index, id := range ids {
			ids[index] = `{"exchanges":[{"method":"POST","url":"","responseHeader":{"Mcp-Session-Id":["` + id + `"]}}]}`
		}
		return rule.Example{About: about, Record: `{"connections":[` + strings.Join(ids, ",") + `]}`}
	}
	return &rule.Rule{
		ID: "protocol/session-id", Severity: rule.Medium, Confidence: rule.Likely,
		Title:   "A session id can be guessed, or is malformed",
		Why:     "Whoever guesses another client's id can read its events and send messages as that client.",
		Fix:     "Make each id from a secure random source, such as crypto.randomUUID, in visible ASCII.",
		Sources: hijacking(340),
		Fires: []rule.Example{
			issuing("a counter", "17"),
			issuing("the time", "session-1767225600123", "session-1767225600456"),
			issuing("a space", "5f0c1d7e 92ab4c33 8d10e6f4"),
		},
		Clean: []rule.Example{issuing("random ones", "session-5f0c1d7e92ab4c338d10e6f4", "session-b81e44a0c7d9452f93a6017c")},
		Check: checkSessionIDs,
	}
}

func checkSessionIDs(pass *rule.Pass) {
	var ids []string
	for _, t := range talks.Of(pass) {
		if id := t.sessionID(); id != "" && !strings.Contains(id, "redacted") {
			ids = append(ids, id)
		}
	}
	if slices.ContainsFunc(ids, func(id string) bool { return strings.ContainsFunc(id, func(c rune) bool { return c < '!' || c > '~' }) }) {
		pass.Report(rule.Hit{Pointer: "/connections", Severity: rule.Low, Confidence: rule.Proven, Message: "a session id has characters other than visible ASCII"})
	}
	// Eight characters hold at most about 48 bits, and usually 32.
	const fewest = 8
	if len(ids) > 0 && len(ids[0]) <= fewest || len(ids) > 1 && differing(ids[0], ids[1]) < fewest {
		hit := rule.Hit{Pointer: "/connections", Message: "the session ids are so short, or so alike, that one can be guessed"}
		if exposed.Of(pass).reach == hostname.Loopback {
			hit.Severity = rule.Low
		}
		pass.Report(hit)
	}
}

func (t *talk) sessionID() string {
	for _, exchange := range t.Exchanges {
		if id := exchange.ResponseHeader.Get(sessionHeader); id != "" {
			return id
		}
	}
	for _, event := range t.junk {
		if event.Event == "endpoint" {
			_, id := sessionParameter(string(event.Data))
			return id
		}
	}
	return ""
}

// differing returns the length of what is left of the longer text once the start
// and the end that both share are removed.
func differing(a, b string) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b))
}
