package redact

import (
	"regexp"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/record"
)

// AddSetting registers, as forwarded, the secrets written in a named value of a
// configuration file. A reference to a secret, or the path of one, is not one.
func (r *Redactor) AddSetting(name, value string) {
	if isWrittenSecret(name, value) {
		r.Add(record.Secret{Kind: record.Forwarded, Name: name}, value)
	}
	r.AddCommand([]string{value})
}

// Veil writes asterisks over every long run of letters and digits that could be
// a key, and keeps the text's length. It is for quoting a command or an address,
// where a secret may stand with no name and no known shape.
func Veil(text string) string {
	const unlikeAWord = 24
	return longRun().ReplaceAllStringFunc(text, func(run string) string {
		isUUID := len(run) == 36 && strings.Count(run, "-") == 4 && run[8] == '-'
		if isUUID || opaque(run) || len(run) >= unlikeAWord && !strings.ContainsAny(run, "-_") {
			return strings.Repeat("*", len(run))
		}
		return run
	})
}

var longRun = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w-]{12,}`) })
