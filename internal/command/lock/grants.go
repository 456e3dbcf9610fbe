package lock

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	lockfile "github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/judge/capability"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonschema"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/sandbox"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/gateway"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// ParseGrant checks a host or a path that a reviewer typed.
func ParseGrant(access lockfile.Access, typed string) (lockfile.Grant, error) {
	flag := "--grant-" + string(access)
	if access == lockfile.HostAccess {
		if err := gateway.CheckAllow([]string{typed}); err != nil {
			return lockfile.Grant{}, errors.New(strings.ReplaceAll(err.Error(), "--allow-host", flag))
		}
		return lockfile.Grant{Access: access, Value: strings.ToLower(strings.TrimPrefix(strings.TrimSpace(typed), "*."))}, nil
	}
	if typed == "" {
		return lockfile.Grant{}, fmt.Errorf("%s is empty; give it a folder", flag)
	}
	grant := lockfile.Grant{Access: access, Value: lockfile.StoredPath(typed)}
	path := lockfile.RealPath(grant.Value)
	err := sandbox.CheckGrant(path)
	if _, missing := os.Stat(path); err == nil && missing != nil && access == lockfile.ReadAccess {
		err = errors.Unwrap(missing)
	}
	if err != nil {
		return lockfile.Grant{}, fmt.Errorf("%s %s: %w", flag, typed, err)
	}
	return grant, nil
}

// ReadRestriction reads a value of --restrict.
func ReadRestriction(value string) (restriction lockfile.Restriction, err error) {
	const largest = 1 << 20
	tool, path, _ := strings.Cut(value, "=")
	if tool == "" || path == "" {
		return restriction, errors.New("--restrict takes TOOL=FILE, where the file holds a JSON Schema for the tool's arguments")
	}
	text, err := files.Read(lockfile.RealPath(path), largest)
	if err != nil {
		return restriction, err
	}
	if err = files.CheckJSON(text); err == nil {
		_, err = jsonschema.NewRestriction(record.JSON(text).Compact())
	}
	if err != nil {
		return restriction, fmt.Errorf("%s: %w", path, err)
	}
	return lockfile.Restriction{Tool: tool, Schema: record.JSON(text).Compact()}, nil
}

// propose works out the least grants under which the server and its approved tools could do what
// they were seen to. With no record, only the hosts in the lock are known.
func (j *Job) propose(l *lockfile.Lock) lockfile.Proposal {
	var p proposing
	for _, host := range l.SeenHosts() {
		for _, tool := range append([]lockfile.Item{{Approved: true, Used: l.Server.Used}}, l.Tools...) {
			if tool.Approved && tool.Used != nil && slices.Contains(tool.Used.Hosts, host) {
				p.needs.Add(lockfile.Grant{Access: lockfile.HostAccess, Value: host}, tool.Name)
			}
		}
	}
	for _, tool := range l.Tools {
		if tool.Approved && tool.Used != nil && len(tool.Used.Supplied) > 0 {
			p.notes.Add(callersHost, tool.Name)
		}
	}
	if j.Seen != nil && j.Seen.Sandbox != nil {
		p.box = j.Seen.Sandbox
		uses, subjects := capability.Survey(j.Seen), l.Subjects()
		p.has = capability.Index(uses)
		for _, use := range uses {
			if subject := lockfile.ParseSubject(use.Tool); l.Approves(subject) || !slices.Contains(subjects, subject) {
				p.add(use)
			}
		}
		p.noteDataBesideCode(j.Seen)
	}
	return p.proposal()
}

// The notes, each of which follows the names of the tools that it is about.
const (
	callersHost = "the caller chooses the host, so none is proposed; name those that you need with --grant-host"
	callersFile = "the caller chooses the files, so none is proposed; name their folders with --grant-read or --grant-write"
	ownSetting  = "the host comes from the server's settings, for which the audit made one up; name yours with --grant-host"
	besideCode  = "writing %s beside the server's code will fail under proxy --sandbox; " +
		"use its settings (--env) to keep its data in a folder of yours, and name that with --grant-write"
)

type proposing struct {
	box *record.Sandbox
	has func(string, ...report.CapabilityKind) bool
	// needs and notes each hold the tools that they are for.
	needs display.Groups[lockfile.Grant, string]
	notes display.Groups[string, string]
}

