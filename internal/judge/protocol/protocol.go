// Package protocol judges whether a server keeps to the protocol, who can reach
// it, and what it does unasked.
//
// Rules that read the traffic work on any record that has some, a proxy's capture
// included. The others read the checks that an audit ran. Severity follows harm
// and not the specification's keyword: a fault that clients never meet is low.
package protocol

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/judge/oauth"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// The revisions, in order.
const (
	r1 = record.Revision20241105
	r2 = record.Revision20250326
	r3 = record.Revision20250618
	r4 = record.Revision20251125
	r5 = record.Revision20260728
)

// Family returns the rules.
func Family() family.Family {
	return family.Family{
		Name:    "protocol",
		Summary: "Whether the server keeps to the protocol, who can reach it, and what it does unasked.",
		Rules: slices.Concat(
			reachRules(), sessionRules(), unaskedRules(), oauth.Rules(), messageRules(), shapeRules(), lifecycleRules(),
			errorRules(), featureRules(), notificationRules(), callRules(), httpRules(), skillRules(), appRules(),
		),
		Skip: func(rec *record.Record) string {
			if len(rec.Connections) == 0 && rec.Authorization == nil && len(rec.Skills)+len(rec.AppPages) == 0 {
				return "there is no traffic to judge"
			}
			return ""
		},
	}
}

func cite(revision record.Revision, page, section string, more ...rule.Source) []rule.Source {
	return append([]rule.Source{family.Spec(revision, page, section)}, more...)
}

// reportSorted reports each message once, and in an order that does not depend
// on when things arrived. A server can vary a message without end, so there is a cap.
func reportSorted(pass *rule.Pass, hits []rule.Hit) {
	const most = 25
	slices.SortStableFunc(hits, func(a, b rule.Hit) int {
		return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Text, b.Text))
	})
	said := map[string]bool{}
	hits = slices.DeleteFunc(hits, func(hit rule.Hit) bool {
		repeated := said[hit.Message]
		said[hit.Message] = true
		return repeated
	})
	if len(hits) > most {
		hits[most-1].Message += fmt.Sprintf(" (and %d more of this kind)", len(hits)-most)
		hits = hits[:most]
	}
	for _, hit := range hits {
		pass.Report(hit)
	}
}

// all joins checks into one.
func all(checks ...func(*rule.Pass)) func(*rule.Pass) {
	return func(pass *rule.Pass) {
		for _, check := range checks {
			check(pass)
		}
	}
}

// exchanged is an example of one connection. A line that starts with > is the
// client's, and "jsonrpc" is added to each line that starts with a key.
func exchanged(about string, revision record.Revision, lines ...string) rule.Example {
	return connected(about, revision, "", lines...)
}

// served is like exchanged, over one HTTP exchange with the given members.
func served(about string, revision record.Revision, exchange string, lines ...string) rule.Example {
	return connected(about, revision, `{"url":"http://localhost/mcp",`+exchange+`}`, lines...)
}

func connected(about string, revision record.Revision, exchange string, lines ...string) rule.Example {
	transport, carrier := record.Stdio, ""
	if exchange != "" {
		transport, carrier = record.StreamableHTTP, `,"exchange":1`
	}
	frames := make([]string, len(lines))
	for index, line := range lines {
		from := record.FromServer
		if rest, ours := strings.CutPrefix(line, ">"); ours {
			from, line = record.FromClient, rest
		}
		if strings.HasPrefix(line, `"`) {
			line = `{"jsonrpc":"2.0",` + line + `}`
		}
		frames[index] = `{"from":"` + string(from) + `","data":` + string(record.Quote(line)) + carrier + `}`
	}
	return rule.Example{About: about, Record: `{"target":{"transport":"` + string(transport) + `"},"connections":[{"revision":"` + string(revision) +
		`","frames":[` + strings.Join(frames, ",") + `],"exchanges":[` + exchange + `]}]}`}
}

// answering is an example of one request and its result.
func answering(about string, revision record.Revision, method, result string) rule.Example {
	return exchanged(about, revision, `>"id":1,"method":"`+method+`"`, `"id":1,"result":`+result)
}

// tried is an example of one check, given the members that tell how it ended.
func tried(about string, revision record.Revision, name, ending string) rule.Example {
	return rule.Example{About: about, Record: `{"trials":[` + trialJSON(revision, name, ending) + `]}`}
}

func trialJSON(revision record.Revision, name, ending string) string {
	return `{"name":"` + name + `","revision":"` + string(revision) + `",` + ending + `}`
}

// The usual endings of a check or a call in an example.
const (
	accepted = `"outcome":"answered","result":{}`
	ignored  = `"outcome":"ignored"`
	crashed  = `"outcome":"dropped"`
)

func refusedWith(code int) string {
	return fmt.Sprintf(`"outcome":"answered","error":{"code":%d,"message":"No"}`, code)
}

func withStatus(status int) string { return fmt.Sprintf(`"outcome":"answered","status":%d`, status) }

// eachCatalog makes a check of a function that returns the faults of one listing. Their
// pointers start at the catalog.
func eachCatalog(find func(*record.Record, *record.Catalog) []rule.Hit) func(*rule.Pass) {
	return func(pass *rule.Pass) {
		rec := pass.Record
		var hits []rule.Hit
		look := func(listed *record.Catalog, root record.Pointer) {
			for _, hit := range find(rec, listed) {
				hit.Pointer = root + hit.Pointer
				hits = append(hits, hit)
			}
		}
		if look(&rec.Catalog, ""); rec.Relisted != nil {
			look(rec.Relisted, "/relisted")
		}
		for index := range rec.Variants {
			look(&rec.Variants[index].Catalog, record.Pointer("/variants").Index(index))
		}
		reportSorted(pass, hits)
	}
}

// readInFull reports whether an entry that a listing lacks was asked for and refused.
func readInFull(rec *record.Record, listed *record.Catalog, section record.Section) bool {
	return listed == &rec.Catalog && rec.Kind == record.OfServer && !slices.Contains(rec.Partial, section)
}
