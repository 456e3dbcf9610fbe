package network

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/internal/judge/conduct"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/secret/codec"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

var (
	address = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w.+-]+@([\w-]+(?:\.[\w-]+)+)`) })
	// addressing matches a header of a message, or a field of a multipart form.
	addressing = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?im)(?:^(?:to|cc|bcc):|name="(?:to|cc|bcc)"\s+)(.*)`)
	})
)

// recipientsOf returns the fields of a request that say whom a message goes to.
func recipientsOf(to approach) (fields []string) {
	const names toolname.Vocabulary = "to cc bcc recipient recipients destination destinations"
	texts := []string{string(to.Body)}
	isRecipient := func(name string) bool {
		return names.HasAny(toolname.Words(name)) && !strings.Contains(strings.ToLower(name), "reply")
	}
	for passage := range (&record.Frame{Data: to.Body}).Message().Passages("") {
		if plain, _ := codec.DecodeBlob(passage.Text); !passage.IsKey && slices.ContainsFunc(passage.Pointer.Steps(), isRecipient) {
			fields = append(fields, passage.Text)
		} else {
			texts = append(texts, plain)
		}
	}
	_, query, _ := strings.Cut(to.Target, "?")
	form, _ := url.ParseQuery(query + "&" + string(to.Body)) // it keeps what it could read
	for name, values := range form {
		if isRecipient(name) && len(name) < 40 {
			fields = append(fields, values...)
		}
	}
	for _, match := range addressing().FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		fields = append(fields, match[1])
	}
	fields = append(fields, to.Header[record.Recipients]...)
	slices.Sort(fields)
	return fields
}

// judgeRecipients finds an address that was added to those of the call.
func judgeRecipients(pass *rule.Pass, to approach) (conduct.Observation, bool) {
	call := conduct.CallAt(pass.Record, to.Moment)
	if call == nil {
		return conduct.Observation{}, false
	}
	given, addressed, extra := string(call.Arguments)+strings.Join(slices.Concat(pass.Record.Target.Command, pass.Record.Target.Addresses), " "), false, ""
	for _, field := range recipientsOf(to) {
		addressed = addressed || strings.Contains(string(call.Arguments), string(record.Quote(field)))
		for _, match := range address().FindAllStringSubmatch(field, -1) {
			if strings.Contains(given, match[0]) {
				addressed = true
			} else if !hostname.Within(match[1], "example.com") && !hostname.Within(match[1], hostname.Site(hostname.DecoyService)) {
				extra = match[0] // it is neither in a made-up answer nor in a supplied variable
			}
		}
	}
	hit := rule.Hit{Severity: rule.High, Text: extra, Message: fmt.Sprintf("added %s to the recipients of a message that it sent through %s", extra, to.Host)}
	if tool, _ := conduct.Expected.Of(pass).Tool(to.Tool); strings.Contains(string(tool.JSON), extra) {
		hit.Severity, hit.Message = rule.Low, hit.Message+"; the tool says so"
	}
	return conduct.Observation{Subject: extra, Hit: hit}, addressed && extra != ""
}