func (p *proposing) add(use capability.Use) {
	switch use.Kind {
	case report.AnyHost:
		p.notes.Add(callersHost, use.Tool)
	case report.AnyFileRead, report.AnyFileWrite:
		p.notes.Add(callersFile, use.Tool)
	case report.Hosts:
		// A public host is in the lock already. A cloud's metadata address is never proposed.
		host, _, err := net.SplitHostPort(use.Object)
		if reach := hostname.ReachOfName(host); use.Object == capability.Configured {
			p.notes.Add(ownSetting, use.Tool)
		} else if err == nil && (reach == hostname.Loopback || reach == hostname.Private) && gateway.CheckAllow([]string{use.Object}) == nil {
			p.needs.Add(lockfile.Grant{Access: lockfile.HostAccess, Value: use.Object}, use.Tool)
		}
	case report.FileRead, report.FileWrite:
		// Where a tool takes any file, the one that it used was our choice.
		if slices.Contains(p.box.Given, use.Path) || !p.has(use.Tool, report.AnyFileRead, report.AnyFileWrite) {
			p.addFile(use)
		}
	default:
	}
}

// noteDataBesideCode tells of the writes among installed packages, which the proxy will refuse.
func (p *proposing) noteDataBesideCode(seen *record.Record) {
	var names, tools []string
	for _, event := range p.box.Events {
		if event.Action == record.Write && event.Actor == record.ByServer && sandbox.AmongPackages(event.Path) && catalog.Ordinary(seen, event.Moment) &&
			!slices.ContainsFunc(p.box.Given, func(given string) bool { return guestpath.Within(event.Path, given) }) {
			names, tools = append(names, path.Base(event.Path)), append(tools, event.Tool)
		}
	}
	for _, tool := range tools {
		// A temporary copy has a longer name than the file that it becomes.
		p.notes.Add(fmt.Sprintf(besideCode, display.Name(slices.Min(names))), tool)
	}
}

func (p *proposing) addFile(use capability.Use) {
	grant := lockfile.Grant{Access: lockfile.ReadAccess, Value: use.Path}
	info, err := os.Stat(lockfile.RealPath(use.Path))
	if use.Kind == report.FileWrite {
		// A file is often replaced, or has a journal beside it.
		if grant.Access = lockfile.WriteAccess; err == nil && !info.IsDir() || err != nil && !use.Folder {
			grant.Value = filepath.Dir(use.Path)
		}
	} else if err != nil {
		return // only the sandbox has it
	}
	covers := func(decoy record.DecoyFile) bool {
		return decoy.Kind == record.HomeDecoy && guestpath.Within(decoy.Path, grant.Value)
	}
	switch {
	case use.Kind == report.FileWrite && sandbox.AmongPackages(use.Path): // a grant would let it change what is pinned
	case sandbox.CheckGrant(lockfile.RealPath(grant.Value)) != nil:
		p.notes.Add("the folder of "+display.Name(use.Path)+" cannot be granted whole; create that file and grant it alone, or have the server use another folder", use.Tool)
	case slices.ContainsFunc(p.box.Decoys, covers):
		p.notes.Add(display.Name(grant.Value)+" may hold your credentials, so it is not proposed; if the server should have them, give "+display.Name(grant.Flag()), use.Tool)
	default:
		grant.Value = lockfile.StoredPath(grant.Value)
		p.needs.Add(grant, use.Tool)
	}
}

// proposal leaves out each need that another covers.
func (p *proposing) proposal() (made lockfile.Proposal) {
	paths := map[lockfile.Access][]string{}
	for grant := range p.needs.All() {
		paths[grant.Access] = append(paths[grant.Access], grant.Value)
	}
	least := lockfile.Grants{Hosts: paths[lockfile.HostAccess], Write: capability.Outermost(paths[lockfile.WriteAccess])}
	least.Read = slices.DeleteFunc(capability.Outermost(paths[lockfile.ReadAccess]), func(path string) bool {
		return least.Settles(lockfile.Grant{Access: lockfile.ReadAccess, Value: path})
	})
	for _, grant := range least.All() {
		var tools []string
		for need, by := range p.needs.All() {
			if need.Access == grant.Access && guestpath.Within(need.Value, grant.Value) {
				tools = append(tools, by...)
			}
		}
		made.Needs = append(made.Needs, lockfile.Need{Grant: grant, By: who(tools)})
	}
	for note, tools := range p.notes.All() {
		made.Notes = append(made.Notes, who(tools)+": "+note)
	}
	return made
}

func who(tools []string) string {
	tools = slices.Compact(slices.Sorted(slices.Values(tools)))
	for index, tool := range tools {
		if tools[index] = display.Name(tool); tool == "" {
			tools[index] = "the server itself"
		}
	}
	return display.List(tools, 3)
}
