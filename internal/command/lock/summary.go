package lock

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	lockfile "github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/sandbox"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Summarize says what was written, and what is still to be decided.
func (j *Job) Summarize(page *display.Page, draft *lockfile.Draft, target mcpwitness.Target) {
	locked, result := draft.Lock, draft.Report
	var unapproved []string
	var tools, approvedTools, others, approvedOthers int
	for _, subject := range locked.Subjects() {
		all, approved := &tools, &approvedTools
		if subject.Section != record.Tools {
			all, approved = &others, &approvedOthers
		}
		if *all++; locked.Approves(subject) {
			*approved++
		} else {
			unapproved = append(unapproved, subject.String())
		}
	}
	page.Line("Locked %s in %s: %s approved, %s.", display.Count(tools, "tool"), display.Name(j.Path),
		display.Number(approvedTools), display.Count(len(locked.Waivers), "waiver"))
	if others > 0 {
		page.Line("Prompts and resource templates that take arguments: %s of %s approved.", display.Number(approvedOthers), display.Number(others))
	}
	if len(locked.Skills)+len(locked.AppPages) > 0 {
		page.Line("It also pins %s with %s, and %s.", display.Count(len(locked.Skills), "skill"),
			display.Count(len(locked.SkillFiles), "file"), display.Count(len(locked.AppPages), "app page"))
	}
	note := func(label, text string) { page.Item(4, "  %s %s", page.Paint(display.Yellow, label+":"), text) }
	if result.Notice != "" {
		note("note", display.Name(result.Notice))
	}
	for _, coverage := range result.Coverage {
		if coverage.Status == report.Failed {
			note("incomplete", display.Name(coverage.Reason))
		}
	}
	if locked.Server.Used == nil {
		note("not watched", "the server did not run in the sandbox, so its hosts and programs are not known")
	} else if idle := unexercised(result); len(idle) > 0 && j.Seen != nil && j.Seen.Sandbox != nil {
		note("not exercised", display.List(idle, 5)+"; what they need is not known, and mcpwitness audit says how to get them working")
	}
	changes := slices.DeleteFunc(slices.Clone(result.Findings), lockfile.Waivable)
	if len(changes) > 0 {
		note("changed", display.Tally(changes)+" since the last lock")
		listFindings(page, changes, func(rule.Finding) string { return "" })
	}
	for _, decision := range draft.Dropped {
		note("dropped", decision)
	}
	if len(unapproved) > 0 {
		note("not approved", display.Name(display.List(unapproved, 5))+"; use --approve NAME or --review")
	}
	j.summarizeGrants(draft, note)
	summarizeReading(draft, target, note)
	open := locked.Open(result.Verdict, result.Findings, j.Now)
	if len(open) > 0 {
		note("not waived", display.Count(len(open), "finding")+" would fail audit --baseline; fix the server, or use --waive FINDING --reason TEXT")
	}
	listFindings(page, open, func(finding rule.Finding) string { return finding.Fingerprint[:lockfile.ShortFingerprint] + " " })
}

func listFindings(page *display.Page, findings []rule.Finding, label func(rule.Finding) string) {
	const most = 20
	for _, finding := range findings[:min(len(findings), most)] {
		page.Item(13, "    %s%s %s", label(finding), page.Paint(display.StyleOf(finding.Severity), string(finding.Severity)),
			strings.TrimSuffix(finding.Rule+":"+display.Name(finding.Tool), ":")+" "+finding.Message)
	}
	if len(findings) > most {
		page.Line("    and %s more", display.Number(len(findings)-most))
	}
}

// summarizeReading names the folders that a confined server reads without a grant, or no longer does.
func summarizeReading(draft *lockfile.Draft, target mcpwitness.Target, note func(label, text string)) {
	if draft.LostProject() {
		note("no longer readable", "its project folder, apart from its own code, now that the lock has grants; --grant-read DIR gives it back")
	}
	if len(target.Command) == 0 || launcher.Of(target.Command[0]).Kind == launcher.Container {
		return
	}
	why := ", for its own code"
	if draft.Grants == nil {
		why = ", until the lock has a grant"
	}
	if folders := sandbox.Ungranted(target.Command, target.Dir, draft.Grants == nil); len(folders) > 0 {
		note("readable", "all of "+rule.Visible(display.List(folders, 5))+why)
	}
}

// unexercised names the tools that did no work in the audit.
func unexercised(result *report.Report) (names []string) {
	for _, tool := range result.Tools {
		if tool.Depth != report.ToolSucceeded && tool.Depth != report.ToolReached {
			names = append(names, display.Name(tool.Name))
		}
	}
	return names
}

func (j *Job) summarizeGrants(draft *lockfile.Draft, note func(label, text string)) {
	locked := draft.Lock
	var granted, closed, needed []string
	for _, host := range locked.Hosts() {
		granted = append(granted, lockfile.Grant{Access: lockfile.HostAccess, Value: host}.String())
	}
	for _, grant := range locked.Grants.All() {
		if grant.Access != lockfile.ReadAccess && grant.Access != lockfile.WriteAccess {
			continue
		}
		if _, err := os.Stat(lockfile.RealPath(grant.Value)); err != nil && grant.Access == lockfile.WriteAccess {
			granted = append(granted, grant.String()+" (a folder that the proxy will create)")
		} else {
			granted = append(granted, grant.String())
		}
	}
	if len(granted) > 0 {
		note("granted", display.List(granted, 12))
	}
	accused := locked.Accused(draft.Report, j.Now)
	for _, host := range locked.SeenHosts() {
		if grant := (lockfile.Grant{Access: lockfile.HostAccess, Value: host}); !slices.Contains(locked.Hosts(), host) {
			why := ""
			if accused[host] != "" {
				why = ", which " + accused[host] + " names"
			}
			closed = append(closed, grant.String()+why)
		}
	}
	if len(closed) > 0 {
		note("closed", display.List(closed, 12)+"; --grant-host HOST opens one")
	}
	if len(locked.Restrictions) > 0 {
		note("restricted", display.Name(strings.Join(slices.Sorted(maps.Keys(locked.Restrictions)), ", ")))
	}
	if j.Review != nil {
		return // it has said the rest
	}
	proposal := j.propose(locked)
	for _, need := range proposal.Unsettled(locked) {
		if !slices.Contains(locked.Hosts(), need.Value) {
			needed = append(needed, rule.Visible(need.Flag()))
		}
	}
	if len(needed) > 0 {
		note("not granted", "to do what it was seen to under proxy --sandbox, it needs "+strings.Join(needed, " "))
	}
	for _, text := range proposal.Notes {
		note("note", text)
	}
}
