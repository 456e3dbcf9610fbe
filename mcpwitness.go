// Package mcpwitness audits Model Context Protocol servers.
//
// [Audit] is all that most programs need. It is two steps that can be taken
// apart: [Observe] does all the I/O and returns a redacted record, and [Judge] is
// a pure function of that record. Save the record, and anyone can judge it again
// with no server.
package mcpwitness

import (
	"cmp"
	"context"
	"errors"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/internal/judge/launch"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
	"github.com/mcpwitness/mcpwitness/internal/observe"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// Audit observes a target and judges what it saw. Findings are not errors: see
// the report's verdict. As with [Observe], an error can come with a report.
// So does a 401: the report then covers what the server shows a stranger. So does
// known malware, which is not started outside the sandbox.
func Audit(ctx context.Context, target Target, options Options) (*report.Report, error) {
	rec, err := Observe(ctx, target, options)
	if rec = cmp.Or(rec, observe.Locked(err)); rec == nil {
		return nil, err
	}
	result, judgeErr := Judge(rec, options)
	return result, errors.Join(judgeErr, err)
}

// Observe lists what a target offers, makes the calls that the options allow,
// and returns the record, with its secrets removed. No process outlives it.
//
// An error means that no catalog could be had, and says what to try. What goes
// wrong after that is in the record, except that what could not be removed or
// saved at the end, such as a container, is an error that comes with the record.
func Observe(ctx context.Context, target Target, options Options) (*record.Record, error) {
	// A mistake in the judging options should not cost the user a whole audit.
	if _, err := options.forJudge(); err != nil {
		return nil, err
	}
	spawn.Sweep()
	rec, err := observe.Run(ctx, observe.Target(target), options.forObserve())
	if rec != nil && rec.Package.Name == "" && target.Command != nil {
		rec.Package = launch.Package(rec.Target.Command)
	}
	return rec, err
}

// Judge applies the rules to a record. It reads nothing else but the options'
// Advisories, and leaves the record as it is.
func Judge(rec *record.Record, options Options) (*report.Report, error) {
	if rec == nil {
		return nil, errors.New("there is no record to judge")
	}
	if rec.Format != "" {
		if err := files.CheckFormat(rec.Format, record.Format); err != nil {
			return nil, err
		}
	}
	judging, err := options.forJudge()
	if err != nil {
		return nil, err
	}
	options.addBaseline(&judging)
	return judge.Run(rec, judging), nil
}
