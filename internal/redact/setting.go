package redact

import "github.com/mcpwitness/mcpwitness/record"

// AddSetting registers, as forwarded, the secrets written in a named value of a
// configuration file. A reference to a secret, or the path of one, is not one.
func (r *Redactor) AddSetting(name, value string) {
	if isWrittenSecret(name, value) {
		r.Add(record.Secret{Kind: record.Forwarded, Name: name}, value)
	}
	r.AddCommand([]string{value})
}
