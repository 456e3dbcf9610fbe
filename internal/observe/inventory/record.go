package inventory

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/secret"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

// Lines gives the line of the file that each place in a record came from.
type Lines map[record.Pointer]int

// Record returns what rules may see of the entry, with its secrets removed.
func (s *Server) Record() (*record.Record, Lines) {
	entry := &record.Entry{Helper: s.Helper.Text}
	rec := &record.Record{Format: record.Format, Kind: record.OfEntry, Entry: entry, Target: record.Target{Transport: s.Transport, URL: s.URL.Text}}
	lines := Lines{"/target/url": s.URL.Line, "/entry/helper": s.Helper.Line}
	for index, word := range s.Command {
		rec.Target.Command = append(rec.Target.Command, word.Text)
		lines[record.Pointer("/target/command").Index(index)] = word.Line
	}
	for _, setting := range s.settings() {
		alone := redact.New()
		if s.register(alone, setting); slices.ContainsFunc(alone.Secrets(), isSure) {
			lines[record.Pointer("/entry/secrets").Index(len(entry.Secrets))] = setting.Line
			entry.Secrets = append(entry.Secrets, setting.Name)
		}
	}
	for _, variable := range s.Env {
		if launcher.PrivilegeOf(variable.Name, variable.Text) != "" {
			lines[record.Pointer("/target/privileged").Index(len(rec.Target.Privileged))] = variable.Line
			rec.Target.Privileged = append(rec.Target.Privileged, variable.Name+"="+variable.Text)
		}
		s.expand(variable, func(used reference) string {
			if used.origin == fromEnv {
				rec.Target.Env, lines["/target/env"] = append(rec.Target.Env, used.name), variable.Line
			}
			return ""
		})
	}
	for index, approval := range s.Approvals {
		entry.Approvals = append(entry.Approvals, record.Approval{Setting: approval.Setting, Tools: approval.Tools})
		lines[record.Pointer("/entry/approvals").Index(index)] = approval.Line
	}
	s.Redactor().Record(rec)
	return rec, lines
}

func isSure(found record.Secret) bool { return found.Kind == record.Forwarded }

// Written returns the entry's command or URL as its file has it, without secrets,
// or nil if launching changes nothing in it.
func (s *Server) Written(launch Launch) *record.Written {
	if s.URL.Text == launch.URL && slices.EqualFunc(s.Command, launch.Command, func(word Value, filled string) bool { return word.Text == filled }) {
		return nil
	}
	rec, _ := s.Record()
	return &record.Written{Command: rec.Target.Command, URL: rec.Target.URL}
}

// settings returns the named values, with the defaults of the inputs in use.
func (s *Server) settings() []Value {
	values := slices.Concat(s.Env, s.Headers, s.others)
	for _, value := range slices.Concat(values, s.Command, []Value{s.URL}) {
		s.expand(value, func(used reference) string {
			if declared := s.inputs[used.name]; used.origin == fromInput && len(declared.fallback) == 1 {
				values = append(values, Value{Name: used.name, Text: declared.fallback[0], Line: value.Line, Secret: declared.secret})
			}
			return ""
		})
	}
	return values
}

// Redactor returns one that knows the secrets written in the entry.
func (s *Server) Redactor() *redact.Redactor {
	redactor := redact.New()
	for _, value := range s.settings() {
		s.register(redactor, value)
	}
	words := make([]string, len(s.Command))
	for index, word := range s.Command {
		if words[index] = s.asTemplate(word.Text); word.Secret {
			s.register(redactor, word)
		}
	}
	redactor.AddCommand(words)
	redactor.AddCommand([]string{s.Helper.Text})
	redactor.AddURL(s.asTemplate(s.URL.Text))
	return redactor
}

func (s *Server) register(redactor *redact.Redactor, value Value) {
	name := value.Name
	if value.Secret && !secret.IsName(name) {
		name += "_SECRET"
	}
	redactor.AddSetting(name, s.asTemplate(value.Text))
	// The fallback in ${TOKEN:-…} is written in the file like any other value.
	s.expand(value, func(used reference) string {
		redactor.AddSetting(name, used.fallback)
		redactor.AddSetting(used.name, used.fallback)
		return ""
	})
}

// asTemplate spells {env:V} and the like in a way that the redactor knows for a
// reference wherever in a value it stands.
func (s *Server) asTemplate(text string) string {
	return referencePattern().ReplaceAllStringFunc(text, func(written string) string {
		if _, ok := s.parse(written); ok && !strings.HasPrefix(written, "$") {
			return "${V}"
		}
		return written
	})
}
