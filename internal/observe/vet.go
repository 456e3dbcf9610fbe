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
	if err := s.vet(s.Record); err != nil {
		return s.stopWithRecord(errors.New(s.Redactor.Text("the server was not started: "+err.Error())), "known malware is not started outside the sandbox")
	}
	return nil
}

// giveUp ends a session that has no catalog. Known malware is reported all the same, since
// it seldom works as a server, and a registry soon withdraws it.
func (s *Session) giveUp(cause error) error {
	if s.Sandbox != nil {
		s.Record.Inventory = s.Sandbox.Inventory()
	}
	err := errors.Join(s.Explain(cause), s.Abort())
	if malware := s.vet(s.Record); malware != nil {
		return s.stopWithRecord(errors.Join(err, errors.New(s.Redactor.Text(malware.Error()))), "the server did not start")
	}
	return err
}

// stopWithRecord gives an error the record of a command and its packages alone.
func (s *Session) stopWithRecord(err error, reason string) error {
	s.Record.Target.Transport, s.Record.Target.Unconfined, s.Record.Partial = record.Stdio, "", record.Sections()
	s.Failed(record.FamilyProtocol, reason)
	s.Redactor.Record(s.Record)
	return &lockedError{err, s.Record}
}
