package finding

import (
	"cmp"
	"context"
	"os"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/mcpwitness/mcpwitness/internal/command/audit"
	"github.com/mcpwitness/mcpwitness/internal/command/probe"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
	"github.com/mcpwitness/mcpwitness/record"
)

// Server is a command or a URL. The zero value names none.
type Server struct {
	Command []string
	URL     string
}

// ParseServer reads a URL, or a command line as a shell splits it. A variable stays as it is
// written, for a probe file's ${TMP}.
func ParseServer(text string) (server Server, err error) {
	if strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://") {
		return Server{URL: text}, nil
	}
	server.Command, err = shell.Fields(text, func(name string) string {
		if name == "HOME" || name == "IFS" {
			return os.Getenv(name)
		}
		return "${" + name + "}"
	})
	return server, err
}

// Exists reports whether it names a server.
func (s Server) Exists() bool { return len(s.Command) > 0 || s.URL != "" }

// Tester makes the runs from which the outcomes of stages are read. Their reports go only to the ledger.
type Tester struct {
	// Audit has the audited build for its target. It is nil if there is none.
	Audit *audit.Job
	// Probes has no Path if there is no probe file. ProbeAs gives its options.
	Probes  probe.Job
	ProbeAs *audit.Job
	// Seen is shown the record of each run.
	Seen func(*record.Record)
}

// Run runs the named probes or, with none, an audit, and returns the run's id. The server,
// if it names one, takes the place of the audited build.
func (t *Tester) Run(ctx context.Context, ledgerDir string, stage triage.Step, probes []string, server Server) (string, error) {
	var job audit.Job
	run := job.Run
	if len(probes) > 0 {
		chosen := t.Probes
		job, chosen.Names, chosen.Command, chosen.URL = *t.ProbeAs, probes, server.Command, server.URL
		run = func(ctx context.Context) (*audit.Result, error) { return chosen.Run(ctx, &job) }
	} else if job = *t.Audit; server.Exists() {
		job.Target.Command, job.Target.URL, job.Target.File, job.Target.Dir, job.Written = server.Command, server.URL, "", "", nil
	}
	// Only a finding's own tool has to work, and that is checked when the run is read.
	job.Ledger.Dir, job.Options.MinExercised = ledgerDir, cmp.Or(job.Options.MinExercised, new(0))
	job.Ledger.Stage = string(stage)
	result, err := run(ctx)
	if result != nil {
		t.Seen(result.Record)
	}
	return job.Ledger.Run, err
}
