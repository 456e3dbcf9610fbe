package proxy

import (
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolresult"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/sandbox"
	"github.com/mcpwitness/mcpwitness/record"
)

// mostDenials keeps a server from filling the disk with the log of what it may not do.
const mostDenials = 1000

// denials reports, once each, what the sandbox kept a server from.
type denials struct {
	lockFile string
	// hosts are those that are allowed, and closed those that the lock denies.
	hosts, closed []string
	// missed is [sandbox.Sandbox.Missed].
	missed func(text string)

	mu   sync.Mutex
	told map[sandbox.Denial]bool
	// early holds those from before there was a proxy to tell.
	early []sandbox.Denial
	proxy *Proxy
}

func (d *denials) attach(p *Proxy) {
	d.mu.Lock()
	early := d.early
	d.proxy, d.told = p, map[sandbox.Denial]bool{}
	d.mu.Unlock()
	for _, denial := range early {
		d.add(denial)
	}
}

func (d *denials) add(denial sandbox.Denial) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.proxy == nil {
		d.early = append(d.early, denial)
		return
	}
	if d.told[denial] || len(d.told) == mostDenials {
		return
	}
	reason := d.explain(denial)
	if d.told[denial] = true; len(d.told) == mostDenials {
		reason += "; further denials hold, but are not logged"
	}
	session{Proxy: d.proxy}.write(capture.Entry{Event: capture.Blocked, Cause: capture.NotGranted, Reason: reason}, "")
	d.proxy.notify("BLOCKED: %s", reason)
}

func (d *denials) explain(denial sandbox.Denial) string {
	grant, what := lock.Grant{Access: lock.HostAccess, Value: denial.Grant}, "the server tried to "+string(denial.Action)+" "+denial.Object
	if denial.Action == record.Connect {
		what = "the server asked for the host " + denial.Object + ", which is not allowed" + misspeltHost(denial.Object, d.hosts)
		if slices.Contains(d.closed, denial.Object) {
			what += "; the lock keeps it closed, because it was declined or a finding names it"
		}
	} else {
		grant = lock.Grant{Access: lock.Access(denial.Action), Value: lock.StoredPath(denial.Grant)}
	}
	switch {
	case denial.OwnCode:
		return what + ", which is among its own code; use its settings to keep its data in a folder of yours, and give that to lock --grant-write"
	case denial.Grant == "":
		return what + "; no grant can allow that"
	case d.lockFile != "":
		return what + "; to allow it, run this and restart the server: mcpwitness lock -o " + display.Shell(d.lockFile) + " " + grant.Flag()
	case grant.Access == lock.HostAccess:
		return what + "; to allow it, give --allow-host " + display.Shell(grant.Value) + ", or --baseline with a lock that has " + grant.Flag()
	}
	return what + "; to allow it, give --baseline with a lock that has " + grant.Flag()
}

// misspeltHost returns the end of a notice about a host that is nearly an allowed one.
func misspeltHost(host string, allowed []string) string {
	for _, name := range allowed {
		if hint := suggest.Hint(name, []string{host}); hint != "" {
			return ", but " + name + " is" + hint
		}
	}
	return ""
}

// watch looks in a server's errors for the files that it missed. It does nothing for nil.
func (d *denials) watch(f frame) {
	if d == nil || !strings.Contains(f.data, "rror") {
		return
	}
	for _, m := range f.messages {
		if call := (record.Call{Outcome: record.Answered, Result: m.raw.Get("result"), Error: m.raw.Get("error")}); m.isResponse() && !toolresult.Worked(&call) {
			d.missed(toolresult.Text(&call))
		}
	}
}
