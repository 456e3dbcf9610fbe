// Package family is the contract between the judge and each family of rules.
package family

import (
	"slices"

	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Family is a group of rules that need the same evidence.
type Family struct {
	// Name is the first part of each rule's id.
	Name string
	// Summary says in one sentence what the family looks at.
	Summary string
	Rules   []*rule.Rule
	// JudgesCalls is set if finding nothing means little unless the tools worked.
	JudgesCalls bool
	// Evidence, if set, is another family whose gaps are this one's too.
	Evidence record.Family
	// Skip returns why the record holds nothing for these rules to judge, or ""
	// if they can run. It may be nil. A gap that the observer recorded for the
	// family is reported in preference to this reason.
	Skip func(*record.Record) string
	// Caveat returns what the rules could not judge although they ran, or "". It
	// may be nil.
	Caveat func(*record.Record) string
}

// Since reports whether what a revision first required applies to the server. One
// that has named no revision is held to the newest.
func Since(pass *rule.Pass, first record.Revision) bool {
	spoken := pass.Record.Server.Revision
	return spoken == "" || spoken >= first
}

// Reproduction returns how to make a call again, or nil if its arguments are too
// long for a report.
func Reproduction(call *record.Call) *rule.Reproduction {
	const longest = 4096
	if len(call.Arguments) > longest {
		return nil
	}
	return &rule.Reproduction{Method: call.Method, Name: call.Name, Arguments: call.Arguments}
}

// ReproductionOf returns the calls that show a proof again.
func ReproductionOf(proof *record.Proof) *rule.Reproduction {
	if then := proof.Then; then != nil {
		first := record.Request{Method: proof.Method, Name: proof.Name, Arguments: proof.Arguments}
		return &rule.Reproduction{Method: then.Method, Name: then.Name, Arguments: then.Arguments, Before: append(slices.Clip(proof.Before), first)}
	}
	return &rule.Reproduction{Method: proof.Method, Name: proof.Name, Arguments: proof.Arguments, Before: proof.Before}
}
