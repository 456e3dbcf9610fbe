package mcpwitness

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/internal/judge/compat"
	"github.com/mcpwitness/mcpwitness/internal/observe"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Target is what to audit. Set one of Command, URL, and File or Reader.
type Target struct {
	// Command is a program and its arguments. It speaks MCP on stdio or, in the
	// sandbox, over HTTP.
	Command []string
	// Env holds the only real variables that the command is given.
	Env map[string]string
	// Canaries names variables, besides the usual ones, that are given a made-up
	// secret whose travels are watched.
	Canaries []string
	// Dir is the command's working folder. The default is the current one.
	Dir string

	// URL is a Streamable HTTP or HTTP+SSE endpoint.
	URL string
	// Header is sent with each request. Its values are treated as secrets.
	Header http.Header

	// Secrets holds, by name, values within Command, Env or URL that must be
	// redacted though nothing around them shows that they are secret.
	Secrets map[string]string

	// File is the path of a saved tools/list result or record.
	File string
	// Reader supplies the content instead. File is then only a name for messages.
	Reader io.Reader
}

// Options adjust an audit. The zero value gives the safe defaults.
type Options struct {
	// NoSandbox lets a command run on this machine, unconfined.
	NoSandbox bool
	// Sandbox shapes the sandbox that a command otherwise runs in. See [Init].
	Sandbox SandboxOptions
	// Probe says which tools may be called. The default makes no real write.
	Probe record.Policy
	// Calls is the path of a file of set-up calls and real values for arguments. It
	// allows no call that Probe does not.
	Calls string
	// CatalogOnly stops after the listing: nothing is called or tested.
	CatalogOnly bool
	// OtherClients has CatalogOnly list as other kinds of client too, as a whole audit does.
	OtherClients bool
	// AllRevisions tests conformance in every revision that the server has, and
	// not only in the newest of each era.
	AllRevisions bool
	// StallTimeout is how long a call has to give up on an upstream that the sandbox
	// keeps silent. The default is 15 s, or the limit on one call if that is less.
	StallTimeout time.Duration
	Limits       Limits
	// Source is the server's source folder, whose README is compared with what
	// is served. The default is the package that the command runs, if known.
	Source string

	// FailOn is the severity at which a finding fails the audit. The default is
	// medium.
	FailOn rule.Severity
	// MinExercised is the percentage of the tools it may call that an audit must
	// exercise, or be incomplete. Nil means 50 in the sandbox, and 0 elsewhere.
	MinExercised *int
	// Clients names the MCP clients that the server must work in, such as
	// "cursor". What one of them would refuse is a finding of high severity.
	Clients []string
	// Only, if set, names the families ("desc") and rules ("launch/unpinned") to
	// apply. The report's coverage shows what was left out.
	Only []string
	// Baseline, if set, is compared with the server, and its waivers are applied.
	Baseline *Baseline
	// Advisories is the copy of OSV in which the server's packages are looked up. With
	// none, the report's coverage says that they were not.
	Advisories *Advisories
	// Settings, if set, change rules' severities, switch rules off and require
	// coverage. The report repeats them.
	Settings *report.Settings
	// Rules are your own, and run after the built-in ones. Each id starts with "custom/".
	Rules []*rule.Rule

	// Progress, if set, is told of each step. The text may quote the server, so
	// pass it through [rule.Visible] before printing it.
	Progress func(step string)
	// Now is the clock. The default is time.Now.
	Now func() time.Time
	// Random supplies the canaries. The default is crypto/rand.
	Random io.Reader
	// HTTPClient reaches a URL. Its policy on redirects is replaced by one that
	// stays on the URL's origin.
	HTTPClient *http.Client
	// FS, if set, is where Target.File is opened.
	FS fs.FS
}

// Limits bound what a server or a file may cost. A zero field means the default.
type Limits struct {
	// MessageBytes bounds one message (32 MiB), and FileBytes one file (256 MiB).
	MessageBytes int64
	FileBytes    int64
	// Depth bounds the nesting of JSON (256).
	Depth int
	// Tools bounds the entries of each list (20,000), and Pages its pages (2,000).
	Tools int
	Pages int
	// Startup bounds the wait for the first answer, a package's download apart
	// (60 s). Call bounds each later one (15 s), and Audit the whole (10 min).
	Startup time.Duration
	Call    time.Duration
	Audit   time.Duration
}

func (o Options) forObserve() observe.Options {
	return observe.Options{
		Sandbox:      observe.SandboxOptions(o.Sandbox),
		NoSandbox:    o.NoSandbox,
		Probe:        o.Probe,
		CatalogOnly:  o.CatalogOnly,
		OtherClients: o.OtherClients,
		AllRevisions: o.AllRevisions,
		StallTimeout: o.StallTimeout,
		Limits:       limit.Limits(o.Limits),
		Progress:     o.Progress,
		Random:       o.Random,
		HTTPClient:   o.HTTPClient,
		Source:       o.Source,
		Calls:        o.Calls,
		FS:           o.FS,
		Vet:          o.checkMalware,
		Screen:       judge.Calls,
	}
}

func (o Options) forJudge() (judge.Options, error) {
	gate := cmp.Or(rule.Severity(strings.ToLower(string(o.FailOn))), rule.Medium)
	if gate.Rank() == 0 {
		return judge.Options{}, fmt.Errorf("%q is not a severity; use critical, high, medium, low or info", o.FailOn)
	}
	if least := o.MinExercised; least != nil && (*least < 0 || *least > 100) {
		return judge.Options{}, fmt.Errorf("MinExercised is %d; use a percentage from 0 to 100", *least)
	}
	clients, err := compat.LookupAll(o.Clients)
	judging := judge.Options{Gate: gate, Only: o.Only, MinExercised: o.MinExercised, Clients: clients, Settings: o.Settings, Rules: o.Rules, Advisories: o.lookup}
	return judging, cmp.Or(err, judge.CheckSettings(judging), judge.CheckOnly(judging))
}
