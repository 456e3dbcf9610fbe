package observe

import (
	"errors"

	"github.com/mcpwitness/mcpwitness/internal/mcp/packages"
	"github.com/mcpwitness/mcpwitness/record"
)

func (s *Session) vet(rec *record.Record) error {
	if s.options.Vet == nil {
		return nil
	}
	return s.options.Vet(rec)
}

// vetInstalled lists the packages of a command that is about to run unconfined. If it
// must not, the error comes with a record, as for [Locked].
func (s *Session) vetInstalled(env []string) error {
	s.Record.Inventory = packages.Read(packages.Command{Args: s.target.Command, Dir: s.target.Dir, Env: env}).Inventory()
	err := s.vet(s.Record)
	if err == nil {
		return nil
	}
	s.Record.Target.Transport, s.Record.Target.Unconfined, s.Record.Partial = record.Stdio, "", record.Sections()
	s.Failed(record.FamilyProtocol, "known malware is not started outside the sandbox")
	s.Redactor.Record(s.Record)
	return &lockedError{errors.New(s.Redactor.Text(err.Error())), s.Record}
}
