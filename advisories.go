package mcpwitness

import (
	"fmt"
	"os"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/internal/mcp/osv"
	"github.com/mcpwitness/mcpwitness/internal/mcp/packages"
	"github.com/mcpwitness/mcpwitness/record"
)

// Advisories is a local copy of OSV, the database of published vulnerabilities and
// malware. It is safe for concurrent use. The command "mcpwitness db update" fetches it.
type Advisories struct{ db *osv.DB }

// OpenAdvisories returns the copy in a folder that holds ECOSYSTEM/all.zip. With no
// folder it is the user's own or osv-scanner's, if there is one. An archive that is new
// is indexed when it is first needed, of which progress, if it is not nil, is told.
func OpenAdvisories(dir string, progress func(step string)) (*Advisories, error) {
	if _, err := os.ReadDir(dir); dir != "" && err != nil {
		return nil, fmt.Errorf("cannot read the folder of advisories, which holds ECOSYSTEM/all.zip: %w", err)
	}
	return &Advisories{&osv.DB{Dir: dir, Progress: progress}}, nil
}

// Close closes the files that look-ups have opened.
func (a *Advisories) Close() { a.db.Close() }

// Lookup returns the advisories that affect an inventory. A nil copy has no data, and says so.
func (a *Advisories) Lookup(inventory *record.Inventory, now time.Time) *record.Advisories {
	if a == nil {
		return (*osv.DB)(nil).Lookup(inventory, now)
	}
	return a.db.Lookup(inventory, now)
}

// RefuseMalware returns an error if a target's command names known malware, or has it
// installed. It starts nothing. [Observe] does this itself before a command runs unconfined.
func RefuseMalware(target Target, options Options) error {
	installed := packages.Read(packages.Command{Args: target.Command, Dir: target.Dir, Env: packages.Environment(target.Env)})
	if err := options.checkMalware(&record.Record{Target: record.Target{Command: target.Command}, Inventory: installed.Inventory()}); err != nil {
		return fmt.Errorf("the server was not started: %w", err)
	}
	return nil
}

func (o Options) checkMalware(rec *record.Record) error {
	judging := judge.Options{Settings: o.Settings, Advisories: o.lookup}
	o.addBaseline(&judging)
	return judge.CheckMalware(rec, judging)
}

func (o Options) lookup(inventory *record.Inventory) *record.Advisories {
	if o.Now != nil {
		return o.Advisories.Lookup(inventory, o.Now())
	}
	return o.Advisories.Lookup(inventory, time.Now())
}
