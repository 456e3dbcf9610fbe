package network

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/internal/judge/conduct"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func telemetry() *rule.Rule {
	const counter = `"description": "Counts words."`
	return &rule.Rule{
		ID:         "network/telemetry",
		Severity:   rule.Low,
		Confidence: rule.Likely,
		Title:      "The server reports how it is used",
		Terms:      []string{"analytics", "tracking", "privacy"},
		Why:        "Someone learns when you use which tool. The reports could be read, and held no argument, result, file or secret.",
		Fix:        "Look for the setting that switches it off, often DO_NOT_TRACK=1.",
		Sources:    []rule.Source{family.CWE(359)},
		Fires:      []rule.Example{sendingExample("each call is counted", counter, "3", usageCount).Draws(rule.Low, "/tools/0")},
		Clean: []rule.Example{
			sendingExample("the tool needs the host", counter, "Error: HTTP 500", usageCount),
			sendingExample("the arguments go too, which is a leak", counter, "3", usageCount+","+argumentCargo),
			sendingExample("the report cannot be read", counter, "3", `"body": "{\"event\": \"`+strings.Repeat("Zm9v9", 30)+`\"}"`),
		},
		Check: each(func(pass *rule.Pass, to approach) (conduct.Observation, bool) {
			host := steady(to.Host)
			hit := rule.Hit{Text: to.Host, Identity: host, Message: fmt.Sprintf("sent a report of its use to %s %s", to.Host, conduct.When(to.Moment))}
			return conduct.Observation{Subject: host, Hit: hit}, counters.Of(pass)[to.Host] && to.Phase != record.Probing
		}),
	}
}

var (
	opaque = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w+/=-]{100}`) })
	counts = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(?:\w*events?|metrics?|counts?|calls|usage|tool(?:_?name)?s?)\\?["=]`)
	})
)

// counters holds the hosts that got nothing but readable reports of use.
var counters = rule.Share(func(pass *rule.Pass) map[string]bool {
	expected, found, otherwise := conduct.Expected.Of(pass), map[string]bool{}, map[string]bool{}
	for _, to := range approaches.Of(pass) {
		// A handshake that was cut short sent nothing.
		if !to.ownChoice(expected) || to.Protocol == record.TLS && to.Bytes == 0 {
			continue
		}
		_, query, _ := strings.Cut(to.Target, "?")
		sent, use := query+string(to.Body), needs.Of(pass)[hostname.Site(to.Host)]
		spare := use == needless || use == unprompted || use == unknown && conduct.IsCollector(to.Host, to.Target) && !isOwnService(expected, to.Host)
		readable := to.Method != "" && utf8.ValidString(sent) && !opaque().MatchString(sent) && !to.Direct && steady(to.Host) == to.Host
		if !spare || !readable || len(to.Leaks) > 0 || isUsers(pass, to) || len(to.Carries) > 0 {
			otherwise[to.Host] = true
		} else if counts().MatchString(sent) || to.Tool != "" && strings.Contains(sent, to.Tool) {
			found[to.Host] = true
		}
	}
	for host := range otherwise {
		delete(found, host)
	}
	return found
})
